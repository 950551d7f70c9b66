"""The daily sensor of a source."""

import fnmatch
import json
import time
from datetime import date, timedelta
from typing import Any

import dagster as dg

from ijf_crawl import environment
from ijf_crawl.engine.loader import Crawler
from ijf_crawl.engine.plan import local_now
from ijf_crawl.orchestration import calendar, runs
from ijf_crawl.orchestration.crawls import asset_key, first_day
from ijf_crawl.orchestration.resources import data_root
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.schemas import timestamp_of

BLOCKED_PAUSE = timedelta(hours=24)
TRIES_A_DAY = 3
SECONDS_BETWEEN_TRIES = 3600


def daily_sensor(crawler: Crawler) -> dg.SensorDefinition:
    source, settings, key = crawler.source, crawler.settings, asset_key(crawler.source)
    name = f"{source.db}__{source.s}"
    job = dg.define_asset_job(f"{name}__crawl", dg.AssetSelection.assets(key))
    patterns = environment.SENSORS.text().replace(",", " ").split()
    is_on = hasattr(crawler.module, "stand_in") or any(fnmatch.fnmatch(str(source), each) for each in patterns)

    @dg.sensor(
        name=f"{name}__daily",
        description=f"Crawls {source}: yesterday, its look-back, missed days and its sweep.",
        job=job,
        default_status=dg.DefaultSensorStatus.RUNNING if is_on else dg.DefaultSensorStatus.STOPPED,
        required_resource_keys={"s3"},
    )
    def daily(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        instance, today = context.instance, local_now(crawler).date()
        state = json.loads(context.cursor or "{}")
        if state.get("day") != str(today):
            swept = date.fromisoformat(state["sweep"][0]) if state.get("sweep") else None
            days = calendar.sweep(settings, first_day(crawler), today, swept)
            state = {"day": str(today), "tries": {}, "sweep": days and [str(day) for day in days]}
        for run in runs.clear_dead(instance):
            context.log.warning(f"Cleared run {run.run_id}, which had died.")
            if str(source) in runs.sources_of(instance, run):
                state["tries"] = {window: [count, 0] for window, (count, _) in state["tries"].items()}
        context.update_cursor(json.dumps(state))
        is_going = any(str(source) in runs.sources_of(instance, run) for run in runs.going(instance))
        if is_going or runs.awaits_retry(instance, job.name):
            return dg.SkipReason(f"A run of {source} is still going.")

        since = today - timedelta(max(settings.catch_up_days, settings.lookback_days) + 2)
        crawls = Archive(data_root(context), source.db, source.s).crawls(started_since=since)
        if crawls and crawls[-1]["blocked"]:
            until = crawls[-1]["finished_at"] + BLOCKED_PAUSE
            if time.time() < timestamp_of(until):
                return dg.SkipReason(f"The site blocked the last crawl. Leaving it alone until {until:%F %R} UTC.")
        ranges = calendar.due(settings, first_day(crawler), today, crawls)
        if not (window := _next_window([[str(day) for day in days] for days in ranges], state)):
            return dg.SkipReason("Crawls of the days that are due failed; waiting." if ranges else "Nothing is due.")
        context.update_cursor(json.dumps(state))
        return dg.RunRequest(
            run_key=f"{today} {window} try {state['tries'][window][0]}",
            run_config={"ops": {key.to_python_identifier(): {"config": {"mode": "date"}}}},
            tags=range_tags(*window.split("...")),
        )

    return daily


def range_tags(first: object, last: object) -> dict[str, str]:
    return {"dagster/asset_partition_range_start": str(first), "dagster/asset_partition_range_end": str(last)}


def _next_window(ranges: list[list[str]], state: dict[str, Any]) -> str | None:
    """Picks the first range that may be tried now, and counts the try in `state`."""
    allowed = [(days, TRIES_A_DAY) for days in ranges] + ([(state["sweep"], 1)] if state["sweep"] else [])
    for days, most in allowed:
        window = "...".join(days)
        count, tried_at = state["tries"].get(window, (0, 0))
        if count < most and time.time() - tried_at > SECONDS_BETWEEN_TRIES:
            state["tries"][window] = [count + 1, time.time()]
            return window
    return None
