"""Puts a reader's answers together: a document's text, the hash by which its edits are seen, and what is unread."""

import hashlib
import re
import unicodedata
from typing import Any, NamedTuple

from ijf_crawl.text.documents.model import Contents, Effort, Format, Limits

_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_UNPRINTED = re.compile("[\x00-\x08\x0e-\x1f\xad\ud800-\udfff]")
# Where lines break, and so where words are split, differs from one printing to the next.
_LAYOUT = re.compile(r"(?<=[^\W\d])-\s*(?=[^\W\d])|\s+")


class DocumentText(NamedTuple):
    text: str | None
    #: Of the words and the scanned pictures. None unless the reader saw all of them.
    words_hash: str | None
    #: For `pages.metadata`. The models read `document`, `unread` and `interrupted`.
    metadata: dict[str, Any]
    effort: int


def assembled(
    kind: Format, effort: Effort, limits: Limits, contents: Contents | None, ocr: dict[int, str], failure: str | None
) -> DocumentText:
    """`contents` is None if the reader died before it answered."""
    metadata: dict[str, Any] = {"document": str(kind)}
    if contents is None:
        return DocumentText(None, None, metadata | {"unread": failure, "interrupted": True}, effort)
    pages = [_tidy(text) for text in contents.pages]
    words = "".join(_LAYOUT.sub("", "\n".join(pages)).split())
    seen = words + "".join(contents.scans.values())
    words_hash = hashlib.sha256(seen.encode()).hexdigest()[:32] if seen and not contents.shortfall else None
    if effort is Effort.HASH:
        return DocumentText(None, words_hash, metadata | {"unread": "the crawl had --no-text"}, effort)
    for index, text in ocr.items():
        is_repeated = _LAYOUT.sub("", pages[index]) in _LAYOUT.sub("", text)
        pages[index] = _tidy(text if is_repeated else f"{pages[index]}\n{text}")
    reasons = [contents.shortfall] if contents.shortfall else []
    if left := len(contents.scans) - len(ocr):
        cause = failure or f"OCR stops after {limits.ocr_pages} pages"
        cause = cause if effort is Effort.OCR else "Tesseract is not installed"
        reasons.append(f"{left} of its {len(pages)} pages {'is a scan' if left == 1 else 'are scans'}, and {cause}")
    elif not reasons and not any(pages):
        reasons.append("no words were found in it")
    if kind is Format.PDF and pages:
        metadata["pages"] = len(pages)
    if ocr:
        metadata["ocr_pages"] = [index + 1 for index in ocr]
    if reasons:
        metadata["unread"] = "; ".join(reasons)
    return DocumentText("\n\n".join(filter(None, pages)) or None, words_hash, metadata, effort)


def _tidy(text: str) -> str:
    text = unicodedata.normalize("NFC", _UNPRINTED.sub("", text).translate(_LIGATURES))
    return "\n".join(line.rstrip() for line in text.splitlines() if line.strip())
