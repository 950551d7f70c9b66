"""Clears killed runs. Each would stay STARTED and keep its pool slot, which stops its source for good."""

import json
import math

import dagster as dg

from ijf_crawl.display import counted
from ijf_crawl.orchestration import internals, runs
from ijf_crawl.orchestration.heartbeat import silence_seconds

#: Silence is counted in ticks, so that neither a sleeping laptop nor a worker's clock can feign it.
SILENT_TICKS = 3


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
        for run in runs.matching(instance, dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED])):
            steps = runs.steps_of(instance, run)
            if not (steps and steps <= own_steps):
                continue
            if internals.awaits_slot(instance, run) or internals.awaits_worker(instance, run):
                continue  # A run that died in line is found out when its turn comes.
            event = internals.latest_event_id(instance, run)
            last_event, ticks = before.get(run.run_id, (None, -1))
            ticks = ticks + 1 if event == last_event else 0
            if ticks < SILENT_TICKS:
                watched[run.run_id] = event, ticks
                continue
            reason = "The run went silent, so its process is taken to have been killed."
            internals.fail_and_free_slots(instance, run, reason)
            context.log.warning(f"Cleared run {run.run_id}, which had died.")
            cleared += 1
        context.update_cursor(json.dumps(watched))
        return dg.SkipReason(f"Cleared {counted(cleared, 'run')}; watching {len(watched)}.")

    return clear
