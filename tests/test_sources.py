"""The bundled crawlers, against saved real responses and assembled stand-ins. None reaches its own site."""

import csv
import io
import json
import zipfile
from datetime import date, datetime
from decimal import Decimal
from email.utils import parsedate_to_datetime
from xml.etree import ElementTree

import dagster as dg
import pytest
from support.project import CHECKOUT
from support.server import Reply
from support.sources import (
    BUNDLED,
    FederalLobbying,
    OntarioLobbying,
    OrdersInCouncil,
    fixture_of,
    path_of,
    saved,
    serve_fixture,
)

from ijf_crawl.authoring import catalogue
from ijf_crawl.authoring.check import check
from ijf_crawl.engine.run import ModeNotSupported
from ijf_crawl.loading.sources import find
from ijf_crawl.orchestration.project import definitions

CRAWLED = [source for source in BUNDLED if source not in ("cha/fd", "don/to")]
RANGE = "dagster/asset_partition_range"
CHARITIES = "sources/cha_fd/Charities_results_2025-11-09-14-17-45.txt"


@pytest.fixture
def crawl(project, server):
    return lambda source, *days, **options: project.crawl(*days, source=source, stand_in=server.url, **options)


@pytest.fixture
def records(project):
    """Of a complete crawl, by rid: the merged fields, with `rdate`."""

    def read(outcome):
        assert outcome.is_complete, str(outcome)
        found = {}
        for page in sorted(project.stored(outcome), key=lambda page: page["depth"]):
            found.setdefault(page["rid"], {}).update(json.loads(page["fields"] or "{}"), rdate=page["rdate"])
        return found

    return read


@pytest.mark.parametrize("source", BUNDLED)
def test_every_bundled_crawler_has_a_fixture_and_passes_it(source):
    report = check(find(source))
    assert not report.faults, str(report)
    assert sum(report.records.values()), f"{source} has no fixture"


def test_the_table_of_sources_is_up_to_date():
    page = (CHECKOUT / "docs/sources.md").read_text(encoding="utf-8")
    assert page == catalogue.updated(page), "Run python -m ijf_crawl.authoring.catalogue"
    assert all(f"| `{source}` |" in page for source in BUNDLED)


def test_every_bundled_crawler_materializes_and_the_models_join_them(project, server):
    defs = definitions()
    assets = [asset for asset in defs.assets if isinstance(asset, dg.AssetsDefinition)]
    for source in BUNDLED:
        fixture = fixture_of(source)
        serve_fixture(server, fixture)
        config = {"stand_in": server.url, "rps": 0.0, "no_text": True}
        if fixture.mode == "import":
            config["file"] = str(fixture.folder / fixture.responses[0].file)
        first = fixture.last_day if fixture.mode == "import" else fixture.first_day
        result = dg.materialize(
            assets,
            selection=dg.AssetSelection.assets([*source.split("/"), "pages"]),
            resources=defs.resources,
            tags={f"{RANGE}_start": first, f"{RANGE}_end": fixture.last_day},
            run_config={"ops": {f"{source.replace('/', '__')}__pages": {"config": config}}},
        )
        assert fixture.last_day in {event.partition for event in result.get_asset_materialization_events()}, source
        assert all(evaluation.passed for evaluation in result.get_asset_check_evaluations()), source
    assert dict(project.sql("SELECT db || '/' || s, count(*) FROM records GROUP BY ALL")) == {
        **{"apt/fd": 2, "cha/fd": 2, "lob/fd": 2, "lob/on": 2, "lob/sk": 2},
        **{"pro/ab": 3, "pro/fd": 4, "pro/qc": 2, "tst/demo": 4, "tst/w3": 1},
        **{"exp/fd": 1, "gra/fd": 1, "pro/bc": 1, "pro/on": 2, "pro/pd": 2, "pro/to": 2},
        **{"don/fd": 3, "don/to": 2, "exp/mp": 4, "lob/bc": 2, "rep/fd": 2},
        **{"ati/fd": 2, "cor/fd": 4, "exp/fh": 2, "lob/to": 3, "pro/ts": 2, "sal/on": 4},
    }
    assert project.sql("SELECT s, supplier, amount, date FROM contracts WHERE kind = 'award' ORDER BY ALL") == [
        ("ab", "Pretend Pipelines Ltd.", Decimal("1200.75"), date(2025, 7, 15)),
        ("bc", "Fictive Ferries Inc.", 4000, date(2024, 3, 5)),
        ("fd", "ERABLIERE IMAGINAIRE INC.", Decimal("1500.50"), date(2024, 3, 4)),
        ("pd", "Fictive Ferries Inc.", 20000, date(2023, 11, 1)),
        ("pd", "Fictive Ferries Inc.", Decimal("35000.50"), date(2023, 11, 1)),
        ("qc", "Pelles & Chimères Ltée", Decimal("25000.10"), date(2024, 3, 6)),
        ("to", "Fictive Ferries Inc.", 1200, date(2024, 3, 5)),
        ("to", "Mythical Gravel", None, date(2024, 3, 5)),
        ("to", "Unreal Software LLC", 900, date(2024, 3, 1)),
    ]
    sums = (f"SELECT db || '/' || s, sum(amount_to_sum) FROM {name} GROUP BY ALL" for name in ("donations", "expenses"))
    assert dict(project.sql(" UNION ALL ".join(sums))) == {
        **{"don/fd": Decimal("1160.50"), "don/to": Decimal("425.50")},
        **{"exp/fd": Decimal("610.25"), "exp/fh": Decimal("2512.50"), "exp/mp": Decimal("50380.50")},
    }
    assert project.sql("SELECT count(*) FROM contracts WHERE kind = 'notice'") == [(10,)]
    assert project.sql("SELECT subjects FROM lobbying WHERE rid = 'aa-1'") == [(["Energy", "Taxation"],)]
    page = (CHECKOUT / "docs/sources.md").read_text(encoding="utf-8")
    assert project.sql(page.split("```sql\n")[1].partition("```")[0]) == [
        (["ERABLIERE IMAGINAIRE INC.", "Érablière Imaginaire Ltée"], 1, 1),
        (["Pretend Pipelines Limited", "Pretend Pipelines Ltd."], 1, 2),
    ]
    assert dict(project.sql("SELECT db || '/' || s, list_sort(list(DISTINCT role)) FROM mentions GROUP BY ALL")) == {
        **{f"pro/{s}": ["buyer", "supplier"] for s in ("ab", "bc", "fd", "on", "pd", "qc", "to")},
        **{f"lob/{s}": ["client", "firm", "institution"] for s in ("bc", "on", "sk")},
        **{"lob/fd": ["client"], "tst/demo": ["client", "institution"], "apt/fd": ["department"], "rep/fd": ["party"]},
        **{"don/fd": ["party", "recipient"], "don/to": ["donor", "recipient"], "gra/fd": ["funder", "recipient"]},
        **{"exp/fd": ["organization"], "exp/mp": ["organization", "party", "supplier"], "cha/fd": ["charity"]},
        **{"ati/fd": ["organization"], "exp/fh": ["organization", "supplier"], "sal/on": ["organization"]},
        **{"lob/to": ["client", "firm", "institution"], "pro/ts": ["buyer"]},
    }
    assert project.sql("FROM mentions WHERE name SIMILAR TO '.*(Madeup|Robin|Ginary).*'") == []
    misfits = " UNION ALL ".join(f"SELECT rid, misfits FROM {source.replace('/', '_')}" for source in BUNDLED)
    assert project.sql(f"FROM ({misfits}) WHERE cardinality(misfits) > 0") == []
    assert project.sql("FROM records WHERE fields::VARCHAR LIKE '%example.org%'") == []


def test_the_models_build_when_a_crawler_is_overridden_with_other_fields(project, server):
    server.routes["/"] = "<p>One</p>"
    code = f"""
        from ijf_crawl.protocol import *
        FIELDS = {{"amount": list}}
        def seed(scheduler): return None if scheduler.seeds else Edge("page", Request("GET", "{server.url}/"))
        def sections(data): return [data]
        def parse(data, p_rid, p_rdate): return "1", None, []
        def fields(data): return {{"amount": ["much"], "awards": "none", "subjects": 3}}
    """
    for source in ("pro/fd", "lob/sk"):
        project.write(code, source)
        assert project.crawl(source=source).is_complete
    query = "SELECT (SELECT list(amount) FROM contracts), (SELECT count(*) FROM lobbying), count(*) FROM organizations"
    assert project.sql(query) == [([None], 1, 0)]


@pytest.mark.parametrize("source", CRAWLED)
@pytest.mark.parametrize("page", ["<html><body><h1>Our new look</h1></body></html>", {"items": []}])
def test_a_redesigned_site_is_a_failure_and_never_an_empty_day(crawl, server, source, page):
    server.routes["/*"] = page
    outcome = crawl(source, "2025-06-05")
    assert outcome.is_failure and not outcome.records
    assert outcome.problems[0]["message"].startswith(f"{source}: ")


def test_w3_gives_the_ten_posts_that_the_feed_confirms(crawl, records, server, shared):
    folder = shared / "sources/tst_w3"
    feed = ElementTree.parse(folder / "blog_feed.xml").findall("channel/item")[:10]
    listing = saved(folder / "blog_index_page1.html", "text/html; charset=utf-8")
    server.routes["/blog/"] = lambda hit: listing if hit.query["page"] == "1" else Reply("", 404)
    server.routes["/blog/2*"] = '<div class="content"><article><h1>An assembled post</h1></article></div>'
    outcome = crawl("tst/w3", hist=True)
    assert {rid: record["rdate"].date() for rid, record in records(outcome).items()} == {
        path_of(item.findtext("link"))[6:-1]: parsedate_to_datetime(item.findtext("pubDate")).date() for item in feed
    }
    assert len(feed) == outcome.records == 10
    server.log.clear()
    assert len(records(crawl("tst/w3", "2023-12-14"))) == 2
    assert [hit.target for hit in server.hits("/blog/?")] == ["/blog/?page=1"]
    assert {hit.headers["Host"] for hit in server.log} == {"www.w3.org"}


def test_w3_titles_are_those_on_the_cards(crawl, project, server, shared):
    server.routes["/blog/"] = saved(shared / "sources/tst_w3/blog_index_page1.html", "text/html; charset=utf-8")
    (card,) = project.stored(crawl("tst/w3", "2024-01-26"))
    title = "WebEvolve — Solid: Technologies, Standards and Ecosystem Event Recap"
    assert json.loads(card["fields"])["title"] == title


def test_canadabuys_gives_17_notices_and_one_amended_today_is_among_them(project, crawl, records, server, shared):
    folder = shared / "sources/pro_fd"
    tenders = folder / "newTenderNotice-nouvelAvisAppelOffres.csv"
    awards = fixture_of("pro/fd").folder / "awards.csv"
    server.routes["/opendata/*"] = lambda hit: saved(awards if "award" in hit.path else tenders, "text/csv")
    everything = records(crawl("pro/fd", "2025-12-30"))
    found = {rid: record for rid, record in everything.items() if rid != "award/xx-1"}
    with tenders.open(encoding="utf-8-sig", newline="") as file:
        assert sorted(found) == sorted(row[2] for row in list(csv.reader(file))[1:])
    assert len(found) == 17
    amended = found["WS5496297033-Doc5497304668"]
    assert (amended["rdate"], amended["amended"]) == (datetime(2025, 12, 24), "2025-12-30")
    courier = found["cb-120-98313427"]
    assert courier["title_fr"] == "Services de messagerie hebdomadaires - Fonctionnement des hôpitaux"
    assert (courier["buyer"], courier["closes"]) == ("Department of Indigenous Services (ISC)", "2026-01-19T17:00:00")
    assert "example.org" not in str(found)
    catalogues = "".join(file.read_text(encoding="utf-8") for file in folder.glob("ckan_*.json"))
    assert all(f"https://{hit.headers['Host']}{hit.path}" in catalogues for hit in server.hits())
    assert ["award" in hit.path for hit in server.hits()] == [False, False, True]
    # Later snapshots are stored by reference, so they are read through the warehouse.
    for again in (crawl("pro/fd", "2025-12-24"), crawl("pro/fd", hist=True)):
        versions = project.sql(f"SELECT rid, rdate, fields FROM record_versions WHERE crawl_id = '{again.crawl_id}'")
        assert {rid: json.loads(fields) | {"rdate": rdate} for rid, rdate, fields in versions} == everything


@pytest.fixture
def seao(server, shared):
    folder = shared / "sources/pro_qc"
    week = saved(folder / "seao_releases.json", "application/json")
    server.routes["/recherche/api/*"] = saved(folder / "seao_package.json", "application/json")
    server.routes["/recherche/dataset/*"] = lambda hit: week if "20260720_" in hit.path else {"releases": []}


def test_seao_gives_three_releases_from_a_file_that_is_listed_twice(crawl, records, server, seao):
    found = records(crawl("pro/qc", "2026-07-20", "2026-07-26"))
    assert {rid: (record["rdate"], record["buyer"]) for rid, record in found.items()} == {
        "ocds-ec9k95-20004970": (datetime(2026, 7, 20, 9, 45, 38), "Municipalité de Saint-Majorique"),
        "ocds-ec9k95-20160595": (datetime(2026, 7, 21, 14, 50, 45), "Université McGill"),
        "ocds-ec9k95-20085214": (datetime(2026, 7, 20, 14, 39, 39), "Santé Québec Chaudière-Appalaches"),
    }
    (award,) = found["ocds-ec9k95-20085214"]["awards"]
    assert (award["supplier"], Decimal(award["amount"])) == ("Spectrum Dynamics Medical, Inc", 2950388)
    assert len(server.hits("/recherche/dataset")) == 1
    assert list(records(crawl("pro/qc", "2026-07-21"))) == ["ocds-ec9k95-20160595"]
    assert len(records(crawl("pro/qc", hist=True))) == 3


def test_seao_days_with_no_file_yet_are_not_green(crawl, seao):
    outcome = crawl("pro/qc", "2026-07-21", "2026-07-28")
    assert outcome.is_failure and outcome.records == 1
    assert "no file for 2026-07-27 to 2026-07-28" in str(outcome)


def test_an_older_seao_week_crawled_later_does_not_hide_the_award(crawl, project, server):
    names = ["hebdo_20240304_20240310.json", "hebdo_20240311_20240317.json"]
    files = [{"name": name, "url": f"https://www.donneesquebec.ca/{name}"} for name in names]
    release = {"ocid": "o", "id": "1", "tag": [], "buyer": {"name": "Buyer"}, "tender": {"title": "Title"}}
    server.routes = {
        "/recherche/*": {"success": True, "result": {"resources": files}},
        f"/{names[0]}": {"releases": [release | {"date": "2024-03-05"}]},
        f"/{names[1]}": {"releases": [release | {"date": "2024-03-12", "awards": [{"suppliers": [{"name": "S"}]}]}]},
    }
    assert crawl("pro/qc", "2024-03-12").records == crawl("pro/qc", "2024-03-05").records == 1
    assert project.sql("SELECT kind, supplier FROM contracts ORDER BY ALL") == [("award", "S"), ("notice", None)]


def test_a_seao_week_of_march_backfilled_after_aprils_takes_its_place_in_history(crawl, project, server):
    names = {"2024-03-05": "hebdo_20240304_20240310.json", "2024-04-02": "hebdo_20240401_20240407.json"}
    files = [{"name": name, "url": f"https://www.donneesquebec.ca/{name}"} for name in names.values()]
    server.routes = {"/recherche/*": {"success": True, "result": {"resources": files}}}
    for (day, name), status in zip(names.items(), ["active", "complete"], strict=True):
        release = {"ocid": "o", "id": "1", "date": day, "tag": [], "buyer": {"name": "Buyer"}}
        server.routes[f"/{name}"] = {"releases": [release | {"tender": {"title": "Title", "status": status}}]}
    for day in ("2024-04-02", "2024-03-05", "2024-03-05"):
        assert crawl("pro/qc", day).is_complete
    assert project.sql("SELECT status, rdate, removed_at FROM pro_qc") == [("complete", datetime(2024, 4, 2), None)]
    assert project.sql("SELECT change, differences FROM record_changes WHERE change <> 'added'") == [
        ("changed", [{"field": "status", "old": "active", "new": "complete"}])
    ]


def test_alberta_gives_four_postings(crawl, records, server, shared):
    def invented(number):
        reply = json.loads((fixture_of("pro/ab").folder / "1.json").read_bytes())
        reply["opportunity"] |= {"referenceNumber": f"AB-2025-{number:05}", "postDateTime": "2025-01-06T09:00:00"}
        return reply

    # Invented postings lead up to the saved ones, as the numbers of a year have no long gap.
    earlier, path = range(1, 4052, 190), "/api/opportunity/public/2025/"
    server.routes = {f"{path}{number}": invented(number) for number in earlier}
    for file in (shared / "sources/pro_ab").glob("*.json"):
        server.routes[path + file.stem[-4:]] = saved(file, "application/json")
    found = records(crawl("pro/ab", "2025-06-05", "2025-06-06"))
    real = {rid: record for rid, record in found.items() if record["rdate"].month == 6}
    firsts = {rid: (str(record["rdate"])[:19], record["awards"][0]) for rid, record in real.items()}
    assert {rid: (posted, award["supplier"], Decimal(award["amount"])) for rid, (posted, award) in firsts.items()} == {
        "AB-2025-04052": ("2025-06-05 10:41:12", "PME Inc.", Decimal("823061.14")),
        "AB-2025-04060": ("2025-06-05 13:22:47", "Capital Glass Brooks 2010 Ltd.", 160000),
        "AB-2025-04061": ("2025-06-05 13:43:56", "Synergy Projects Ltd.", 1435000),
        "AB-2025-04063": ("2025-06-06 12:00:00", "Iconic Power Systems Inc.", 6800000),
    }
    assert len(real["AB-2025-04063"]["awards"]) == 5
    assert real["AB-2025-04052"]["buyer"] == "Town of Claresholm"
    assert "example.org" not in str(found) and "555-" not in str(found)
    assert len(found) == len(earlier) + 4


def test_alberta_asks_again_only_for_gaps_its_own_days_and_the_highest(crawl, records, server):
    serve_fixture(server, fixture_of("pro/ab"))
    assert len(records(crawl("pro/ab", "2025-06-05"))) == 3
    server.log.clear()
    assert sorted(records(crawl("pro/ab", "2025-06-02"))) == ["AB-2025-00002", "AB-2025-00005"]
    assert sorted(int(hit.path.rpartition("/")[2]) for hit in server.hits()) == list(range(2, 206))
    server.routes.clear()
    assert "looked for postings" in str(crawl("pro/ab", "2025-06-03"))


def test_orders_in_council_gives_five_orders_and_both_attachments(crawl, records, project, server, shared):
    site = OrdersInCouncil(server, shared / "sources/apt_fd")
    site.forget_at_page = 3
    outcome = crawl("apt/fd", "2025-05-01", "2026-08-31")
    found = records(outcome)
    assert {rid: (str(record["rdate"].date()), record["department"]) for rid, record in found.items()} == {
        "2025-0468": ("2025-05-13", "PMO"),
        "2026-0700": ("2026-07-09", "FA"),
        "2026-0718": ("2026-07-22", "PMO"),
        "2026-0756": ("2026-08-13", "GAC"),
        "2026-0772": ("2026-08-18", "PMO"),
    }
    assert len(site.searches) == 2, "the lost session is opened again"
    attachments = [page for page in project.stored(outcome) if page["label"] == "attachment"]
    assert sorted(page["url"][-13:-8] for page in attachments if page["rid"] == "2025-0468") == ["47253", "47291"]
    assert found["2025-0468"]["acts"] == ["Ministries and Ministers of State Act"]
    assert any("ministre des Affaires étrangères" in page["data"] for page in attachments)
    assert records(crawl("apt/fd", "2026-08-15")) == {}


def test_the_charities_download_gives_439_and_the_same_once_saved_again(project, records, shared):
    found = records(project.crawl(source="cha/fd", file=shared / CHARITIES))
    lines = [line.split("\t") for line in (shared / CHARITIES).read_text(encoding="cp1252").splitlines()]
    assert {rid: (record["name"], str(record["rdate"].date())) for rid, record in found.items()} == {
        cells[0]: (cells[1].strip(), cells[4]) for cells in lines[1:]
    }
    assert len(found) == 439
    assert found["892712993RR0001"]["name"] == "Tabernàculo Bautista Nueva Jerusalén"
    assert (found["733132559RR0001"]["designation"], found["733132559RR0001"]["category"]) == ("0001", "0010")

    again = project.folder / "again.csv"
    with again.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerows([["Charities of Kitchener"], [], [name.upper() for name in lines[0]], [""] * 14])
        for cells in lines[1:]:
            cells[4], cells[6], cells[8] = f"{date.fromisoformat(cells[4]):%d/%m/%Y}", int(cells[6]), int(cells[8])
            writer.writerow(cells)
    assert records(project.crawl(source="cha/fd", file=again)) == found


def test_a_plain_date_on_the_first_of_1970_is_no_placeholder(project, records):
    sample = (fixture_of("cha/fd").folder / "charities.txt").read_bytes()
    (file := project.folder / "1970.txt").write_bytes(sample.replace(b"1999-01-31", b"1970-01-01"))
    assert records(project.crawl(source="cha/fd", file=file))["000000001RR0001"]["rdate"] == datetime(1970, 1, 1)


def test_crawling_the_charities_says_to_import(crawl, server):
    with pytest.raises(ModeNotSupported, match="pipe cha fd import FILE"):
        crawl("cha/fd")
    assert not server.log


def test_federal_lobbying_splits_a_range_at_the_cap(crawl, records, server):
    FederalLobbying(server, {"2024-03-04": 1300, "2024-03-07": 1201})
    outcome = crawl("lob/fd", "2024-03-04", "2024-03-08")
    assert len(records(outcome)) == outcome.expected_records == 2501
    assert outcome.completeness == "verified"
    assert records(crawl("lob/fd", "2024-03-09")) == {}


def test_federal_lobbying_fails_on_one_day_over_the_cap(crawl, server):
    FederalLobbying(server, {"2024-03-04": 3, "2024-03-05": 2600})
    outcome = crawl("lob/fd", "2024-03-04", "2024-03-05")
    assert outcome.is_failure and outcome.records == 3
    assert "2024-03-05 alone has 2,500 results or more" in str(outcome)


def test_federal_lobbying_reports_a_challenge(crawl, server):
    server.routes["/*"] = Reply("<title>Just a moment...</title>", 403)
    assert crawl("lob/fd").blocked
    assert len(server.hits()) == 1


def test_federal_lobbying_imports_its_zips(project, records):
    found = {}
    for name in ("communications", "registrations"):
        fixture, packed = fixture_of("lob/fd", name), io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("Codes_Export.csv", "CODE\n1\n")
            table = (fixture.folder / fixture.responses[0].file).read_bytes()
            archive.writestr(fixture.responses[0].file, table.replace(b"\n72,", b"\n72.0,"))
        (file := project.folder / f"{name}.zip").write_bytes(packed.getvalue())
        found |= records(project.crawl(source="lob/fd", file=file))
    assert {rid: record["client"] for rid, record in found.items()} == {
        "communication/71": "Érablière Imaginaire Ltée",
        "communication/72": "Make-Believe Mining, Inc.",
        "registration/71": "Pretend Pipelines Ltd.",
    }


def test_saskatchewan_pages_by_offset_and_is_held_to_its_total(crawl, records, server):
    rows = [{"Url": f"/view?id={number}"} for number in range(53)]
    page = lambda hit: rows[json.loads(hit.body)["start"] :][:50]  # noqa: E731
    server.routes["/api/Search/RegistrationVersions"] = lambda hit: {"recordsTotal": 53, "data": page(hit)}
    server.routes["/api/registrationversion/"] = saved(
        fixture_of("lob/sk").folder / "in-house.json", "application/json"
    )
    outcome = crawl("lob/sk", hist=True)
    assert (len(records(outcome)), outcome.completeness) == (53, "verified")
    asked = [json.loads(hit.body) for hit in server.hits("/api/Search")]
    assert [(each["start"], each["PostedFromDate"]) for each in asked] == [(0, "2011-04-01"), (50, "2011-04-01")]
    rows.pop()
    assert "lists 53 results, 52 were seen" in str(crawl("lob/sk", max_relists=0))


def test_ontario_opens_each_registration_from_a_grid_of_its_own(crawl, records, server):
    OntarioLobbying(server)
    outcome = crawl("lob/on", hist=True)
    assert {rid: record["subjects"] for rid, record in records(outcome).items()} == {
        f"CL-{number}": [f"On CL-{number}"] for number in range(23)
    }
    assert outcome.completeness == "verified"
    server.log.clear()
    assert sorted(records(crawl("lob/on", "2024-03-12", "2024-03-14"))) == ["CL-10", "CL-11", "CL-9"]
    assert sum(hit.form.get("__EVENTTARGET") == "grid$next" for hit in server.log) == 1


def test_ontario_goes_on_after_a_stop(crawl, records, server):
    OntarioLobbying(server)
    assert crawl("lob/on", "2024-03-20", "2024-03-23", max_requests=7).status == "stopped"
    found = records(crawl("lob/on", "2024-03-20", "2024-03-23"))
    assert [found[f"CL-{number}"]["subjects"] for number in range(4)] == [[f"On CL-{number}"] for number in range(4)]


def test_ontario_never_stores_the_wrong_registration(crawl, project, server):
    OntarioLobbying(server).always_opens = "CL-7"
    outcome = crawl("lob/on", "2024-03-23")
    assert outcome.is_failure and "asked for the registration CL-0, and was given CL-7" in str(outcome)
    assert project.rids(outcome, "registration") == []
