"""The history of a real file's ten editions, held against a diff that is made by another route."""

import gzip

import pytest
from support.project import CHECKOUT

from benchmarks import editions

TABLE = "non_competitive"


@pytest.fixture
def judged(project, shared, monkeypatch):
    def judge(how):
        monkeypatch.setenv("IJF_CRAWLERS", str(CHECKOUT / "benchmarks/crawlers"))
        monkeypatch.setenv("BENCH_URL", "")
        monkeypatch.setenv("BENCH_NUMBER", editions.NUMBERS[TABLE])
        folder, file = shared / "editions/toronto", project.folder / "edition.csv"
        for packed in sorted(folder.glob(f"*/{TABLE}.csv.gz")):
            file.write_bytes(gzip.decompress(packed.read_bytes()))
            assert project.crawl(
                source="bench/table", file=file, as_of=packed.parent.name, accept_removals=True
            ).records
        events = [*map(editions.Event._make, project.sql(editions.EVENTS))]
        return how(editions.read(folder, TABLE), editions.NUMBERS[TABLE], events)

    return judge


def test_with_ids_nothing_is_false_or_missed(judged):
    counts = judged(editions.with_ids)
    assert +counts == {"takedowns": 230, "edits": 243, "returns": 179}


def test_with_ids_hidden_edits_are_followed(judged, monkeypatch):
    monkeypatch.setenv("BENCH_HIDE", "1")
    counts = judged(editions.without_ids)
    assert counts["edits found"] >= 0.9 * counts["edits"] > 100
    assert counts["wrong successions"] <= 0.01 * counts["successions"]
    assert counts["deletions found"] >= 0.97 * counts["deletions"] > 100
