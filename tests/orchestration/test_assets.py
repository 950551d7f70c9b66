"""A crawler as an asset: what turns a partition green, and what it shows."""

import threading
from datetime import timedelta
from pathlib import Path

import dagster as dg
import pytest
from support.ledger import Ledger
from support.orchestration import KEY, NOON, STEP, ago, values, why
from support.project import wait_until
from support.registry import DAY, FIELDS, Record
from support.server import Reply

from ijf_crawl.engine import plan
from ijf_crawl.orchestration.project import definitions

NO_HIST = """
by_date = seed
def seed(scheduler):
    if scheduler.runtime.name == "HIST":
        raise NotImplementedError("only by date")
    return by_date(scheduler)
"""


def opened_days_ago(project, registry, days, *additions):
    project.write(registry.module(f"EARLIEST_DATE = '{ago(days)}'", *additions, time_zone=NOON))
    registry.records = [Record("R1", ago(3)), Record("R2", ago(1)), Record("R3", ago(1))]


def shown(result):
    return {event.partition: values(event) for event in result.asset_materializations_for_node(STEP)}


def findings(result):
    return {each.check_name: (each.passed, each.metadata["why"].value) for each in result.get_asset_check_evaluations()}


def windows_asked(server):
    return [(hit.query["from"], hit.query["to"]) for hit in server.hits("/list") if hit.query["page"] == "1"]


def test_the_asset_graph(dagster, project, registry):
    graph = dagster.defs.resolve_asset_graph()

    def parents(model):
        """Without the other sources, whichever are bundled."""
        keys = graph.get(dg.AssetKey(["warehouse", model])).parent_keys
        return sorted(
            key.to_user_string().removeprefix("warehouse/") for key in keys if key == KEY or len(key.path) == 2
        )

    of_history = ["records", "pages", "daily_counts", "page_changes"]
    of_history += ["record_versions", "record_changes"]
    snapshot = {
        "crawls": ["own/reg/pages"],
        "fetches": ["crawls", "own/reg/pages"],
        "page_versions": ["crawls", "own/reg/pages"],
        "crawl_stats": ["crawls", "own/reg/pages"],
        "coverage": ["crawls"],
        **{key: ["crawls", "own/reg/pages"] for key in of_history},
        "source_health": ["coverage", "crawls", "own/reg/pages"],
        "own_reg": ["records"],
    }
    assert {model: parents(model) for model in snapshot} == snapshot
    pages = graph.get(KEY)
    assert pages.assets_def.op.name == "own__reg__pages"
    assert pages.assets_def.op.pool == f"127_0_0_1_{registry.server.port}"
    assert pages.partitions_def == dg.DailyPartitionsDefinition("2024-03-01", timezone="America/Toronto")
    assert pages.backfill_policy.max_partitions_per_run is None
    assert pages.freshness_policy.fail_window.to_timedelta() == timedelta(hours=48)
    assert {key.name for key in pages.check_keys} == {"error_rate", "required_fields", "usual_count"}
    dg.Definitions.validate_loadable(dagster.defs)


def test_a_day_shows_its_rows_schema_preview_files_and_progress(dagster, project, registry, monkeypatch):
    monkeypatch.setenv("IJF_SILENCE_SECONDS", "0.6")
    project.write(registry.module(FIELDS, concurrency=1))
    registry.records[0].name = "![x](http://127.0.0.1/x) | <b>"

    def last_record(hit):
        [run] = dagster.instance.get_runs()
        wait_until(lambda: any(line.startswith("7 of 7 records") for line in dagster.log(run)))
        return registry.detail(hit)

    registry.server.routes["/record/R7"] = last_record
    result = dagster.materialize()
    facts = shown(result)[DAY]
    assert (facts["dagster/row_count"], facts["dagster/partition_row_count"], facts["pages"]) == (7, 7, 14)
    assert (facts["mode"], facts["completeness"]) == ("date", "verified")
    assert {"rid", "rdate", "data"} < {column.name for column in facts["dagster/column_schema"].columns}
    assert Path(facts["dagster/uri"]).is_file() and Path(facts["evidence"]).is_file()
    assert isinstance(facts["preview"], dg.TableMetadataValue)  # The UI shows a table's cells as text.
    assert facts["preview"].records[0].data["fetch_id"].startswith(facts["crawl_id"])
    assert [passed for passed, _ in findings(result).values()] == [True] * 3


@pytest.mark.parametrize(("addition", "mode", "through"), [("", "hist", 0), (NO_HIST, "date", 1)], ids=["hist", "date"])
def test_a_full_backfill_is_one_crawl(dagster, project, registry, addition, mode, through):
    opened_days_ago(project, registry, 3, addition)
    days = shown(dagster.materialize(ago(3), ago(1)))
    assert {day: facts["dagster/partition_row_count"] for day, facts in days.items()} == {
        ago(3): 1,
        ago(2): 0,
        ago(1): 2,
    }
    assert project.sql("SELECT mode, records FROM crawls") == [(mode, 3)]
    assert set(windows_asked(registry.server)) == {(ago(3), ago(through))}


def test_hist_that_was_asked_for_does_not_fall_back(dagster, project, registry):
    opened_days_ago(project, registry, 3, NO_HIST)
    result = dagster.materialize(ago(3), ago(1), mode="hist")
    assert "only by date" in why(result)
    assert not (dagster.will_retry(result) or registry.server.hits())


def test_hist_resumed_days_later_also_crawls_the_days_since(dagster, project, registry, monkeypatch):
    opened_days_ago(project, registry, 3)
    now = plan.local_now
    with monkeypatch.context() as earlier:
        earlier.setattr(plan, "local_now", lambda crawler: now(crawler) - timedelta(2))
        assert project.crawl(hist=True, max_requests=1).status == "stopped"
    days = shown(dagster.materialize(ago(3), ago(1)))
    assert project.sql("SELECT rid FROM records ORDER BY rid") == [("R1",), ("R2",), ("R3",)]
    assert windows_asked(registry.server)[-1] == (ago(2), ago(1))
    assert [days[ago(back)]["dagster/partition_row_count"] for back in (3, 2, 1)] == [1, 0, 2]


def test_days_that_the_site_has_yet_to_publish_have_no_partition(project, registry):
    project.write(registry.module(time_zone=NOON, lag_days=3))
    assert definitions().resolve_assets_def(KEY).partitions_def.get_last_partition_key() == ago(4)


def test_a_reversed_range_is_refused(dagster, registry):
    result = dagster.materialize("2024-03-06", "2024-03-04")
    assert "reversed" in why(result)
    assert not (dagster.green() or dagster.will_retry(result) or registry.server.hits())


def test_a_failed_page_fails_the_partition_and_the_next_run_fetches_only_it(dagster, project, registry):
    server = registry.server
    server.routes["/record/R3"] = Reply("No", 400)
    result = dagster.materialize()
    assert "is incomplete" in why(result) and "/record/R3" in why(result) and "pipe show" in why(result)
    assert dagster.will_retry(result) and not dagster.green()
    assert project.sql("SELECT count(*) FROM pages") == [(13,)]
    del server.routes["/record/R3"], server.log[:]
    assert dagster.materialize().success and dagster.green() == [DAY]
    assert [hit.path for hit in server.hits("/record")] == ["/record/R3"]


def test_a_stopped_crawl_is_not_green_and_no_retry_passes_its_limit(dagster, registry):
    result = dagster.materialize(max_requests=3)
    assert "limit of 3 requests" in why(result)
    assert not (dagster.green() or dagster.will_retry(result))


def test_a_step_that_no_signal_reaches_stops_when_its_run_is_terminated(dagster, project, registry, monkeypatch):
    monkeypatch.setenv("IJF_SILENCE_SECONDS", "0.6")
    over = threading.Event()

    def terminate(_):
        dagster.instance.report_run_canceling(dagster.instance.get_runs()[0])
        over.wait()

    registry.server.routes["/record/R7"] = terminate
    try:
        dagster.materialize()
    finally:
        over.set()
    assert [run.status for run in dagster.instance.get_runs()] == [dg.DagsterRunStatus.CANCELED]
    assert project.checkpoints() and not dagster.green() and len(registry.server.hits("/record/R7")) == 1


def test_a_run_that_is_terminated_at_its_last_request_is_not_green(dagster, registry):
    def terminate(hit):
        dagster.instance.report_run_canceling(dagster.instance.get_runs()[0])
        return registry.detail(hit)

    registry.server.routes["/record/R7"] = terminate
    assert not (dagster.materialize().success or dagster.green())


def test_what_is_broken_takes_nothing_else_down(dagster, project, registry, monkeypatch):
    project.write("import no_such_module", "own/imports")
    project.write("def seed(scheduler): pass", "own/lacking")
    project.write(registry.module("URL = 'http://['"), "own/url")
    project.write(registry.module("EARLIEST_DATE = '2999-01-01'"), "own/future")
    for source in ("own/Not-A-Name", "a__b/c", "a/b__c"):
        project.write(registry.module(), source)
    (project.folder / "mine.sql").write_text("SELECT * FROM {{ ref('nothing') }}")
    monkeypatch.setenv("IJF_MODELS", str(project.folder))
    dg.Definitions.validate_loadable(dagster.defs)
    result = dagster.materialize()
    assert dagster.green() == [DAY] and all(passed for passed, _ in findings(result).values())
    assert "mine.sql" in why(dagster.build())
    assert dagster.tick("own__future__daily") == "Nothing is due."
    for name, cause in {"imports": "no_such_module", "lacking": "sections and parse", "url": "URL"}.items():
        result = dagster.materialize(key=dg.AssetKey(["own", name, "pages"]))
        assert f"own/{name}" in why(result) and cause in why(result) and not dagster.will_retry(result)


def test_a_missing_folder_of_models_leaves_the_crawlers_loaded(dagster, registry, monkeypatch):
    monkeypatch.setenv("IJF_MODELS", "nowhere")
    assert dagster.defs.resolve_asset_graph().has(KEY)


def test_checks_explain_themselves_and_leave_the_partition_green(dagster, project, registry):
    project.write(registry.module(FIELDS, max_gone_share=0.5))
    tuesdays = ("2024-03-05", "2024-03-12", "2024-03-19")
    registry.records = [Record(f"{day}-{number}", day) for day in tuesdays for number in range(10)]
    registry.records += [Record("blank", "2024-03-26", name=" "), Record("gone", "2024-03-26")]
    registry.server.routes["/record/gone"] = Reply("Gone", 404)
    assert project.crawl("2024-03-05", "2024-03-25").is_complete
    found = findings(dagster.materialize("2024-03-26"))
    assert dagster.green() == ["2024-03-26"] and not any(passed for passed, _ in found.values())
    assert found["error_rate"][1].startswith("1 of ") and "/record/gone" in found["error_rate"][1]
    assert found["required_fields"][1].startswith("name is empty in 2 of 2 records, such as the one whose uid is ")
    assert min(uid for (uid,) in project.sql("SELECT uid FROM records")) in found["required_fields"][1]
    assert "blank" not in found["required_fields"][1]
    assert found["usual_count"][1] == "Tuesday 2024-03-26 has 2 records; the usual is 10."
    usual = findings(dagster.materialize("2024-03-27"))["usual_count"]
    assert usual == (True, "1 day within a factor of 3 of usual.")


def test_data_tests_are_checks_of_their_models(dagster, project, registry, monkeypatch):
    project.write(registry.module(FIELDS))
    registry.records[0].amount = "a lot"
    (project.folder / "names.sql").write_text("-- Names.\n-- unique: name\nSELECT name FROM {{ ref('own_reg') }}")
    monkeypatch.setenv("IJF_MODELS", str(project.folder))
    project.crawl()
    result = dagster.build()
    failed = {
        e.asset_key.path[1]: e.metadata["why"].value for e in result.get_asset_check_evaluations() if not e.passed
    }
    assert result.success and failed.keys() == {"names", "own_reg"}
    assert "fails for 1 row" in failed["own_reg"]
    told = str(dagster.instance.all_logs(result.run_id))
    assert "fails for 1 row" in told and "a lot" not in told and "Exemple" not in told
    assert list(project.data.glob("warehouse/db=*/s=*/*/search-*/words.sqlite"))
    built = {event.asset_key.path[1]: values(event) for event in result.asset_materializations_for_node("warehouse")}
    assert [built[model]["dagster/row_count"] for model in ("pages", "names", "crawl_stats")] == [14, 7, 1]


def test_dagster_is_given_nothing_that_a_record_says(dagster, project, server, monkeypatch, capfd):
    site = Ledger(server, project)
    site.install("FIELDS = {'status': str, 'amount': int}")
    site.rows["R2"]["fields"] = {"status": "Zebulon"}
    site.pages["R2"] = {"amount": "Zebulon"}
    results = [dagster.materialize()]
    site.install("def fields(data):\n    return {'n': int(data.data['fields']['status'].replace('open', '1'))}")
    results.append(dagster.materialize())
    model = project.folder / "numbers.sql"
    model.write_text(
        "-- N.\n-- materialized: table\nSELECT (fields ->> 'status')::INT FROM {{ ref('records') }} WHERE rid = 'R2'"
    )
    monkeypatch.setenv("IJF_MODELS", str(project.folder))
    results.append(dagster.build())
    assert [result.success for result in results] == [True, False, False]
    told = str([dagster.instance.all_logs(result.run_id) for result in results]) + str(capfd.readouterr())
    assert "ValueError in fields" in told and "__init__.py, line" in told and "ConversionException" in told
    assert "Zebulon" not in told


def test_a_data_root_on_disk_needs_nothing_of_aws(dagster, registry, monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "one-that-does-not-exist")
    assert dagster.materialize().success
    assert isinstance(dagster.tick("warehouse_follows_crawls"), dg.RunRequest)


def test_a_data_root_on_s3_is_reached_through_dagster_aws(dagster, project, registry, bucket, monkeypatch):
    from dagster_aws.s3 import S3Resource

    from ijf_crawl.orchestration import project as assembly

    # Only the resource knows a working endpoint. The environment's leads to a server with no S3.
    endpoint = bucket.meta.client.meta.endpoint_url
    monkeypatch.setenv("AWS_ENDPOINT_URL", registry.server.url)
    resource = type(assembly.resources()["s3"])
    assert issubclass(resource, S3Resource)
    monkeypatch.setattr(assembly, "resources", lambda: {"s3": resource(endpoint_url=endpoint)})
    uri = shown(dagster.materialize())[DAY]["dagster/uri"]
    assert uri in {f"s3://{bucket.name}/{item.key}" for item in bucket.objects.all()}
    assert isinstance(dagster.tick("warehouse_follows_crawls"), dg.RunRequest)
    assert not registry.server.hits(f"/{bucket.name}") and not project.data.exists()
    monkeypatch.setenv("IJF_DATA", "s3://no-such-bucket")
    del registry.server.log[:]
    assert "Check that the bucket exists" in why(dagster.materialize()) and not registry.server.log
