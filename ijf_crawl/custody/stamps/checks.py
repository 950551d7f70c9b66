"""Holds the stored timestamps against their lists, the trusted certificates and the responses that they date."""

from collections.abc import Callable, Collection, Iterator
from itertools import islice

from ijf_crawl.custody.stamps.tokens import BadToken, Token, Trusted
from ijf_crawl.errors import IjfError
from ijf_crawl.store import stamps
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.root import Root
from ijf_crawl.store.stamps import Span


class StampCheck:
    def __init__(self, root: Root, trusted: Trusted, tell: Callable[[str], None]) -> None:
        self._root, self._trusted, self._tell = root, trusted, tell
        self.stamps = 0
        self.faults: list[str] = []

    def run(self, sources: Collection[tuple[str, str]]) -> "StampCheck":
        """Checks every stamp's file, since one may date several sources, and the responses of `sources`."""
        stored = stamps.paths(self._root)
        known = {None, *stored}
        for path in stored:
            self.stamps += 1
            for fault in self._faults(path, known, sources):
                self.faults.append(fault)
                self._tell(fault)
        return self

    def _faults(self, path: str, known: set[str | None], sources: Collection[tuple[str, str]]) -> Iterator[str]:
        try:
            stamp = stamps.read(self._root, path)
            token = Token(stamp.token, stamp.hash_list)
            if self._trusted:
                token.require_signed_by(self._trusted)
        except IjfError as error:
            yield f"The token in {path} {error}." if isinstance(error, BadToken) else str(error)
            return
        if stamp.previous not in known:
            self._tell(f"{stamp.previous} is missing. Unless it is restored, its responses have a later date, or none.")
        signed = stamps.hashes_in(stamp.hash_list)
        for span in (each for each in stamp.spans if (each.db, each.s) in sources):
            try:
                yield from self._differences(span, signed, path)
            except IjfError as error:
                yield f"{path} dates responses that cannot be read. {error}"

    def _differences(self, span: Span, signed: dict[str, str], path: str) -> Iterator[str]:
        archive = Archive(self._root, span.db, span.s)
        file = archive.path("fetches", span.crawl_id)
        if not self._root.fingerprints(file):
            self._tell(f"{path} dates the responses in {file}, which is not stored.")
            return
        rows = islice(archive.rows("fetches", span.crawl_id, ["sha256"]), span.start, span.end)
        held = {number: row.get("sha256") for number, row in enumerate(rows, span.start)}
        for number in range(span.start, span.end):
            if held.get(number) != signed.get(fetch_id := f"{span.crawl_id}/{number}"):
                yield f"The fetch {fetch_id} in {file} is missing, or has another hash than was signed in {path}."
