"""Finds the names in the records, and keeps them matched.

A source's folders of rows never change, so the names in each are extracted once. They are matched again only when
a name or a decision is new.
"""

import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ijf_crawl.names import keys
from ijf_crawl.names.matching import match
from ijf_crawl.names.reading import ParsedName, Shape, read
from ijf_crawl.names.suggestions import suggest
from ijf_crawl.names.words import PLACEHOLDERS
from ijf_crawl.store import judgements
from ijf_crawl.store.judgements import Verdict
from ijf_crawl.store.root import Root
from ijf_crawl.warehouse import session
from ijf_crawl.warehouse.models import roles
from ijf_crawl.warehouse.models.catalogue import Model
from ijf_crawl.warehouse.sql import rows_of
from ijf_crawl.warehouse.tables import generations
from ijf_crawl.warehouse.tables.batches import file_in
from ijf_crawl.warehouse.tables.cache import RETIRED_SECONDS, cache_key
from ijf_crawl.warehouse.tables.source_build import Derived

#: A backfill matches again after each crawl, so only this many earlier matchings are kept for open connections.
_MOST_RETIRED = 24
_TEXT, _TEXTS = pa.string(), pa.list_(pa.string())
_READING = pa.schema(
    {"spelling": _TEXT, "name_key": _TEXT, "shape": _TEXT, "core": _TEXT, "others": _TEXTS, "number": _TEXT}
)
_MATCH = pa.schema({"name": _TEXT, "org_id": _TEXT, "joined_to": _TEXT, "reason": _TEXT, "members": _TEXTS})
_NAMES = pa.schema([*_MATCH, *_READING, ("ids", _TEXTS), ("first_fetched", pa.timestamp("us"))])
_SUGGESTIONS = pa.schema(
    {"org_id": _TEXT, "name": _TEXT, "other_org_id": _TEXT, "other_name": _TEXT, "score": pa.float64(), "reason": _TEXT}
)
_MENTIONS = pa.schema(dict.fromkeys(("db", "s", "rid", "role", "name"), _TEXT))
_TABLES = {"mentions": _MENTIONS, "names": _NAMES, "suggestions": _SUGGESTIONS}


def define(connection: session.Connection, queries: dict[str, str], condition: str) -> None:
    """Shows what `Mentions.update` gave."""
    statements = [f"CREATE OR REPLACE MACRO name_key(name) AS {keys.NAME_KEY_SQL}"]
    for table, schema in _TABLES.items():
        select = f"FROM ({queries[table]}) WHERE {condition}" if queries.get(table) else _no_rows(schema)
        statements.append(f"CREATE OR REPLACE VIEW stored.{table} WITH (DEFER_BINDING) AS {select}")
    connection.execute(";".join(statements))


class Mentions:
    def __init__(self, root: Root, warehouse: Path, models: dict[str, Model]) -> None:
        self._root, self._models, self._folder = root, models, warehouse / "names"
        self._in_use: set[Path] = set()

    def update(self, connection: session.Connection, sources: Iterable[Derived]) -> dict[str, str]:
        """Gives a query for each table, or none if no record is stored."""
        stored = [each for each in sources if each.folders.get(generations.VERSIONS)]
        if not stored:
            return {}
        self._folder.mkdir(exist_ok=True)
        named = roles.named("kept")
        earliest = f"SELECT name, min(fetched_at) AS fetched_at FROM ({named}) GROUP BY name"
        ever = [
            self._extract(connection, earliest, folder, generations.SIGHTINGS)
            for source in stored
            for folder in source.folders[generations.SIGHTINGS]
        ]
        first_seen = f"SELECT name, min(fetched_at) AS at FROM {rows_of(ever)} GROUP BY name ORDER BY 2, name"
        names, suggestions = self._matched(dict(connection.sql(first_seen).fetchall()))
        mentions = f"SELECT db, s, rid, role, name, generation FROM ({named})"
        current = [self._current(connection, mentions, each) for each in stored]
        self._retire()
        return {
            "mentions": " UNION ALL ".join(current),
            "names": f"FROM {rows_of([names])}",
            "suggestions": f"FROM {rows_of([suggestions])}",
        }

    def _current(self, connection: session.Connection, select: str, source: Derived) -> str:
        folders = source.folders[generations.VERSIONS]
        files = [self._extract(connection, select, folder, generations.VERSIONS) for folder in folders]
        return generations.unreplaced_rows(files, folders)

    def _extract(self, connection: session.Connection, select: str, folder: Path, model: str) -> Path:
        file = self._folder / f"{folder.name}-{cache_key(select)[:8]}.parquet"
        if not file.exists():
            rows = rows_of([file_in(folder, self._models[model])])
            session.write(connection, f"WITH kept AS (FROM {rows}) {select}", draft := self._folder / "draft")
            os.replace(draft, file)
        self._in_use.add(file)
        return file

    def _matched(self, first_seen: dict[str, Any]) -> tuple[Path, Path]:
        decided = judgements.current(self._root)
        rules = cache_key([file.read_text("utf-8") for file in sorted(Path(keys.__file__).parent.glob("*.py"))])[:8]
        version = f"{rules}-{cache_key(first_seen, [list(each) for each in decided])[:16]}.parquet"
        names, suggestions = self._folder / f"names-{version}", self._folder / f"suggestions-{version}"
        self._in_use |= {names, suggestions}
        if names.exists() and suggestions.exists():
            return names, suggestions
        known = self._earlier_readings(rules)
        every = ((name, known.get(name) or read(name)) for name in first_seen)
        readings = {name: each for name, each in every if each.key and each.spelling not in PLACEHOLDERS}
        different = judgements.pairs(decided, Verdict.DIFFERENT)
        matches = match(readings, judgements.pairs(decided, Verdict.SAME), different)
        rows = [
            (*found, *each, [keys.key_id(each.key), keys.spelling_id(each.spelling)], first_seen[found.name])
            for found, each in zip(matches, readings.values(), strict=True)
        ]
        self._write(suggest(readings, matches, different), _SUGGESTIONS, suggestions)
        self._write(rows, _NAMES, names)
        return names, suggestions

    def _earlier_readings(self, rules: str) -> dict[str, ParsedName]:
        files = sorted(self._folder.glob(f"names-{rules}-*"), key=lambda file: file.stat().st_mtime)
        if not files:
            return {}
        columns = pq.ParquetFile(files[-1]).read(["name", *_READING.names]).to_pydict().values()
        return {
            name: ParsedName(spelling, key, Shape(shape), core, others, number)
            for name, spelling, key, shape, core, others, number in zip(*columns, strict=True)
        }

    def _write(self, rows: Iterable[tuple[Any, ...]], schema: pa.Schema, file: Path) -> None:
        columns = list(zip(*rows, strict=True))
        pq.write_table(pa.table(columns, schema=schema) if columns else schema.empty_table(), self._folder / "draft")
        os.replace(self._folder / "draft", file)

    def _retire(self) -> None:
        """An analyst's open connection still reads the files of the warehouse that it opened."""
        listed = self._folder / "in-use.txt"
        were_in_use = listed.read_text().split() if listed.exists() else []
        for file in set(self._folder.glob("*.parquet")) - self._in_use:
            if file.name in were_in_use:
                file.touch()
            elif time.time() - file.stat().st_mtime > RETIRED_SECONDS:
                file.unlink()
        for kind in ("names", "suggestions"):
            retired = sorted(set(self._folder.glob(f"{kind}-*")) - self._in_use, key=lambda file: file.stat().st_mtime)
            for file in retired[:-_MOST_RETIRED]:
                file.unlink()
        listed.write_text("\n".join(file.name for file in self._in_use))


def _no_rows(schema: pa.Schema) -> str:
    types = {_TEXT: "VARCHAR", _TEXTS: "VARCHAR[]", pa.float64(): "DOUBLE", pa.timestamp("us"): "TIMESTAMP"}
    return "SELECT " + ", ".join(f'NULL::{types[each.type]} AS "{each.name}"' for each in schema) + " WHERE false"
