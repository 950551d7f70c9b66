"""Finds what only OCR can read on a PDF's page: images, letters that were turned into shapes, and unmapped fonts."""

import cmath
import math
import re
import time
from collections.abc import Iterator
from ctypes import c_float, c_int
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from ijf_crawl.text.documents.formats import holds
from ijf_crawl.text.documents.model import Kind, Picture, fingerprint
from ijf_crawl.text.documents.ocr import Image

#: Left, bottom, right and top, in points.
Box = tuple[float, float, float, float]

# Shares of the page.
_SCANNED_SHARE, _SMALL_SHARE = 0.4, 0.03
# Less than this, in square points or in pixels of width, has no room for a word.
_LEAST_AREA, _LEAST_PIXELS = 150, 8
# A rule or a box has few segments, and bullets all have the same number. Letters have many, and differ.
_SEGMENTS_OF_A_LETTER, _SEGMENTS_OF_A_WORD, _DIFFERENT_LETTERS = 8, 60, 4
# On a page without text, this many shapes of any kind may be writing. A blank page with a border has few.
_MANY_SHAPES = 20
_DPI, _LEAST_DPI, _MOST_PIXELS, _MARGIN = 300, 70, 35_000_000, 12
# Tesseract takes much larger letters for pictures, and levels a slant of a few degrees by itself.
_LETTER_PIXELS, _LEAST_SLANT = 60, 5
# These keys belong to streams, whose dictionaries are never compressed or encrypted.
_MASK, _TILES = re.compile(rb"Mask\s+\d"), re.compile(rb"/PatternType\s*1")


class _Part(NamedTuple):
    handle: Any
    type: int
    #: From its container to the page.
    matrix: pdfium.PdfMatrix | None

    @property
    def box(self) -> Box:
        sides = c_float(), c_float(), c_float(), c_float()
        raw.FPDFPageObj_GetBounds(self.handle, *sides)
        box = sides[0].value, sides[1].value, sides[2].value, sides[3].value
        return self.matrix.on_rect(*box) if self.matrix else box


class Surveyor:
    """For the pages of one file."""

    def __init__(self, content: bytes | Path, deadline: float = math.inf) -> None:
        self._content, self._deadline = content, deadline

    def picture(self, page: pdfium.PdfPage, has_text: bool, is_garbled: bool) -> Picture | None:
        is_in_time = time.monotonic() < self._deadline
        parts = _parts(page.raw, skipped=raw.FPDF_PAGEOBJ_TEXT)
        found = self._untyped(page, parts, has_text)
        boxes, whole = [box for _, box in found], page.get_bbox()
        area = sum(map(_area, boxes))
        if is_garbled:
            return Picture(Kind.FONT, _look_of(page) if is_in_time else None, "", area >= _SMALL_SHARE * _area(whole))
        if not found:
            is_drawn = not has_text and len(parts) >= _MANY_SHAPES
            return Picture(Kind.SCAN, _look_of(page) if is_in_time else None, "") if is_drawn else None
        if area < _LEAST_AREA:
            return None
        share = area / _area(whole)
        kind = Kind.SMALL_PICTURE if share < _SMALL_SHARE else Kind.PICTURE if share < _SCANNED_SHARE else Kind.SCAN
        place = repr((boxes, whole, page.get_rotation(), [_matrix(part.handle).get() for part, _ in found]))
        if not is_in_time:
            return Picture(kind, None, "")
        pieces = [self._fingerprint(page, part) for part, _ in found]
        return Picture(kind, fingerprint(*pieces, _covers(parts, found)), fingerprint(place.encode()))

    def image(self, page: pdfium.PdfPage, kind: Kind) -> Image:
        """The page is altered: what is typed is left out, as it is known exactly."""
        parts = [] if kind is Kind.FONT else _parts(page.raw)
        hidden = [part for part in parts if part.type == raw.FPDF_PAGEOBJ_TEXT]
        found = self._untyped(page, parts, has_text=False)
        boxes = [box for _, box in found] if kind in (Kind.PICTURE, Kind.SMALL_PICTURE) else [page.get_bbox()]
        angle, dpi = float(page.get_rotation()), float(_DPI)
        if all(part.type == raw.FPDF_PAGEOBJ_PATH for part, _ in found) and (slant := _slant(boxes)) is not None:
            # A watermark: one line of large letters, across whatever else is on the page.
            letters = {id(part) for part, _ in found}
            if abs(slant - angle) > _LEAST_SLANT:
                angle, hidden = slant, [part for part in parts if id(part) not in letters]
            dpi = min(dpi, 72 * _LETTER_PIXELS / _size(boxes))
        for part in hidden:
            raw.FPDFPageObj_SetIsActive(part.handle, False)
        return _drawn(page, boxes, angle, dpi)

    @cached_property
    def _has_masks(self) -> bool:
        return holds(self._content, _MASK)

    @cached_property
    def _has_tiles(self) -> bool:
        return holds(self._content, _TILES)

    def _untyped(self, page: pdfium.PdfPage, parts: list[_Part], has_text: bool) -> list[tuple[_Part, Box]]:
        """With the box in which each is seen."""
        shapes = [part for part in parts if part.type == raw.FPDF_PAGEOBJ_PATH]
        found = [part for part in parts if part.type == raw.FPDF_PAGEOBJ_IMAGE] + _outlines(shapes)
        if shapes and self._has_tiles:
            found += [part for part in shapes if _tile(page, part) is not None]
        if not found:
            return []
        whole = page.get_bbox()
        seen = [(part, box) for part in found if _area(box := _shared(part.box, whole))]
        # Rules and shading are often a pixel that is stretched.
        return [
            (part, box)
            for part, box in seen
            if not has_text
            or part.type != raw.FPDF_PAGEOBJ_IMAGE
            or _area(box) >= _SCANNED_SHARE * _area(whole)
            or _as_image(page, part).get_px_size()[0] >= _LEAST_PIXELS
        ]

    def _fingerprint(self, page: pdfium.PdfPage, part: _Part) -> bytes:
        """The same wherever on the page it stands."""
        if part.type == raw.FPDF_PAGEOBJ_PATH:
            left, bottom, right, top = part.box
            shape = raw.FPDFPath_CountSegments(part.handle), round(right - left, 1), round(top - bottom, 1)
            data = repr(shape).encode() + ((self._has_tiles and _tile(page, part)) or b"")
        elif self._has_masks:
            # The writing may be in the mask alone, over pixels that are all black.
            bitmap = raw.FPDFImageObj_GetRenderedBitmap(page.pdf, page, part.handle)
            data = bytes(_as_image(page, part).get_data()) + (_pixels(bitmap) or b"")
        else:
            data = bytes(_as_image(page, part).get_data(decode_simple=True))
        return fingerprint(data).encode()


def _parts(container: Any, matrix: pdfium.PdfMatrix | None = None, skipped: int | None = None) -> list[_Part]:
    """In the order in which they are drawn. PDFium is called directly, as a page may have thousands."""
    count, get = (
        (raw.FPDFFormObj_CountObjects, raw.FPDFFormObj_GetObject)
        if matrix
        else (raw.FPDFPage_CountObjects, raw.FPDFPage_GetObject)
    )
    handles, parts = list(map(get, repeat(container), range(count(container)))), []
    for handle, kind in zip(handles, map(raw.FPDFPageObj_GetType, handles), strict=True):
        if kind == skipped:
            continue
        if kind == raw.FPDF_PAGEOBJ_FORM:
            parts += _parts(handle, _matrix(handle).multiply(matrix) if matrix else _matrix(handle), skipped)
        else:
            parts.append(_Part(handle, kind, matrix))
    return parts


def _matrix(handle: Any) -> pdfium.PdfMatrix:
    matrix = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(handle, matrix)
    return pdfium.PdfMatrix.from_raw(matrix)


def _outlines(shapes: list[_Part]) -> list[_Part]:
    counted = [(raw.FPDFPath_CountSegments(shape.handle), shape) for shape in shapes]
    letters = [(count, shape) for count, shape in counted if count >= _SEGMENTS_OF_A_LETTER and _is_filled(shape)]
    counts = {count for count, _ in letters}
    is_writing = len(counts) >= _DIFFERENT_LETTERS or max(counts, default=0) >= _SEGMENTS_OF_A_WORD
    return [shape for _, shape in letters] if is_writing else []


def _is_filled(shape: _Part) -> bool:
    fill, stroke = c_int(), c_int()
    raw.FPDFPath_GetDrawMode(shape.handle, fill, stroke)
    return bool(fill.value)


def _covers(parts: list[_Part], found: list[tuple[_Part, Box]]) -> bytes:
    """The shapes that are drawn over an image, as a black box over a name is."""
    images = {id(part): box for part, box in found if part.type == raw.FPDF_PAGEOBJ_IMAGE}

    def covers() -> Iterator[list[int]]:
        beneath: Box | None = None
        for part in parts:
            if box := images.get(id(part)):
                beneath = _around([box, beneath or box])
            elif beneath and part.type == raw.FPDF_PAGEOBJ_PATH:
                hidden = _shared(part.box, beneath)
                # The rules of a table between two logos cover neither. Many images are the strips of one.
                apart = images.values() if len(images) < _MANY_SHAPES else [beneath]
                if any(_area(_shared(hidden, each)) for each in apart):
                    yield [round(side - beneath[number % 2]) for number, side in enumerate(hidden)]

    return repr(list(covers())).encode()


def _as_image(page: pdfium.PdfPage, part: _Part) -> pdfium.PdfImage:
    return pdfium.PdfObject(part.handle, page=page, pdf=page.pdf)


def _tile(page: pdfium.PdfPage, shape: _Part) -> bytes | None:
    """Some programs place an image by filling a rectangle with it."""
    return _pixels(raw.FPDFPageObj_GetRenderedFillPattern(page.pdf, shape.handle))


def _pixels(handle: Any) -> bytes | None:
    if not handle:
        return None
    bitmap = pdfium.PdfBitmap.from_raw(handle)
    pixels = bytes(bitmap.buffer)
    bitmap.close()
    return pixels


def _slant(boxes: list[Box]) -> float | None:
    """In degrees, if these letters stand in one line in the order in which they are drawn."""
    centres = [complex(left + right, bottom + top) / 2 for left, bottom, right, top in boxes]
    if len(centres) < _DIFFERENT_LETTERS or abs(line := centres[-1] - centres[0]) < 2 * (size := _size(boxes)):
        return None
    is_straight = all(abs(((centre - centres[0]) / line).imag * abs(line)) < size / 2 for centre in centres)
    return math.degrees(cmath.phase(line)) if is_straight else None


def _size(boxes: list[Box]) -> float:
    return math.sqrt(sum(map(_area, boxes)) / len(boxes))


def _drawn(page: pdfium.PdfPage, boxes: list[Box], angle: float, dpi: float) -> Image:
    """The part of the page that has these boxes, turned so that a line at this angle is level."""
    page.set_rotation(0)
    turn, whole = pdfium.PdfMatrix().rotate(angle), page.get_bbox()
    left, bottom, right, top = _around([turn.on_rect(*box) for box in boxes])
    width, height = right - left + 2 * _MARGIN, top - bottom + 2 * _MARGIN
    scale = min(dpi / 72, math.sqrt(_MOST_PIXELS / (width * height)))
    bitmap = pdfium.PdfBitmap.new_native(math.ceil(width * scale), math.ceil(height * scale), raw.FPDFBitmap_Gray)
    bitmap.fill_rect((255, 255, 255, 255), 0, 0, bitmap.width, bitmap.height)
    # PDFium applies it to a drawing of the page, which is measured downwards from its top left corner.
    matrix = pdfium.PdfMatrix(1, 0, 0, -1, whole[0], whole[3]).multiply(turn)
    matrix = matrix.translate(_MARGIN - left, -_MARGIN - top).scale(scale, -scale)
    raw.FPDF_RenderPageBitmapWithMatrix(
        bitmap, page, matrix.to_raw(), raw.FS_RECTF(0, 0, bitmap.width, bitmap.height), 0
    )
    return Image(
        f"P5 {bitmap.stride} {bitmap.height} 255\n".encode() + bytes(bitmap.buffer), round(max(scale * 72, _LEAST_DPI))
    )


def _look_of(page: pdfium.PdfPage) -> str:
    return fingerprint(_drawn(page, [page.get_bbox()], page.get_rotation(), 72).data)


def _area(box: Box) -> float:
    return max(0, box[2] - box[0]) * max(0, box[3] - box[1])


def _shared(one: Box, other: Box) -> Box:
    return max(one[0], other[0]), max(one[1], other[1]), min(one[2], other[2]), min(one[3], other[3])


def _around(boxes: list[Box]) -> Box:
    lefts, bottoms, rights, tops = zip(*boxes, strict=True)
    return min(lefts), min(bottoms), max(rights), max(tops)
