"""What a model's materialization and a check show."""

from collections.abc import Sequence
from typing import Any

import dagster as dg

from ijf_crawl.display import one_line, terminal
from ijf_crawl.exports import export
from ijf_crawl.warehouse import Connection, Warehouse, identifier
from ijf_crawl.warehouse.queries.checks import Finding

PREVIEW_ROWS, _PREVIEW_COLUMNS, _PREVIEW_WIDTH = 5, 14, 80
_BULKY = ("body", "data", "blob", "visible_text", "settings", "field_types", "partial_rids")
#: What needs attention comes first. Days before a source's first crawl are not gaps, and come last.
_PREVIEW_ORDER = {
    "coverage": "status = 'incomplete' DESC, is_gap DESC, status = 'complete' DESC, day DESC, db, s",
    "source_health": "health = 'never crawled', health = 'ok', db, s",
    "daily_counts": "day DESC, db, s",
}


def of_model(warehouse: Warehouse, connection: Connection, name: str) -> dict[str, Any]:
    relation = connection.sql(f'FROM "{name}"')
    columns = [column for column in relation.columns if column not in _BULKY][:_PREVIEW_COLUMNS]
    listed = ", ".join(map(identifier, columns)) or "*"
    order = _PREVIEW_ORDER.get(name, "finished_at DESC" if "finished_at" in relation.columns else "")
    preview = connection.sql(f'SELECT {listed} FROM "{name}" {order and f"ORDER BY {order}"} LIMIT {PREVIEW_ROWS}')
    return {
        "dagster/row_count": relation.count("*").fetchall()[0][0],
        "dagster/column_schema": schema(relation.columns, relation.types),
        "dagster/table_name": name,
        "dagster/uri": str(warehouse.file),
        "preview": table(preview.columns, list(export.rows(preview))),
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


def schema(names: Sequence[str], types: Sequence[Any]) -> dg.TableSchema:
    return dg.TableSchema([dg.TableColumn(name, str(kind)) for name, kind in zip(names, types, strict=True)])


def table(columns: Sequence[str], rows: list[dict[str, Any]]) -> dg.MetadataValue[Any]:
    """Not Markdown, in which the UI makes links of addresses however they are escaped."""
    records = [
        dg.TableRecord({column: one_line(export.cell(row[column]), _PREVIEW_WIDTH) for column in columns})
        for row in rows
    ]
    return dg.MetadataValue.table(records, schema(columns, ["string"] * len(columns)))
