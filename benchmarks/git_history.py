"""Imports years of git scraping."""

import csv
import random
from datetime import date, timedelta

from benchmarks.harness import PIPE, folder, require

EDITIONS, ROWS, EDITS = 100, 3000, 5
_TEXTS = ["contributor", "kind", "city", "province", "postal_code", "recipient", "party", "district", "event", "report"]


def git_history(_rounds: int) -> None:
    """100 editions of a 3,000-row file from git. Each edits 5 rows, drops one and adds one."""
    chance = random.Random(1)

    def gift(number: int) -> list[object]:
        texts = [f"{name} {chance.randrange(2000 if name == 'contributor' else 40)}" for name in _TEXTS]
        return [f"G{number}", *texts, date(2020, 1, 1) + timedelta(number % 365), chance.randrange(20, 1600)]

    rows = [gift(number) for number in range(ROWS)]
    with folder("") as here:
        git = ["git", "-C", "scraped", "-c", "user.name=Bench", "-c", "user.email=bench@example.org"]
        here.run("git", "init", "-q", "scraped")
        for edition in range(EDITIONS):
            with (here.path / "scraped/gifts.csv").open("w", newline="") as file:
                csv.writer(file).writerows([["id", *_TEXTS, "received", "amount"], *rows])
            here.run(*git, "add", "gifts.csv")
            here.run(*git, "commit", "-qm", "Latest data", f"--date={date(2022, 1, 1) + timedelta(edition)}T12:00:00Z")
            for place in chance.sample(range(1, ROWS), EDITS):
                rows[place][-1] = 2000 + edition
            rows = [*rows[1:], gift(ROWS + edition)]
        for run in ("first", "again"):
            measure = here.run(PIPE, "bench", "gifts", "import", "--git", "scraped", "gifts.csv")
            print(f"  {run}: {measure}, {measure.cpu:.1f} s of CPU", flush=True)
        events = dict(here.sql("SELECT change, count(*) FROM record_changes GROUP BY ALL"))
        require((events["changed"], events["missing"]) == (EDITS * (EDITIONS - 1), EDITIONS - 1), str(events))
