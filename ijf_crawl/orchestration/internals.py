"""What is needed of Dagster that its public API lacks. pyproject.toml bounds its version for this module's sake."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import dagster as dg
from dagster._core.execution.retries import RetryMode
from dagster_aws.s3 import S3Resource

_CELERY_QUEUE = "celery_queue_wait"


class LazyS3Resource(S3Resource):
    """Its parent makes a client for each step and tick, which searches for AWS credentials even with data on disk."""

    def get_object_to_set_on_execution_context(self) -> Self:
        return self


def steps_of(instance: dg.DagsterInstance, run: dg.DagsterRun) -> set[str]:
    if not run.execution_plan_snapshot_id:
        return set()
    return set(instance.get_execution_plan_snapshot(run.execution_plan_snapshot_id).step_keys_to_execute)


def range_tags(first: object, last: object) -> dict[str, str]:
    return {"dagster/asset_partition_range_start": str(first), "dagster/asset_partition_range_end": str(last)}


def will_retry(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    # The tag comes a moment after the failure. Runs from the command line get it too, but are never retried.
    can_retry = instance.run_retries_enabled and run.remote_job_origin is not None
    return can_retry and run.tags.get("dagster/will_retry") != "false"


def was_retried(run: dg.DagsterRun) -> bool:
    return "dagster/auto_retry_run_id" in run.tags


def forbid_retries(context: dg.AssetExecutionContext | dg.OpExecutionContext) -> None:
    context.instance.add_run_tags(context.run.run_id, {"dagster/max_retries": "0"})


def retry_mode(config: Mapping[str, Any]) -> RetryMode | None:
    """What an executor is given for the `retries` of its config."""
    return RetryMode.from_config(config)


def latest_event_id(instance: dg.DagsterInstance, run: dg.DagsterRun) -> int | None:
    latest = instance.get_records_for_run(run.run_id, limit=1, ascending=False).records
    return latest[0].storage_id if latest else None


def events_of(instance: dg.DagsterInstance, run: dg.DagsterRun, kind: dg.DagsterEventType) -> list[dg.DagsterEvent]:
    return [entry.get_dagster_event() for entry in instance.all_logs(run.run_id, of_type=kind)]


def cursors_of_sensor(instance: dg.DagsterInstance, name: str) -> list[str]:
    """One for each code location that has run it. They stay when the sensor is no longer defined."""
    states = (state for state in instance.all_instigator_state() if state.instigator_name == name)
    return [cursor for state in states if (cursor := getattr(state.instigator_data, "cursor", None))]


def last_materialized(instance: dg.DagsterInstance, keys: Iterable[dg.AssetKey]) -> list[float]:
    """The time for each asset that has been, in one query."""
    return sorted(event.timestamp for event in instance.get_latest_materialization_events(keys).values() if event)


def fail_and_free_slots(instance: dg.DagsterInstance, run: dg.DagsterRun, reason: str) -> None:
    instance.report_run_failed(run, reason)
    instance.event_log_storage.free_concurrency_slots_for_run(run.run_id)


def awaits_slot(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    names = run.run_op_concurrency and run.run_op_concurrency.all_pools
    pools = [instance.event_log_storage.get_concurrency_info(name) for name in names or ()]
    is_in_line = any(run.run_id in pool.pending_run_ids for pool in pools)
    return is_in_line and not any(run.run_id in pool.assigned_run_ids for pool in pools)


def awaits_worker(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    queued = set()
    for entry in instance.all_logs(run.run_id, of_type=dg.DagsterEventType.ENGINE_EVENT):
        marks = entry.get_dagster_event().engine_event_data
        if marks.marker_start == _CELERY_QUEUE:
            queued.add(entry.step_key)
        elif marks.marker_end == _CELERY_QUEUE:
            queued.discard(entry.step_key)
    return bool(queued)
