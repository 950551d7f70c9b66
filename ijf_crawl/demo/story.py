"""Crawls the invented sources into the demo's own data root."""

from pathlib import Path

from ijf_crawl import api, environment
from ijf_crawl.demo import site
from ijf_crawl.errors import IjfError, UsageError
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.root import Root

LOBBYING, CONTRACTS = "lob/demo", "pro/demo"
#: Whether the site has been tampered with at each crawl. It takes two crawls to confirm a takedown.
_CRAWLS = {LOBBYING: (False, True, True), CONTRACTS: (False, True)}


def claim(folder: Path) -> None:
    """Marks a new or empty folder as the demo's."""
    if environment.is_demo(folder):
        return
    try:
        folder.mkdir(exist_ok=True)
        if any(folder.iterdir()):
            raise UsageError(f"{folder} is in use, and the demo's data is invented. Run it from another folder.")
        (folder / environment.DEMO_MARK).write_text("`pipe demo` made this folder. It is safe to delete.\n")
    except OSError as error:
        raise IjfError(f"The demo cannot use {folder}: {error.strerror}. Run it from another folder.") from error


def crawl(root: Root) -> None:
    """Makes only the crawls that an earlier run has not, or the edit would seem to be undone and made again."""
    for source, stages in _CRAWLS.items():
        done = sum(row["status"] == "complete" for row in Archive(root, *source.split("/")).crawls())
        for is_tampered in stages[done:]:
            with site.serve(is_tampered) as url:
                outcome = api.crawl(source, hist=True, data=root, build=False, no_text=True, stand_in=url)
            if not outcome.is_complete:
                raise IjfError(f"{outcome}\nDelete {root.uri}, and run the demo again.")
