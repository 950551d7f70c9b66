"""Says why an event matches a watch. The record counts as it was before the event and after it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Any, Protocol

from ijf_crawl.names.keys import name_key
from ijf_crawl.names.matching import unspaced
from ijf_crawl.names.reading import read
from ijf_crawl.warehouse.organizations import org_ids
from ijf_crawl.warehouse.session import Connection
from ijf_crawl.watches.model import Event, Watch
from ijf_crawl.words import Query, words

_LONGEST_NAME = 300
#: A value with this many words besides a name is prose. With fewer, it may be the longer name of another.
_WORDS_AROUND = 3
_BEFORE = " (before the change)"


class Matcher(Protocol):
    def reasons(self, event: Event) -> list[str]:
        """Empty if the event does not match."""


def matchers(connection: Connection, watches: Iterable[Watch]) -> dict[str, Matcher]:
    """By the watch's id. They serve while the connection is open."""
    known = _KnownNames(connection)
    return {watch.id: _Words(watch.words) if watch.words else _Names(watch.names, known) for watch in watches}


class _Words:
    def __init__(self, typed: str) -> None:
        self._typed, self._query = typed, Query.parse(typed)

    def reasons(self, event: Event) -> list[str]:
        for age, (fields, text) in enumerate(event.versions):
            if self._query.matches(event.rid, text, *(value for _, value in _values(fields))):
                return [self._typed + _BEFORE * bool(age and event.differences)]
        return []


class _KnownNames:
    """The names that records have held. They are read only once there is an event to match."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    @cached_property
    def organizations(self) -> dict[str, list[str]]:
        """For each name, its own org_id and then, for a joint venture, those of its members."""
        return dict(self.connection.sql("SELECT name, [org_id] || members FROM organization_names").fetchall())


class _Names:
    def __init__(self, names: tuple[str, ...], known: _KnownNames) -> None:
        self._names, self._known = names, known

    def reasons(self, event: Event) -> list[str]:
        found: dict[str, str] = {}
        for age, (fields, text) in enumerate(event.versions):
            in_fields = (each for field, value in _values(fields) for each in self._in_value(field, value))
            # The text of a record that has fields repeats them, so a longer name there would be taken for prose.
            in_text = ((name, f"the words {name} in its text") for name in self._in_prose("" if fields else text, 0))
            for name, reason in (*in_fields, *in_text):
                found.setdefault(name, reason + _BEFORE * bool(age and event.differences))
        return list(found.values())

    def _in_value(self, field: str, value: str) -> Iterator[tuple[str, str]]:
        # Where the warehouse knows the name, its org_id decides, as that follows what people have decided.
        if ids := self._known.organizations.get(value.strip()):
            for place, org_id in enumerate(ids):
                if name := self._by_id.get(org_id):
                    yield name, f"{name}, as {'a member of ' * bool(place)}{field} “{value}”"
        elif name := next((self._by_key[key] for key in _keys(value) if key in self._by_key), None):
            yield name, f"{name}, as {field} “{value}”"
        else:
            yield from ((name, f"the words {name} in {field}") for name in self._in_prose(value, _WORDS_AROUND))

    def _in_prose(self, text: str, words_around: int) -> Iterator[str]:
        held = words(text)
        for place, word in enumerate(held):
            for phrase, name in self._phrases.get(word, ()):
                if held[place : place + len(phrase)] == phrase and len(held) >= len(phrase) + words_around:
                    yield name

    @cached_property
    def _by_id(self) -> dict[str, str]:
        ids = org_ids(self._known.connection, self._names)
        return {ids[name]: name for name in reversed(self._names)}

    @cached_property
    def _by_key(self) -> dict[str, str]:
        """For fields that `mentions` does not read. It has each spelling of the organizations too."""
        known = self._known.organizations.items()
        spellings = {spelling: self._by_id[ids[0]] for spelling, ids in known if ids[0] in self._by_id}
        named = spellings | {name: name for name in self._names}
        return {key: name for spelling, name in named.items() for key in _keys(spelling)}

    @cached_property
    def _phrases(self) -> dict[str, list[tuple[list[str], str]]]:
        """By first word, each name with and without its legal form. One word alone is too often something else."""
        phrases = defaultdict(list)
        for name in self._names:
            for phrase in (words(name), words(name_key(name))):
                if len(phrase) > 1:
                    phrases[phrase[0]].append((phrase, name))
        return phrases


@lru_cache(maxsize=100_000)
def _keys_of_name(name: str) -> tuple[str, ...]:
    reading = read(name)
    return tuple(filter(None, (reading.key, unspaced(reading.core))))


def _keys(value: str) -> tuple[str, ...]:
    return _keys_of_name(value) if len(value) <= _LONGEST_NAME else ()


def _values(value: Any, field: str = "") -> Iterator[tuple[str, str]]:
    """Each text and number, however deep, with the name of its field."""
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _values(each, name)
    elif isinstance(value, list):
        for each in value:
            yield from _values(each, field)
    elif value is not None:
        yield field, str(value)
