"""`pipe new --from`, and then the crawler that it wrote, with no line edited."""

import csv
import json
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pytest

from ijf_crawl.authoring.addresses import CkanAddress, SocrataAddress, recognised

SITE = "https://data.example"


@pytest.fixture
def new(pipe):
    return lambda target, s="reg", **options: pipe("new", "own", s, "--from", target, "--rps", 0, **options)


def fields(project, outcome):
    assert outcome.status == "complete", outcome
    return {row["rid"]: json.loads(row["fields"]) for row in project.stored(outcome)}


def test_torontos_awards_reach_a_typed_table_and_keep_their_ids_when_renumbered(project, pipe, new, shared):
    file = shared / "sources/pro_to/awarded_contracts.csv"
    said = new(file).out
    assert "Id: a hash" in said and "'31.65/MT'" in said and "Decide: 'Document Number' is not the id" in said
    pipe("own", "reg", "import", file)
    rows = project.sql("SELECT rid, award_text, award, award_authority_obtained_date, document_number FROM own_reg")
    awards = {row[1]: row[2] for row in rows}
    assert len(rows) == 67
    assert ("26773.58", Decimal("26773.58"), date(2012, 10, 4), "3303123110") in [row[1:] for row in rows]
    assert awards["$1,317,169.92 CAD"] == Decimal("1317169.92")
    assert [awards[text] for text in ("31.65/MT", "3501.872.63", "None")] == [None] * 3
    with file.open(newline="") as source, open("again.csv", "w", newline="") as again:
        header, *lines = csv.reader(source)
        csv.writer(again).writerows([header, *([n, *line[1:]] for n, line in enumerate(lines[::-1], 1))])
    # A snapshot stores only the rows that are new or changed.
    outcome = project.crawl(file=project.folder / "again.csv")
    assert (outcome.status, outcome.records, project.rids(outcome)) == ("complete", 67, [])


def test_a_workbook_with_notes_a_title_and_a_total(project, pipe, new, server):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("Grants 2024")
    for row in [
        ["Grants"],
        ["Row", "Grant No", "Branch", "Paid on", "Amount", "Rate", "Staff"],
        [1, "G-7", "007", datetime(2024, 1, 2), 10.5, 0.125, 3],
        [2, "G-9", "120", datetime(2024, 3, 4), 20, 0.5, 4],
        ["Total", None, None, None, 30.5],
    ]:
        sheet.append(row)
    book.save("grants.xlsx")
    server.routes["/files/all/data-2024"] = (project.folder / "grants.xlsx").read_bytes()
    assert "Id: 'Grant No'" in new(f"{server.url}/files/all/data-2024").out
    pipe("own", "reg", "crawl", "--rps", 0)
    assert project.sql("SELECT rid, branch, paid_on, amount, rate, staff FROM own_reg ORDER BY rid") == [
        ("G-7", "007", date(2024, 1, 2), Decimal("10.5"), 0.125, 3),
        ("G-9", "120", date(2024, 3, 4), Decimal(20), 0.5, 4),
    ]


def test_serial_days_and_a_total_above_a_note_and_the_file_saved_again(project, new):
    file = project.folder / "saved.csv"
    file.write_text("Ref,Award date,Amount\nA-1,45376,5\nA-2,45357,7\nTotal,,12\nSource: the City,,\n")
    new(file)
    file.write_text("Ref;Award date;Amount\nA-1;25/03/2024;5,00\nA-2;06/03/2024;7,00\nTotal;;12,00\n")
    assert project.crawl(file=file).records == 2
    assert project.sql("SELECT award_date, amount FROM own_reg ORDER BY ALL") == [
        (date(2024, 3, 6), 7),
        (date(2024, 3, 25), 5),
    ]


def test_odd_headings_stay_text_and_an_ambiguous_date_waits_for_a_decision(project, new):
    odd = '"""]); raise SystemExit # {x}\\'
    file = project.folder / "odd.csv"
    with file.open("w", newline="") as out:
        header = ["", "Date", odd, "rid", "Name", "Name", "2024", "Montant"]
        rows = [[n, f"0{n + 1}/05/2024", "a", "b", "c", "d", 7, "1 234,50 $"] for n in range(3)]
        csv.writer(out, delimiter=";").writerows([header, *rows])
    assert "Decide: 'Date' is ambiguous" in new(file).out
    first = next(iter(fields(project, project.crawl(file=file)).values()))
    assert "date" not in first and Decimal(first["montant"]) == Decimal("1234.5")
    assert [first[name] for name in ("raise_system_exit_x", "rid_2", "name", "name_2")] == list("abcd")
    project.write((project.crawlers / "own/reg/__init__.py").read_text().replace("reading=None", 'reading="dmy"'))
    days = {each["date"] for each in fields(project, project.crawl(file=file)).values()}
    assert days == {"2024-05-01", "2024-05-02", "2024-05-03"}


def test_the_whole_file_decides_what_is_an_id(project, new):
    lines = [f"{n},P-{n % 12_000},{45296 + n}" for n in range(1, 12_002)]
    (project.folder / "long.csv").write_text("\n".join(["ID,Permit No,Date", *lines]))
    said = new("long.csv").out
    assert "Id: 'Permit No'. It is blank or repeats in 2 rows" in said
    assert "Left out 'ID'" in said and "'Date' is not typed as a date" in said


def test_ckan_by_pages_by_dump_and_by_file(project, new, server, shared):
    folder = shared / "sources/pro_to"
    file = (folder / "non_competitive_contracts.csv").read_bytes()
    saved = json.loads((folder / "datastore_search_noncompetitive.json").read_text())
    records = saved["result"]["records"]

    def search(hit):
        rows = records if hit.query["resource_id"] == "keyed" else records * 2
        page = {"records": rows[int(hit.query.get("offset", 0)) :][:5], "total": len(rows)}
        return saved | {"result": saved["result"] | page}

    resources = [
        {"id": "file", "name": "File", "format": "CSV", "url": f"{server.url}/file.csv"},
        {"id": "keyed", "name": "Table", "format": "CSV", "datastore_active": True},
    ]
    server.routes |= {
        "/api/3/action/package_show": {"success": True, "result": {"resources": resources}},
        "/api/3/action/resource_show": {"success": True, "result": {"package_id": "sole"}},
        "/api/3/action/datastore_search": search,
        "/datastore/dump/keyless": file,
        "/file.csv": file,
    }
    assert "/dataset/sole/resource/file" in new(f"{server.url}/en/dataset/sole").out
    paged = project.crawl(None)
    assert paged.completeness == "verified"
    assert Decimal(fields(project, paged)["8614"]["contract_amount"]) == Decimal("67896.4")
    new(f"{server.url}/api/3/action/datastore_search?resource_id=keyless", "dump")
    new(f"{server.url}/api/3/action/resource_show?id=file", "file")
    dumped, downloaded = (project.crawl(None, source=f"own/{s}") for s in ("dump", "file"))
    assert len(fields(project, dumped)) == len(fields(project, downloaded)) == 42


def test_socrata_rows_whose_id_repeats_across_capped_pages(project, new, server, shared):
    rows = json.loads((shared / "sources/portals/socrata_rows.json").read_text())
    rows += [rows[0], {"id": "1", "counts": "n/a", "place": {"x": 1}}]
    server.routes["/resource/abcd-1234.json"] = lambda hit: (
        [{"total": str(len(rows))}] if "$select" in hit.query else rows[int(hit.query["$offset"]) :][:20]
    )
    said = new(f"{server.url}/Transport/Bike-Counts/abcd-1234/about_data?status=0").out
    assert "Id: a hash" in said and "also has status" in said
    outcome = project.crawl(None, build=True)
    assert outcome.completeness == "verified", outcome.problems
    found = project.sql("SELECT id, date, counts, counts_text FROM own_reg")
    assert len(found) == len(rows) and ("1", None, None, "n/a") in found
    assert found.count(("100009424", datetime(2016, 9, 21, 15, 45), 100, "100")) == 2


def test_what_is_no_table_writes_nothing(project, new, server):
    server.routes["/dataset/x"] = "<!doctype html><p>A, b</p>"
    server.routes["/qc/api/3/action/package_show"] = {
        "success": True,
        "result": {"resources": [{"id": "guide", "name": "Guide", "format": "PDF", "url": f"{server.url}/guide.pdf"}]},
    }
    (project.folder / "empty.csv").write_text("a,b\n")
    assert "web page" in new(f"{server.url}/dataset/x", expect=1).err
    assert "no CSV, workbook" in new(f"{server.url}/qc/dataset/seao", expect=1).err
    assert "no rows" in new("empty.csv", expect=1).err
    assert not list(project.crawlers.iterdir())


def test_addresses_as_people_paste_them():
    for path, expected in {
        "/data/fr/dataset/road-work/": CkanAddress(f"{SITE}/data", "road-work"),
        "/dataset/a/resource/b?view_id=1": CkanAddress(SITE, "a", "b"),
        "/api/action/package_show?id=a": CkanAddress(SITE, "a"),
        "/datastore/dump/b?bom=True": CkanAddress(SITE, None, "b"),
        "/dataset/a/resource/b/download/c.csv": None,
        "/files/2024/data-2024.xlsx": None,
        "/d/abcd-1234": SocrataAddress(SITE, "abcd-1234"),
        "/dataset/Permits/abcd-1234/data": SocrataAddress(SITE, "abcd-1234"),
        "/api/views/abcd-1234/rows.csv?accessType=DOWNLOAD": SocrataAddress(SITE, "abcd-1234"),
        "/resource/abcd-1234.csv?$where=a>1": SocrataAddress(SITE, "abcd-1234", "a>1"),
    }.items():
        assert recognised(SITE + path) == expected
