"""Reads pictures with Tesseract, and tells from its confidence whether it could."""

import os
import re
import subprocess
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ijf_crawl.text.documents.model import Kind, Picture, Recognized, Unreadable

_SURE = 60
# A picture is illegible if at least this many of its words are unsure, and at least this share.
_UNSURE_WORDS, _UNSURE_SHARE = 2, 0.2
_MOST_REMEMBERED = 1000
# Tesseract's ways to divide a page: into blocks, the same after turning it upright, and into scattered words.
_BLOCKS, _UPRIGHT, _SCATTERED = "3", "1", "11"
_TABLE_ROW = re.compile(r"^(?:level\tpage_num.*|(?:-?\d+\t){10}(-?[\d.]+)\t(.*))\n", re.MULTILINE)
_WORD = re.compile(r"[^\W_]{3}")

#: A site's letterhead is on every page of every file, and is read once.
_remembered: dict[Picture, Recognized] = {}


class Image(NamedTuple):
    data: bytes
    dpi: int | None = None


class _Attempt(NamedTuple):
    text: str
    #: Specks and rules are read as a character or two, which count as neither.
    sure: int
    unsure: int
    #: Of any length.
    doubts: set[str]

    @property
    def is_illegible(self) -> bool:
        least = _UNSURE_WORDS if self.sure else 1
        return self.unsure >= max(least, _UNSURE_SHARE * (self.sure + self.unsure))


def recognize(
    pictures: dict[int, Picture], image_of: Callable[[int, Picture], Image], most: int
) -> Iterator[Recognized]:
    """Small pictures come last, so that a limit falls on them. One that was read before does not count towards it."""
    for index, picture in sorted(pictures.items(), key=lambda item: item[1].kind is Kind.SMALL_PICTURE):
        if known := _remembered.get(picture):
            yield known._replace(page=index)
        elif most:
            most -= 1
            found = _read(index, image_of(index, picture), picture.kind is Kind.SMALL_PICTURE)
            if len(_remembered) >= _MOST_REMEMBERED:
                _remembered.clear()
            if picture.fingerprint:
                _remembered[picture] = found
            yield found


def _read(index: int, image: Image, is_small: bool) -> Recognized:
    best = _tesseract(image, _SCATTERED if is_small else _BLOCKS)
    if best.is_illegible:
        best = max(best, _tesseract(image, _UPRIGHT), key=lambda attempt: attempt.sure)
    elif not (is_small or best.text.strip()):
        best = _tesseract(image, _SCATTERED)
    text = best.text
    if not best.sure and best.doubts:
        text = ""
    elif is_small:
        text = re.sub(
            r"\S+", lambda word: "" if word[0] in best.doubts and not _WORD.search(word[0]) else word[0], text
        )
    return Recognized(index, text, best.is_illegible, best.sure > 0 and not best.unsure)


def _tesseract(image: Image, segmentation: str) -> _Attempt:
    command = ["tesseract", "stdin", "stdout", "-l", "eng+fra", "--psm", segmentation]
    command += ["--dpi", str(image.dpi)] if image.dpi else []
    # It prints the text, and a table with its confidence in each word.
    command += ["-c", "tessedit_create_txt=1", "-c", "tessedit_create_tsv=1"]
    # By itself it turns a page only on much evidence. Here the better of two readings is kept.
    command += ["-c", "min_orientation_margin=0", "-c", "min_characters_to_try=10"] if segmentation == _UPRIGHT else []
    # Its own threads slow it down when several documents are read at once.
    done = subprocess.run(command, input=image.data, capture_output=True, env=os.environ | {"OMP_THREAD_LIMIT": "1"})
    complaint = " ".join(done.stderr.decode(errors="replace").split())
    # It goes on without a language that it lacks, and would misread every accent.
    if done.returncode or re.search("Failed loading language '(eng|fra)", complaint):
        raise Unreadable(f"Tesseract, which needs English and French, failed (status {done.returncode}): {complaint}")
    output = done.stdout.decode(errors="replace")
    words = [(word, float(confidence) >= _SURE) for confidence, word in _TABLE_ROW.findall(output) if word.strip()]
    counted = [is_sure for word, is_sure in words if _WORD.search(word)]
    doubts = {word for word, is_sure in words if not is_sure}
    return _Attempt(_TABLE_ROW.sub("", output), sum(counted), counted.count(False), doubts)
