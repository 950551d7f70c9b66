"""Reads the records of a JSON or XML file as rows of text, as `tables.rows` gives those of a table."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from lxml import etree

from ijf_crawl.protocol import xml
from ijf_crawl.protocol.tables import Row, UnexpectedTable, files, headers
from ijf_crawl.protocol.tables.model import trimmed
from ijf_crawl.protocol.tree import Data

#: JSON is held in memory, at several times its size.
MAX_JSON_BYTES = 250_000_000
JSON_FILES, XML_FILES = "*.*json*", "*.xml"
#: Stands between the values of a list, or of an element that repeats.
SEPARATOR = "; "

_NEXT_PAGE = re.compile(r"(odata)?next(link|page|url|cursor|pagetoken)?|exceededtransferlimit|hasmore")
_COUNT = re.compile(r"(odata|total)?count|total(results|records|rows|items|features)|nhits|numbermatched")
_PAGING = {"limit", "offset", "page", "perpage", "pagesize"}
_ABOUT_THE_LIST = {"meta", "links", "paging", "pagination", "properties"}
_LONGEST_NUMBER = 40


def of_json(data: Data, path: str = "") -> Iterator[Row]:
    """`path` has the keys that lead to the list, as in `result.records`. A nested value is under `supplier.name`."""
    for document in documents(data):
        holders, found = [], document
        for key in filter(None, path.split(".")):
            if not isinstance(found, dict) or key not in found:
                raise UnexpectedTable(f"looked for records under {path!r}, and the JSON has no {key!r}. Check the file")
            holders.append(found)
            found = found[key]
        if is_keyed(found):
            found = [{"key": key} | record for key, record in found.items()]
        elif isinstance(found, dict) and found and not path:
            found = [found]  # JSON Lines with one line.
        if not isinstance(found, list):
            raise UnexpectedTable(f"looked for a list of records under {path!r}, and found {found!r:.60}")
        _require_whole(holders, len(found))
        for number, record in enumerate(found, 1):
            if not isinstance(record, dict):
                raise UnexpectedTable(f"record {number:,} is {record!r:.60}, and not an object with named values")
            yield _once_each(list(_json_cells(record, "")))


def of_xml(data: Data, path: str) -> Iterator[Row]:
    """`path` is the records' tag, or as in `row/row` the way to them. Attributes are cells too."""
    tag, _, inner = path.partition("/")
    is_empty = True
    for outer in xml.records(data, tag, XML_FILES):
        for element in outer.iterfind(inner) if inner else [outer]:
            is_empty, cells = False, defaultdict(list)
            for name, text in _xml_cells(element, ""):
                cells[name].append(trimmed(text))
            yield {name: SEPARATOR.join(texts) if any(texts) else "" for name, texts in cells.items()}
    if is_empty:
        raise UnexpectedTable(f"looked for <{path}> in the XML, and found none. Check that it is the right file")


def documents(data: Data) -> Iterator[Any]:
    """Each JSON file, bare, gzipped or in a zip. JSON Lines give the list of their lines."""
    for file in files.within(data, JSON_FILES):
        with file.open() as stream:
            body = stream.read(MAX_JSON_BYTES + 1)
        if len(body) > MAX_JSON_BYTES:
            raise UnexpectedTable(f"the JSON has over {MAX_JSON_BYTES:,} bytes. Use the same data as CSV, or split it")
        yield _parsed(body)


def is_keyed(value: Any) -> bool:
    """Whether it is an object that has each record under its id."""
    return isinstance(value, dict) and bool(value) and all(isinstance(each, dict) for each in value.values())


def _parsed(body: bytes) -> Any:
    options: Any = {"parse_float": Decimal, "parse_constant": str, "object_pairs_hook": _once_each}
    lines_before = 0
    try:
        try:
            return json.loads(body, **options)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data" or "\n" in error.doc[: error.pos].strip():
                raise
            lines, found = re.split(r"\r\n?|\n", error.doc), []
        for lines_before, line in enumerate(lines):  # noqa: B007
            found += [json.loads(line, **options)] if line.strip() else []
        return found
    except json.JSONDecodeError as error:
        place = f"line {lines_before + error.lineno:,}, column {error.colno:,}"
        raise UnexpectedTable(f"the JSON is cut off or malformed at {place}: {error.msg}. Get it again") from None
    except UnicodeDecodeError as error:
        number = body.count(b"\n", 0, error.start) + 1
        raise UnexpectedTable(f"line {number:,} of the JSON is not UTF-8. Save the file as UTF-8") from None
    except RecursionError:
        raise UnexpectedTable("the JSON is nested too deeply to be a list of records") from None


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(named := dict(pairs)) < len(pairs) and any(named[name] != value for name, value in pairs):
        name = Counter(name for name, value in pairs if named[name] != value).most_common(1)[0][0]
        raise UnexpectedTable(f"an object in the JSON has {name!r} twice, with different values. Remove one")
    return named


def _require_whole(holders: list[dict[str, Any]], count: int) -> None:
    """One page of an API's answer must not pass for the dataset."""
    beside = [each for holder in holders for name, each in holder.items() if headers.key(name) in _ABOUT_THE_LIST]
    said = {
        headers.key(name): value for each in holders + beside if isinstance(each, dict) for name, value in each.items()
    }
    leads_on = any(value for name, value in said.items() if _NEXT_PAGE.fullmatch(name))
    # Alone, `total` may be a sum of money.
    is_paged = leads_on or not _PAGING.isdisjoint(said)
    counts = [value for name, value in said.items() if _COUNT.fullmatch(name) or (name == "total" and is_paged)]
    stated = max((int(value) for value in counts if str(value).isdecimal()), default=None)
    if leads_on if stated is None else stated > count:
        more = "says that more follow" if stated is None else f"states {stated:,}"
        raise UnexpectedTable(
            f"the JSON is one page of a longer list: it has {count:,} records, and {more}. "
            "Use the whole export, or write a crawler that follows the pages"
        )


def _json_cells(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _json_cells(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", _text(value)


def _text(value: Any) -> str:
    if value is None or isinstance(value, str):
        text = value or ""
    elif isinstance(value, Decimal):
        if abs(value.adjusted()) > _LONGEST_NUMBER:
            return str(value)
        whole, _, places = f"{value:f}".partition(".")
        places = places.rstrip("0")
        # A fourth place keeps 1.234 from being taken for French thousands.
        return f"{whole}.{places}{'0' * (len(places) == 3)}".removesuffix(".")
    elif isinstance(value, list) and not any(isinstance(each, dict | list) for each in value):
        return SEPARATOR.join(filter(None, map(_text, value)))
    else:
        text = json.dumps(value, ensure_ascii=False, sort_keys=True, default=float)
    # JSON can spell half of a surrogate pair, which cannot be stored.
    return trimmed(text if text.isascii() else text.encode(errors="replace").decode())


def _xml_cells(element: Any, path: str) -> Iterator[tuple[str, str]]:
    children = list(element.iterchildren(etree.Element))
    attributes = {
        etree.QName(name).localname: text for name, text in element.attrib.items() if "XMLSchema-instance}" not in name
    }
    if path and not children and element.tag in ("field", "column") and "name" in attributes:
        path = path.removesuffix(element.tag) + attributes.pop("name")
    prefix = f"{path}." if path else ""
    yield from ((prefix + name, text) for name, text in attributes.items())
    has_own_text = any((text or "").strip() for text in (element.text, *(child.tail for child in element)))
    if has_own_text or (path and not children and not attributes):
        yield path or "text", element.xpath("string()")
    if not (path and has_own_text):  # Within a sentence, tags are only markup.
        for child in children:
            yield from _xml_cells(child, prefix + etree.QName(child).localname)
