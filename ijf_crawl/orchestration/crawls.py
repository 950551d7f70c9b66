"""Makes a crawler into a daily-partitioned asset with its checks."""

import re
import warnings
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

import dagster as dg
import duckdb

from ijf_crawl import api
from ijf_crawl.day_ranges import days_in_words
from ijf_crawl.display import counted, one_line, terminal
from ijf_crawl.engine.plan import day, days
from ijf_crawl.engine.run import ModeNotSupported
from ijf_crawl.errors import IjfError, UsageError
from ijf_crawl.history.days import DEFAULT_START, STALE_HOURS, days_of
from ijf_crawl.loading.loader import Crawler
from ijf_crawl.loading.sources import Source
from ijf_crawl.orchestration import day_facts, heartbeat, metadata, red_runs, splitting
from ijf_crawl.orchestration.errors import as_dagster_errors, unquoted
from ijf_crawl.orchestration.resources import data_root
from ijf_crawl.orchestration.runs import forbid_retries
from ijf_crawl.protocol.settings import flags
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.root import Root
from ijf_crawl.warehouse import Warehouse
from ijf_crawl.warehouse.queries.checks import CRAWL_CHECKS, Finding, combined

BROKEN_GROUP = "broken"
_FRESHNESS = dg.FreshnessPolicy.time_window(timedelta(hours=STALE_HOURS))
_CONFIG = {
    "mode": dg.Field(
        dg.Enum("CrawlMode", [dg.EnumValue(mode) for mode in ("auto", "date", "hist")]),
        default_value="auto",
        description="auto is HIST when the range covers every partition, else one DATE crawl of the range",
    ),
    "file": dg.Field(str, is_required=False, description="Import this downloaded file instead of crawling"),
    "as_of": dg.Field(str, is_required=False, description="The day on which that file was published"),
    "split_budget": dg.Field(
        int,
        is_required=False,
        description=f"Requests for splitting a range that is incomplete; 0 for no split. Default: "
        f"{splitting.BUDGET_FACTOR} times those of the range, and at least {splitting.LEAST_BUDGET}",
    ),
    **{flag.name: dg.Field(flag.type, is_required=False, description=flag.meaning) for flag in flags()},
}


def asset_key(source: Source) -> dg.AssetKey:
    return dg.AssetKey([source.db, source.s, "pages"])


def single_run() -> dg.BackfillPolicy:
    warnings.filterwarnings("ignore", ".*backfill_policy.*", dg.BetaWarning)
    return dg.BackfillPolicy.single_run()


def first_day(crawler: Crawler) -> date:
    return crawler.earliest or DEFAULT_START


def partitions_of(crawler: Crawler) -> dg.DailyPartitionsDefinition:
    settings, start = crawler.settings, first_day(crawler).isoformat()
    return dg.DailyPartitionsDefinition(start, timezone=settings.zone_name, end_offset=-settings.lag_days)


def crawl_asset(crawler: Crawler) -> dg.AssetsDefinition:
    source, settings, key = crawler.source, crawler.settings, asset_key(crawler.source)
    partitions = partitions_of(crawler)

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
    def pages(context: dg.AssetExecutionContext) -> Iterator[Any]:
        parts = api.Parts()
        with as_dagster_errors(context), heartbeat.beating(context, parts.progress):
            root = data_root(context)
            archive = Archive(root, source.db, source.s)
            *earlier, latest = _crawl(context, crawler, partitions, root, parts)
            pieces, split_account = _split(context, crawler, latest, root, parts)
            outcomes, asked = [*earlier, *pieces], [day(each) for each in context.partition_keys]
            context.log.info(str(parts.progress))
            # This also builds the warehouse, which is to see an incomplete crawl too.
            checks, of_source = _checked(context, root, crawler, outcomes)
            green = {each: facts | of_source for each, facts in _green_days(context, archive, outcomes, asked).items()}
            red, failure = [each for each in asked if each not in green], None
            if bad := [outcome for outcome in outcomes if not outcome.is_complete]:
                failure = red_runs.failure(archive, bad, red, len(green), split_account)
                # A retry would press a site that said no, meet the same wave, pass a limit, or split all over again.
                if split_account or any(each.is_refused or each.is_wave or not each.is_failure for each in bad):
                    forbid_retries(context)
            elif red:
                forbid_retries(context)
                failure = dg.Failure(
                    f"{source}: the site has no data for {days_in_words(red)}, so that is not covered. "
                    f"Nothing needs fixing, and {counted(len(green), 'other day')} ended complete."
                )
        if failure:
            yield from (dg.AssetMaterialization(key, metadata=green[each], partition=str(each)) for each in green)
            yield from checks
            raise failure
        for each, facts in green.items():
            context.add_asset_metadata(facts, partition_key=str(each))
        yield dg.MaterializeResult(check_results=checks)

    return pages


def broken_asset(source: Source, reason: str) -> dg.AssetsDefinition:
    """Shows a crawler that cannot be loaded, and fails with the reason."""

    @dg.asset(
        key=asset_key(source),
        # Indented, it is text both where the UI reads Markdown and where it does not.
        description=f"Broken.\n\n    {one_line(reason, 1000)}",
        group_name=BROKEN_GROUP,
        partitions_def=dg.DailyPartitionsDefinition(DEFAULT_START.isoformat()),
        backfill_policy=single_run(),
        config_schema=_CONFIG,
        freshness_policy=_FRESHNESS,
    )
    def pages(context: dg.AssetExecutionContext) -> None:
        forbid_retries(context)
        raise dg.Failure(terminal(reason))

    return pages


def _options(context: dg.AssetExecutionContext, root: Root, parts: api.Parts) -> dict[str, Any]:
    """The run's config, as arguments of `api.crawl`."""
    config = context.op_execution_context.op_config
    options = {name: value for name, value in config.items() if name not in ("mode", "split_budget")}
    if context.run.parent_run_id:
        options["fresh"] = None  # A retry goes on from what the first try fetched.
    return options | {"data": root, "parts": parts, "build": False}


def _crawl(
    context: dg.AssetExecutionContext,
    crawler: Crawler,
    partitions: dg.DailyPartitionsDefinition,
    root: Root,
    parts: api.Parts,
) -> list[api.Outcome]:
    """The crawl of the run's partitions, and where that fell short of the last of them, one of the rest."""
    options, name = _options(context, root, parts), str(crawler.source)
    mode = context.op_execution_context.op_config["mode"]
    if context.op_execution_context.op_config.get("split_budget", 0) < 0:
        raise UsageError("split_budget is below 0. Give a number of requests, or 0 for no split.")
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


def _split(
    context: dg.AssetExecutionContext, crawler: Crawler, outcome: api.Outcome, root: Root, parts: api.Parts
) -> splitting.Split:
    options = _options(context, root, parts)
    budget = context.op_execution_context.op_config.get("split_budget", splitting.default_budget(outcome))
    if most := options.get("max_requests") or crawler.settings.max_requests:
        budget = min(budget, most - parts.progress.fetched)
    # Every crawl of a snapshot reads all of it, so a part would fail as the whole did.
    if budget <= 0 or crawler.settings.snapshot or not splitting.can_split(outcome):
        return splitting.Split([outcome])

    def crawl(first: date, last: date, requests: int) -> api.Outcome:
        limited: dict[str, Any] = options | {"max_requests": requests}
        if (first, last) == (outcome.from_date, outcome.to_date):
            limited["fresh"] = None  # It goes on from what it has just fetched.
        return api.crawl(str(crawler.source), first, last, **limited)

    return splitting.split(outcome, crawl, parts.progress, budget)


def _green_days(
    context: dg.AssetExecutionContext, archive: Archive, outcomes: list[api.Outcome], asked: list[date]
) -> dict[date, dict[str, Any]]:
    """The days that a complete crawl holds, with what each shows. That an import holds them is its user's claim."""
    green: dict[date, dict[str, Any]] = {}
    for outcome in (outcome for outcome in outcomes if outcome.is_complete):
        context.log.info(terminal(str(outcome.unquoted())))
        covered = {each for each, state in days_of([outcome.row]).items() if state.is_complete}
        held = [each for each in asked if outcome.mode == "import" or each in covered]
        green |= day_facts.of_days(archive, outcome.row, held)
    return dict(sorted(green.items()))


def _checked(
    context: dg.AssetExecutionContext, root: Root, crawler: Crawler, outcomes: list[api.Outcome]
) -> tuple[list[dg.AssetCheckResult], dict[str, int]]:
    """The results of the checks, and the source's row count."""
    selected = {key.name for key in context.selected_asset_check_keys}
    checks, of_source = [check for check in CRAWL_CHECKS if check.__name__ in selected], {}
    try:
        Warehouse(root).follow_crawl()
    except IjfError as error:
        context.log.error(unquoted(error))  # The warehouse's own assets fail with it.
    try:
        with Warehouse(root).connect_to_source(crawler.source.db, crawler.source.s) as connection:
            of_source["dagster/row_count"] = connection.sql("SELECT count(*) FROM records").fetchall()[0][0]
            findings = [
                combined({each.window: check(connection, each, crawler.field_types) for each in outcomes})
                for check in checks
            ]
    except (IjfError, duckdb.Error) as error:
        # The crawl is stored, and green or red by itself.
        context.log.error(unquoted(error))
        findings = [Finding(False, f"Not checked. {unquoted(error)}")] * len(checks)
    results = [
        metadata.check_result(context, finding, check_name=check.__name__)
        for check, finding in zip(checks, findings, strict=True)
    ]
    return results, of_source
