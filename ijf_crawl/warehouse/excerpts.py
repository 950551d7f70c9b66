"""Works out `contracts` and the like for a few records, without the rest of a million.

Whether a row counts depends on other records: its amendments, those that share its award, the annual return. A tie
is a value that such records have in common. The models run unchanged, on some records and those tied to them.
"""

import json
from collections.abc import Iterable
from functools import cache

from ijf_crawl.warehouse import models
from ijf_crawl.warehouse.models import Model, quoted

_ENTRY = dict.fromkeys(("supplier", "awarded", "procurement_id"), "VARCHAR")
_STRUCTURE = _ENTRY | dict.fromkeys(("competition", "recipient", "election", "period", "former_rid"), "VARCHAR")
_OF_AN_AWARD = r"""[
    'contract ' || nullif(upper(entry.procurement_id), ''),
    'day ' || regexp_replace(strip_accents(lower(entry.supplier)), '[^\pL\pN]+', '', 'g')
        || coalesce(TRY_CAST(entry.awarded AS DATE), rdate::DATE, 'infinity')
]"""
_ENTRIES = "list_prepend({" + ", ".join(f"'{name}': said.{name}" for name in _ENTRY) + "}, said.awards)"
_COMPETITION = "'competition ' || coalesce(nullif(said.competition, ''), rid)"
_OF_A_PROCUREMENT = f"list_prepend({_COMPETITION}, flatten([{_OF_AN_AWARD} FOR entry IN {_ENTRIES}]))"
_RETURN = "'return ' || said.recipient || year(coalesce(TRY_CAST(said.period AS DATE), rdate::DATE))"
#: By database: the ties by which a record depends on others, and those by which others depend on it.
TIES = {
    "pro": (_OF_A_PROCUREMENT, _OF_A_PROCUREMENT),
    "don": (
        f"[CASE WHEN said.election ILIKE '%quarter%' THEN {_RETURN} END]",
        f"[CASE WHEN said.election ILIKE 'annual%' THEN {_RETURN} END]",
    ),
    "lob": ("['id ' || rid]", "['id ' || said.former_rid]"),
}
#: A share depends on the others in its competition, and whether they count depends on their amendments.
_HOPS = 2


def ties(db: str, rows: str) -> str:
    """Each of `rows`, once for each `tie`, with whether it `needs` or `offers` that."""
    needs, offers = TIES[db]
    parsed = f"SELECT *, from_json(fields, {quoted(json.dumps(_STRUCTURE | {'awards': [_ENTRY]}))}) AS said FROM {rows}"
    return f"""
        SELECT db, s, rid, generation, md5_number_lower(text) AS tie, text IN needed AS needs, text IN offered AS offers
        FROM (
            SELECT *, unnest(list_distinct(list_concat(needed, offered))) AS text
            FROM (SELECT *, {needs} AS needed, {offers} AS offered FROM ({parsed}))
        )
    """


def relation(name: str) -> str:
    """What a bundled model is called after `definitions`."""
    return f'"excerpt of {name}"'


def definitions(wanted: str, names: Iterable[str]) -> str:
    """The body of a WITH, in which these models are right for the records of `wanted`. Other rows may be wrong."""
    parts = [f"reached_0 AS MATERIALIZED (SELECT DISTINCT db, s, rid FROM {wanted})"]
    for hop in range(_HOPS):
        needed = f"SELECT tie FROM stored.ties SEMI JOIN reached_{hop} USING (db, s, rid) WHERE needs"
        tied = f"SELECT db, s, rid FROM stored.ties WHERE offers AND tie IN ({needed})"
        parts.append(f"reached_{hop + 1} AS MATERIALIZED (FROM reached_{hop} UNION {tied})")
    parts.append(f"{relation('records')} AS MATERIALIZED (FROM records SEMI JOIN reached_{_HOPS} USING (db, s, rid))")
    excerpted = {"records"}
    for model in models.beneath(_bundled(), names, stop_at=excerpted):
        if refs := model.refs & excerpted:
            sql = model.sql
            for ref in refs:
                sql = sql.replace(models.relation_of(ref), relation(ref))
            parts.append(f"{relation(model.name)} AS ({sql}\n)")
            excerpted = excerpted | {model.name}
    return ", ".join(parts)


@cache
def _bundled() -> dict[str, Model]:
    return models.load([], user_models=False)
