"""The helpers that crawlers share."""

import io
import zipfile
from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest

from ijf_crawl.fetch.call import prepare
from ijf_crawl.protocol import Data, Download, forms, html, paging, tables, values

FIRST_OF_MARCH = [
    *("2024-03-01", "2024/3/1", "20240301", "2024-03-01T23:59:00-05:00", "2024-03-01 00:00:00", "01-Mar-2024"),
    *("1er mars 2024", "vendredi 1 MARS 2024 à 14 h 30", "le 1er mars 2024", "March 1st, 2024", "Mar. 1, 2024"),
    *("Friday, March 1, 2024 at 2:30 p.m.", "Fri, 01 Mar 2024 15:20:00 +0000", " 1\xa0March 2024 "),
]


@pytest.mark.parametrize("text", FIRST_OF_MARCH)
def test_dates_in_english_and_french(text):
    assert values.day(text) == date(2024, 3, 1)


def test_a_time_after_a_date_is_kept():
    for text in ("May 3, 2018 02:05 PM", "3 mai 2018 à 14 h 05", "2018/05/03 14:05:00", "May 3, 2018 at 2:05 p.m."):
        assert values.moment(text) == datetime(2018, 5, 3, 14, 5)
    assert values.moment("May 3, 2018 12:05 AM").hour == values.moment("3 mai 2018").hour == 0
    assert values.moment("Thu, 03 May 2018 14:05:00 -0400").isoformat() == "2018-05-03T14:05:00-04:00"
    with pytest.raises(ValueError, match="not a time"):
        values.moment("3 mai 2018 25 h")


def test_rows_leave_out_headings_and_has_sees_an_empty_element():
    table = "<table><tr><th>Name</th></tr><tr><th>1</th><td><a></a></td></tr></table>"
    assert [html.text(row) for row in html.rows(table, "tr", "row")] == ["1"]
    assert html.has(table, "a") and not html.has(table, "b")


def test_dates_with_accents_an_order_or_a_time():
    assert [values.day(f"2 {month} 2024").month for month in ("févr.", "août", "juil.", "déc.")] == [2, 8, 7, 12]
    assert values.day("31/01/2024") == values.day("1/31/2024 0:00") == date(2024, 1, 31)
    assert (values.day("01/02/2024", "dmy"), values.day("01/02/2024", "mdy")) == (date(2024, 2, 1), date(2024, 1, 2))
    assert values.moment("2024-03-01T09:30:00") == datetime(2024, 3, 1, 9, 30)
    assert values.maybe_day(" ") is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/02/2024", "day first or month first"),
        ("1/31/24", "four-digit year"),
        ("45352", "four-digit year"),
        ("2023-02-29", "out of range"),
        ("2 jui 2024", "no one English or French month"),
    ],
)
def test_an_unclear_date_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        values.day(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *[
            (text, "1234.5")
            for text in ("$1,234.50", "1\u202f234,50\xa0$", "1234.50 CAD", "1.234,5", "CA$1,234.5", 1234.5)
        ],
        *[(text, "-12") for text in ("($12.00)", "-$12", "$-12", "−12,00 $")],
        ("$1,234", "1234"),
        ("1,234,567", "1234567"),
        ("0.125", "0.125"),
    ],
)
def test_amounts_in_english_and_french(text, expected):
    assert values.amount(text) == Decimal(expected)


def test_an_unclear_amount_is_refused():
    for text in ("1,234", "1.234", "$1.2M", "1,23,4", "10 to 20", "US$5", "$"):
        with pytest.raises(ValueError, match=r"State the language|not an amount"):
            values.amount(text)
    assert (values.amount("1,234", "en"), values.amount("1,234", "fr")) == (1234, Decimal("1.234"))
    assert values.amount("") is None


def sent(request, page="https://site.example/s?p=1"):
    call = prepare(request, page)
    return call.method, call.url, call.body and call.body.decode()


def test_a_get_form_with_no_action_replaces_the_query():
    page = '<form><input name="p" value="2"><input name="off" value="x" disabled></form>'
    assert sent(forms.submit(page)) == ("GET", "https://site.example/s?p=2", None)


def test_a_form_sends_what_a_browser_would():
    page = """<base href="/app/"><form id="f" method="POST" action="find?x=1">
        <input type="hidden" name="token" value="é&amp;"><input name="q" value="old"><input value="nameless">
        <input type="checkbox" name="on" checked><input type="checkbox" name="off"><input type="reset" name="undo">
        <input type="radio" name="r" value="1"><input type="radio" name="r" value="2" checked>
        <select name="one"><option disabled>No</option><option> First  choice </option><option>Other</option></select>
        <select name="many" multiple><option selected value="a"><option value="b"><option selected value="c"></select>
        <textarea name="t">\nx\ny</textarea><fieldset disabled><input name="inner"></fieldset>
        <input name="elsewhere" form="g"><button name="go" value="1">Go</button><input type="submit" name="clear">
        </form><input name="outside" value="o" form="f"><form id="g"><input name="other"></form>"""
    assert sent(forms.submit(page, "#f", fill={"q": "new"}, click="go")) == (
        "POST",
        "https://site.example/app/find?x=1",
        "token=%C3%A9%26&q=new&on=on&r=2&one=First+choice&many=a&many=c&t=x%0D%0Ay&go=1&outside=o",
    )
    with pytest.raises(html.UnexpectedMarkup, match=r"'tokn'.*Did you mean token"):
        forms.submit(page, "#f", fill={"tokn": ""})


def test_a_postback_keeps_the_hidden_state_and_presses_no_button():
    page = """<form method="post"><input type="hidden" name="__EVENTTARGET"><input type="submit" name="b" value="B">
        <input type="hidden" name="__VIEWSTATE" value="a+b"></form>"""
    body = "__EVENTTARGET=grid&__VIEWSTATE=a%2Bb&__EVENTARGUMENT=Row%3B1"
    assert sent(forms.postback(page, "grid", "Row;1")) == ("POST", "https://site.example/s?p=1", body)


def test_cells_follow_spans_and_clamp_an_absurd_one():
    row = (
        '<tr><th colspan="2">a</th><td colspan="0">b<table><tr><td>c</td></tr></table></td><td colspan="x">d</td></tr>'
    )
    assert [html.text(cell) for cell in html.cells(row, 4)] == ["a", "a", "b c", "d"]
    assert len(html.cells('<tr><td colspan="999999999">a</td><td>b</td></tr>', 1)) == 1001
    with pytest.raises(html.UnexpectedMarkup, match="looked for 5 cells"):
        html.cells(row, 5)


def test_a_pager_may_stand_twice_but_not_disagree():
    link = '<a class="next" href="?p={}">Next</a>'
    assert len(paging.next_link(Data("list", link.format(2) * 2), "a.next")) == 1
    assert paging.next_link(Data("list", "<p>The end</p>"), "a.next") == []
    with pytest.raises(html.UnexpectedMarkup, match="one next page"):
        paging.next_link(Data("list", link.format(2) + link.format(3)), "a.next")


def test_split_covers_each_day_once_and_refuses_a_day_at_the_cap():
    first = date(2024, 2, 27)
    for length in range(1, 9):
        last = first + timedelta(length)
        (start, middle), (after, end) = paging.split(first, last, 100, 100)
        assert (start, end, after) == (first, last, middle + timedelta(1)) and start <= middle < end
    assert paging.split(first, first, 99, 100) == []
    with pytest.raises(paging.OverTheCap, match="2024-02-27 alone"):
        paging.split(first, first, 100, 100)


def read(body, **options):
    return list(tables.rows(Data("file", body), ["Id", "Année:"], dates=["Année:"], **options))


def zipped(**files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, body in files.items():
            archive.writestr(name, body)
    return packed.getvalue()


TABLE = "Id,Année:\né,2024-01-02\n2,2024-01-31\n"


@pytest.mark.parametrize(
    "body",
    [
        *(TABLE.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le")),
        *(TABLE.replace(",", separator) for separator in ("\t", ";", "|", ", ")),
        *(TABLE.replace("\n", ending) for ending in ("\r\n", "\r", ",,\n", "\n,\n\n")),
        "Id of the report: 7\n\nID;ANNEE\né;02/01/2024\nID;ANNEE\n2;31/01/2024",
        'sep=,\n"Id","Année:"\n"e\u0301","1/2/2024"\n"2","1/31/2024"\n',
        zipped(**{"folder/Table.CSV": TABLE, "__MACOSX/._Table.csv": "\0", "readme.txt": "Hello"}),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(body):
    assert read(body) == [{"Id": "é", "Année:": "2024-01-02"}, {"Id": "2", "Année:": "2024-01-31"}]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("", "looked for a header with 'Id'"),
        ("Id,Year\n1,2\n", "looked for a header with 'Année:' in"),
        ("Id,Année,ID\n", "'Id' twice"),
        (TABLE + "3\n", "line 4 has 1 cells under a header of 2"),
        (TABLE + "3,2024-01-01,more\n", "line 4 has 3 cells"),
        (TABLE + '"3,2024-01-01\n', "line 4 has a quotation mark out of place, or is cut off"),
        ("Id,Année\n1,01/02/2024\n", "line 2, column 'Année:'.*day first or month first"),
        ("Id,Année\n1,31/01/2024\n2,01/31/2024\n", "mixes day-first and month-first"),
        (b"Id,Ann\xe9e\n\x81,\n", "not UTF-8, UTF-16 or Windows-1252"),
        (zipped(**{"[Content_Types].xml": ""}), "workbook"),
        (zipped(**{"notes.txt": ""}), "which holds notes.txt"),
        (zipped(**{"table.csv": TABLE})[:-30], "damaged"),
    ],
)
def test_a_table_that_cannot_be_trusted_names_the_cause(body, cause):
    with pytest.raises(tables.UnexpectedTable, match=cause):
        read(body)


def test_a_zip_is_bounded_by_what_it_unpacks_to(monkeypatch):
    monkeypatch.setattr(tables, "MAX_UNZIPPED_BYTES", 10_000)
    with pytest.raises(tables.UnexpectedTable, match="over 10,000"):
        read(zipped(**{"table.csv": TABLE + "\n" * 10_000}))


def test_an_accent_late_in_a_file_settles_its_encoding(tmp_path):
    (file := tmp_path / "late.csv").write_bytes(b"Id,Annee\n" + (b"x" * 999 + b",null\n") * 1200 + b"\xe9,\n")
    found = read(Download(file), null="null", optional=["Absent"])
    assert (len(found), found[0]["Année:"], found[-1]) == (1201, "", {"Id": "é", "Année:": "", "Absent": ""})
