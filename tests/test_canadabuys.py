"""The history of pro/fd, whose files are a snapshot, against a stand-in."""

import pytest
from support.server import Reply
from support.sources import fixture_of

FOLDER = fixture_of("pro/fd").folder
TENDERS = "/opendata/pub/tenderNoticeComplete-avisAppelOffresComplet.csv"
NEW = "/opendata/pub/newTenderNotice-nouvelAvisAppelOffres.csv"
AWARDS = "/opendata/pub/awardNoticeComplete-avisAttributionComplet.csv"


def table(sample, rows):
    header = (FOLDER / sample).read_text(encoding="utf-8").splitlines()[0]
    return "\n".join([header, *rows, ""])


def tenders(*numbers, amendment=0):
    rest = (
        f"{amendment:03},2024-02-01,{'2024-03-05' if amendment else ''},Title,Buyer,Titre,S,Open,2024-04-01T14:00:00,"
    )
    return table("tenders.csv", [f"t{number},{rest}" for number in numbers])


def awards(*numbers):
    rest = "000,2024-01-05,,Title,Buyer,Active,Supplier,CAD,2024-01-04,1250000"
    return table("awards.csv", [f"a{number},{rest}" for number in numbers])


def as_csv(text):
    return Reply(text.encode(), headers={"Content-Type": "text/csv"})


@pytest.fixture
def crawl(project, server):
    """Crawls after replacing the files that are given."""
    server.routes.update({TENDERS: as_csv(tenders(1)), NEW: as_csv(tenders()), AWARDS: as_csv(awards(1, 2, 3, 4))})

    def run(files=(), day="2024-03-05", **options):
        server.routes.update({path: as_csv(text) for path, text in dict(files).items()})
        return project.crawl(day, source="pro/fd", stand_in=server.url, **options)

    return run


def events(project):
    return project.sql("SELECT rid, change FROM record_changes WHERE change <> 'added' ORDER BY changed_at, rid")


@pytest.mark.parametrize("unchanged_tenders", [1, 200])
def test_an_award_file_cut_short_is_a_wave_both_times(crawl, project, unchanged_tenders):
    assert crawl({TENDERS: tenders(*range(unchanged_tenders))}).records == unchanged_tenders + 4
    for text, lost in [(awards(1).removesuffix("0000\n"), 3), (awards(), 4)]:
        outcome = crawl({AWARDS: text})
        assert outcome.is_wave and outcome.is_failure and f"{lost} of the " in str(outcome)
        assert events(project) == []
        assert project.sql("SELECT amount, removed_at FROM pro_fd WHERE kind = 'award'") == [(1250000, None)] * 4
    assert crawl({AWARDS: awards(1, 2, 3, 4)}).is_complete
    assert events(project) == []


def test_a_row_that_leaves_is_missing_and_then_removed_whatever_day_is_asked(crawl, project):
    assert crawl().proves_absence
    assert crawl({AWARDS: awards(4, 3, 1)}, "2024-03-06").is_complete
    assert events(project) == [("award/a2", "missing")]
    assert crawl(day="2024-03-07").is_complete
    assert events(project) == [("award/a2", "missing"), ("award/a2", "removed")]
    assert project.sql("SELECT rid FROM contracts WHERE removed_at IS NOT NULL") == [("award/a2",)]


@pytest.mark.parametrize(("complete", "new", "file"), [(0, 1, NEW), (2, 1, TENDERS), (1, 1, TENDERS)])
def test_a_notice_in_both_files_gives_its_latest_amendment_once(crawl, project, complete, new, file):
    outcome = crawl({TENDERS: tenders(1, amendment=complete), NEW: tenders(1, amendment=new)})
    assert outcome.proves_absence and not outcome.problems
    assert project.rids(outcome, "tenders") == ["t1"]
    [(amendment, url)] = project.sql("SELECT amendment, source_url FROM pro_fd WHERE rid = 't1'")
    assert int(amendment) == max(complete, new) and url.endswith(file)


def test_notices_move_from_the_new_file_to_the_complete_one_with_no_event(crawl, project):
    assert crawl({NEW: tenders(2, 3, 4, 5)}).records == 9
    assert crawl({TENDERS: tenders(1, 2, 3, 4, 5), NEW: tenders(6)}).proves_absence
    assert crawl({TENDERS: tenders(1, 2, 3, 4, 5, 6), NEW: tenders()}).proves_absence
    assert events(project) == []


def test_the_new_file_is_downloaded_once(crawl, server):
    assert crawl({NEW: tenders(2)}).records == 6
    assert len(server.hits(NEW)) == 1


def test_a_value_that_is_not_stated_is_null_and_keeps_its_text(crawl, project):
    cells = ["N/A,,2024-01-04,0.00", "A,CAD,2024-01-04,0.00", "B,CAD,2024-01-04,TBD"]
    rows = [f"a{number},000,2024-01-05,,Title,Buyer,Active,{rest}" for number, rest in enumerate(cells)]
    assert crawl({AWARDS: table("awards.csv", rows)}).is_complete
    found = project.sql("SELECT supplier, amount, amount_text FROM contracts WHERE kind = 'award' ORDER BY rid")
    assert found == [(None, None, "0.00"), ("A", 0, None), ("B", None, "TBD")]
