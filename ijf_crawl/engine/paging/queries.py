"""What a request's parameters say about its query, for crawlers that do not name their queries."""

import json
import re
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from ijf_crawl.engine.model import QueryId, Task
from ijf_crawl.fetch.call import Call
from ijf_crawl.protocol.secrets import redacted
from ijf_crawl.store.fetch import Role

# Listings that differ only in these are one query. A difference in anything else may be a different search.
_POSITION = re.compile(r"(current_?)?page(_?(num|number|no|index))?|current|pg|offset|skip", re.I)
_TOKEN = re.compile(r"cursor|(next_?)?page_?token|draw|_", re.I)
# These are only guessed to say which page is wanted.
_PAGING_WORD = re.compile(
    r"(pag|pg|start|offset|skip|first|last|from|index|idx|row|draw|limit|size|length|begin|debut|curr|time|rand)\w*|"
    r"\w*page|num|number|count|end|pos|position|seq|max|min|since|before"
)
_PAGING_TEXT = re.compile(r"^__|cursor|token|after|next|scroll|marker|csrf|viewstate|nonce|page", re.I)
_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+")
_DATE = re.compile(r"(19|20)\d\d([01]\d[0-3]\d$|[-/]\d\d?[-/]\d\d?$)")
_YEAR = re.compile(r"(19|20)\d\d($|[-/])")
_DATE_IN_PATH = re.compile(r"(?:19|20)\d\d(?:[-/_]?[01]\d(?:[-/_]?[0-3]\d)?)?(?!\d)")
_NUMBER_IN_PATH = re.compile(r"(?:[-_/]?(page|pg|offset))?[-_/]?(\d+)|/(?:index\.\w+)?$", re.IGNORECASE)


class Search(NamedTuple):
    """A request as its path, without numbers, and its parameters, which include those numbers."""

    path: str
    dates_in_path: str
    parameters: frozenset[tuple[str, str]]

    @classmethod
    def of(cls, call: Call) -> "Search":
        path, _, query_string = call.url[len(call.origin) :].partition("?")
        numbers = enumerate(_NUMBER_IN_PATH.findall(path))
        in_path = [(word or f"/{place}", number) for place, (word, number) in numbers if number]
        parameters = [*in_path, *parse_qsl(query_string), *_body_values(call)]
        dates = "".join(f" {found}" for found in _DATE_IN_PATH.findall(path))
        return cls(path_of(call), dates, frozenset(pair for pair in parameters if not _TOKEN.fullmatch(pair[0])))

    @property
    def query(self) -> QueryId:
        criteria = [(name, value) for name, value in self.parameters if not _is_position(name, value)]
        likely_criteria = [(name, value) for name, value in criteria if not _may_be_paging(name, value)]
        return QueryId(self._text(criteria), self._text(likely_criteria) + self.dates_in_path)

    @property
    def asks_for_the_start(self) -> bool:
        return any(value == "0" and _is_position(name, value) for name, value in self.parameters)

    def step_from(self, previous: "Search", steps: set[tuple[int, int]]) -> int | None:
        """If the two differ in one number alone, which took one of `steps` or was left out before: by how much."""
        added, removed = self.parameters - previous.parameters, previous.parameters - self.parameters
        if self.path != previous.path or len(added) != 1:
            return None
        ((name, value),) = added
        taken = (new - old for old, new in steps if value == str(new) and removed <= {(name, str(old))})
        return min(filter(None, taken), default=None)

    def says_one_of(self, positions: set[int], start: "Search") -> bool:
        """Whether what may be its page or offset is one of these numbers, and is not as in the `start` request."""
        numbers = {str(position) for position in positions}
        return any(
            value in numbers and _may_be_paging(name, value) for name, value in self.parameters - start.parameters
        )

    def changes_a_date_of(self, previous: "Search") -> bool:
        dates = {name for name, value in previous.parameters if _is_date(name, value)}
        return any(name in dates for name, _ in self.parameters - previous.parameters)

    def changes_a_criterion_of(self, previous: "Search", first: "Search") -> bool:
        """Whether it differs from `previous` in a year, or in something that had held still since the `first` page."""
        held = {name for name, _ in first.parameters & previous.parameters}
        changed = (pair for pair in self.parameters - previous.parameters if not _may_be_paging(*pair))
        has_left_path = previous.path == first.path and not self.path.startswith(first.path)
        has_other_date = self.dates_in_path != previous.dates_in_path
        return has_left_path or has_other_date or any(name in held or _YEAR.match(value) for name, value in changed)

    def _text(self, criteria: list[tuple[str, str]]) -> str:
        return redacted(self.path + "?" * bool(criteria) + "&".join(sorted(map("=".join, criteria))))


def own_query(task: Task) -> QueryId:
    """The query that the crawler named, or else the one that the request itself suggests."""
    if task.edge.query:
        return QueryId(task.edge.query)
    return QueryId(path_of(task.call)) if task.role is Role.PROBE else Search.of(task.call).query


def path_of(call: Call) -> str:
    """The URL without its query string and its numbers."""
    return call.origin + _NUMBER_IN_PATH.sub("", call.url.partition("?")[0][len(call.origin) :])


def _is_position(name: str, value: str) -> bool:
    return value.isdecimal() and bool(_POSITION.fullmatch(name))


def _is_date(name: str, value: str) -> bool:
    return bool(_DATE.match(value)) and not name.startswith("/")


def _may_be_paging(name: str, value: str) -> bool:
    if _is_date(name, value):
        return False
    words = [word.lower() for word in _WORD.findall(name)]
    is_named_so = len(name) <= 2 or (any(map(_PAGING_WORD.fullmatch, words)) and "year" not in words)
    return (is_named_so and (value.isdecimal() or not value)) or bool(_PAGING_TEXT.search(name))


def _body_values(call: Call) -> list[tuple[str, str]]:
    text = (call.body or b"").decode(errors="replace")
    try:
        return _flattened("", json.loads(text))
    except ValueError:
        return parse_qsl(text) or [("body", text)] * bool(text)


def _flattened(name: str, value: Any) -> list[tuple[str, str]]:
    if isinstance(value, dict):
        return [pair for key, item in value.items() for pair in _flattened(key, item)]
    if isinstance(value, list):
        return [pair for item in value for pair in _flattened(name, item)]
    return [] if value is None else [(name, str(value))]
