"""What Dagster's storage says of runs: their steps, and whether they are going or will be retried."""

from datetime import UTC, datetime, timedelta

import dagster as dg

_GOING = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
# The daemon launches a retry within seconds. After this long, it is not going to.
_RETRY_WAIT = timedelta(minutes=5)


def steps_of(instance: dg.DagsterInstance, run: dg.DagsterRun) -> set[str]:
    if not run.execution_plan_snapshot_id:
        return set()
    return set(instance.get_execution_plan_snapshot(run.execution_plan_snapshot_id).step_keys_to_execute)


def going(instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    """Runs that have not ended, and failed ones whose retry is about to be launched."""
    # In this order, a run that fails or is retried between two reads is still seen.
    before = instance.get_runs(dg.RunsFilter(statuses=_GOING))
    failed = failed_since(instance, datetime.now(UTC) - _RETRY_WAIT)
    waiting = [run for run in failed if will_retry(instance, run) and "dagster/auto_retry_run_id" not in run.tags]
    return [*before, *waiting, *instance.get_runs(dg.RunsFilter(statuses=_GOING))]


def failed_since(instance: dg.DagsterInstance, moment: datetime) -> list[dg.DagsterRun]:
    """The latest first."""
    return list(instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE], updated_after=moment)))


def will_retry(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    # The tag comes a moment after the failure. Runs from the command line get it too, but are never retried.
    can_retry = instance.run_retries_enabled and run.remote_job_origin is not None
    return can_retry and run.tags.get("dagster/will_retry") != "false"


def forbid_retries(context: dg.AssetExecutionContext) -> None:
    context.instance.add_run_tags(context.run.run_id, {"dagster/max_retries": "0"})


def range_tags(first: object, last: object) -> dict[str, str]:
    return {"dagster/asset_partition_range_start": str(first), "dagster/asset_partition_range_end": str(last)}
