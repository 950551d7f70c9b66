"""PDF and DOCX responses: their text, the limits on reading them, and their history."""

import json
import os
import random
import shutil
import sys

import pytest
from support.documents import FONT, LOCK, docx, paragraph, pdf, stream
from support.fetching import crawl_site, linking
from support.server import Reply

from ijf_crawl import api
from ijf_crawl.engine.parsing import pages
from ijf_crawl.text.documents import pool
from ijf_crawl.text.documents.model import Contents, Limits
from ijf_crawl.text.documents.reading import assembled

CRAWLER = """
from ijf_crawl.protocol import *

SETTINGS = Settings(concurrency=1)
{fields}

def seed(scheduler):
    return None if scheduler.seeds else Edge("list", Request("GET", "{url}/list"))

def sections(data):
    return [Data("row", name) for name in data.data.split()] if data.label == "list" else [data]

def parse(data, p_rid, p_rdate):
    if data.label == "row":
        return data.data, None, [Edge("file", Request("GET", "{url}/" + data.data), data.data, stream={stream})]
    return p_rid, None, []
"""
FIELDS = """
FIELDS = {"name": str}

def fields(data):
    return {"name": data.data} if data.label == "row" else {}
"""
LISTED = {
    "statcan_daily_en.pdf": [
        "Characteristics of international overnight travellers, fourth quarter 2016",
        "Canadian residents made 6.8 million overnight trips abroad",
        "survey number 3152",
    ],
    "statcan_quotidien_fr.pdf": [
        "Caractéristiques des voyageurs internationaux d'une nuit ou plus",
        "6,8 millions de voyages avec nuitées à l'étranger",
        "8,3 milliards de dollars",
    ],
    "public_accounts_table.pdf": [
        "Source and disposition of non-budgetary authorities by ministry",
        "Canada Post Corporation",
        "500,000 – – – 500,000",
        "171,154,712 599,561 721,957 59,176,795 231,653,025",
    ],
    "sainte_adele_reglement_1324_fr.pdf": [
        "RÈGLEMENT 1324",
        "Mise aux normes usine d'épuration Mont-Rolland",
        "5 330 000 $",
        "Total des travaux : 44 373 000 $",
    ],
    "toronto_scanned_report.pdf": [
        "The City of Toronto is the sole shareholder of the Toronto Community Housing Corporation",
        "January 10, 2012",
        "Summary Consolidated Balance Sheet",
    ],
    "tbs_validation_checklist.docx": [
        "Statistical Reporting Validation Checklist – 2024-25",
        "The completed checklist must be sent back to TBS",
        "There is no red box or red text indicating an error on the forms.",
    ],
}


@pytest.fixture
def crawl(project, server):
    """Serves these files, and crawls each as a record."""

    def run(files, fields=False, stream=False, **options):
        project.write(CRAWLER.format(url=server.url, fields=FIELDS * fields, stream=stream))
        server.routes.update({"/list": " ".join(files)} | {f"/{name}": body for name, body in files.items()})
        return project.crawl(**{"no_text": False} | options)

    return run


@pytest.fixture
def tesseract(tmp_path, monkeypatch):
    """Takes Tesseract off the path, and gives a way to put a shell script in its place."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for program in ("cat", "sleep"):
        (folder / program).symlink_to(shutil.which(program))
    monkeypatch.setenv("PATH", str(folder))

    def install(script):
        (folder / "tesseract").write_text(f"#!/bin/sh\ncat >/dev/null\n{script}\n")
        (folder / "tesseract").chmod(0o755)

    return install


def read(project, outcome):
    assert outcome.is_complete, outcome
    rows = [row for row in project.stored(outcome) if row["label"] == "file"]
    return {row["rid"]: (row["text"], json.loads(row["metadata"] or "{}").get("unread")) for row in rows}


def edits(project):
    changed = project.sql("SELECT rid, 'changed' FROM record_changes WHERE change = 'changed'")
    return sorted(changed + project.sql("SELECT rid, change FROM page_changes"))


def test_real_documents_give_their_listed_values(project, server, shared):
    if not shutil.which("tesseract") and not os.environ.get("CI"):
        pytest.skip("Tesseract is not installed: run `make ocr`")
    server.routes.update({f"/{name}": (shared / "documents" / name).read_bytes() for name in LISTED})
    server.routes["/"] = linking(*LISTED)
    rows = {row["url"].rpartition("/")[2]: row for row in project.stored(crawl_site(server.url, no_text=False))}
    for name, values in LISTED.items():
        text = " ".join(rows[name]["text"].split())
        assert [value for value in values if value not in text] == [], text
        assert "unread" not in json.loads(rows[name]["metadata"]), name
    # A watermark that runs across the table at a slant, in letters that are shapes.
    assert "Refer to revision" in rows["public_accounts_table.pdf"]["text"]
    assert json.loads(rows["toronto_scanned_report.pdf"]["metadata"])["ocr_pages"] == [1, 2, 3]


@pytest.mark.parametrize("is_streamed", [False, True])
def test_each_file_is_read_or_says_why_not(project, crawl, tesseract, is_streamed):
    cells = "".join(f"<w:tc>{paragraph(cell)}</w:tc>" for cell in ("1,500", "250"))
    tracked = "<w:p><w:del><w:r><w:delText>old</w:delText></w:r></w:del><w:ins><w:r><w:t>new</w:t></w:r></w:ins></w:p>"
    typed = stream("BT /F 12 Tf 2 5 Td (Tremblay) Tj ET", f"/Subtype/Form/BBox[0 0 200 20]{FONT}")
    field = "<</Type/Annot/Subtype/Widget/FT/Tx/T(name)/F 4/Rect[72 600 272 620]/AP<</N 3 0 R>>>>"
    files = {
        "plain": Reply(pdf("Érablière", "infor-\nmation"), headers={"Content-Type": "text/html"}),
        "late": Reply(b"\r\n" + pdf("Late"), headers={"Content-Type": "application/pdf"}),
        "large": pdf("Large", made=random.Random(1).randbytes(9_000_000).hex()),
        "form": pdf("Name:", on_page="/Annots[4 0 R]", more=[typed, field]),
        "word": docx(f"<w:tbl><w:tr>{cells}</w:tr></w:tbl>{tracked}", footnotes=paragraph("Note")),
        "mixed": pdf("Cover", b"\x10\x80"),
        "locked": pdf("Secret", trailer=LOCK),
        "cut": pdf("Cut")[:40],
        "cut.docx": docx(paragraph("Cut"))[:60],
        "locked.docx": b"\xd0\xcf\x11\xe0\0\0",
        "picture": b"\x89PNG\0",
    }
    outcome = crawl(files, stream=is_streamed)
    assert read(project, outcome) == {
        "plain": ("Érablière\n\ninfor-\nmation", None),
        "late": ("Late", None),
        "large": ("Large", None),
        "form": ("Name:\nTremblay", None),
        "word": ("1,500\t250\nnew\n\nNote", None),
        "mixed": ("Cover", "1 of its 2 pages is a scan, and Tesseract is not installed"),
        "locked": (None, "it is locked with a password"),
        "cut": (None, "it is broken, or is no PDF"),
        "cut.docx": (None, "it is broken (BadZipFile: File is not a zip file)"),
        "locked.docx": (None, "it is locked with a password, or is in Word's older format"),
        "picture": (None, None),
    }
    ((problem,),) = [row["problems"] for row in project.stored(outcome, "crawls")]
    assert (problem["kind"], problem["count"], problem["is_error"]) == ("document not read", 5, False)
    assert any(row["body_path"] for row in project.stored(outcome, "fetches"))


def test_limits_cost_only_the_rest_of_one_document(project, crawl, tesseract, monkeypatch):
    tesseract("echo Scanned")
    monkeypatch.setattr(pool, "LIMITS", Limits(pages=2, ocr_pages=1, characters=10, memory_bytes=300 << 20))
    files = {"long": pdf("a", "b", "c"), "wordy": pdf("x" * 11), "scans": pdf(b"\1", b"\2")}
    found = read(project, crawl(files | {"heavy": docx("<w:p/>" * 4_000_000)}))
    assert found.pop("heavy")[0] is None
    assert found == {
        "long": ("a\n\nb", "only the first 2 of its 3 pages are read"),
        "wordy": ("x" * 10, "only its first 10 characters are read"),
        "scans": ("Scanned", "1 of its 2 pages is a scan, and OCR stops after 1 pages"),
    }
    monkeypatch.setattr(pool, "LIMITS", Limits(ocr_seconds=0.5))
    tesseract("sleep 600")
    assert read(project, crawl({"mixed": pdf("Cover", b"\1"), "next": pdf("Next")})) == {
        "mixed": ("Cover", "1 of its 2 pages is a scan, and the reader took over 0.5 s"),
        "next": ("Next", None),
    }


@pytest.mark.parametrize("fields", [False, True])
def test_only_an_edit_is_an_event(project, crawl, tesseract, monkeypatch, fields):
    def files(made, amount=100, pixel=b"\1"):
        return {
            "same": pdf("Paid 100" if made % 2 else "Paid\n100", made=made),
            "same scan": pdf("Cover", b"\1", made=made),
            "same word": docx(paragraph("Paid") + f"<!-- {made} -->"),
            "edited": pdf(f"Paid {amount}", made=made),
            "rescanned": pdf(pixel, made=made),
        }

    def run(files, **options):
        assert crawl({name.replace(" ", "_"): body for name, body in files.items()}, fields, **options).is_complete

    with monkeypatch.context() as as_released:
        as_released.setattr(pages, "document_in", lambda *_: None)
        run(files(1))
    run(files(1))
    run(files(2), no_text=True)
    tesseract("echo Noise $$")
    run(files(3))
    with monkeypatch.context() as crashing:
        crashing.setattr(pool, "_COMMAND", [sys.executable, "-S", "-c", "raise SystemExit(3)"])
        run(files(4, 900))
    assert edits(project) == []
    run(files(5, 900, b"\2"))
    assert edits(project) == [("edited", "changed"), ("rescanned", "changed")]
    if not fields:
        assert project.sql("SELECT differences FROM record_changes WHERE change = 'changed' AND rid = 'edited'") == [
            ([{"field": "text", "old": "edited\nPaid 100", "new": "edited\nPaid 900"}],)
        ]


def test_a_better_reading_is_no_edit_and_an_edit_beside_an_unread_part_is_shown(project, crawl, tesseract, monkeypatch):
    def files(made, name="Tamarack", amount=100, attached="a"):
        field = f"<</Type/Annot/Subtype/Widget/FT/Tx/T(client)/V({name})/Rect[72 600 272 620]>>"
        form = {"on_page": "/Annots[3 0 R]", "more": [field], "made": made}
        embedded = {"files": {"word/embeddings/x": attached}}
        return {
            "same": pdf("Client:", **form | {"more": [field.replace(name, "Birch")]}),
            "renamed": pdf("Client:", **form),
            "beside": docx(paragraph(f"Paid {amount}") + '<w:altChunk w:id="x"/>', files={"word/embeddings/x": "a"}),
            "within": docx(paragraph("Paid") + f'<w:altChunk w:id="x"/><!-- {made} -->', **embedded),
        }

    def as_released(kind, effort, limits, contents, *rest):
        typed = Contents([text.partition("\n")[0] for text in contents.pages])
        reading = assembled(kind, effort, limits, typed, *rest)
        del reading.metadata["reader"]
        return reading

    with monkeypatch.context() as released:
        released.setattr(pool, "assembled", as_released)
        crawl(files(1), stream=True)
    outcome = crawl(files(2, "Alder"), stream=True)
    assert edits(project) == [("renamed", "changed")]
    assert read(project, outcome)["same"] == ("Client:\nBirch", None)
    crawl(files(3, "Alder", 900, "b"), stream=True)
    shown = dict(project.sql("SELECT rid, differences[1] FROM record_changes WHERE change = 'changed'"))
    assert [shown[rid][side].split("\n")[-1] for rid in ("renamed", "beside") for side in ("old", "new")] == [
        *("Tamarack", "Alder", "Paid 100", "Paid 900")
    ]
    assert shown.keys() == {"renamed", "beside", "within"}
    assert shown["within"]["new"].startswith("a file whose SHA-256")


def test_search_counts_what_is_unread_and_a_reparse_reads_it(project, crawl, tesseract, pipe, monkeypatch):
    files = {"a.pdf": pdf("Érablière"), "b.pdf": pdf(b"\1"), "c.pdf": pdf("x", trailer=LOCK)}
    with monkeypatch.context() as as_released:
        as_released.setattr(pages, "document_in", lambda *_: None)
        crawl(files)
    assert "3 documents could not be read" in pipe("search", "erabliere").err
    tesseract("echo Érablière scannée")
    api.reparse("own/reg", build=False)
    crawl(files, no_text=True)
    printed = pipe("search", "erabliere")
    assert "a.pdf" in printed.out and "b.pdf" in printed.out
    assert "1 document could not be read" in printed.err
    assert edits(project) == []


def test_a_resumed_crawl_reads_nothing_twice_and_a_purge_erases_text(project, crawl, pipe, monkeypatch):
    submitted, submit = [], pool.DocumentPool.submit
    monkeypatch.setattr(pool.DocumentPool, "submit", lambda *both: submitted.append(both[1]) or submit(*both))
    files = {name: docx(paragraph(f"Private {name}")) for name in "abc"}
    assert not crawl(files, max_requests=3).is_complete
    (checkpoint,) = project.checkpoints()
    assert "Private a" in checkpoint.read_text()
    pipe("purge", "own", "reg", "a", "--reason", "A court order")
    assert "Private a" not in checkpoint.read_text()
    assert read(project, crawl(files)) == {"b": ("Private b", None), "c": ("Private c", None)}
    assert len(submitted) == 3
    assert project.sql("SELECT count(*) FROM page_versions WHERE text = 'Private a'") == [(0,)]
