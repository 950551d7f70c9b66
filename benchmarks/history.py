"""Questions to the warehouse of a data root with one year of daily crawls, and with ten."""

import hashlib
import statistics
import time
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import PIPE, Folder, crawl_command, folder, require, site

# Each crawl looks back over eight days, and finds every record of the first seven edited.
VERSIONS, RECORDS_A_DAY = 8, 34
_RECORD = "db = 'bench' AND s = 'registry' AND rid = 'R7-100'"
_QUESTIONS = {
    "a record": (f"FROM records WHERE {_RECORD}", 1),
    "its events": (f"FROM record_changes WHERE {_RECORD}", VERSIONS),
    "its pages with their evidence": (f"FROM pages JOIN fetches USING (db, s, fetch_id) WHERE {_RECORD}", 2),
    "yesterday's changes": (
        "FROM record_changes WHERE changed_at >= (timezone('UTC', now()) - INTERVAL 36 HOUR)",
        VERSIONS * RECORDS_A_DAY,
    ),
}


def history(rounds: int) -> None:
    """365 and 3,650 crawls in the data root, with 8 versions of each record."""
    with site(VERSIONS * RECORDS_A_DAY) as url, folder(url) as year, folder(url) as decade:
        for here, crawls in ((year, 365), (decade, 3650)):
            here.run(*crawl_command("registry", "--no-text"))
            repeat_on_earlier_days(here.data, crawls)
            print(f"  {f'first build of {crawls:,}':<34}{here.run(PIPE, 'build')}", flush=True)
        for name, (query, rows) in _QUESTIONS.items():
            turns = [[query_seconds(here, query, rows) for here in (year, decade)] for _ in range(3 * rounds)]
            short, long = map(statistics.median, zip(*turns, strict=True))
            print(f"  {name:<34}{short:.3f} s, then {long:.3f} s: {long / short:.2f}x", flush=True)
        for here, name in ((year, "one more crawl on 365"), (decade, "one more crawl on 3,650")):
            print(f"  {name:<34}{here.run(*crawl_command('registry', '--no-text', '--accept-removals'))}", flush=True)


def query_seconds(here: Folder, query: str, rows: int) -> float:
    """On a new connection, so that nothing is cached."""
    with duckdb.connect(here.data / "warehouse.duckdb", read_only=True) as connection:
        began = time.perf_counter()
        found = connection.execute(query).fetchall()
        seconds = time.perf_counter() - began
    require(len(found) == rows, f"{query} gave {len(found)} rows, not {rows}.")
    return seconds


def repeat_on_earlier_days(data: Path, crawls: int) -> None:
    """Replaces the one real crawl by copies under other ids and days. Bodies are cut to 500 bytes to spare the disk."""
    for file in list(data.glob("*/db=bench/s=registry/*.parquet")):
        table = pq.ParquetFile(file).read()
        rows = table.to_pylist()
        places = {rid: place for place, rid in enumerate(dict.fromkeys(row.get("rid") for row in rows))}
        for back in range(1, crawls + 1):
            crawl_id = f"{date.today() - timedelta(back):%Y%m%d}T000000-{back:08x}"
            moved = [_moved(row, file.stem, crawl_id, back, places[row.get("rid")]) for row in rows]
            pq.write_table(pa.Table.from_pylist(moved, table.schema), file.with_stem(crawl_id), compression="zstd")
        file.unlink()


def _moved(row: dict[str, Any], old_id: str, new_id: str, back: int, place: int) -> dict[str, Any]:
    moved = dict(row)
    for name, value in row.items():
        if hasattr(value, "year"):
            moved[name] = value - timedelta(back)
        elif name in ("crawl_id", "archive_id", "fetch_id"):
            moved[name] = value.replace(old_id, new_id)
        elif name in ("data", "body"):
            moved[name] = value[:500]
    if "from_date" in row:
        moved["from_date"] = moved["to_date"] - timedelta(VERSIONS - 1)
    if "rid" in row:
        age, number = divmod(place, RECORDS_A_DAY)
        moved["rid"] = f"R{number}-{back + age}"
        moved["parent_rid"] = row["parent_rid"] and moved["rid"]
        moved["uid"] = hashlib.md5(f"bench/registry/{moved['rid']}".encode()).hexdigest()
        moved["rdate"] = moved["listing_date"] = moved["rdate"] - timedelta(age)
        moved["fields"] = row["fields"] and f'{{"name":"Société {number}, version {age}"}}'
    return moved
