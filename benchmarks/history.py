"""The warehouse of a data root with ten years of daily crawls."""

import hashlib
from datetime import timedelta
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import PIPE, Folder, Measure, crawl_command, folder, require, side_by_side, site

CRAWLS, RECORDS_A_CRAWL = 3650, 274


def history(rounds: int) -> None:
    """3,650 crawls and 1,000,000 records in the data root."""
    crawl = crawl_command("registry", "--no-text")

    def on_empty_root() -> Measure:
        with folder(url) as empty:
            return _crawl_and_stats(empty, crawl)

    with site(RECORDS_A_CRAWL) as url, folder(url) as full:
        full.run(*crawl)
        _repeat_on_earlier_days(full.data)
        print(f"  {'first build':<34}{full.run(PIPE, 'build')}", flush=True)
        require(full.sql("SELECT count(*) FROM records") == [(CRAWLS * RECORDS_A_CRAWL,)], "Records are missing.")

        def finding(expected: str, *arguments: str) -> Measure:
            measure = full.run(PIPE, *arguments)
            require(expected in measure.output, f"pipe {arguments} did not show {expected}.")
            return measure

        jobs = {
            "crawl and stats, empty root": on_empty_root,
            "crawl and stats, full root": lambda: _crawl_and_stats(full, crawl),
            "CrawlStats": lambda: finding("total records", "stats"),
            "one record's history": lambda: finding("added", "sql", "FROM record_changes WHERE rid = 'R7-1234'"),
            "search": lambda: finding("R7-1234", "search", "societe", "R7-1234"),
        }
        empty, grown, *_ = side_by_side(rounds, jobs).values()
    print(f"  {grown.seconds / empty.seconds:.2f}x the time on an empty root")


def _crawl_and_stats(here: Folder, crawl: list[str]) -> Measure:
    first, second = here.run(*crawl), here.run(PIPE, "stats")
    return Measure(first.seconds + second.seconds, max(first.megabytes, second.megabytes))


def _repeat_on_earlier_days(data: Path) -> None:
    """Copies the one real crawl under other ids and days. Bodies are cut to 500 bytes to spare the disk."""
    for file in list(data.glob("*/db=bench/s=registry/*.parquet")):
        table = pq.ParquetFile(file).read()
        rows = table.to_pylist()
        for back in range(1, CRAWLS):
            crawl_id = f"20240101T000000-{back:08x}"
            moved = [_moved(row, file.stem, crawl_id, back) for row in rows]
            pq.write_table(pa.Table.from_pylist(moved, table.schema), file.with_stem(crawl_id), compression="zstd")


def _moved(row: dict[str, Any], old_id: str, new_id: str, back: int) -> dict[str, Any]:
    moved = dict(row)
    for name, value in row.items():
        if hasattr(value, "year"):
            moved[name] = value - timedelta(back)
        elif name in ("crawl_id", "archive_id", "fetch_id"):
            moved[name] = value.replace(old_id, new_id)
        elif name in ("data", "body"):
            moved[name] = value[:500]
    if "rid" in row:
        moved["rid"] = f"{row['rid']}-{back}"
        moved["uid"] = hashlib.md5(f"bench/registry/{moved['rid']}".encode()).hexdigest()
    return moved
