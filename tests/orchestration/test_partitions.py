"""Partitions agree with the store, ranges are split, and what is shown is true of the day that it is shown on."""

import re
from datetime import date

import dagster as dg
import pytest
from support.orchestration import KEY, NOON, STEP, ago, values, why, window
from support.registry import DAY, FIELDS, Record
from support.server import Reply

from ijf_crawl import api
from ijf_crawl.orchestration import calendar, coverage, day_facts, red_runs
from ijf_crawl.store.archive import Archive

FOLLOW = "partitions_follow_coverage"
WEEK = [f"2024-03-0{number}" for number in range(2, 9)]


def days(dagster, status):
    shown = coverage.statuses(dagster.instance, KEY, dagster.defs.resolve_assets_def(KEY).partitions_def)
    return [str(day) for day in shown if shown[day] is dg.AssetPartitionStatus[status]]


def facts(dagster, day):
    [record] = dagster.instance.fetch_materializations(dg.AssetRecordsFilter(KEY, [day]), 1).records
    return values(record.asset_materialization)


def omit(registry, rid):
    """The site counts the record, and leaves out its row."""
    registry.server.routes["/list"] = lambda hit: re.sub(
        f'<tr><td><a href="/record/{rid}".*?</tr>', "", registry.listing(hit)
    )


def crawl(project, *days, **options):
    return project.crawl(*days, build=False, **options)


def test_days_crawled_with_pipe_turn_green_in_batches_and_once(dagster, project, registry, monkeypatch):
    monkeypatch.setattr(coverage, "DAYS_A_TICK", 4)
    whole = crawl(project, WEEK[0], WEEK[-1])
    crawl(project, "2024-03-20", "2024-03-20")
    registry.server.routes["/list"] = Reply("No", 400)
    assert crawl(project, "2024-03-21", "2024-03-21").is_failure
    registry.server.routes["/list"] = registry.listing
    assert "More may follow" in dagster.tick(FOLLOW) and len(dagster.green()) == 4
    dagster.tick(FOLLOW)
    assert dagster.green() == [*WEEK, "2024-03-20"] and not (project.data / "warehouse.duckdb").exists()
    assert (facts(dagster, DAY)["records"], facts(dagster, DAY)["crawl_id"]) == (7, whole.crawl_id)
    dagster.cursors.clear()
    assert dagster.tick(FOLLOW) == "Reported 0 days as complete."
    registry.records.append(Record("late"))
    crawl(project, DAY, DAY)
    assert dagster.tick(FOLLOW) == "Reported 1 day as complete." and facts(dagster, DAY)["records"] == 8


def test_a_day_waits_for_its_damaged_pages_and_then_follows_a_reparse(dagster, project, registry):
    project.write(registry.module("parse = lambda data, *_: (STOP, None, [])"))
    crawl(project, DAY, DAY)
    [file] = project.data.glob("pages/*/*/*.parquet")
    whole = file.read_bytes()
    for damage in (lambda: file.write_bytes(whole[:100]), file.unlink):
        damage()
        dagster.tick(FOLLOW)
        assert not dagster.green()
    file.write_bytes(whole)
    dagster.tick(FOLLOW)
    assert facts(dagster, DAY)["records"] == 0
    project.write(registry.module("parse = lambda data, *_: (str(data.data), None, [])"))
    [again] = api.reparse("own/reg", no_text=True, build=False)
    dagster.tick(FOLLOW)
    assert (facts(dagster, DAY)["records"], facts(dagster, DAY)["crawl_id"]) == (7, again.crawl_id)


def test_a_failed_day_that_pipe_mends_turns_green_and_its_checks_were_shown(dagster, project, registry):
    project.write(registry.module(FIELDS))
    registry.server.routes["/record/R3"] = Reply("No", 400)
    result = dagster.materialize()
    checks = {each.check_name: each for each in result.get_asset_check_evaluations()}
    assert {name: each.passed for name, each in checks.items()} == {
        "error_rate": False,
        "required_fields": True,
        "usual_count": True,
    }
    assert f"select {DAY} and click Materialize" in why(result) and "command" not in why(result)
    dagster.tick(FOLLOW)
    assert days(dagster, "FAILED") == [DAY]
    del registry.server.routes["/record/R3"]
    crawl(project, DAY, DAY)
    dagster.tick(FOLLOW)
    assert days(dagster, "MATERIALIZED") == [DAY]


def test_an_old_green_day_that_fails_in_an_outage_is_tried_again(dagster, project, registry):
    project.write(registry.module(time_zone=NOON, catch_up_days=1))
    crawl(project, DAY, DAY), crawl(project, ago(1), ago(1))
    dagster.tick(FOLLOW)
    registry.server.routes["/list"] = Reply("Down", 400)
    assert not dagster.materialize().success
    dagster.tick(FOLLOW)
    assert days(dagster, "FAILED") == [DAY]
    registry.server.routes["/list"] = registry.listing
    assert window(request := dagster.tick()) == (DAY, DAY)
    assert dagster.launch(request).success and not days(dagster, "FAILED")
    assert dagster.tick() == "Nothing is due."


@pytest.mark.parametrize("fault", ["row", "page"])
def test_one_bad_day_of_the_sensor_s_fourteen_stands_alone(dagster, project, registry, pipe, fault):
    project.write(registry.module(time_zone=NOON, no_text=True, max_relists=0))
    registry.records = [Record(f"R{back}", ago(back)) for back in range(1, 15)] + [Record("bad", ago(5))]
    if fault == "row":
        omit(registry, "bad")
    else:
        registry.server.routes["/record/bad"] = Reply("No", 400)
    result = dagster.launch(dagster.tick())
    assert days(dagster, "FAILED") == [ago(5)] and len(days(dagster, "MATERIALIZED")) == 13
    assert why(result).startswith(f"own/reg: {ago(5)} did not end complete; 13 other days did.")
    assert (f"/list?from={ago(5)}&to={ago(5)}" if fault == "row" else "/record/bad") in why(result)
    assert ("2 results" if fault == "row" else "No") in pipe("show", re.search(r"pipe show (\S+)", why(result))[1]).out
    assert facts(dagster, ago(4))["records"] == 1 and not dagster.will_retry(result)
    assert dagster.tick().startswith(f"{ago(5)}...{ago(5)} did not end complete")


def test_a_split_keeps_to_its_budget(dagster, project, registry):
    registry.records = [Record(f"R{day}", day) for day in WEEK]
    omit(registry, f"R{WEEK[0]}")
    dagster.materialize(WEEK[0], WEEK[-1], split_budget=0, max_relists=0)
    unsplit = len(registry.server.hits())
    del registry.server.log[:]
    result = dagster.materialize(WEEK[0], WEEK[-1], split_budget=8, max_relists=0, fresh=True)
    assert "budget of 8 requests. The budget ran out" in why(result)
    assert dagster.green() == WEEK[4:] and days(dagster, "FAILED") == WEEK[:4]
    assert len(registry.server.hits()) == unsplit + 8


@pytest.mark.parametrize("cause", ["block", "wave", "snapshot", "every page"])
def test_what_no_one_day_caused_is_not_split(dagster, project, registry, cause):
    if cause == "wave":
        crawl(project, WEEK[0], WEEK[-1])
        del registry.records[1:]
    elif cause == "snapshot":
        project.write(registry.module(snapshot=True))
        omit(registry, "R7")
    else:
        blocked = Reply("<title>Just a moment...</title>", 403)
        registry.server.routes["/record/*"] = blocked if cause == "block" else Reply("No", 400)
    assert not dagster.materialize(WEEK[0], WEEK[-1]).success
    assert {(hit.query["from"], hit.query["to"]) for hit in registry.server.hits("/list")} == {(WEEK[0], WEEK[-1])}
    dagster.tick(FOLLOW)
    assert days(dagster, "FAILED") == WEEK


def test_a_day_shows_its_own_and_the_previews_what_matters(dagster, project, registry):
    project.write("import no_such_module", "own/broken")
    registry.records.append(Record("earlier", "2024-03-01"))
    crawl(project, "2024-03-01", "2024-03-01")
    result = dagster.materialize(WEEK[0], WEEK[-1])
    saturday, tuesday = (values(result.asset_materializations_for_node(STEP)[WEEK.index(d)]) for d in (WEEK[0], DAY))
    assert next(iter(saturday.items())) == ("records", 0) and not {"preview", "requests"} & saturday.keys()
    assert (saturday["range"], saturday["range_records"]) == ("2024-03-02 to 2024-03-08", 7)
    assert (tuesday["records"], tuesday["dagster/row_count"], len(tuesday["preview"].records)) == (7, 8, 5)
    registry.server.routes["/list"] = Reply("No", 400)
    crawl(project, "2024-03-10", "2024-03-10")
    build = dagster.build()
    built = {event.asset_key.path[1]: values(event) for event in build.asset_materializations_for_node("warehouse")}
    first = built["coverage"]["preview"].records[0].data
    assert (first["day"], first["status"]) == ("2024-03-10", "incomplete")
    assert [row.data["health"] for row in built["source_health"]["preview"].records[:2]] == ["broken", "failed"]
    [seen] = build.asset_observations_for_node("warehouse")
    assert (seen.asset_key, values(seen)) == (KEY, {"dagster/row_count": 8})
    description = dagster.defs.resolve_asset_graph().get(dg.AssetKey(["own", "broken", "pages"])).description
    assert "own/broken" in description and "\\" not in description


def test_records_dated_outside_the_days_searched_count_where_they_were_listed(dagster, project, registry):
    registry.server.routes["/list"] = lambda hit: registry.listing(hit).replace(f"<time>{DAY}", "<time>2023-01-01")
    result = dagster.materialize(WEEK[0], WEEK[-1])
    assert "dagster/partition_row_count" not in facts(dagster, DAY) and facts(dagster, DAY)["range_records"] == 7
    assert "dated outside" in result.get_asset_check_evaluations()[-1].metadata["why"].value
    crawl(project, DAY, DAY)
    dagster.tick(FOLLOW)
    assert facts(dagster, DAY)["dagster/partition_row_count"] == 7


def test_records_with_no_date_are_not_counted_as_none(project, registry):
    project.write(registry.module("def parse(data, *_): return str(data.data), None, []"))
    day, whole = date.fromisoformat(DAY), project.crawl(hist=True)
    shown = day_facts.of_days(Archive(api.open_root(), "own", "reg"), whole.row, [day])[day]
    assert (shown["range_records"], "records" in shown) == (7, False)


def test_each_remedy_names_its_own_days_and_a_gone_page_its_response(project, registry):
    registry.records.append(Record("gone", WEEK[0]))
    crawl(project, DAY, DAY)
    del registry.records[1:-1]
    registry.server.routes["/record/gone"] = Reply("", 404)
    bad, red = [crawl(project, WEEK[0]), crawl(project, DAY)], [date.fromisoformat(day) for day in (WEEK[0], DAY)]
    told = red_runs.failure(Archive(api.open_root(), "own", "reg"), bad, red, 0, None).description
    assert f"select {WEEK[0]} and click" in told and f"Materialize for {DAY} and set accept_removals" in told
    assert f"pipe show {bad[0].problems[0]['fetch_id']}" in told


def test_days_to_try_again_come_after_those_due_in_bounded_ranges():
    def march(*numbers):
        return tuple(date(2024, 3, number) for number in numbers)

    ranges = calendar.with_retries([march(18, 19)], march(1, 2, 3, 4, 5, 9, 18), longest=3)
    assert ranges == [march(18, 19), march(9, 9), march(3, 5), march(1, 2)]
