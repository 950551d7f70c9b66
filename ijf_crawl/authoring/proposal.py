"""Proposes a dataset's id, date and typed fields from its cells, and says what it guessed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

from ijf_crawl.authoring import columns as cells
from ijf_crawl.authoring import keys, sharing
from ijf_crawl.authoring.addresses import SocrataAddress
from ijf_crawl.authoring.columns import Column, names
from ijf_crawl.authoring.datasets import Dataset
from ijf_crawl.authoring.keys import Key
from ijf_crawl.authoring.sharing import Shared
from ijf_crawl.display import counted
from ijf_crawl.errors import UsageError
from ijf_crawl.protocol import money
from ijf_crawl.protocol.fields import RESERVED
from ijf_crawl.protocol.tables import UnexpectedTable

_names_a_later_date = names("updated?|modified|modification|end|fin|expiry|expiration|deadline|due|birth")
_names_a_contact = names("e_?mail|courriel|phone|telephone")


@dataclass
class Proposal:
    columns: list[Column]
    key: Key | None
    day: Column | None
    shared: Shared
    #: Fields that take the text of columns which have fields of their own.
    joined: dict[str, list[Column]]
    competition: Column | None
    #: Headings of row numbers, which may neither be nor enter the id.
    numbering: list[str]
    notes: list[str]


def propose(dataset: Dataset, db: str, mapped: Mapping[str, str], fixed: Mapping[str, str]) -> Proposal:
    every, rows = _read(dataset)
    notes = [f"Read {'all' if dataset.is_whole else 'the first'} {rows:,} rows.", *dataset.notes]
    unread = {column: _as_date(column, dataset, notes) for column in every}
    shared = sharing.find(db, every, mapped, fixed, dataset.title)
    wanted = [column for some in shared.columns.values() for column in some]
    numbering = [each.heading for each in every if each not in wanted and keys.is_numbering(each)]
    notes += [f"Left out {heading!r}: it numbers the rows, and may be renumbered." for heading in numbering]
    if contacts := [each.heading for each in every if each not in wanted and _names_a_contact(each.words)]:
        notes.append(f"No field for {', '.join(map(repr, contacts))}: contact details stay in the stored rows.")
    columns = [each for each in every if each.heading not in numbering + contacts]
    columns = [each for each in columns if each.cells or not each.is_optional or each in wanted]
    taken = {*RESERVED, *shared.reserved}
    joined = _name(columns, shared, taken)
    languages = {language for column in columns for language in cells.languages(column)}
    for column in columns:
        notes += _typed(column, shared, languages, unread[column], taken)
    key = _key(columns, shared, rows, dataset, "id" in mapped, notes)
    day = _day(columns, shared, rows, "date" in mapped)
    year = "the last day of its year" if "year" in shared.columns else "none, as no column holds dates"
    notes.append(f"Date: {repr(day.heading) if day else year}.")
    competition = _competition(columns, shared, key, rows, notes) if "competition" not in mapped else None
    competition = next(iter(shared.columns.get("competition", ())), competition)
    notes += _fields(columns, joined, shared)
    notes += [*shared.notes, *sharing.statement(shared, rows, day, dataset.is_whole)]
    return Proposal(columns, key, day, shared, joined, competition, numbering, notes)


def _read(dataset: Dataset) -> tuple[list[Column], int]:
    columns = [
        Column(
            heading,
            dataset.units.get(heading, ""),
            is_sampled=not dataset.is_whole,
            is_optional=heading not in dataset.named,
        )
        for heading in dataset.header
    ]
    rows = 0
    for part in dataset.parts:
        for position, row in enumerate(part, 1):
            rows += 1
            for column in columns:
                column.add(row.get(column.heading, ""), position)
    if not rows:
        raise UnexpectedTable("it has no rows to learn from. Give a dataset that has some")
    return columns, rows


def _as_date(column: Column, dataset: Dataset, notes: list[str]) -> list[str]:
    if dataset.has_serial_days and not column.is_optional and cells.has_serial_days(column):
        column.type = date
        notes.append(f"{column.heading!r} is read as Excel's serial days, such as {min(column.cells)}.")
        return []
    return cells.as_date(column)


def _name(columns: list[Column], shared: Shared, taken: set[str]) -> dict[str, list[Column]]:
    """Names each column's field, and gives the shared fields that cannot be a column's own."""
    joined = {}
    for name, some in shared.columns.items():
        if name in ("id", "date", "competition"):
            continue
        if len(some) == 1 and not some[0].name:
            some[0].name = name
        else:
            joined[name] = some
    for column in columns:
        wanted = column.words if column.words[:1].isalpha() else f"column_{column.words}".strip("_")
        wanted = f"stated_{wanted}" if wanted in shared.reserved else wanted
        column.name = column.name or _free(wanted, taken)
    return joined


def _free(wanted: str, taken: set[str]) -> str:
    name, copy = wanted, 1
    while name in taken:
        copy += 1
        name = f"{wanted}_{copy}"
    taken.add(name)
    return name


def _typed(column: Column, shared: Shared, languages: set[str], unread: list[str], taken: set[str]) -> list[str]:
    """Settles the column's type, and gives what is to be said of it."""
    meant = column.name if shared.names(column) else None
    if meant == "amount":
        return _as_amount(column, languages)
    if meant and meant not in ("benefits", "year"):
        column.type, column.reading, column.is_ambiguous = list if meant in sharing.LISTS else str, None, False
        return []
    if column.type is str and column not in shared.columns.get("id", ()):
        unread = cells.as_number(column, languages, is_money=meant == "benefits")
    if column.type is not str and (unread or column.is_sampled):
        column.text_name = _free(f"{column.name}_text", taken)
    return cells.doubts(column, unread)


def _as_amount(column: Column, languages: set[str]) -> list[str]:
    """`money.fields` reads it. That takes `1,200` for English, as dollars have no three places, and keeps odd text."""
    column.reading = None
    unread = cells.as_number(column, languages, is_money=True)
    column.type, column.is_ambiguous = Decimal, column.is_ambiguous and column.times > 1
    if column.reading == "en" and column.times == 1:
        column.reading = None
    if column.is_ambiguous:
        return [f'Decide: {column.heading!r} is ambiguous, as in {unread[0]!r:.40}. Set its reading to "en" or "fr".']
    odd = [cell for cell in column.cells if money.fields(cell, column.reading, column.times)["amount"] is None]
    examples = ", ".join(f"{cell!r:.40}" for cell in odd[:3])
    return [f"{column.heading!r} also holds {examples}: such cells are in amount_text, and in no sum."] * bool(odd)


def _key(
    columns: list[Column], shared: Shared, rows: int, dataset: Dataset, is_said: bool, notes: list[str]
) -> Key | None:
    said = shared.columns.get("id")
    key = keys.of(said, rows) if said else None if is_said else keys.find(columns, rows)
    # Only the whole of a dataset shows which ids repeat, and Socrata's comes a page at a time.
    if key and key.doubtful and isinstance(dataset.origin, SocrataAddress) and not said:
        key = None
    if not key:
        notes.append("Id: a hash of each row. An edited row is known by its other values.")
        for repeating in keys.repeating(columns, rows)[:1] if not is_said else ():
            notes.append(
                f"Decide: {repeating.columns[0].heading!r} is not the id, as {rows:,} rows have only "
                f"{counted(repeating.distinct, 'value')}. If some columns together are one, give --map id=A+B."
            )
        return None
    headings = " with ".join(repr(column.heading) for column in key.columns)
    if key.doubtful:
        notes.append(
            f"Id: {headings}. It is blank or repeats in {counted(key.doubtful, 'row')}: a hash is added there."
        )
    else:
        notes.append(f"Id: {headings}." + " Check that it is unique in the rest too." * (not dataset.is_whole))
    return key


def _day(columns: list[Column], shared: Shared, rows: int, is_said: bool) -> Column | None:
    if meant := shared.columns.get("date"):
        if meant[0].type not in (date, datetime):
            example = next(iter(meant[0].cells), "")
            raise UsageError(f"--map date: {meant[0].heading!r} holds no dates, but cells such as {example!r:.40}.")
        return meant[0]
    dates = [each for each in columns if each.type in (date, datetime) and not (is_said or "year" in shared.columns)]
    return min(dates, key=lambda each: (bool(_names_a_later_date(each.words)), each.filled * 2 < rows), default=None)


def _competition(columns: list[Column], shared: Shared, key: Key | None, rows: int, notes: list[str]) -> Column | None:
    """Rows of one number that show one amount have each stated the whole award, unless they are its numbered lines."""
    if shared.fixed.get("kind") != "award" or (key and len(key.columns) > 1):
        return None
    if numbers := [each.columns[0] for each in keys.repeating(columns, rows)]:
        notes.append(f"Rows with one {numbers[0].heading!r} are one award, so an amount that they repeat counts once.")
    return next(iter(numbers + (key.columns if key else [])), None)


def _fields(columns: list[Column], joined: dict[str, list[Column]], shared: Shared) -> Iterator[str]:
    def line(column: Column) -> str:
        return f"  {column.name}: {column.type.__name__}, from {column.heading!r}"

    meant = [column for column in columns if shared.names(column)]
    if has_shared := bool(meant or joined or shared.fixed):
        yield "Shared fields:"
    yield from map(line, meant)
    yield from (f"  {name}: str, from {' and '.join(repr(x.heading) for x in some)}" for name, some in joined.items())
    yield from (f"  {name}: {text!r} in every row" for name, text in shared.fixed.items())
    if own := [column for column in columns if column not in meant]:
        yield "Other fields:" if has_shared else "Fields:"
        yield from map(line, own)
