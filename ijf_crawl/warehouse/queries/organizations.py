"""Looks names up among all that any version of a record has held."""

import json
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
    """The `org_id` that `by_name_or_id` gives for each of these names, in one query however many they are."""
    query = """
        WITH asked AS (SELECT unnest($forms::JSON::STRUCT(text VARCHAR, rank INT, form VARCHAR)[], recursive := true)),
        known AS (
            SELECT unnest([0, 2, 3]) AS rank, unnest([name, spelling, name_key]) AS form, org_id, first_fetched, name
            FROM stored.names
            UNION ALL SELECT 1, org_id, org_id, first_fetched, name FROM stored.names WHERE $has_ids
            UNION ALL SELECT 4, unnest(ids), org_id, first_fetched, name FROM stored.names WHERE $has_ids
        )
        SELECT text, arg_min(org_id, (rank, first_fetched, name)) FROM asked JOIN known USING (rank, form) GROUP BY text
    """
    forms = [
        {"text": name, "rank": rank, "form": form}
        for name in names
        for rank, form in enumerate([name, name.strip().lower(), plain(name), name_key(name), name.strip().lower()])
    ]
    asked = {"forms": json.dumps(forms), "has_ids": any("org-" in name.lower() for name in names)}
    return dict(connection.execute(query, asked).fetchall()) if names else {}


def near_any(connection: Connection, cores: list[str]) -> list[tuple[Named, list[str]]]:
    """As `near_cores`, for thousands, and with the cores that each name is near.

    Only names that begin alike, or that differ only in how they begin, are compared.
    """
    query = """
        WITH asked AS (SELECT core, replace(core, ' ', '') AS part FROM (SELECT unnest(?::JSON::VARCHAR[]) AS core)),
        known AS MATERIALIZED (SELECT name, others, replace(core, ' ', '') AS own FROM stored.names),
        alike AS (
            SELECT name, core, own, part FROM known JOIN asked ON own[:3] = part[:3]
            UNION ALL
            SELECT name, core, own, part
            FROM (SELECT *, own[1] || unnest([own[4:], own[5:], own[6:]]) AS rest FROM known)
            JOIN (SELECT *, part[1] || part[5:] AS rest FROM asked WHERE length(part) > 4) USING (rest)
        ),
        near AS (
            SELECT name, core FROM alike
            WHERE CASE
                WHEN starts_with(own, part) OR starts_with(part, own) THEN abs(length(own) - length(part)) <= 10
                -- Two slips count only if they bring no new letter.
                WHEN abs(length(own) - length(part)) <= 2 AND jaro_similarity(own, part) > 0.8
                    THEN levenshtein(own, part) <= CASE WHEN '' IN (trim(own, part), trim(part, own)) THEN 4 ELSE 1 END
            END
            UNION SELECT name, core FROM known JOIN asked
                ON regexp_replace(own, '(of|du)?canada', '') = regexp_replace(part, '(of|du)?canada', '')
            UNION SELECT name, core FROM (SELECT name, unnest(others) AS core FROM known) JOIN asked USING (core)
        )
        SELECT name, org_id, cores
        FROM stored.names JOIN (SELECT name, list(core) AS cores FROM near GROUP BY name) USING (name)
        ORDER BY first_fetched, name
    """
    rows = connection.execute(query, [json.dumps([*filter(None, cores)])]).fetchall()
    return [(Named(name, org_id), near) for name, org_id, near in rows]


def keys_and_cores(connection: Connection) -> dict[str, tuple[str, str]]:
    """By name."""
    return dict(connection.sql("SELECT name, (name_key, core) FROM stored.names").fetchall())
