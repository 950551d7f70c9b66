"""`mentions` and `pipe org`, from a user's own crawlers."""

import json
import shutil

import pytest

from ijf_crawl import api
from ijf_crawl.warehouse import organizations
from ijf_crawl.warehouse.build import Warehouse

CRAWLER = """
    import json
    from datetime import date
    from ijf_crawl.protocol import Data, Settings

    SETTINGS = Settings(daily=False, import_label="file")

    def seed(scheduler):
        return None

    def sections(data):
        return [Data("row", row) for row in json.loads(data.data)]

    def parse(data, p_rid, p_rdate):
        return data.data["id"], date.fromisoformat(data.data.get("day", "2024-03-04")), []

    def fields(data):
        return {name: value for name, value in data.data.items() if name not in ("id", "day")}
"""


@pytest.fixture
def bring(project):
    def bring(db, *rows):
        project.write(CRAWLER, f"{db}/own")
        file = project.folder / f"{db}-{len(list(project.folder.glob('*.json')))}.json"
        file.write_text(json.dumps(rows))
        assert project.crawl(source=f"{db}/own", file=file).status == "complete"

    return bring


def org_id(name):
    with Warehouse(api.open_root()).connect() as connection:
        return organizations.org_id(connection, name)


def test_every_source_is_on_one_timeline(project, bring, pipe):
    shared = [{"supplier": name, "amount": "100"} for name in ("Tamarack Construction Ltd.", "Heron Civil")]
    venture = "Tamarack Construction / Heron Civil JV"
    bring(
        "pro",
        {"id": "1", "buyer": "Parks Office", "title": "Dock\x1b[2J", "awards": shared},
        {"id": "2", "kind": "award", "supplier": venture, "amount": "999"},
    )
    bring("lob", {"id": "1", "day": "2024-01-02", "client": "TAMARACK CONSTUCTION", "firm": " - "})
    bring("gra", {"id": "1", "day": "2023-05-06", "recipient": "Tamarack Construction", "amount": "7.50"})
    gift = {"day": "2022-01-01", "donor": "Tamarack Construction", "amount": "5", "party": "Loon Party"}
    person = {"id": "2", "donor_type": "individual", "recipient": "Ann Lee", "recipient_type": "Candidates"}
    bring("don", gift | {"id": "1", "donor_type": "organization"}, gift | person)

    rows = json.loads(pipe("org", "show", "Tamarack Construction Company", "--format", "json").out)
    assert [(row["kind"], row["role"], row["rid"], float(row["amount_to_sum"] or 0)) for row in rows] == [
        ("contract award", "supplier", "1", 50),
        ("lobbying registration", "client", "1", 0),
        ("grant", "recipient", "1", 7.5),
        ("donation", "donor", "1", 5),
    ]
    shown = pipe("org", "show", "tamarack", "construction").out
    assert "typing errors" in shown and venture in shown and "its share: 50.00" in shown and "\x1b" not in shown
    assert project.sql("SELECT role, name FROM mentions WHERE db = 'don' AND rid = '2'") == [("party", "Loon Party")]
    assert project.sql("FROM mentions WHERE role = 'firm' OR name_key <> name_key(name)") == []
    keys = project.sql(f"SELECT name_key FROM organizations WHERE org_id = '{org_id('Tamarack Construction')}'")
    assert sorted(keys) == [("tamarack construction",), ("tamarack constuction",)]
    assert "Heron Civil" in pipe("org", "show", "Heron", expect=2).err


def test_ids_last_and_decisions_hold(project, bring, pipe):
    def clients():
        return dict(project.sql("SELECT rid, org_id FROM mentions"))

    foreseen = org_id("Wintergreen Harbour Dredging")
    bring("lob", {"id": "a", "client": "Wintergreen Harbour Dredging Inc."}, {"id": "b", "client": "Loon Paving"})
    assert org_id("Wintergren Harbour Dredging") == foreseen
    # A backfill brings older records, and the first spelling is edited away.
    later = {"a": "Wintergren Harbour Dredging", "c": "Loon Paving West", "d": "Heron Civil"}
    bring("lob", *({"id": rid, "day": "2001-01-01", "client": name} for rid, name in later.items()))
    before = clients()
    assert before["a"] == foreseen and len(set(before.values())) == 4

    assert "Loon Paving West" in pipe("org", "suggest").out
    pipe("org", "same", before["c"], "loon paving")
    pipe("org", "same", "Loon Paving West", "Heron Civil")
    assert json.loads(pipe("org", "suggest", "--format", "json").out) == []
    shutil.rmtree(project.data / "warehouse")
    assert clients() == before | {"c": before["b"], "d": before["b"]}
    shown = pipe("org", "show", before["d"]).out
    assert before["b"] in shown and "are the same (decided 20" in shown

    refusal = pipe("org", "different", "Loon Paving", "Heron Civil", expect=1).err
    assert refusal.count("are the same") == 2
    pipe("org", "undo", "Heron Civil", "Loon Paving West")
    pipe("org", "different", "Loon Paving", "Heron Civil")
    assert "are different" in pipe("org", "same", "Heron Civil", "Loon Paving West", expect=1).err
    assert "No single decision" in pipe("org", "undo", "Heron Civil", foreseen, expect=2).err
    assert clients() == before | {"c": before["b"]}

    pipe("purge", "lob", "own", "a", "--reason", "order")
    assert project.sql("FROM organization_names WHERE name ILIKE 'winter%'") == []
