"""Says, in SQL, which organizations a record's fields name. The field names mean the same in every source."""

import json

from ijf_crawl.names import people
from ijf_crawl.warehouse.sql import quoted

#: Fields that name an organization. Each is its own role.
_PLAIN = ("supplier", "buyer", "client", "firm", "funder", "organization", "department", "institution")
#: For each field that is a list of objects, the roles in its items.
_LISTS = {"awards": ("supplier", "buyer"), "agreements": ("recipient", "funder")}
_TEXTS = (*_PLAIN, "name", "party", "donor", "donor_type", "recipient", "recipient_type")
_STRUCTURE = dict.fromkeys(_TEXTS, "VARCHAR") | {
    "institutions": ["VARCHAR"],
    **{field: [dict.fromkeys((*roles, "recipient_type"), "VARCHAR")] for field, roles in _LISTS.items()},
}
_ORGANIZATION_TYPE = "(?i)organi[sz]|corporat|compan|business|union|associat|part(y|ies)|government|profit|morale"
_PERSON_TYPE = "(?i)^p$|individu|person|candida|contestant|particulier"


def named(rows: str) -> str:
    """Each of `rows`, which have `db` and `fields`, once for each distinct `role` and `name` in it."""
    pairs = [_pair(role, "said") for role in (*_PLAIN, "party", "donor", "recipient")]
    pairs.append("{'role': 'charity', 'name': CASE WHEN db = 'cha' THEN said.name END}")
    lists = [f"[{', '.join(pairs)}]", "[{'role': 'institution', 'name': item} FOR item IN said.institutions]"]
    lists += [f"[{_pair(role, 'item')} FOR item IN said.{field}]" for field, roles in _LISTS.items() for role in roles]
    # A list or an object where a name should be is read as its JSON.
    is_name = """pair.name IS NOT NULL AND NOT (starts_with(pair.name, '["') OR starts_with(pair.name, '{"'))"""
    stated = f"list_distinct([pair FOR pair IN list_concat({', '.join(lists)}) IF {is_name}])"
    parsed = f"SELECT *, from_json(fields, {quoted(json.dumps(_STRUCTURE))}) AS said FROM {rows}"
    return f"SELECT *, unnest({stated}, recursive := true) FROM ({parsed})"


def _pair(role: str, holder: str) -> str:
    name = f"{holder}.{role}"
    organization, person = (
        f"regexp_matches(strip_accents(lower({name})), {quoted(pattern)})"
        for pattern in (people.ORGANIZATION, people.PERSON)
    )
    if role == "party":
        name = f"CASE WHEN {organization} THEN {name} WHEN NOT {person} THEN {name} END"
    elif role in ("donor", "recipient"):
        # Where no type is stated, a grant goes to an organization more often than not, and a gift comes from a person.
        kind = f"{holder}.{role}_type"
        name = f"""CASE
            WHEN {name} IS NULL THEN NULL
            WHEN regexp_matches({kind}, {quoted(_ORGANIZATION_TYPE)}) THEN {name}
            WHEN regexp_matches({kind}, {quoted(_PERSON_TYPE)}) THEN NULL
            WHEN {organization} THEN {name}
            WHEN db = 'gra' AND NOT {person} THEN {name}
        END"""
    return f"{{'role': {quoted(role)}, 'name': {name}}}"
