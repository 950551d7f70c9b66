"""Reads a PDF with PDFium, and draws for OCR what is not typed in it."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from ctypes import c_ushort
from functools import cache, partial
from itertools import repeat
from pathlib import Path

import pypdfium2 as pdfium
from pypdfium2 import raw

from ijf_crawl.text.documents import garbled, pdf_extras
from ijf_crawl.text.documents.model import Contents, Limits, Picture, Unreadable, lines_not_in
from ijf_crawl.text.documents.ocr import Image
from ijf_crawl.text.documents.pdf_pictures import Surveyor

# PDFium's marks for a hyphen at the end of a line, which it joins to the next.
_LINE_HYPHEN = re.compile("[\x02\ufffe](?:\r\n)?")
# To ask about every character would take longer than to read the page.
_SAMPLED_EVERY = 24


def read(content: bytes | Path, limits: Limits) -> Contents:
    contents = Contents()
    with closing(_opened(content)) as document:
        if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
            contents.shortfall = "it is an XFA form, whose contents only Adobe's reader shows"
        elif len(document) > limits.pages:
            contents.shortfall = f"only the first {limits.pages:,} of its {len(document):,} pages are read"
        # Pictures can be slow to decode, and must leave time for the words.
        surveyor = Surveyor(content, deadline=time.monotonic() + limits.seconds / 3)
        for index in range(min(len(document), limits.pages)):
            try:
                page, remarks = _flattened(document, index, contents)
                with closing(page):
                    text, is_garbled = _typed(page)
                    if picture := surveyor.picture(page, bool(text.strip()), is_garbled):
                        contents.pictures[index] = picture
                text = "\n".join([text, *lines_not_in(text, remarks)])
            except pdfium.PdfiumError:
                text, contents.shortfall = "", f"its page {index + 1} is broken"
            contents.pages.append(text)
        if contents.pages:
            contents.pages[-1] = "\n".join([contents.pages[-1], *pdf_extras.of_document(document, contents)])
    return contents


@contextmanager
def images(content: bytes | Path) -> Iterator[Callable[[int, Picture], Image]]:
    """The file is opened only if an image is asked for."""
    with ExitStack() as stack:
        yield partial(_image, content, cache(lambda: stack.enter_context(closing(_opened(content)))))


def _image(content: bytes | Path, document: Callable[[], pdfium.PdfDocument], index: int, picture: Picture) -> Image:
    with closing(_flattened(document(), index, Contents())[0]) as page:
        return Surveyor(content).image(page, picture.kind)


def _opened(content: bytes | Path) -> pdfium.PdfDocument:
    try:
        document = pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise Unreadable("it is locked with a password" if is_locked else "it is broken, or is no PDF") from error
    # With this, PDFium draws the answers that a form leaves to its viewer.
    document.init_forms()
    return document


def _flattened(document: pdfium.PdfDocument, index: int, contents: Contents) -> tuple[pdfium.PdfPage, list[str]]:
    """Merges stamps and what was typed into a form into the page. Also gives what those and its comments say."""
    page = document[index]
    remarks = pdf_extras.of_annotations(page, contents)
    if remarks is None:
        return page, []
    # Flattening takes a page that inherits its size for a letter-sized one.
    page.set_mediabox(*page.get_bbox())
    if raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY) != raw.FLATTEN_SUCCESS:
        return page, remarks
    page.close()
    return document[index], remarks


def _typed(page: pdfium.PdfPage) -> tuple[str, bool]:
    """The page's text, and whether some of it is in a font that does not say which letters it draws."""
    letters = page.get_textpage()
    handle, count = letters.raw, letters.count_chars()
    text = letters.get_text_range(errors="replace")
    marks = list(_LINE_HYPHEN.finditer(text)) if "\x02" in text or "\ufffe" in text else []
    as_drawn = with_hyphens = _LINE_HYPHEN.sub("-\n", text) if marks else text
    if len(text) != count or not all(raw.FPDFText_IsHyphen(handle, mark.start()) for mark in marks):
        # PDFium leaves some control codes out of the text, and marks an empty character as it does a hyphen.
        codes = map(raw.FPDFText_GetUnicode, repeat(handle), range(count))
        as_drawn = _LINE_HYPHEN.sub("-", bytes((c_ushort * count)(*codes)).decode("utf-16-le", "replace"))
    has_no_map = partial(raw.FPDFText_HasUnicodeMapError, handle)
    is_unmapped = any(
        has_no_map(index + 1) == has_no_map(index + 2) == 1
        for index in filter(has_no_map, range(0, count, _SAMPLED_EVERY))
    )
    return with_hyphens, is_unmapped or garbled.is_in(as_drawn)
