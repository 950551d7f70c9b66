"""Tells the destinations of IJF_NOTIFY of failed runs, checks that warn, waves, and stale or damaged sources."""

import hashlib
import json
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import dagster as dg
import pyarrow as pa

from ijf_crawl import environment
from ijf_crawl.display import counted
from ijf_crawl.errors import IjfError, UsageError
from ijf_crawl.orchestration import runs
from ijf_crawl.orchestration.alerts import FIRST_LOOK_BACK_SECONDS, OVERLAP_SECONDS, failed_steps
from ijf_crawl.orchestration.internals import events_of
from ijf_crawl.orchestration.outbox import Notice, Outbox
from ijf_crawl.orchestration.resources import data_root
from ijf_crawl.store.decisions import STAMPED, Decisions
from ijf_crawl.store.root import FORMAT_FILE, Root
from ijf_crawl.warehouse.queries import health
from ijf_crawl.warehouse.queries.health import HealthIssue

if TYPE_CHECKING:
    from ijf_crawl.delivery import Destination

# Dagster ends a tick after 60 seconds and forgets what it sent, and the last message may take 20.
_SENDING_SECONDS = 30
_ENDED = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]
_TOLD = pa.schema([*STAMPED, ("destination", pa.string()), ("trouble", pa.string()), ("is_over", pa.bool_())])
_ROOT = "data root"


@dataclass
class _State:
    """The sensor's cursor."""

    since: float
    seen_runs: list[str] = field(default_factory=list)
    #: For each check that warned when it last ran, a hash of what it said.
    warnings: dict[str, str] = field(default_factory=dict)
    outboxes: dict[str, Outbox] = field(default_factory=dict)

    @classmethod
    def read(cls, cursor: str | None) -> "_State":
        if not cursor:
            return cls(time.time() - FIRST_LOOK_BACK_SECONDS)
        saved = json.loads(cursor)
        return cls(**saved | {"outboxes": {key: Outbox(**box) for key, box in saved["outboxes"].items()}})


def notice_sensor(names: Mapping[str, str], crawls: list[dg.AssetsDefinition]) -> dg.SensorDefinition:
    """`names` gives the source of each step."""
    setting = environment.NOTIFY
    is_daily = {
        names[spec.key.to_python_identifier()]: spec.freshness_policy is not None
        for asset in crawls
        for spec in asset.specs
    }

    @dg.sensor(
        name="notify",
        description=f"Tells {setting.name} of failed runs, checks that warn, waves, and stale or damaged sources.",
        minimum_interval_seconds=60,
        default_status=dg.DefaultSensorStatus.RUNNING if setting.text() else dg.DefaultSensorStatus.STOPPED,
        required_resource_keys={"s3"},
    )
    def notify(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        if not setting.text():
            return dg.SkipReason(f"{setting.name} is not set.")
        now, until = time.time(), time.monotonic() + _SENDING_SECONDS
        state, (destinations, faults) = _State.read(context.cursor), _destinations()
        if not destinations:
            raise dg.Failure(" ".join(faults) or f"{setting.name} holds no URL. Correct or unset it.")
        before = asdict(state)
        found, unread = _troubles(context, is_daily)
        lasting = [
            Notice(source, trouble.kind.value, trouble.text, f"{source} {trouble.kind.name} {trouble.key}")
            for source, trouble in found
        ] + [Notice(_ROOT, "cannot be read", why, _ROOT) for why in list(unread.values())[:1]]
        keys = {notice.key for notice in lasting}
        notices = [*_of_runs(context.instance, state, names, found), *lasting]

        state.outboxes = {
            each.key: state.outboxes.get(each.key) or Outbox(known=_told_before(context, each.key))
            for each in destinations.values()
        }
        told = {key: box.told() for key, box in state.outboxes.items()}
        for box in state.outboxes.values():
            # A trouble that is over is forgotten, so that it is told again if it returns.
            box.known = [key for key in box.known if key in keys or key.partition(" ")[0] in unread]
            for notice in notices:
                box.add(notice)
        waiting = sum(len(box.waiting) for box in state.outboxes.values())
        faults += _send(destinations, state.outboxes, until)
        left = sum(len(box.waiting) for box in state.outboxes.values())
        _record(context, told, state.outboxes)

        # A tick that fails keeps no cursor, so it fails only when it has nothing new to remember.
        if faults and asdict(state) == before:
            raise dg.Failure(" ".join(faults))
        for fault in faults:
            context.log.error(fault)
        state.since = now - OVERLAP_SECONDS
        context.update_cursor(json.dumps(asdict(state)))
        return dg.SkipReason(" ".join([f"Sent {counted(waiting - left, 'notice')}; {left} waiting.", *faults]))

    return notify


def _destinations() -> tuple[dict[str, "Destination"], list[str]]:
    """Those that can be used, by a name that is safe to show, and what is wrong with the others."""
    from ijf_crawl.delivery import Destination, urls_in  # Each run loads this module, and Apprise is slow to load.

    destinations, faults = {}, []
    for number, url in enumerate(urls_in(environment.NOTIFY.text()), 1):
        place = f"URL {number} of {environment.NOTIFY.name}"
        try:
            destinations[place] = Destination(url)
        except UsageError as error:
            faults.append(f"{place}: {error}")
    return destinations, faults


def _send(destinations: dict[str, "Destination"], outboxes: dict[str, Outbox], until: float) -> list[str]:
    """To all at once, so that one that hangs does not use up the others' time. Gives what went wrong."""

    def send(place: str) -> str | None:
        try:
            outboxes[destinations[place].key].send(destinations[place], until)
        except IjfError as error:
            return f"{place}: {error} It is tried again at the next tick."
        return None

    with ThreadPoolExecutor(len(destinations)) as threads:
        return [fault for fault in threads.map(send, destinations) if fault]


def _troubles(
    context: dg.SensorEvaluationContext, is_daily: dict[str, bool]
) -> tuple[list[tuple[str, HealthIssue]], dict[str, str]]:
    """Also gives the sources that could not be read, with the reason. Failed runs are told all the same."""
    found, unread = [], {}
    try:
        root = data_root(context)
        root.fingerprints(FORMAT_FILE)  # If S3 is down, one failure is enough.
    except (IjfError, OSError) as error:
        return [], dict.fromkeys(is_daily, str(error))
    for source, daily in is_daily.items():
        db, s = source.split("/")
        try:
            found += [(source, trouble) for trouble in health.of_source(root, db, s, daily)]
        except (IjfError, OSError) as error:
            unread[source] = f"{source}: {error}"
    return found, unread


def _of_runs(
    instance: dg.DagsterInstance, state: _State, names: Mapping[str, str], found: list[tuple[str, HealthIssue]]
) -> Iterator[Notice]:
    """Of the runs that have ended since the last tick, which it notes in `state`."""
    ended = dg.RunsFilter(statuses=_ENDED, updated_after=datetime.fromtimestamp(state.since, UTC))
    seen, state.seen_runs = set(state.seen_runs), []
    for record in instance.get_run_records(ended, ascending=True):
        run = record.dagster_run
        has_failed = run.status is dg.DagsterRunStatus.FAILURE
        if has_failed and runs.will_retry(instance, run):
            continue
        state.seen_runs.append(run.run_id)
        if run.run_id in seen:
            continue
        failures = {step: why for step, why in failed_steps(instance, run) if step in names} if has_failed else {}
        # A run that met a wave is told as that wave, once however often it is tried.
        waves = {source for source, wave in found if wave.at and (record.start_time or 0) <= wave.at <= _end(record)}
        for step, why in failures.items():
            if names[step] not in waves:
                yield Notice(names[step], "a run failed", f"Run {run.run_id} failed.\n{why}")
        for event in events_of(instance, run, dg.DagsterEventType.ASSET_CHECK_EVALUATION):
            check, step = event.event_specific_data, str(event.step_key)
            if isinstance(check, dg.AssetCheckEvaluation) and step in names and step not in failures:
                yield from _of_check(state, names[step], run.run_id, check)


def _end(record: dg.RunRecord) -> float:
    return record.end_time or time.time()


def _of_check(state: _State, source: str, run_id: str, check: dg.AssetCheckEvaluation) -> Iterator[Notice]:
    """A check that only says again what it said last time is no news."""
    name = f"{check.check_name} of {check.asset_key.to_user_string()}"
    last = state.warnings.pop(name, None)
    if not check.passed:
        why = str(check.metadata["why"].value) if "why" in check.metadata else check.description or ""
        state.warnings[name] = hashlib.sha256(why.encode()).hexdigest()[:12]
        if state.warnings[name] != last:
            yield Notice(source, "a check warns", f"The check {name} warns, in run {run_id}.\n{why}")


def _ledger(root: Root) -> Decisions:
    """The lasting troubles that were told, kept under the data root for a new Dagster instance to find."""
    return Decisions(root, "notices", _TOLD)


def _told_before(context: dg.SensorEvaluationContext, destination: str) -> list[str]:
    try:
        rows = _ledger(data_root(context)).read()
    except (IjfError, OSError) as error:
        context.log.warning(f"What was told before cannot be read, so it may be told again: {error}")
        return []
    is_over = {row["trouble"]: row["is_over"] for row in rows if row["destination"] == destination}
    return [trouble for trouble in is_over if not is_over[trouble]]


def _record(context: dg.SensorEvaluationContext, before: dict[str, set[str]], outboxes: dict[str, Outbox]) -> None:
    rows = [
        {"destination": destination, "trouble": trouble, "is_over": trouble in before[destination]}
        for destination, box in outboxes.items()
        for trouble in sorted((before[destination] ^ box.told()) - {_ROOT})
    ]
    try:
        if rows:
            _ledger(data_root(context)).append(rows)
    except (IjfError, OSError) as error:
        context.log.warning(f"What was told cannot be stored, so a new Dagster instance would tell it again: {error}")
