"""Where a link may lead, and where credentials may go. Every address here is a test's own server."""

import logging

import pytest
from support.fetching import Names, crawl_site, fetch, fetch_all, linking, redirect
from support.server import Reply

from ijf_crawl import api
from ijf_crawl.fetch.response import Fault
from ijf_crawl.protocol import Request
from ijf_crawl.protocol.secrets import redacted


@pytest.fixture
def inner(servers):
    inner = servers("127.0.0.2")
    inner.routes["/*"] = "inside"
    return inner


@pytest.mark.parametrize("host", ["127.0.0.2", "inner.test", "2130706434", "0x7f.2", "[::ffff:127.0.0.2]"])
def test_a_redirect_cannot_lead_to_a_private_address(server, inner, host):
    server.routes["/"] = redirect(f"http://{host}:{inner.port}/")
    response = fetch(server.url, names={"inner.test": "127.0.0.2"})
    assert (response.fault, inner.log) == (Fault.REFUSED, [])
    assert "--allow-private" in response.error


def test_a_link_leads_to_a_private_address_only_if_allowed(project, server, inner):
    server.routes["/"] = linking(inner.url, f"http://inner.test:{inner.port}/named")
    options = {"follow_external": True, "parts": api.Parts(resolver=Names({"inner.test": "127.0.0.2"}))}
    outcome = crawl_site(server.url, **options)
    assert (outcome.pages, outcome.warnings, inner.log) == (1, 2, [])
    assert crawl_site(server.url, allow_private=True, **options).pages == 3


def test_a_proxy_is_not_asked_for_a_private_address(server, inner, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url)
    server.routes["http://site.test/"] = redirect(f"http://inner.test:{inner.port}/")
    assert fetch("http://site.test/", names={"inner.test": "127.0.0.2"}).fault is Fault.REFUSED
    assert not [hit for hit in server.log if "inner" in hit.target]


def test_a_redirect_cannot_lead_to_another_scheme(project, server):
    (project.folder / "own").write_text("mine")
    for target in ((project.folder / "own").as_uri(), f"ftp://127.0.0.1:{server.port}/", "data:,x"):
        server.routes["/"] = redirect(target)
        assert fetch(server.url, allow_private=True).fault is Fault.REFUSED


def test_credentials_do_not_follow_a_redirect_to_another_host(server, inner):
    server.routes.update({"/": redirect("/same"), "/same": redirect(inner.url), "/post": redirect(inner.url, 307)})
    url = server.url.replace("//", "//me:hunter2@")
    got, posted = fetch_all(
        Request("GET", url, headers={"X-Api-Key": "k"}, cookies={"s": "1"}),
        Request("POST", f"{server.url}/post", data={"password": "hunter2"}),
        allow_private=True,
    )
    names = ("Authorization", "X-Api-Key", "Cookie")
    assert all(server.hits("/same")[0].headers[name] for name in names)
    assert not any(hit.headers[name] for hit in inner.log for name in names)
    assert (got.body, posted.fault, len(inner.hits())) == (b"inside", Fault.REFUSED, 1)


def test_no_credential_reaches_parquet_or_the_log(project, server, caplog, monkeypatch):
    def guarded(reply):
        return lambda hit: reply if hit.headers["Authorization"] else Reply("", 401)

    headers = {"Set-Cookie": "s=hunter2", "Link": "</next?access_token=hunter2>"}
    server.routes["/"] = guarded(Reply(linking("/go", "/broken"), headers=headers))
    server.routes.update({"/go": guarded(redirect("/to?token=hunter2")), "/to": "ok"})
    server.routes["/broken"] = redirect("http://[?password=hunter2")
    monkeypatch.setattr(logging.getLogger("ijf_crawl"), "propagate", True)
    with caplog.at_level(logging.DEBUG, "ijf_crawl"):
        outcome = crawl_site(server.url.replace("//", "//me:hunter2@") + "/?api_key=hunter2")
    assert [row["status"] for row in project.stored(outcome)] == [200, 200]
    stored = str([project.stored(outcome, table) for table in ("pages", "fetches", "crawls")])
    assert "api_key=REDACTED" in caplog.text
    assert "hunter2" not in stored + caplog.text + str(outcome)
    assert "bWU6aHVudGVyMg" not in stored + caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "user%5Bpassword%5D=hunter2",
        "a=1&ctl00%24txtPassword=hunter2",
        "/x;jsessionid=hunter2",
        "?key=hunter2hunter2hunter2",
        '{"refresh_token": "hunter2"}',
        'Content-Disposition: form-data; name="password"\r\n\r\nhunter2\r\n',
    ],
)
def test_secrets_are_known_by_name(text):
    assert "hunter2" not in redacted(text)


@pytest.mark.parametrize("url", ["http://a.test/?key=17&session_id=44-1&author=x", "http://a.test?to=me@b.test"])
def test_the_address_of_a_record_is_not_taken_for_a_secret(url):
    assert redacted(url) == url
