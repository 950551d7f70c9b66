"""Makes each partition show the state of its day in the store, whoever crawled it."""

import hashlib
import json
import time
from collections.abc import Sequence
from datetime import date, datetime
from itertools import groupby

import dagster as dg

from ijf_crawl.day_ranges import days_in_words, ranges
from ijf_crawl.display import counted, terminal
from ijf_crawl.errors import IjfError
from ijf_crawl.history.days import Day, days_of
from ijf_crawl.orchestration import calendar, day_facts
from ijf_crawl.orchestration.crawls import BROKEN_GROUP, single_run
from ijf_crawl.orchestration.resources import data_root
from ijf_crawl.orchestration.runs import range_tags
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.parquet import Row
from ijf_crawl.store.schemas import folder
from ijf_crawl.warehouse.queries import health

# Dagster ends a tick after 60 seconds, and takes about 25 ms for each event.
DAYS_A_TICK = 300
_SECONDS_A_TICK = 20
#: The pages of a larger crawl are not read for each day's count and preview.
MOST_PAGES_READ = 500_000
_EVENTS_A_QUERY = 500


def coverage_sensor(assets: Sequence[dg.AssetsDefinition]) -> dg.SensorDefinition:
    working = [asset for asset in assets if asset.group_names_by_key[asset.key] != BROKEN_GROUP]

    @dg.sensor(
        name="partitions_follow_coverage",
        description="Turns green the days that are complete in the data root, and red those that no longer are.",
        default_status=dg.DefaultSensorStatus.RUNNING,
        required_resource_keys={"s3"},
    )
    def follow(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        root, batch = data_root(context), _Batch(context.instance)
        agreed, unread = json.loads(context.cursor or "{}"), []
        for asset in working:
            db, s, _ = asset.key.path
            if batch.is_full:
                break
            try:
                agreed[f"{db}/{s}"] = _follow(asset, Archive(root, db, s), agreed.get(f"{db}/{s}", {}), batch)
            except IjfError as error:
                unread.append(terminal(f" {db}/{s} cannot be read: {error}"))
                context.log.error(unread[-1].strip())
        context.update_cursor(json.dumps(agreed))
        more = f" Turned {counted(batch.turned_red, 'day')} red." * bool(batch.turned_red)
        more += " More may follow at the next tick." * batch.is_full
        return dg.SkipReason(f"Reported {counted(batch.reported, 'day')} as complete.{more}{''.join(unread)}")

    return follow


def statuses(
    instance: dg.DagsterInstance, key: dg.AssetKey, partitions: dg.PartitionsDefinition[str]
) -> dict[date, dg.AssetPartitionStatus | None]:
    """Of every partition, oldest first. One that is missing has None."""
    keys = partitions.get_partition_keys()
    known = instance.get_status_by_partition(key, keys, partitions) or {}
    return {date.fromisoformat(day): known.get(day) for day in keys}


class _Batch:
    """The events of one tick. Each is written at once, so a tick that is cut short loses none."""

    def __init__(self, instance: dg.DagsterInstance) -> None:
        self.instance, self.reported, self.turned_red = instance, 0, 0
        self._deadline = time.monotonic() + _SECONDS_A_TICK

    @property
    def is_full(self) -> bool:
        done = self.reported + self.turned_red
        return done >= DAYS_A_TICK or (done > 0 and time.monotonic() > self._deadline)

    def report(self, key: dg.AssetKey, archive: Archive, crawls: dict[date, Row]) -> bool:
        """Says whether all of them fitted. The latest days are chosen first, and the very latest is written last."""
        chosen = sorted(sorted(crawls, reverse=True)[: DAYS_A_TICK - self.reported])
        for _, group in groupby(chosen, lambda day: crawls[day]["crawl_id"]):
            days = list(group)
            crawl = crawls[days[0]]
            for day, facts in day_facts.of_days(archive, crawl, days, crawl["pages"] <= MOST_PAGES_READ).items():
                if self.is_full:
                    return False
                event = dg.AssetMaterialization(key, "Found complete in the data root.", facts, partition=str(day))
                self.instance.report_runless_asset_event(event)
                self.reported += 1
        return len(chosen) == len(crawls)

    def turn_red(self, asset: dg.AssetsDefinition, days: dict[date, Day]) -> bool:
        """Only a failed run makes a partition red, so this records one. It says whether all of them fitted."""
        for first, last in reversed(ranges(days)):
            if self.is_full:
                return False
            chosen = [day for day in sorted(days) if first <= day <= last][-DAYS_A_TICK:]
            why = f"{'/'.join(asset.key.path[:2])}: {days_in_words(chosen)}. {days[last].reason}. Materialize it again."
            dg.materialize(
                [_failing(asset, why)],
                instance=self.instance,
                tags=range_tags(chosen[0], last) | {"dagster/max_retries": "0"},
                run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
                raise_on_error=False,
            )
            self.turned_red += len(chosen)
        return not self.is_full


def _failing(asset: dg.AssetsDefinition, why: str) -> dg.AssetsDefinition:
    @dg.asset(key=asset.key, partitions_def=asset.partitions_def, backfill_policy=single_run())
    def pages() -> None:
        raise dg.Failure(terminal(why))

    return pages


def _follow(asset: dg.AssetsDefinition, archive: Archive, agreed: dict[str, str], batch: _Batch) -> dict[str, str]:
    """`agreed` says how the two stood when they last agreed, which spares most ticks the reading of any crawl."""
    fingerprints = archive.root.fingerprints(folder("crawls", archive.db, archive.s))
    if not (
        fingerprints and asset.partitions_def and (shown := statuses(batch.instance, asset.key, asset.partitions_def))
    ):
        return {}
    version = hashlib.sha256(repr([sorted(fingerprints.items()), shown]).encode()).hexdigest()[:16]
    if version == agreed.get("version"):
        return agreed
    crawls, is_daily = archive.crawls(), asset.get_asset_spec().freshness_policy is not None
    damaged = health.unreadable_crawls(archive.root, archive.db, archive.s, crawls)
    days = {day: state for day, state in days_of(crawls, damaged).items() if day in shown}
    complete = {day: state.last_complete for day, state in days.items() if state.last_complete and state.is_complete}
    due = {day: crawl for day, crawl in complete.items() if _lags(shown[day], days[day], is_daily)}
    since = datetime.fromisoformat(agreed.get("through", str(datetime.min)))
    green = [day for day in days if shown[day] is dg.AssetPartitionStatus.MATERIALIZED]
    crawled_again = {day: complete[day] for day in green if day in complete and complete[day]["finished_at"] > since}
    due |= _showing_another_crawl(batch.instance, asset.key, crawled_again)
    imports = (crawl["finished_at"] for crawl in crawls if crawl["mode"] == "import" and crawl["status"] == "complete")
    imported_at = max(imports, default=datetime.min)
    disproved = {day: days[day] for day in green if _is_disproved(days[day], imported_at)}
    # While files are damaged, the days are looked at again each tick, so that a restore is seen.
    if not (batch.turn_red(asset, disproved) and batch.report(asset.key, archive, due)) or damaged:
        return agreed
    return {"version": version, "through": str(crawls[-1]["finished_at"] if crawls else since)}


def _is_disproved(day: Day, imported_at: datetime) -> bool:
    """A day may be green on its user's claim that a file holds it, and only a later crawl overrules that."""
    return bool(day.last_complete and day.cause and day.cause["finished_at"] > imported_at)


def _lags(status: dg.AssetPartitionStatus | None, day: Day, is_daily: bool) -> bool:
    """Of a complete day. A failure stays in sight while the daily sensor retries it, or a wave awaits its decision."""
    if status is dg.AssetPartitionStatus.FAILED:
        is_held_by_wave = day.failed_recrawl and day.failed_recrawl["is_wave"]
        return not (is_held_by_wave or (is_daily and calendar.is_worth_retrying(day)))
    return status is None


def _showing_another_crawl(instance: dg.DagsterInstance, key: dg.AssetKey, crawls: dict[date, Row]) -> dict[date, Row]:
    shown: dict[str, object] = {}
    unseen = [str(day) for day in crawls]
    while asked := unseen[:_EVENTS_A_QUERY]:
        latest_first = instance.fetch_materializations(dg.AssetRecordsFilter(key, asked), _EVENTS_A_QUERY)
        for record in latest_first.records:
            crawl_id = record.asset_materialization and record.asset_materialization.metadata.get("crawl_id")
            shown.setdefault(str(record.partition_key), crawl_id and crawl_id.value)
        if not latest_first.has_more:
            shown = dict.fromkeys(asked) | shown
        unseen = [day for day in unseen if day not in shown]
    return {day: crawl for day, crawl in crawls.items() if shown[str(day)] != crawl["crawl_id"]}
