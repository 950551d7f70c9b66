"""Turns green the partitions that the store holds complete, whoever crawled them."""

import hashlib
import json
import time
from collections.abc import Sequence
from datetime import date, datetime
from itertools import groupby
from pathlib import Path

import dagster as dg

from ijf_crawl.display import counted, terminal
from ijf_crawl.errors import IjfError
from ijf_crawl.orchestration import day_facts
from ijf_crawl.orchestration.crawls import BROKEN_GROUP
from ijf_crawl.orchestration.resources import data_root
from ijf_crawl.orchestration.standing import Standing, complete_days
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.parquet import DamagedFile, Row, opened
from ijf_crawl.store.schemas import files_of_pages, folder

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
        description="Turns green the days that are complete in the data root, whoever crawled them.",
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
        more = " More may follow at the next tick." * batch.is_full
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
        self.instance, self.reported = instance, 0
        self._deadline = time.monotonic() + _SECONDS_A_TICK

    @property
    def is_full(self) -> bool:
        return self.reported >= DAYS_A_TICK or (self.reported > 0 and time.monotonic() > self._deadline)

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
    days = {day: standing for day, standing in complete_days(crawls, min(shown)).items() if day in shown}
    due = {day: each.crawl for day, each in days.items() if _lags(shown[day], each, is_daily)}
    since = datetime.fromisoformat(agreed.get("through", str(datetime.min)))
    green = (day for day in days if shown[day] is dg.AssetPartitionStatus.MATERIALIZED)
    crawled_again = {day: days[day].crawl for day in green if days[day].crawl["finished_at"] > since}
    due |= _showing_another_crawl(batch.instance, asset.key, crawled_again)
    intact = _without_damaged(archive, due)
    # Days that are held back are looked at again each tick, until their files are restored.
    if not batch.report(asset.key, archive, intact) or len(intact) < len(due):
        return agreed
    return {"version": version, "through": str(crawls[-1]["finished_at"] if crawls else since)}


def _without_damaged(archive: Archive, due: dict[date, Row]) -> dict[date, Row]:
    """Leaves out the days of a crawl whose pages are missing or, on disk, cannot be opened, as `coverage` does."""
    root, crawls = archive.root, {crawl["crawl_id"]: crawl for crawl in due.values()}
    needed = {name: files_of_pages(archive.db, archive.s, crawl) for name, crawl in crawls.items()}
    paths = {path for files in needed.values() for path in files}
    listed = {path for each in {path.rpartition("/")[0] for path in paths} for path in root.fingerprints(each)}
    sound = {path for path in paths & listed if not root.is_local or _opens(root.home / path)}
    return {day: crawl for day, crawl in due.items() if sound.issuperset(needed[crawl["crawl_id"]])}


def _opens(file: Path) -> bool:
    try:
        with opened(file):
            return True
    except DamagedFile:
        return False


def _lags(status: dg.AssetPartitionStatus | None, standing: Standing, is_daily: bool) -> bool:
    """A failure stays in sight while the daily sensor tries it again, or a wave awaits its decision."""
    if status is dg.AssetPartitionStatus.FAILED:
        return not (standing.is_held_by_wave or (is_daily and standing.is_worth_retrying))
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
