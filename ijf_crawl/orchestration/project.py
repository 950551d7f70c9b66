"""Gathers the assets and sensors of every crawler and model that can be found."""

import fnmatch
import logging
from typing import Any

import dagster as dg

from ijf_crawl import environment
from ijf_crawl.errors import suggestion
from ijf_crawl.loading.loader import BrokenCrawler, describe
from ijf_crawl.loading.sources import NAME, Source, discover
from ijf_crawl.orchestration import stamping, watching
from ijf_crawl.orchestration.coverage import coverage_sensor
from ijf_crawl.orchestration.crawls import asset_key, broken_asset, crawl_asset
from ijf_crawl.orchestration.dead_runs import dead_run_sensor
from ijf_crawl.orchestration.models import GROUP, warehouse_assets
from ijf_crawl.orchestration.notices import notice_sensor
from ijf_crawl.orchestration.resources import resources
from ijf_crawl.orchestration.sensors import chosen_patterns, daily_sensor, warehouse_sensor
from ijf_crawl.warehouse.queries import lineage

log = logging.getLogger(__name__)


def definitions(**more: Any) -> dg.Definitions:
    """`more` goes to `Definitions`, for a deployment's executor. Its `resources` replace ours, key by key."""
    sources = discover()
    assets: list[dg.AssetsDefinition] = []
    sensors: list[dg.SensorDefinition] = []
    names = {GROUP: GROUP, watching.STEP: watching.STEP, stamping.STEP: stamping.STEP}
    for name, source in sources.items():
        step = asset_key(source).to_python_identifier()
        if not (NAME.fullmatch(source.db) and NAME.fullmatch(source.s)) or step in names:
            log.error("%s is left out. Give its folders names of their own, in lower case, digits and _.", name)
            continue
        asset, sensor = _of_source(source)
        assets.append(asset)
        sensors += [sensor] if sensor else []
        names[step] = name
    for pattern in chosen_patterns():
        if not fnmatch.filter(sources, pattern):
            log.error(
                "%s names %s, which is no source.%s", environment.SENSORS.name, pattern, suggestion(pattern, sources)
            )
    sensors.append(coverage_sensor(assets))
    sensors.append(notice_sensor(names, assets))
    keys = [asset.key for asset in assets]
    warehouse = warehouse_assets(lineage.shown_models(sources), keys)
    sensors += [warehouse_sensor(warehouse, keys), dead_run_sensor(set(names))]
    sensors += [watching.watch_sensor(), stamping.stamp_sensor()]
    more["resources"] = {**resources(), **more.get("resources", {})}
    return dg.Definitions(assets=[*assets, warehouse], sensors=sensors, **more)


def _of_source(source: Source) -> tuple[dg.AssetsDefinition, dg.SensorDefinition | None]:
    try:
        crawler = describe(source)
        return crawl_asset(crawler), daily_sensor(crawler) if crawler.settings.daily else None
    except BrokenCrawler as error:
        reason = str(error)
    except (dg.DagsterError, TypeError, ValueError) as error:
        reason = f"{source} cannot be made an asset: {error}. Fix its URL, EARLIEST_DATE or SETTINGS."
    log.error("%s", reason)
    return broken_asset(source, reason), None
