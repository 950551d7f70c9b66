"""Reads a DOCX file: its body with tables, forms and text boxes, then its notes, headers, comments and charts."""

import posixpath
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from lxml import etree

from ijf_crawl.text.documents.formats import OLE_MAGIC, WORD_BODY, as_zip, head_of
from ijf_crawl.text.documents.model import Contents, Kind, Picture, Unreadable, fingerprint
from ijf_crawl.text.documents.ocr import Image
from ijf_crawl.text.documents.word_numbering import Numbering, attribute, value

_OTHER_PARTS = re.compile(
    r"word/((footnotes|endnotes|header|footer)[^/]*|comments\d*|charts/chart(Ex)?\d*|diagrams/data\d*"
    r"|drawings/drawing\d*)\.xml"
)
_BOUND_PARTS = re.compile(r"customXml/item\d*\.xml|docProps/(core|app)\.xml")
# Tracked deletions, formatting, and the second copy of a text box that is kept for older programs.
_NOT_SHOWN = {"del", "moveFrom", "pPr", "rPr", "sdtPr", "Fallback"}
_MARKS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "p": "\n", "tr": "\n"}
_EMBEDDED = "the files that are embedded in it are not read"
_OMITTED = {
    "altChunk": _EMBEDDED,
    "OLEObject": _EMBEDDED,
    "objectEmbed": _EMBEDDED,
    "control": "its ActiveX controls are not read",
    "contentPart": "what is written on it by hand is not read",
}
# PNG, JPEG, GIF, TIFF and BMP. Tesseract would take anything else for a list of files to open.
_RASTER = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM")
_LEAST_IMAGE_BYTES = 12
# Three hundredths of a letter-sized page, in Word's units of 1/914,400 inch.
_SMALL_AREA = 0.03 * 8.5 * 11 * 914_400**2
_WINGDINGS = {0x6F: "☐", 0x71: "☐", 0xA8: "☐", 0x78: "☒", 0xFD: "☒", 0xFE: "☑", 0xFB: "✗", 0xFC: "✓"}
_BUTTON = re.compile(r"\s*(?:MACRO|GOTO)BUTTON\s+\S+\s(.*)", re.DOTALL)
_PREFIX = re.compile(r"""xmlns:(\w+)=['"]([^'"]+)""")


def read(content: bytes | Path) -> Contents:
    if head_of(content).startswith(OLE_MAGIC):
        raise Unreadable("it is locked with a password, or is in Word's older format")
    with as_zip(content) as archive:
        return _Reader(archive).read()


@contextmanager
def images(content: bytes | Path) -> Iterator[Callable[[int, Picture], Image]]:
    with as_zip(content) as archive:
        yield lambda _, picture: Image(archive.read(picture.place))


class _Reader:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._names, self._contents = archive, set(archive.namelist()), Contents()
        self._parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True, huge_tree=True)
        self._numbering = Numbering(self._xml("word/numbering.xml"), self._xml("word/styles.xml"))
        #: Of the part that is being read, by their ids.
        self._links: dict[str | None, str] = {}
        self._pictures: dict[str, Picture] = {}

    def read(self) -> Contents:
        names, contents = sorted(self._names), self._contents
        for name in [*filter(WORD_BODY.fullmatch, names), *filter(_OTHER_PARTS.fullmatch, names)]:
            self._links = self._links_of(name)
            contents.pages.append("".join(self._pieces(self._xml(name))))
        for picture in self._pictures.values():
            contents.pictures[len(contents.pages)] = picture
            contents.pages.append("")
        return contents

    def _xml(self, name: str) -> etree._Element:
        return etree.fromstring(self._archive.read(name) if name in self._names else b"<none/>", self._parser)

    def _links_of(self, name: str) -> dict[str | None, str]:
        folder, file = posixpath.split(name)
        links = self._xml(f"{folder}/_rels/{file}.rels").iterchildren("*")
        paths = {link.get("Id"): posixpath.join("/", folder, unquote(link.get("Target", ""))) for link in links}
        return {key: posixpath.normpath(path).lstrip("/") for key, path in paths.items()}

    def _pieces(self, parent: etree._Element) -> Iterator[str]:
        for element in parent.iterchildren("*"):
            name = element.tag.rpartition("}")[2]
            # In SmartArt, an element of this name holds paragraphs.
            if name == "t" and not (len(element) and element.find("{*}p") is not None):
                yield element.text or ""
            elif name == "tc":
                yield " ".join("".join(self._pieces(element)).split()) + "\t"
            elif name == "sdt":
                shown = "".join(self._pieces(element))
                bound = self._bound_value(element)
                yield shown if not bound or bound.split() == shown.split() else bound + "\n" * shown.endswith("\n")
            elif name not in _NOT_SHOWN:
                yield self._own_text(name, element)
                yield from self._pieces(element)
                yield _MARKS.get(name, "")

    def _own_text(self, name: str, element: etree._Element) -> str:
        """What an element shows that is in no run of text. Pictures and embedded files are noted for later."""
        match name:
            case "r":
                pass
            case "p":
                return self._numbering.label(element)
            case "txbxContent":
                return "\n"
            case "ddList":
                entries = [attribute(entry) for entry in element.iterfind("{*}listEntry")]
                chosen = value(element, "result") or value(element, "default") or "0"
                return {str(number): entry for number, entry in enumerate(entries)}.get(chosen) or ""
            case "checkBox":
                states = [*element.iterfind("{*}checked"), *element.iterfind("{*}default")]
                return "☒" if states and attribute(states[0]) not in ("0", "false", "off") else "☐"
            case "sym":
                return _symbol(element)
            case "textpath":  # WordArt, and so most watermarks.
                return f"\n{element.get('string', '')}\n"
            case "instrText":
                return button[1] if (button := _BUTTON.match(element.text or "")) else ""
            case "v" | "pt" if (element.text or "").strip():  # A chart's labels and figures.
                return f"{element.text}\n"
            case "blip" | "imagedata" | "fill":
                self._add_picture(element)
            case _ if name in _OMITTED:
                part = self._links.get(attribute(element, "id"), "")
                self._omit(_OMITTED[name], part, *self._links_of(part).values())
        return ""

    def _omit(self, reason: str, *names: str) -> None:
        for name in names:
            self._contents.omit(reason, self._archive.read(name) if name in self._names else b"")

    def _add_picture(self, element: etree._Element) -> None:
        links = (str(link) for key, link in element.items() if str(key).endswith(("}embed", "}id")))
        name = self._links.get(next(links, ""), "")
        if name not in self._names or name in self._pictures:
            return
        data = self._archive.read(name)
        if len(data) < _LEAST_IMAGE_BYTES or not _RASTER.match(data):
            self._omit("its pictures in formats such as EMF are not read", name)
            return
        size = next((each.find("{*}extent") for each in element.iterancestors("{*}inline", "{*}anchor")), None)
        sides = [attribute(size, side) or "" for side in ("cx", "cy")]
        is_small = all(map(str.isdecimal, sides)) and int(sides[0]) * int(sides[1]) < _SMALL_AREA
        self._pictures[name] = Picture(Kind.SMALL_PICTURE if is_small else Kind.PICTURE, fingerprint(data), name)

    @cached_property
    def _stores(self) -> list[etree._Element]:
        return [self._xml(name) for name in sorted(filter(_BOUND_PARTS.fullmatch, self._names))]

    def _bound_value(self, control: etree._Element) -> str | None:
        """Word fills a text control from the file's data on opening it, whatever text was saved in the control."""
        binding = control.find("{*}sdtPr/{*}dataBinding")
        if binding is None or control.find("{*}sdtPr/{*}text") is None:
            return None
        prefixes, path = dict(_PREFIX.findall(attribute(binding, "prefixMappings") or "")), attribute(binding, "xpath")
        try:
            found = {str(store.xpath(f"string({path})", namespaces=prefixes)) for store in self._stores} - {""}
        except etree.XPathError:
            return None  # Word too shows the saved text then.
        return found.pop() if len(found) == 1 else None


def _symbol(element: etree._Element) -> str:
    digits = attribute(element, "char") or ""
    if not re.fullmatch("[0-9A-Fa-f]{1,4}", digits):
        return ""
    code, font = int(digits, 16), attribute(element, "font")
    if font == "Wingdings" and code & 0xFF in _WINGDINGS:
        return _WINGDINGS[code & 0xFF]
    # The Symbol font has the digits and most signs where other fonts do.
    return chr(code & 0xFF if font == "Symbol" and 0x25 <= code & 0xFF <= 0x3F else code)
