"""Finds the organization that a name or an id stands for."""

from collections.abc import Iterable
from typing import NamedTuple

from ijf_crawl.display import one_line
from ijf_crawl.errors import UsageError
from ijf_crawl.names.cores import unspaced
from ijf_crawl.names.keys import key_id, name_key, plain
from ijf_crawl.names.matching import match
from ijf_crawl.names.reading import read
from ijf_crawl.warehouse import Connection

_KNOWN = """
    SELECT name, org_id FROM stored.names
    WHERE name = $text OR spelling = $spelling OR name_key = $key OR org_id = $id OR list_contains(ids, $id)
    ORDER BY name <> $text, org_id <> $id, spelling <> $spelling, first_fetched, name LIMIT 1
"""
#: The names that a rule could join to a new one begin like one of its parts, or name it as one of theirs.
_NEAR = """
    SELECT name, org_id FROM stored.names
    WHERE list_has_any(others, $cores) OR list_bool_or(list_transform(
        $unspaced, lambda part: core[1] = part[1] AND jaro_winkler_similarity(replace(core, ' ', ''), part) > 0.85
    ))
    ORDER BY first_fetched, name
"""


class Named(NamedTuple):
    #: As a record has it.
    name: str
    org_id: str


def find(connection: Connection, text: str) -> Named | None:
    """By any id that the organization has had, by one of its names, or by a name that the rules would join to it."""
    asked = {"text": text, "spelling": plain(text), "key": name_key(text), "id": text.strip().lower()}
    if row := connection.execute(_KNOWN, asked).fetchone():
        return Named(*row)
    reading = read(text)
    cores = [reading.core, *reading.others]
    near = dict(connection.execute(_NEAR, {"cores": cores, "unspaced": [*map(unspaced, cores)]}).fetchall())
    *others, own = match({name: read(name) for name in near} | {text: reading})
    return next((Named(each.name, near[each.name]) for each in others if each.org_id == own.org_id), None)


def resolve(connection: Connection, text: str) -> Named:
    """As `find`, but an unknown name is an error that offers the nearest."""
    if found := find(connection, text):
        return found
    nearest = connection.execute(
        """
        SELECT min(name) FROM stored.names
        WHERE contains(' ' || name_key || ' ', ' ' || $key || ' ') OR jaro_winkler_similarity(name_key, $key) > 0.9
        GROUP BY org_id ORDER BY max(jaro_winkler_similarity(name_key, $key)) DESC, 1 LIMIT 5
        """,
        {"key": name_key(text)},
    ).fetchall()
    offer = "; ".join(one_line(name) for (name,) in nearest)
    advice = f"The nearest names are: {offer}" if nearest else "Try `pipe search` with a word of its name."
    raise UsageError(f"No record names the organization {one_line(text)!r}. {advice}")


def org_ids(connection: Connection, names: Iterable[str]) -> dict[str, str]:
    """The id for each name. One that matches nothing stored gets the id that it will have if it turns up."""
    names = list(names)
    stored = "SELECT name, org_id FROM stored.names WHERE name IN (SELECT unnest(?::VARCHAR[]))"
    ids = dict(connection.execute(stored, [names]).fetchall())
    for name in set(names) - ids.keys():
        ids[name] = found.org_id if (found := find(connection, name)) else key_id(name_key(name))
    return ids


def org_id(connection: Connection, name: str) -> str:
    return org_ids(connection, [name])[name]
