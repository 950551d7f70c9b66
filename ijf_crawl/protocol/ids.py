"""Gives ids to the rows of a file that has none."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import lru_cache

from ijf_crawl.protocol import cents, unread, values
from ijf_crawl.protocol.tables import Row, UnexpectedTable
from ijf_crawl.protocol.tables.model import Shown
from ijf_crawl.protocol.unread import UNREAD

_PLAIN_NUMBER = re.compile(r"(-?)0*([0-9]+)(?:\.([0-9]+))?")
_STRAIGHT = str.maketrans("‘’“”–—", "''\"\"--")
_HASH_BYTES, _BUCKET_BYTES, _CHECK_BYTES, _COUNT_BYTES = 10, 2, 4, 4
#: In hexadecimal digits. By this the history tells these ids from a source's own.
HASH_LENGTH = 2 * _HASH_BYTES


def for_rows(
    rows: Iterable[Row],
    columns: Sequence[str] = (),
    *,
    amounts: Sequence[str] = (),
    ignored: Container[str] = (),
    seen: "Occurrences | None" = None,
) -> Iterator[tuple[str, Row]]:
    """Each row with its id: a hash of its cells, and which of the identical rows it is, as in `9f2c...-1`.

    The order of rows and columns, the spelling of the header, empty cells, spacing, curly quotes and the zeros around
    a number do not matter. Cells of `amounts` count by their value, however it is written. With `columns`, only those
    are hashed, so an edit of another column keeps the id. Rows that agree on `columns` must then be identical.
    Cells of `ignored` count for nothing. Calls that each take a page of one dataset share one `seen`.
    """
    if both := [name for name in (*columns, *amounts) if name in ignored]:
        raise ValueError(f"ids.for_rows cannot both hash and ignore {both[0]!r}. Name it once")
    occurrences = seen or Occurrences()
    for number, row in enumerate(rows, 1):
        if unknown := [name for name in (*columns, *amounts) if name not in row]:
            raise UnexpectedTable(f"the rows have no column {unknown[0]!r}. Name it in tables.rows too")
        cells = {name: _plain(cell or unread.written(cell)) for name, cell in row.items() if name not in ignored}
        for name in amounts:
            try:
                amount = values.amount(row[name])
            except ValueError as error:
                if UNREAD.get():
                    continue  # Its text counts in its place, and `fields` finds that it is no amount.
                raise UnexpectedTable(f"row {number:,}, column {name!r}: {error}") from None
            cells[name] = "" if amount is None else _plain(f"{amount:f}")
        key = _hash({name: cells[name] for name in columns} if columns else cells)
        occurrence = occurrences.count(key, _hash(cells)[:_CHECK_BYTES] if columns else b"")
        if occurrence is None:
            # Numbering them in the file's order would report edits whenever the file is sorted anew.
            shared = ", ".join(f"{name} {row[name]!r:.60}" for name in columns)
            raise UnexpectedTable(
                f"row {number:,} and an earlier row both have {shared}, but differ elsewhere. "
                "Give ids.for_rows enough columns to tell them apart"
            )
        yield f"{key.hex()}-{occurrence}", row


def for_keys(
    read: Callable[[], Iterable[Row]],
    columns: Sequence[str],
    *,
    amounts: Sequence[str] = (),
    seen: "Occurrences | None" = None,
) -> Iterator[tuple[str, Row]]:
    """Each row with its id, for `columns` that tell nearly all rows apart: their cells, as in `2024/117`.

    Rows that share those cells also get the hash that `for_rows` gives, as in `2024/117/9f2c...-1`. Rows in which they
    are blank get that alone. `read` is called twice, and every id is held in memory.
    """
    times, seen = Counter(_key(row, columns) for row in (read() if columns else ())), seen or Occurrences()
    for row in read():
        if (key := _key(row, columns)) and times[key] == 1:
            yield key, row
        else:
            ((hashed, _),) = for_rows([row | {name: cents.text(row[name]) for name in amounts}], seen=seen)
            yield f"{key}/{hashed}" if key else hashed, row


def _key(row: Row, columns: Sequence[str]) -> str:
    """Empty if the cells only say that there is no id."""
    cells = [unread.written(row.get(name, "")) for name in columns]
    return "" if all(map(values.is_blank, cells)) else "/".join(cells)


def digest(row: Row, columns: Sequence[str]) -> str:
    """A hash of those cells, as `for_rows` makes it."""
    return _hash({name: _plain(unread.written(row[name])) for name in columns}).hex()


def grouped(read: Callable[[], Iterable[Row]], key: Callable[[Row], str]) -> Iterator[tuple[str, list[Row]]]:
    """Each key with its rows, in an order that does not depend on the file's, and without CKAN's row number.

    `read` is called twice, so that only the keys and the unfinished groups are in memory.
    """
    sizes, unfinished = Counter(name for name, _ in _keyed(read(), key)), defaultdict[str, list[Row]](list)
    unread.find_owners(key)
    for name, row in _keyed(read(), key):
        unfinished[name].append({column: cell for column, cell in row.items() if column != "_id"})
        if len(unfinished[name]) == sizes[name]:
            yield name, sorted(unfinished.pop(name), key=lambda row: sorted(row.items()))


def _keyed(rows: Iterable[Row], key: Callable[[Row], str]) -> Iterator[tuple[str, Row]]:
    for number, row in enumerate(rows, 1):
        try:
            name = key(row)
        except (ValueError, LookupError) as error:
            if not unread.keep_row((key, number), unread.of_crawler(row, f"row {number:,} has no id: {error}")):
                raise
        else:
            yield name, row


class Occurrences:
    """Counts hashes in packed bytes, as a dict of ten million would take a gigabyte."""

    def __init__(self) -> None:
        self._buckets: defaultdict[bytes, bytearray] = defaultdict(bytearray)

    def count(self, key: bytes, check: bytes) -> int | None:
        """How often `key` has now been seen, or None if it came with another `check` before."""
        bucket, rest = self._buckets[key[:_BUCKET_BYTES]], key[_BUCKET_BYTES:]
        # A match across two entries is as unlikely as two equal hashes.
        if (start := bucket.find(rest)) < 0:
            bucket += rest + check + (1).to_bytes(_COUNT_BYTES)
            return 1
        if not bucket.startswith(check, start + len(rest)):
            return None
        start += len(rest) + len(check)
        count = int.from_bytes(bucket[start : start + _COUNT_BYTES]) + 1
        bucket[start : start + _COUNT_BYTES] = count.to_bytes(_COUNT_BYTES)
        return count


def _hash(cells: Row) -> bytes:
    """Stored ids rest on this and on the two functions below, so a change to them would remove every record."""
    # No name or cell holds a tab or a line break by now.
    text = "\n".join(sorted([f"{_plain_name(name)}\t{cell}" for name, cell in cells.items() if cell]))
    return hashlib.blake2b(text.encode(), digest_size=_HASH_BYTES).digest()


def _plain(cell: str) -> str:
    """A spreadsheet drops the zeros around a number, curls quotation marks and changes line breaks."""
    if type(cell) is Shown:
        cell = cell.stored  # A new number format makes no new row.
    if number := _PLAIN_NUMBER.fullmatch(cell):
        return f"{number[1]}{number[2]}.{number[3] or ''}".rstrip("0").rstrip(".")
    return " ".join((cell if cell.isascii() else cell.translate(_STRAIGHT)).split())


@lru_cache(maxsize=4096)
def _plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", values.folded(name))
