"""Waves, snapshots and dated imports, through Dagster."""

import json
from datetime import date

from support.orchestration import values, why
from support.registry import DAY

IMPORTER = """
from ijf_crawl.protocol import Data, Edge, Request, Settings, tables, values

SETTINGS = Settings(snapshot=True, import_label="file", rps=0)
FIELDS = {{"amount": int}}

def seed(scheduler): return None if scheduler.seeds else Edge("file", Request("GET", "{url}/all.csv"), stream=True)
def sections(data): return (Data("row", row) for row in tables.rows(data, ["id", "day", "amount"]))
def parse(data, p_rid, p_rdate): return data.data["id"], values.day(data.data["day"]), []
def fields(data): return {{"amount": data.data["amount"]}}
"""


def events(project):
    return project.sql("SELECT change, count(*) FROM record_changes WHERE change <> 'added' GROUP BY ALL")


def test_a_wave_is_red_and_posted_and_not_retried_until_accepted(dagster, project, registry, servers, monkeypatch):
    chat = servers()
    chat.routes["/hook"] = "ok"
    monkeypatch.setenv("IJF_WEBHOOK", f"{chat.url}/hook")
    assert project.crawl().is_complete
    del registry.records[2:]
    result = dagster.materialize()
    assert not (result.success or dagster.green() or dagster.will_retry(result) or events(project))
    assert dagster.tick("notify") == "Sent 1 notice; 0 waiting."
    for text in (why(result), json.loads(chat.hits()[0].body)["text"]):
        assert f"own/reg {DAY} is incomplete: a wave: 5 of the 7 known records are no longer listed" in text
        assert "No event was recorded" in text and "accept_removals: true" in text
    assert dagster.materialize(accept_removals=True).success and dagster.green() == [DAY]
    assert events(project) == [("missing", 5)]


def test_as_of_puts_an_imported_file_before_a_crawl(dagster, project, server):
    project.write(IMPORTER.format(url=server.url))
    server.routes["/all.csv"] = f"id,day,amount\nA,{DAY},200\nB,2024-03-06,1\n"
    [crawled] = dagster.materialize().get_asset_materialization_events()
    counts = values(crawled.materialization)
    assert (counts["dagster/row_count"], counts["dagster/partition_row_count"]) == (2, 1)
    (file := project.folder / "old.csv").write_text(f"id,day,amount\nA,{DAY},100\n")
    assert dagster.materialize(file=str(file), as_of="2024-06-01").success
    assert project.sql("SELECT amount, first_seen::DATE FROM own_reg WHERE rid = 'A'") == [(200, date(2024, 6, 1))]
    assert project.sql("SELECT differences FROM record_changes WHERE change <> 'added'") == [
        ([{"field": "amount", "old": "100", "new": "200"}],)
    ]


def test_as_of_without_a_file_is_refused(dagster, registry):
    result = dagster.materialize(as_of="2024-06-01")
    assert "Name the file" in why(result)
    assert not (dagster.will_retry(result) or registry.server.hits())
