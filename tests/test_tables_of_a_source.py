"""A source of several files imports them with no code of its own, and an import says nothing of a table it lacks."""

import pytest
from support.server import Reply

from ijf_crawl import api
from ijf_crawl.errors import UsageError

CRAWLER = """
from ijf_crawl.protocol import *
from ijf_crawl.protocol import tables

SETTINGS = Settings(snapshot=True)
COLUMNS = {columns}

def seed(scheduler):
    edges = [Edge(name, Request("GET", f"{url}/{{name}}.csv"), stream=True, query=name) for name in COLUMNS]
    return None if scheduler.seeds else edges

def sections(data):
    return (Data({label}, row) for row in tables.rows(data, COLUMNS[data.label]))

def parse(data, p_rid, p_rdate):
    return data.data["id"], data.data["day"], []

def fields(data):
    return data.data
"""
COLUMNS = {"awards": ["id", "day", "supplier", "value"], "grants": ["id", "day", "recipient", "amount"]}


def text(table, numbers, month=1):
    rows = (f"{table[0]}{n},2024-0{month}-{n + 1:02},{table} firm {n},{n * 7}" for n in numbers)
    return "\n".join([",".join(COLUMNS[table]), *rows, ""])


@pytest.fixture
def install(project, server):
    def run(label="data.label", columns=COLUMNS):
        project.write(CRAWLER.format(url=server.url, label=label, columns=columns))
        server.routes |= {f"/{name}.csv": Reply(text(name, range(8)).encode()) for name in COLUMNS}

    return run


@pytest.fixture
def imported(project):
    def run(files, **options):
        for name, content in files.items():
            (project.folder / name).write_text(content)
        return project.crawl(file=[project.folder / name for name in files], **options)

    return run


def missing(project):
    return [rid for (rid,) in project.sql("SELECT rid FROM record_changes WHERE change = 'missing' ORDER BY rid")]


@pytest.mark.parametrize(("label", "name"), [("data.label", "export (3).csv"), ("'row'", "Awards (1).CSV")])
def test_an_import_of_one_table_reports_its_takedowns_and_none_of_the_other(project, install, imported, label, name):
    install(label)
    assert project.crawl(hist=True).records == 16
    for _ in range(2):
        outcome = imported({name: text("awards", range(1, 8))})
        assert outcome.is_complete, str(outcome)
        assert "could not check for removals everywhere: the import lacks the table" in str(outcome)
    assert missing(project) == ["a0"]
    assert project.sql("SELECT rid FROM records WHERE removed_at NOTNULL") == [("a0",)]


def test_a_renamed_part_of_a_table_proves_no_absence(project, install, imported):
    install("'row'")
    project.crawl(hist=True)
    assert imported({"export.csv": text("awards", range(1, 8))}).is_complete
    assert missing(project) == []
    assert "removals" not in str(imported({"1.csv": text("awards", range(1, 8)), "2.csv": text("grants", range(7))}))
    assert missing(project) == ["a0", "g7"]


def test_tables_that_are_imported_in_turn_each_have_their_history_and_their_waves(project, install, imported):
    install()
    # The grants are older than the awards, which does not make their file an older edition.
    for files in ({"a.csv": text("awards", range(8), month=6)}, {"g.csv": text("grants", range(8))}) * 2:
        assert imported(files).is_complete
    assert imported({"a.csv": text("awards", range(1, 8), month=6)}).is_complete
    wave = imported({"g.csv": text("grants", [6, 7])})
    assert "6 of the 8 known records" in wave.reason
    assert imported({"a.csv": text("awards", range(2, 8), month=6)}).is_complete
    assert missing(project) == ["a0", "a1"]
    assert project.pipe("own", "reg", "wave").stdout.count("grants firm") == 6


def test_a_crawl_is_held_against_a_table_that_later_imports_lack(project, server, install, imported):
    install()
    project.crawl(hist=True)
    imported({"a.csv": text("awards", range(1, 8))})
    server.routes["/grants.csv"] = Reply(text("grants", [0]).encode())
    assert "7 of the 8 known records labelled 'grants'" in project.crawl(hist=True).reason


def test_another_table_in_an_edition_is_left_out_only_beside_all_of_the_sources_own(project, install, imported):
    install()
    files = {"1.csv": text("awards", range(8)), "notes.csv": "topic,remark\nsource,the clerk\n"}
    with pytest.raises(UsageError, match=r"(?s)notes.csv is none of the tables.*As awards: .*'supplier'"):
        imported(files)
    outcome = imported(files | {"2.csv": text("grants", range(8))})
    assert (outcome.is_complete, outcome.records) == (True, 16)
    assert "notes.csv: the columns are those of none" in str(outcome)
    assert [each.records for each in api.reparse("own/reg", no_text=True, build=False)] == [16]


def test_a_file_that_two_tables_fit_needs_its_publishers_name(project, install, imported):
    install(columns={table: ["id", "day"] for table in COLUMNS})
    with pytest.raises(UsageError, match=r"could be the table awards or grants.*awards.csv or grants.csv"):
        imported({"export.csv": text("grants", range(8))})
    outcome = imported({"grants.csv": text("grants", range(8))})
    assert {page["label"] for page in project.stored(outcome)} == {"grants"}
