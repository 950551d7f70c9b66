"""What the records say of one organization. Every function takes an `org_id` that `organizations.resolve` gave."""

from collections import defaultdict
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

from ijf_crawl.names.keys import name_key
from ijf_crawl.names.suggestions import Suggestion
from ijf_crawl.store import judgements
from ijf_crawl.store.judgements import Judgement
from ijf_crawl.store.root import Root
from ijf_crawl.warehouse import excerpts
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
    #: SQL for a list of more sides, each with its `role`, `name` and `other_side`.
    more_sides: str = "[]"

    @property
    def model(self) -> str:
        """The relation is a model, or a query on `records`."""
        return self.relation if self.relation.isidentifier() else "records"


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
    FROM {excerpts.relation("records")} JOIN own USING (db, s, rid)
    WHERE db || ' ' || role NOT IN ({", ".join(quoted(f"{db} {role}") for db, role in sorted(_SHOWN))})
"""
#: The federal award notices, and the disclosure that repeats them.
_NOTICES, _DISCLOSED = "fd", "pd"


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
    #: As `db/s`.
    source: str = ""
    #: The part of `total` that is our even split of awards to several suppliers. No source states it.
    estimated: Decimal = Decimal()


class Spelling(NamedTuple):
    name: str
    records: int
    joined_to: str | None
    reason: str | None


def timeline(connection: Connection, org_id: str) -> list[Entry]:
    """Latest first. A record in which the organization has two roles has an entry for each, but a gift has one."""
    held = connection.execute("SELECT DISTINCT db FROM mentions WHERE org_id = ?", [org_id]).fetchall()
    parts = [part for part in _PARTS if (part.db,) in held]
    query = f"""
        WITH own AS MATERIALIZED (SELECT db, s, rid, role, name FROM mentions WHERE org_id = ?),
        {excerpts.definitions("own", [part.model for part in parts])}
        FROM ({" UNION ALL ".join([_OF_OTHER_RECORDS, *map(_entries_of, parts)])})
        ORDER BY date DESC, s, rid, 3, 4
    """
    entries = [Entry(*row) for row in connection.execute(query, [org_id]).fetchall()]
    received = {(each.s, each.rid) for each in entries if (each.db, each.role) == ("don", "recipient")}
    return _counted_once(
        [each for each in entries if (each.db, each.role) != ("don", "party") or (each.s, each.rid) not in received]
    )


def _entries_of(part: _Part) -> str:
    sides = ", ".join(
        f"{{'role': {quoted(role)}, 'name': {role}, 'other_side': ({other})::VARCHAR}}"
        for role, other in part.roles.items()
    )
    rows = part.relation.replace(part.model, excerpts.relation(part.model))
    return f"""
        SELECT
            date, {part.kind}, side.role, side.name, side.other_side, {part.about}, {part.money},
            db, s, rid, source_url, removed_at
        FROM (
            SELECT *, unnest(list_concat([{sides}], {part.more_sides})) AS side FROM {rows}
        ) AS entry
        SEMI JOIN own ON own.db = entry.db AND own.s = entry.s AND own.rid = entry.rid
            AND own.role = side.role AND own.name = side.name
    """


def _counted_once(entries: list[Entry]) -> list[Entry]:
    """Leaves out of sums what another source seems to have too, perhaps under another spelling."""
    counting: dict[tuple[object, ...], str] = {}
    for entry in sorted(entries, key=lambda entry: (entry.s != _DISCLOSED, entry.s)):
        for likeness in _likenesses(entry):
            counting.setdefault(likeness, entry.s)

    def judged(entry: Entry) -> Entry:
        if others := {counting[likeness] for likeness in _likenesses(entry)} - {entry.s}:
            return entry._replace(amount_to_sum=None, not_summed=f"probably also in {entry.db}/{min(others)}")
        return entry

    return [*map(judged, entries)] if len({entry.s for entry in entries}) > 1 else entries


def _likenesses(entry: Entry) -> list[tuple[object, ...]]:
    """Entries that share one of these are taken for one transaction."""
    if entry.amount_to_sum is None or entry.date is None:
        return []
    # Sources spell a government's name in many ways. A payer pays many, so there the other side must agree too.
    is_paid = entry.db != "don" and entry.role in ("supplier", "recipient")
    day = (entry.kind, entry.role, entry.date, None if is_paid else name_key(entry.other_side or ""))
    # The disclosure restates a contract's value at each amendment, and its notice may not.
    is_federal = entry.db == "pro" and entry.s in (_NOTICES, _DISCLOSED)
    return [(*day, entry.amount), *[day] * is_federal]


def totals(entries: list[Entry]) -> list[Total]:
    """For each kind, role and source. They may overlap, as a payment may be for a contract."""
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.kind, entry.role, f"{entry.db}/{entry.s}"].append(entry)
    found = []
    for (kind, role, source), group in sorted(groups.items()):
        summed = [(each.amount_to_sum, each.amount) for each in group if each.amount_to_sum is not None]
        left_out = sum(each.amount_to_sum is None and bool(each.amount or each.amount_text) for each in group)
        total = sum((part for part, _ in summed), Decimal()) if summed else None
        estimated = sum((part for part, whole in summed if part != whole), Decimal())
        found.append(Total(kind, role, len(group), total, left_out, source, estimated))
    return found


def spellings(connection: Connection, org_id: str) -> list[Spelling]:
    """The most used first. One that only an earlier version of a record holds has no records."""
    query = """
        WITH used AS (
            SELECT name, count(DISTINCT (db, s, rid)) AS records FROM mentions WHERE org_id = $id GROUP BY name
        )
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
