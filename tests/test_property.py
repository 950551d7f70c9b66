"""Over generated sites, faults and stopping points: a complete crawl holds exactly the site's records."""

import random

import pytest
from support.registry import Record, Registry
from support.server import Raw, Reply

from ijf_crawl.fetch import client

FAULTS = [
    Reply("Oops", 500),
    Reply("Busy", 503),
    Raw(),
    Raw(b"HTTP/1.1 200 OK\r\nContent-Length: 500\r\n\r\n<html><body>"),
    Reply("<html><head><title>Just a moment...</title></head></html>"),
]


class UnsteadyRegistry(Registry):
    def __init__(self, server, dice):
        super().__init__(server, count=dice.randint(0, 14), page_size=dice.randint(1, 5))
        self.dice, self.ever = dice, {record.id: record for record in self.records}
        self.has_total = dice.random() < 0.75
        self.fault_rate = dice.choice([0, 0.05, 0.2])
        # Without a total, no crawler can see that rows were withheld or moved.
        self.shift_rate = dice.choice([0, 0.1, 0.3]) if self.has_total else 0
        self.shuffles = self.has_total and dice.random() < 0.2

    def calm(self):
        self.fault_rate = self.shift_rate = self.shuffles = 0

    def listing(self, hit):
        if self.dice.random() < self.fault_rate:
            return self.dice.choice(FAULTS)
        if self.shuffles:
            self.dice.shuffle(self.records)
        if self.dice.random() < self.shift_rate:
            match self.dice.choice(["insert", "remove", "empty"]):
                case "insert":
                    self.records.insert(0, self.ever.setdefault(f"N{len(self.ever)}", Record(f"N{len(self.ever)}")))
                case "remove" if self.records:
                    self.records.pop(self.dice.randrange(len(self.records)))
                case _:
                    return self.page([], len(self.records))
        return super().listing(hit)

    def detail(self, hit):
        if self.dice.random() < self.fault_rate:
            return self.dice.choice(FAULTS)
        return f"<html><body>Page of {hit.path[8:]}</body></html>"


# In the last two, a page is blocked while rows of an earlier run are yet to be replayed.
@pytest.mark.parametrize("seed", [*range(60), 388, 462])
def test_a_complete_crawl_holds_the_sites_records(project, server, monkeypatch, seed):
    monkeypatch.setattr(client, "_FIRST_BACKOFF", 0)
    dice = random.Random(seed)
    site = UnsteadyRegistry(server, random.Random(dice.random()))
    project.write(site.module(total=site.has_total))
    at_start, stored_before = set(site.ids), set()

    for run in range(8):
        if run == 6:
            site.calm()
        outcome = project.crawl(concurrency=1, max_requests=dice.choice([None, 1, 3, 8]) if run < 6 else None)
        pages = [(row["rid"], row["label"]) for row in project.stored(outcome)]
        assert len(pages) == len(set(pages)), "a page is doubled"
        assert stored_before <= set(pages), "a stored page was lost"
        stored_before = set(pages)
        if outcome.is_complete:
            break
        if outcome.status == "stopped" and dice.random() < 0.5:
            # As if killed in the middle of writing the next response.
            with project.checkpoints()[0].open("ab") as log:
                log.write(b'{"crc":"0123abcd","kind":"fet')

    assert outcome.is_complete, outcome
    throughout = at_start & set(site.ids)
    assert throughout <= {rid for rid, _ in pages} <= site.ever.keys()
    assert {(rid, label) for rid in throughout for label in ("row", "detail")} <= set(pages)
    if site.ever.keys() == at_start == set(site.ids):
        assert project.rids(outcome, "row") == project.rids(outcome, "detail") == site.ids
    for row in project.stored(outcome):
        assert row["label"] == "row" or f"Page of {row['rid']}<" in row["data"]
