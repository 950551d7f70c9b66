"""SQL, the room and the report give one answer on the state of a day."""

import re
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import duckdb
import lxml.html
import pytest
from support.orchestration import NOON, ago
from support.registry import DAY, Record
from support.room import serving
from support.server import Reply

from ijf_crawl import api
from ijf_crawl.history import days
from ijf_crawl.store.archive import Archive
from ijf_crawl.warehouse.models import clock

HEALTH = "SELECT health, gaps FROM source_health WHERE s = 'reg'"
DOWN = Reply("Down", 400)


def statuses(project, first=DAY, last=DAY):
    query = f"SELECT status FROM coverage WHERE s = 'reg' AND day BETWEEN '{first}' AND '{last}' ORDER BY day"
    return [status for (status,) in project.sql(query)]


def report(project, pipe):
    pipe("report", "-o", "health.html")
    return lxml.html.parse(project.folder / "health.html").getroot()


def rows(page, table):
    return [" ".join(row.text_content().split()) for row in page.xpath(f"//table[@id='{table}']/tbody/tr")]


def room_page():
    with serving() as room:
        return lxml.html.fromstring(room.get("/sources/own/reg").text)


def state(day=DAY):
    crawls = Archive(api.open_root(), "own", "reg").crawls()
    whole, summarized = days.days_of(crawls), days.days_of(days.from_summary(days.summary(each)) for each in crawls)
    assert [(each.reason, each.fetch_id) for each in whole.values()] == [
        (each.reason, each.fetch_id) for each in summarized.values()
    ]
    return whole[date.fromisoformat(day)]


def test_a_day_is_incomplete_everywhere_once_a_crawl_lists_one_of_two(project, registry, pipe):
    project.write(registry.module(time_zone=NOON, max_relists=0))
    day = ago(1)
    registry.records = [Record("R1", day), Record("R2", day)]
    assert project.crawl(day).is_complete
    registry.server.routes["/list"] = lambda hit: registry.page(registry.records[:1], 2)
    project.crawl(day)
    found = project.sql(f"SELECT status, completeness, is_gap FROM coverage WHERE s = 'reg' AND day = '{day}'")
    assert found == [("incomplete", None, True)] and project.sql(HEALTH) == [("incomplete", 1)]
    page = report(project, pipe)
    assert page.xpath("//*[@id='coverage']//i[@class='day incomplete']/@title") == [f"{day}: incomplete"]
    assert "the site lists 2 results, 1 were seen" in rows(page, "missing")[0]
    page = room_page()
    assert len(page.xpath("//td[@class='incomplete']")) == 1 and not page.xpath("//td[@class='verified']")
    assert "verified" not in page.get_element_by_id("covers").text_content()
    registry.server.routes["/list"] = DOWN
    project.crawl(ago(2), day)
    assert "2 results" in state(day).reason
    registry.server.routes["/list"] = registry.listing
    project.crawl(day)
    assert state(day).is_complete


@pytest.mark.parametrize(
    ("new_records", "route", "options", "is_complete"),
    [
        (0, "/list", {}, True),
        (0, "/record/R3", {}, True),
        (0, None, {"max_requests": 3}, True),
        (-6, None, {}, True),
        (1, "/record/new", {}, False),
        (1, None, {"max_requests": 3}, False),
    ],
    ids=["outage", "a known page fails", "stop", "wave", "a new page fails", "a stop that sees a larger total"],
)
def test_only_a_crawl_that_shows_more_undoes_a_complete_day(
    project, registry, new_records, route, options, is_complete
):
    project.crawl()
    registry.records = [*registry.records, Record("new")][: 7 + new_records]
    registry.server.routes |= {route: DOWN} if route else {}
    assert not project.crawl(**options).is_complete
    assert state().is_complete == is_complete and state().failed_recrawl


def test_a_trial_leaves_no_gap(project, registry, pipe):
    project.write(registry.module(time_zone=NOON))
    registry.records = [Record(f"R{back}", ago(back)) for back in range(1, 8)]
    project.crawl(ago(16), ago(1))
    assert project.crawl(ago(16), ago(1), max_requests=3).status == "stopped"
    assert project.sql(HEALTH) == [("stopped", 0)] and not rows(report(project, pipe), "missing")


def test_the_days_of_a_first_crawl_whose_pages_are_cut_are_missing(project, registry, pipe):
    project.write(registry.module(daily=False))
    first = project.crawl("2024-03-04", DAY)
    project.crawl("2024-03-06")
    [file] = project.data.glob(f"pages/*/*/{first.crawl_id}.parquet")
    file.write_bytes(file.read_bytes()[:100])
    assert project.sql(HEALTH) == [("damaged", 2)]
    [missing] = rows(report(project, pipe), "missing")
    assert "4 to 5 March 2024" in missing and "damaged" in missing


def test_a_snapshot_covers_the_days_since_the_one_before(project, registry):
    project.write(registry.module(snapshot=True, time_zone=NOON))
    project.crawl(ago(10)), project.crawl(ago(0))
    assert statuses(project, ago(11), ago(0)) == ["never crawled"] + ["complete"] * 10
    assert project.sql(HEALTH) == [("ok", 0)]


def test_all_history_covers_the_days_of_its_oldest_record(project, registry):
    project.write(registry.module("del EARLIEST_DATE", time_zone=NOON))
    registry.records[0].day = "2017-06-01"
    assert project.crawl(hist=True).is_complete
    assert statuses(project, "2017-01-01", "2017-06-02") == ["complete"] * 2 and project.sql(HEALTH) == [("ok", 0)]
    assert "before" not in room_page().get_element_by_id("lacks").text_content()


@pytest.mark.parametrize(
    "zone", ["America/Winnipeg", "America/Vancouver", "America/St_Johns", "Africa/Casablanca", "UTC"]
)
def test_sql_turns_the_day_when_python_does(zone):
    start = datetime.now(UTC).replace(minute=28)
    moments = [start + timedelta(hours=hours) for hours in range(3 * 366 * 24)]
    query = f"""
        SELECT {clock.today([zone, "Asia/Tokyo"], now="moment")}
        FROM range('{start}'::TIMESTAMPTZ, '{moments[-1] + timedelta(hours=1)}', INTERVAL 1 HOUR) AS _(moment),
            (SELECT '{zone}' AS time_zone)
        ORDER BY moment
    """
    with duckdb.connect() as connection:
        found = connection.execute("SET TimeZone = 'Pacific/Auckland'").sql(query).fetchall()
    assert [day for (day,) in found] == [moment.astimezone(ZoneInfo(zone)).date() for moment in moments]


def test_plain_duckdb_sees_gaps_and_staleness_come_with_the_clock(project, registry):
    project.write(registry.module(time_zone=NOON))
    project.crawl(ago(1), build=True)
    with duckdb.connect(project.data / "warehouse.duckdb") as connection:
        assert connection.sql(HEALTH).fetchall() == [("ok", 0)]
        connection.execute(f"CREATE MACRO now() AS '{datetime.now(UTC) + timedelta(3)}'::TIMESTAMPTZ")
        assert connection.sql(HEALTH).fetchall() == [("stale", 3)]


def test_a_failing_page_is_counted_once_and_then_shown_as_over(project, registry, pipe):
    def counts():
        found = (re.search(r"(over )?HTTP 400 (\d+)", row) for row in rows(report(project, pipe), "errors"))
        return [(bool(match[1]), int(match[2])) for match in found]

    registry.server.routes["/record/R3"] = DOWN
    for first, last in [("01", "08"), ("05", "08"), ("05", "06"), ("05", "05")]:
        project.crawl(f"2024-03-{first}", f"2024-03-{last}")
    assert counts() == [(False, 1)]
    del registry.server.routes["/record/R3"]
    assert project.crawl().is_complete and counts() == [(True, 1)]
