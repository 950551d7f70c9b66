"""Importing a large CSV file as a snapshot, and importing it again."""

import csv
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from pathlib import Path

import xlsxwriter

from benchmarks import awards, contributions
from benchmarks.harness import PIPE, Folder, Measure, folder, median, require, rival

ROWS = 300_000
_EDITED_ONE_IN = 1000
_HEADER = [
    "id",
    "contributor",
    "kind",
    "city",
    "province",
    "postal_code",
    "recipient",
    "party",
    "district",
    "event",
    "report",
    "received",
    "amount",
]
_SYLLABLES = [
    "ba",
    "ber",
    "cha",
    "dou",
    "el",
    "fon",
    "gar",
    "hal",
    "is",
    "jean",
    "kin",
    "la",
    "mac",
    "nor",
    "o",
    "pel",
    "qui",
    "ros",
    "san",
    "trem",
    "ul",
    "vin",
    "wil",
    "yo",
    "zé",
]
_REPORTS = ["Statement of Contributions Received", "Details of Directed Contributions"]
_LATER_EVENTS = """
    SELECT
        rid, change, len(differences) AS differing, differences[1].field AS field,
        (differences[1].new::DECIMAL - differences[1].old::DECIMAL)::DOUBLE AS rise
    FROM record_changes WHERE change <> 'added' ORDER BY rid
"""


def snapshot(rounds: int) -> None:
    """A snapshot of 300,000 rows and its refresh, against dlt's scd2 merge and DuckDB's plain copy."""
    _side_by_side(rounds, with_suppliers=False)


def suppliers(rounds: int) -> None:
    """The same with a different supplier on each row, and a refresh that also brings 300 rows with new ones."""
    _side_by_side(rounds, with_suppliers=True)


def _side_by_side(rounds: int, with_suppliers: bool) -> None:
    added = ROWS // _EDITED_ONE_IN if with_suppliers else 0
    names = awards.distinct_suppliers(ROWS + added) if with_suppliers else []
    with folder("") as inputs:
        first, edited = inputs.path / "first.csv", inputs.path / "edited.csv"
        write_file(first, range(ROWS), suppliers=names)
        write_file(edited, range(ROWS + added), is_edited=True, suppliers=names)
        print(f"  The file has {first.stat().st_size / 1e6:.0f} MB.")
        taken = [_ours(ROWS, first, edited, suppliers=names) | _theirs(first, edited, added) for _ in range(rounds)]
    medians = {name: median([each[name] for each in taken]) for name in taken[0]}
    _show(medians)
    for ours, theirs in (("import", "dlt import"), ("refresh", "dlt refresh"), ("import", "DuckDB copy")):
        a, b = medians[ours], medians[theirs]
        print(f"  {ours}: {b.seconds / a.seconds:.2f}x as fast as {theirs} ({b.cpu / a.cpu:.2f}x by CPU time)")


def workbook(_: int, rows: int = 200_000) -> None:
    """200,000 rows as a CSV file and as a workbook, once."""
    measures, sums = {}, []
    with folder("") as inputs:
        write_file(text := inputs.path / "rows.csv", range(rows))
        # Linux would count this process's memory as a floor for the imports'.
        with ProcessPoolExecutor(1) as other:
            other.submit(_save_as_workbook, text, book := inputs.path / "rows.xlsx").result()
        for name, file in (("CSV", text), ("workbook", book)):
            with folder("") as here:
                measures[name] = _import(here, name, file, "bench/gifts")
                sums += here.sql("SELECT count(*), sum(amount), max(received), max(contributor) FROM bench_gifts")
    require(sums[0] == sums[1] and sums[0][0] == rows, f"The two imports hold {sums}.")
    _show(measures)
    a, b = measures.values()
    print(f"  The workbook takes {b.seconds / a.seconds:.2f}x the time ({b.cpu / a.cpu:.2f}x by CPU time)")


def _save_as_workbook(text: Path, path: Path) -> None:
    """As Excel does, with shared texts, and with dates and amounts as numbers."""
    with text.open(encoding="utf-8") as file, xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet, rows = book.add_worksheet(), csv.reader(file)
        sheet.write_row(0, 0, next(rows))
        for number, (*texts, day, amount) in enumerate(rows, 1):
            sheet.write_row(number, 0, [*texts, date.fromisoformat(day), float(amount)])


def large_snapshot(rows: int) -> None:
    """A snapshot of --rows rows and its refresh, once. Ten million need about 25 GB of disk."""
    with folder("") as inputs:
        first, edited = inputs.path / "first.csv", inputs.path / "edited.csv"
        write_file(first, range(rows))
        write_file(edited, range(rows), is_edited=True)
        measures = _ours(rows, first, edited, with_unchanged=False)
    _show(measures)
    print("  " + ", ".join(f"{name}: {each.seconds / rows * 1e6:.1f} µs a row" for name, each in measures.items()))


def reordered(_: int, rows: int = 1_000_000) -> None:
    """1,000,000 rows in Elections Canada's layout through don/fd, then the same rows in another order, once."""
    numbers, measures = list(range(rows)), {}
    with folder("") as here:
        for name in ("import", "reordered"):
            contributions.write(file := here.path / "od_cntrbtn_audt_e.zip", numbers)
            measures[name] = _import(here, name, file, "don/fd")
            random.Random(0).shuffle(numbers)
        _require_history(here, [rows, rows], edited=range(0))
    _show(measures)


def without_ids(_: int, rows: int = 1_000_000) -> None:
    """A refresh of 1,000,000 rows of which 0.1% are edited, with ids and with ids made from the cells, once."""
    refreshes = {}
    with folder("") as inputs:
        write_file(first := inputs.path / "first.csv", range(rows))
        write_file(edited := inputs.path / "edited.csv", range(rows), is_edited=True)
        for name, variables in (("with ids", {}), ("without", {"BENCH_HIDE": "1"})):
            with folder("", **variables) as here:
                _import(here, f"import {name}", first, "bench/gifts")
                refreshes[name] = _import(here, f"refresh {name}", edited, "bench/gifts")
                events = Counter(event[1:] for event in here.sql(_LATER_EVENTS))
            require(events == {("changed", 1, "amount", 1.0): rows // _EDITED_ONE_IN}, f"The events were {events}.")
    print(f"  {refreshes['without'].seconds / refreshes['with ids'].seconds:.2f}x the time of the refresh with ids")


def write_file(path: Path, numbers: Iterable[int], is_edited: bool = False, suppliers: Sequence[str] = ()) -> None:
    """Invented contributions. A row follows from its number, and an edit adds a dollar to its amount.

    With `suppliers`, each row has the one of its number in place of a contributor.
    """
    chance = random.Random(0)
    words = ["".join(chance.choices(_SYLLABLES, k=3)).title() for _ in range(5003)]
    days = [str(date(2015, 1, 1) + timedelta(days)) for days in range(3653)]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "supplier", *_HEADER[2:]] if suppliers else _HEADER)
        for number in numbers:
            mixed = pow(number + 2, 65537, 2**61 - 1)
            family, given, town, seat = (words[(mixed >> bits) % len(words)] for bits in (0, 13, 26, 39))
            name = suppliers[number] if suppliers else f"{family}, {given}"
            donor = [name, "Individuals", town, ("ON", "QC", "BC", "AB")[mixed % 4]]
            recipient = [f"{seat} Riding Association", f"{words[mixed % 7]} Party of Canada", f"{seat} Centre"]
            filing = [f"{40 + mixed % 6}th general election", _REPORTS[mixed % 11 % 2], days[mixed % len(days)]]
            dollars = mixed % 1601 + (is_edited and number % _EDITED_ONE_IN == 0)
            postal_code = f"K{mixed % 9}A {mixed % 997:03}"
            writer.writerow([_id(number), *donor, postal_code, *recipient, *filing, f"{dollars}.{mixed % 97:02}"])


def _id(number: int) -> str:
    return f"C{number:09}"


def _ours(
    rows: int, first: Path, edited: Path, with_unchanged: bool = True, suppliers: Sequence[str] = ()
) -> dict[str, Measure]:
    """`suppliers` are those of the edited file, which may have more rows than the first."""
    files = {"import": first, "refresh": edited} | ({"unchanged": edited} if with_unchanged else {})
    source = "bench/purchases" if suppliers else "bench/gifts"
    with folder("") as here:
        measures = {name: _import(here, name, file, source) for name, file in files.items()}
        sizes = [rows, *[len(suppliers) or rows] * (len(files) - 1)]
        _require_history(here, sizes, range(0, rows, _EDITED_ONE_IN))
        if suppliers:
            found = here.sql("SELECT count(DISTINCT name) FROM mentions WHERE role = 'supplier'")
            require(found == [(len(suppliers),)], f"Expected {len(suppliers)} matched suppliers, found {found}.")
    return measures


def _import(here: Folder, name: str, file: Path, source: str) -> Measure:
    before = _bytes_in(here.data)
    measure = here.run(PIPE, *source.split("/"), "import", str(file))
    added = _bytes_in(here.data) - before
    print(f"  {name}: {measure}; adds {added / 1e6:.2f} MB, {added / file.stat().st_size:.2%} of the file", flush=True)
    return measure


def _theirs(first: Path, edited: Path, added: int) -> dict[str, Measure]:
    with folder("") as here:
        runs = {"dlt import": ("dlt", first), "dlt refresh": ("dlt", edited), "DuckDB copy": ("duckdb", first)}
        measures = {name: here.run(*rival(tool), str(file)) for name, (tool, file) in runs.items()}
    edits = ROWS // _EDITED_ONE_IN
    stored = [measure.output.strip() for measure in measures.values()]
    require(stored == [f"{ROWS} 0", f"{ROWS + added + edits} {edits}", str(ROWS)], f"The other tools stored {stored}.")
    return measures


def _require_history(here: Folder, sizes: list[int], edited: range) -> None:
    """`sizes` has the rows of each crawl."""
    rows = sizes[-1]
    found = here.sql("SELECT status, records, proves_absence FROM crawls ORDER BY finished_at")
    require(found == [("complete", size, True) for size in sizes], f"The crawls are {found}.")
    found = here.sql("SELECT count(*) FROM records")
    require(found == [(rows,)], f"Expected {rows} records, found {found}.")
    found = here.sql("SELECT count(*) FROM record_changes WHERE change = 'added'")
    require(found == [(rows,)], f"Expected {rows} records to be added, found {found}.")
    expected = [(_id(number), "changed", 1, "amount", 1) for number in edited]
    found = here.sql(_LATER_EVENTS)
    require(found == expected, f"Expected {len(expected)} edits, found {len(found)} events, such as {found[:3]}.")


def _bytes_in(root: Path) -> int:
    """A file with several names counts once."""
    return sum({(stat := file.stat()).st_ino: stat.st_size for file in root.rglob("*") if file.is_file()}.values())


def _show(measures: dict[str, Measure]) -> None:
    for name, measure in measures.items():
        print(f"  {name:<34}{measure}, {measure.cpu:.2f} s of CPU")
