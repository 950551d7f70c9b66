"""Members, their expenditures, donations and BC's lobbyists, on real files where any are saved."""

import csv
import json
import re
from collections import Counter
from datetime import datetime
from decimal import Decimal

import pytest
import xlrd
from support.server import Reply
from support.sources import fixture_of, saved, serve_fixture, zip_of
from support.stand_ins.exp_mp import MEMBERS, saved_quarter

from ijf_crawl.protocol import cents

SUMMARY_2014, LIST_2014 = "1_Contribution_Summary_2014_election.xls", "5_TCDSB_Trustee_Contributions_2014_election.xls"
POSTAL_CODE = re.compile(r"\b[A-Z]\d[A-Z] ?\d[A-Z]\d\b")


@pytest.fixture
def crawl(project, server):
    return lambda source: project.crawl("2025-06-05", source=source, stand_in=server.url)


@pytest.fixture
def records(project):
    def read(outcome, is_complete=True):
        assert outcome.is_complete == is_complete, str(outcome)
        return {page["rid"]: json.loads(page["fields"]) | {"rdate": page["rdate"]} for page in project.stored(outcome)}

    return read


def said(outcome):
    return " ".join(problem["message"] for problem in outcome.problems)


def added(rows):
    return sum(Decimal(row["amount"]) for row in rows)


def zipped(path, files):
    path.write_bytes(zip_of(files))
    return path


@pytest.fixture
def house(server, shared):
    """Real reports and their member's row of the real summary, under assembled pages."""
    folder = shared / "sources/exp_mp"
    saved_quarter(server, folder)
    return folder


def test_the_32_members_are_those_of_the_xml(crawl, records, server, shared):
    text = (shared / "sources/rep_fd/members_all_32.xml").read_text(encoding="utf-8")
    server.routes["/Members/en/search/xml"] = Reply(text.encode())
    found = records(crawl("rep/fd"))
    stated = re.findall(r"<PersonId>(\d+)<.*?FirstName>(.*?)<.*?<PersonOfficialLastName>(.*?)<", text)
    assert {rid: each["name"] for rid, each in found.items()} == {rid: f"{a} {b}" for rid, a, b in stated}
    assert Counter("ends" in member for member in found.values()) == {False: 20, True: 12}
    assert (found["89535"]["rdate"], found["89535"]["ends"]) == (datetime(2021, 9, 20), "2025-04-27")
    server.routes["/Members/en/search/xml"] = Reply(re.sub(r"<PersonId>\d+</PersonId>", "", text).encode())
    assert (outcome := crawl("rep/fd")).is_failure and "<PersonId>" in said(outcome)


def test_a_members_reports_add_up_to_the_summary(crawl, records, house):
    found = records(crawl("exp/mp")).values()
    stated = {"salaries": "84541.33", "travel": "11179.26", "hospitality": "2111.17", "contract": "15000.48"}
    assert {kind: str(added(row for row in found if row["category"] == kind)) for kind in stated} == stated
    assert {(row["person"], row["quarter"]) for row in found} == {("Aboultaif, Ziad", "2026-Q2")}
    lines = (house / "MembersContracts.2026Q2_Aboultaif_Ziad.csv").read_text(encoding="utf-8").splitlines()[2:]
    contracts = [row for row in found if row["category"] == "contract"]
    assert Counter((row["supplier"], str(row["rdate"].date()), Decimal(row["amount"])) for row in contracts) == Counter(
        (supplier.strip(), day, Decimal(total)) for supplier, _, day, total in csv.reader(lines)
    )
    claims = {row["claim"]: row for row in found if row["category"] == "travel"}
    assert len(claims) == 9 and [leg["to"] for leg in claims["T0302698"]["legs"]] == ["Canmore", "Edmonton"]
    assert claims["T0302698"]["purpose"] == "To attend a regional or provincial caucus meeting"
    assert [row["rdate"] for row in found if row["category"] == "salaries"] == [datetime(2025, 9, 30)]


def test_an_email_address_is_no_supplier(crawl, records, server, house):
    reply = next(reply for path, reply in server.routes.items() if "/contract/" in path)
    reply.body = reply.body.replace(b"EPCOR", b"pat@example.org").replace(b"4Imprint", b"Loon <a@example.org>")
    found = records(crawl("exp/mp")).values()
    assert "@" not in str(found) and "Loon" in {row.get("supplier") for row in found}


def test_a_bad_line_of_a_report_costs_one_line(crawl, server, house):
    whole = crawl("exp/mp")
    for kind, old, new in (("contract", b"4Imprint", b"4Imprint, Inc"), ("travel", b",110.78\r\n", b",110,78\r\n")):
        reply = next(reply for path, reply in server.routes.items() if f"/{kind}/" in path)
        reply.body = reply.body.replace(old, new, 1)
    outcome = crawl("exp/mp")
    assert (outcome.is_complete, outcome.records) == (True, whole.records)
    assert [(each["kind"], each["count"]) for each in outcome.problems] == [("row not read", 2)]


def test_a_report_or_a_page_that_is_cut_short_is_red(crawl, server, house):
    path = next(path for path in server.routes if "/hospitality/" in path)
    server.routes[path].body = re.sub(rb".*,43\.99\r\n", b"", server.routes[path].body)
    assert not (outcome := crawl("exp/mp")).is_complete
    assert "Aboultaif, Ziad for 2026-Q2 adds up to 2067.18, but the summary states 2111.17" in said(outcome)
    server.routes[f"{MEMBERS}/report/csv"] = saved(house / "MembersExpenditures.2026Q2_first40rows.csv", "text/csv")
    assert "the page links no travel report of Block, Kelly" in said(crawl("exp/mp"))


def test_torontos_lists_are_held_to_the_summary_in_their_zip(project, records, shared):
    folder = shared / "sources/don_to"
    files = {file.name: file.read_bytes() for file in folder.glob("[0-9]*.xls")}
    outcome = project.crawl(source="don/to", file=zipped(project.folder / "all.zip", files))
    found = [row for row in records(outcome).values() if row["counts"]]
    assert outcome.records == len(found) + 12, "the summaries' rows are records too"
    for year, count, amount in (("2014", 154, "140170.14"), ("2018", 87, "58917.96")):
        gifts = [row for row in found if row["election"] == f"{year} Municipal Election"]
        assert (len(gifts), added(gifts)) == (count, Decimal(amount))
    assert Counter(row["donor_type"] for row in found) == {"individual": 190, "organization": 51}
    assert [row["returned"] for row in found if "returned" in row] == ["580.31"]
    assert not POSTAL_CODE.search(str(found)) and "Example St" not in str(found)
    assert ", 10,199 for Mayor in the 2014 Municipal Election" in said(outcome)


def test_torontos_list_and_summary_check_each_other_in_either_order(project, records, shared):
    folder, edited = shared / "sources/don_to", project.folder / "edited.csv"
    sheet = xlrd.open_workbook(folder / LIST_2014).sheet_by_index(0)
    rows = [sheet.row_values(number) for number in range(sheet.nrows)]
    rows[2][3] += 1
    with edited.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    complaint = "are 154 and add up to 140171.14, but the City's summary states 154 and 140170.14"
    assert "are not checked" in said(project.crawl(source="don/to", file=folder / LIST_2014))
    summary = records(project.crawl(source="don/to", file=folder / SUMMARY_2014)).values()
    assert len(summary) == 6 and not any(row["counts"] or "amount" in row for row in summary)
    assert (outcome := project.crawl(source="don/to", file=edited)).is_failure and complaint in said(outcome)
    other = project.folder / "other"
    assert project.crawl(source="don/to", file=edited, data=other).is_complete
    assert complaint in said(project.crawl(source="don/to", file=folder / SUMMARY_2014, data=other))


def test_torontos_export_is_short_of_its_count_and_keeps_addresses_out(project, records, shared):
    file = shared / "sources/don_to/contribution-search-results_2022.xls"
    outcome = project.crawl(source="don/to", file=file)
    found, sheet = records(outcome, is_complete=False).values(), xlrd.open_workbook(file).sheet_by_index(0)
    assert "10,150" in str(outcome)
    assert Counter((row["donor"], float(row["amount"]), f"{row['rdate']:%b %d, %Y}") for row in found) == Counter(
        (cells[0].split("\n")[0].strip(), cells[2], cells[7]) for cells in map(sheet.row_values, range(8, 148))
    )
    assert {row["donor_type"] for row in found if row["donor"] == "Progress Toronto"} == {"organization"}
    assert not POSTAL_CODE.search(str(found)) and "Example St" not in str(found)


def test_a_gift_that_is_returned_later_is_still_one_gift(project, records):
    head = "2022 Municipal Election\nContributor,Amount,Amount Returned,Candidate,Office\n"
    file, found = project.folder / "gifts.csv", []
    for returned in [("", ""), ("", "50"), ("50", "")]:
        file.write_text(head + "".join(f"Pat,200,{amount},Sam,Mayor\n" for amount in returned))
        found.append(records(project.crawl(source="don/to", file=file)))
    assert found[0].keys() == found[1].keys() and found[1] == found[2]
    assert Counter(row.get("returned") for row in found[1].values()) == {"50.00": 1, None: 1}


def test_a_gift_that_the_city_corrects_is_summed_once(project):
    file, head = project.folder / "gifts.csv", "2022 Municipal Election\nContributor,Amount,Candidate,Office\n"
    for amount in (200, 750):
        file.write_text(f"{head}Pat Roe,{amount},Sam,Mayor\nLee Kim,30,Sam,Mayor\nAli Day,45,Jo,Mayor\n")
        assert project.crawl(source="don/to", file=file).is_complete
    assert project.sql("SELECT count(*), sum(amount_to_sum) FROM donations") == [(3, 825)]
    assert project.sql("SELECT count(*) FROM record_changes WHERE change = 'changed'") == [(1,)]


def test_one_offices_list_corrects_a_row_of_a_larger_import(project):
    file, head = project.folder / "gifts.csv", "2022 Municipal Election\nContributor,Amount,Candidate,Office\n"
    councillors = "".join(f"Donor {number},10,Kit,Councillor\n" for number in range(20))
    for amount, others in ((200, councillors), (750, "")):
        file.write_text(f"{head}Pat Roe,{amount},Sam,Mayor\nLee Kim,30,Sam,Mayor\nAli Day,45,Jo,Mayor\n{others}")
        assert project.crawl(source="don/to", file=file).is_complete
    assert project.sql("SELECT count(*), sum(amount_to_sum) FROM donations") == [(23, 1025)]


def test_equal_federal_gifts_with_two_kinds_of_apostrophe_may_swap_places(project):
    header, row, *_ = csv.reader((fixture_of("don/fd").folder / "contributions.csv").read_text("utf-8").splitlines())
    donor, file = header.index("Contributor name"), project.folder / "gifts.csv"
    for names in (["O'Brien, Pat", "O’Brien, Pat"], ["O’Brien, Pat", "O'Brien, Pat"]):
        with file.open("w", encoding="utf-8", newline="") as opened:
            csv.writer(opened).writerows([header, *([*row[:donor], name, *row[donor + 1 :]] for name in names)])
        assert project.crawl(source="don/fd", file=file).is_complete
    assert project.sql("SELECT change, count(*) FROM record_changes GROUP BY ALL") == [("added", 2)]


def test_a_zip_of_which_only_the_readme_is_read_is_red(project):
    file = zipped(project.folder / "all.zip", {"Readme.csv": "Field,Meaning\na,b", "Mayor.xls": ""})
    assert (outcome := project.crawl(source="don/to", file=file)).is_failure and "only a readme" in said(outcome)


def test_federal_contributions_keep_their_ids_when_reordered_and_saved_again(project, records):
    header, *rows = (fixture_of("don/fd").folder / "contributions.csv").read_text(encoding="utf-8").splitlines()
    rows += [rows[0], rows[0].replace("250.00", "about 250")]
    joined = "".join(f"\ufeff{line}\r\n" for line in [header, *rows[:2], header, *rows[2:]])
    file = zipped(project.folder / "gifts.zip", {"PoliticalFinance/od_cntrbtn_audt_e.csv": joined})
    first = records(project.crawl(source="don/fd", file=file))
    assert Counter(row.get("amount") for row in first.values()) == {"260.50": 3, "900.00": 1, None: 1}
    assert [row["amount_text"] for row in first.values() if "amount" not in row] == ["about 250 + 10.50"]
    assert [row["rdate"] for row in first.values() if "donor" not in row] == [datetime(2023, 12, 31)]
    assert not POSTAL_CODE.search(str(first)) and "Nowhere" not in str(first)
    (file := project.folder / "gifts.csv").write_text("\n".join([header, *rows[::-1]]).replace("250.00", "250"))
    assert project.crawl(source="don/fd", file=file).is_complete
    assert project.sql("SELECT change, count(*) FROM record_changes GROUP BY ALL") == [("added", 5)]


def test_the_sources_that_are_read_whole_report_removals(project, crawl, server):
    sources = ["don/fd", "exp/mp", "lob/bc", "rep/fd"]
    for source in sources:
        serve_fixture(server, fixture_of(source))
        assert crawl(source).is_complete
    members = (fixture_of("rep/fd").folder / "members.xml").read_bytes()
    server.routes = {"/*": Reply(re.sub(rb".*<PersonId>2<.*", b"", members))}
    assert crawl("rep/fd").is_complete
    assert project.sql("SELECT db || '/' || s FROM source_health WHERE detects_removals ORDER BY 1") == [
        (source,) for source in sources
    ]
    assert project.sql("SELECT db, rid, change FROM record_changes WHERE change <> 'added'") == [
        ("rep", "2", "missing")
    ]


def test_bc_names_a_file_that_its_zip_lacks(crawl, server):
    server.routes["/*"] = Reply(zip_of({"Other.csv": "a,b"}))
    assert (outcome := crawl("lob/bc")).is_failure and "in the zip, which holds Other.csv" in said(outcome)


def test_an_amount_has_one_spelling_or_stays_as_written():
    clear = {"25": "25.00", ".00": "0.00", "$1,200": "1200.00", "1 200,5 $": "1200.50", "(20)": "-20.00"}
    assert {cell: cents.text(cell) for cell in clear} == clear
    for cell in ("", "1.200", "1.2345", "n/a", "3501.872.63"):
        assert (cents.amount(cell), cents.text(cell)) == (None, cell)
