"""Puts a reader's answers together: a document's text, the hash by which its edits are seen, and what is unread."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from importlib.metadata import version
from typing import Any, NamedTuple

from ijf_crawl.text.documents import garbled
from ijf_crawl.text.documents.model import (
    Contents,
    Effort,
    Format,
    Kind,
    Limits,
    Picture,
    Recognized,
    fingerprint,
    lines_not_in,
)

#: Raise the number when a file would be read or hashed otherwise. Readings are compared only if this is the same.
READER = f"2, pypdfium2 {version('pypdfium2')}"

_LIGATURES = {chr(code): unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_RESPELLED = re.compile("[\x00-\x08\x0e-\x1f\xad\ud800-\udfff\ufb00-\ufb06]")
# Where lines break, and so where words are split, differs from one printing to the next.
_HYPHEN = re.compile(r"-(?<=[^\W\d]-)\s*(?=[^\W\d])")
_NEEDS_OCR = {
    Kind.SCAN: ("is a scan", "are scans"),
    Kind.PICTURE: ("has a picture", "have pictures"),
    Kind.FONT: ("has a font that does not name its letters", "have fonts that do not name their letters"),
}


class DocumentText(NamedTuple):
    text: str | None
    #: Of the words, the pictures and the parts that are not read. None unless the reader saw all of them.
    words_hash: str | None
    #: For `pages.metadata`. The models read `document`, `unread`, `interrupted`, `pictures` and `reader`.
    metadata: dict[str, Any]
    effort: int


def assembled(
    kind: Format,
    effort: Effort,
    limits: Limits,
    contents: Contents | None,
    ocr: dict[int, Recognized],
    failure: str | None,
) -> DocumentText:
    """`contents` is None if the reader died before it answered."""
    metadata: dict[str, Any] = {"document": str(kind), "reader": READER}
    if contents is None:
        return DocumentText(None, None, metadata | {"unread": failure, "interrupted": True}, effort)
    pages = [_tidy(text) for text in contents.pages]
    seen = "".join(_HYPHEN.sub("", "\n".join(pages)).split()) + _untyped(contents, ())
    is_seen = seen and not contents.shortfall and all(each.fingerprint for each in contents.pictures.values())
    words_hash = fingerprint(seen.encode()) if is_seen else None
    if effort is Effort.HASH:
        return DocumentText(None, words_hash, metadata | {"unread": "the crawl had --no-text"}, effort)
    small = {index for index in ocr if contents.pictures[index].kind is Kind.SMALL_PICTURE}
    for index, found in ocr.items():
        typed = contents.pages[index]
        if contents.pictures[index].kind is Kind.FONT and found.text.strip():
            typed = garbled.without(typed, unless_in=found.text)
        pages[index] = _tidy("\n".join([typed, *lines_not_in(typed, found.text.splitlines())]))
    known_by_words = {index for index, found in ocr.items() if _is_all_words(contents.pictures[index], found)}
    if untyped := _untyped(contents, known_by_words):
        metadata["pictures"] = fingerprint(untyped.encode())
    if kind is Format.PDF and pages:
        metadata["pages"] = len(pages)
    if by_ocr := [index + 1 for index in sorted(ocr) if index not in small or ocr[index].text.strip()]:
        # A Word file has no pages, so its pictures are numbered.
        metadata["ocr_pages"] = [number - (0 if kind is Format.PDF else min(contents.pictures)) for number in by_ocr]
    if contents.pictures and effort is Effort.TEXT:
        metadata["reader"] += ", without OCR"
    cause = failure or f"OCR stops after {limits.ocr_pages} pages"
    reasons = [
        *filter(None, [contents.shortfall]),
        *contents.omissions,
        *_of_pictures(kind, contents, ocr, cause if effort is Effort.OCR else "Tesseract is not installed"),
    ]
    if reasons or not any(pages):
        metadata["unread"] = "; ".join(reasons) or "no words were found in it"
    return DocumentText("\n\n".join(filter(None, pages)) or None, words_hash, metadata, effort)


def _is_all_words(picture: Picture, found: Recognized) -> bool:
    """Then other pixels are no change, as when a logo is saved again. A scan may have writing that OCR overlooks."""
    if picture.kind is Kind.FONT:
        return bool(found.text.strip()) and not (found.is_illegible or picture.has_image)
    return picture.kind is Kind.SMALL_PICTURE and found.is_certain


def _untyped(contents: Contents, but: Collection[int]) -> str:
    """A letterhead counts once, however many pages the words take."""
    pictures = [picture for index, picture in contents.pictures.items() if index not in but]
    scans = [picture.fingerprint for picture in pictures if picture.kind is Kind.SCAN]
    others = dict.fromkeys(picture.fingerprint for picture in pictures if picture.kind is not Kind.SCAN)
    return "".join([*(each or "?" for each in (*scans, *others)), *contents.omissions.values()])


def _of_pictures(kind: Format, contents: Contents, ocr: dict[int, Recognized], cause: str) -> Iterator[str]:
    left = [picture.kind for index, picture in contents.pictures.items() if index not in ocr]
    illegible = [
        str(index + 1)
        for index, found in sorted(ocr.items())
        # A picture may have no words, but a font has some.
        if found.is_illegible or (contents.pictures[index].kind is Kind.FONT and not found.text.strip())
    ]
    if kind is not Format.PDF:
        if left:
            yield f"it has {len(left)} {'picture' if len(left) == 1 else 'pictures'}, and {cause}"
        if illegible:
            yield f"OCR could not make out {len(illegible)} of its pictures"
        return
    left = [Kind.PICTURE if each is Kind.SMALL_PICTURE else each for each in left]
    for each, phrases in _NEEDS_OCR.items():
        if count := left.count(each):
            yield f"{count} of its {len(contents.pages)} pages {phrases[count > 1]}, and {cause}"
    if illegible:
        yield f"OCR could not make out all of {'page' if len(illegible) == 1 else 'pages'} {', '.join(illegible)}"


def _tidy(text: str) -> str:
    text = text.replace("\xad\r\n", "-\n")
    text = unicodedata.normalize("NFC", _RESPELLED.sub(lambda found: _LIGATURES.get(found[0], ""), text))
    return "\n".join(filter(None, map(str.rstrip, text.splitlines())))
