"""The sensors that launch runs: each source's daily one, and the one that makes the warehouse follow."""

import fnmatch
import hashlib
import json
import time
from datetime import date, datetime, timedelta
from typing import Any

import dagster as dg

from ijf_crawl import environment
from ijf_crawl.day_ranges import each_day, ranges
from ijf_crawl.display import terminal
from ijf_crawl.engine import access
from ijf_crawl.engine.model import Status
from ijf_crawl.engine.plan import local_now
from ijf_crawl.history.days import days_of, is_refused, last_visit
from ijf_crawl.loading.loader import Crawler
from ijf_crawl.orchestration import calendar, coverage, internals, runs
from ijf_crawl.orchestration.crawls import asset_key, first_day, partitions_of
from ijf_crawl.orchestration.resources import data_root
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.parquet import Row
from ijf_crawl.store.schemas import timestamp_of

REFUSED_PAUSE = timedelta(days=7)
TRIES_A_DAY = 3
SECONDS_BETWEEN_TRIES = 3600


def chosen_patterns() -> list[str]:
    return environment.SENSORS.text().replace(",", " ").split()


def daily_sensor(crawler: Crawler) -> dg.SensorDefinition:
    source, settings, key = crawler.source, crawler.settings, asset_key(crawler.source)
    name, step = f"{source.db}__{source.s}", key.to_python_identifier()
    if patterns := chosen_patterns():
        is_on = any(fnmatch.fnmatch(str(source), pattern) for pattern in patterns)
    else:
        is_on = hasattr(crawler.module, "stand_in")  # It serves its own site, so nobody else is asked.

    @dg.sensor(
        name=f"{name}__daily",
        description=f"Crawls {source}: yesterday, its look-back, missed days, failed days and its sweep.",
        job=dg.define_asset_job(f"{name}__crawl", dg.AssetSelection.assets(key)),
        default_status=dg.DefaultSensorStatus.RUNNING if is_on else dg.DefaultSensorStatus.STOPPED,
        required_resource_keys={"s3"},
    )
    def daily(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        instance, today = context.instance, local_now(crawler).date()
        if any(step in runs.steps_of(instance, run) for run in runs.going(instance)):
            return dg.SkipReason(f"A run of {source} is still going.")
        shown = coverage.statuses(instance, key, partitions_of(crawler))
        red = [day for day, status in shown.items() if status is dg.AssetPartitionStatus.FAILED]
        since = min([today - timedelta(calendar.reach(settings)), today - REFUSED_PAUSE, *red]) - timedelta(1)
        stored = Archive(data_root(context), source.db, source.s).crawls(started_since=since)
        saved, visit, occasion = json.loads(context.cursor or "{}"), last_visit(stored), ""
        state = _state_on(today, saved, crawler) | {"tried_for": saved.get("tried_for")}
        if visit and (until := _paused_until(crawler, visit)):
            change = _change_since(crawler, visit)
            # A change earns one try, even if the run turns out to have another environment than the sensor.
            if not change or change == state["tried_for"]:
                return dg.SkipReason(_why_paused(crawler, visit, until))
            state, occasion = state | {"tries": {}, "tried_for": change}, f" for {change}"
        states = days_of(stored)
        again = [day for day in red if day in states and calendar.is_worth_retrying(states[day])]
        due = calendar.with_retries(calendar.due(settings, first_day(crawler), today, states), again)
        if not (window := _next_window(due, state)):
            names = ", ".join(map(_name, due))
            waiting = f"{names} did not end complete. Each day is tried hourly, {TRIES_A_DAY} times a day."
            return dg.SkipReason(waiting if due else "Nothing is due.")
        number = _count_try(window, state)
        context.update_cursor(json.dumps(state))
        return dg.RunRequest(
            run_key=f"{today} {_name(window)} try {number}{occasion}",
            run_config={"ops": {step: {"config": {"mode": "date"}}}},
            tags=runs.range_tags(*window),
        )

    return daily


def warehouse_sensor(warehouse: dg.AssetsDefinition, crawl_keys: list[dg.AssetKey]) -> dg.SensorDefinition:
    """An automation condition would miss crawls that are not green, and those that end during a build."""
    job = dg.define_asset_job("warehouse_build", dg.AssetSelection.assets(warehouse))

    @dg.sensor(
        name="warehouse_follows_crawls",
        description="Builds the warehouse after any crawl, from Dagster or from `pipe`.",
        job=job,
        default_status=dg.DefaultSensorStatus.RUNNING,
        required_resource_keys={"s3"},
    )
    def follow(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if any(run.job_name == job.name for run in runs.going(context.instance)):
            return dg.SkipReason("A build is still going.")
        fingerprints = sorted(data_root(context).fingerprints("crawls").items())
        # A partition turns green a moment after its crawl is stored, and the UI compares with that.
        green = internals.last_materialized(context.instance, crawl_keys)
        version = hashlib.sha256(json.dumps([fingerprints, green]).encode()).hexdigest()[:16]
        if not fingerprints or version == context.cursor:
            return dg.SkipReason("No crawl has ended since the last build.")
        context.update_cursor(version)
        return dg.RunRequest()

    return follow


def _paused_until(crawler: Crawler, visit: Row) -> datetime | None:
    """A site that is known to refuse crawlers may do so in ways that are not recognised as a refusal."""
    was_refused = is_refused(visit) or (crawler.settings.barred and visit["status"] == Status.FAILED)
    until: datetime = visit["finished_at"] + REFUSED_PAUSE
    return until if was_refused and time.time() < timestamp_of(until) else None


def _change_since(crawler: Crawler, visit: Row) -> str | None:
    """Names the agent and the crawler of today, if either is not that of the crawl."""
    now = access.agent_hash(), crawler.source.code_fingerprint()
    return None if now == (visit["agent_hash"], visit["parser_code"]) else "-".join(now)


def _why_paused(crawler: Crawler, visit: Row, until: datetime) -> str:
    pause = f"Leaving it alone until {until:%F %R} UTC, or until {environment.USER_AGENT.name} or the crawler changes."
    advice = visit["advice"] or access.standing_advice(crawler)
    return terminal(f"The last crawl was refused: {visit['reason']}. {pause}\n{advice}".strip())


def _state_on(today: date, state: dict[str, Any], crawler: Crawler) -> dict[str, Any]:
    """Today's tries of each day, today's sweep, and the oldest day that the last sweep asked for."""
    if state.get("day") == str(today):
        return state
    tries = state.get("tries", {})
    swept = state["sweep"].partition("...")[0] if state.get("sweep") in tries else state.get("swept")
    days = calendar.sweep(crawler.settings, first_day(crawler), today, date.fromisoformat(swept) if swept else None)
    # Midnight renews the tries, but a day that failed just before it still waits for its hour.
    waiting = {day: [0, at] for day, (_, at) in tries.items() if day != state["sweep"] and not _has_waited(at)}
    return {"day": str(today), "tries": waiting, "sweep": days and _name(days), "swept": swept}


def _next_window(due: list[calendar.Range], state: dict[str, Any]) -> calendar.Range | None:
    """Tries are counted for each day, as what is left of a range that was split is no new range."""

    def may_try(day: date) -> bool:
        count, tried_at = state["tries"].get(str(day), (0, 0))
        return count < TRIES_A_DAY and _has_waited(tried_at)

    for window in due:
        if ready := ranges(filter(may_try, each_day(*window))):
            return ready[-1]
    if state["sweep"] and state["sweep"] not in state["tries"]:
        first, last = map(date.fromisoformat, state["sweep"].split("..."))
        return first, last
    return None


def _count_try(window: calendar.Range, state: dict[str, Any]) -> int:
    """Gives the most tries that any of its days has now had."""
    tries, names = state["tries"], [str(day) for day in each_day(*window)]
    names += [state["sweep"]] if _name(window) == state["sweep"] else []
    tries |= {name: [tries.get(name, [0])[0] + 1, time.time()] for name in names}
    return int(max(tries[name][0] for name in names))


def _has_waited(tried_at: float) -> bool:
    return time.time() - tried_at > SECONDS_BETWEEN_TRIES


def _name(window: calendar.Range) -> str:
    return f"{window[0]}...{window[1]}"
