"""Finds the names in a file as people keep them: one on each line, or one column of a table."""

import re
from typing import NamedTuple

from ftfy.fixes import remove_terminal_escapes

from ijf_crawl.display import counted, one_line
from ijf_crawl.errors import UsageError
from ijf_crawl.protocol.tables import lists
from ijf_crawl.protocol.tables.headers import HEADER_WITHIN_LINES
from ijf_crawl.protocol.tables.model import Cells, UnexpectedTable
from ijf_crawl.protocol.tree import Data
from ijf_crawl.words import without_formatting, words

_ORGANIZATION = re.compile(
    r"compan(y|ies)|(organi[sz]ation|org|organisme|entreprise|compagnie|societe|corporation|firm|employer|client"
    r"|supplier|vendor|fournisseur|recipient|donor)s?|business(es)?|(entit|charit)(y|ies)|sociale"
)
_NAME = re.compile(r"(company|org|organi[sz]ation)?(names?|noms?)|watchlist")
_BESIDE = {"legal", "full", "of", "the", "de", "du", "d", "l", "la", "raison", "denomination", "s", "to", "watch"}
#: A bullet or a number before a name, and a comment after it.
_AROUND = re.compile(r"^((([-*] )?\[[ xX]?\]|[-*–]|\d{1,3}\.|\(\d{1,3}\)|\w{1,3}\))\s+|[•◦▪□☐☑✓]\s*)|\s#\s*[^\W\d].*")
#: Markdown's bold, code or link around a whole name.
_MARKDOWN = re.compile(r"(\*\*|__|`)(?P<marked>.+)\1|\[(?P<linked>.+)\]\(\S+\)")
#: A heading within the list, such as "Telecom:", would match that word in every record.
_NO_NAME = re.compile(r"#\D.*|.*:|n/?a|null|none|(grand )?total|[\W_]*", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]{2}")
#: More rows than this above a lone heading are not a title, but an earlier part of the list.
_LONGEST_TITLE = 3


class Names(NamedTuple):
    names: list[str]
    #: What was left out, for the person to check.
    notes: list[str]


def read_names(content: bytes, column: str | None = None) -> Names:
    """`column` is a heading or a number from 1. It is needed only where the file leaves a doubt."""

    def rank(cell: str) -> int:
        return int(words(cell) == words(column)) if column and not column.isdecimal() else _rank(cell)

    try:
        grids = [grid for grid in lists.grids(Data("names", content), lambda cell: rank(cell) > 0) if grid]
    except UnexpectedTable as error:
        raise UsageError(f"The names cannot be read: {error}.") from error
    names, notes = [], []
    ranks = [[[*map(rank, row)] for row in grid[:HEADER_WITHIN_LINES]] for grid in grids]
    headers = [*map(_header, grids, ranks)]
    for grid, of_grid, header in zip(grids, ranks, headers, strict=True):
        if header is None and any(each is not None for each in headers):
            notes.append(f"Left out a sheet with no heading of names, which begins {_shown(grid[0])}.")
            continue
        index = _column(grid, header, [] if header is None else of_grid[header], column)
        heading = "" if header is None else "".join(grid[header][index : index + 1])
        width = 0 if header is None else len(grid[header])
        if header and (_filled(grid[header]) > 1 or header <= _LONGEST_TITLE):
            title, grid = [cell for row in grid[:header] for cell in row], grid[header:]
            notes.append(f"Left out {counted(header, 'row')} above the heading: {_shown(title)}.")
        if header is not None and (wide := next((row for row in grid if any(row[width:])), None)):
            notes.append(f"A row has more cells than the heading: {_shown(wide)}. Quote a name that holds a comma.")
        cells = (_plain(row[index]) for row in grid if row[index:])
        names += [cell for cell in cells if not (_NO_NAME.fullmatch(cell) or words(cell) == words(heading))]
    if not names:
        raise UsageError("The file holds no names. Put one on each line, or in a column with the heading Name.")
    if len(names) == 1 and names[0].count(",") > 1:
        notes.append("The line was read as one name. If it lists several, put each on a line of its own.")
    return Names(list(dict.fromkeys(names)), notes)


def _plain(cell: str) -> str:
    """Without what came along when the name was pasted from a page, a chat or a terminal."""
    # A line has lost its last semicolon, which may have ended an entity.
    shown = without_formatting(f"{remove_terminal_escapes(cell)};").removesuffix(";")
    name = _AROUND.sub("", " ".join(shown.split()))
    return found["marked"] or found["linked"] if (found := _MARKDOWN.fullmatch(name)) else name


def _rank(cell: str) -> int:
    """2 for a heading such as Company name, 1 for Name, which may be a person's, and 0 for anything else."""
    held = [word for word in words(cell) if word not in _BESIDE]
    organizations = sum(bool(_ORGANIZATION.fullmatch(word)) for word in held)
    if not held or organizations + sum(bool(_NAME.fullmatch(word)) for word in held) < len(held):
        return 0
    return 2 if organizations else 1


def _header(grid: list[Cells], ranks: list[list[int]]) -> int | None:
    """The first row with a heading. A title such as Companies gives way to a wider one."""
    rows = [index for index, row in enumerate(ranks) if any(row)]
    return min(rows, key=lambda index: _filled(grid[index]) == 1, default=None)


def _column(grid: list[Cells], header: int | None, ranks: list[int], asked: str | None) -> int:
    if asked and asked.isdecimal():
        if not 0 < int(asked) <= max(map(len, grid)):
            raise UsageError(f"The file has no column {asked}. It begins {_shown(grid[0])}.")
        return int(asked) - 1
    if header is not None and (_filled(grid[header]) > 1 or len(_with_words(grid[header:])) <= 1):
        possible = [index for index, rank in enumerate(ranks) if rank == max(ranks)]
    elif asked:
        raise UsageError(f"The file has no column {asked!r}. It begins {_shown(grid[0])}.")
    else:
        possible = _with_words(grid)
    if len(possible) != 1:
        raise UsageError(
            f"It is not clear which column holds the names, in {_shown(grid[header or 0])}. "
            "Give its heading or number with --column, or put one name on each line."
        )
    return possible[0]


def _with_words(grid: list[Cells]) -> list[int]:
    return sorted({index for row in grid for index, cell in enumerate(row) if _WORD.search(cell)})


def _filled(row: Cells) -> int:
    return sum(map(bool, row))


def _shown(row: Cells) -> str:
    return f"“{one_line(' | '.join(filter(None, row)))}”"
