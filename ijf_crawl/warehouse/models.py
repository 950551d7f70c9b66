"""Reads the SQL models: one SELECT a file, under a comment that describes and tests it.

-- A row for each buyer.
-- materialized: table
-- unique: buyer
-- not_null: buyer, total
-- check: total >= 0
SELECT buyer, sum(amount) AS total FROM {{ ref('contracts') }} GROUP BY ALL
"""

import graphlib
import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any

import jinja2

from ijf_crawl import environment
from ijf_crawl.errors import IjfError, suggestion
from ijf_crawl.loading.sources import NAME
from ijf_crawl.store.schemas import TABLES

log = logging.getLogger(__name__)

#: Computed once for each crawl and kept. A `per_record` model may also be computed a few records at a time.
INCREMENTAL = ("per_crawl", "per_record")
SOURCES = (*TABLES, "crawlers")
_DIRECTIVE = re.compile(r"(materialized|unique|not_null|check)(?: as (\w+))?:\s*(.+)")
#: Where partitions and coverage begin for a crawler with no EARLIEST_DATE.
DEFAULT_START = date(2020, 1, 1)
#: A daily source with no complete crawl for this long is stale.
STALE_HOURS = 48
_JINJA = jinja2.Environment(undefined=jinja2.StrictUndefined)
_JINJA.globals.update(default_start=DEFAULT_START, stale_hours=STALE_HOURS)


class ModelError(IjfError):
    def __init__(self, file: Path, cause: object) -> None:
        super().__init__(f"The model {file} cannot be built: {cause}\nMend it. The last good warehouse stays.")


@dataclass
class Model:
    name: str
    file: Path
    sql: str = ""
    description: str = ""
    materialized: str = "table"
    refs: set[str] = field(default_factory=set)
    sources: set[str] = field(default_factory=set)
    #: By name: what must hold, and a query for the rows where it does not.
    tests: dict[str, tuple[str, str]] = field(default_factory=dict)
    is_bundled: bool = True


def load(crawlers: Iterable[dict[str, Any]], user_models: bool = True) -> dict[str, Model]:
    """Every model, each after those that it refers to."""
    bundled = environment.bundled("dbt_like_sql")
    crawlers = list(crawlers)
    conditions = {
        "has_dated_versions": _is_among([each for each in crawlers if each.get("dated_versions")]),
        "filters_by_rdate": "NOT " + _is_among([each for each in crawlers if not each.get("filters_by_rdate", True)]),
    }
    models = {file.stem: _read(file.stem, file, conditions) for file in sorted(bundled.glob("*.sql"))}
    for crawler in crawlers:
        for template in sorted((bundled / "each_source").glob("*.sql")):
            name = template.stem.replace("db_s", f"{crawler['db']}_{crawler['s']}")
            if name in models:
                log.warning("%s/%s gets no relation %s: the name is taken", crawler["db"], crawler["s"], name)
            else:
                models[name] = _read(name, template, crawler)
    for folder in environment.MODELS.folders() if user_models else ():
        for file in sorted(folder.glob("[!.]*.sql")):
            if file.stem in models or not NAME.fullmatch(file.stem):
                raise ModelError(file, "its name is taken, or is not in lower case, digits and _")
            model = models[file.stem] = _read(file.stem, file)
            model.is_bundled = False
            if model.materialized not in ("table", "view"):
                raise ModelError(file, f"materialized is {model.materialized!r}, not table or view")
    return _ordered(models)


def quoted(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def _is_among(crawlers: list[dict[str, Any]]) -> str:
    names = sorted(quoted(f"{crawler['db']}/{crawler['s']}") for crawler in crawlers)
    return f"list_contains([{', '.join(names)}], db || '/' || s)"


@cache
def _template(text: str) -> jinja2.Template:
    return _JINJA.from_string(text)


def _read(name: str, file: Path, variables: dict[str, Any] | None = None) -> Model:
    model = Model(name, file)

    def ref(other: str) -> str:
        model.refs.add(other)
        return f'"{other}"'

    def source(table: str) -> str:
        if table not in SOURCES:
            raise ModelError(file, f"there is no source {table!r}; they are {', '.join(SOURCES)}")
        model.sources.add(table)
        return f"stored.{table}"

    try:
        text = _template(file.read_text(encoding="utf-8-sig")).render(ref=ref, source=source, **variables or {})
    except (jinja2.TemplateError, UnicodeDecodeError, TypeError) as error:
        raise ModelError(file, error) from error
    model.sql = text.strip().removesuffix(";")
    for line in takewhile(lambda line: line.startswith("--"), model.sql.splitlines()):
        if directive := _DIRECTIVE.fullmatch(comment := line[2:].strip()):
            _apply(model, *directive.groups())
        else:
            model.description = f"{model.description} {comment}".strip()
    return model


def _apply(model: Model, directive: str, name: str | None, value: str) -> None:
    table = f'"{model.name}"'
    if directive == "materialized":
        model.materialized = value
        return
    if directive == "unique":
        failing = f"SELECT {value} FROM {table} GROUP BY ALL HAVING count(*) > 1"
    elif directive == "not_null":
        failing = f"FROM {table} WHERE " + " OR ".join(f"{column} IS NULL" for column in value.split(","))
    else:
        failing = f"FROM {table} WHERE NOT ({value})"
    name = name or re.sub(r"[^a-z0-9]+", "_", f"{directive} {value}".lower()).strip("_")[:60]
    model.tests[name + (f"_{len(model.tests)}" if name in model.tests else "")] = (
        f"{directive}: {value}",
        failing,
    )


def _ordered(models: dict[str, Model]) -> dict[str, Model]:
    for model in models.values():
        for unknown in model.refs - models.keys():
            raise ModelError(model.file, f"there is no model {unknown!r}.{suggestion(unknown, models)}")
    graph = {name: sorted(model.refs) for name, model in models.items()}
    try:
        return {name: models[name] for name in graphlib.TopologicalSorter(graph).static_order()}
    except graphlib.CycleError as error:
        cycle = error.args[1]
        raise ModelError(models[cycle[0]].file, f"its refs form a cycle: {' -> '.join(cycle)}") from error
