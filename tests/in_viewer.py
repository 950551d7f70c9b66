"""Clicks each exhibit of an evidence file in ReplayWeb.page. `make viewer` fetches that and runs this."""

import hashlib
import re

from support.project import CHECKOUT
from support.room import chromium
from support.server import Reply
from test_replay import evidence_with_revisits_and_posts

VIEWER = CHECKOUT / ".venv/viewer/package"
# With `id_` in place of `mp_`, the viewer gives the same capture without rewriting it.
UNCHANGED_BYTES = """async url => {
    const response = await fetch(url.replace("mp_/", "id_/"))
    return [...new Uint8Array(await response.arrayBuffer())]
}"""


def in_ranges(content):
    def route(hit):
        if not (asked := re.fullmatch(r"bytes=(\d+)-(\d*)", hit.headers["Range"] or "")):
            return Reply(content, headers={"Accept-Ranges": "bytes"})
        first, last = int(asked[1]), min(int(asked[2] or len(content)), len(content) - 1)
        return Reply(content[first : last + 1], 206, {"Content-Range": f"bytes {first}-{last}/{len(content)}"})

    return route


def test_the_viewer_shows_the_bytes_of_every_exhibit(project, servers):
    opened = evidence_with_revisits_and_posts(project, servers())
    site = servers()
    site.routes = {"/": (VIEWER / "index.html").read_text(), "/evidence.wacz": in_ranges(opened.file.read_bytes())}
    for name in ("ui.js", "sw.js"):
        site.routes[f"/{name}"] = Reply((VIEWER / name).read_bytes(), headers={"Content-Type": "text/javascript"})
    expected = dict(enumerate((each["sha256"] for each in opened.manifest["responses"]), 1))
    shown = {}
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1200, "height": 800})
        page.goto(f"{site.url}/?source={site.url}/evidence.wacz#view=pages")
        # Backwards, so that a revisit cannot be served from what the viewer has cached of its original.
        for number in reversed(expected):
            page.get_by_role("link", name=re.compile(rf"^\s*Exhibit {number}\s")).click()
            frame = page.locator("wr-coll-replay iframe[src*='mp_/']")
            body = bytes(page.evaluate(UNCHANGED_BYTES, frame.get_attribute("src")))
            if body.startswith(b"<p>"):
                assert frame.content_frame.locator("p").inner_text() == body[3:].decode(), number
            shown[number] = hashlib.sha256(body).hexdigest()
            page.evaluate("location.hash = 'view=pages'")
            page.locator("wr-coll-replay iframe").wait_for(state="detached")
    assert shown == expected
    revisits, copies = [each.kind for each in opened.entries].count("revisit"), opened.members["pages/pages.jsonl"]
    print(f"{len(shown)} exhibits are right, with {revisits} revisits and {copies.count(b'/exhibits/')} copies.")
