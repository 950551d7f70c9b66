"""Looks names up among all that any version of a record has held."""

from typing import NamedTuple

from ijf_crawl.names.cores import unspaced
from ijf_crawl.names.keys import name_key, plain, search_key
from ijf_crawl.warehouse.session import Connection

_MOST_NEAREST = 5


class Named(NamedTuple):
    #: As a record has it.
    name: str
    org_id: str


def by_name_or_id(connection: Connection, text: str) -> Named | None:
    """By a name, its spelling or its key, or by any id that the organization has had."""
    query = """
        SELECT name, org_id FROM stored.names
        WHERE name = $text OR spelling = $spelling OR name_key = $key OR org_id = $id OR list_contains(ids, $id)
        ORDER BY name <> $text, org_id <> $id, spelling <> $spelling, first_fetched, name LIMIT 1
    """
    asked = {"text": text, "spelling": plain(text), "key": name_key(text), "id": text.strip().lower()}
    return next(map(Named._make, connection.execute(query, asked).fetchall()), None)


def by_search_key(connection: Connection, text: str) -> Named | None:
    """Finds Ørsted for Orsted, though no rule joins the two."""
    query = "SELECT name, org_id FROM stored.names WHERE search_key = ? ORDER BY first_fetched, name LIMIT 1"
    return next(map(Named._make, connection.execute(query, [search_key(name_key(text))]).fetchall()), None)


def near_cores(connection: Connection, cores: list[str]) -> list[Named]:
    """The names that a rule could join to a new one: they begin like one of its cores, or give it. The oldest first."""
    query = """
        SELECT name, org_id FROM stored.names
        WHERE list_has_any(others, $cores) OR list_bool_or(list_transform(
            $unspaced, lambda part: core[1] = part[1] AND jaro_winkler_similarity(replace(core, ' ', ''), part) > 0.85
        ))
        ORDER BY first_fetched, name
    """
    rows = connection.execute(query, {"cores": cores, "unspaced": [*map(unspaced, cores)]}).fetchall()
    return [Named(*row) for row in rows]


def nearest(connection: Connection, text: str) -> list[str]:
    """A name of each of the few organizations that a person may have meant."""
    query = f"""
        SELECT min(name) FROM stored.names
        WHERE contains(' ' || search_key || ' ', ' ' || $key || ' ') OR jaro_winkler_similarity(search_key, $key) > 0.9
        GROUP BY org_id ORDER BY max(jaro_winkler_similarity(search_key, $key)) DESC, 1 LIMIT {_MOST_NEAREST}
    """
    return [name for (name,) in connection.execute(query, {"key": search_key(name_key(text))}).fetchall()]


def stored_ids(connection: Connection, names: list[str]) -> dict[str, str]:
    """The `org_id` of each of these names that is stored exactly so."""
    query = "SELECT name, org_id FROM stored.names WHERE name IN (SELECT unnest(?::VARCHAR[]))"
    return dict(connection.execute(query, [names]).fetchall()) if names else {}
