"""A source that stores unchanged rows by reference answers as if every crawl had stored them all."""

import os
import shutil
from datetime import date, timedelta
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ijf_crawl import api
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.schemas import CRAWLS, PAGES
from ijf_crawl.warehouse import Warehouse
from ijf_crawl.warehouse.tables import generations

CRAWLER = """
import json
from datetime import date
from ijf_crawl.protocol import *

URL = "{url}"
SETTINGS = Settings({setting}=True, import_label="file")
FIELDS = {{"amount": int}}

def seed(s):
    days = {{"from": s.calendar.from_date.date(), "to": s.calendar.to_date.date()}}
    return None if s.seeds else Edge("file", Request("GET", URL + "/file", params=days))

def total(data):
    return len({{row[0] for row in rows(data)}}) if SETTINGS.conditional else None

def rows(data):
    return json.loads(data.data.path.read_text() if isinstance(data.data, Download) else data.data)

def sections(data):
    return [Data("row", row) for row in rows(data)]

def parse(data, p_rid, p_rdate):
    return data.data[0], date.fromisoformat(data.data[1]), []

def fields(data):
    return {{"amount": data.data[2]}}
"""
DAYS = ["2024-03-01", "2024-03-02", "2024-03-03"]
RELATIONS = {
    "records": "*",
    "record_changes": "*",
    "steps.absences": "*",
    "record_versions": "* EXCLUDE (place)",
    "page_versions": "*",
    "pages": "*",
    "page_changes": "*",
    "daily_counts": "*",
    "crawl_stats": "*",
}


class Site:
    def __init__(self, project, server, setting):
        self.rows = [[f"R{number}", DAYS[number % 3], 100] for number in range(12)]
        self._is_snapshot = setting == "snapshot"
        server.routes["/file"] = self._file
        project.write(CRAWLER.format(url=server.url, setting=setting))

    def _file(self, hit):
        return [row for row in self.rows if self._is_snapshot or hit.query["from"] <= row[1] <= hit.query["to"]]


def answers(root):
    with Warehouse(api.open_root(root)).connect() as connection:
        return {
            name: connection.sql(f"SELECT {columns} FROM {name} ORDER BY ALL").fetchall()
            for name, columns in RELATIONS.items()
        }


def copy_with_every_row_stored(project):
    copy = project.folder / "whole"
    shutil.copytree(project.data, copy, ignore=shutil.ignore_patterns("warehouse*", "page_references"))
    archive = Archive(api.open_root(), "own", "reg")
    for crawl in archive.crawls():
        pages, row = list(archive.pages(crawl)), crawl | {"referenced_pages": 0, "pages_stored_in": []}
        pq.write_table(pa.Table.from_pylist(pages, PAGES), copy / archive.path("pages", crawl["crawl_id"]))
        pq.write_table(pa.Table.from_pylist([row], CRAWLS), copy / archive.path("crawls", crawl["crawl_id"]))
    return copy


@pytest.mark.parametrize("seed", range(int(os.environ.get("SHARING_SEEDS", "2"))))
def test_references_and_incremental_builds_change_no_answer(project, server, monkeypatch, seed):
    monkeypatch.setattr(generations, "_GROWTH", seed // 2 % 2)
    random, is_snapshot = Random(seed), seed % 2 == 0
    site, gone = Site(project, server, "snapshot" if is_snapshot else "conditional"), []
    for step in range(9):
        for _ in range(random.randint(0, 3)):
            row, change = random.choice(site.rows), random.random()
            if change < 0.35:
                row[2] = random.choice([100, 200, 300])
            elif change < 0.6:
                site.rows.remove(row)
                gone.append(row)
            elif change < 0.75 and gone:
                site.rows.append(gone.pop(0))
            elif change < 0.82:
                site.rows.append(list(row))
            elif change < 0.9:
                row[1] = random.choice(DAYS)
            else:
                random.shuffle(site.rows)
        window, action = sorted(random.choices(DAYS, k=2)) if step else [DAYS[0], DAYS[-1]], random.random()
        if action < 0.12 and step:
            kept, site.rows = site.rows, site.rows[:2]
            project.crawl(*window, accept_removals=random.random() < 0.3)
            site.rows = kept
        elif action < 0.2 and 0 < step < 5:
            api.reparse("own/reg", no_text=True, build=False)
        elif action < 0.35 and is_snapshot:
            file = project.folder / f"{step}.json"
            file.write_text(str(site.rows).replace("'", '"'))
            project.crawl(file=file, as_of=date(2024, 4, 1) + timedelta(random.randint(0, 3)), accept_removals=True)
        else:
            project.crawl(*window)
    assert project.sql("SELECT sum(referenced_pages) FROM crawls")[0][0] > 0
    shared, whole = answers(project.data), answers(copy_with_every_row_stored(project))
    for name in RELATIONS:
        assert shared[name] == whole[name], name


def test_an_unchanged_file_is_stored_once_and_still_leads_to_its_evidence(project, server):
    site = Site(project, server, "snapshot")
    first, second = project.crawl(), project.crawl()
    site.rows[5][2] = 200
    third = project.crawl()
    assert [len(project.stored(each)) for each in (first, second, third)] == [12, 0, 1]
    assert [len(project.stored(each, "page_references")) for each in (second, third)] == [1, 2]
    assert [project.stored(each, "fetches")[0]["body"] is None for each in (first, second, third)] == [
        False,
        True,
        False,
    ]
    evidence = (
        "SELECT page.crawl_id, count(*), count(DISTINCT body) FROM page_versions AS page JOIN fetches USING (fetch_id)"
    )
    assert set(project.sql(f"{evidence} GROUP BY ALL")) == {(each.crawl_id, 12, 1) for each in (first, second, third)}
    assert project.sql("SELECT DISTINCT crawl_id FROM records") == [(third.crawl_id,)]
    assert project.sql("SELECT count(*) FROM steps.sightings") == [(14,)]
