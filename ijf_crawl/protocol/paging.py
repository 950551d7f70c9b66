"""Ways through a listing: by offset, by a link to the next page, and by halving a range that the site caps.

To page by number, ask for `scheduler.page_number` in `seed`.
"""

from datetime import date, timedelta

from ijf_crawl.protocol import html
from ijf_crawl.protocol.scheduler import Scheduler
from ijf_crawl.protocol.tree import SKIP, Data, Edge, Parsed, Request

#: The label of a section that only leads to more results.
NEXT = "next page"


class OverTheCap(ValueError):
    """One day has more results than the site will list."""


def window(scheduler: Scheduler) -> tuple[date, date]:
    """The first and last day asked of the site."""
    return scheduler.calendar.from_date.date(), scheduler.calendar.to_date.date()


def offset(scheduler: Scheduler) -> int | None:
    """How many results to pass over, or None once the site's `total` is reached."""
    passed = scheduler.indexer.max_idx
    return None if scheduler.total is not None and passed >= scheduler.total else passed


def more(label: str, request: Request, query: str | None = None) -> Data:
    """A section that leads to another listing. `parse` hands it to `follow`."""
    return Data(NEXT, Edge(label, request, listing=True, query=query))


def next_link(page: Data, css: str) -> list[Data]:
    """`more` for the link that `css` matches; nothing on the last page. A pager may stand twice on a page."""
    targets = {link.get("href") for link in html.select(page, css, at_least=0)}
    if None in targets or len(targets) > 1:
        raise html.UnexpectedMarkup(f"looked for one next page at {css!r}, and found {sorted(map(str, targets))}")
    return [more(page.label, Request("GET", str(target))) for target in targets]


def follow(section: Data) -> Parsed:
    return SKIP, None, [section.data]


def split(first: date, last: date, stated: int, cap: int) -> list[tuple[date, date]]:
    """The two halves to ask for instead of a range that reaches the site's cap; nothing if it is under it.

    A count equal to the cap is taken to be cut off, as sites cap the count along with the list.
    """
    if stated < cap:
        return []
    if first >= last:
        raise OverTheCap(
            f"{first} alone has {stated:,} results or more, and the site lists at most {cap:,}. "
            "Narrow the search by something other than the date, or use the site's bulk file"
        )
    middle = first + timedelta((last - first).days // 2)
    return [(first, middle), (middle + timedelta(1), last)]
