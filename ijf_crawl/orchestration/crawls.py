"""Makes a crawler into a daily-partitioned asset with its checks."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from typing import Any

import dagster as dg

from ijf_crawl import api, environment
from ijf_crawl.display import markdown, terminal
from ijf_crawl.engine.crawl import ModeNotSupported
from ijf_crawl.engine.loader import BrokenCrawler, Crawler
from ijf_crawl.engine.plan import days
from ijf_crawl.engine.sources import Source
from ijf_crawl.errors import IjfError, Interrupted, UsageError
from ijf_crawl.orchestration import metadata
from ijf_crawl.orchestration.resources import data_root
from ijf_crawl.protocol.settings import flags
from ijf_crawl.store.root import Root
from ijf_crawl.warehouse.build import Warehouse
from ijf_crawl.warehouse.checks import CRAWL_CHECKS, Finding
from ijf_crawl.warehouse.models import DEFAULT_START, STALE_HOURS

_HEARTBEAT_SECONDS = 10
_CONFIG = {
    "mode": dg.Field(
        dg.Enum("CrawlMode", [dg.EnumValue(mode) for mode in ("auto", "date", "hist")]),
        default_value="auto",
        description="auto is HIST when the range covers every partition, else one DATE crawl of the range",
    ),
    "file": dg.Field(str, is_required=False, description="Import this downloaded file instead of crawling"),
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
    partitions = dg.DailyPartitionsDefinition(first_day(crawler).isoformat(), timezone=settings.zone_name)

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
        freshness_policy=dg.FreshnessPolicy.time_window(timedelta(hours=STALE_HOURS)) if settings.daily else None,
        check_specs=[dg.AssetCheckSpec(c.__name__, asset=key, description=c.__doc__) for c in CRAWL_CHECKS],
        output_required=False,
    )
    def pages(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[Any]]:
        progress = api.Progress()
        # The sensor takes a silent step for a dead one.
        beat = min(_HEARTBEAT_SECONDS, environment.SILENCE_SECONDS.seconds() / 4)
        with progress.watched(lambda: context.log.info(str(progress)), beat), _as_dagster_errors(context):
            root = data_root(context)
            outcome = _crawl(context, crawler, partitions, root, api.Parts(progress=progress))
            context.log.info(str(progress))
            checks = _checked(context, root, crawler, outcome)
        if not outcome.is_complete:
            if outcome.blocked:
                _forbid_retries(context)
            raise dg.Failure(terminal(str(outcome)), metadata.of_crawl(root, outcome))
        context.log.info(terminal(str(outcome)))
        for day, count in metadata.rows_by_day(root, outcome, context.partition_keys).items():
            context.add_asset_metadata({"dagster/partition_row_count": count}, partition_key=day)
        yield dg.MaterializeResult(metadata=metadata.of_crawl(root, outcome), check_results=checks)

    return pages


def broken_asset(source: Source, error: BrokenCrawler) -> dg.AssetsDefinition:
    """Shows a crawler that cannot be loaded, and fails with the reason."""

    @dg.asset(
        key=asset_key(source),
        description=f"**Broken.** {markdown(error, 1000)}",
        group_name="broken",
        partitions_def=dg.DailyPartitionsDefinition(DEFAULT_START.isoformat()),
        backfill_policy=single_run(),
        config_schema=_CONFIG,
    )
    def pages() -> None:
        raise dg.Failure(str(error))

    return pages


def check_result(finding: Finding, **naming: Any) -> dg.AssetCheckResult:
    explanation = dg.MetadataValue.text(terminal(finding.explanation))
    severity = dg.AssetCheckSeverity.WARN
    description = markdown(finding.explanation, 1000)
    return dg.AssetCheckResult(
        passed=finding.passed,
        severity=severity,
        description=description,
        metadata={"why": explanation},
        **naming,
    )


def _crawl(
    context: dg.AssetExecutionContext,
    crawler: Crawler,
    partitions: dg.DailyPartitionsDefinition,
    root: Root,
    parts: api.Parts,
) -> api.Outcome:
    options: dict[str, Any] = dict(context.op_config, data=root, parts=parts, build=False)
    mode, name = options.pop("mode"), str(crawler.source)
    if context.run.parent_run_id:
        options["fresh"] = None  # A retry goes on from what the first try fetched.
    if not (context.has_partition_key or context.has_partition_key_range):
        raise UsageError("No partition was chosen. Pass --partition DAY or --partition-range FIRST...LAST.")
    first, last = context.partition_key_range
    days(first, last)
    if "file" in options:
        return api.crawl(name, **options)
    # As of the launch, since a run may wait in the queue past midnight.
    launch = context.instance.get_run_record_by_id(context.run.root_run_id or context.run.run_id)
    with dg.partition_loading_context(launch.create_timestamp if launch else None):
        everything = partitions.get_first_partition_key(), partitions.get_last_partition_key()
    if mode == "hist" or (mode == "auto" and first == everything[0] and last >= (everything[1] or last)):
        try:
            return api.crawl(name, hist=True, **options)
        except ModeNotSupported as error:
            if mode == "hist":
                raise
            context.log.info(f"Crawling the range by date instead: {error}")
    return api.crawl(name, first, last, **options)


def _checked(
    context: dg.AssetExecutionContext, root: Root, crawler: Crawler, outcome: api.Outcome
) -> list[dg.AssetCheckResult]:
    selected = {key.name for key in context.selected_asset_check_keys}
    checks = [check for check in CRAWL_CHECKS if check.__name__ in selected]
    try:
        with Warehouse(root).connect() as connection:
            findings = [check(connection, outcome, crawler.field_types) for check in checks]
    except IjfError as error:
        # The crawl is stored, and green or red by itself. The warehouse's own assets fail with this.
        context.log.error(str(error))
        findings = [Finding(False, f"Not checked. {error}")] * len(checks)
    return [check_result(found, check_name=check.__name__) for check, found in zip(checks, findings, strict=True)]


def _forbid_retries(context: dg.AssetExecutionContext) -> None:
    context.instance.add_run_tags(context.run.run_id, {"dagster/max_retries": "0"})


@contextmanager
def _as_dagster_errors(context: dg.AssetExecutionContext) -> Iterator[None]:
    """Also sends the engine's log to the run's."""

    class ToRunLog(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            context.log.log(record.levelno, terminal(self.format(record)))

    logger, handler = logging.getLogger("ijf_crawl"), ToRunLog(logging.INFO)
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    except Interrupted as error:
        raise dg.DagsterExecutionInterruptedError(str(error)) from None
    except IjfError as error:
        if isinstance(error, UsageError):
            _forbid_retries(context)
        raise dg.Failure(terminal(str(error))) from None
    finally:
        logger.removeHandler(handler)
