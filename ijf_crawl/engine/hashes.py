"""Collections of 64-bit hashes for files of millions of rows. A `set` or a `dict` takes about 100 bytes for each."""

import struct
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

#: Hashes are packed once there are this many loose ones, and an eighth as many as are packed already.
_MOST_LOOSE = 50_000
_BUCKETS = 100_003
_pair = struct.Struct("qq").pack


class Hashes(Set[int]):
    """A set that takes 8 bytes a hash. Adding many at once is much faster than adding them in turn."""

    def __init__(self, hashes: Iterable[int] = ()) -> None:
        self._loose: set[int] = set()
        #: In order, and never changed in place, so that sets may share it.
        self._packed: Sequence[int] = ()
        self.add_all(array("q", hashes))

    def __len__(self) -> int:
        return len(self._loose) + len(self._packed)

    def __iter__(self) -> Iterator[int]:
        return chain(self._loose, self._packed)

    def __contains__(self, key: object) -> bool:
        if key in self._loose:
            return True
        if not (self._packed and isinstance(key, int)):
            return False
        place = bisect_left(self._packed, key)
        return place < len(self._packed) and self._packed[place] == key

    def add_all(self, hashes: Collection[int]) -> int:
        """Gives how many were new."""
        before = len(self)
        if isinstance(hashes, Hashes) and not before:
            self._loose, self._packed = set(hashes._loose), hashes._packed
        elif len(self._loose) + len(hashes) > max(_MOST_LOOSE, len(self._packed) // 8):
            self._pack(hashes)
        else:
            self._loose.update([key for key in hashes if key not in self] if self._packed else hashes)
        return len(self) - before

    def _pack(self, hashes: Collection[int]) -> None:
        every = array("q", hashes)
        every.extend(self)
        in_order = pa.Array.from_buffers(pa.int64(), len(every), [None, pa.py_buffer(every)]).sort()
        del every
        distinct = pc.run_end_encode(in_order).values
        self._loose, self._packed = set(), memoryview(distinct.buffers()[1]).cast("q")[: len(distinct)]


class FirstValues:
    """Remembers the first hash that came with each key, in 16 bytes."""

    def __init__(self) -> None:
        self._buckets: defaultdict[int, bytearray] = defaultdict(bytearray)

    def agrees(self, key: int, value: int) -> bool:
        """Whether `value` is the first that came with `key`."""
        bucket, entry = self._buckets[key % _BUCKETS], _pair(key, value)
        # A match anywhere but on a key is as unlikely as two equal hashes.
        if (start := bucket.find(entry[:8])) < 0:
            bucket += entry
            return True
        return bucket.startswith(entry, start)
