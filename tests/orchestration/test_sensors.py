"""The daily sensor of a source, and the warehouse's."""

import json
from datetime import date, datetime, timedelta

import dagster as dg
import pytest
from support.orchestration import NOON, ago, window
from support.server import Reply

from ijf_crawl.history.days import days_of
from ijf_crawl.orchestration import calendar, sensors
from ijf_crawl.protocol import Settings

FOLLOW = "warehouse_follows_crawls"
TODAY = date(2024, 3, 20)


def crawl_row(first, last, at, status="complete"):
    """Of days in March 2024; `at` is in UTC."""
    days = {"from_date": TODAY.replace(day=first), "to_date": TODAY.replace(day=last)}
    covered = days["to_date"] if status == "complete" else None
    times = dict.fromkeys(["listed_at", "started_at", "finished_at"], datetime.fromisoformat(f"2024-03-{at}"))
    ids = {"crawl_id": at, "archive_id": at, "supersedes": None, "requests": 1}
    plain = {"is_whole_window": True, "is_wave": False, "uncovered": [], "time_shift": 0, "settings": "{}"}
    return {"mode": "date", "status": status, "covered_through": covered, **days, **times, **ids, **plain}


@pytest.mark.parametrize(
    ("settings", "crawls", "due"),
    [
        ({}, [], [(6, 19)]),
        ({"catch_up_days": 400}, [], [(1, 19)]),
        ({}, [crawl_row(1, 10, "11T12"), crawl_row(13, 16, "17T12")], [(17, 19), (11, 12)]),
        ({"lookback_days": 2}, [crawl_row(1, 18, "19T12")], [(17, 19)]),
        ({"lookback_days": 2}, [crawl_row(1, 19, "20T12")], []),
        ({"lookback_days": 2}, [crawl_row(1, 18, "19T12"), crawl_row(17, 18, "20T06")], [(19, 19)]),
        ({"lookback_days": 2, "time_zone": "America/Vancouver"}, [crawl_row(1, 18, "20T06")], [(17, 19)]),
        ({}, [crawl_row(1, 17, "18T12"), crawl_row(18, 18, "19T12", "incomplete")], [(19, 19), (18, 18)]),
        ({"lag_days": 7, "lookback_days": 1}, [crawl_row(1, 11, "19T12")], [(11, 12)]),
    ],
    ids=["bounded", "from start", "gaps", "look-back", "done", "in Toronto", "not in Vancouver", "bad day", "lag"],
)
def test_the_days_that_are_due(settings, crawls, due):
    ranges = calendar.due(Settings(**settings), date(2024, 3, 1), TODAY, days_of(crawls))
    assert ranges == [(TODAY.replace(day=first), TODAY.replace(day=last)) for first, last in due]


def an_hour_passes(dagster):
    state = json.loads(dagster.cursors["own__reg__daily"])
    state["tries"] = {days: [count, at - 3601] for days, (count, at) in state["tries"].items()}
    dagster.cursors["own__reg__daily"] = json.dumps(state)


def test_a_gap_is_filled_by_date_even_where_it_is_all_history(dagster, project, registry):
    project.write(registry.module(f"EARLIEST_DATE = '{ago(3)}'", time_zone=NOON))
    assert dagster.launch(dagster.tick()).success
    assert dagster.green() == [ago(3), ago(2), ago(1)]
    assert project.sql("SELECT mode FROM crawls") == [("date",)]
    an_hour_passes(dagster)
    assert dagster.tick() == "Nothing is due."


def test_yesterday_is_the_source_s_own(dagster, project, registry):
    zones = {"east": "Etc/GMT-14", "west": "Etc/GMT+12"}  # They never share a date.
    for name, zone in zones.items():
        project.write(registry.module(time_zone=zone, catch_up_days=1), f"own/{name}")
    for name, zone in zones.items():
        before = ago(1, zone)
        assert window(dagster.tick(f"own__{name}__daily")) in {(day, day) for day in (before, ago(1, zone))}


def test_the_sweep_moves_back_a_slice_a_day_and_starts_over(dagster, project, registry, monkeypatch):
    project.write(registry.module(f"EARLIEST_DATE = '{ago(9)}'", time_zone=NOON, sweep_days=3))
    monkeypatch.setattr(calendar, "due", lambda *_: [])
    now, swept = sensors.local_now, []
    for days in range(4):
        monkeypatch.setattr(sensors, "local_now", lambda crawler, days=days: now(crawler) + timedelta(days))
        swept.append(window(dagster.tick()))
        an_hour_passes(dagster)
        assert dagster.tick() == "Nothing is due."
    assert swept == [(ago(4), ago(2)), (ago(7), ago(5)), (ago(9), ago(8)), (ago(1), ago(-1))]


def test_no_run_is_piled_on_one_that_is_going(dagster, project, registry):
    project.write(registry.module(), "own/other")
    dagster.add_run(job=dagster.job(dg.AssetKey(["own", "other", "pages"])))
    for status in ("NOT_STARTED", "STARTING", "STARTED", "CANCELING"):
        run = dagster.add_run(dg.DagsterRunStatus[status])
        assert dagster.tick() == "A run of own/reg is still going."
        dagster.instance.report_run_canceled(run)
    assert isinstance(dagster.tick(), dg.RunRequest)


def test_a_run_that_awaits_its_retry_is_still_going(dagster, registry):
    run = dagster.add_run(remote_job_origin=dagster.origin)
    dagster.instance.report_run_failed(run)
    assert dagster.tick() == "A run of own/reg is still going."
    dagster.instance.add_run_tags(run.run_id, {"dagster/auto_retry_run_id": "one that has ended"})
    dagster.instance.report_run_failed(dagster.add_run())  # From the command line, so never retried.
    assert isinstance(dagster.tick(), dg.RunRequest)


def test_days_that_fail_are_tried_hourly_three_times(dagster, project, registry):
    project.write(registry.module(time_zone=NOON))
    keys = set()
    for _ in range(3):
        keys.add(dagster.tick().run_key)
        assert "did not end complete" in dagster.tick()
        an_hour_passes(dagster)
    assert len(keys) == 3 and "did not end complete" in dagster.tick()


def test_a_site_that_blocks_is_left_alone_for_a_week(dagster, project, registry, monkeypatch):
    project.write(registry.module(time_zone=NOON))
    registry.server.routes["/list"] = Reply("<title>Just a moment...</title>", 403)
    result = dagster.launch(dagster.tick())
    assert not (result.success or dagster.will_retry(result))
    an_hour_passes(dagster)
    assert "the site blocked the crawl" in dagster.tick() and "you@example.org" in dagster.tick()
    monkeypatch.setenv("IJF_USER_AGENT", "ijf-crawl (desk@paper.example)")
    assert isinstance(dagster.tick(), dg.RunRequest)
    an_hour_passes(dagster)
    assert "Leaving it alone" in dagster.tick()
    monkeypatch.setattr(sensors, "REFUSED_PAUSE", timedelta(0))
    assert isinstance(dagster.tick(), dg.RunRequest)


@pytest.mark.parametrize(("setting", "on"), [("", {"tst__demo"}), ("own/*, pr0/fd", {"own__reg"})])
def test_only_chosen_sensors_start_on(dagster, project, registry, monkeypatch, caplog, setting, on):
    monkeypatch.setenv("IJF_SENSORS", setting)
    project.write(registry.module(daily=False), "own/by_hand")
    running = {each.name for each in dagster.defs.sensors if each.default_status is dg.DefaultSensorStatus.RUNNING}
    always = {FOLLOW, "partitions_follow_coverage", "watches_follow_crawls", "clear_dead_runs"}
    assert running == always | {f"{name}__daily" for name in on}
    assert ("names pr0/fd, which is no source" in caplog.text) == bool(setting)


def test_the_warehouse_follows_every_crawl_even_one_that_ends_during_a_build(dagster, project, registry):
    assert dagster.tick(FOLLOW) == "No crawl has ended since the last build."
    project.crawl()
    assert isinstance(dagster.tick(FOLLOW), dg.RunRequest)
    assert dagster.tick(FOLLOW) == "No crawl has ended since the last build."
    build = dagster.add_run(job=dagster.defs.resolve_job_def("warehouse_build"))
    assert not project.crawl(max_requests=2).is_complete
    assert dagster.tick(FOLLOW) == "A build is still going."
    dagster.instance.report_run_canceled(build)
    assert isinstance(dagster.tick(FOLLOW), dg.RunRequest)
    assert dagster.tick(FOLLOW) == "No crawl has ended since the last build."
