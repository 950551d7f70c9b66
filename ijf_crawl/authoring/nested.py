"""Tells JSON and XML from a table, and finds where the records are in them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from lxml import etree

from ijf_crawl.protocol import Data, records, tables, xml
from ijf_crawl.protocol.tables import Row, UnexpectedTable, files

# A code fence or a comment makes it malformed, which is a clearer message than any about a table.
_JSON = re.compile(rb"((```|//|#).*\s+)*(\{\s*[\"}]|\[\s*[{\[\]])")
_WEB_PAGE = re.compile(rb"(<\?[^>]*>\s*|<!--[^>]*>\s*)*<(!doctype html|html|head|body|p|div|table)[\s>]", re.I | re.S)
#: An element with fewer values of its own, such as a year's name, only groups the records within it.
_LEAST_VALUES = 3
_SAMPLED_ELEMENTS = 200_000

_Path = tuple[str, ...]


class Records(NamedTuple):
    format: Literal["json", "xml"]
    path: str

    def rows(self, data: Data) -> Iterator[Row]:
        return (records.of_json if self.format == "json" else records.of_xml)(data, self.path)


def find(data: Data, path: str | None) -> tuple[Records, list[str]] | None:
    """The records, and the other places that have some. None if the file is a table. `path` is the person's choice."""
    patterns = ("*.csv", records.JSON_FILES, records.XML_FILES)
    file = next(files.within(data, next((each for each in patterns if tables.has_member(data, each)), patterns[0])))
    if file.format is not files.Format.DELIMITED:
        return None
    with file.open() as stream:
        # This is enough to see the first signs in UTF-16 too.
        start = stream.read(2000).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if _WEB_PAGE.match(start):
        raise UnexpectedTable(
            "it is a web page, not a dataset. Give the link that downloads its file, or its CKAN or Socrata API address"
        )
    if _JSON.match(start):
        found = Counter[str]() if path is not None else Counter(dict(_lists(next(records.documents(data)), "")))
        return _chosen("json", [name for name, _ in (+found or found).most_common()], path)
    if re.match(rb"<[!?a-zA-Z_]", start):
        return _chosen("xml", [] if path else _repeated(file), path)
    return None


def _chosen(kind: Literal["json", "xml"], found: list[str], path: str | None) -> tuple[Records, list[str]]:
    if path is None and not found:
        raise UnexpectedTable(f"the {kind.upper()} has no list of records to learn from. Give a file that has some")
    return Records(kind, found[0] if path is None else path), found[1:]


def _lists(value: Any, path: str) -> Iterator[tuple[str, int]]:
    """Each list of records that keys alone lead to, with its number of values."""
    items = value if isinstance(value, list) else []
    if records.is_keyed(value) and len(value) > 1 and set.intersection(*map(set, value.values())):
        items = list(value.values())
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from _lists(inner, f"{path}.{key}" if path else key)
    # Rows that are bare lists count too, so that the list of their headings is not taken for the data.
    if size := sum(len(item) for item in items if isinstance(item, dict | list)):
        # A list that describes the columns can be the larger one in a small file.
        yield path, 0 if path.rpartition(".")[2] in ("fields", "columns") else size


def _repeated(file: files.File) -> list[str]:
    """The elements that may be the records, the likeliest first."""
    counts, values = _paths(file)
    repeating = [path for path in values if counts[path] > counts[path[:-1]] and len(path) > 1]
    own = {path: len(values[path]) for path in repeating or values}
    for path, names in values.items():
        # The values of an element that never repeats belong to the nearest one above it that does.
        if path not in own and (above := [each for each in own if path[: len(each)] == each]):
            own[max(above, key=len)] += len(names)
    enough = min(_LEAST_VALUES, max(own.values(), default=0))
    full = [path for path in own if own[path] >= enough]
    outermost = [
        path for path in full if not any(path[: len(each)] == each != path for each in repeating if each in full)
    ]
    outermost.sort(key=lambda path: -counts[path] * own[path])
    return list(dict.fromkeys("/".join(path[path.index(path[-1]) :]) for path in outermost))


def _paths(file: files.File) -> tuple[Counter[_Path], dict[_Path, set[str]]]:
    """How often each path occurs at the start of the file, and the names of the values directly under it."""
    counts, values, path = Counter[_Path](), defaultdict[_Path, set[str]](set), list[str]()
    with file.open() as stream:
        xml.skip_blank_start(stream)
        try:
            for number, (event, element) in enumerate(
                etree.iterparse(stream, ("start", "end"), resolve_entities="internal")
            ):
                if event == "start":
                    path.append(etree.QName(element).localname)
                    counts[tuple(path)] += 1
                    continue
                is_value = not len(element) and (not element.attrib or (element.text or "").strip())
                if is_value or any(name.endswith("}nil") for name in element.attrib):
                    values[tuple(path[:-1])].add(element.get("name") or path[-1])
                else:
                    values[tuple(path)].update(map(str, element.attrib))
                path.pop()
                if number > 2 * _SAMPLED_ELEMENTS:
                    break
        except etree.XMLSyntaxError as error:
            raise UnexpectedTable(f"the XML is cut off or malformed: {error.msg}. Get it again") from None
    return counts, {path: names for path, names in values.items() if path}
