"""Reads a PDF with PDFium, and its scanned pages with Tesseract."""

import hashlib
import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import pypdfium2 as pdfium
from pypdfium2 import raw

from ijf_crawl.text.documents.model import Contents, Limits, Recognized, Unreadable

# A scan may carry a line or two of real text, such as a stamp with its page number.
_STAMP_CHARACTERS = 300
_SCANNED_SHARE = 0.4
# Letters that were turned into outlines are many shapes. A blank page with a border is few.
_OUTLINED_SHAPES = 20
_DPI = 300
_MOST_PIXELS = 35_000_000
# PDFium's marks for a hyphen at the end of a line.
_LINE_HYPHEN = re.compile("[\x02\ufffe](?:\r\n)?(.?)")


def read(content: bytes | Path, limits: Limits) -> Contents:
    contents = Contents()
    with closing(_opened(content)) as document:
        if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
            contents.shortfall = "it is an XFA form, whose contents only Adobe's reader shows"
        elif len(document) > limits.pages:
            contents.shortfall = f"only the first {limits.pages:,} of its {len(document):,} pages are read"
        for index in range(min(len(document), limits.pages)):
            try:
                with closing(_flattened(document, index)) as page:
                    text = page.get_textpage().get_text_range()
                    if picture := _picture_hash(page, len(text.strip())):
                        contents.scans[index] = picture
            except pdfium.PdfiumError:
                text, contents.shortfall = "", f"its page {index + 1} is broken"
            contents.pages.append(_LINE_HYPHEN.sub(_joined, text))
    return contents


def recognize(content: bytes | Path, pages: Iterable[int]) -> Iterator[Recognized]:
    with closing(_opened(content)) as document:
        for index in pages:
            with closing(document[index]) as page:
                scale = min(_DPI / 72, (_MOST_PIXELS / (page.get_width() * page.get_height())) ** 0.5)
                bitmap = page.render(scale, grayscale=True)
            header = f"P5 {bitmap.stride} {bitmap.height} 255\n".encode()
            yield Recognized(index, _tesseract(header + bytes(bitmap.buffer), round(scale * 72)))


def _opened(content: bytes | Path) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise Unreadable("it is locked with a password" if is_locked else "it is broken, or is no PDF") from error


def _flattened(document: pdfium.PdfDocument, index: int) -> pdfium.PdfPage:
    """What was typed into a form is no part of the page's text until it is merged into the page."""
    page = document[index]
    if raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY) != raw.FLATTEN_SUCCESS:
        return page
    page.close()
    return document[index]


def _joined(hyphen: re.Match[str]) -> str:
    return hyphen[1] if hyphen[1].islower() else f"-{hyphen[1]}"


def _picture_hash(page: pdfium.PdfPage, characters: int) -> str | None:
    """None unless the page is a picture. Unlike what OCR reads, the hash is the same on every machine."""
    if characters > _STAMP_CHARACTERS:
        return None
    images = list(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    if images and (not characters or sum(map(_area, images)) >= _SCANNED_SHARE * page.get_width() * page.get_height()):
        return hashlib.sha256(b"".join(bytes(image.get_data(decode_simple=True)) for image in images)).hexdigest()
    shapes = [] if characters else [shape.get_bounds() for shape in page.get_objects([raw.FPDF_PAGEOBJ_PATH])]
    return hashlib.sha256(repr(shapes).encode()).hexdigest() if len(shapes) >= _OUTLINED_SHAPES else None


def _area(part: pdfium.PdfObject) -> float:
    """On the page. An image is a unit square, which its own matrix and those of its containers scale."""
    matrix = part.get_matrix()
    return float(abs(matrix.a * matrix.d - matrix.b * matrix.c) * (_area(part.container) if part.container else 1))


def _tesseract(image: bytes, dpi: int) -> str:
    command = ["tesseract", "stdin", "stdout", "-l", "eng+fra", "--dpi", str(dpi)]
    # Its own threads slow it down when several documents are read at once.
    done = subprocess.run(command, input=image, capture_output=True, env=os.environ | {"OMP_THREAD_LIMIT": "1"})
    complaint = " ".join(done.stderr.decode(errors="replace").split())
    # It goes on without a language that it lacks, and would misread every accent.
    if done.returncode or "Failed loading language" in complaint:
        raise Unreadable(f"Tesseract, which needs English and French, failed (status {done.returncode}): {complaint}")
    return done.stdout.decode(errors="replace")
