"""Kills real crawls at random moments, and checks that no record is lost or doubled."""

import os
import random
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import boto3

from benchmarks.harness import Folder, counts, crawl_command, folder, require, site
from benchmarks.site import PAGE_SIZE
from tests.support.s3 import s3_server

RECORDS, CONCURRENCY = 200, 4
REQUESTS = RECORDS + RECORDS // PAGE_SIZE
_COMMAND = crawl_command("registry", "--no-text", "--concurrency", str(CONCURRENCY))
_CHECK = """
    SELECT rid, pages.label, count(*) AS copies, bool_and(contains(decode(body), 'Record ' || rid[2:] || '<')) AS fits
    FROM pages JOIN fetches USING (fetch_id) GROUP BY ALL
"""


def kills(count: int, seed: int = 1) -> None:
    """kill -9 at random moments, on disk and on S3."""
    dice = random.Random(seed)
    # The latency makes a crawl outlast a few of S3's segments.
    with site(RECORDS, latency=0.03) as url, s3_server() as s3:
        keys = {name.lower(): s3[name] for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")}
        boto3.client("s3", "us-east-1", endpoint_url=s3["AWS_ENDPOINT_URL"], **keys).create_bucket(Bucket="kills")
        for place in ("disk", "S3"):
            landed: Counter[str] = Counter()
            most_repeated = 0.0
            while landed.total() < count:
                root = {**s3, "IJF_DATA": f"s3://kills/{os.urandom(4).hex()}"} if place == "S3" else {}
                with folder(url, **root) as here:
                    repeated = _trial(here, url, dice, landed, count)
                most_repeated = max(most_repeated, repeated)
            require(place == "S3" or most_repeated <= CONCURRENCY, "More was fetched again than was in flight.")
            moments = ", ".join(f"{times} {when}" for when, times in landed.most_common())
            print(f"  {place}: {count} kills ({moments}); nothing lost or doubled;", end=" ")
            print(f"at most {most_repeated:.0f} requests repeated for a kill", flush=True)


def _trial(here: Folder, url: str, dice: random.Random, landed: Counter[str], count: int) -> float:
    """Kills one crawl up to three times and lets it finish. Gives the requests repeated for each kill."""
    before, killed = counts(url)["requests"], 0
    while killed < 3 and landed.total() < count and not _published(here, "crawls"):
        process = here.start(*_COMMAND)
        _await_moment(process, here, url, dice, before)
        process.kill()
        if process.wait() != -9:
            require(process.returncode == 0, (here.path / "err").read_text())
            break
        killed += 1
        is_publishing = _published(here, "fetches") and not _published(here, "crawls")
        phase = "in publication" if is_publishing else "after it" if _published(here, "crawls") else "before it"
        landed[phase] += 1
    here.run(*_COMMAND)
    expected = {(f"R{number}", label, 1, label == "record") for number in range(RECORDS) for label in ("row", "record")}
    require(set(here.sql(_CHECK)) == expected, "A record was lost or doubled.")
    crawls = here.sql(
        "SELECT status, (SELECT count(*) FROM page_versions v WHERE v.crawl_id = c.crawl_id) FROM crawls c"
    )
    require(set(crawls) == {("complete", 2 * RECORDS)}, f"The stored crawls are {crawls}.")
    # After a crawl has wholly finished, the same command is a new crawl.
    return (counts(url)["requests"] - before - REQUESTS * len(crawls)) / max(killed, 1)


def _await_moment(process: subprocess.Popen[bytes], here: Folder, url: str, dice: random.Random, before: int) -> None:
    def until(condition: Callable[[], bool]) -> None:
        while process.poll() is None and not condition():
            time.sleep(0.0005)

    # Publication takes milliseconds, so a moment drawn evenly would hardly ever fall in it.
    aim = dice.choice(["any time", "a request", "a request", "fetches", "pages", "crawls"])
    if aim == "any time":
        time.sleep(dice.uniform(0, 3))
    elif aim == "a request":
        wanted = before + dice.randint(1, REQUESTS)
        until(lambda: counts(url)["requests"] >= wanted)
    else:
        until(lambda: _published(here, aim))
        time.sleep(dice.uniform(0, dice.choice([0.002, 0.5]) if aim == "crawls" else 0.002))


def _published(here: Folder, table: str) -> bool:
    homes: list[Path] = [here.data, *here.path.glob("cache/*")]
    return any(next(home.glob(f"{table}/*/*/*.parquet"), None) for home in homes)
