"""What the sources added, edited, took down or restored, as a list, a file or a feed."""

from datetime import UTC, datetime
from typing import Any

from starlette.responses import Response

from ijf_crawl.room import downloads, rendering
from ijf_crawl.room.visit import PAGE_SIZE, Visit
from ijf_crawl.room.wording import CHANGES
from ijf_crawl.warehouse.queries import events, versions
from ijf_crawl.warehouse.queries.versions import Key

FEED_SIZE = 100


def show(visit: Visit) -> Response:
    kind = visit.format("atom")
    # `change` is what `pipe changes` calls it.
    kinds = visit.choices("kind", CHANGES) or visit.choices("change", CHANGES)
    wanted = events.EventFilter(visit.source(), kinds, *visit.days())
    if kind == "atom":
        return _feed(visit, wanted)
    counts = events.counts(visit.connection, wanted)
    total = sum(counts.get(each, 0) for each in kinds or CHANGES)
    if kind:
        return downloads.of_rows(visit, kind, "changes", events.relation(visit.connection, wanted), total)
    paging = visit.paging(total)
    found = with_fields(visit, events.page(visit.connection, wanted, PAGE_SIZE, paging.offset))
    return visit.page("changes.html", wanted=wanted, counts=counts, paging=paging, events=found)


def with_fields(visit: Visit, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Gives each row the fields of its record, from which its heading is made."""
    keys = [Key(row["db"], row["s"], row["rid"]) for row in rows]
    fields = versions.fields_of(visit.connection, set(keys))
    return [row | {"fields": fields.get(key)} for row, key in zip(rows, keys, strict=True)]


def _feed(visit: Visit, wanted: events.EventFilter) -> Response:
    found = with_fields(visit, events.page(visit.connection, wanted, FEED_SIZE))
    updated = found[0]["changed_at"] if found else datetime.now(UTC)
    base = f"{visit.request.scope['scheme']}://{visit.request.headers['host']}"
    feed = rendering.text("changes.xml", visit=visit, base=base, wanted=wanted, events=found, updated=updated)
    return Response(feed, media_type="application/atom+xml; charset=utf-8")
