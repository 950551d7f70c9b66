"""What a materialization shows: counts, the schema, a preview and where the files are."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import Any

import dagster as dg

from ijf_crawl.display import one_line, terminal
from ijf_crawl.engine.outcome import Outcome
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.root import Root
from ijf_crawl.store.schemas import PAGES
from ijf_crawl.warehouse import export
from ijf_crawl.warehouse.build import Warehouse
from ijf_crawl.warehouse.checks import Finding
from ijf_crawl.warehouse.session import Connection

_PREVIEW_ROWS, _PREVIEW_COLUMNS, _PREVIEW_WIDTH = 5, 14, 80
_PAGE_PREVIEW = ["rid", "rdate", "label", "url", "title", "fields"]
_BULKY = ("body", "data", "blob", "visible_text", "settings", "field_types", "partial_rids")


def of_crawl(root: Root, outcome: Outcome) -> dict[str, Any]:
    archive = Archive(root, outcome.db, outcome.s)
    shown = (
        "crawl_id",
        "mode",
        "status",
        "completeness",
        "records",
        "expected_records",
        "requests",
        "errors",
    )
    preview = islice(archive.pages(outcome.row, _PAGE_PREVIEW), _PREVIEW_ROWS)
    return {
        **{name: outcome.row[name] for name in shown if outcome.row[name] is not None},
        "dagster/row_count": outcome.pages,
        "dagster/column_schema": _schema(PAGES.names, PAGES.types),
        "dagster/uri": f"{root.uri}/{archive.path('pages', outcome.crawl_id)}",
        "evidence": dg.MetadataValue.path(f"{root.uri}/{archive.path('fetches', outcome.crawl_id)}"),
        "preview": _table(_PAGE_PREVIEW, list(preview)),
    }


def rows_by_day(root: Root, outcomes: list[Outcome], days: Sequence[str], is_snapshot: bool) -> dict[str, int]:
    latest = outcomes[-1]
    if len(days) == 1 and latest.mode == "date" and not is_snapshot:
        return {days[0]: latest.pages}
    archive = Archive(root, latest.db, latest.s)
    counts: dict[str, int] = {}
    for outcome in outcomes:
        rows = archive.pages(outcome.row, ["listing_date", "rdate"])
        counts.update(Counter(str(row["listing_date"] or row["rdate"])[:10] for row in rows))
    return {day: counts.get(day, 0) for day in days}


def of_model(warehouse: Warehouse, connection: Connection, name: str) -> dict[str, Any]:
    relation = connection.sql(f'FROM "{name}"')
    columns = [column for column in relation.columns if column not in _BULKY][:_PREVIEW_COLUMNS]
    listed = ", ".join('"' + column.replace('"', '""') + '"' for column in columns) or "*"
    latest_first = "ORDER BY finished_at DESC" if "finished_at" in relation.columns else ""
    preview = connection.sql(f'SELECT {listed} FROM "{name}" {latest_first} LIMIT {_PREVIEW_ROWS}')
    return {
        "dagster/row_count": relation.count("*").fetchall()[0][0],
        "dagster/column_schema": _schema(relation.columns, relation.types),
        "dagster/table_name": name,
        "dagster/uri": str(warehouse.file),
        "preview": _table(preview.columns, list(export.rows(preview))),
    }


def check_result(context: dg.AssetExecutionContext, finding: Finding, **naming: Any) -> dg.AssetCheckResult:
    """The explanation may quote crawled text, so it goes where Dagster reads no Markdown."""
    if not finding.passed:
        context.log.warning(terminal(f"{naming['check_name']}: {finding.explanation}"))
    return dg.AssetCheckResult(
        passed=finding.passed,
        severity=dg.AssetCheckSeverity.WARN,
        metadata={"why": dg.MetadataValue.text(terminal(finding.explanation))},
        **naming,
    )


def _schema(names: Sequence[str], types: Sequence[Any]) -> dg.TableSchema:
    return dg.TableSchema([dg.TableColumn(name, str(kind)) for name, kind in zip(names, types, strict=True)])


def _table(columns: Sequence[str], rows: list[dict[str, Any]]) -> dg.MetadataValue[Any]:
    """Not Markdown, in which the UI makes links of addresses however they are escaped."""
    records = [
        dg.TableRecord({column: one_line(export.cell(row[column]), _PREVIEW_WIDTH) for column in columns})
        for row in rows
    ]
    return dg.MetadataValue.table(records, _schema(columns, ["string"] * len(columns)))
