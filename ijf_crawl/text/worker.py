"""A process that reads pages from its input and answers each with its clean text and metadata."""

import os
import pickle
import signal
import sys
from typing import Any

# trafilatura's parser silently stops at 256 open elements, and at a text of 10 MB.
_CUT_DEPTH = 250
_CUT_BYTES = 10_000_000


def extract(html: str, url: str) -> dict[str, Any]:
    import trafilatura

    # It refuses markup that has no `html` element, which browsers show all the same.
    tree = trafilatura.load_html(html)
    tree = trafilatura.load_html(f"<html><body>{html}</body></html>") if tree is None else tree
    if tree is None:
        return {}
    metadata: dict[str, str] = {}
    for meta in tree.iter("meta"):
        name = (meta.get("property") or meta.get("name") or "").lower()
        if (name in ("description", "author") or name.startswith("og:")) and meta.get("content"):
            metadata.setdefault(name, meta.get("content").strip())
    last, depth = tree, 0
    while len(last):
        last, depth = last[-1], depth + 1
    raw = html.encode(errors="replace")
    is_cut = depth >= _CUT_DEPTH or len(raw) >= _CUT_BYTES
    return {"metadata": metadata, "text": _all_text(raw) if is_cut else _main_text(tree, url)}


def _main_text(tree: Any, url: str) -> str | None:
    """What trafilatura keeps, then the rows that it dropped from tables that have headings."""
    import trafilatura

    from ijf_crawl.protocol.html import text

    rows = tree.xpath("//table[tr/th or */tr/th][not(.//table or ancestor::nav or ancestor::footer)]//tr")
    rows = [[text(cell) for cell in row.iterchildren("td", "th")] for row in rows]
    main = trafilatura.extract(tree, url=url) or ""
    kept = set(main.split())
    dropped = [" | ".join(row) for row in rows if not kept.issuperset(" ".join(row).split())]
    return "\n".join([main, *dropped]).strip() or None


def _all_text(page: bytes) -> str:
    """Menus and all. It builds no tree, so no page is too deep for it."""
    from lxml import etree

    class Collector:
        def __init__(self) -> None:
            self.pieces: list[str] = []
            self.is_code = False

        def start(self, tag: str, _: Any) -> None:
            self.is_code = tag in ("script", "style")
            self.pieces.append(" ")

        def end(self, tag: str) -> None:
            self.start("", None)

        def data(self, text: str) -> None:
            self.pieces.append("" if self.is_code else text)

        def close(self) -> str:
            return " ".join("".join(self.pieces).split())

    collector: Any = Collector()
    return str(etree.fromstring(page, etree.HTMLParser(target=collector, encoding="utf-8", huge_tree=True)))


def main() -> None:
    # Ctrl-C reaches the whole process group, and it is the crawl's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        html, url, seconds = pickle.load(sys.stdin.buffer)
        # The alarm's default action ends the process, even from inside a C library.
        signal.setitimer(signal.ITIMER_REAL, seconds)
        answer = extract(html, url)
        signal.setitimer(signal.ITIMER_REAL, 0)
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    main()
