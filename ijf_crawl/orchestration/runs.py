"""Finds the runs that crawl a source, and clears those whose process has died."""

import time

import dagster as dg

from ijf_crawl import environment

_GOING = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
# Outside a crawl step nothing beats, and a step that waits for its pool says so only every five minutes.
_PATIENCE_BETWEEN_STEPS = 5
_SUFFIX = "__pages"


def sources_of(instance: dg.DagsterInstance, run: dg.DagsterRun) -> list[str]:
    """Each `<db>/<s>` that the run is to crawl."""
    planned = instance.get_records_for_run(run.run_id, of_type=dg.DagsterEventType.ASSET_MATERIALIZATION_PLANNED)
    keys = {record.asset_key for record in planned.records} | set(run.asset_selection or ())
    return sorted("/".join(key.path[:2]) for key in keys if key and key.path[2:] == ["pages"])


def going(instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    return list(instance.get_runs(dg.RunsFilter(statuses=_GOING)))


def awaits_retry(instance: dg.DagsterInstance, job_name: str) -> bool:
    latest = instance.get_run_records(dg.RunsFilter(job_name=job_name), limit=1)
    if not latest or time.time() - latest[0].update_timestamp.timestamp() > environment.SILENCE_SECONDS.seconds():
        return False
    return latest[0].dagster_run.tags.get("dagster/will_retry") == "true"


def clear_dead(instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    """A killed run stays STARTED and keeps its pool slot, which would stop its source for good."""
    cleared = [run for run in going(instance) if _is_dead(instance, run)]
    for run in cleared:
        if run.status is dg.DagsterRunStatus.CANCELING:
            instance.report_run_canceled(run)
        else:
            instance.report_run_failed(run, "The run went silent, so its process is taken to have been killed.")
        if instance.event_log_storage.supports_global_concurrency_limits:
            instance.event_log_storage.free_concurrency_slots_for_run(run.run_id)
    return cleared


def _is_dead(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    if run.status in (dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.NOT_STARTED):
        return False
    latest = instance.get_records_for_run(run.run_id, limit=1, ascending=False).records
    silence = time.time() - latest[0].event_log_entry.timestamp if latest else 0
    if silence < (limit := environment.SILENCE_SECONDS.seconds()):
        return False
    steps = instance.get_run_step_stats(run.run_id)
    is_crawling = any(step.step_key.endswith(_SUFFIX) and step.start_time and not step.end_time for step in steps)
    return is_crawling or (silence > limit * _PATIENCE_BETWEEN_STEPS and bool(sources_of(instance, run)))
