"""Keeps every organization's timeline in files sorted by name, so that a page of one reads only that one's rows.

Whether an amount is safe to sum depends on all of a database's records, which is too slow to work out for each page.
The files hold names and not ids, so a decision on two names changes none of them.
"""

import os
import time
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from ijf_crawl import environment
from ijf_crawl.store.root import file_lock
from ijf_crawl.warehouse import session
from ijf_crawl.warehouse.derived import RETIRED_SECONDS, digest
from ijf_crawl.warehouse.export import Relation
from ijf_crawl.warehouse.models import quoted
from ijf_crawl.warehouse.profiles import _PARTS, Entry, Total
from ijf_crawl.warehouse.questions import between
from ijf_crawl.warehouse.session import Connection
from ijf_crawl.warehouse.versions import literal

_IS_LEFT_OUT = "amount_to_sum IS NULL AND (coalesce(amount, 0) <> 0 OR coalesce(amount_text, '') <> '')"
_TYPES = {"date": "DATE", "amount": "DECIMAL(18, 2)", "amount_to_sum": "DECIMAL(18, 2)", "removed_at": "TIMESTAMP"}
_TYPED = ", ".join(f"{name}::{_TYPES.get(name, 'VARCHAR')} AS {name}" for name in Entry._fields)
_NO_ENTRIES = f"SELECT {_TYPED} FROM (SELECT {', '.join(f'NULL AS {name}' for name in Entry._fields)}) WHERE false"


@dataclass(frozen=True)
class Wanted:
    kind: str | None = None
    role: str | None = None
    first: date | None = None
    last: date | None = None
    #: True for the entries that are in a total, and False for those whose amount is left out of it.
    is_summed: bool | None = None
    #: One spelling.
    name: str | None = None


class Day(NamedTuple):
    kind: str
    role: str
    date: date | None
    entries: int
    total: Decimal | None
    left_out: int


def update(connection: Connection, warehouse: Path) -> list[Path]:
    """Writes the file of each database that has new crawls, and gives them all."""
    folder, files = warehouse / "timelines", []
    rules = [file.read_text("utf-8") for file in sorted(environment.bundled("dbt_like_sql").rglob("*.sql"))]
    inputs = """
        SELECT db, list(input ORDER BY input) FROM (
            SELECT db, folder AS input FROM stored.generations UNION ALL SELECT db, crawl_id || finished_at FROM crawls
        ) GROUP BY db
    """
    for db, held in connection.sql(inputs).fetchall():
        if select := _entries_of(db):
            files.append(file := folder / f"{db}-{digest(select, rules, held)[:16]}.parquet")
            with file_lock(folder / "write.lock", wait=True):
                if not file.exists():
                    session.write(connection, select, folder / "draft")
                    os.replace(folder / "draft", file)
                file.touch()
    for file in set(folder.glob("*.parquet")) - set(files):
        if time.time() - file.stat().st_mtime > RETIRED_SECONDS:
            file.unlink(missing_ok=True)
    return files


def _entries_of(db: str) -> str | None:
    selects = []
    for part in (part for part in _PARTS if part.db == db):
        sides = ", ".join(
            f"{{'role': {quoted(role)}, 'name': {role}, 'other_side': ({other})::VARCHAR}}"
            for role, other in part.roles.items()
        )
        selects.append(f"""
            SELECT
                date, {part.kind}, side.role, side.name, side.other_side, {part.about}, {part.money},
                db, s, rid, source_url, removed_at
            FROM (SELECT *, unnest([{sides}]) AS side FROM {part.relation} WHERE db = {quoted(db)})
        """)
    if not selects:
        return None
    return f"""
        SELECT md5_number_lower(name) AS name_hash, {_TYPED}
        FROM ({" UNION ALL ".join(selects)}) AS entry({", ".join(Entry._fields)})
        SEMI JOIN (FROM stored.mentions WHERE db = {quoted(db)}) USING (s, rid, role, name)
        ORDER BY name_hash, date DESC
    """


class Timeline:
    """Of one organization. It has the entries of `profiles.timeline`."""

    def __init__(self, connection: Connection, files: list[Path], org_id: str) -> None:
        self._connection = connection
        query = "SELECT md5_number_lower(name) FROM stored.names WHERE org_id = ?"
        hashes = ", ".join(f"{each}::UBIGINT" for (each,) in connection.execute(query, [org_id]).fetchall())
        own = f"FROM {session.rows_of(files)} WHERE name_hash IN ({hashes})"
        self._rows = f"({own if files and hashes else _NO_ENTRIES})"

    def days(self) -> list[Day]:
        query = f"""
            SELECT kind, role, date, count(*), sum(amount_to_sum), count(*) FILTER ({_IS_LEFT_OUT})
            FROM {self._rows} GROUP BY ALL ORDER BY ALL
        """
        return [Day(*row) for row in self._connection.sql(query).fetchall()]

    def count(self, wanted: Wanted) -> tuple[int, Decimal | None]:
        """The entries, and the sum of those that are safe to sum."""
        ((count, total),) = self._filtered(wanted).aggregate("count(*), sum(amount_to_sum)").fetchall()
        return count, total

    def relation(self, wanted: Wanted) -> Relation:
        """The latest first."""
        return self._filtered(wanted).select(*Entry._fields).order("date DESC, s, rid, role, name, other_side, amount")

    def page(self, wanted: Wanted, size: int, offset: int) -> list[Entry]:
        return [Entry(*row) for row in self.relation(wanted).limit(size, offset).fetchall()]

    def _filtered(self, wanted: Wanted) -> Relation:
        equal = {"kind": wanted.kind, "role": wanted.role, "name": wanted.name}
        tests = [f"{column} = {literal(value)}" for column, value in equal.items() if value]
        tests += {True: ["amount_to_sum IS NOT NULL"], False: [_IS_LEFT_OUT], None: []}[wanted.is_summed]
        tests.append(between("date", wanted.first, wanted.last))
        return self._connection.sql(f"FROM {self._rows} WHERE {' AND '.join(tests)}")


def totals(days: list[Day]) -> list[Total]:
    """As `profiles.totals`, from days in order."""
    found = []
    for (kind, role), grouped in groupby(days, lambda day: (day.kind, day.role)):
        group = list(grouped)
        sums = [day.total for day in group if day.total is not None]
        entries, left_out = sum(day.entries for day in group), sum(day.left_out for day in group)
        found.append(Total(kind, role, entries, sum(sums, Decimal()) if sums else None, left_out))
    return found
