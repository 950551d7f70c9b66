"""A stored Parquet file carries its own SHA-256 in its footer, so that no bit of it changes unnoticed.

The hash is of the whole file with zeros in its own place. Any reader of Parquet sees only one more item of metadata.
"""

import hashlib
import os
import re
from enum import Enum, auto
from pathlib import Path
from typing import BinaryIO

_PREFIX, _BLANK = "ijf-sha256:", b"0" * 64
_SEAL = re.compile(_PREFIX.encode() + b"(.{64})", re.DOTALL)
#: The metadata with which a file must be closed for `Sealer.finish` to find room in it.
ROOM = {"ijf_seal": _PREFIX + _BLANK.decode()}
#: Metadata follows the row groups in the footer, and only the schema and a few bytes follow that.
_TAIL = 1 << 16
_PIECE = 1 << 20


class Seal(Enum):
    INTACT = auto()
    BROKEN = auto()
    #: An earlier release wrote the file, or another program.
    ABSENT = auto()


class Sealer:
    """Hashes a file while it grows, so that a large one is not read back from the disk."""

    def __init__(self, path: Path) -> None:
        self._path, self._hash, self._hashed = path, hashlib.sha256(), 0

    def catch_up(self) -> None:
        with self._path.open("rb") as file:
            file.seek(self._hashed)
            while piece := file.read(_PIECE):
                self._hash.update(piece)
            self._hashed = file.tell()

    def finish(self) -> None:
        self.catch_up()
        with self._path.open("r+b") as file:
            if (place := _place(file)) is None:
                raise ValueError(f"{self._path} has no room for a seal.")
            file.seek(place)
            file.write(self._hash.hexdigest().encode())


def seal_of(path: Path) -> Seal:
    with path.open("rb") as file:
        if (place := _place(file)) is None:
            return Seal.ABSENT
        file.seek(0)
        digest = hashlib.sha256()
        for start in range(0, place, _PIECE):
            digest.update(file.read(min(_PIECE, place - start)))
        stated = file.read(len(_BLANK))
        digest.update(_BLANK + file.read())
    return Seal.INTACT if digest.hexdigest().encode() == stated else Seal.BROKEN


def _place(file: BinaryIO) -> int | None:
    """Only the footer is searched, as a crawled page may spell a seal too."""
    size = file.seek(0, os.SEEK_END)
    start = file.seek(max(0, size - _TAIL))
    tail = file.read()
    footer_size = int.from_bytes(tail[-8:-4], "little") + 8
    found = list(_SEAL.finditer(tail, max(0, len(tail) - footer_size)))
    return start + found[-1].start(1) if found else None
