"""A sudden loss of records is held back until a person accepts it."""

import pytest
from support.ledger import Ledger, reparse, story
from support.registry import DAY
from support.server import Reply

CRAWL = ("own", "reg", "crawl", "-f", DAY, "-t", DAY, "--no-text")
REPARSE = ("own", "reg", "reparse", "--no-text")
MATCHES_NOTHING = "def sections(data): return []"


@pytest.fixture
def ledger(server, project):
    return Ledger(server, project, 5, has_pages=False)


def listed(project):
    return [rid for (rid,) in project.sql("SELECT rid FROM records WHERE removed_at IS NULL ORDER BY rid")]


@pytest.mark.parametrize(
    ("known", "lost", "settings", "is_wave"),
    [
        (2, 2, {}, False),
        (5, 3, {}, True),
        (6, 3, {}, False),
        (100, 49, {}, False),
        (499, 50, {}, True),
        (500, 50, {}, False),
        (200, 50, {"max_removed_share": 0.25}, False),
    ],
)
def test_the_thresholds(project, server, known, lost, settings, is_wave):
    ledger = Ledger(server, project, known, has_pages=False)
    project.crawl()
    ledger.take(lost)
    outcome = project.crawl(**settings)
    assert (outcome.is_wave, outcome.is_complete) == (is_wave, not is_wave)


def test_an_outage_is_red_each_time_and_heals_without_a_trace(project, server, pipe):
    ledger = Ledger(server, project, 30, has_pages=False)
    project.crawl()
    hidden = ledger.take(30)
    for _ in range(2):
        said = pipe(*CRAWL, expect=1).err
        assert "30 of the 30 known records" in said
        assert "--accept-removals" in said
    assert project.sql("SELECT health FROM source_health WHERE db = 'own'") == [("incomplete",)]
    ledger.rows = hidden
    assert project.crawl().proves_absence
    assert story(project) == []


def test_a_site_that_ignores_the_dates(project, server):
    ledger = Ledger(server, project, 3, has_pages=False)
    project.crawl()
    rows = ledger.take(3)
    ledger.add("june", "2024-06-01")
    ledger.filed["june"] = DAY
    assert project.crawl().is_wave
    assert project.crawl().is_wave
    assert (story(project), listed(project)) == ([], ["R1", "R2", "R3"])

    # The row of June does not count as a sign that the site files by another date.
    ledger.rows = rows
    assert project.crawl().is_complete
    assert project.sql("SELECT bool_and(is_filed_by_date) FROM steps.intervals") == [(True,)]


def test_ids_that_change_their_form_and_change_back_leave_no_false_id(project, ledger):
    project.crawl()
    rows = ledger.take(5)
    for rid in rows:
        ledger.add(f"https://registry.example/{rid}")
    wave = project.crawl()
    assert (wave.is_wave, wave.records) == (True, 5)
    assert listed(project) == list(rows)

    ledger.rows = rows
    assert project.crawl().proves_absence
    for _ in range(2):
        assert project.sql("SELECT rid, change FROM record_changes ORDER BY rid") == [(rid, "added") for rid in rows]
        assert listed(project) == list(rows)
        assert all(outcome.is_complete for outcome in reparse())


def test_an_accepted_wave_is_missing_and_then_removed(project, ledger, pipe):
    project.crawl()
    ledger.take(4)
    ledger.rows["R5"]["fields"]["status"] = "revoked"
    pipe(*CRAWL, expect=1)
    assert story(project) == []
    pipe(*CRAWL, "--accept-removals")
    assert sorted(story(project)) == [*(f"R{n} missing" for n in range(1, 5)), "R5 status: open -> revoked"]
    assert project.crawl().is_complete
    assert listed(project) == ["R5"]
    before = story(project)
    pipe(*REPARSE)
    assert story(project) == before


def test_a_wave_that_is_parsed_again_is_a_wave_until_it_is_accepted(project, ledger, pipe):
    project.crawl()
    ledger.take(4)
    project.crawl()
    said = pipe(*REPARSE, expect=1).err
    assert "4 of the 5 known records" in said
    assert story(project) == []
    pipe(*REPARSE, "--accept-removals")
    assert story(project) == [f"R{n} missing" for n in range(1, 5)]
    pipe(*REPARSE)
    assert story(project) == [f"R{n} missing" for n in range(1, 5)]


def test_a_wave_of_the_crawlers_making_is_mended_by_a_reparse(project, ledger):
    project.crawl()
    ledger.rows["R1"]["fields"]["status"] = "revoked"
    ledger.install("def parse(data, *_): return 'x' + data.data['id'], datetime(2024, 3, 5), []")
    assert project.crawl().is_wave
    ledger.install()
    assert all(outcome.is_complete for outcome in reparse())
    assert (story(project), listed(project)) == (["R1 status: open -> revoked"], list(ledger.rows))


def test_a_reparse_that_finds_nothing_supersedes_nothing(project, ledger, pipe):
    ledger.install(total=False)
    project.crawl()
    ledger.install(MATCHES_NOTHING, total=False)
    said = pipe(*REPARSE, expect=1).err
    assert "5 of the 5 records" in said
    assert "still stands" in said
    assert len(listed(project)) == 5
    assert "lost 5" in pipe(*REPARSE, "--accept-removals").out
    assert listed(project) == []


def test_a_loss_that_cannot_be_proved_is_only_warned_of(project, ledger, pipe):
    ledger.install(total=False)
    project.crawl()
    ledger.take(4)
    said = pipe(*CRAWL).out
    assert "4 of the 5 known records are no longer listed" in said
    assert "could not check for removals: the site states no total" in said
    assert story(project) == []


def test_records_of_other_days_neither_make_nor_hide_a_wave(project, ledger):
    for number in range(20):
        ledger.add(f"later{number}", "2024-03-06")
    project.crawl(DAY, "2024-03-06")
    assert project.crawl().is_complete
    ledger.take(3)
    assert project.crawl().is_wave


def test_a_wave_that_a_wider_crawl_shows_to_be_a_move_ends(project, ledger):
    project.crawl()
    for row in ledger.rows.values():
        row["day"] = "2024-03-06"
    assert project.crawl().is_wave
    assert project.crawl(DAY, "2024-03-06").is_complete
    assert project.crawl().is_complete
    assert story(project) == []


def test_what_a_wave_fetched_is_in_no_count(project, ledger):
    project.crawl()
    ledger.take(5)
    ledger.add("false")
    assert project.crawl().is_wave
    counts = "(SELECT count(*) FROM pages WHERE rid = 'false'), (SELECT sum(records) FROM daily_counts)"
    assert project.sql(f"SELECT {counts}, (SELECT status FROM coverage WHERE db = 'own' AND day = '{DAY}')") == [
        (0, 5, "complete")
    ]


@pytest.mark.parametrize("then", ["fresh", "listing fails", "stops"])
def test_a_wave_stays_held_back_when_the_next_run_ends_badly(project, ledger, then):
    project.crawl()
    rows = ledger.take(5)
    for rid in rows:
        ledger.add(f"new-{rid}", has_page=True)
    assert project.crawl().is_wave
    if then == "listing fails":
        ledger.server.routes["/list"] = Reply("", 400)
    if then == "stops":
        ledger.add("late", has_page=True)
    assert not project.crawl(fresh=then == "fresh", max_requests=1 if then == "stops" else None).is_complete
    assert listed(project) == list(rows)
