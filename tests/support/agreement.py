"""Checks that hold one way to an answer against another."""

import io
import json
import shutil
import zipfile

from ijf_crawl import api
from ijf_crawl.custody.evidence import write_evidence
from ijf_crawl.warehouse import Warehouse
from support.room import serving


def versions_everywhere(project, rids):
    """By rid, the fields of each version, on which SQL, the room and the evidence file must agree."""
    found = {rid: [] for rid in rids}
    for rid, number, fields in project.sql("SELECT rid, version, fields FROM versions ORDER BY rid, version"):
        if rid in found:
            found[rid].append(json.loads(fields or "{}"))
            assert number == len(found[rid])
    with serving() as room:
        for rid, versions in found.items():
            shown = room.get(f"/records/own/reg/{rid}?format=json").json()
            assert [(each["version"], each["fields"]) for each in shown] == list(enumerate(versions, 1)), rid
            write_evidence(Warehouse(api.open_root()), "own", "reg", rid, file := io.BytesIO())
            cited = json.loads(zipfile.ZipFile(file).read("evidence/manifest.json"))["versions"]
            assert [each["fields"] for each in cited] == versions, rid
    return found


_HISTORY = ("crawls", "crawl_stats", "coverage", "records", "versions", "record_versions", "record_changes")
_PAGES = ("pages", "page_versions", "page_changes", "daily_counts", "mentions", "organization_names")


def check_equals_a_rebuild(project):
    def everything():
        with Warehouse(api.open_root()).connect() as connection:
            return {name: sorted(map(repr, connection.table(name).fetchall())) for name in (*_HISTORY, *_PAGES)}

    incremental = everything()
    shutil.rmtree(project.data / "warehouse")
    differences = {
        name: set(rows) ^ set(incremental[name]) for name, rows in everything().items() if rows != incremental[name]
    }
    assert not differences, differences
