"""One bad row of a file costs one row."""

import json

import pytest
from support.project import SOURCE

from ijf_crawl.protocol import Data, tables, unread

CRAWLER = """
from ijf_crawl.protocol import Data, Settings, ids, tables, values

SETTINGS = Settings(snapshot=True, import_label="file")

def seed(scheduler):
    return None

def read(data):
    return tables.rows(data, ["id", "name", "day", "amount", "note"], dates=["day"])

def sections(data):
    return (Data("row", {{"rid": rid, "rows": rows}}) for rid, rows in {named})

def parse(data, p_rid, p_rdate):
    return data.data["rid"], data.data["rows"][0]["day"], []

def fields(data):
    rows = data.data["rows"]
    assert rows[0]["note"] != "raises"
    amounts = [values.amount(row["amount"]) for row in rows]
    found = {{name: rows[0][name] or None for name in ("name", "day", "note")}}
    return found | {{"amount": None if None in amounts else sum(amounts)}}
"""
WITH_IDS = '((row["id"], [row]) for row in read(data))'
WITHOUT_IDS = (
    '((rid, [row]) for rid, row in ids.for_rows((row | {"id": ""} for row in read(data)), amounts=["amount"]))'
)
GROUPED = 'ids.grouped(lambda: read(data), lambda row: row["id"].split()[0])'
HEADER = "id,name,day,amount,note\n"


def lines(count=200):
    return [f"G-{n:04},Firm {n} Ltd,2023-{n % 12 + 1:02}-{n % 28 + 1:02},{1000 + n}.50,\n" for n in range(count)]


def with_rows(changed, count=200):
    return [changed.get(number, line) for number, line in enumerate(lines(count))]


@pytest.fixture
def load(project):
    def run(rows, named=None):
        if named or not (project.crawlers / SOURCE).exists():
            project.write(CRAWLER.format(named=named or WITH_IDS))
        (path := project.folder / "table.csv").write_text(HEADER + "".join(rows))
        return project.crawl(file=path)

    return run


def told(outcome):
    return {problem["kind"]: problem["count"] for problem in outcome.problems}


def events(project):
    return project.sql("""
        SELECT change, [[each.field, each.old, each.new] FOR each IN differences] FROM record_changes
        WHERE changed_at > (SELECT min(first_seen) FROM records) ORDER BY changed_at
    """)


@pytest.mark.parametrize("named", [WITH_IDS, WITHOUT_IDS, GROUPED], ids=["ids", "no ids", "grouped"])
def test_a_bad_cell_keeps_its_text_and_its_field_is_empty(project, load, named):
    bad = {0: "G-0000,Ash,2023-02-30,5,\n", 7: "G-0007,Elm,2023-01-01,USD 70,USD 70\n"}
    outcome = load(with_rows(bad), named)
    assert (outcome.proves_absence, outcome.records, told(outcome)) == (True, 200, {"cell not read": 2})
    pages = {json.loads(page["fields"])["name"]: page for page in project.stored(outcome)}
    assert json.loads(pages["Ash"]["fields"]) == {"name": "Ash", "amount": "5"}
    assert json.loads(pages["Elm"]["fields"]) == {"name": "Elm", "day": "2023-01-01", "note": "USD 70"}
    assert '"day":"2023-02-30"' in pages["Ash"]["data"] and '"amount":"USD 70"' in pages["Elm"]["data"]


@pytest.mark.parametrize(
    "bad",
    [
        ["1,Acme, Inc,x\n"],
        ["1,Acme, Inc,\n"],
        ["1,Acme\n", "2,Elm\n"],
        ['1,"Loon "North" Ltd",x\n'],
        ['1,"Loon,x\n'],
        ['1,"Loon,x\n', "2,Acme, Inc,x\n", '3,"Elm,x\n'],
        ['1,"Loon "North"\nof, the, lake\nLtd",x\n'],
        ['1,"Loon\nNorth",x,y\n', '2,"Loon "South" Ltd",x\n'],
    ],
)
def test_the_rows_around_a_bad_one_are_read(bad):
    after = '8,Fir,\n9,"Two\nlines",z\n'
    with unread.collected() as found:
        rows = list(tables.rows(Data("file", f"A,B,C\n7,Ash,\n{''.join(bad)}{after}"), ["A", "B", "C"]))
    assert [row["B"] for row in rows] == ["Ash", "Fir", "Two\nlines"]
    assert [f"{row.text}\n" for row in found.rows.values()] == bad


def test_a_separator_at_the_end_of_each_row_is_padding():
    with unread.collected() as found:
        rows = list(tables.rows(Data("file", "A,B,C\n1,x,,\n2,Acme, Inc,,\n3,y,z,\n"), ["A", "B"]))
    assert ([row["A"] for row in rows], len(found.rows)) == (["1", "3"], 1)


def test_a_rare_date_in_the_other_order_is_a_bad_cell():
    with unread.collected() as found:
        body = "A,B\n" + "31/01/2024,x\n" * 30 + "01/31/2024,x\n01/02/2024,x\n"
        days = [row["A"] for row in tables.rows(Data("file", body), ["A", "B"], dates=["A"])]
    assert (days[-3:], len(found.cells)) == (["2024-01-31", "", "2024-02-01"], 1)


@pytest.mark.parametrize(
    ("rows", "bad", "is_complete"), [(20, 5, True), (20, 6, False), (700, 7, True), (700, 8, False)]
)
@pytest.mark.parametrize("ending", [",slipped\n", "raises\n"])
def test_over_one_in_a_hundred_and_over_five_rows_is_red(project, load, rows, bad, is_complete, ending):
    outcome = load([line.replace("\n", ending) if n < bad else line for n, line in enumerate(lines(rows))])
    assert (outcome.is_complete, outcome.records) == (is_complete, rows if is_complete else rows - bad), str(outcome)
    assert told(outcome).get("row not read") == (bad if is_complete else None)


@pytest.mark.parametrize("end", ["G-9,Fir", 'G-9,"Fir', 'G-9,Fir,2023-01-01,5,"One line\nand another\n', '"'])
def test_a_file_that_is_cut_short_is_red(load, end):
    outcome = load([*lines(), end])
    assert outcome.is_failure and "cut short" in str(outcome)


@pytest.mark.parametrize(("old", "new"), [(",2023-", ",23-"), (".50", ".50 USD")])
def test_a_column_that_cannot_be_read_is_red_and_blanks_nothing(load, old, new):
    outcome = load([line.replace(old, new) for line in lines(30)])
    assert outcome.is_failure and not outcome.records


@pytest.mark.parametrize("named", [WITH_IDS, WITHOUT_IDS], ids=["ids", "no ids"])
def test_a_row_that_breaks_and_is_fixed_is_one_record(project, load, named):
    sound = {1: 'G-0001,"Acme, Inc",01/03/2023,"1,200.50",\n', 2: 'G-0002,"Loon ""North"" Ltd",31/03/2023,7,\n'}
    broken = {1: sound[1].replace('"', ""), 2: sound[2].replace('""', '"')}
    broken |= {3: lines()[3].replace("\n", "raises\n"), 4: lines()[4].replace(",\n", "\n")}
    load(with_rows(sound, 40), named)
    outcome = load(with_rows(broken, 40))
    assert (outcome.proves_absence, told(outcome)) == (True, {"row not read": 4})
    found = project.sql(
        "SELECT fields ->> 'name', text, stale_fields FROM unread_rows JOIN records USING (rid) ORDER BY 1"
    )
    assert [name for name, *_ in found] == ["Acme, Inc", "Firm 3 Ltd", "Firm 4 Ltd", 'Loon "North" Ltd']
    assert found[0][1:] == (broken[1].strip(), ["amount", "day", "name"])
    assert load(with_rows(sound | {2: sound[2].replace(",7,", ",8,")}, 40)).is_complete
    assert events(project) == [("changed", [["amount", "7", "8"]])]
    assert project.sql("SELECT count(*), max(len(stale_fields)), (SELECT count(*) FROM unread_rows) FROM records") == [
        (40, 0, 0)
    ]


def test_a_bad_row_stays_with_the_other_rows_of_its_record(project, load):
    second, third = "G-0001,Firm 1 Ltd,2023-05-05,7,\n", "G-0001,Firm 1 Ltd,2023-06-06,10,\n"
    load([*lines(20), second], GROUPED)
    broken = second.replace(" Ltd", ", Ltd")
    assert load([*lines(20), broken]).records == 20
    assert (project.sql("SELECT rid FROM unread_rows"), events(project)) == ([("G-0001",)], [])
    load([*lines(20), broken, third])
    assert [change for change, _ in events(project)] == ["changed"]


def test_a_row_with_no_key_is_unread_and_searchable(project, load, pipe):
    outcome = load([*lines(20), ",Wapiti Ltd,2023-01-01,5,\n", "G-9,Ptarmigan\n"], GROUPED)
    assert (outcome.is_complete, told(outcome)) == (True, {"row not read": 2})
    assert "unread/" in pipe("search", "Ptarmigan").out


@pytest.mark.parametrize("bad", ["G-0000,Ash,2023-02-30,5,\n", "G-0000,Ash\n" * 6])
def test_a_loss_is_told_beside_a_bad_row(load, bad):
    load(lines(120))
    outcome = load([bad, *lines(20)[1:]])
    assert outcome.is_failure and " of the 120 known records" in outcome.reason


def test_a_crawler_is_written_from_a_file_with_a_bad_row(project, pipe):
    (path := project.folder / "table.csv").write_text(HEADER + "".join(with_rows({3: "G-3,Acme, Inc,2023-01-01,5,\n"})))
    assert "line 5 has 6 cells" in pipe("new", "own", "reg", "--from", str(path)).out
    path.write_text(HEADER + "".join(with_rows({3: "G-0003,Ash,2023-02-30,USD 5,\n", 4: '4,"Loon "North" Ltd",,,\n'})))
    outcome = project.crawl(file=path)
    assert (outcome.is_complete, outcome.records, told(outcome)) == (True, 200, {"cell not read": 2, "row not read": 1})


def test_bad_rows_that_are_deleted_are_no_wave(load):
    load([*lines(20), "a,b\n", "c,d\n", "e,f\n"])
    assert load(lines(20)).is_complete
