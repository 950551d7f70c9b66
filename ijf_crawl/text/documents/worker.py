"""A process that reads documents from its input. It answers step by step, so that a time-out loses only the rest."""

import os
import pickle
import resource
import signal
import sys
from collections.abc import Iterator

from ijf_crawl.text.documents import ocr, pdf, word
from ijf_crawl.text.documents.model import Contents, Document, Effort, Format, Limits, Recognized, Unreadable


def answers(document: Document, effort: Effort, limits: Limits) -> Iterator[Contents | Recognized | Unreadable]:
    # The alarm's default action ends the process, even from inside a C library.
    signal.setitimer(signal.ITIMER_REAL, limits.seconds)
    try:
        contents = _contents(document, limits)
    except MemoryError:
        contents = Contents(shortfall=f"it needs over {limits.memory_bytes >> 20:,} MB of memory")
    except Unreadable as error:
        contents = Contents(shortfall=str(error))
    except Exception as error:  # A broken file makes its libraries raise errors of many kinds.
        contents = Contents(shortfall=f"it is broken ({type(error).__name__}: {error})")
    yield _cut(contents, limits.characters)
    if contents.pictures and effort is Effort.OCR:
        signal.setitimer(signal.ITIMER_REAL, limits.ocr_seconds)
        try:
            images = pdf.images if document.format is Format.PDF else word.images
            with images(document.content) as image_of:
                yield from ocr.recognize(contents.pictures, image_of, limits.ocr_pages)
        except Exception as error:
            yield Unreadable(str(error) or type(error).__name__)
    signal.setitimer(signal.ITIMER_REAL, 0)


def _contents(document: Document, limits: Limits) -> Contents:
    if document.format is Format.DOC:
        raise Unreadable("it is in Word's older format")
    return pdf.read(document.content, limits) if document.format is Format.PDF else word.read(document.content)


def _cut(contents: Contents, most: int) -> Contents:
    room = most
    for index, text in enumerate(contents.pages):
        if len(text) > room:
            contents.pages[index], contents.shortfall = text[:room], f"only its first {most:,} characters are read"
        room -= len(contents.pages[index])
    return contents


def main() -> None:
    for number in (signal.SIGPIPE, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        document, effort, limits = pickle.load(sys.stdin.buffer)
        if sys.platform == "linux":  # macOS refuses this limit.
            hard = resource.getrlimit(resource.RLIMIT_AS)[1]
            soft = limits.memory_bytes if hard == resource.RLIM_INFINITY else min(hard, limits.memory_bytes)
            resource.setrlimit(resource.RLIMIT_AS, (soft, hard))
        for answer in answers(document, effort, limits):
            pickle.dump(answer, output)
            output.flush()
        pickle.dump(None, output)
        output.flush()


if __name__ == "__main__":
    main()
