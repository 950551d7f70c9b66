"""One request becomes a response as it would in a browser."""

import gzip
import select
import socket
import ssl
import struct
import tempfile
import threading
import time
import zlib
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import brotli
import pytest
import trustme
from support.fetching import assert_spaced, fetch, fetch_all, paths, redirect
from support.server import Raw, Reply, in_turn

from ijf_crawl.errors import UsageError
from ijf_crawl.fetch import client, http
from ijf_crawl.fetch.decode import decoded
from ijf_crawl.fetch.response import Fault
from ijf_crawl.protocol import Request

OK = b"HTTP/1.1 200 OK\r\n"
BUNDLE_VARIABLES = ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"]
TEXT = b"<urlset>" + b"row " * 500 + b"</urlset>"


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(client, "_FIRST_BACKOFF", 0.01)


@pytest.mark.parametrize(
    ("lines", "sent"),
    [
        (["s=1"], "s=1"),
        (['s="a b\\"c"', 'j={"a": [1, 2]}', "e=", "b=YQ==", "u=é"], 's="a b\\"c"; j={"a": [1, 2]}; e=; b=YQ==; u=é'),
        (["path=1", "version=2", "a[b]=3", "$c d=4", "bare"], "path=1; version=2; a[b]=3; $c d=4; bare"),
        (["s=1; Priority=High; Odd; Expires=soon; Expires=Mon, 01 Foo 2030 00:00:00 GMT"], "s=1"),
        (["s=1; Path=/", "s=2; Path=/a", "t=1; Path=/a/sh", "u=1; Path=/b"], "s=2; s=1"),
        (["s=1", "t=1", "s=; Max-Age=0", "t=; Expires=Thu, 01-Jan-1970 00:00:00 GMT"], None),
        (["s=1", "s=; Expires=Mon, 01 Jan 0001 00:00:00 GMT"], None),
        (["s=1; Secure", "t=1; Domain=other.test", "u=1; Domain=127.0.0.1"], "u=1"),
        (["s=\x01", "t=1"], "t=1"),
    ],
)
def test_cookies_go_back_as_they_came(server, caplog, lines, sent):
    answer = OK + b"".join(f"Set-Cookie: {line}\r\n".encode() for line in lines) + b"\r\n"
    server.routes.update({"/a/set": Raw(answer), "/a/show": "ok"})
    fetch_all(f"{server.url}/a/set", f"{server.url}/a/show")
    assert server.log[-1].headers["Cookie"] == (sent and sent.encode().decode("latin-1"))
    assert not caplog.records


def test_cookies_keep_to_their_domain_and_are_set_on_redirects(server):
    lines = ["own=1", "wide=1; Domain=.site.test", "all=1; Domain=test"]
    server.routes.update({"/": Reply("", 302, [("Location", "/x"), *(("Set-Cookie", x) for x in lines)]), "/x": "ok"})
    names = dict.fromkeys(["site.test", "api.site.test", "other.test"], "127.0.0.1")
    urls = [f"http://{name}:{server.port}/{'x' * bool(index)}" for index, name in enumerate(names)]
    fetch_all(*urls, names=names, allow_private=True)
    assert [hit.headers["Cookie"] for hit in server.hits("/x")] == ["own=1; wide=1", "wide=1", None]


@pytest.mark.parametrize(
    ("location", "target"),
    [
        (b"/f%27x?k=a%2Fb%3A", "/f%27x?k=a%2Fb%3A"),
        (b"/f%7e%zz?a=[1]|+", "/f%7e%zz?a=[1]|+"),
        (b"/f \xc3\xa9#part", "/f%20%C3%A9"),
        (b"/f\xe9", "/f%E9"),
        (b"/f?", "/f?"),
        (b"\\a\\..\\f", "/f"),
    ],
)
def test_a_redirect_keeps_its_escapes(server, location, target):
    server.routes.update({"/": Raw(b"HTTP/1.1 302 Found\r\nLocation: " + location + b"\r\n\r\n"), "/f*": "ok"})
    assert fetch(server.url).ok
    assert paths(server) == ["/", target]


@pytest.mark.parametrize(("status", "then"), [(301, "GET"), (302, "GET"), (303, "GET"), (307, "POST"), (308, "POST")])
def test_a_redirected_post(server, status, then):
    server.routes.update({"/": redirect("/to", status), "/to": "ok"})
    fetch(Request("POST", server.url, data={"p": 2}))
    assert (server.log[-1].method, server.log[-1].body) == (then, b"p=2" if then == "POST" else b"")


def test_redirects_are_limited(server):
    server.routes["/"] = redirect("/")
    assert fetch(server.url, max_redirects=3).fault is Fault.REDIRECTS
    assert len(server.hits()) == 4


@pytest.mark.parametrize(
    "head",
    [
        OK + b"Content-Type: application/pdf; name=\xe9\r\n",
        OK + b"Server: a\r\nServer: b\r\nContent-Type: text/html\r\nContent-Type: text/html\r\n",
        OK + b"X-Long: " + b"a" * 50_000 + b"\r\n",
        OK + b"X-Many: a\r\n" * 300,
        OK + b"X-Folded: a\r\n b\r\n",
        OK + b"Content-Encoding: none\r\n",
        b"HTTP/1.0 200\nServer: a\n",
        b"HTTP/1.1 103 Early Hints\r\n\r\n" + OK,
    ],
    ids=["not UTF-8", "twice", "long", "many", "folded", "unknown coding", "bare line feeds", "early hints"],
)
def test_sloppy_headers_are_tolerated(server, head):
    server.routes["/"] = Raw(head + b"Content-Length: 2\r\n\r\nok")
    response = fetch(server.url)
    assert (response.status, response.body, response.error) == (200, b"ok", None)
    assert all(value.encode() for value in response.headers.values())


@pytest.mark.parametrize(
    "answer",
    [
        b"SSH-2.0\r\n\r\n",
        OK + b"Content-Encoding: gzip\0\r\n\r\n",
        OK + b"Content-Length: 2\r\nContent-Length: 3\r\n\r\nok",
        OK + b"Content-Encoding: gzip\r\n\r\n\x1f\x8b not gzip at all",
        OK + b"Transfer-Encoding: chunked\r\n\r\nzz\r\nok\r\n0\r\n\r\n",
        b"HTTP/1.1 302 Found\r\nLocation: http://[\r\n\r\n",
    ],
)
def test_invalid_http_is_not_given_a_status(server, answer):
    server.routes["/"] = Raw(answer)
    response = fetch(server.url)
    assert (response.status, response.fault) == (None, Fault.PROTOCOL)


@pytest.mark.parametrize(
    "short",
    [
        OK + b"Content-Length: 100\r\n\r\n" + b"x" * 60,
        OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\n",
        OK + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(TEXT)[:-12],
        OK + b"Content-Encoding: br\r\n\r\n" + brotli.compress(TEXT)[:-3],
        b"",
    ],
    ids=["length", "chunks", "gzip", "brotli", "nothing"],
)
def test_a_body_that_ends_early_is_retried_and_never_taken_as_whole(server, short):
    server.routes.update({"/always": Raw(short), "/once": in_turn(Raw(short), "whole")})
    always, once = fetch_all(f"{server.url}/always", f"{server.url}/once")
    assert (always.fault, always.body, len(server.hits("/always"))) == (Fault.CONNECTION, b"", 3)
    assert (once.body, once.retried) == (b"whole", True)


@pytest.mark.parametrize(
    ("coding", "body"),
    [
        ("", gzip.compress(TEXT)),
        ("gzip", gzip.compress(TEXT)),
        ("gzip", gzip.compress(gzip.compress(TEXT))),
        ("GZIP", gzip.compress(TEXT[:9]) + gzip.compress(TEXT[9:]) + b"\0\0\0"),
        ("deflate", zlib.compress(TEXT)),
        ("deflate", zlib.compress(TEXT, wbits=-15)),
        ("gzip, br", brotli.compress(gzip.compress(TEXT))),
    ],
    ids=["file", "transport", "both", "members", "deflate", "raw deflate", "layers"],
)
def test_compression_is_undone(server, coding, body):
    server.routes["/s.xml.gz"] = Reply(body, headers={"Content-Encoding": coding})
    assert decoded(fetch(f"{server.url}/s.xml.gz").body, "application/gzip", 10_000) == TEXT.decode()


def test_size_is_limited_after_decompression(server):
    zeros = bytes(20_000_000)
    server.routes["/gzip"] = Reply(gzip.compress(zeros, 1), headers={"Content-Encoding": "gzip"})
    server.routes["/br"] = Reply(brotli.compress(zeros, quality=1), headers={"Content-Encoding": "br"})
    server.routes["/stated"] = Raw(OK + b"Content-Length: 99999999999\r\n\r\n")
    urls = [server.url + path for path in server.routes]
    assert [response.fault for response in fetch_all(*urls, max_bytes=1_000_000)] == [Fault.TOO_LARGE] * 3
    assert len(server.hits()) == 3
    assert [response.content() == zeros for response in fetch_all(*urls[:2])] == [True, True]


def test_a_closed_keep_alive_connection_is_not_a_failure(server):
    server.routes["/"] = Raw(OK + b"Connection: keep-alive\r\nContent-Length: 2\r\n\r\nok")
    responses = fetch_all(*[server.url, Request("POST", server.url, data={"p": 1})] * 5)
    assert [response.body for response in responses] == [b"ok"] * 10


def test_a_post_that_is_not_a_read_is_sent_once(server):
    server.routes["/"] = Raw()
    assert fetch(Request("POST", server.url, data="x"), posts_are_reads=False).fault is Fault.CONNECTION
    assert [hit.headers["Content-Type"] for hit in server.hits()] == [None]


def test_statuses_are_returned_as_they_are(server):
    server.routes["/*"] = lambda hit: Reply("why", int(hit.path[1:]))
    responses = fetch_all(*(f"{server.url}/{status}" for status in (302, 404, 500, 503)))
    assert [(each.status, each.body) for each in responses] == [(status, b"why") for status in (302, 404, 500, 503)]
    assert len(server.hits()) == 4


def test_a_time_out_is_tried_three_times(server):
    server.routes["/"] = lambda hit: time.sleep(3) or "late"
    assert fetch(server.url, timeout=0.4, ignore_robots=True).fault is Fault.TIMEOUT
    assert len(server.hits()) == 3


def test_time_in_the_queue_is_not_part_of_the_time_out(server, monkeypatch):
    monkeypatch.setattr(http, "_OPEN_SOCKETS", 1)
    server.routes["/*"] = lambda hit: time.sleep(0.15) or "ok"
    responses = fetch_all(*(f"{server.url}/{n}" for n in range(12)), together=True, concurrency=1, timeout=1.2)
    assert [(response.ok, response.retried) for response in responses] == [(True, False)] * 12


@contextmanager
def scripted(*scripts):
    """A server that runs one script on each connection, in turn."""

    def serve():
        for script in scripts:
            with listener.accept()[0] as connection, suppress(ConnectionError):
                script(connection)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"


def trickling(head, pauses):
    def script(connection):
        connection.recv(4096)
        connection.sendall(head)
        for pause in pauses:
            time.sleep(pause)
            connection.sendall(b"x")

    return script


def test_a_reset_does_not_end_a_body_of_no_stated_length():
    def reset(connection):
        trickling(OK + b"\r\n<table><tr>", [])(connection)
        time.sleep(0.05)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    with scripted(*[reset] * 3) as url:
        assert fetch(url, ignore_robots=True).fault is Fault.CONNECTION


@pytest.mark.parametrize("head", [OK + b"\r\n", OK + b"Content-Length: 20\r\n\r\n"], ids=["open-ended", "length"])
@pytest.mark.parametrize(
    ("stream", "pauses", "fault"),
    [(False, [0.08] * 20, Fault.TIMEOUT), (True, [0.08] * 20, None), (True, [0, 3], Fault.TIMEOUT)],
    ids=["slow page", "slow stream", "silent stream"],
)
def test_a_page_has_one_time_for_all_of_it_and_a_stream_for_each_silence(head, stream, pauses, fault):
    with scripted(trickling(head, pauses)) as url:
        response = fetch(Request("POST", url), stream=stream, timeout=1, ignore_robots=True, posts_are_reads=False)
    assert (response.fault, response.body) == (fault, b"" if fault else b"x" * 20)


def answering(answer):
    """Answers, and leaves it to the client to close the connection."""

    def script(connection):
        trickling(answer, [])(connection)
        connection.recv(4096)

    return script


def test_a_response_ends_without_the_server_closing_the_connection():
    answers = (
        OK + b"Content-Length: 9\r\n\r\n",
        b"HTTP/1.1 204 No Content\r\n\r\n",
        OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n",
        OK + b"Content-Length: 4\r\n\r\nlast",
    )
    with scripted(*map(answering, answers)) as url:
        responses = fetch_all(Request("HEAD", url), url, url, url, ignore_robots=True, timeout=2)
    assert [(each.status, each.body) for each in responses] == [(200, b""), (204, b""), (200, b"ok"), (200, b"last")]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("rest", [b"zz\r\n", b"2\r\nabc\r\n0\r\n\r\n", b"HTTP/1.1 500 Error\r\n\r\n"])
def test_a_chunked_body_that_goes_wrong_midway_fails(rest, stream):
    def break_off(connection):
        trickling(OK + b"Transfer-Encoding: chunked\r\n\r\n1\r\nA\r\n", [])(connection)
        time.sleep(0.05)
        connection.sendall(rest)
        connection.recv(1)

    with scripted(*[break_off] * 3) as url:
        response = fetch(url, stream=stream, ignore_robots=True, timeout=0.4)
    assert (response.fault, response.body) == (Fault.TIMEOUT, b"")


@pytest.mark.parametrize("pause", [0, 0.05], ids=["with the answer", "later"])
@pytest.mark.parametrize("surplus", [OK + b"Content-Length: 5\r\n\r\nwrong", b"HTTP/1.1 200"], ids=["whole", "begun"])
def test_a_response_that_nobody_asked_for_answers_no_request(surplus, pause):
    def answer_twice(connection):
        trickling(OK + b"Content-Length: 5\r\n\r\nfirst" + (b"" if pause else surplus), [])(connection)
        time.sleep(pause)
        connection.sendall(surplus if pause else b"")
        connection.recv(4096)

    with scripted(answer_twice, trickling(OK + b"Content-Length: 6\r\n\r\nsecond", [])) as url:
        responses = fetch_all(url, url, ignore_robots=True, rps=2)
    assert [(each.body, each.retried) for each in responses] == [(b"first", False), (b"second", False)]


def test_an_unsolicited_response_cannot_overtake_the_next_request():
    def answer_again_when_asked(connection):
        trickling(OK + b"Content-Length: 5\r\n\r\nfirst", [])(connection)
        trickling(OK + b"Content-Length: 5\r\n\r\nwrong", [])(connection)

    with scripted(answer_again_when_asked, answering(OK + b"Content-Length: 6\r\n\r\nsecond")) as url:
        assert [each.body for each in fetch_all(url, url, ignore_robots=True)] == [b"first", b"second"]


def test_an_early_answer_belongs_to_the_request_that_was_being_sent():
    def refuse_early(connection):
        trickling(b"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n", [])(connection)
        time.sleep(0.3)
        connection.sendall(OK + b"Content-Length: 5\r\n\r\nwrong")

    with scripted(refuse_early, answering(OK + b"Content-Length: 6\r\n\r\nsecond")) as url:
        responses = fetch_all(Request("POST", url, data=bytes(20_000_000)), url, ignore_robots=True, timeout=5)
    assert [(each.status, each.body, each.retried) for each in responses] == [
        (413, b"", False),
        (200, b"second", False),
    ]


def test_a_dropped_request_is_sent_again_only_in_its_turn_and_says_so(server):
    server.routes.update({"/get": in_turn(Raw(), Raw(), "ok"), "/put": Raw()})
    began = time.monotonic()
    got, put = fetch_all(
        f"{server.url}/get", Request("PUT", f"{server.url}/put"), rps=5, ignore_robots=True, posts_are_reads=False
    )
    assert (got.body, got.retried, put.fault) == (b"ok", True, Fault.CONNECTION)
    assert paths(server) == ["/get"] * 3 + ["/put"]
    assert_spaced(server.hits(), 0.2, began)


def test_a_failed_download_leaves_no_file(server, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    server.routes["/"] = Raw(OK + b"Content-Length: 9000001\r\n\r\n" + bytes(9_000_000))
    assert fetch(server.url, stream=True).fault is Fault.CONNECTION
    assert not [path for path in tmp_path.glob("tmp*") if path.is_file()]


def test_a_connection_is_closed_after_its_response():
    later = []

    def answer_once(connection):
        trickling(OK + b"Content-Length: 2\r\n\r\nok", [])(connection)
        later.append(connection.recv(4096))

    with scripted(answer_once, answer_once) as url:
        assert [each.body for each in fetch_all(url, url, ignore_robots=True, rps=2)] == [b"ok", b"ok"]
    assert later[0] == b""


def test_headers_without_end_are_refused():
    with scripted(trickling(OK + b"X-Many: aaaaaaaaaa\r\n" * 100_000, [3])) as url:
        assert "Too many headers" in fetch(url, ignore_robots=True).error


def test_a_request_is_sent_whole_with_its_length(server):
    server.routes["/"] = "ok"
    copied = {"Transfer-Encoding": "chunked", "Content-Length": "1", "Host": "site.test", "x-name": "é", ":path": "/"}
    fetch_all(Request("POST", server.url), Request("POST", server.url, data=b"a" * 3_000_000, headers=copied))
    empty, large = server.hits()
    assert (empty.headers["Content-Length"], empty.headers["Host"]) == ("0", f"127.0.0.1:{server.port}")
    assert (len(large.body), large.headers["Transfer-Encoding"]) == (3_000_000, None)
    assert (large.headers.get_all("Host"), large.headers["X-Name"].encode("latin-1")) == (["site.test"], "é".encode())


@pytest.mark.parametrize(
    ("method", "headers"), [("GET / HTTP/1.1\r\nX:", {}), ("GET", {"a b": "1"}), ("GET", {"a": "\x01"})]
)
def test_a_request_that_would_be_misread_is_not_sent(server, method, headers):
    response = fetch(Request(method, server.url, headers=headers))
    assert (response.fault, "cannot be sent" in response.error, server.hits()) == (Fault.PROTOCOL, True, [])


@pytest.fixture
def authority(project):
    authority = trustme.CA()
    authority.file = str(project.folder / "ca.pem")
    authority.cert_pem.write_to_path(authority.file)
    return authority


def tls_server(servers, certificate, ciphers=None):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(context)
    if ciphers:
        context.maximum_version = ssl.TLSVersion.TLSv1_2
        context.set_ciphers(ciphers)
    server = servers(tls=context)
    server.routes["/"] = "ok"
    return server


def test_an_old_tls_server_needs_the_legacy_option_and_is_still_verified(servers, authority):
    server = tls_server(servers, authority.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA), "AES128-SHA")
    assert "legacy_tls" in fetch(server.url, ca_file=authority.file).error
    assert fetch(server.url, legacy_tls=True).fault is Fault.TLS
    assert fetch(server.url, ca_file=authority.file, legacy_tls=True).ok


def test_broken_certificates_fail_clearly(servers, authority):
    dates = {"not_before": datetime(2001, 1, 1, tzinfo=UTC), "not_after": datetime(2002, 1, 1, tzinfo=UTC)}
    expired = tls_server(servers, authority.issue_cert("127.0.0.1", **dates))
    assert "renew" in fetch(expired.url, ca_file=authority.file).error
    misnamed = tls_server(servers, authority.issue_cert("other.test"))
    assert fetch(misnamed.url, ca_file=authority.file).fault is Fault.TLS
    assert not expired.log + misnamed.log
    with pytest.raises(UsageError, match="PEM"):
        fetch(expired.url, ca_file="missing.pem")


def test_a_missing_intermediate_can_be_supplied(servers, authority):
    intermediate = authority.create_child_ca()
    certificate = intermediate.issue_cert("127.0.0.1")
    certificate.private_key_and_cert_chain_pem = trustme.Blob(
        certificate.private_key_pem.bytes() + certificate.cert_chain_pems[0].bytes()
    )
    server = tls_server(servers, certificate)
    assert "ca_file" in fetch(server.url, ca_file=authority.file).error
    intermediate.cert_pem.write_to_path(authority.file)
    assert fetch(server.url, ca_file=authority.file).ok


@pytest.mark.parametrize("name", BUNDLE_VARIABLES)
def test_a_bundle_of_authorities_is_read_from_the_environment(servers, authority, monkeypatch, name):
    server = tls_server(servers, authority.issue_cert("127.0.0.1"))
    for each in BUNDLE_VARIABLES:
        monkeypatch.setenv(each, "")
    assert fetch(server.url).fault is Fault.TLS
    for later in BUNDLE_VARIABLES[BUNDLE_VARIABLES.index(name) :]:
        monkeypatch.setenv(later, "missing.pem")
    with pytest.raises(UsageError, match=f"{name} missing.pem is not a readable PEM file"):
        fetch(server.url)
    monkeypatch.setenv(name, authority.file)
    assert fetch(server.url).ok


def test_netrc_is_not_read(project, server, monkeypatch):
    (project.folder / "netrc").write_text("default login me password hunter2")
    monkeypatch.setenv("NETRC", str(project.folder / "netrc"))
    server.routes["/"] = "ok"
    assert fetch(server.url).ok
    assert server.log[-1].headers["Authorization"] is None


@pytest.mark.parametrize(
    ("name", "entry", "host", "is_direct"),
    [
        ("NO_PROXY", "127.0.0.0/8", "127.0.0.1", True),
        ("no_proxy", "10.0.0.0/8", "127.0.0.1", False),
        ("no_proxy", "127.0.0.1:{port}", "127.0.0.1", True),
        ("no_proxy", "127.0.0.0/8", "www.site.test", False),
        ("NO_PROXY", "*.Site.test", "www.site.test", True),
        ("no_proxy", "*.site.test", "website.test", False),
        ("no_proxy", ".site.test", "www.site.test", True),
        ("no_proxy", "site.test", "www.site.test", True),
        ("no_proxy", "site.test", "website.test", False),
        ("no_proxy", "site.test:{port}", "site.test", True),
        ("no_proxy", "site.test:1", "site.test", False),
        ("no_proxy", "*", "site.test", True),
    ],
)
def test_no_proxy(servers, monkeypatch, name, entry, host, is_direct):
    proxy, site = servers("127.0.0.2"), servers()
    url = f"http://{host}:{site.port}/"
    proxy.routes[url], site.routes["/"] = "proxied", "direct"
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv(name, "other.test, ::1/128, " + entry.format(port=site.port))
    assert fetch(url, names={host: "127.0.0.1"}).body == (b"direct" if is_direct else b"proxied")


def test_https_goes_through_a_tunnel_and_the_site_never_sees_the_proxys_login(servers, authority, monkeypatch):
    site, asked = tls_server(servers, authority.issue_cert("site.test")), []

    def tunnel(connection):
        asked.append(connection.recv(4096))
        connection.sendall(OK + b"\r\n")
        with socket.create_connection(("127.0.0.1", site.port)) as onward:
            other = {connection: onward, onward: connection}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                other[source].sendall(data)

    with scripted(*[tunnel] * 3) as proxy:
        monkeypatch.setenv("https_proxy", proxy.replace("//", "//me:hunter2@"))
        responses = fetch_all(*["https://site.test/"] * 2, ca_file=authority.file, timeout=5)
    assert [response.body for response in responses] == [b"ok", b"ok"]
    assert b"Proxy-Authorization: Basic" in asked[0]
    assert [(hit.target, hit.headers["Proxy-Authorization"]) for hit in site.hits()] == [("/", None)] * 2


def test_proxy_variables_are_honoured(servers, monkeypatch):
    proxy, direct = servers(), servers("127.0.0.2")
    proxy.routes["http://site.test/x"], direct.routes["/"] = "proxied", "direct"
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, proxy.url.replace("//", "//me:hunter2@"))
    monkeypatch.setenv("no_proxy", "127.0.0.2")
    near, far, tunnelled = fetch_all(direct.url, "http://site.test/x", "https://site.test/x")
    assert (near.body, far.body) == (b"direct", b"proxied")
    assert proxy.log[0].headers["Proxy-Authorization"]
    assert (proxy.log[-1].method, proxy.log[-1].target) == ("CONNECT", "site.test:443")
    assert "proxy answered 404" in tunnelled.error
    assert "hunter2" not in tunnelled.error

    monkeypatch.setenv("http_proxy", proxy.url.replace("http", "socks5"))
    with pytest.raises(UsageError, match="HTTP proxy"):
        fetch("http://site.test/x")
