"""Streams records from XML, which an HTML parser would misread."""

import io
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import IO, Any

from lxml import etree

from ijf_crawl.protocol.html import UnexpectedMarkup
from ijf_crawl.protocol.tables import files
from ijf_crawl.protocol.tree import Data, Download


def records(data: Data | Download | str | bytes, tag: str, member: str | None = None) -> Iterator[Any]:
    """Each outermost element named `tag`, in any namespace. A file that is cut off or malformed is an error.

    With `member`, the response may be a zip, of which the files that match are read.
    """
    body = data.data if isinstance(data, Data) else data
    # Text is decoded already, so the encoding that it declares no longer holds.
    encoding = "utf-8" if isinstance(body, str) else None
    body = body.lstrip("\ufeff \t\r\n").encode(errors="replace") if isinstance(body, str) else body
    if member:
        for each in files.within(Data("", body), member):
            yield from _records(each.open(), tag, encoding)
    else:
        yield from _records(body.path.open("rb") if isinstance(body, Download) else io.BytesIO(body), tag, encoding)


def skip_blank_start(file: IO[bytes]) -> None:
    """Some servers send a blank line before the declaration."""
    start = file.read(1000)
    file.seek(0 if b"\0" in start[:4] else len(start) - len(start.lstrip()))


def _records(opened: AbstractContextManager[IO[bytes]], tag: str, encoding: str | None) -> Iterator[Any]:
    name = f"{{*}}{tag.rpartition(':')[2]}"
    with opened as file:
        options: Any = {"tag": name, "encoding": encoding, "resolve_entities": "internal"}
        skip_blank_start(file)
        try:
            for _, element in (elements := etree.iterparse(file, **options)):
                if next(element.iterancestors(name), None) is None:
                    record = etree.fromstring(etree.tostring(element, with_tail=False))
                    element.clear(keep_tail=True)
                    # Each record may have wrappers of its own, which would pile up.
                    for read in (element, *element.iterancestors()):
                        while read.getprevious() is not None and read.getparent() is not None:
                            del read.getparent()[0]
                    yield _without_own_namespace(record)
        except etree.XMLSyntaxError as error:
            raise UnexpectedMarkup(f"looked for <{tag}> in XML that is cut off or malformed: {error.msg}") from None
    # A maintenance page may be well formed, and must not pass for an empty list.
    if etree.QName(elements.root).localname.lower() == "html":
        raise UnexpectedMarkup(f"looked for <{tag}> in XML, and found a web page")


def _without_own_namespace(record: Any) -> Any:
    """So that `findtext("title")` finds an Atom title, and does not find `media:title`."""
    for element in list(record.iter(f"{{{etree.QName(record).namespace or ''}}}*")):
        element.tag = etree.QName(element).localname
    return record
