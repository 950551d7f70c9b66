"""Clears killed runs. Each would stay STARTED and keep its pool slot, which stops its source for good."""

import json
import math

import dagster as dg

from ijf_crawl.display import counted
from ijf_crawl.orchestration import runs
from ijf_crawl.orchestration.heartbeat import silence_seconds

#: Silence is counted in ticks, so that neither a sleeping laptop nor a worker's clock can feign it.
SILENT_TICKS = 3
_CELERY_QUEUE = "celery_queue_wait"


def dead_run_sensor(own_steps: set[str]) -> dg.SensorDefinition:
    """Judges only runs made of `own_steps`: other steps have no heartbeat."""

    @dg.sensor(
        name="clear_dead_runs",
        description="Fails runs whose process was killed, and frees their pool slots.",
        minimum_interval_seconds=math.ceil(silence_seconds() / SILENT_TICKS),
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def clear(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        instance, before, watched, cleared = context.instance, json.loads(context.cursor or "{}"), {}, 0
        for run in instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED])):
            steps = runs.steps_of(instance, run)
            if not (steps and steps <= own_steps) or _awaits_slot(instance, run) or _awaits_worker(instance, run):
                continue
            latest = instance.get_records_for_run(run.run_id, limit=1, ascending=False).records
            event = latest[0].storage_id if latest else None
            last_event, ticks = before.get(run.run_id, (None, -1))
            ticks = ticks + 1 if event == last_event else 0
            if ticks < SILENT_TICKS:
                watched[run.run_id] = event, ticks
                continue
            instance.report_run_failed(run, "The run went silent, so its process is taken to have been killed.")
            instance.event_log_storage.free_concurrency_slots_for_run(run.run_id)
            context.log.warning(f"Cleared run {run.run_id}, which had died.")
            cleared += 1
        context.update_cursor(json.dumps(watched))
        return dg.SkipReason(f"Cleared {counted(cleared, 'run')}; watching {len(watched)}.")

    return clear


def _awaits_slot(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    """A run that died in line is found out when its turn comes."""
    names = run.run_op_concurrency and run.run_op_concurrency.all_pools
    pools = [instance.event_log_storage.get_concurrency_info(name) for name in names or ()]
    is_in_line = any(run.run_id in pool.pending_run_ids for pool in pools)
    return is_in_line and not any(run.run_id in pool.assigned_run_ids for pool in pools)


def _awaits_worker(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    queued = set()
    for entry in instance.all_logs(run.run_id, of_type=dg.DagsterEventType.ENGINE_EVENT):
        marks = entry.get_dagster_event().engine_event_data
        if marks.marker_start == _CELERY_QUEUE:
            queued.add(entry.step_key)
        elif marks.marker_end == _CELERY_QUEUE:
            queued.discard(entry.step_key)
    return bool(queued)
