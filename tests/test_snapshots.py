"""Sources that are one whole file, and files that are imported out of their order."""

from datetime import UTC, date, datetime, timedelta

import pytest
from support.ledger import Dataset, reparse, story

IMPORT = ("own", "reg", "import", "--no-text")


@pytest.fixture
def dataset(server, project):
    return Dataset(server, project)


def amounts(project):
    return dict(project.sql("SELECT rid, amount FROM own_reg WHERE removed_at IS NULL"))


def detects_removals(project):
    return project.sql("SELECT detects_removals, detects_removals_reason FROM source_health WHERE db = 'own'")[0]


def test_a_row_leaves_a_file_that_is_crawled_on_successive_days(project, dataset):
    dataset.serve(a=1, b=2)
    project.crawl("2024-03-10")
    dataset.serve(a=1)
    project.crawl("2024-03-11")
    project.crawl("2024-03-12")
    assert (amounts(project), detects_removals(project)) == ({"a": 1}, (True, None))
    dataset.serve(b=2, a=1)
    project.crawl("2024-03-13")
    assert story(project) == ["b missing", "b removed", "b restored"]
    assert amounts(project) == {"a": 1, "b": 2}


def test_a_row_leaves_a_file_that_is_imported(project, dataset):
    project.crawl(file=dataset.file(a=1, b=2))
    project.crawl(file=dataset.file(a=1))
    project.crawl(file=dataset.file(a=1))
    assert story(project) == ["b missing", "b removed"]


def test_without_snapshot_an_import_removes_nothing_and_says_so(project, server):
    dataset = Dataset(server, project, snapshot=False)
    project.crawl(file=dataset.file(a=1, b=2))
    assert "could not check for removals" in str(project.crawl(file=dataset.file(a=1)))
    assert story(project) == []
    detects, reason = detects_removals(project)
    assert not detects
    assert "snapshot=True" in reason


def test_a_file_that_is_cut_short_is_a_wave_until_it_is_accepted(project, dataset, pipe):
    project.crawl(file=dataset.file(a=1250000, b=2, c=3, d=4))
    assert project.crawl(file=dataset.file()).is_wave
    assert "3 of the 4 known records" in pipe(*IMPORT, dataset.file(a=125), expect=1).err
    assert story(project) == []
    pipe(*IMPORT, dataset.file(a=125), "--accept-removals")
    assert sorted(story(project)) == ["a amount: 1250000 -> 125", "b missing", "c missing", "d missing"]


def test_last_years_download_takes_its_place_before_a_crawl(project, dataset, pipe):
    dataset.serve(a=200)
    project.crawl()
    pipe(*IMPORT, dataset.file(a=100, b=1), "--as-of", "2024-06-01")
    assert sorted(story(project)) == ["a amount: 100 -> 200", "b missing"]
    assert project.sql("SELECT amount, first_seen::DATE FROM own_reg WHERE rid = 'a'") == [(200, date(2024, 6, 1))]


def test_files_stand_in_the_order_of_their_days(project, dataset):
    project.crawl(file=dataset.file(a=2), as_of="2024-05-01")
    project.crawl(file=dataset.file(a=4, b=1), as_of="2024-07-01")
    project.crawl(file=dataset.file(a=1, b=1), as_of="2024-04-01")
    project.crawl(file=dataset.file(a=3), as_of="2024-06-01")
    query = "SELECT month(changed_at), rid, change, differences[1].new, event_id FROM record_changes ORDER BY 1, 2"
    events = project.sql(query)
    assert [event[:4] for event in events] == [
        *[(4, "a", "added", None), (4, "b", "added", None), (5, "a", "changed", "2"), (5, "b", "missing", None)],
        *[(6, "a", "changed", "3"), (6, "b", "removed", None), (7, "a", "changed", "4"), (7, "b", "restored", None)],
    ]
    assert all(outcome.is_complete for outcome in reparse())
    assert project.sql(query) == events


def test_of_two_files_of_one_day_the_later_import_stands(project, dataset):
    project.crawl(file=dataset.file(a=1), as_of="2024-05-01")
    project.crawl(file=dataset.file(a=2), as_of="2024-05-01")
    project.crawl(file=dataset.file(a=3), as_of=datetime.now(UTC).date())
    assert story(project) == ["a amount: 1 -> 2", "a amount: 2 -> 3"]


def test_a_dated_file_is_held_only_against_what_came_before_it(project, dataset):
    project.crawl(file=dataset.file(a=1, b=1, c=1, d=1), as_of="2024-05-01")
    assert project.crawl(file=dataset.file(a=1), as_of="2024-04-01").is_complete
    assert project.crawl(file=dataset.file(a=1), as_of="2024-06-01").is_wave
    assert story(project) == []


def test_a_wrong_file_dated_before_the_others_is_a_wave(project, dataset):
    project.crawl(file=dataset.file(a=1, b=1, c=1), as_of="2024-05-01")
    project.crawl(file=dataset.file(a=1, b=1, c=1), as_of="2024-06-01")
    assert project.crawl(file=dataset.file(x=1, y=1, z=1), as_of="2024-04-01").is_wave
    assert story(project) == []
    assert project.crawl(file=dataset.file(x=1, y=1, z=1), as_of="2024-04-01", accept_removals=True).is_complete
    assert amounts(project) == {"a": 1, "b": 1, "c": 1}


def test_a_file_that_is_put_before_an_accepted_wave_is_no_new_wave(project, dataset):
    project.crawl(file=dataset.file(a=1, b=1, c=1, d=1), as_of="2024-04-01")
    project.crawl(file=dataset.file(a=1), as_of="2024-06-01", accept_removals=True)
    assert project.crawl(file=dataset.file(a=1, b=1, c=1, d=1), as_of="2024-05-01").is_complete


@pytest.mark.parametrize(
    ("as_of", "cause"),
    [("last year", "last year"), ("2024-02-30", "2024-02-30"), (date.today() + timedelta(3), "has not come yet")],
    ids=["words", "no such day", "future"],
)
def test_a_bad_day_is_refused(project, dataset, pipe, as_of, cause):
    assert cause in pipe(*IMPORT, dataset.file(a=1), "--as-of", as_of, expect=2).err
    assert not list(project.data.glob("crawls/**/*.parquet"))


def test_a_backfilled_release_does_not_become_current(project, server, pipe):
    dataset = Dataset(server, project, snapshot=False, dated_versions=True)
    dataset.serve("2024-04-08", a=200)
    project.crawl("2024-04-08")
    dataset.serve("2024-03-04", a=100)
    project.crawl("2024-03-04")
    assert (story(project), amounts(project)) == (["a amount: 100 -> 200"], {"a": 200})
