"""A cell is what a person sees in it, whichever program saved the file."""

import gzip
import io
import re
import struct
import zipfile
from datetime import date, datetime, time, timedelta

import pytest
import xlsxwriter
from support.table import MODULE

from ijf_crawl.loading import sources
from ijf_crawl.protocol import Data, context, ids, tables
from ijf_crawl.protocol.tables.books import shown

#: A value, its number format, and the cell.
CELLS = [
    (123, "00000", "00123"),
    (0, "000", "000"),
    (1234567, "00000", "1234567"),
    (-12, "0000", "-0012"),
    (12, '"PO-"0000', "PO-0012"),
    (12, '"2024-"0000', "2024-0012"),
    (46454286, "000\\-000\\-000", "046-454-286"),
    (46454286, "000\\ 000\\ 000", "046 454 286"),
    (4163927134, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "(416) 392-7134"),
    (3927134, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "392-7134"),
    (0.15, "0%", "15%"),
    (0.15, "0.00%", "15.00%"),
    (-0.1534, "0%", "-15.34%"),
    (1500, '#,##0" km"', "1,500 km"),
    (1500.5, '"US$"#,##0.00', "US$1,500.50"),
    (-1500, "[$€-2]\\ #,##0;\\([$€-2]\\ #,##0\\)", "(€ 1,500)"),
    (1, '"Yes";;"No"', "Yes"),
    (0, '"Yes";;"No"', "No"),
    (1234.567, '"$"#,##0.00', "1234.567"),
    (1234.5, "#\\ ##0.00\\ [$$-C0C]", "1234.5"),
    (-5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "-5"),
    (0, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "0"),
    (1234567, '0.0,,"M"', "1234567"),
    (123456789012, "0.00E+00", "123456789012"),
    (1.5, "# ?/?", "1.5"),
    (0.1 + 0.2, "General", "0.3"),
    (date(2024, 3, 5), "d-mmm-yy", "2024-03-05"),
    (datetime(2024, 3, 5, 14, 30), "m/d/yy h:mm", "2024-03-05 14:30:00"),
    (time(9, 30), "h:mm", "09:30:00"),
    (timedelta(hours=36), "[h]:mm", "36:00:00"),
    (True, "General", "TRUE"),
    ("a  b\r\nc_x0041_", "@", "a  b\r\nc_x0041_"),
]


def xlsx(rows, edit=lambda book, sheet: None, at=(0, 0), **options):
    """A cell may be a value and its number format."""
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True} | options) as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate(rows, at[0]):
            for column, cell in enumerate(cells, at[1]):
                value, code = cell if isinstance(cell, tuple) else (cell, None)
                sheet.write(row, column, value, code and book.add_format({"num_format": code}))
        edit(book, sheet)
    return file.getvalue()


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def rewritten(book, *replacements):
    archive = zipfile.ZipFile(io.BytesIO(book))
    parts = {name: archive.read(name).decode() for name in archive.namelist()}
    for old, new in replacements:
        assert any(re.search(old, part) for part in parts.values()), old
        parts = {name: re.sub(old, new, part) for name, part in parts.items()}
    return zipped(parts)


def read(body, columns=("Id", "Name")):
    return [[row[name] for name in columns] for row in tables.rows(Data("file", body), columns)]


@pytest.fixture
def warnings():
    token = context.WARNINGS.set(found := [])
    yield found
    context.WARNINGS.reset(token)


@pytest.mark.parametrize("options", [{}, {"at": (2, 3)}, {"date_1904": True}])
def test_a_cell_is_what_its_format_shows(options):
    book = xlsx([["Id", "Name"], *([(value, code), code] for value, code, _ in CELLS)], **options)
    assert read(book) == [[cell, code] for _, code, cell in CELLS]


def test_no_number_format_breaks_the_reader():
    for code in {code for _, code, _ in CELLS} | {".00%", "[>5]0;[<>]0", ";;;", '"', "\\", "@;@", "General\\ \\k\\g"}:
        for end in range(len(code) + 1):
            for number in (-1.5, 0.0, 12.0, 1e300, float("nan")):
                assert shown.text(number, code[:end]) and shown.text(number, code[end:])


ROWS, READ = [["Id", "Name"], [(123, "00000"), "Lévis"]], [["00123", "Lévis"]]
BOOK = xlsx(ROWS)
MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
ODF = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "style", "table", "text")
)
ODS_TYPE = "application/vnd.oasis.opendocument.spreadsheet"


def ods_cell(text, attributes='office:value-type="string"'):
    return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"


def fods(*rows):
    lines = "".join(f"<table:table-row>{row}</table:table-row>" for row in (ods_cell("Id") + ods_cell("Name"), *rows))
    return f"""<?xml version="1.0"?><office:document {ODF} office:mimetype="{ODS_TYPE}">
        <style:style style:name="hidden"><style:table-properties table:display="false"/></style:style>
        <table:table table:name="Old" table:style-name="hidden">{lines}</table:table>
        <table:table table:name="New">{lines}<table:table-row table:number-rows-repeated="1048000">
        <table:table-cell table:number-columns-repeated="16384"/></table:table-row></table:table></office:document>"""


FODS = fods(
    ods_cell("00123", 'office:value-type="float" office:value="123"') + ods_cell("<text:span>L</text:span>évis")
)
XML_2003 = """<?xml version="1.0"?><?mso-application progid="Excel.Sheet"?>
    <Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet" xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet">
    <Styles><Style ss:ID="s"><NumberFormat ss:Format="00000"/></Style></Styles><Worksheet ss:Name="A"><Table>
    <Row><Cell ss:MergeAcross="1"><Data ss:Type="String">Id</Data></Cell><Cell><Data ss:Type="String">Name</Data></Cell></Row>
    <Row ss:Index="4"><Cell ss:StyleID="s"><Data ss:Type="Number">123</Data></Cell>
    <Cell ss:Index="3"><Data ss:Type="String">Lévis</Data></Cell></Row></Table></Worksheet></Workbook>"""  # noqa: E501
HTML = "<div><table><tr><th>Id<th>Name<tr><td>\n 00123<td><b>L</b>&eacute;vis&nbsp;</table></div>"
SAVED = {
    "empty fills": rewritten(BOOK, ("<fills.*</fills>", "<fills><fill/><fill/></fills>")),
    "no fonts or named styles": rewritten(BOOK, ("<fonts.*</fonts>|<cellStyleXfs.*</cellStyleXfs>", "")),
    "a colour that is none": rewritten(BOOK, ('<color theme="1"/>', '<color rgb="red"/><family val="34"/>')),
    "a date that is none": rewritten(BOOK, (r"\d{4}-\d\d-\d\dT[\d:]+Z", "today")),
    "too small a size": rewritten(BOOK, ('dimension ref="A1:B2"', 'dimension ref="A1"')),
    "no addresses": rewritten(BOOK, (r' r="[A-Z]?\d"', "")),
    "absolute paths": rewritten(BOOK, ('Target="worksheets', 'Target="/xl/worksheets')),
    "strict": rewritten(BOOK, (MAIN, "http://purl.oclc.org/ooxml/spreadsheetml/main")),
    "prefixes": rewritten(
        BOOK, (r"<(/?)(row|c|v)\b(?!:)", r"<\1x:\2"), ("<worksheet ", f'<worksheet xmlns:x="{MAIN}" ')
    ),
    "an empty sheet": xlsx(ROWS, lambda book, sheet: book.add_worksheet()),
    "a hidden row": xlsx(ROWS, lambda book, sheet: sheet.set_row(1, options={"hidden": True})),
    "gzip": gzip.compress(BOOK),
    "fods": FODS.encode(),
    "ods": zipped({"mimetype": ODS_TYPE, "content.xml": FODS}),
    "ods in a zip": zipped({"a.ods": zipped({"mimetype": ODS_TYPE, "content.xml": FODS})}),
    "xml 2003": XML_2003.encode(),
    "html": HTML.encode(),
    "html in utf-16": HTML.encode("utf-16"),
    "csv with formulas": 'Id,Name\n="00123","=""Lévis"""\n',
    "csv.gz in a zip": zipped({"a.csv.gz": gzip.compress("Id,Name\n00123,Lévis\n".encode("cp1252"))}),
}


@pytest.mark.parametrize("how", SAVED)
def test_one_row_however_it_is_saved(how, warnings):
    assert (read(SAVED[how]), warnings) == (READ, [])


@pytest.mark.parametrize(
    ("value", "kind", "written", "cell"),
    [
        *((value, "float", cell, cell) for value, _, cell in CELLS[:10]),
        (0.1534, "percentage", "15%", "15.34%"),
        (-1234.567, "currency", "-1 234,57 $", "-1234.567"),
        (1500.5, "currency", "US$1,500.50", "US$1,500.50"),
        (1234567, "float", "1.2M", "1234567"),
        (123456789012, "float", "1.23E+11", "123456789012"),
        (0, "float", "#DIV/0!", "#DIV/0!"),
    ],
)
def test_a_number_of_libreoffice_is_read_as_one_of_excel(value, kind, written, cell):
    assert read(fods(ods_cell(written, f'office:value-type="{kind}" office:value="{value}"'))) == [[cell, ""]]


def xls(*more):
    """With no container, as a few lines of PHP write it."""
    cells = [
        (0x204, struct.pack("<4H", 0, column, 0, len(text)) + text) for column, text in enumerate([b"Id", b"Name"])
    ]
    records = [
        *[(0x409, struct.pack("<3H", 0, 0x10, 0)), (0x42, struct.pack("<H", 1252))],
        *[(0x41E, b"\0\0\x07General"), (0x41E, b"\0\0\x0500000"), (0x443, bytes(12)), (0x443, b"\0\1" + bytes(10))],
        *[*more, *cells, (0x203, struct.pack("<3Hd", 1, 0, 1, 123)), (0xA, b"")],
    ]
    return b"".join(struct.pack("<2H", kind, len(body)) + body for kind, body in records)


def test_an_old_workbook_has_formats_too_unless_its_styles_are_damaged(warnings):
    assert (read(xls()), warnings) == ([["00123", ""]], [])
    assert read(xls((0x92, b"\x38\0"))) == [["123", ""]]
    assert "without their formats" in warnings[0]


def test_a_binary_workbook_is_read():
    def part(*records):
        return b"".join(bytes([*([kind] if kind < 128 else [kind, 1]), len(body)]) + body for kind, body in records)

    def wide(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    def row(index, *texts):
        cells = [(6, struct.pack("<2I", column, 0) + wide(text)) for column, text in enumerate(texts)]
        return [(0, struct.pack("<I", index) + bytes(13)), *cells]

    link = '<Relationships><Relationship Id="{}" Type="{}" Target="{}"/></Relationships>'.format
    office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    rows = [*row(0, "Id", "Name"), *row(1, *READ[0])]
    parts = {
        "_rels/.rels": link("book", f"{office}/officeDocument", "xl/workbook.bin"),
        "xl/workbook.bin": part((156, bytes(8) + wide("r") + wide("A")), (144, b""), (157, b""), (132, b"")),
        "xl/_rels/workbook.bin.rels": link("r", f"{office}/worksheet", "worksheets/a.bin"),
        "xl/worksheets/a.bin": part((148, bytes(16)), (145, b""), *rows, (146, b""), (130, b"")),
    }
    assert read(zipped(parts)) == READ


def test_a_long_id_keeps_its_digits_and_an_error_its_name():
    book = xlsx([["Id", "Name"], [77]], lambda book, sheet: sheet.write_formula("B2", "=1/0", None, "#DIV/0!"))
    assert read(rewritten(book, (">77<", ">20240305123456789<"))) == [["20240305123456789", "#DIV/0!"]]


def test_a_formula_with_no_result_is_told(warnings):
    assert read(rewritten(xlsx([["Id", "Name"], [7, "=A2"]]), ("</f><v>0</v>", "</f><v/>"))) == [["7", ""]]
    assert "no saved result" in warnings[0] and "column 2 of row 2" in warnings[0]
    assert read(fods(ods_cell("7") + '<table:table-cell table:formula="of:=[.A2]"/>')) == [["7", ""]]
    assert "column 2 of row 2 of sheet 'New'" in warnings[1]


def test_a_merged_name_is_in_each_of_its_rows_and_a_merged_amount_in_one():
    def merge(book, sheet):
        sheet.merge_range("A2:A4", "Parks", book.add_format())
        sheet.merge_range("C2:C3", 500, book.add_format())

    book = xlsx([["Id", "Name", "Amount"], [None, "A"], [None, "B"], [], [None, "C"]], merge)
    page = (
        "<table><tr><td>Id<td>Name<td>Amount<tr><td rowspan=3>Parks<td>A<td rowspan=2>$500<tr><td>B<tr>"
        "<tr><td><td>C</table>"
    )
    for body, amount in ((book, "500"), (page, "$500")):
        assert read(body, ["Id", "Name", "Amount"]) == [["Parks", "A", amount], ["Parks", "B", ""], ["", "C", ""]]


def test_an_id_that_is_made_from_cells_rests_on_their_values():
    """As before formats were read, so that stored rows keep their ids."""

    def made(*cells):
        return [rid for rid, _ in ids.for_rows(tables.rows(Data("file", xlsx([["Id", "Name"], cells])), ["Id"]))]

    assert made((12, '"PO-"0000'), (0.15, "0%")) == made(12, 0.15) != made(12, 0.16)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (HTML[:-20], "cut short"),
        (XML_2003[:-40], "damaged"),
        (FODS[:-40], "damaged"),
        (rewritten(BOOK, ("</sheetData>.*", "")), "damaged"),
        (f"<html><form>{HTML}<a href=?page=2>Next</a></form>", "web page"),
        (xlsx(ROWS, lambda book, sheet: sheet.write("XFD1048576", "x")), "stray cell"),
        (fods(ods_cell("x", 'table:number-columns-repeated="999999999"')), "stray cell"),
        (zipped({"mimetype": "application/vnd.oasis.opendocument.text"}), "a document"),
    ],
    ids=range(8),
)
def test_a_workbook_that_cannot_be_trusted_names_the_cause(body, cause):
    with pytest.raises(tables.UnexpectedTable, match=cause):
        read(body)


@pytest.mark.parametrize(
    "units",
    [",($000),(%)", "Units,en milliers de dollars,km/h", ",$ millions,YYYY-MM-DD", "----,------,--", ",-,-", ",kg"],
)
def test_a_row_of_units_is_left_out_and_told(units, warnings):
    top = f"Id,Name,Rate\n{units}\n"
    assert read(f"{top}1,2,3\n{top}4,$,%\n") == [["1", "2"], ["4", "$"]]
    assert [warning[:19] for warning in warnings] == ["line 2 was left out", "line 5 was left out"]


@pytest.mark.parametrize("row", ["Acme,N/A,-", "M,F,T", "1000,000,", "Canada,Dollars,Units", "7,kg,%"])
def test_a_first_row_is_not_taken_for_units(row, warnings):
    assert (read(f"Id,Name,Rate\n{row}\n"), warnings) == ([row.split(",")[:2]], [])


def test_rows_that_were_stored_without_their_formats_have_no_event(project, monkeypatch):
    project.write(MODULE.format(settings={"snapshot": True, "import_label": "file"}))
    rows = [[(n, '"PO-"0000'), (n / 77, "0%"), (n + 500, "00000"), f"Donor {n}", "2024-03-05"] for n in range(1, 6)]
    (file := project.folder / "gifts.xlsx").write_bytes(xlsx([["id", "share", "ward", "donor", "day"], *rows]))
    with monkeypatch.context() as before_the_upgrade:
        before_the_upgrade.setattr(shown, "is_telling", lambda number_format: False)
        before_the_upgrade.setattr(sources, "_HELPERS_VERSION", b"2")
        assert project.rids(project.crawl(file=file))[0] == "1"
    assert project.rids(project.crawl(file=file))[0] == "PO-0001"
    assert project.sql("SELECT change, count(*) FROM record_changes GROUP BY ALL") == [("added", 5)]
