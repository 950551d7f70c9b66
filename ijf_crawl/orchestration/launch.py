"""Materializes a source and its downstream models in this process."""

import os
from datetime import date

import dagster as dg

from ijf_crawl.errors import IjfError
from ijf_crawl.loading.sources import find
from ijf_crawl.orchestration.crawls import asset_key
from ijf_crawl.orchestration.project import definitions
from ijf_crawl.orchestration.runs import range_tags


def materialize(source: str, first: date, last: date) -> None:
    defs = definitions()
    assets = [asset for asset in defs.assets or () if isinstance(asset, dg.AssetsDefinition)]
    has_home = bool(os.environ.get("DAGSTER_HOME"))
    quiet = {"telemetry": {"enabled": False}}
    with dg.DagsterInstance.get() if has_home else dg.DagsterInstance.ephemeral(settings=quiet) as instance:
        result = dg.materialize(
            assets,
            selection=dg.AssetSelection.assets(asset_key(find(source))).downstream(),
            resources=defs.resources,
            instance=instance,
            tags=range_tags(first, last),
            run_config={"loggers": {"console": {"config": {"log_level": "WARNING"}}}},
            raise_on_error=False,
        )
    if not result.success:
        raise IjfError(f"The Dagster run of {source} failed. Its log, above, says why.")
