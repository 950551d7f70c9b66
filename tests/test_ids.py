"""Ids for rows that have none."""

import tracemalloc

import pytest

from ijf_crawl.protocol import Data, ids, tables

HEADER = "Donor,Day,Amount\n"
GIFTS = ["Émile,2024-03-05,100.50\n", "Ann,2024-03-15,20\n", "Ann,2024-03-15,20\n", "Bo,2024-03-16,7\n"]
CRAWLER = """
from ijf_crawl.protocol import Data, Settings, ids, tables, values

SETTINGS = Settings(snapshot=True, import_label="file", daily=False)
FIELDS = {{"amount": str}}

def seed(scheduler): raise NotImplementedError("import it")
def parse(data, p_rid, p_rdate): return data.data["id"], values.day(data.data["Day"]), []
def fields(data): return {{"amount": data.data["Amount"]}}

def sections(data):
    for rid, row in ids.for_rows(tables.rows(data, ["Donor", "Day", "Amount"], dates=["Day"]), {columns}):
        yield Data("gift", row | {{"id": rid}})
"""


def ids_of(text, *columns, **options):
    rows = tables.rows(Data("file", text), ["Day"], dates=["Day"])
    return [rid for rid, _ in ids.for_rows(rows, columns, **options)]


def test_identical_rows_are_numbered_and_ids_never_change():
    found = ids_of(HEADER + "".join(GIFTS))
    assert [rid[20:] for rid in found] == ["-1", "-1", "-2", "-1"] and len(set(found)) == 4
    assert found[0] == "959a3f395b8f638bb76b-1"


def test_an_ignored_column_is_no_part_of_an_id():
    noted = "Donor,Day,Amount,Note\nAnn,2024-03-15,20,late\nAnn,2024-03-15,20,returned\n"
    assert ids_of(noted, ignored=["Note"]) == ids_of(HEADER + "".join(GIFTS[1:3]))
    with pytest.raises(ValueError, match="both hash and ignore 'Note'"):
        ids_of(noted, "Note", ignored=["Note"])


def test_ids_outlast_sorting_and_a_spreadsheet():
    again = "Gifts\r\n\r\nAMOUNT;day;DONOR:;Notes\r\n007;16/03/2024;Bo;\r\n20.00;15/03/2024; Ann;\r\n"
    again += '100.5;05/03/2024;"Émile";\r\n20;15/03/2024;Ann;\r\n'
    assert sorted(ids_of(again.encode("cp1252"))) == sorted(ids_of(HEADER + "".join(GIFTS)))


def test_curly_quotes_and_line_breaks_within_a_cell_do_not_matter():
    assert ids_of(f'{HEADER}"O’Neil\r\nBo",2024-03-16,7') == ids_of(f"{HEADER}O'Neil Bo,2024-03-16,7")


def test_rows_that_differ_get_other_hashes():
    rows = [
        {"a": a, "b": b} for a, b in [("1", ""), ("", "1"), ("10", ""), ("-1", ""), ("0.1", ""), ("0", ""), ("", "")]
    ]
    assert all(rid.endswith("-1") for rid, _ in ids.for_rows(rows))


def test_amounts_count_by_their_value():
    english, french = (f'{HEADER}Ann,2024-03-15,"{amount}"' for amount in ("$1,200.50", "1 200,5 $"))
    assert ids_of(english, amounts=["Amount"]) == ids_of(french, amounts=["Amount"])
    with pytest.raises(tables.UnexpectedTable, match="row 1, column 'Amount': '1,200' is"):
        ids_of(f'{HEADER}Ann,2024-03-15,"1,200"', amounts=["Amount"])


def test_columns_must_exist_and_tell_different_rows_apart():
    with pytest.raises(tables.UnexpectedTable, match="no column 'Giver'"):
        ids_of(HEADER + GIFTS[0], "Giver")
    with pytest.raises(tables.UnexpectedTable, match="row 2 and an earlier row both have Donor 'Ann'"):
        ids_of(HEADER + GIFTS[1] + "Ann,2024-03-15,21", "Donor")


def test_rows_stream_and_each_costs_a_few_bytes(monkeypatch):
    # With fewer buckets, a small file fills them as a large one does.
    monkeypatch.setattr(ids, "_BUCKET_BYTES", 1)
    tracemalloc.start()
    try:
        count = sum(1 for _ in ids.for_rows({"name": f"N{number}"} for number in range(20_000)))
        assert tracemalloc.get_traced_memory()[1] < 25 * count
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("columns", [(), ("Donor", "Day")], ids=["whole", "chosen"])
def test_imports_of_a_snapshot_report_only_what_happened(project, pipe, columns):
    project.write(CRAWLER.format(columns=columns))
    told = set()

    def new_events(rows, *options):
        (project.folder / "gifts.csv").write_text(HEADER + "".join(rows), encoding="utf-8")
        pipe("own", "reg", "import", "gifts.csv", *options)
        events = set(project.sql("SELECT event_id, change FROM record_changes")) - told
        told.update(events)
        return sorted(change for _, change in events)

    assert new_events(GIFTS, "--as-of", "2024-04-01") == ["added"] * 4
    assert new_events(GIFTS[::-1]) == []
    one_twin_less = [GIFTS[3], GIFTS[0], GIFTS[1]]
    assert new_events(one_twin_less) == ["missing"]
    assert new_events(one_twin_less) == ["removed"]
    assert new_events(["Bo,2024-03-16,8\n", *GIFTS[:2]]) == ["changed"]
