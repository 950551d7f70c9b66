"""The warehouse over a root that is damaged, read-only or far away."""

import os
import shutil
import threading

import duckdb
import pyarrow.parquet as pq
import pytest
from support.registry import FIELDS

from ijf_crawl import api
from ijf_crawl.store.root import file_lock
from ijf_crawl.warehouse.tables import crawlers

HEALTH = "SELECT s, health, damaged_files FROM source_health WHERE db = 'own' AND health = 'damaged' ORDER BY s"


def cut_in_half(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


def garble(file):
    content = file.read_bytes()
    file.write_bytes(content[:4] + bytes(400) + content[404:])


@pytest.mark.parametrize(
    ("table", "damage", "is_built"),
    [
        ("crawls", cut_in_half, True),
        ("pages", cut_in_half, True),
        ("pages", garble, False),
        ("pages", os.unlink, False),
        ("fetches", garble, True),
    ],
)
def test_damage_stays_within_its_source_and_is_named(project, registry, table, damage, is_built):
    project.write(registry.module(FIELDS), source="own/other")
    path = f"{table}/db=own/s=reg/{project.crawl(build=is_built).crawl_id}.parquet"
    sound = (project.data / path).read_bytes()
    damage(project.data / path)
    assert project.crawl(source="own/other", build=True).is_complete
    assert project.sql(HEALTH) == [("reg", "damaged", [path])]
    with_evidence = "SELECT s, count(body) FROM pages JOIN fetches USING (s, fetch_id) GROUP BY s"
    assert project.sql(with_evidence) == [("other", 14)]
    assert project.sql("SELECT count(*) FROM own_reg") == [(7 if table == "fetches" else 0,)]
    (project.data / path).write_bytes(sound)
    assert project.sql(HEALTH) == []
    assert project.sql("SELECT count(body) FROM pages JOIN fetches USING (fetch_id)") == [(28,)]


def test_a_pages_file_that_has_lost_rows_is_damage_and_no_takedown(project, registry):
    project.crawl()
    path = f"pages/db=own/s=reg/{project.crawl().crawl_id}.parquet"
    pq.write_table(pq.ParquetFile(project.data / path).read().slice(0, 1), project.data / path)
    assert project.sql(HEALTH) == [("reg", "damaged", [path])]
    assert project.sql("SELECT DISTINCT change FROM record_changes") == [("added",)]


def test_a_damaged_source_can_be_crawled_and_reported(project, registry, pipe):
    cut_in_half(next(project.data.glob(f"crawls/*/*/{project.crawl().crawl_id}.parquet")))
    assert project.crawl().is_complete
    pipe("report")
    assert "damaged or missing" in (project.folder / "report.html").read_text()


def test_a_reader_takes_no_lock_and_imports_no_crawler(project, registry, monkeypatch):
    project.write("raise ValueError", source="own/broken")
    project.crawl(build=True)
    monkeypatch.setattr(crawlers, "describe", None)
    answers = []
    reader = threading.Thread(target=lambda: answers.extend(project.sql("SELECT count(*) FROM records")))
    with file_lock(project.data / "warehouse/build.lock", wait=False):
        reader.start()
        reader.join(60)
        assert answers == [(7,)]


def test_a_read_only_root_is_built_in_the_cache(project, registry, monkeypatch):
    project.crawl(build=True)
    mounted = shutil.copytree(project.data, project.folder / "mounted")
    files = {file: file.stat().st_mtime_ns for file in mounted.rglob("*")}
    # Permissions do not bind the superuser, as whom tests may run.
    monkeypatch.setattr(os, "access", lambda path, mode: not str(path).startswith(str(mounted)))
    for _ in range(2):
        assert api.query("SELECT count(data) FROM pages", data=mounted).item() == 14
    assert {file: file.stat().st_mtime_ns for file in mounted.rglob("*")} == files


def test_the_file_is_in_a_format_that_duckdb_1_opens(project):
    project.sql("SELECT 1")
    with duckdb.connect(project.data / "warehouse.duckdb", read_only=True) as connection:
        (tags,) = connection.execute("SELECT tags FROM duckdb_databases() WHERE path IS NOT NULL").fetchone()
    assert tags["storage_version"].startswith("v1.")


def test_a_crawl_on_a_fresh_machine_downloads_no_response_and_no_other_source(project, registry, bucket, monkeypatch):
    project.write(registry.module("STATEMENT = 'FROM own_reg_seen'", conditional=True))
    project.write(registry.module(), source="own/other")
    project.crawl()
    project.crawl(source="own/other")
    monkeypatch.setenv("IJF_CACHE", str(project.folder / "fresh"))
    outcome = project.crawl(build=True)
    copies = list((project.folder / "fresh").glob("*/*/db=*/s=*/*.parquet"))
    assert {file.parent.name for file in copies} == {"s=reg"}
    assert [file.stem for file in copies if file.parts[-4] == "fetches"] == [outcome.crawl_id]
    assert project.sql("SELECT count(body) FROM pages JOIN fetches USING (fetch_id)") == [(28,)]


def test_crawled_text_stays_text_in_csv_and_json(project, pipe):
    query = "SELECT 'x;=1+1;' AS a, 'é' || chr(155) || chr(8238) AS b"
    assert "é\\u009b\\u202e" in pipe("sql", query, "--format", "json").out
    pipe("sql", query, "-o", "out.csv")
    assert (project.folder / "out.csv").read_bytes().decode() == '\ufeffa,b\r\n"x;\'=1+1;",é\x9b\u202e\r\n'
