"""Killed runs are cleared. Runs that live, or only wait, are not. test_command_line.py kills a real one."""

import dagster as dg
from dagster import DagsterRunStatus as Status
from dagster._core.events import EngineEventData
from dagster_celery.core_execution_loop import DELEGATE_MARKER
from support.orchestration import STEP

from ijf_crawl.orchestration.dead_runs import SILENT_TICKS


def a_silence_passes(dagster, meanwhile=lambda: None):
    for _ in range(SILENT_TICKS + 1):
        meanwhile()
        dagster.tick("clear_dead_runs")


def claim(dagster, run):
    [pool], storage = run.run_op_concurrency.all_pools, dagster.instance.event_log_storage
    storage.initialize_concurrency_limit_to_default(pool)
    return storage.claim_concurrency_slot(pool, run.run_id, STEP).is_claimed


def test_a_run_in_line_is_spared_until_its_turn_has_come(dagster, registry):
    holder, waiter = dagster.add_run(), dagster.add_run()
    assert claim(dagster, holder) and not claim(dagster, waiter)
    a_silence_passes(dagster, lambda: dagster.instance.report_engine_event("A beat", holder))
    assert (dagster.status(holder), dagster.status(waiter)) == (Status.STARTED, Status.STARTED)
    for _ in range(SILENT_TICKS):
        dagster.tick("clear_dead_runs")
    assert (dagster.status(holder), dagster.status(waiter)) == (Status.FAILURE, Status.STARTED)
    a_silence_passes(dagster)
    assert dagster.status(waiter) == Status.FAILURE
    assert claim(dagster, dagster.add_run())


def test_a_run_that_waits_for_a_celery_worker_is_spared(dagster, registry):
    run = dagster.add_run()
    for marker, status in (("marker_start", Status.STARTED), ("marker_end", Status.FAILURE)):
        dagster.instance.report_engine_event("", run, EngineEventData(**{marker: DELEGATE_MARKER}), step_key=STEP)
        a_silence_passes(dagster)
        assert dagster.status(run) == status


def test_a_killed_build_is_cleared_and_the_runs_of_others_are_not(dagster, registry):
    quiet = dg.GraphDefinition("theirs", node_defs=[dg.op(name="quiet")(lambda: None)]).to_job()
    build = dagster.add_run(job=dagster.defs.resolve_job_def("warehouse_build"))
    theirs, starting = dagster.add_run(job=quiet), dagster.add_run(Status.STARTING)
    a_silence_passes(dagster)
    assert [dagster.status(run) for run in (build, theirs, starting)] == [
        Status.FAILURE,
        Status.STARTED,
        Status.STARTING,
    ]
