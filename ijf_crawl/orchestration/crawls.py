"""Makes a crawler into a daily-partitioned asset with its checks."""

import re
import warnings
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

import dagster as dg
import duckdb

from ijf_crawl import api
from ijf_crawl.display import markdown, terminal
from ijf_crawl.engine.crawl import ModeNotSupported
from ijf_crawl.engine.plan import day, days
from ijf_crawl.errors import IjfError, UsageError
from ijf_crawl.loading.loader import Crawler
from ijf_crawl.loading.sources import Source
from ijf_crawl.orchestration import heartbeat, metadata
from ijf_crawl.orchestration.errors import as_dagster_errors
from ijf_crawl.orchestration.resources import data_root
from ijf_crawl.orchestration.runs import forbid_retries
from ijf_crawl.protocol.settings import flags
from ijf_crawl.store.root import Root
from ijf_crawl.warehouse.build import Warehouse
from ijf_crawl.warehouse.checks import CRAWL_CHECKS, Finding
from ijf_crawl.warehouse.models import DEFAULT_START, STALE_HOURS

_FRESHNESS = dg.FreshnessPolicy.time_window(timedelta(hours=STALE_HOURS))
_CONFIG = {
    "mode": dg.Field(
        dg.Enum("CrawlMode", [dg.EnumValue(mode) for mode in ("auto", "date", "hist")]),
        default_value="auto",
        description="auto is HIST when the range covers every partition, else one DATE crawl of the range",
    ),
    "file": dg.Field(str, is_required=False, description="Import this downloaded file instead of crawling"),
    "as_of": dg.Field(str, is_required=False, description="The day on which that file was published"),
    **{flag.name: dg.Field(flag.type, is_required=False, description=flag.meaning) for flag in flags()},
}


def asset_key(source: Source) -> dg.AssetKey:
    return dg.AssetKey([source.db, source.s, "pages"])


def single_run() -> dg.BackfillPolicy:
    warnings.filterwarnings("ignore", ".*backfill_policy.*", dg.BetaWarning)
    return dg.BackfillPolicy.single_run()


def first_day(crawler: Crawler) -> date:
    return crawler.earliest or DEFAULT_START


def crawl_asset(crawler: Crawler) -> dg.AssetsDefinition:
    source, settings, key = crawler.source, crawler.settings, asset_key(crawler.source)
    partitions = dg.DailyPartitionsDefinition(
        first_day(crawler).isoformat(), timezone=settings.zone_name, end_offset=-settings.lag_days
    )

    @dg.asset(
        key=key,
        description=f"{crawler.description}\n\n{settings.evidence and f'Evidence: {settings.evidence}.'}",
        group_name=source.db,
        kinds={"python", "parquet"},
        partitions_def=partitions,
        backfill_policy=single_run(),
        pool=re.sub(r"\W", "_", crawler.host or str(source), flags=re.ASCII),
        config_schema=_CONFIG,
        required_resource_keys={"s3"},
        freshness_policy=_FRESHNESS if settings.daily else None,
        check_specs=[dg.AssetCheckSpec(c.__name__, asset=key, description=c.__doc__) for c in CRAWL_CHECKS],
    )
    def pages(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[Any]]:
        parts = api.Parts()
        with as_dagster_errors(context), heartbeat.beating(context, parts.progress):
            root = data_root(context)
            outcomes = _crawl(context, crawler, partitions, root, parts)
            context.log.info(str(parts.progress))
            # This also builds the warehouse, which is to see an incomplete crawl too.
            checks = _checked(context, root, crawler, outcomes[0])
            _require_complete(context, root, outcomes[-1])
            facts = metadata.of_crawl(root, outcomes[0])
            rows_by_day = metadata.rows_by_day(root, outcomes, context.partition_keys, settings.snapshot)
            for each, count in rows_by_day.items():
                context.add_asset_metadata({"dagster/partition_row_count": count}, partition_key=each)
        yield dg.MaterializeResult(metadata=facts, check_results=checks)

    return pages


def broken_asset(source: Source, reason: str) -> dg.AssetsDefinition:
    """Shows a crawler that cannot be loaded, and fails with the reason."""

    @dg.asset(
        key=asset_key(source),
        description=f"**Broken.** {markdown(reason, 1000)}",
        group_name="broken",
        partitions_def=dg.DailyPartitionsDefinition(DEFAULT_START.isoformat()),
        backfill_policy=single_run(),
        config_schema=_CONFIG,
        freshness_policy=_FRESHNESS,
    )
    def pages(context: dg.AssetExecutionContext) -> None:
        forbid_retries(context)
        raise dg.Failure(terminal(reason))

    return pages


def _crawl(
    context: dg.AssetExecutionContext,
    crawler: Crawler,
    partitions: dg.DailyPartitionsDefinition,
    root: Root,
    parts: api.Parts,
) -> list[api.Outcome]:
    """The crawl of the run's partitions, and where that fell short of the last of them, one of the rest."""
    options: dict[str, Any] = dict(context.op_execution_context.op_config, data=root, parts=parts, build=False)
    mode, name = options.pop("mode"), str(crawler.source)
    if context.run.parent_run_id:
        options["fresh"] = None  # A retry goes on from what the first try fetched.
    if not (context.has_partition_key or context.has_partition_key_range):
        raise UsageError("No partition was chosen. Pass --partition DAY or --partition-range FIRST...LAST.")
    first, last = map(day, context.partition_key_range)
    days(first, last)
    if "file" in options:
        return [api.crawl(name, **options)]

    def crawl(start: date, hist: bool, may_switch: bool) -> api.Outcome:
        try:
            return api.crawl(name, hist=True, **options) if hist else api.crawl(name, start, last, **options)
        except ModeNotSupported as error:
            if not may_switch:
                raise
            context.log.info(terminal(f"Crawling {'by date' if hist else 'all history'} instead: {error}"))
        return crawl(start, not hist, may_switch=False)

    is_hist = mode == "hist" or (mode == "auto" and _is_everything(context, partitions))
    outcome = crawl(first, is_hist, may_switch=is_hist and mode == "auto")
    uncovered = max(first, outcome.covered_through + timedelta(1)) if outcome.covered_through else first
    if not outcome.is_complete or uncovered > last:
        return [outcome]
    # A resumed crawl keeps the calendar of its first attempt, when these days were not over.
    return [outcome, crawl(uncovered, hist=False, may_switch=outcome.mode == "hist")]


def _is_everything(context: dg.AssetExecutionContext, partitions: dg.DailyPartitionsDefinition) -> bool:
    first, last = map(str, context.partition_key_range)
    # As of the launch, since a run may wait in the queue past midnight.
    launch = context.instance.get_run_record_by_id(context.run.root_run_id or context.run.run_id)
    with dg.partition_loading_context(launch.create_timestamp if launch else None):
        return first == partitions.get_first_partition_key() and last >= (partitions.get_last_partition_key() or last)


def _require_complete(context: dg.AssetExecutionContext, root: Root, outcome: api.Outcome) -> None:
    if outcome.is_complete:
        context.log.info(terminal(str(outcome)))
        return
    # A retry would press a site that said no, meet the same wave, or pass the limit on requests.
    if outcome.blocked or outcome.is_wave or not outcome.is_failure:
        forbid_retries(context)
    raise dg.Failure(terminal(str(outcome)), metadata.of_crawl(root, outcome))


def _checked(
    context: dg.AssetExecutionContext, root: Root, crawler: Crawler, outcome: api.Outcome
) -> list[dg.AssetCheckResult]:
    selected = {key.name for key in context.selected_asset_check_keys}
    checks = [check for check in CRAWL_CHECKS if check.__name__ in selected]
    try:
        Warehouse(root).follow_crawl()
    except IjfError as error:
        context.log.error(terminal(str(error)))  # The warehouse's own assets fail with it.
    try:
        with Warehouse(root).connect_to_source(outcome.db, outcome.s) as connection:
            findings = [check(connection, outcome, crawler.field_types) for check in checks]
    except (IjfError, duckdb.Error) as error:
        # The crawl is stored, and green or red by itself.
        context.log.error(terminal(str(error)))
        findings = [Finding(False, f"Not checked. {error}")] * len(checks)
    return [
        metadata.check_result(context, finding, check_name=check.__name__)
        for check, finding in zip(checks, findings, strict=True)
    ]
