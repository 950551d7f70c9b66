"""Keeps every organization's timeline in files sorted by name, so that a page of one reads only that one's rows.

Whether an amount counts depends on other records, so working out one timeline alone would read them all.
The files hold names and not ids, so a decision on two names changes none of them.
"""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from ijf_crawl.entities import entries
from ijf_crawl.entities.entries import Entry
from ijf_crawl.exports.export import Relation
from ijf_crawl.warehouse import Connection, quoted, rows_of
from ijf_crawl.warehouse.models import roles
from ijf_crawl.warehouse.models.catalogue import STEPS
from ijf_crawl.warehouse.queries.questions import between
from ijf_crawl.warehouse.tables import sorted_copies

_IS_LEFT_OUT = "amount_to_sum IS NULL AND (coalesce(amount, 0) <> 0 OR coalesce(amount_text, '') <> '')"
#: The federal award notices, and the disclosure that repeats them.
_NOTICES, _DISCLOSED = "fd", "pd"
#: The entries that another source seems to have too, perhaps under another spelling. The disclosure restates a
#: contract's value at each amendment and its notice may not, so between those two the amounts need not agree.
_REPEATS = f"""
    CREATE OR REPLACE TEMPORARY TABLE repeats AS
    SELECT db, number, 'probably also in ' || db || '/' || min(counted_in) AS reason
    FROM (
        SELECT db, s, number, arg_min(s, (s <> '{_DISCLOSED}', s)) OVER alike AS counted_in
        FROM (
            SELECT db, s, number, kind, role, date, other_key, unnest(
                CASE WHEN db = 'pro' AND s IN ('{_NOTICES}', '{_DISCLOSED}') THEN [amount, NULL] ELSE [amount] END
            ) AS amount
            FROM {{own}} WHERE amount_to_sum IS NOT NULL AND date IS NOT NULL
        )
        WINDOW alike AS (PARTITION BY kind, role, date, other_key, amount)
    )
    WHERE counted_in <> s GROUP BY db, number
"""
#: Sources spell a government's name in many ways. A payer pays many, so there the other side must agree too.
_OTHER_KEY = """CASE
    WHEN amount_to_sum IS NOT NULL AND NOT (db <> 'don' AND role IN ('supplier', 'recipient'))
    THEN coalesce(name_key(other_side), '')
END"""


@dataclass(frozen=True)
class EntryFilter:
    kind: str | None = None
    role: str | None = None
    source: str | None = None
    first: date | None = None
    last: date | None = None
    #: True for the entries that are in a total, and False for those whose amount is left out of it.
    is_summed: bool | None = None
    #: One spelling.
    name: str | None = None


class Total(NamedTuple):
    kind: str
    role: str
    entries: int
    #: In Canadian dollars. None if no entry has an amount that is safe to sum.
    total: Decimal | None
    #: The entries that state an amount which is not in the total.
    left_out: int
    #: As `db/s`.
    source: str
    #: The part of `total` that is our even split of awards to several suppliers. No source states it.
    estimated: Decimal


class Day(NamedTuple):
    kind: str
    role: str
    source: str
    date: date | None
    entries: int
    total: Decimal | None
    left_out: int
    estimated: Decimal


def update(connection: Connection, warehouse: Path, org_id: str | None = None) -> list[Path]:
    """Gives the files of all databases, or of those that name one organization. It writes any that has new crawls."""
    steps = connection.execute("SELECT view_name FROM duckdb_views() WHERE schema_name = ?", [STEPS]).fetchall()
    mentions = f"mentions WHERE org_id = {quoted(org_id)}" if org_id else "stored.mentions"
    files = []
    for (db,) in connection.sql(f"SELECT DISTINCT db FROM {mentions}").fetchall():
        select = f"""
            SELECT md5_number_lower(name) AS name_hash, row_number() OVER () AS number, {_OTHER_KEY} AS other_key, *
            FROM ({entries.of_database(db, [name for (name,) in steps])}) ORDER BY name_hash, date DESC
        """
        files.append(sorted_copies.kept(connection, warehouse, f"timelines_{db}", select, db, rules=roles.named(db)))
    return files


class Timeline:
    """Of one organization. A record in which it has two roles has an entry for each, but a gift has one.

    A connection serves one at a time.
    """

    def __init__(self, connection: Connection, files: list[Path], org_id: str) -> None:
        self._connection, self._rows = connection, f"({entries.NO_ENTRIES})"
        query = "SELECT md5_number_lower(name) FROM stored.names WHERE org_id = ?"
        hashes = ", ".join(f"{each}::UBIGINT" for (each,) in connection.execute(query, [org_id]).fetchall())
        if files and hashes:
            self._rows = self._counted_once(f"(FROM {rows_of(files)} WHERE name_hash IN ({hashes}))")

    def days(self) -> list[Day]:
        query = f"""
            SELECT
                kind, role, db || '/' || s, date, entries, total, left_out, coalesce(estimated, 0)
            FROM (
                SELECT
                    kind, role, db, s, date, count(*) AS entries, sum(amount_to_sum) AS total,
                    count(*) FILTER ({_IS_LEFT_OUT}) AS left_out,
                    sum(amount_to_sum) FILTER (amount_to_sum IS DISTINCT FROM amount) AS estimated
                FROM {self._rows} GROUP BY ALL
            )
            ORDER BY ALL
        """
        return [Day(*row) for row in self._connection.sql(query).fetchall()]

    def count(self, wanted: EntryFilter) -> tuple[int, Decimal | None]:
        """The entries, and the sum of those that are safe to sum."""
        ((count, total),) = self._filtered(wanted).aggregate("count(*), sum(amount_to_sum)").fetchall()
        return count, total

    def relation(self, wanted: EntryFilter) -> Relation:
        """The latest first."""
        return self._filtered(wanted).select(*Entry._fields).order("date DESC, s, rid, role, name, other_side, amount")

    def page(self, wanted: EntryFilter, size: int, offset: int) -> list[Entry]:
        return [Entry(*row) for row in self.relation(wanted).limit(size, offset).fetchall()]

    def _counted_once(self, own: str) -> str:
        held = self._connection.sql(f"SELECT DISTINCT db, s, role FROM {own}").fetchall()
        if {("don", "party"), ("don", "recipient")} <= {(db, role) for db, _, role in held}:
            own = f"""(
                FROM {own} ANTI JOIN (
                    SELECT db, s, rid, 'party' AS role FROM {own} WHERE db = 'don' AND role = 'recipient'
                ) USING (db, s, rid, role)
            )"""
        if len({(db, role) for db, _, role in held}) == len(held):
            return own
        self._connection.execute(_REPEATS.replace("{own}", own))
        return f"""(
            SELECT * REPLACE (
                CASE WHEN reason IS NULL THEN amount_to_sum END AS amount_to_sum,
                coalesce(reason, not_summed) AS not_summed
            )
            FROM {own} LEFT JOIN repeats USING (db, number)
        )"""

    def _filtered(self, wanted: EntryFilter) -> Relation:
        equal = {"kind": wanted.kind, "role": wanted.role, "db || '/' || s": wanted.source, "name": wanted.name}
        tests = [f"{column} = {quoted(value)}" for column, value in equal.items() if value]
        tests += {True: ["amount_to_sum IS NOT NULL"], False: [_IS_LEFT_OUT], None: []}[wanted.is_summed]
        tests.append(between("date", wanted.first, wanted.last))
        return self._connection.sql(f"FROM {self._rows} WHERE {' AND '.join(tests)}")


def by_lane(days: list[Day]) -> dict[tuple[str, str, str], list[Day]]:
    """By kind, role and source, from days in order."""
    return {key: list(group) for key, group in groupby(days, lambda day: (day.kind, day.role, day.source))}


def sum_of(days: list[Day]) -> Decimal | None:
    sums = [day.total for day in days if day.total is not None]
    return sum(sums, Decimal()) if sums else None


def totals(days: list[Day]) -> list[Total]:
    """For each kind, role and source. They may overlap, as a payment may be for a contract."""
    found = []
    for (kind, role, source), group in by_lane(days).items():
        count, left_out = sum(day.entries for day in group), sum(day.left_out for day in group)
        estimated = sum((day.estimated for day in group), Decimal())
        found.append(Total(kind, role, count, sum_of(group), left_out, source, estimated))
    return found
