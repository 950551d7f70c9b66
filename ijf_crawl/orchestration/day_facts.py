"""What a day's partition shows: its own records first, then its crawl, labelled where that held other days too."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Any

import dagster as dg

from ijf_crawl.display import terminal
from ijf_crawl.errors import IjfError
from ijf_crawl.history.days import is_snapshot
from ijf_crawl.orchestration import metadata
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.parquet import Row
from ijf_crawl.store.schemas import PAGES

#: Where each page is stored, and nothing that it says, as no purge reaches Dagster's storage.
_PREVIEW = ["uid", "label", "fetch_id", "fetched_at", "bytes"]
_COUNTS = ("records", "expected_records", "pages", "requests", "errors")
_COUNTED = "Those that this crawl listed. daily_counts also counts those since taken down."


def of_days(archive: Archive, crawl: Row, days: Sequence[date], read_pages: bool = True) -> dict[date, dict[str, Any]]:
    shared = of_crawl(archive, crawl) | {"dagster/column_schema": metadata.schema(PAGES.names, PAGES.types)}
    try:
        own = _from_pages(archive, crawl, days) if read_pages else _noted(days, "Not counted: the crawl is large.")
    except IjfError as error:
        own = _noted(days, f"Not counted: {error}")
    return {day: own[day] | {name: fact for name, fact in shared.items() if name not in own[day]} for day in days}


def of_crawl(archive: Archive, crawl: Row) -> dict[str, Any]:
    label, uri = "" if _is_one_day(crawl) else "range_", archive.root.uri
    facts = {name: crawl[name] for name in ("status", "completeness", "crawl_id", "mode")}
    facts |= {"crawled_at": f"{crawl['listed_at']:%F %R} UTC", "range": _range(crawl) if label else None}
    facts |= {label + name: crawl[name] for name in _COUNTS}
    facts["dagster/uri"] = f"{uri}/{archive.path('pages', crawl['crawl_id'])}"
    facts["evidence"] = dg.MetadataValue.path(f"{uri}/{archive.path('fetches', crawl['archive_id'])}")
    return {name: fact for name, fact in facts.items() if fact is not None}


def _from_pages(archive: Archive, crawl: Row, days: Sequence[date]) -> dict[date, dict[str, Any]]:
    only_day = crawl["from_date"] if _is_one_day(crawl) else None
    day_of: dict[str, date | None] = {}
    previews: defaultdict[date | None, list[Row]] = defaultdict(list)
    for page in archive.pages(crawl, [*_PREVIEW, "rid", "rdate", "listing_date"]):
        dated = page["listing_date"] or page["rdate"]
        preview = previews[day_of.setdefault(page["rid"], only_day or (dated and dated.date()))]
        if len(preview) < metadata.PREVIEW_ROWS:
            preview.append(page)
    counts = Counter(day_of.values())
    if counts.keys() == {None}:
        return _noted(days, "Not known: the records have no dates.")
    if not (only_day or _dates_are_listing_days(crawl, counts)):
        note = "Not known: this site does not list records under their own dates. Crawl the day alone for its count."
        return _noted(days, note)
    return {
        day: {"records": counts[day], "dagster/partition_row_count": counts[day], "records_counted": _COUNTED}
        | ({"preview": metadata.table(_PREVIEW, previews[day])} if counts[day] else {})
        for day in days
    }


def _dates_are_listing_days(crawl: Row, counts: Counter[date | None]) -> bool:
    settings = json.loads(crawl["settings"])
    if crawl["mode"] != "date" or is_snapshot(crawl) or not counts:
        return True  # No day was searched, so a record's date is the only day that it has.
    is_inside = all(day and crawl["from_date"] <= day <= crawl["to_date"] for day in counts)
    return is_inside and settings.get("filters_by_rdate", True)


def _noted(days: Sequence[date], note: str) -> dict[date, dict[str, Any]]:
    return {day: {"records_of_day": dg.MetadataValue.text(terminal(note))} for day in days}


def _is_one_day(crawl: Row) -> bool:
    return crawl["mode"] == "date" and crawl["from_date"] == crawl["to_date"] and not is_snapshot(crawl)


def _range(crawl: Row) -> str:
    if crawl["mode"] == "import":
        return "an imported file"
    if is_snapshot(crawl):
        return "the whole dataset"
    return f"{crawl['from_date']} to {crawl['to_date']}" if crawl["mode"] == "date" else "all history"
