"""`dagster asset materialize` as a real process."""

import json
import os
import re
import signal
import subprocess
import threading
from contextlib import suppress

import dagster as dg
from support.orchestration import STEP
from support.project import BIN, CHECKOUT, wait_until
from support.registry import DAY

from ijf_crawl.orchestration.dead_runs import SILENT_TICKS

MATERIALIZE = ("dagster", "asset", "materialize", "-m", "ijf_crawl.definitions", "--partition", DAY, "--select")
CONFIG = {"ops": {STEP: {"config": {"no_text": True, "concurrency": 1}}}}
IN_PROCESS = json.dumps({**CONFIG, "execution": {"config": {"in_process": {}}}})


def test_a_legacy_module_and_its_downstream_assets_in_one_call_twice(dagster, project, registry):
    assert dagster.materialize().success
    project.run(*MATERIALIZE, "own/reg/pages*", "--config-json", IN_PROCESS)
    assert dagster.green() == [DAY]
    stats = dagster.instance.get_latest_materialization_event(dg.AssetKey(["warehouse", "crawl_stats"]))
    assert stats.asset_materialization.metadata["dagster/row_count"].value == 2
    pages = project.sql("SELECT rid, label FROM pages ORDER BY ALL")
    assert pages == [(rid, label) for rid in registry.ids for label in ("detail", "row")]


def test_dg_launches_from_the_checkout(dagster, registry):
    command = [BIN / "dg", "launch", "--assets", "own/reg/pages", "--partition", DAY, "--config-json", IN_PROCESS]
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, timeout=280)
    assert done.returncode == 0 and dagster.green() == [DAY], done.stderr[-6000:]


def test_the_ci_example_of_the_docs(dagster, project):
    page = (CHECKOUT / "docs" / "operating.md").read_text()
    script = re.search(r"## From a script or CI\n.*?```sh\n(.*?)```", page, re.DOTALL)[1]
    environment = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-ec", script], env=environment, capture_output=True, text=True, timeout=280)
    assert done.returncode == 0, done.stderr[-6000:]
    assert dagster.green(dg.AssetKey(["tst", "demo", "pages"])) == ["2024-03-04", "2024-03-05", "2024-03-06"]
    assert dagster.instance.get_latest_materialization_event(dg.AssetKey(["warehouse", "crawl_stats"]))
    assert done.stdout.splitlines()[-1] == "date,complete,verified"


def test_a_run_that_is_terminated_and_one_that_is_killed_are_resumed(dagster, project, registry):
    server, over = registry.server, threading.Event()

    def ended_at(rid, end, config):
        server.routes[f"/record/{rid}"] = lambda _: over.wait() and "Too late"
        process = project.start(*MATERIALIZE, "own/reg/pages", "--config-json", config)
        try:
            wait_until(lambda: server.hits(f"/record/{rid}") or process.poll() is not None)
            end(process)
            assert process.wait(120) != 0 and not dagster.green(), process.log.read_text()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        del server.routes[f"/record/{rid}"]
        return dagster.instance.get_runs()[0]

    try:
        terminated = ended_at("R4", subprocess.Popen.terminate, json.dumps(CONFIG))
        killed = ended_at("R7", subprocess.Popen.kill, IN_PROCESS)
    finally:
        over.set()
    slots = dagster.instance.event_log_storage.get_concurrency_run_ids
    assert terminated.is_failure and killed.status is dg.DagsterRunStatus.STARTED and slots() == {killed.run_id}
    assert dagster.tick() == "A run of own/reg is still going."
    for _ in range(SILENT_TICKS + 1):
        dagster.tick("clear_dead_runs")
    assert not slots() and isinstance(dagster.tick(), dg.RunRequest)
    del server.log[:]
    assert dagster.materialize().success and dagster.green() == [DAY]
    assert [hit.path for hit in server.hits("/record")] == ["/record/R7"]
    assert project.sql("SELECT records, pages FROM crawls") == [(7, 14)]
