"""Which days turn red, and when a red day is tried and told."""

from datetime import timedelta

import pytest
from support.orchestration import NOON, ago, why, window
from support.registry import DAY, Record
from support.server import Reply
from test_partitions import FOLLOW, WEEK, days, facts, omit
from test_sensors import an_hour_passes

from ijf_crawl.orchestration import sensors

FIVE = WEEK[:5]
A_SEARCH_A_DAY = """
from datetime import timedelta
PAGE_SIZE = None

def seed(scheduler):
    day = scheduler.calendar.from_date.date() + timedelta(scheduler.seeds)
    if day in scheduler.calendar:
        params = {"from": day, "to": day, "page": 1}
        return Edge("list", Request(method="GET", url=URL + "/list", params=params), None, DMIN, query=str(day))
"""


@pytest.mark.parametrize("bad", [FIVE[:1], FIVE[2:3], FIVE[4:], FIVE[1::2]])
def test_a_day_whose_search_fails_is_red_alone(dagster, project, registry, bad):
    project.write(registry.module(A_SEARCH_A_DAY))
    registry.records = [Record(f"R{day}", day) for day in FIVE]
    registry.server.routes["/list"] = lambda hit: Reply("", 500) if hit.query["from"] in bad else registry.listing(hit)
    result = dagster.materialize(FIVE[0], FIVE[-1])
    assert days(dagster, "FAILED") == bad and len(days(dagster, "MATERIALIZED")) == 5 - len(bad)
    assert "HTTP 500" in why(result)
    assert [
        str(day) for (day,) in project.sql("SELECT day FROM coverage WHERE status = 'incomplete' ORDER BY 1")
    ] == bad


@pytest.mark.parametrize(("status", "ranges"), [(500, 5), (503, 1)])
def test_a_site_that_is_down_is_not_asked_for_each_day(dagster, project, registry, status, ranges):
    registry.server.routes["/list"] = Reply("", status)
    dagster.materialize("2024-03-01", "2024-03-31")
    assert len(days(dagster, "FAILED")) == 31 and len({hit.target for hit in registry.server.hits("/list")}) == ranges


def test_the_red_day_of_a_split_waits_an_hour_and_is_told_once(dagster, project, registry, servers, monkeypatch):
    chat = servers()
    chat.routes["/"] = "ok"
    monkeypatch.setenv("IJF_NOTIFY", f"json://127.0.0.1:{chat.port}/")
    project.write(registry.module(time_zone=NOON, no_text=True, max_relists=0, catch_up_days=4))
    registry.records = [Record(f"R{back}", ago(back)) for back in range(1, 5)] + [Record("bad", ago(3))]
    omit(registry, "bad")
    dagster.launch(dagster.tick())
    for _ in range(2):
        assert days(dagster, "FAILED") == [ago(3)] and "tried hourly" in dagster.tick()
        dagster.tick(FOLLOW), dagster.tick("notify")
    assert len(chat.hits()) == 1
    for _ in range(2):
        an_hour_passes(dagster)
        assert window(dagster.tick()) == (ago(3), ago(3))
    an_hour_passes(dagster)
    assert "tried hourly" in dagster.tick()


def test_midnight_does_not_shorten_the_hour(dagster, project, registry, monkeypatch):
    project.write(registry.module(time_zone=NOON, catch_up_days=2))
    assert window(dagster.tick()) == (ago(2), ago(1))
    now = sensors.local_now
    monkeypatch.setattr(sensors, "local_now", lambda crawler: now(crawler) + timedelta(1))
    assert window(dagster.tick()) == (ago(0), ago(0))


def test_a_green_day_turns_red_when_pipe_finds_it_short_and_says_what_it_counts(dagster, project, registry):
    project.write(registry.module(time_zone=NOON, catch_up_days=1, max_relists=0))
    project.crawl(WEEK[2], DAY), project.crawl(ago(1))
    dagster.tick(FOLLOW)
    omit(registry, "R7")
    project.crawl()
    assert "Turned 1 day red" in dagster.tick(FOLLOW)
    dagster.tick(FOLLOW)
    assert days(dagster, "FAILED") == [DAY] and len(dagster.instance.get_runs()) == 1
    assert window(dagster.tick()) == (DAY, DAY)

    registry.server.routes["/list"] = registry.listing
    del registry.records[-1]
    project.crawl(fresh=True)
    dagster.tick(FOLLOW)
    assert days(dagster, "MATERIALIZED") == [WEEK[2], DAY, ago(1)]
    assert (facts(dagster, DAY)["records"], project.sql("SELECT records FROM daily_counts")) == (6, [(7,)])
    assert "daily_counts also counts those since taken down" in facts(dagster, DAY)["records_counted"]
