"""A process that reads pages from its input and answers each with its clean text and metadata."""

import os
import pickle
import signal
import sys
from typing import Any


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
    return {"metadata": metadata, "text": trafilatura.extract(tree, url=url)}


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
