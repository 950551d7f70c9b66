"""What a PDF's viewer shows besides its pages: a form's answers, comments, bookmarks and attached files."""

from collections.abc import Callable, Iterator
from ctypes import POINTER, c_ulong, cast, create_string_buffer
from typing import Any

import pypdfium2 as pdfium
from lxml import etree, html
from pypdfium2 import raw

from ijf_crawl.text.documents.model import Contents

_ATTACHED = "the files that are attached to it are not read"
_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_CHOICES = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_BOXES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_XFA_DATA = "{http://www.xfa.org/schema/xfa-data/1.0/}data"


def of_annotations(page: pdfium.PdfPage, contents: Contents) -> list[str] | None:
    """None if the page has none but links."""
    found: list[str] | None = None
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, number)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            found = found or []
            if not raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
                is_field = kind == raw.FPDF_ANNOT_WIDGET
                found += _answers(page.pdf.formenv, annotation) if is_field else [_comment(annotation)]
                _omit_what_it_holds(annotation, kind, contents)
        raw.FPDFPage_CloseAnnot(annotation)
    return found


def of_document(document: pdfium.PdfDocument, contents: Contents) -> list[str]:
    """The bookmarks and XFA answers that say what no page does."""
    for number in range(document.count_attachments()):
        contents.omit(_ATTACHED, _file(document.get_attachment(number).raw))
    lines = [*(bookmark.get_title() for bookmark in document.get_toc()), *_xfa_answers(document)]
    words = set(" ".join(contents.pages).split()) if lines else set()
    return [line for line in lines if not words.issuperset(line.split())]


def _answers(form: pdfium.PdfFormEnv | None, field: Any) -> list[str]:
    """A field's appearance may be missing, out of date, cut short or in a font that lacks its letters."""
    kind = raw.FPDFAnnot_GetFormFieldType(form, field) if form else -1
    if kind < 0:
        return [value] if (value := _entry(field, b"V")) != "Off" else []
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, field)
    if kind in _BOXES:
        if not raw.FPDFAnnot_IsChecked(form, field):
            return []
        name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, field)
        return [f"☒ {name or _string(raw.FPDFAnnot_GetFormFieldName, form, field)}: {value}"]
    if kind in _CHOICES:
        options = range(raw.FPDFAnnot_GetOptionCount(form, field))
        chosen = [option for option in options if raw.FPDFAnnot_IsOptionSelected(form, field, option)]
        return [_string(raw.FPDFAnnot_GetOptionLabel, form, field, option) for option in chosen] or [value]
    is_password = raw.FPDFAnnot_GetFormFieldFlags(form, field) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
    return [value] if kind == raw.FPDF_FORMFIELD_TEXTFIELD and not is_password else []


def _comment(annotation: Any) -> str:
    if plain := _entry(annotation, b"Contents"):
        return plain
    rich = _entry(annotation, b"RC").strip()
    parsed = etree.fromstring(rich.encode(), html.HTMLParser(encoding="utf-8")) if rich else None
    return "" if parsed is None else " ".join(map(str, parsed.itertext()))


def _omit_what_it_holds(annotation: Any, kind: int, contents: Contents) -> None:
    if kind == raw.FPDF_ANNOT_FILEATTACHMENT:
        contents.omit(_ATTACHED, _file(raw.FPDFAnnot_GetFileAttachment(annotation)))
    elif kind == raw.FPDF_ANNOT_INK:
        for stroke in range(raw.FPDFAnnot_GetInkListCount(annotation)):
            points = (raw.FS_POINTF * raw.FPDFAnnot_GetInkListPath(annotation, stroke, None, 0))()
            raw.FPDFAnnot_GetInkListPath(annotation, stroke, points, len(points))
            shape = [(round(point.x), round(point.y)) for point in points]
            contents.omit("what is written on it by hand is not read", repr(shape).encode())


def _xfa_answers(document: pdfium.PdfDocument) -> Iterator[str]:
    packets = range(raw.FPDF_GetXFAPacketCount(document))
    whole = b"".join(_bytes(raw.FPDF_GetXFAPacketContent, document, packet) for packet in packets)
    root = etree.fromstring(whole, etree.XMLParser(resolve_entities=False, recover=True)) if whole.strip() else None
    for data in () if root is None else root.iter(_XFA_DATA):
        # A picture is kept there as a long run of letters.
        yield from (each.text for each in data.iter("*") if each.text and "image" not in str(each.attrib.values()))


def _entry(annotation: Any, key: bytes) -> str:
    return _string(raw.FPDFAnnot_GetStringValue, annotation, key)


def _file(attachment: Any) -> bytes:
    return _bytes(raw.FPDFAttachment_GetFile, attachment)


def _string(getter: Callable[..., int], *arguments: object) -> str:
    buffer = create_string_buffer(getter(*arguments, None, 0))
    getter(*arguments, cast(buffer, POINTER(raw.FPDF_WCHAR)), len(buffer))
    return buffer.raw[:-2].decode("utf-16-le", "replace")


def _bytes(getter: Callable[..., int], *arguments: object) -> bytes:
    size = c_ulong()
    getter(*arguments, None, 0, size)
    buffer = create_string_buffer(size.value)
    getter(*arguments, buffer, len(buffer), size)
    return buffer.raw
