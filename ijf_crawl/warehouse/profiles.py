"""What the records say of one organization. Every function takes an `org_id` that `organizations.resolve` gave."""

from collections import defaultdict
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

from ijf_crawl.names.suggestions import Suggestion
from ijf_crawl.store import judgements
from ijf_crawl.store.judgements import Judgement
from ijf_crawl.store.root import Root
from ijf_crawl.warehouse.models import quoted
from ijf_crawl.warehouse.organizations import Named
from ijf_crawl.warehouse.session import Connection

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


_PARTS = [
    _Part(
        "lob",
        "lobbying",
        "'lobbying ' || kind",
        "array_to_string(subjects, '; ')",
        {"client": "array_to_string(lobbied, '; ')", "firm": "client"},
        _NO_MONEY,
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


class Total(NamedTuple):
    kind: str
    role: str
    entries: int
    #: In Canadian dollars. None if no entry has an amount that is safe to sum.
    total: Decimal | None
    #: The entries that state an amount which is not in the total.
    left_out: int


class Spelling(NamedTuple):
    name: str
    records: int
    joined_to: str | None
    reason: str | None


def timeline(connection: Connection, org_id: str) -> list[Entry]:
    """Latest first. A record in which the organization has two roles has an entry for each."""
    held = set(connection.execute("SELECT DISTINCT db, role FROM mentions WHERE org_id = ?", [org_id]).fetchall())
    selects = []
    for part in _PARTS:
        sides = [
            f"{{'role': {quoted(role)}, 'name': {role}, 'other_side': ({other})::VARCHAR}}"
            for role, other in part.roles.items()
            if (part.db, role) in held
        ]
        if sides:
            selects.append(f"""
                SELECT
                    date, {part.kind}, side.role, side.name, side.other_side, {part.about}, {part.money},
                    db, s, rid, source_url, removed_at
                FROM (SELECT *, unnest([{", ".join(sides)}]) AS side FROM {part.relation} WHERE db = '{part.db}') AS entry
                SEMI JOIN own ON (own.db, own.s, own.rid, own.role, own.name) = (entry.db, entry.s, entry.rid, side.role, side.name)
            """)
    if not selects:
        return []
    query = f"WITH own AS (FROM mentions WHERE org_id = ?) FROM ({' UNION ALL '.join(selects)})"
    return [Entry(*row) for row in connection.execute(f"{query} ORDER BY date DESC, s, rid, 3, 4", [org_id]).fetchall()]


def totals(entries: list[Entry]) -> list[Total]:
    """For each kind and role. They overlap, as a payment may be for a contract, so they are not to be added up."""
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.kind, entry.role].append(entry)
    found = []
    for (kind, role), group in sorted(groups.items()):
        summed = [each.amount_to_sum for each in group if each.amount_to_sum is not None]
        left_out = sum(each.amount_to_sum is None and bool(each.amount or each.amount_text) for each in group)
        found.append(Total(kind, role, len(group), sum(summed, Decimal()) if summed else None, left_out))
    return found


def spellings(connection: Connection, org_id: str) -> list[Spelling]:
    """The most used first. One that only an earlier version of a record holds has no records."""
    query = """
        WITH used AS (SELECT name, count(DISTINCT (db, s, rid)) AS records FROM mentions WHERE org_id = $id GROUP BY name)
        SELECT name, coalesce(records, 0), joined_to, reason FROM organization_names LEFT JOIN used USING (name)
        WHERE org_id = $id ORDER BY 2 DESC, first_fetched, name
    """
    return [Spelling(*row) for row in connection.execute(query, {"id": org_id}).fetchall()]


def joint_ventures(connection: Connection, org_id: str) -> list[Named]:
    """Those of which it is a member. Their records are not on its timeline."""
    query = "SELECT min(name), org_id FROM organization_names WHERE list_contains(members, ?) GROUP BY ALL ORDER BY 1"
    return [Named(*row) for row in connection.execute(query, [org_id]).fetchall()]


def members(connection: Connection, org_id: str) -> list[Named]:
    query = """
        SELECT arg_min(name, (first_fetched, name)), org_id FROM organization_names
        WHERE org_id IN (SELECT unnest(members) FROM organization_names WHERE org_id = ?) GROUP BY ALL ORDER BY 1
    """
    return [Named(*row) for row in connection.execute(query, [org_id]).fetchall()]


def suggestions(connection: Connection, org_id: str | None = None) -> list[Suggestion]:
    """The likeliest first, for one organization or for all."""
    query = """
        FROM organization_suggestions WHERE $id::VARCHAR IS NULL OR $id IN (org_id, other_org_id)
        ORDER BY score DESC, name, other_name
    """
    return [Suggestion(*row) for row in connection.execute(query, {"id": org_id}).fetchall()]


def decisions(root: Root, known: list[Spelling]) -> list[Judgement]:
    """Those that stand on any of these spellings."""
    names = {each.name for each in known}
    return [each for each in judgements.standing(root) if {each.name, each.other_name} & names]
