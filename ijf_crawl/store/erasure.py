"""What is left of a row or a line after a purge. Rows keep their places, because other files point at those."""

import hashlib
from collections.abc import Callable, Collection
from contextlib import closing
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa

from ijf_crawl.store.fetch import Fetch, Role
from ijf_crawl.store.parquet import ParquetFile, Row, opened, row_groups
from ijf_crawl.store.purges import Fate, Purged, mark_of
from ijf_crawl.store.seals import seal_of

_KEPT_OF_A_PAGE = ("crawl_id", "uid", "fetch_id", "fetched_at", "data_hash", "pass_number")
PAGE_CONTENT = ["rid", "rdate", "label", "url", "title", "text", "visible_text", "metadata", "fields"]
_NO_REQUEST: Row = {"url": "", "request_body": None, "final_url": "", "redirects": [], "headers": "{}", "error": None}
REQUEST = list(_NO_REQUEST)


def page_hash(page: Row) -> str:
    """Of what was read from the page. An erased row keeps it in `visible_hash`, so the archive's digest holds."""
    return str(page["visible_hash"]) if page["rid"] is None else _hash([page[name] for name in PAGE_CONTENT])


def request_hash(fetch: Row) -> str:
    return _hash([fetch[name] for name in REQUEST if name != "error"])


def account_of(fetch: Row, fate: Fate) -> Row:
    """What the ledger keeps of a row of `fetches`."""
    key, _, record = fetch["slot"].partition(":")
    # Where the server holds state, the same request gives another record's page too.
    is_ambiguous = fate is Fate.ERASED and fetch["role"] == Role.PAGE and record
    facts = {"fetch_id": fetch["fetch_id"], "sha256": fetch["sha256"], "fate": str(fate)}
    return facts | {"request_key": None if is_ambiguous else key, "request_hash": request_hash(fetch)}


def erased_page(page: Row) -> Row:
    kept = {name: page[name] for name in _KEPT_OF_A_PAGE if name in page}
    return dict.fromkeys(page) | kept | {"visible_hash": page_hash(page), "data_elsewhere": False}


def erased_fetch(fetch: Row, purged: Purged) -> Row:
    fetch = fetch | {"body": None, "body_path": None}
    if not purged.is_own(fetch["fetch_id"]):
        return fetch
    slot = fetch["slot"].partition(":")[0] if fetch["role"] == Role.PAGE else fetch["slot"]
    return fetch | _NO_REQUEST | {"slot": slot, "error": "purged" if fetch["status"] is None else None}


def erased_line(line: dict[str, Any], purged: Purged) -> dict[str, Any]:
    """A line of a checkpoint, without what is purged."""
    if line["kind"] == "text":
        fetch_id, _, data_hash = line["page"].rpartition("/")
        return line | {"found": {}} if purged.is_own(fetch_id) or data_hash in purged.data_hashes else line
    if line["kind"] != "fetch" or (fetch := Fetch.from_line(line)).fetch_id not in purged.erased:
        return line
    row, response = erased_fetch(fetch.row(""), purged), fetch.response
    fetch.body_path, response.body = None, b""
    if purged.is_own(fetch.fetch_id):
        fetch.slot, fetch.url, fetch.request_body = row["slot"], "", None
        response.url, response.redirects, response.headers, response.error = "", [], {}, row["error"]
    return line | fetch.line()


def holds_purged(line: dict[str, Any], purged: Purged) -> bool:
    if line["kind"] == "header":
        return mark_of(line["plan"].get("rows") or "") in purged.quotations
    if line["kind"] == "text":
        return bool(line["found"]) and purged.is_own(line["page"].rpartition("/")[0])
    if line["kind"] != "fetch" or (fetch := Fetch.from_line(line)).fetch_id not in purged.erased:
        return False
    return bool(fetch.response.body or fetch.body_path or (fetch.url and purged.is_own(fetch.fetch_id)))


def problem_mark(crawl: Row, problem: Row) -> str:
    return mark_of(f"{crawl['crawl_id']} {problem['url']} {problem['message']}")


def quotations(crawl: Row) -> set[str]:
    """Marks of what in a row of `crawls` may quote a record."""
    rids = (f"{crawl['crawl_id']} {rid}" for rid in crawl["partial_rids"])
    return {
        *(problem_mark(crawl, problem) for problem in crawl["problems"]),
        *map(mark_of, filter(None, [*rids, orjson.loads(crawl["pinned"]).get("rows")])),
    }


def rewritten(file: Path, draft: Path, column: str, values: Collection[str], edit: Callable[[Row], Row]) -> bool:
    """Writes `file` to `draft`, with `edit` applied where `column` is among `values`. False if nothing changes."""
    import pyarrow.compute as pc  # It is slow to import, and few runs come here.

    wanted, has_changed = pa.array(list(values), pa.string()), False

    def places(table: pa.Table) -> list[int]:
        return list(pc.indices_nonzero(pc.is_in(table[column], wanted)).to_pylist()) if len(table) else []

    if not any(map(places, row_groups(file, [column]))):
        return False
    with opened(file) as parquet:
        schema = parquet.schema_arrow
    with closing(ParquetFile(draft, schema)) as target:
        for table in row_groups(file):
            pieces, start = [], 0
            for place in places(table):
                (row,) = table.slice(place, 1).to_pylist()
                has_changed |= (edited := edit(row)) != row
                pieces += [table.slice(start, place - start), pa.Table.from_pylist([edited], schema)]
                start = place + 1
            target.add_table(pa.concat_tables([*pieces, table.slice(start)]))
        target.finish(seal_of(file))
    return has_changed


def _hash(values: list[Any]) -> str:
    return hashlib.sha256(orjson.dumps(values)).hexdigest()
