"""Reads a DOCX file: its body with tables and text boxes, then its notes, headers and footers."""

import re
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from ijf_crawl.text.documents.formats import OLE_MAGIC, WORD_BODY, as_zip, head_of
from ijf_crawl.text.documents.model import Contents, Unreadable

_OTHER_PARTS = re.compile(r"word/(footnotes|endnotes|header|footer)\d*\.xml")
# Tracked deletions, a paragraph's tab stops, and the second copy of a text box that is kept for older programs.
_NOT_SHOWN = {"del", "moveFrom", "pPr", "Fallback"}
_MARKS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "p": "\n", "tr": "\n"}


def read(content: bytes | Path) -> Contents:
    if head_of(content).startswith(OLE_MAGIC):
        raise Unreadable("it is locked with a password, or is in Word's older format")
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True, huge_tree=True)
    with as_zip(content) as archive:
        names = sorted(archive.namelist())
        parts = [*filter(WORD_BODY.fullmatch, names), *filter(_OTHER_PARTS.fullmatch, names)]
        texts = ["".join(_pieces(etree.fromstring(archive.read(name), parser))) for name in parts]
        if not texts[0].strip() and any(name.startswith("word/media/") for name in names):
            return Contents(texts, shortfall="it holds only pictures, which are read in a PDF but not in a DOCX")
        if not texts[0].strip() and b"altChunk" in archive.read(parts[0]):
            return Contents(texts, shortfall="its text is in an embedded file")
    return Contents(texts)


def _pieces(parent: etree._Element) -> Iterator[str]:
    for element in parent.iterchildren("*"):
        name = element.tag.rpartition("}")[2]
        if name == "t":
            yield element.text or ""
        elif name == "tc":
            yield " ".join("".join(_pieces(element)).split()) + "\t"
        elif name not in _NOT_SHOWN:
            if name == "txbxContent":
                yield "\n"
            yield from _pieces(element)
            yield _MARKS.get(name, "")
