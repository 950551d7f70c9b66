"""Typed PDFs, read by the worker processes that a crawl uses."""

import io
import os
import random
import statistics
import time
from contextlib import closing
from ctypes import POINTER, cast

import pypdfium2 as pdfium
from pypdfium2 import raw

from ijf_crawl.text.documents.model import Document, Format
from ijf_crawl.text.documents.pool import DocumentPool

_FILES, _PAGES, _LINES = 200, 10, 50
_WORDS = ["the", "council", "awarded", "a", "contract", "for", "résurfaçage", "to", "Tamarack", "$250,000", "by-law"]


def _typed(rng: random.Random) -> bytes:
    document, file = pdfium.PdfDocument.new(), io.BytesIO()
    for _ in range(_PAGES):
        page = document.new_page(612, 792)
        for number in range(_LINES):
            line = raw.FPDFPageObj_NewTextObj(document, b"Helvetica", 10)
            words = f"{' '.join(rng.choices(_WORDS, k=12))}\0".encode("utf-16-le")
            raw.FPDFText_SetText(line, cast(words, POINTER(raw.FPDF_WCHAR)))  # type: ignore[arg-type]
            raw.FPDFPageObj_Transform(line, 1, 0, 0, 1, 72, 740 - 13 * number)
            raw.FPDFPage_InsertObject(page, line)
        page.gen_content()
    document.save(file)
    return file.getvalue()


def documents(rounds: int) -> None:
    """200 typed PDFs of 10 pages."""
    files, seconds = [_typed(random.Random(seed)) for seed in range(10)] * (_FILES // 10), []
    for _ in range(rounds):
        began, used = time.monotonic(), sum(os.times()[:4])
        with closing(DocumentPool(keeps_text=True)) as pool:
            readings = [pool.submit(Document(Format.PDF, file)) for file in files]
            if unread := [why for each in readings if (why := each.result().metadata.get("unread"))]:
                raise SystemExit(f"A file was not read: {unread[0]}")
        seconds.append((time.monotonic() - began, sum(os.times()[:4]) - used))
    wall, cpu = map(statistics.median, zip(*seconds, strict=True))
    print(f"  {wall:.1f} s, and {cpu:.2f} s of CPU")
