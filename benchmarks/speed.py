"""Speed and memory of a crawl, beside other tools and beside itself."""

import hashlib
import json
import statistics
import sys
from functools import partial
from pathlib import Path

from benchmarks.harness import Folder, Measure, counts, crawl_command, folder, require, rival, side_by_side, site
from benchmarks.site import DAY

RECORDS = 10_000
_STORED = "SELECT rid, label, CASE label WHEN 'row' THEN fields ->> 'name' ELSE md5(data) END AS held FROM pages"
_CRAWL_THEN_BUILD = f"""
import time
from ijf_crawl import api
from ijf_crawl.warehouse import Warehouse

assert api.crawl("bench/registry", "{DAY}", "{DAY}", rps=0, build=False).records == 3
began = time.process_time()
Warehouse(api.open_root()).follow_crawl()
print(time.process_time() - began)
"""


def registry(rounds: int) -> None:
    """The registry job, against Scrapy, Crawlee and a bare loop."""
    rivals = ["scrapy", "crawlee", "crawlee parsel", "crawlee disk"]
    times = _against(rounds, 0, ["bare", *rivals])
    ours = times["ijf-crawl"].seconds
    print("  " + ", ".join(f"{times[name].seconds / ours:.1f}x {name}" for name in rivals))
    print(f"  {ours / times['bare'].seconds:.2f}x the bare loop's time")


def bare(rounds: int) -> None:
    """The registry job against the bare loop alone, with five times the rounds, as a short run is the noisiest."""
    ours, loop = _against(5 * rounds, 0, ["bare"]).values()
    print(f"  {ours.seconds / loop.seconds:.2f}x the bare loop's time")


def small_build(rounds: int) -> None:
    """The processor time of the build that follows a crawl of three records, in a process that has started."""
    with site(3) as url, folder(url) as here:
        for name, crawls in (("after the first crawl", 1), ("after each of the next", 5 * rounds)):
            seconds = [float(here.run(sys.executable, "-c", _CRAWL_THEN_BUILD).output) for _ in range(crawls)]
            print(f"  {name:<34}{statistics.median(seconds):.2f} s of CPU, at most {max(seconds):.2f}", flush=True)


def latency(rounds: int) -> None:
    """The registry job when each answer takes 100 ms."""
    times = _against(rounds, 0.1, ["scrapy"])
    print(f"  {times['scrapy'].seconds / times['ijf-crawl'].seconds:.2f}x Scrapy")


def text(rounds: int, pages: Path) -> None:
    """3,000 real pages with their text, against one process of trafilatura."""
    require(any(pages.glob("*.html")), f"{pages} holds no .html files. Name a folder of saved pages with --pages.")
    count, with_text = 3000, set()

    def ours() -> Measure:
        with folder(url, BENCH_COUNT=str(count)) as here:
            measure = here.run(*crawl_command("articles"))
            with_text.add(here.sql("SELECT count(text) FROM pages")[0][0])
            return measure

    def alone() -> Measure:
        with folder(url) as here:
            measure = here.run(*rival("text"), str(pages), str(count))
            with_text.add(int(measure.output))
            return measure

    with site(count, articles=pages) as url:
        times = side_by_side(rounds, {"ijf-crawl": ours, "trafilatura": alone})
    require(len(with_text) == 1, f"The two extracted text from different numbers of pages: {with_text}")
    print(f"  {times['trafilatura'].seconds / times['ijf-crawl'].seconds:.2f}x trafilatura")


def scale(rounds: int) -> None:
    """100,000 records against 10,000."""
    small, large = side_by_side(rounds, {f"{n:,} records": partial(_sized, n) for n in (RECORDS, 100_000)}).values()
    print(f"  {large.seconds / small.seconds:.1f}x the time, {large.megabytes / small.megabytes:.2f}x the memory")


def million(_: int) -> None:
    """1,000,000 records, once. It needs about 40 GB of disk."""
    side_by_side(1, {"1,000,000 records": partial(_sized, 1_000_000)})


def bulk(rounds: int) -> None:
    """A 300 MB CSV file, streamed."""
    side_by_side(rounds, {"300,000 rows": partial(_sized, 300_000, "bulk")})


def resume(rounds: int) -> None:
    """Resuming 100,000 logged responses, against fetching them, with --no-text."""
    _crawl_and_resume(rounds, "--no-text")


def resume_text(_: int) -> None:
    """The same with text, as by default; once."""
    _crawl_and_resume(1)


def _crawl_and_resume(rounds: int, *flags: str) -> None:
    records, resumes = 96_200, []

    def crawl_then_resume() -> Measure:
        with site(records) as url, folder(url) as here:
            crawl = here.run(*crawl_command("registry", *flags, "--max-requests", "100000"))
            resumes.append(here.run(*crawl_command("registry", *flags)))
            require(counts(url)["bodies"] == records, "The resume fetched pages again.")
            _require_count(here, records)
            return crawl

    crawl, again = side_by_side(rounds, {"crawl": crawl_then_resume, "resume": resumes.pop}).values()
    print(f"  {crawl.seconds / again.seconds:.1f}x as fast")


def conditional(_: int) -> None:
    """A look-back over unchanged pages."""
    with site(RECORDS) as url, folder(url, BENCH_CONDITIONAL="1") as here:
        for name in ("first crawl", "look-back"):
            bodies, size = counts(url)["bodies"], _stored_bytes(here)
            measure = here.run(*crawl_command("registry", "--no-text"))
            bodies, size = counts(url)["bodies"] - bodies, _stored_bytes(here) - size
            print(f"  {name:<34}{measure}, {bodies:,} pages downloaded, {size / 1e6:.1f} MB stored")
        require(here.sql("SELECT count(data) FROM pages") == [(2 * RECORDS,)], "A page has lost its data.")


def _against(rounds: int, delay: float, rivals: list[str]) -> dict[str, Measure]:
    stored: set[frozenset[tuple[str, ...]]] = set()

    def ours() -> Measure:
        with folder(url) as here:
            measure = here.run(*crawl_command("registry", "--no-text"))
            stored.add(frozenset(here.sql(_STORED)))
            return measure

    def theirs(name: str) -> Measure:
        with folder(url) as here:
            measure = here.run(*rival(name))
            if name == "bare":
                require(int(measure.output) == RECORDS, "The bare loop missed pages.")
            else:
                with (here.path / "items.jsonl").open() as lines:
                    stored.add(frozenset(_held(json.loads(line)) for line in lines))
            return measure

    with site(RECORDS, delay) as url:
        times = side_by_side(rounds, {"ijf-crawl": ours} | {name: partial(theirs, name) for name in rivals})
    require([len(each) for each in stored] == [2 * RECORDS], "The tools did not store the same records.")
    return times


def _held(item: dict[str, str]) -> tuple[str, ...]:
    return item["rid"], item["label"], item.get("name") or hashlib.md5(item["data"].encode()).hexdigest()


def _sized(records: int, crawler: str = "registry") -> Measure:
    with site(records) as url, folder(url) as here:
        measure = here.run(*crawl_command(crawler, "--no-text"))
        _require_count(here, records)
        return measure


def _require_count(here: Folder, records: int) -> None:
    found = here.sql("SELECT (SELECT count(*) FROM records) AS records, status FROM crawls")
    require(found == [(records, "complete")], f"Expected {records} records, found {found}.")


def _stored_bytes(here: Folder) -> int:
    return sum(file.stat().st_size for table in ("pages", "fetches") for file in here.data.glob(f"{table}/*/*/*"))
