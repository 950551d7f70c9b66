"""Finds the organization that a name or an id stands for."""

from collections.abc import Iterable
from itertools import chain

from ijf_crawl.display import one_line
from ijf_crawl.errors import UsageError
from ijf_crawl.names.index import NameIndex
from ijf_crawl.names.keys import LONGEST_NAME, key_id, name_key
from ijf_crawl.names.reading import read
from ijf_crawl.warehouse import Connection
from ijf_crawl.warehouse.queries import organizations as stored_names
from ijf_crawl.warehouse.queries.organizations import Named


def find(connection: Connection, text: str) -> Named | None:
    """By any id that the organization has had, by one of its names, or by a name that the rules would join to it."""
    if len(text) > LONGEST_NAME:
        return None
    if found := stored_names.by_name_or_id(connection, text):
        return found
    reading = read(text)
    if not (near := stored_names.near_cores(connection, [reading.core, *reading.others])):
        return None
    ids = NameIndex.of([*(each.name for each in near), text]).org_ids()
    return next((each for each in near if ids[each.name] == ids.get(text)), None)


def resolve(connection: Connection, text: str) -> Named:
    """As `find`, for what a person typed: Orsted will do for Ørsted, and an unknown name's error offers the nearest."""
    if len(text) > LONGEST_NAME:
        raise UsageError(f"That has {len(text):,} characters, and an organization's name has {LONGEST_NAME:,} at most.")
    if found := find(connection, text) or stored_names.by_search_key(connection, text):
        return found
    offer = "; ".join(map(one_line, stored_names.nearest(connection, text)))
    advice = f"The nearest names are: {offer}" if offer else "Try `pipe search` with a word of its name."
    raise UsageError(f"No record names the organization {one_line(text)!r}. {advice}")


def org_ids(connection: Connection, names: Iterable[str]) -> dict[str, str]:
    """The id for each name. One that matches nothing stored gets the id that it will have if it turns up."""
    names = list(dict.fromkeys(names))
    ids = stored_names.stored_ids(connection, [name for name in names if len(name) <= LONGEST_NAME])
    unknown = {name: read(name) for name in names if name not in ids and len(name) <= LONGEST_NAME}
    cores = {name: [reading.core, *reading.others] for name, reading in unknown.items()}
    if cores and (near := stored_names.near_any(connection, [*{*chain.from_iterable(cores.values())}])):
        wanted = {core for _, of_name in near for core in of_name}
        possible = [name for name in cores if not wanted.isdisjoint(cores[name])]
        groups = NameIndex.of([*(each.name for each, _ in near), *possible]).org_ids()
        stored = {groups[each.name]: each.org_id for each, _ in reversed(near)}
        ids |= {name: stored[groups[name]] for name in possible if groups.get(name) in stored}
    return {name: ids.get(name) or key_id(name_key(name)) for name in names}


def org_id(connection: Connection, name: str) -> str:
    return org_ids(connection, [name])[name]
