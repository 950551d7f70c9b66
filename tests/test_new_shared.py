"""What `pipe new --from` makes of headings, ids, sheets, JSON and XML, and what its source then adds."""

import gzip
import json
import zipfile
from datetime import date
from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest

from ijf_crawl.authoring.new import create_from
from ijf_crawl.errors import IjfError
from ijf_crawl.protocol import Data, Download, meanings, money
from ijf_crawl.protocol.context import WARNINGS
from ijf_crawl.protocol.tables import UnexpectedTable


class Written:
    """A crawler that was written for a file, and that can be given other files without a crawl."""

    def __init__(self, content, db, mapped, fixed, records):
        s = f"s{len(list(Path().glob('crawlers/*/*')))}"
        folder, _, notes = create_from(db, s, str(self._saved(content)), mapped, fixed, records)
        self.said, self.code, self.module = "\n".join(notes), (folder / "__init__.py").read_text(), {}
        exec(self.code, self.module)
        self.rows = self.read(content)

    def read(self, content):
        token = WARNINGS.set([])
        try:
            sections = list(self.module["sections"](Data("file", Download(self._saved(content)))))
        finally:
            self.warnings = WARNINGS.get()
            WARNINGS.reset(token)
        rows = {self.module["parse"](each, None, None)[0]: self.module["fields"](each) for each in sections}
        assert len(rows) == len(sections)
        return rows

    def column(self, name):
        return [row[name] for row in self.rows.values()]

    @staticmethod
    def _saved(content):
        file = Path("given")
        if isinstance(content, openpyxl.Workbook):
            content.save(file)
        else:
            text = json.dumps(content) if isinstance(content, dict | list) else content
            file.write_bytes(text.encode() if isinstance(text, str) else text)
        return file


@pytest.fixture
def written(project):
    return lambda content, db="own", mapped=(), fixed=(), records=None: Written(
        content, db, dict(mapped), dict(fixed), records
    )


def test_torontos_sole_source_contracts_total_as_in_the_bundled_source(project, pipe, shared, monkeypatch):
    file = shared / "editions/toronto/2026-08-22/non_competitive.csv.gz"
    said = pipe("new", "pro", "x", "--from", file).out
    assert "It adds 2,931 awards to `contracts`, with supplier in 2,931" in said and "Decide" not in said
    assert len((project.crawlers / "pro/x/__init__.py").read_text().splitlines()) < 40
    totals = []
    for s in ("to", "x"):
        # In one data root, a row that both sources have would be summed in only one.
        monkeypatch.setenv("IJF_DATA", str(project.folder / s))
        assert project.crawl(source=f"pro/{s}", file=file).status == "complete"
        totals += project.sql("SELECT count(supplier), sum(amount_to_sum) FROM contracts WHERE kind = 'award'")
    assert totals[0] == totals[1] and totals[0][0] == 2931 and totals[0][1] > 1e9


def test_ontarios_four_layouts_make_one_typed_table(project, pipe, shared):
    first, *later = sorted((shared / "sources/sal_on").glob("*.csv"))
    pipe("new", "sal", "x", "--from", first)
    printed = pipe("sal", "x", "import", first, *later)
    assert "'Surname' was read in its place" in printed.out + printed.err
    # One year's file says nothing of the other years.
    assert project.crawl(source="sal/x", file=later[0]).status == "complete"
    found = project.sql(
        "SELECT count(*), count(amount + benefits), count(position), list_sort(list(DISTINCT year)) FROM sal_x"
    )
    assert found == [(264, 264, 264, [1996, 2001, 2003, 2018])]
    assert project.sql("SELECT count(amount_to_sum) FROM salaries") == [(264,)]
    assert project.sql("SELECT position, amount, date FROM salaries WHERE person = 'NOSUG DIFERAP'") == [
        ("Dean, School of Health & Comm. Studies", Decimal("100892.35"), date(2001, 12, 31))
    ]


def test_each_database_gets_its_rows_and_a_source_that_adds_nothing_is_warned_of(project, pipe, monkeypatch):
    monkeypatch.setenv("IJF_CRAWLERS", str(project.folder / "not/made/yet"))
    files = {
        "pro": "Numéro;Nom du fournisseur;Montant du contrat;Objet;Date d'octroi\nC-1;Acme;1 200,50 $;Sel;2024-03-05",
        "gra": '[{"beneficiaire": {"nom": "Acme"}, "montant": 1200.5, "programme": "Sel", "date": "2024-03-05"}]',
        "don": "Donor Last Name,Donor First Name,Candidate,Amount,Date Received\nRoy,Ann,Bo Li,1200.5,2024-03-05",
        "exp": "<r><e date='2024-03-05'><Name>Ann Roy</Name><Purpose>Sel</Purpose><Total>1200.5</Total></e></r>",
        "lob": "Client Name,Lobbyist,Subject Matters,Meeting Date\nAcme,Ann Roy,Salt; Roads,2024-03-05",
    }
    for db, text in files.items():
        Path(db).write_text(text + "\n")
        assert "It adds 1 " in pipe("new", db, "x", "--from", db).out
        assert project.crawl(source=f"{db}/x", file=Path(db)).status == "complete"
    Path("odd").write_text("Who,How much\nAcme,5\nBirch,7\n")
    assert "Warning: it adds nothing usable to `contracts`" in pipe("new", "pro", "odd", "--from", "odd").out
    mapped = ["--map", "supplier=who", "--map", "amount=How much", "--set", "buyer=Town of Elm"]
    assert "It adds 2 awards" in pipe("new", "pro", "mapped", "--from", "odd", *mapped).out
    for s in ("odd", "mapped"):
        project.crawl(source=f"pro/{s}", file=Path("odd"))
    warning = "Warning: pro/odd adds nothing usable to `contracts`, as no record has the field supplier or buyer."
    assert warning in pipe("check", "pro", "odd").err and not pipe("check", "pro", "mapped").err
    told = pipe("build", "--test").err
    assert warning in told and told.count("Warning") == 1
    day, amount = date(2024, 3, 5), Decimal("1200.5")
    assert project.sql("""
        SELECT supplier, title, amount_to_sum, date FROM contracts WHERE s = 'x'
        UNION ALL SELECT recipient, program, amount_to_sum, date FROM grants
        UNION ALL SELECT donor, recipient, amount_to_sum, date FROM donations
        UNION ALL SELECT person, purpose, amount_to_sum, date FROM expenses
        UNION ALL SELECT client, kind || subjects[2], NULL, date FROM lobbying
        UNION ALL SELECT 'both', buyer, sum(amount_to_sum), NULL FROM contracts WHERE s = 'mapped' GROUP BY buyer
    """) == [
        *[("Acme", "Sel", amount, day)] * 2,
        ("Ann Roy", "Bo Li", amount, day),
        ("Ann Roy", "Sel", amount, day),
        ("Acme", "communicationRoads", None, day),
        ("both", "Town of Elm", 12, None),
    ]
    assert "no field 'suplier'" in pipe("new", "pro", "y", "--from", "odd", "--map", "suplier=Who", expect=2).err
    assert "'Who', 'How much'" in pipe("new", "pro", "y", "--from", "odd", "--map", "supplier=X", expect=2).err


def test_a_heading_fits_only_if_all_its_words_do():
    for field, fitting, others in [
        ("supplier", ["Vendor", "VENDOR_NAME", "supplierLegalName", "Nom de l'adjudicataire", "Vendor/Fournisseur"],
         ["Supplier Address", "Vendor ID", "Vendor #", "Country of vendor", "Name"]),
        ("amount", ["Contract Value ($)", "Amount (No Tax)", "Valeur du contrat", "Montant octroyé", "value.amount"],
         ["Amendment Value", "Estimated Value", "Unit Price", "Amount (%)", "Tax Amount", "Award Number"]),
        ("date", ["Award Date", "Date d'adjudication"], ["Contract End Date", "Date de fin"]),
    ]:  # fmt: skip
        assert [each for each in fitting + others if meanings.rank("pro", field, each) is not None] == fitting


def test_amounts_keep_their_unit_and_currency(written):
    assert written("Vendor,Value ($000)\nA,1.5\nB,20\n", "pro").column("amount") == [1500, 20_000]
    assert written("Fournisseur;Montant (M$)\nA;1,5\nB;1,250\n", "pro").column("amount") == [1_500_000, 1_250_000]
    titled = written("Grants (in thousands of dollars),,\nRecipient,Program,Amount\nA,P,5\nB,P,6\n", "gra")
    assert titled.column("amount") == [5000, 6000] and "Decide" in titled.said
    for title in ("Contracts over $10,000", "Contrats de 25 000 $", "Plus de 2 M$", "Plus de 2 millions", "Over 25 k$"):
        assert meanings.unit(title) == (1, None)
    assert written("Vendor,Amount 000s\nA,5\n", "pro").column("amount") == [5000]
    assert written("Vendor,Amount,Share\n,($000),(%)\nA,5,40\nB,6,60\n", "pro").column("amount") == [5000, 6000]
    assert written("Vendor,Amount (USD)\nA,5\n", "pro").column("currency") == ["USD"]
    mixed = written('Vendor,Amount,Currency\nA,"1,200",CDN\nB,5,USD\nC,TBD,\n', "pro")
    assert [mixed.column(name) for name in money.FIELDS] == [[1200, 5, None], [None, None, "TBD"], [None, "USD", None]]
    assert written("Payee,Amount Paid\nA,5\n", "pro").column("kind") == ["payment"]
    tenders = written("Title,Kind,Supplier,Amount\nSalt,goods,A,5\nSand,goods,,\n", "pro")
    assert (tenders.column("kind"), tenders.column("stated_kind")) == (["award", "notice"], ["goods"] * 2)


def test_what_is_the_id(written):
    for other in ("Amount (No Tax)", "Reference Price", "No. of Bids", "Key Contact", "Vendor ID"):
        assert list(written(f"{other},File,Supplier\n510,2041,A\n720,2057,B\n").rows) == ["2041", "2057"]
    assert list(written("File,Supplier,Amount (No Tax)\nA-1,A,5.10\nA-2,B,7.20\n").rows) == ["A-1", "A-2"]
    assert "Id: a hash" in written("Supplier,Amount (No Tax)\nA,510\nB,720\n").said
    assert list(written("Year,Permit No\n2023,1A\n2023,2A\n2024,1A\n2024,2A\n").rows)[2] == "2024/1A"
    assert list(written("PO Number,Line No,Item\n70,1,a\n70,2,b\n70,3,b\n80,1,a\n").rows) == [
        "70/1",
        "70/2",
        "70/3",
        "80/1",
    ]
    assert list(written("a,b\nx,1\nx,2\n", mapped={"id": "a+b"}).rows) == ["x/1", "x/2"]

    lines = [f"R-{n},{n}" for n in range(100)]
    unique = written("\n".join(["Ref,Size", *lines]))
    flawed = [*lines, "R-7,700", "R-8,8", ",900", "N/A,901", "N/A,902"]
    rows = unique.read("\n".join(["Ref,Size", *flawed]))
    assert len(rows) == 105 and sum(rid in unique.rows for rid in rows) == 98
    assert unique.read("\n".join(["Ref,Size", *flawed[::-1]])) == rows
    assert written("\n".join(["Ref,Size", *flawed])).rows == rows


def test_counts_are_whole_numbers(written):
    for cells, counts in {
        '"1,500"\n20': [1500, 20],
        "1 500\n20": [1500, 20],
        "1\u202f500\n2\xa0000": [1500, 2000],
        '"1,500,000"\n"2,000,000"': [1_500_000, 2_000_000],
        '"-1,500"\n20\nn/a': [-1500, 20, None],
    }.items():
        crawler = written("Place,Visits\n" + "".join(f"x,{cell}\n" for cell in cells.split("\n")))
        assert (crawler.module["FIELDS"]["visits"], crawler.column("visits")) == (int, counts)
    assert written('Place,Number of visits\nx,"1,500"\ny,"2,250"\n').column("number_of_visits") == [1500, 2250]
    assert written("Lieu;Taux;Prix\nx;1,500;2,50\ny;2;3,10\n").column("taux") == [Decimal("1.5"), 2]
    assert "Decide: 'Rate' is ambiguous" in written('Place,Rate\nx,"1,500"\ny,"2,250"\n').said
    plain = written("Place,Visits\nx,15\ny,20\n")
    assert [row["visits"] for row in plain.read('Place,Visits\nx,"1,500"\ny,20.0\n').values()] == [1500, 20]
    with pytest.raises(ValueError, match=r"'2\.5' is not a whole number"):
        plain.read("Place,Visits\nx,2.5\n")


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def test_a_later_file_may_add_sheets_and_rename_shared_columns(written):
    header = ["Ref", "Supplier", "Amount", "Ward"]
    first = {
        "y2024": [header, ["A-1", "Acme", 5, "N"], ["A-2", "Birch", 6, "S"], ["A-3", "Cox", 6, "S"]],
        "Notes": [["About"], ["Made by hand"]],
        "Summary": [["Supplier", "Amount", "Ward"], ["Acme", 5, "N"]],
    }
    crawler = written(workbook(**first), "pro")
    assert list(crawler.rows) == ["A-1", "A-2", "A-3"] and not crawler.warnings
    assert "B-1" in crawler.read(workbook(**first, y2025=[["Title"], header[::-1], ["N", 7, "Cox", "B-1"]]))
    assert list(crawler.read(workbook(Renamed=first["y2024"]))) == ["A-1", "A-2", "A-3"]
    rows = crawler.read(workbook(**first, y2025=[["Ref", "Vendor Name", "Amount", "Ward"], ["B-1", "Cox", 7, "N"]]))
    assert rows["B-1"]["supplier"] == "Cox" and "'Vendor Name' was read in its place" in crawler.warnings[0]
    for amount in ("Amount ($000)", "Tax"):
        with pytest.raises(UnexpectedTable, match="also="):
            crawler.read(workbook(**first, y2025=[["Ref", "Supplier", amount, "Ward"], ["B-1", "Cox", 7, "N"]]))
    with zipfile.ZipFile("years.zip", "w") as archive:
        archive.writestr("a.csv", "Ref,Supplier,Amount,Ward\nA-1,Acme,5,N\n")
        archive.writestr("more/b.csv", "Ref,Vendor,Total,Ward\nB-1,Cox,7,N\n")
    assert [row["amount"] for row in crawler.read(Path("years.zip").read_bytes()).values()] == [5, 7]


AWARDS = [
    {"id": "A-1", "supplier": {"name": "Béton Ltée"}, "amount": 1200.5, "rate": 1.234, "tags": ["a", "b"]},
    {"id": "A-2", "supplier": {"name": "Birch"}, "amount": 7, "rate": None, "tags": []},
]
XML = """<?xml version="1.0" encoding="ISO-8859-1"?>
<export xmlns="urn:x"><made>today</made><year n="2024">
<award id="A-1"><supplier><name>Béton <b>Ltée</b></name></supplier><amount>1200.50</amount><rate>1.2340</rate>
<tags>a</tags><tags>b</tags></award></year><year n="2025">
<award id="A-2"><supplier><name>Birch</name></supplier><amount>7</amount><rate/><tags/></award>
<award id="A-3"><supplier><name>Cox</name></supplier><amount>8</amount><rate/><tags/></award></year></export>"""


def test_json_and_xml_in_their_usual_shapes(written):
    expected = written(AWARDS, "pro").rows
    assert [expected["A-1"][name] for name in ("supplier", "amount", "rate", "tags")] == [
        "Béton Ltée", Decimal("1200.5"), Decimal("1.234"), "a; b",
    ]  # fmt: skip
    text = json.dumps(AWARDS, ensure_ascii=False)
    with zipfile.ZipFile("all.zip", "w") as archive:
        archive.writestr("awards.json", text)
    for content in [
        {"total": 1207, "result": {"fields": [{"id": "id"}], "records": AWARDS}},
        {"features": [{"properties": each} for each in AWARDS]},
        "\r\n".join(map(json.dumps, AWARDS)) + "\r\n",
        text.encode("utf-16"),
        gzip.compress(text.encode("utf-8-sig")),
        Path("all.zip").read_bytes(),
    ]:
        assert written(content, "pro").rows == expected
    assert written({each["id"]: each for each in AWARDS}, "pro").column("amount") == [Decimal("1200.5"), 7]
    for content in (XML.encode("latin-1"), gzip.compress(XML.encode("latin-1"))):
        rows = written(content, "pro").rows
        assert rows.pop("A-3") and rows == expected
    wrapped = "<response><row><row><a>1</a><b>x</b></row><row><a>5</a><b>y</b></row></row></response>"
    assert written(wrapped).column("b") == ["x", "y"]
    named = "<t><row><field name='a'>7</field><field name='b'>x</field></row><row><field name='a'>5</field></row></t>"
    assert written(named).column("a") == [7, 5]
    saved_as_xls = "<table><tr><th>Ref</th><th>Size</th></tr><tr><td>A-1</td><td>5</td></tr></table>"
    assert written(saved_as_xls).column("size") == [5]
    two = {"open": AWARDS, "closed": [{"id": "Z-9"}]}
    assert "Decide: 'closed' may hold records too" in written(two).said
    assert list(written(two, records="closed").rows) == ["Z-9"]


def test_json_and_xml_that_must_not_pass_for_the_dataset(written):
    crawler, text = written({"items": AWARDS}, "pro"), json.dumps({"items": AWARDS}, indent=1, ensure_ascii=False)
    for content, cause in [
        ({"items": AWARDS, "total_count": 50}, "one page of a longer list"),
        ({"items": AWARDS, "links": {"next": "/2"}}, "more follow"),
        ({"error": "busy"}, "has no 'items'"),
        ({"items": [*AWARDS, 5]}, "record 3 is 5"),
        (text[:-9], "cut off or malformed at line"),
        (text.encode("cp1252"), "line 6 of the JSON is not UTF-8"),
        (text.replace('"amount": 7', '"amount": 7, "amount": 8'), "'amount' twice"),
        (text.replace('"amount": 7', '"amount": 7, "Amount": 8'), "'amount' twice"),
        (text.replace('"rate"', '"ratio"'), "no record has 'rate'"),
    ]:
        with pytest.raises(UnexpectedTable, match=cause):
            crawler.read(content)
    assert crawler.read(text.replace('"amount": 7', '"Amount": 7e0')) == crawler.rows
    crawler.read(text.replace('"amount": 7', '"amuont": 7'))
    assert "no field reads 'amuont'" in crawler.warnings[0]
    with pytest.raises(UnexpectedTable, match="found none"):
        written(XML.encode("latin-1")).read("<error>Busy</error>")
    for content, cause in [
        ("[]", "no list of records"),
        (f"// Saved today\n{text}", "malformed at line 1"),
        ([[1, 2]], "not an object"),
        (XML[:-9].encode(), "cut off"),
    ]:
        with pytest.raises(IjfError, match=cause):
            written(content)
