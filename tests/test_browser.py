"""Pages that need JavaScript, in a real Chromium. Each launch takes seconds, so a test renders several pages."""

import json
import select
import socket
import sys

import pytest
from support.fetching import assert_spaced, crawl_site, fetch, fetch_all, linking, paths, redirect
from support.server import Reply

from ijf_crawl.fetch import tab
from ijf_crawl.fetch.browser import NoBrowser
from ijf_crawl.fetch.response import Fault
from ijf_crawl.protocol import Render

DONE = Render("domcontentloaded", "#done")
ROWS = """<table></table><script>
fetch("/rows.json").then(answer => answer.json()).then(rows => {
    document.querySelector("table").innerHTML = rows.map(row => `<tr><td>${row}</td></tr>`).join("")
})</script>"""
CRAWLER = """
from ijf_crawl.protocol import *
from ijf_crawl.protocol import html
SETTINGS = Settings(render_js=True, render=Render(wait_for="tr"))
def seed(scheduler):
    return None if scheduler.seeds else Edge("list", Request("GET", "{url}"))
def sections(data):
    return html.rows(data, "tr", "row") if data.label == "list" else [data]
def parse(data, p_rid, p_rdate):
    if data.label == "row":
        return html.text(data), None, [Edge("plain", Request("GET", "/"), render=False)]
    return p_rid, None, []
"""


def script(code):
    """A page that runs `code`, and then shows what it returned in #done."""
    return f"""<body><script>(async () => {{ {code} }})().then(value =>
        document.body.insertAdjacentHTML("beforeend", `<p id=done>${{value}}</p>`))</script>"""


def shown(response):
    assert response.ok, response.error
    return response.body.decode().partition('<p id="done">')[2].partition("</p>")[0]


def test_rows_that_exist_only_after_javascript_are_crawled(project, server):
    server.routes.update({"/": ROWS, "/rows.json": ["A", "B"]})
    project.write(CRAWLER.format(url=server.url))
    outcome = project.crawl()
    assert (outcome.status, project.rids(outcome, "row")) == ("complete", ["A", "B"])
    assert [row["rendered"] for row in project.stored(outcome, "fetches")] == [True, False]


def test_a_site_is_followed_through_links_made_by_javascript(project, server):
    server.routes["/"] = """<body><script>setTimeout(() => document.body.innerHTML = "<a href=/a>a</a>", 50)</script>"""
    server.routes["/a"] = linking("/file.pdf")
    server.routes["/file.pdf"] = b"%PDF-1.4 \xff"
    done = project.pipe("site", server.url, "--wait-for", "a", "--rps", 0, "--no-text")
    assert [json.loads(line)["depth"] for line in done.stdout.splitlines()] == [0, 1, 2]


def test_the_page_obeys_the_rate_and_waiting_for_it_is_not_a_time_out(server):
    server.routes.update({"/": script("for (const n of Array(10).keys()) await fetch('/x/' + n)"), "/x/*": "ok"})
    assert fetch(server.url, render=DONE, rps=2, timeout=4).ok
    assert len(server.hits("/x")) == 10
    assert_spaced(server.log[1:], 0.5, server.log[0].at)


def test_the_browser_has_no_network_of_its_own(server, servers):
    inner = servers("127.0.0.2")
    with socket.socket(type=socket.SOCK_DGRAM) as udp, socket.create_server(("127.0.0.2", 0)) as tcp:
        udp.bind(("127.0.0.2", 0))
        tcp_port = tcp.getsockname()[1]
        server.routes["/hop"] = redirect(inner.url)
        server.routes["/"] = f"""<link rel=prefetch href={inner.url}/a><link rel=stylesheet href={inner.url}/b>
            <link rel=preconnect href=http://127.0.0.2:{tcp_port}>
            <img src={inner.url}/c><iframe src={inner.url}/d></iframe><script src={inner.url}/e></script>
            <script type=speculationrules>{{"prefetch": [{{"urls": ["{inner.url}/f", "/unrouted"]}}]}}</script>
        """ + script(f"""
            const url = "{inner.url}/", worker = [`fetch("${{url}}").catch(() => 0)`];
            navigator.sendBeacon(url); window.open(url); new EventSource(url);
            new Worker(URL.createObjectURL(new Blob(worker)));
            const urls = ["stun:127.0.0.2:{udp.getsockname()[1]}", "turn:127.0.0.2:{tcp_port}?transport=tcp"];
            const peer = new RTCPeerConnection({{iceServers: [{{urls, username: "a", credential: "a"}}]}});
            peer.createDataChannel(""); await peer.setLocalDescription();
            for (const port of ["127.0.0.2:{inner.port}", location.host])
                await new Promise(end => new WebSocket("ws://" + port + "/socket").onclose = end);
            await new Promise(end => setTimeout(end, 500));
            return await fetch(url).then(() => "reached", () => "refused")""")
        server.routes["/leave"] = f"<script>location = '{inner.url}'</script>"
        server.routes["/via"] = script("await fetch('/hop')")
        page, leaving, via = fetch_all(*(server.url + path for path in ("/", "/leave", "/via")), render=DONE)
        assert select.select([udp, tcp], [], [], 0)[0] == []
    assert (shown(page), leaving.fault, via.fault) == ("refused", Fault.REFUSED, Fault.RENDER)
    assert (inner.log, paths(server)) == ([], ["/", "/leave", "/via", "/hop"])


def test_cookies_are_one_jar_for_scripts_and_requests(server):
    def setting(*lines, body="ok", **headers):
        return Reply(body, 302 if headers else 200, [*headers.items(), *(("Set-Cookie", line) for line in lines)])

    server.routes["/login"] = setting("csrf=1", 'session="a b"; HttpOnly', "old=1", body={})
    server.routes.update({"/renew": setting("csrf=2", Location="/echo"), "/echo": {}})
    server.routes["/page"] = script("""
        const before = document.cookie;
        document.cookie = "made=1"; document.cookie = "old=; max-age=0";
        await fetch("/renew"); await fetch("/echo");
        document.cookie = "last=1";
        return before + " / " + document.cookie.split("; ").sort().join(" ")""")
    _, page, _ = fetch_all(*(server.url + path for path in ("/login", "/page", "/echo")), render=DONE)
    assert shown(page) == "csrf=1; old=1 / csrf=2 last=1 made=1"
    sent = 'csrf=2; session="a b"; made=1'
    assert [hit.headers["Cookie"] for hit in server.hits("/echo")] == [sent, sent, f"{sent}; last=1"]


def test_sloppy_and_moving_pages_render_as_in_a_browser(server):
    page = script("return 'Hélène'")
    server.routes["/undeclared"] = Reply(page.encode(), headers={"Content-Type": "text/html"})
    server.routes["/untyped"] = page.encode("cp1252")
    server.routes["/twice"] = Reply(page, headers=[("X-Name", "a"), ("X-Name", "\xe9\x01")])
    server.routes["/styled"] = script("""await new Promise((end, fail) => document.head.append(Object.assign(
        document.createElement("link"), {rel: "stylesheet", href: "/a.css", onload: end, onerror: fail})));
        alert(1); return "Hélène" """)
    server.routes["/scripted"] = "<script>location = '/hop'</script>"
    urls = [server.url + path for path in server.routes]
    server.routes.update({"/hop": redirect("/new/"), "/new/": script("return (await fetch('name')).text()")})
    server.routes["/new/name"] = "Hélène"
    responses = fetch_all(*urls, render=DONE, timeout=20)
    assert [shown(response) for response in responses] == ["Hélène"] * 5
    assert (responses[-1].url, len(server.hits("/new/"))) == (f"{server.url}/new/", 2)


def test_a_page_that_may_lack_rows_is_a_failure(server, servers, monkeypatch):
    monkeypatch.setattr(tab, "MOST_REQUESTS", 5)
    other = servers("127.0.0.2")
    other.routes["/*"] = Reply("", 500)
    query = "{method: 'POST', body: '{}', headers: {'content-type': 'application/json'}}"
    pages = {
        "/failing": (script("await fetch('/missing')"), Fault.RENDER),
        "/disallowed": (script("await fetch('/private')"), Fault.RENDER),
        "/elsewhere": (script(f"await fetch('{other.url}/rows', {query})"), Fault.RENDER),
        "/polling": (script("while (true) await fetch('/tracked')"), Fault.RENDER),
        "/challenged": (script("await fetch('/challenge')"), Fault.BLOCKED),
        "/challenge": ("<title>Just a moment...</title>" + script("await fetch('/solve')"), Fault.BLOCKED),
        "/tracked": (f"<script src={other.url}/t.js></script><script src=/gone.js></script>", None),
    }
    server.routes.update({path: page for path, (page, _) in pages.items()})
    server.routes["/robots.txt"] = b"User-agent: *\nDisallow: /private"
    responses = fetch_all(*(server.url + path for path in pages), render=Render(), allow_private=True)
    assert [response.fault for response in responses] == [fault for _, fault in pages.values()]
    assert not {"/private", "/solve"} & set(paths(server))


def test_a_page_that_hangs_times_out_and_the_next_is_rendered(server):
    server.routes["/hang"] = "<script>while (true);</script>"
    server.routes["/next"] = Reply(script("return 'Łódź'").encode("cp1250"), headers={"Content-Type": "text/html"})
    hung, after = fetch_all(f"{server.url}/hang", f"{server.url}/next", render=DONE, timeout=4, encoding="cp1250")
    assert (hung.fault, shown(after)) == (Fault.TIMEOUT, "Łódź")


@pytest.mark.parametrize("missing", ["chromium", "playwright"])
def test_without_a_browser_a_site_falls_back_and_a_crawler_fails(project, server, monkeypatch, caplog, missing):
    monkeypatch.setenv("IJF_BROWSER", str(project.folder / "absent"))
    monkeypatch.setattr("ijf_crawl.api.log.handlers", [caplog.handler])
    if missing == "playwright":
        monkeypatch.setitem(sys.modules, "playwright.async_api", None)
    server.routes["/"] = ROWS
    assert crawl_site(server.url, render_js=True).is_complete
    assert "plain HTTP" in caplog.text
    project.write(CRAWLER.format(url=server.url))
    with pytest.raises(NoBrowser, match="playwright install"):
        project.crawl()
