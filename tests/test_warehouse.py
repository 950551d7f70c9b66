import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from decimal import Decimal

import duckdb
import pytest
from support.project import CHECKOUT
from support.registry import DAY, FIELDS, Record
from support.server import Reply

from ijf_crawl import api
from ijf_crawl.errors import IjfError
from ijf_crawl.warehouse import Warehouse
from ijf_crawl.warehouse.queries.checks import data_test, error_rate
from ijf_crawl.warehouse.tables import batches, slices


def plain_query(file, sql):
    with duckdb.connect(file, read_only=True) as connection:
        return connection.sql(sql).fetchall()


@pytest.fixture
def user_models(project, monkeypatch):
    folder = project.folder / "models"
    folder.mkdir()
    monkeypatch.setenv("IJF_MODELS", str(folder))
    return folder


@pytest.mark.parametrize("crawls", [0, 2])
def test_every_model_builds_and_passes_its_data_tests(project, registry, crawls):
    project.write(registry.module(FIELDS))
    for _ in range(crawls):
        project.crawl()
    warehouse = Warehouse(api.open_root())
    with warehouse.connect() as connection:
        for model in warehouse.refresh().values():
            assert model.description
            connection.sql(f"FROM {model.relation} LIMIT 50").fetchall()
            assert all(data_test(connection, *test).passed for test in model.tests.values()), model.name
    assert project.sql("SELECT count(*) FROM pages") == [(14 if crawls else 0,)]


def test_the_error_rate_is_never_over_all_requests(project, registry):
    project.write(registry.module("def seed(scheduler): raise KeyError('day')"))
    finding = error_rate(None, project.crawl(), {})
    assert not finding.passed and finding.explanation.startswith("1 problem, in 0 requests. 1 x KeyError in seed")


def test_crawl_stats(project, registry):
    registry.server.routes["/record/R7"] = Reply("", 500)
    outcome = project.crawl(no_text=False)
    stats = api.query("FROM crawl_stats").to_dicts()[0]
    lengths = [len(row["text"]) for row in project.stored(outcome) if row["text"]]
    expected = {
        "total_pages": 13,
        "total_records": 7,
        "total_links": 7,
        "total_bytes": sum(len(row["data"].encode()) for row in project.stored(outcome)),
        "pages_by_depth": {0: 7, 1: 6},
        "domains": {registry.server.url[7:]: 13},
        "status_codes": {200: 10, 500: 1},
        "share_with_title": 6 / 13,
        "share_with_text": 6 / 13,
        "share_with_metadata": 0,
        "text_length_min": min(lengths),
        "text_length_max": max(lengths),
        "errors": 1,
    }
    assert {name: stats[name] for name in expected} == expected


def test_a_value_that_does_not_fit_its_type_is_shown(project, registry):
    project.write(registry.module(FIELDS))
    registry.records[1].amount = "about ten"
    project.crawl()
    assert project.sql("SELECT amount, misfits FROM own_reg WHERE rid IN ('R1', 'R2') ORDER BY rid") == [
        (Decimal("10.50"), {}),
        (None, {"amount": "about ten"}),
    ]
    assert "about ten" in project.pipe("build", "--test", expect=1).stderr


def test_typed_columns_outlive_their_crawler(project, registry):
    project.write(registry.module(FIELDS))
    project.crawl()
    shutil.rmtree(project.crawlers / "own")
    assert project.sql("SELECT sum(amount) FROM own_reg") == [(Decimal("73.50"),)]


def test_coverage_and_health(project, registry):
    project.crawl("2024-03-02", "2024-03-03")
    project.crawl(first=1, last=2)
    registry.server.routes["/record/R1"] = Reply("", 500)
    project.crawl()
    days = project.sql("SELECT status FROM coverage WHERE s = 'reg' AND day <= '2024-03-05' ORDER BY day")
    assert [status for (status,) in days] == ["never crawled", "complete", "complete", "never crawled", "incomplete"]
    ((health, errors, gaps, records),) = project.sql(
        "SELECT health, errors, gaps, records FROM source_health WHERE s = 'reg'"
    )
    assert (health, errors, records) == ("incomplete", 1, 7)
    assert project.sql("SELECT count(*) - 3 FROM coverage WHERE s = 'reg'") == [(gaps,)]


@pytest.mark.parametrize("stores_once", [False, True])
def test_every_relation_answers_when_the_file_is_attached_beside_tables_of_the_same_names(
    project, registry, stores_once
):
    project.write(registry.module(conditional=stores_once))
    project.crawl(build=True)
    with duckdb.connect() as connection:
        connection.execute(f"ATTACH '{project.data / 'warehouse.duckdb'}' AS theirs (READ_ONLY)")
        names = connection.sql(
            "SELECT table_name FROM information_schema.tables WHERE table_schema = 'main'"
        ).fetchall()
        for (name,) in names:
            connection.execute(f"CREATE TABLE {name} AS SELECT 'mine' AS owner")
        columns = {name: connection.sql(f"FROM theirs.{name}").columns for (name,) in names}
        assert "amount_to_sum" in columns["contracts"] and ["owner"] not in columns.values()
        assert connection.sql("SELECT count(*) FROM theirs.pages JOIN theirs.records USING (uid)").fetchall() == [(14,)]


def test_builds_go_on_while_an_analyst_has_the_file_open_and_has_written(project, registry):
    project.crawl("2024-03-01", build=True)
    file = project.data / "warehouse.duckdb"
    holds = (
        f"import duckdb; c = duckdb.connect({str(file)!r}); c.sql('CREATE TABLE mine AS SELECT 1'); print(); input()"
    )
    with subprocess.Popen([sys.executable, "-uc", holds], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as analyst:
        analyst.stdout.readline()
        assert project.sql("SELECT count(*) FROM crawls") == [(1,)]
        project.crawl(build=True)
        assert plain_query(file, "SELECT count(*) FROM pages") == [(14,)]
        analyst.communicate(b"\n")
    assert plain_query(file, "SELECT count(*) FROM records") == [(7,)]


def test_crawls_that_finish_together_all_reach_the_warehouse(project, registry):
    days = [f"2024-03-0{number}" for number in range(1, 5)]
    registry.records = [Record(day, day) for day in days]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda day: project.pipe("own", "reg", "crawl", "-f", day, "-t", day, "--no-text"), days))
    assert plain_query(project.data / "warehouse.duckdb", "SELECT rid FROM records ORDER BY 1") == [(d,) for d in days]


def test_a_copied_root_never_reads_the_original(project, registry):
    project.crawl(build=True)
    copy = shutil.copytree(project.data, project.folder / "it's a [copy] *")
    for table in ("pages", "records"):
        with pytest.raises(duckdb.Error, match="moved or copied"):
            plain_query(copy / "warehouse.duckdb", f"SELECT count(*) FROM {table}")
    shutil.rmtree(project.data)
    assert api.query("SELECT count(data) FROM pages", data=copy).item() == 14
    assert plain_query(copy / "warehouse.duckdb", "SELECT count(*) FROM records") == [(7,)]


@pytest.mark.parametrize("pages_a_slice", [40, 12], ids=["a few slices", "sorted into files"])
def test_incremental_builds_equal_a_build_from_nothing(project, registry, monkeypatch, pages_a_slice):
    monkeypatch.setattr(batches, "_SLICE", pages_a_slice)
    monkeypatch.setattr(slices, "_SLICES_A_SORT", 1)
    project.write(registry.module(FIELDS))
    for number in range(6):
        registry.records[number].name = f"Edit {number}"
        project.crawl("2024-03-01", date.fromisoformat(DAY) + timedelta(number % 2), max_requests=7, build=True)
    tables = ("crawls", "crawl_stats", "records", "record_changes")
    incremental = [project.sql(f"FROM {table} ORDER BY ALL") for table in tables]
    assert len(incremental[0]) == 4
    monkeypatch.setattr(batches, "_SLICE", 20_000)
    shutil.rmtree(project.data / "warehouse")
    assert [project.sql(f"FROM {table} ORDER BY ALL") for table in tables] == incremental


def derived_files(project, source="**"):
    return {file: file.stat().st_mtime_ns for file in (project.data / "warehouse").glob(f"{source}/**/*.*")}


def test_a_build_leaves_a_source_that_has_not_changed_alone(project, registry):
    project.write(registry.module(), "own/other")
    project.crawl(source="own/other", build=True)
    before = derived_files(project, "db=own/s=other")
    project.crawl(build=True)
    assert before and derived_files(project, "db=own/s=other") == before
    assert project.sql("SELECT s, count(*) FROM records GROUP BY s ORDER BY s") == [("other", 7), ("reg", 7)]


def test_an_upgrade_that_changes_only_python_builds_again(project, registry, monkeypatch):
    project.crawl(build=True)
    folders = "SELECT folder FROM stored.generations"
    before = project.sql(folders)
    shutil.copytree(CHECKOUT / "ijf_crawl", upgraded := project.folder / "upgraded" / "ijf_crawl")
    for bundled in ("dbt_like_sql", "crawlers"):
        (upgraded.parent / bundled).symlink_to(CHECKOUT / bundled)
    monkeypatch.setenv("PYTHONPATH", str(upgraded.parent))
    assert before[0][0] in project.pipe("sql", folders, "--format", "csv").stdout
    with (upgraded / "warehouse" / "tables" / "slices.py").open("a") as module:
        module.write("# A fix.\n")
    after = project.pipe("sql", folders, "--format", "csv").stdout
    assert "warehouse" in after and before[0][0] not in after


@pytest.mark.parametrize("name", ["what?", "a*[1]", "l'été #2 %20", "a=b;c"])
def test_a_data_root_may_have_any_name(project, registry, monkeypatch, name):
    monkeypatch.setenv("IJF_DATA", str(project.folder / name))
    for _ in range(2):
        project.crawl(build=True)
    assert project.sql("SELECT count(*) FROM records") == [(7,)]
    assert [each.name for each in project.folder.iterdir() if each.name.startswith(name[0])] == [name]


def test_a_users_model_is_built(project, registry, user_models):
    (user_models / "mine.sql").write_text("-- Mine.\nSELECT count(*) AS n FROM {{ ref('own_reg') }}; -- all of them\n")
    project.crawl()
    assert project.sql("FROM mine") == [(7,)]


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("FROM {{ ref('bad') }}", "cycle"),
        ("FROM {{ ref('record') }}", "Did you mean records"),
        ("SELECT nonsense FROM {{ ref('records') }}", "nonsense"),
        ("SELECT rid::INT FROM {{ ref('records') }}", "Conversion"),
        ("FROM {{ ref('records') }", "unexpected"),
    ],
)
def test_a_bad_model_is_named_and_the_last_good_warehouse_stays(project, registry, user_models, sql, cause):
    project.crawl(build=True)
    (user_models / "bad.sql").write_text(sql)
    with pytest.raises(IjfError, match=rf"(?s)bad\.sql.*{cause}"):
        project.sql("SELECT 1")
    assert plain_query(project.data / "warehouse.duckdb", "SELECT count(*) FROM records") == [(7,)]


def test_a_bad_model_does_not_stop_a_crawler_with_a_statement(project, registry, user_models):
    (user_models / "bad.sql").write_text("SELECT nonsense")
    project.write(registry.module("STATEMENT = 'SELECT rid FROM own_reg_seen'"))
    assert project.crawl().is_complete
