"""Gathers the assets and sensors of every crawler and model that can be found."""

import logging
from typing import Any

import dagster as dg

from ijf_crawl.engine.loader import BrokenCrawler, describe
from ijf_crawl.engine.sources import NAME, discover
from ijf_crawl.orchestration.alerts import failure_sensor
from ijf_crawl.orchestration.crawls import asset_key, broken_asset, crawl_asset
from ijf_crawl.orchestration.models import GROUP, warehouse_assets
from ijf_crawl.orchestration.resources import resources
from ijf_crawl.orchestration.sensors import daily_sensor
from ijf_crawl.warehouse import crawlers, models

log = logging.getLogger(__name__)


def definitions(**more: Any) -> dg.Definitions:
    """`more` goes to `Definitions`, for a deployment's executor."""
    assets, keys, sensors = [], [], [failure_sensor()]
    sources = discover()
    for source in sources.values():
        try:
            crawler = describe(source)
        except BrokenCrawler as error:
            log.error("%s", error)
            if not (NAME.fullmatch(source.db) and NAME.fullmatch(source.s)):
                continue
            assets.append(broken_asset(source, error))
        else:
            assets.append(crawl_asset(crawler))
            sensors += [daily_sensor(crawler)] if crawler.settings.daily else []
        keys.append(asset_key(source))
    facts = crawlers.declared(sources, {}).values()
    try:
        found = models.load(facts)
    except models.ModelError as error:
        log.error("%s", error)  # Builds fail with it. The crawlers must still load.
        found = models.load(facts, user_models=False)
    used = {ref for model in found.values() for ref in model.refs}
    shown = {name: model for name, model in found.items() if model.file.stem != "db_s_seen" or name in used}
    following = dg.AutomationConditionSensorDefinition(
        "warehouse_follows_crawls",
        target=dg.AssetSelection.groups(GROUP),
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    assets.append(warehouse_assets(shown, keys))
    return dg.Definitions(assets=assets, sensors=[*sensors, following], resources=resources(), **more)
