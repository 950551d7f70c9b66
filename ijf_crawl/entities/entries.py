"""How a record appears on the timeline of each organization that it names."""

from collections.abc import Container
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

from ijf_crawl.warehouse import quoted
from ijf_crawl.warehouse.models.catalogue import STEPS

_MONEY = "amount, amount_text, currency, amount_to_sum, not_summed"
_NO_MONEY = "NULL, NULL, NULL, NULL, NULL"


class _Part(NamedTuple):
    """The rows of one relation on a timeline. `kind` and `about` are SQL."""

    db: str
    relation: str
    kind: str
    about: str
    #: For each role, which is a column, the column that names the other side.
    roles: dict[str, str]
    money: str = _MONEY
    #: SQL for a list of more sides, each with its `role`, `name` and `other_side`.
    more_sides: str = "[]"


_PARTS = [
    _Part(
        "lob",
        "lobbying",
        "'lobbying ' || kind",
        "array_to_string(subjects, '; ')",
        {"client": "array_to_string(lobbied, '; ')", "firm": "client"},
        _NO_MONEY,
        "[{'role': 'institution', 'name': name, 'other_side': client} FOR name IN list_distinct(institutions)]",
    ),
    _Part("pro", "contracts", "'contract ' || kind", "title", {"supplier": "buyer", "buyer": "supplier"}),
    _Part("pro", "payments", "'payment'", "category", {"supplier": "buyer", "buyer": "supplier"}),
    _Part("gra", "grants", "'grant'", "coalesce(title, program)", {"recipient": "funder", "funder": "recipient"}),
    _Part("exp", "expenses", "'expense'", "purpose", {"supplier": "organization", "organization": "supplier"}),
    _Part(
        "don",
        "donations",
        "'donation'",
        "election",
        {"donor": "coalesce(recipient, party)", "recipient": "donor", "party": "donor"},
    ),
    _Part(
        "cha",
        "(SELECT *, fields ->> 'name' AS charity, rdate::DATE AS date FROM records)",
        "'charity status'",
        "fields ->> 'status'",
        {"charity": "NULL"},
        _NO_MONEY,
    ),
]
#: The roles that the parts show. For any other, the timeline shows the record itself.
_SHOWN = {(part.db, role) for part in _PARTS for role in part.roles} | {("lob", "institution")}
_OF_OTHER_RECORDS = f"""
    SELECT
        rdate::DATE AS date, 'record', role, name, NULL,
        coalesce(fields ->> 'title', fields ->> 'subject', fields ->> 'person', fields ->> 'name'),
        {_NO_MONEY}, db, s, rid, source_url, removed_at
    FROM records JOIN own USING (db, s, rid)
    WHERE db || ' ' || role NOT IN ({", ".join(quoted(f"{db} {role}") for db, role in sorted(_SHOWN))})
"""


class Entry(NamedTuple):
    """A row of a timeline."""

    date: date | None
    kind: str
    role: str
    #: As this record spells it.
    name: str
    other_side: str | None
    about: str | None
    amount: Decimal | None
    amount_text: str | None
    currency: str | None
    amount_to_sum: Decimal | None
    not_summed: str | None
    db: str
    s: str
    rid: str
    source_url: str
    removed_at: datetime | None


_TYPES = {"date": "DATE", "amount": "DECIMAL(18, 2)", "amount_to_sum": "DECIMAL(18, 2)", "removed_at": "TIMESTAMP"}
_TYPED = ", ".join(f"{name}::{_TYPES.get(name, 'VARCHAR')} AS {name}" for name in Entry._fields)
NO_ENTRIES = f"SELECT {_TYPED} FROM (SELECT {', '.join(f'NULL AS {name}' for name in Entry._fields)}) WHERE false"


def of_database(db: str, steps: Container[str]) -> str:
    """A query for all of its entries. A bundled model is among the `steps` if a user's own has taken its name."""
    of_parts = [
        _entries_of(part, f"{STEPS}.{part.relation}" if part.relation in steps else part.relation)
        for part in _PARTS
        if part.db == db
    ]
    return f"""
        WITH own AS (FROM stored.mentions WHERE db = {quoted(db)})
        SELECT {_TYPED}
        FROM ({" UNION ALL ".join([f"{_OF_OTHER_RECORDS} AND db = {quoted(db)}", *of_parts])})
            AS _({", ".join(Entry._fields)})
    """


def _entries_of(part: _Part, relation: str) -> str:
    sides = ", ".join(
        f"{{'role': {quoted(role)}, 'name': {role}, 'other_side': ({other})::VARCHAR}}"
        for role, other in part.roles.items()
    )
    return f"""
        SELECT
            date, {part.kind}, side.role, side.name, side.other_side, {part.about}, {part.money},
            db, s, rid, source_url, removed_at
        FROM (
            SELECT *, unnest(list_concat([{sides}], {part.more_sides})) AS side FROM {relation}
            WHERE db = {quoted(part.db)}
        ) AS entry
        SEMI JOIN own ON own.db = entry.db AND own.s = entry.s AND own.rid = entry.rid
            AND own.role = side.role AND own.name = side.name
    """
