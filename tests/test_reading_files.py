"""Tables, dates and amounts as people write them, and workbooks in both directions."""

import io
from datetime import date, datetime
from decimal import Decimal

import duckdb
import openpyxl
import pytest

from ijf_crawl.errors import IjfError
from ijf_crawl.exports import export, xlsx
from ijf_crawl.protocol import Data, Download, cents, tables, values


def read(body, columns=("A", "B"), **options):
    return [[row[name] for name in columns] for row in tables.rows(Data("file", body), columns, **options)]


@pytest.mark.parametrize(
    ("body", "options", "expected"),
    [
        ('\ufeff"A",B\n1,2\n\ufeff"A",B\n3,4\na,b\n', {}, [["1", "2"], ["3", "4"]]),
        ('A\tB\n1\t"x\n2\ty\n3\tz"\n', {}, [["1", '"x'], ["2", "y"], ["3", 'z"']]),
        ('A|B\n"|1\n"|2\n', {}, [['"', "1"], ['"', "2"]]),
        ('A\tB\n1\t"x\ny"\n', {}, [["1", "x\ny"]]),
        ('Title\n"A\n",B\n45356,2\n"45356,5",3\n', {"dates": ["A"]}, [["2024-03-05", "2"], ["2024-03-05", "3"]]),
        ("C (%),C ($)\n1,2\n", {"columns": ["C ($)"]}, [["2"]]),
        ("A,B\nTotal,Oil\nx,1\nTOTAL :,1\n", {"totals": tables.TOTALS}, [["Total", "Oil"], ["x", "1"]]),
        ("A,B\n31/01/2024,01/02/2024\n", {"dates": ["A", "B"]}, [["2024-01-31", "2024-02-01"]]),
        ("A,B,\n1,2,a note\n3,4,\n\x1a", {}, [["1", "2"], ["3", "4"]]),
    ],
)
def test_an_ordinary_table_is_read(body, options, expected):
    assert read(body, **options) == expected


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("A ($),B\né,è\n".encode() + b"\xe9,\n", "line 3 is not UTF-8"),
        (b"A ($),B\n\xe9,\n\x81,\n", "line 3 is not WINDOWS-1252"),
        (b"A ($),B\n" + "é,è\n".encode() * 9000 + b"\xe9,\n", "line 9002 is not UTF-8"),
        ("A (%),B\n1,2\n", "looked for a header with 'A"),
        ("A ($),B\n1,2\nB,A ($)\n", "line 3 is a second header"),
        ("<!DOCTYPE html>", "web page"),
        (b"\xd0\xcf\x11\xe0 cut", "damaged"),
        ("A ($),B,\n1,Acme, Inc,\n", "line 2 has 4 cells"),
        *(("A ($),B\n1,2\n3,Évêque\n".encode(encoding), "line 3 is not") for encoding in ("mac_roman", "cp850")),
    ],
    ids=range(10),
)
def test_a_doubtful_table_is_refused(body, cause):
    with pytest.raises(tables.UnexpectedTable, match=cause):
        read(body, ["A ($)", "B"])


@pytest.mark.parametrize(
    ("body", "header"),
    [
        ("Name,Amount,\nA,1,late\nB,2,late\n", ["Name", "Amount"]),
        ("Title\nName,,Day,\nA,x,2024-03-05,late\nB,y,2024-03-06,\n", ["Name", "column 2", "Day"]),
        ("Unit,Dollars\nName,2023,2024-25\nA,1,2\nB,3,4\n", ["Name", "2023", "2024-25"]),
        ("Votes\nName,1,2\nA,1,2\nB,3,4\n", ["Name", "1", "2"]),
    ],
)
def test_a_row_is_not_taken_for_the_header(body, header):
    (table,) = tables.read(Data("file", body))
    assert (table.header, [row["Name"] for row in table.rows()]) == (header, ["A", "B"])


def test_real_workbooks_give_their_values(shared):
    def file(name):
        return Data("file", Download(shared / "documents" / name))

    polls = file("toronto_2018_councillor_polls.xlsx")
    (ward,) = tables.read(polls, sheet="Ward 1", totals="City Ward * Totals")
    votes = {row["Subdivision"]: row["Total"] for row in ward.rows()}
    assert (ward.title, votes["Ford Michael"], len(votes)) == (["City Ward 1 Etobicoke North"], "10648", 9)
    (summary,) = tables.read(file("toronto_2014_contribution_summary.xls"))
    assert list(next(summary.rows()).values()) == ["Mayor", "10199", "6200503.72"]
    form = file("tbs_rapport_supplementaire_fr.xlsx")
    assert tables.sheets(form) == ["Rapport supplémentaire 2024-25"]
    assert {"Reçues en 2024-2025", "0"} == set(next(tables.rows(form, ["Total"])).values()) - {""}


def test_dates_and_amounts_are_read_whole_or_refused():
    for text in ("2024-03-05-05:00", "2024-03-05+01:00", "2024-03-05Z", "mar. 5 mars 2024", "the 5th of March, 2024"):
        assert values.moment(text) == datetime(2024, 3, 5)
    for text in ("Mar 5, 2024 2 p.m. EST", "5 mars 2024 à 14 h (HE)", "Tue, 05 Mar 2024 19:00:00 GMT"):
        assert values.moment(text) == datetime.fromisoformat("2024-03-05T19:00Z")
    for text in ("March 5, 2024 10:00-11:00", "2024-03-05/06", "2024-03-05 13:00 am", "2024-03-05 2:00 XYZ"):
        with pytest.raises(ValueError, match="2024"):
            values.moment(text)
    for text in ("$1,500 $250", "$100$250", "100 $ 250 $", "1,500 250", "100\n250", "(5", "-5-", float("nan")):
        with pytest.raises(ValueError, match="not an amount"):
            values.amount(text)
    amounts = [values.amount(text) for text in ("(20 728 083) $", "8,3 milliards de dollars", "$.50", "12.00-")]
    assert amounts == [-20728083, 8_300_000_000, Decimal("0.5"), -12]


def test_times_are_read_in_words_and_on_either_side_of_their_date():
    for text in (
        *("2:30 p.m. ET on March 5, 2024", "Tue Mar 05 14:30:00 EST 2024", "March 5, 2024 – 2.30 pm Eastern Time"),
        *("5 mars 2024 à 14 heures 30, heure de l’Est", "ce 5e jour de mars 2024, 11 h 30 min (heure du Pacifique)"),
        *("Tue Mar 05 2024 14:30:00 GMT-0500 (Eastern Standard Time)", "2024‑03‑05 14:30 UTC-5", "20240305T193000Z"),
        "\u200e2024-03-05 14:30-05:00",
    ):
        assert (values.day(text), values.moment(text)) == (
            date(2024, 3, 5),
            datetime.fromisoformat("2024-03-05T19:30Z"),
        )
    assert values.moment("le premier mars 2024 à 24 h") == values.moment("March 2, 2024.") == datetime(2024, 3, 2)
    for text in ("2024-03-05 10:00-11:00", "5 mars 2024 de 9 h à 17 h", "March 5, 2024 at midnight"):
        assert values.day(text) == date(2024, 3, 5)
        with pytest.raises(ValueError, match="no one time"):
            values.moment(text)
    for text in ("March 1², 2024", "2024-03-05 10:00 - 2024-03-06 11:00", "2024-03-05 25:99", "2024-03-05 12"):
        for reader in (values.day, values.moment):
            with pytest.raises(ValueError, match="is not a"):
                reader(text)


@pytest.mark.parametrize(
    ("text", "dollars"),
    [
        *((text, "1234000") for text in ("1,234 million de dollars", "$1.234 million", "1 234 k$", "1.234000E+06")),
        *((text, "1234.5") for text in ("1,234.50 CAD $", "$1,234.50 (CAD)", "1234.500", "1234.5000000000002")),
        ("1,2 M$", "1200000"),
        ("‑5 dollars canadiens", "-5"),
        *((text, None) for text in ("1,234 million", "2 billions de dollars", "1.23457E+11", "$5 -", "$5¹", "0.125")),
    ],
)
def test_a_cell_gives_its_dollars_or_nothing(text, dollars):
    assert cents.amount(text) == (dollars and Decimal(dollars))


def test_a_workbook_keeps_text_as_text_and_is_never_cut(monkeypatch):
    def written(query):
        export.WRITERS["xlsx"](duckdb.sql(query), out := io.BytesIO())
        return [(cell.data_type, cell.value) for cell in openpyxl.load_workbook(out).active[2]]

    texts = ["=1+1", "007", "<r>a&b</r>", "{=1}"]
    assert written(f"SELECT {str(texts)[1:-1]}, 1.5, 12345678901234567, DATE '2024-03-05'") == [
        *(("s", text) for text in texts),
        *(("n", 1.5), ("s", "12345678901234567"), ("d", datetime(2024, 3, 5))),
    ]
    with pytest.raises(IjfError, match="32,768 characters in 'a'"):
        written("SELECT repeat('x', 32768) AS a")
    monkeypatch.setattr(xlsx, "MAX_ROWS", 3)
    with pytest.raises(IjfError, match="holds 2 rows"):
        written("FROM range(3)")


CRAWLER = """
from datetime import datetime
from ijf_crawl.protocol import Data, Settings, tables

SETTINGS = Settings(import_label="file", daily=False)
FIELDS = {"at": datetime}

def seed(scheduler): raise NotImplementedError("import it")
def sections(data): return (Data("row", row) for row in tables.rows(data, ["Id", "At"]))
def parse(data, p_rid, p_rdate): return data.data["Id"], data.data["At"], []
def fields(data): return {"at": data.data["At"]}
"""


def test_an_import_gives_one_moment_and_advice_about_the_file(project, pipe, tmp_path):
    project.write(CRAWLER, "tst/at")

    def imported(text, expect=0):
        (file := tmp_path / "file.csv").write_text(text)
        return str(pipe("tst", "at", "import", str(file), expect=expect))

    assert "and no rows" in imported("Id,At\n")
    assert "Check that the file" in imported("Other,File\n", expect=1)
    for at in ("2024-03-05T21:30:00-05:00", "2024-03-06T02:30:00Z"):
        imported(f"Id,At\n1,{at}\n2,2024-03-05-05:00\n")
        found = project.sql('SELECT rdate, "at" FROM tst_at ORDER BY rid')
        assert found == [(datetime(2024, 3, 5, 21, 30),) * 2, (datetime(2024, 3, 5),) * 2]
    assert project.sql("FROM record_changes WHERE change = 'changed'") == []
    pipe("export", "-o", str(book := tmp_path / "out.xlsx"))
    assert read(Download(book), ["rdate"], dates=["rdate"]) == [[str(date(2024, 3, 5))]] * 2
