"""`pipe verify` finds what was altered, and `pipe purge` leaves no trace of a record."""

import base64
import itertools
import re
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.ledger import Dataset, Ledger, reparse, story
from support.server import Reply
from support.traces import traces

from ijf_crawl import api
from ijf_crawl.custody.purge import Purge
from ijf_crawl.store.archive import Archive
from ijf_crawl.warehouse import Warehouse

pytestmark = pytest.mark.usefixtures("builds_only_for_a_query")

SECRET = "Zebulon"
PURGE = ("purge", "own", "reg", "R2", "--reason", "order 17")


def digest(pipe, *arguments):
    return re.search(r"\S+Z/\w{64}", pipe("verify", *arguments).out)[0]


def edit(file, row, **values):
    table = pq.ParquetFile(file).read()
    rows = table.to_pylist()
    rows[row] |= values
    pq.write_table(pa.Table.from_pylist(rows, table.schema), file)


def file_of(project, table, outcome):
    return project.data / f"{table}/db=own/s=reg/{outcome.crawl_id}.parquet"


@pytest.fixture
def ledger(server, project):
    ledger = Ledger(server, project)
    ledger.pages["R2"] = {"name": SECRET}
    return ledger


def test_damage_is_named_and_nothing_altered_is_handed_out(project, ledger, pipe):
    latin = Reply('{"fields": {"a": "é"}}'.encode("latin-1"), headers={"Content-Type": "text/plain; charset=latin-1"})
    ledger.server.routes["/record/R1"] = latin
    outcome = project.crawl(concurrency=1)
    lodged = digest(pipe)
    pipe("export", "--table", "pages")
    fetches, pages = file_of(project, "fetches", outcome), file_of(project, "pages", outcome)
    originals = {file: file.read_bytes() for file in (fetches, pages, file_of(project, "crawls", outcome))}

    edit(fetches, 2, body=b"{}")
    for command in (["verify"], ["show", f"{outcome.crawl_id}/2"], ["export", "-o", "a.warc"], ["own/reg", "reparse"]):
        assert f"{outcome.crawl_id}/2 in fetches/" in pipe(*command, expect=1).err
    assert not Path("a.warc").exists()
    fetches.write_bytes(originals[fetches])
    for row in (0, 4):
        edit(pages, row, data="{}")
        for command in (["verify", "own", "reg"], ["export", "--table", "pages"]):
            assert "of R1" in pipe(*command, expect=1).err.replace("own/reg ", "")
        pages.write_bytes(originals[pages])
    edit(pages, 0, fields="{}")
    assert "does not match" in pipe("verify", "--digest", lodged, expect=1).err
    for file, content in originals.items():
        file.write_bytes(content[:100])
        assert f"{file.relative_to(project.data)} is damaged" in pipe("verify", expect=1).err
        file.unlink()
        assert f"{file.relative_to(project.data)} is missing" in pipe("verify", expect=1).err
        file.write_bytes(content)
    project.crawl()
    assert digest(pipe, "--digest", lodged) == lodged != digest(pipe)
    pipe("verify", "--digest", "abc", expect=2)


@pytest.mark.parametrize("version", ["1", "2"])
def test_the_samples_of_each_format_verify(project, pipe, version):
    shutil.copytree(Path(__file__).parent / "formats" / version, project.data)
    lodged = digest(pipe)
    db, s, rid = project.sql("SELECT db, s, rid FROM records ORDER BY ALL")[0]
    pipe("purge", db, s, rid, "--reason", "order 17", "--shared")
    assert digest(pipe) == lodged


def test_a_purged_record_stays_out_with_no_event(project, ledger, pipe):
    ledger.rows["R2"]["fields"]["alias"] = "Quincy"
    first = project.crawl(concurrency=1)
    ledger.pages["R2"]["name"] += " II"
    project.crawl()
    assert SECRET in story(project)[0]
    assert not project.crawl(max_requests=4, concurrency=1).is_complete
    lodged = digest(pipe)
    assert "no record 'R9'" in pipe("purge", "own", "reg", "R9", "--reason", "x", expect=2).err
    assert "Would erase" in pipe(*PURGE, "--dry-run").out
    with api.open_root().claim("checkpoints/db=own/s=reg/hist"):
        assert "is running" in pipe(*PURGE, expect=1).err
    assert not (project.data / "purges").exists()

    assert f"{first.crawl_id}/0" in pipe(*PURGE).out
    assert traces(project.data, SECRET) == []
    assert {file.parts[-4] for file in traces(project.data, "Quincy")} == {"fetches", "checkpoints"}
    assert "order 17" in pipe("show", f"{first.crawl_id}/2", expect=1).err
    asked = len(ledger.server.hits("/record/R2"))
    outcomes = [project.crawl(), project.crawl(), *reparse()]
    assert {outcome.row["completeness"] for outcome in outcomes} == {"verified"}
    assert not any(outcome.row["lost_records"] for outcome in outcomes)
    assert len(ledger.server.hits("/record/R2")) == asked

    pipe(*PURGE, "--shared")
    assert traces(project.data, "Quincy") == traces(project.data, "R2") == []
    assert "stands as it is" in pipe("own", "reg", "reparse").err
    assert (story(project), project.sql("SELECT rid FROM records ORDER BY 1")) == ([], [("R1",), ("R3",), ("R4",)])
    assert project.sql("SELECT uid = md5('own/reg/R2'), reason, len(erased_responses) FROM purges") == [
        (True, "order 17", 3 + 5)  # Its page in three crawls, and the listing in five passes.
    ]
    pipe("verify", "--digest", lodged)
    pipe("export", "-o", "all.warc")
    assert project.sql("SELECT bool_and(total_records <= total_pages) FROM crawl_stats") == [(True,)]


def test_rows_that_are_stored_by_reference_keep_their_places(project, server, pipe, monkeypatch):
    monkeypatch.setattr("ijf_crawl.engine.recording.responses.IN_MEMORY_BYTES", 10)
    dataset = Dataset(server, project)
    dataset.serve(R1=1, R2=987654321987, R3=3)
    project.crawl()
    project.crawl()
    assert "2 shared responses" in pipe(*PURGE).out
    assert project.crawl().is_complete
    assert "3 shared responses" in pipe(*PURGE, "--shared").out
    assert traces(project.data, "987654321987") == []
    assert project.crawl().is_complete
    assert project.sql("SELECT rid, amount FROM own_reg ORDER BY 1") == [("R1", 1), ("R3", 3)]
    assert story(project) == []
    pipe("verify")


def test_a_record_beneath_a_skipped_row_still_counts_when_its_link_changes(project, ledger, pipe):
    ledger.install(
        "def parse(data, p_rid, p_rdate):\n"
        "    if data.label == 'row':\n"
        "        return SKIP, None, [Edge('detail', Request('GET', URL + data.data['links'][0][1]))]\n"
        "    return json.loads(data.data)['fields']['id'], datetime(2024, 3, 5), []\n",
        "from ijf_crawl.protocol import SKIP",
    )
    for rid, page in ledger.pages.items():
        page["id"] = rid
    project.crawl()
    assert "1 shared response" in pipe(*PURGE).out
    outcomes = [project.crawl()]
    assert len(ledger.server.hits("/record/R2")) == 1
    ledger.rows["R2"]["links"][0][1] += "?token=2"
    outcomes += [project.crawl(), *reparse()]
    assert {outcome.row["completeness"] for outcome in outcomes} == {"verified"}
    assert (story(project), traces(project.data, SECRET)) == ([], [])
    pipe("verify")


def test_a_page_that_another_record_has_too_is_kept_for_it(project, ledger, pipe):
    ledger.install(conditional=True)
    project.crawl()
    ledger.add("R5", has_page=True)
    ledger.pages["R5"] = ledger.pages["R2"]
    project.crawl()
    assert "/record/R2" in pipe(*PURGE).out
    assert SECRET in project.sql("SELECT data FROM pages WHERE rid = 'R5' AND label = 'detail'")[0][0]
    pipe("verify")


def test_what_is_beneath_it_goes_and_what_shares_its_address_stays(project, ledger, pipe):
    ledger.install(
        """
STATEMENT = "SELECT * FROM own_reg"
def parse(data, p_rid, p_rdate):
    if data.label == "row":
        rid = data.data["id"]
        asked = [Edge(label, Request("POST", URL + "/" + label, data={"id": rid})) for label in ("hop", "note")]
        return rid, datetime(2024, 3, 5), asked
    return SKIP if data.label == "hop" else p_rid + "-note", p_rdate, []
def fields(data):
    if data.label == "row" and "bad" in data.data:
        raise ValueError(data.data["bad"])
""",
        "from ijf_crawl.protocol import SKIP",
    )
    note = lambda hit: SECRET if b"R2" in hit.body else "other"  # noqa: E731
    ledger.server.routes.update({"/hop": "nothing", "/note": note})
    project.crawl()
    ledger.rows["R2"]["bad"] = SECRET
    assert SECRET in str(project.crawl().row["problems"])
    assert "R2-note too" in pipe(*PURGE, "--shared").out
    assert traces(project.data, SECRET) == traces(project.data, "R2-note") == []
    for (pinned,) in project.sql("SELECT pinned ->> 'rows' FROM stored.crawls"):
        assert "R2" not in str(pa.ipc.open_stream(base64.b64decode(pinned)).read_all().to_pylist())
    asked = len(ledger.server.hits("/hop"))
    assert project.crawl().is_complete
    assert len(ledger.server.hits("/hop")) == asked + 3
    assert (project.sql("SELECT count(*) FROM records"), story(project)) == ([(6,)], [])


def test_a_record_that_a_seed_names_is_not_asked_for_again(project, ledger, pipe):
    ledger.install(
        "def seed(scheduler):\n"
        "    if scheduler.page_number <= 4:\n"
        "        rid = f'R{scheduler.page_number}'\n"
        "        return Edge('detail', Request('GET', URL + '/record/' + rid), rid, datetime(2024, 3, 5))\n",
        total=False,
    )
    project.crawl()
    pipe(*PURGE)
    later = project.crawl()
    assert (later.is_complete, project.rids(later)) == (True, ["R1", "R3", "R4"])
    assert all(outcome.is_complete for outcome in reparse())
    assert (len(ledger.server.hits("/record/R2")), traces(project.data, SECRET)) == (1, [])


class Killed(BaseException):
    pass


@pytest.mark.parametrize("place", ["disk", "bucket"])
def test_a_purge_that_is_killed_at_each_step_is_finished_by_the_next(
    project, ledger, pipe, monkeypatch, request, place
):
    if place == "bucket":
        bucket = request.getfixturevalue("bucket")
    project.crawl()
    project.crawl(max_requests=4, concurrency=1)
    project.sql("FROM records")
    lodged = digest(pipe)
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("IJF_CACHE", str(project.folder / "second"))
        root = api.open_root()
    publish = type(root).publish
    for step in itertools.count():

        def die_after_one_file(self, file, path, is_first=step == 0):
            publish(self, file, path)
            if is_first or not path.startswith("purges/"):
                raise Killed

        with monkeypatch.context() as patch:
            patch.setattr(type(root), "publish", die_after_one_file)
            try:
                Purge(Archive(root, "own", "reg"), "R2", "order 17", with_shared=False).run()
                break
            except Killed:
                pass
        assert digest(pipe) == lodged
        if step == 0:
            assert SECRET not in str(project.sql("FROM fetches") + project.sql("FROM pages"))
    assert step >= 6
    assert project.crawl().is_complete
    assert story(project) == []
    if place == "bucket":
        for item in bucket.objects.all():
            (file := project.folder / "copy" / item.key).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(item.get()["Body"].read())
    assert traces(project.folder, SECRET) == []


def test_a_purge_is_unfinished_while_the_warehouse_holds_the_record(project, ledger, pipe, monkeypatch):
    def die(*_):
        raise Killed

    project.crawl()
    monkeypatch.setattr(Warehouse, "wipe_purged", die)
    with pytest.raises(Killed):
        Purge(Archive(api.open_root(), "own", "reg"), "R2", "order 17", with_shared=False).run()
    assert "has not finished" in pipe("verify").err
