"""Finds what the runs in Dagster's storage give notice of: failures, and checks that warn."""

import hashlib
import json
import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

import dagster as dg

from ijf_crawl.orchestration import runs
from ijf_crawl.orchestration.internals import cursors_of_sensor, events_of
from ijf_crawl.orchestration.notice_cursor import OF_A_RUN, Cursor
from ijf_crawl.outbox.notices import Notice

_ENDED = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]


class EndedRun(NamedTuple):
    started_at: float
    ended_at: float
    #: One for each source that failed. Its text is the reason.
    failures: list[Notice]
    warnings: list[Notice]


def newly_ended(instance: dg.DagsterInstance, cursor: Cursor, names: Mapping[str, str]) -> list[EndedRun]:
    """The runs that have ended for good since the last tick, oldest first. It notes them in `cursor`."""
    recent = dg.RunsFilter(statuses=_ENDED, updated_after=datetime.fromtimestamp(cursor.since, UTC))
    seen, cursor.seen_runs, ended = set(cursor.seen_runs), [], []
    for record in instance.get_run_records(recent, ascending=True):
        run = record.dagster_run
        has_failed = run.status is dg.DagsterRunStatus.FAILURE
        if has_failed and runs.will_retry(instance, run):
            continue
        cursor.seen_runs.append(run.run_id)
        if run.run_id in seen:
            continue
        failures, warnings = _failures(instance, run, names) if has_failed else [], list[Notice]()
        failed = {each.source for each in failures}
        for event in events_of(instance, run, dg.DagsterEventType.ASSET_CHECK_EVALUATION):
            check, source = event.event_specific_data, names.get(str(event.step_key))
            if isinstance(check, dg.AssetCheckEvaluation) and source and source not in failed:
                warnings += _of_check(cursor, source, run.run_id, check)
        ended.append(EndedRun(record.start_time or 0, record.end_time or time.time(), failures, warnings))
    return ended


def left_by_webhook_sensor(instance: dg.DagsterInstance, names: Mapping[str, str]) -> list[Notice] | None:
    """The failures that version 0.1's `failure_webhook` had yet to post, oldest first. None if it never ran."""
    if not (cursors := [json.loads(text) for text in cursors_of_sensor(instance, "failure_webhook")]):
        return None
    last = max(cursors, key=lambda cursor: cursor["since"])
    failed = reversed(runs.failed_since(instance, datetime.fromtimestamp(last["since"], UTC)))
    owed = (run for run in failed if run.run_id not in last["told"] and not runs.will_retry(instance, run))
    return [notice for run in owed for notice in _failures(instance, run, names)]


def _failures(instance: dg.DagsterInstance, run: dg.DagsterRun, names: Mapping[str, str]) -> list[Notice]:
    reasons = {names[step]: why for step, why in _failed_steps(instance, run) if step in names}
    return [
        Notice(source, "a run failed", why, f"{OF_A_RUN}{run.run_id} {source}", run.run_id)
        for source, why in reasons.items()
    ]


def _failed_steps(instance: dg.DagsterInstance, run: dg.DagsterRun) -> Iterator[tuple[str, str]]:
    """Each step that failed, with the reason. Where the run died instead, each that it left undone."""
    failures = events_of(instance, run, dg.DagsterEventType.STEP_FAILURE)
    for event in failures:
        raised = event.step_failure_data.user_failure_data
        yield str(event.step_key), (raised and raised.description) or event.step_failure_data.error_display_string
    if not failures:
        done = {event.step_key for event in events_of(instance, run, dg.DagsterEventType.STEP_SUCCESS)}
        why = " ".join(event.message or "" for event in events_of(instance, run, dg.DagsterEventType.RUN_FAILURE))
        yield from ((step, why) for step in sorted(runs.steps_of(instance, run)) if step not in done)


def _of_check(cursor: Cursor, source: str, run_id: str, check: dg.AssetCheckEvaluation) -> Iterator[Notice]:
    """A check that only says again what it said last time is no news."""
    name = f"{check.check_name} of {check.asset_key.to_user_string()}"
    last = cursor.warnings.pop(name, None)
    if not check.passed:
        why = str(check.metadata["why"].value) if "why" in check.metadata else check.description or ""
        cursor.warnings[name] = hashlib.sha256(why.encode()).hexdigest()[:12]
        if cursor.warnings[name] != last:
            text = f"The check {name} warns, in run {run_id}.\n{why}"
            yield Notice(source, "a check warns", text, f"{OF_A_RUN}{run_id} {name}", run_id)
