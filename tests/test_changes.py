"""`record_changes` holds exactly the true events."""

import pytest
from support.registry import DAY, FIELDS, Record
from support.server import Reply

NEXT_DAY = "2024-03-06"


@pytest.fixture
def events(project):
    def since_added(*crawls):
        number = {crawl.crawl_id: index for index, crawl in enumerate(crawls, 1)}
        found = project.sql("SELECT rid, change, crawl_id FROM record_changes")
        return sorted((number[crawl], rid, change) for rid, change, crawl in found if number[crawl] > 1)

    return since_added


def test_edits_moves_withdrawals_and_restorations(project, registry, events):
    project.write(registry.module(FIELDS))
    edited, moved, withdrawn, _, glitched, *_ = registry.records
    crawls = [project.crawl()]

    edited.name, moved.day = "Société Renommée", NEXT_DAY
    registry.records.remove(withdrawn)
    crawls += [project.crawl(), project.crawl(NEXT_DAY)]

    # This one ends incomplete, with a record unlisted and another's page failing.
    registry.records.remove(glitched)
    registry.server.routes["/record/R4"] = Reply("", 500)
    crawls.append(project.crawl("2024-03-04", DAY))
    assert crawls[-1].status == "incomplete"
    assert project.sql("SELECT name FROM own_reg WHERE rid = 'R4'") == [("Société Exemple",)]
    assert project.sql("SELECT count(*) FROM pages WHERE rid = 'R4'") == [(2,)]

    del registry.server.routes["/record/R4"]
    registry.records.append(glitched)
    crawls += [project.crawl(), project.crawl()]
    registry.records += [withdrawn, Record("late")]
    crawls.append(project.crawl())

    assert events(*crawls) == [
        (2, "R1", "changed"),
        (2, "R3", "missing"),
        (3, "R2", "changed"),
        (5, "R3", "removed"),
        (7, "R3", "restored"),
        (7, "late", "added"),
    ]
    assert project.sql("SELECT differences FROM record_changes WHERE change = 'changed' ORDER BY rid") == [
        ([{"field": "name", "old": "Société Exemple", "new": "Société Renommée"}],),
        ([{"field": "rdate", "old": DAY, "new": NEXT_DAY}],),
    ]
    assert project.sql("SELECT count(DISTINCT fields->>'name') FROM record_versions WHERE rid = 'R1'") == [(2,)]


def test_a_record_that_ages_out_of_a_sliding_window_is_not_missing(project, registry, events):
    registry.records[0].day = "2024-03-03"
    crawls = [project.crawl(f"2024-03-0{first}", f"2024-03-0{first + 2}") for first in (3, 4, 5)]
    assert events(*crawls) == []


def test_a_record_dated_outside_its_window_is_judged_by_that_window(project, registry, events):
    filed = {DAY: [Record("old", "2024-03-01")], "2024-03-01": []}
    registry.server.routes["/list"] = lambda hit: registry.page(found := filed[hit.query["from"]], len(found))
    registry.server.routes["/record/*"] = "Page"
    crawls = [project.crawl(), project.crawl("2024-03-01")]
    filed["2024-02-01"] = filed[DAY]  # A window wide enough to hold its date says nothing new of it.
    crawls += [project.crawl("2024-02-01", "2024-03-31"), project.crawl("2024-03-01")]
    assert events(*crawls) == []
    filed[DAY].clear()
    assert events(*crawls, project.crawl("2024-02-01", "2024-03-31")) == [(5, "old", "missing")]


def test_a_crawl_without_a_total_removes_nothing(project, registry, events):
    project.write(registry.module(total=False))
    first = project.crawl()
    del registry.records[0]
    assert events(first, project.crawl()) == []


def test_a_row_that_the_crawler_leaves_out_is_not_missing(project, registry, events):
    first = project.crawl()
    leaves_out = "tag = parse\ndef parse(d, *p): return (STOP, None, []) if tag(d, *p)[0] == 'R1' else tag(d, *p)"
    project.write(registry.module(leaves_out))
    second = project.crawl()
    assert (second.completeness, second.records) == ("verified", 6)
    assert events(first, second) == []


def test_without_fields_visible_text_is_compared(project, registry, events):
    first = project.crawl(no_text=False)
    second = project.crawl()
    registry.records[2].amount = "99.00"
    third = project.crawl(no_text=False)
    registry.records[2].amount = "1.00"
    fourth = project.crawl(no_text=False)
    assert events(first, second, third, fourth) == [(3, "R3", "changed"), (4, "R3", "changed")]
    (((difference,),),) = project.sql(f"SELECT differences FROM record_changes WHERE crawl_id = '{fourth.crawl_id}'")
    assert difference["old"].endswith("Amount 99.00")
    assert difference["new"].endswith("Amount 1.00")


def test_a_new_parser_alone_is_no_change(project, registry, events):
    project.write(registry.module(FIELDS))
    first = project.crawl(no_text=False)
    project.write(registry.module(FIELDS.replace('".//h1")', '".//h1").upper(), "extra": 1')))
    assert events(first, project.crawl(no_text=False)) == []
