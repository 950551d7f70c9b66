"""The texts of a record in which words are looked for."""

import re
from collections.abc import Iterator

import orjson

_LINE_OF_JSON = re.compile(r'^(\{".*\}|\[\{".*\])$', re.MULTILINE)


def values_in(value: object, field: str = "") -> Iterator[tuple[str, str]]:
    """Each text and number of a record's fields, however deep, after the name of its own field."""
    if isinstance(value, dict):
        for name, each in value.items():
            yield from values_in(each, name)
    elif isinstance(value, list):
        for each in value:
            yield from values_in(each, field)
    elif value is not None:
        yield field, value if isinstance(value, str) else orjson.dumps(value).decode()


def passages(text: str) -> list[str]:
    """A record's text. Of a row or a page that is JSON it gives each value, as every row has the columns' names."""
    if (values := _values_if_json(text)) is not None:
        return values
    if not _LINE_OF_JSON.search(text):
        return [text]
    found: list[str] = []
    # Each of a record's pages begins a line.
    for place, piece in enumerate(_LINE_OF_JSON.split(text)):
        values = _values_if_json(piece) if place % 2 else None
        found += [piece] if values is None else values
    return [each for each in found if each.strip()]


def _values_if_json(text: str) -> list[str] | None:
    try:
        return [value for _, value in values_in(orjson.loads(text)) if value] if text.startswith(("{", "[")) else None
    except orjson.JSONDecodeError:
        return None
