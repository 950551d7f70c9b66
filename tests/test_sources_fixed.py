"""What the bundled crawlers do with the awkward cases of their sites, and with what earlier crawlers stored."""

import json
import shutil
import zipfile
from datetime import date

import dagster as dg
import pytest
from support.project import CHECKOUT
from support.server import Reply
from support.sources import BUNDLED, FederalLobbying, OrdersInCouncil, fixture_of, serve_fixture

from ijf_crawl import api
from ijf_crawl.engine.plan import local_now
from ijf_crawl.history.days import days_of
from ijf_crawl.loading.loader import describe
from ijf_crawl.loading.sources import find
from ijf_crawl.orchestration import calendar
from ijf_crawl.orchestration.project import definitions

EVENTS = "SELECT rid, change, [each.field FOR each IN differences] FROM record_changes ORDER BY changed_at, rid"
WEEKS = {5: "hebdo_20240304_20240310.json", 12: "hebdo_20240311_20240317.json", 26: "hebdo_20240325_20240331.json"}


@pytest.fixture
def crawl(project, server):
    return lambda source, *days, **options: project.crawl(*days, source=source, stand_in=server.url, **options)


def override(project, source, file, old, new):
    """Puts a copy of a bundled crawler in its place, edited to behave as an earlier one did."""
    shutil.copytree(CHECKOUT / "crawlers" / source, project.crawlers / source)
    code = (project.crawlers / source / file).read_text(encoding="utf-8")
    assert old in code
    (project.crawlers / source / file).write_text(code.replace(old, new), encoding="utf-8")


def test_every_source_declares_its_licence(project, pipe):
    assert pipe("list").out.count("Licence: ") == len(BUNDLED)
    ((description, evidence, licence),) = project.sql(
        "SELECT description, evidence, licence FROM stored.crawlers WHERE db = 'pro' AND s = 'qc'"
    )
    assert description.startswith("Québec's") and evidence.startswith("tested") and licence.startswith("CC BY 4.0")


def test_an_empty_attachment_is_stored_and_marked_until_it_is_filled(crawl, project, server, shared):
    site = OrdersInCouncil(server, shared / "sources/apt_fd")
    empty = json.loads((site.folder / "attachment_47832_empty.json").read_bytes())["attachmentHtml"]
    server.routes["/attachment.php"] = f"<html><body><main>{empty}</main></body></html>"
    outcome = crawl("apt/fd", "2025-05-13")
    assert outcome.is_complete and len(project.rids(outcome, "attachment")) == 2
    assert project.sql("SELECT list_sort(json_keys(empty_attachments)) = list_sort(attachments) FROM apt_fd") == [
        (True,)
    ]
    server.routes["/attachment.php"] = site.attachment
    assert crawl("apt/fd", "2025-05-13").is_complete
    assert project.sql("SELECT empty_attachments FROM apt_fd") == [(None,)]
    for wrong in ("<main></main>", f"<main>{empty}PC Number: 1999-0001</main>"):
        server.routes["/attachment.php"] = wrong
        assert crawl("apt/fd", "2025-05-13", fresh=True).is_failure
    apt = describe(find("apt/fd"))
    assert calendar.sweep(apt.settings, apt.earliest, date(2025, 6, 20), None) == (date(2025, 4, 29), date(2025, 5, 28))
    assert not apt.field_types["subject"]["required"]


def serve_releases(server, by_day):
    files = [{"name": WEEKS[day], "url": f"https://www.donneesquebec.ca/{WEEKS[day]}"} for day in by_day]
    server.routes = {"/recherche/*": {"success": True, "result": {"resources": files}}}
    for day, release in by_day.items():
        server.routes[f"/{WEEKS[day]}"] = {"releases": [release | {"id": str(day), "date": f"2024-03-{day:02}"}]}


@pytest.mark.parametrize("crawls", [[(5, 5), (12, 12), (26, 26), (12, 12)], [(26, 26), (5, 12)]])
def test_seao_releases_merge_in_any_order_of_crawls(crawl, project, server, shared, crawls):
    releases = json.loads((shared / "sources/pro_qc/seao_releases.json").read_bytes())["releases"]
    (real,) = (release for release in releases if release.get("awards"))
    bare, first = {"ocid": real["ocid"], "tag": ["contract"]}, real["awards"][0]["id"]
    second = {"id": "second", "value": {"amount": 5}, "suppliers": [{"name": "A"}, {"name": "B"}]}
    updates = [{"id": "second", "status": "cancelled"}, {"id": first, "value": None}]
    serve_releases(server, {5: real, 12: bare | {"awards": [second]}, 26: bare | {"awards": updates}})
    for days in crawls:
        assert crawl("pro/qc", *(f"2024-03-{day:02}" for day in days)).is_complete
    ((buyer, awards),) = project.sql("SELECT buyer, awards FROM pro_qc")
    assert buyer == "Santé Québec Chaudière-Appalaches"
    assert [(each["supplier"], float(each["amount"]), each["status"]) for each in json.loads(awards)] == [
        ("Spectrum Dynamics Medical, Inc", 2950388, "active"),
        ("A", 5, "cancelled"),
        ("B", 5, "cancelled"),
    ]
    changed = [fields for _, change, fields in project.sql(EVENTS) if change == "changed"]
    assert changed == [["awards", "release"]] * (len(set(crawls)) - 1)


def test_a_seao_award_that_was_stored_without_its_id_is_neither_changed_nor_erased(crawl, project, server):
    bare = {"ocid": "o", "tag": []}
    awarded = bare | {"awards": [{"id": "1", "value": {"amount": 2950388}, "suppliers": [{"name": "S"}]}]}
    serve_releases(server, {5: awarded, 12: awarded, 26: bare})
    override(project, "pro/qc", "__init__.py", '"id": award.get("id"),', "")
    assert crawl("pro/qc", "2024-03-05").is_complete
    shutil.rmtree(project.crawlers / "pro")
    assert all(crawl("pro/qc", f"2024-03-{day:02}").is_complete for day in WEEKS)
    assert project.sql(EVENTS) == [("o", "added", None), *[("o", "changed", ["release"])] * 2]
    assert project.sql("SELECT supplier, amount FROM contracts WHERE kind = 'award'") == [("S", 2950388)]


def test_seao_hist_covers_only_the_days_that_have_a_file(crawl, project, server):
    serve_releases(server, {day: {"ocid": "o", "tag": []} for day in WEEKS})
    with_file = [date(2024, 3, day) for day in (*range(4, 18), *range(25, 32))]
    outcome = crawl("pro/qc", hist=True)
    assert (
        outcome.is_complete and [day for day, state in days_of([outcome.row]).items() if state.is_complete] == with_file
    )
    assert [day for (day,) in project.sql("SELECT day FROM coverage WHERE status = 'complete' ORDER BY 1")] == with_file
    defs, tag = definitions(), "dagster/asset_partition_range"
    config = {"stand_in": server.url, "rps": 0.0, "no_text": True, "mode": "hist"}
    result = dg.materialize(
        [asset for asset in defs.assets if isinstance(asset, dg.AssetsDefinition)],
        selection=dg.AssetSelection.assets(["pro", "qc", "pages"]),
        resources=defs.resources,
        tags={f"{tag}_start": "2024-03-17", f"{tag}_end": "2024-03-25"},
        run_config={"ops": {"pro__qc__pages": {"config": config}}},
        raise_on_error=False,
    )
    assert {event.partition for event in result.get_asset_materialization_events()} == {"2024-03-17", "2024-03-25"}
    assert "no data for 18 to 24 March 2024" in str(result.get_step_failure_events()[0].step_failure_data.error)


def test_canadabuys_does_not_cover_yesterday_with_files_that_may_lack_it(crawl, server):
    serve_fixture(server, fixture_of("pro/fd"))
    crawler = describe(find("pro/fd"))
    today = local_now(crawler).date()
    covered = crawl("pro/fd", hist=True).covered_through
    # Midnight may pass during the crawl.
    assert 2 in {(day - covered).days for day in (today, local_now(crawler).date())}
    assert (today - calendar.due(crawler.settings, crawler.earliest, today, {})[0][1]).days == 2


def test_ontario_names_all_four_kinds_of_target(crawl, project, server, shared):
    fixture = fixture_of("lob/on")
    serve_fixture(server, fixture)
    route, real = server.routes["/*"], (shared / "sources/lob_on/consultant_fragments.html").read_text(encoding="utf-8")
    targets = real[real.index("<table") :].replace("_lblRegistrationNumberValue", "")
    targets += '<table><td id="a_cellAgenciesItems">An Agency<br/></td><td id="a_cellMinistriesItems">-</td></table>'
    consultant = (fixture.folder / "consultant.html").read_bytes()

    def with_real_targets(hit):
        reply = route(hit)
        page = consultant.decode().replace("_cellMinistriesItems", "") + targets
        return Reply(page) if reply.body == consultant else reply

    server.routes["/*"] = with_real_targets
    assert crawl("lob/on", fixture.first_day, fixture.last_day).is_complete
    ministry = "Ministry of Transportation"
    lobbied = [
        "Office of the Minister of Transportation",
        ministry,
        "Office of the Member for Niagara West",
        "An Agency",
    ]
    assert ([ministry], lobbied) in project.sql("SELECT institutions, lobbied FROM lobbying")


def zipped(project, **tables):
    with zipfile.ZipFile(file := project.folder / "download.zip", "w") as archive:
        for name, lines in tables.items():
            archive.writestr(zipfile.ZipInfo(f"{name}Export.csv"), "\r\n".join(lines).encode("cp1252"))
    return file


def registrations(project, ends="null", **others):
    header = "REG_ID_ENR,CLIENT_ORG_CORP_NUM,EN_CLIENT_ORG_CORP_NM_AN,END_DATE_FIN,POSTED_DATE_PUBLICATION"
    rows = [f"{number},05,Client {number},{ends},2024-03-05" for number in range(4)]
    return project.crawl(source="lob/fd", file=zipped(project, Registration_Primary=[header, *rows], **others))


def test_a_federal_registration_is_one_record_and_only_true_events_follow(crawl, project, server):
    site = FederalLobbying(server, {"2024-03-05": 3})
    institutions = {"Registration_GovernmentInst": ["REG_ID_ENR,INSTITUTION", "0,Finance", "0,Défense"]}
    assert crawl("lob/fd", "2024-03-05").is_complete and registrations(project).is_complete
    assert registrations(project, **institutions).is_complete and crawl("lob/fd", "2024-03-05").is_complete
    assert project.sql(EVENTS) == [(f"05-{number}", "added", None) for number in range(4)]
    assert project.sql("FROM page_changes") == []
    assert project.sql("SELECT client, lobbied, details IS NULL FROM lob_fd WHERE rid = '05-0'") == [
        ("Client 0", ["Défense", "Finance"], False)
    ]
    site.counts["2024-03-05"] = 2
    assert crawl("lob/fd", "2024-03-05").is_complete and registrations(project, "2024-04-01").is_complete
    assert crawl("lob/fd", "2024-03-05").is_complete
    changed = [(f"05-{number}", "changed", ["ends"]) for number in range(4)]
    assert project.sql(EVENTS)[4:] == [("05-2", "missing", None), *changed, ("05-2", "removed", None)]


def test_registrations_stored_under_their_former_ids_are_found_and_counted_once(project):
    override(project, "lob/fd", "bulk.py", "client.isdecimal()", "False")
    assert registrations(project).is_complete
    shutil.rmtree(project.crawlers / "lob")
    assert registrations(project).is_complete
    assert project.sql(EVENTS) == [(f"05-{number}", "added", None) for number in range(4)]
    assert project.sql("SELECT rid FROM lobbying ORDER BY 1") == [(f"05-{number}",) for number in range(4)]
    assert project.sql("SELECT rid FROM records WHERE 'registration/1' IN former_rids") == [("05-1",)]
    outcomes = api.reparse("lob/fd")
    assert [(each.status, each.corrected_records, each.lost_records) for each in outcomes] == [
        ("complete", 4, 0),
        ("complete", 0, 0),
    ]
    assert project.sql("SELECT rid FROM lob_fd ORDER BY 1") == [(f"05-{number}",) for number in range(4)]
    assert [change for _, change, _ in project.sql(EVENTS)] == ["added"] * 4


def test_a_federal_communication_says_who_was_lobbied_and_about_what(project):
    officials = "DPOH_LAST_NM_TCPD,DPOH_FIRST_NM_PRENOM_TCPD,DPOH_TITLE_TITRE_TCPD,OTHER_INSTITUTION_AUTRE,INSTITUTION"
    file = zipped(
        project,
        Communication_Primary=["COMLOG_ID,EN_CLIENT_ORG_CORP_NM_AN,POSTED_DATE_PUBLICATION", "7,A,2024-03-05", "8,B,"],
        Communication_Dpoh=[f"COMLOG_ID,{officials}", "7,Côté,Zoé,Minister,null,Finance", "7,Roe,Al,null,Board,Other"],
        Communication_SubjectMatters=["COMLOG_ID,SUBJECT_CODE_OBJET,CUSTOM_SUBJ_OBJET_PERSO", "7,S1,null", "7,S2,Bees"],
        Codes_SubjectMatterTypes=["SUBJECT_CODE_OBJET,SMT_EN_DESC", "S1,Energy", "S2,Other"],
    )
    assert project.crawl(source="lob/fd", file=file).is_complete
    assert project.sql("SELECT subjects, institutions, lobbied FROM lobbying ORDER BY rid") == [
        (["Bees", "Energy"], ["Board", "Finance"], ["Al Roe, Board", "Zoé Côté, Minister, Finance"]),
        ([], [], []),
    ]


def test_a_report_that_another_amends_is_marked_as_replaced(project):
    header = "COMLOG_ID,PREV_COMLOG_ID_PRECEDNT,EN_CLIENT_ORG_CORP_NM_AN,POSTED_DATE_PUBLICATION"
    file = zipped(project, Communication_Primary=[header, "7,null,A,", "8,7,A,", "9,9,A,"])
    assert project.crawl(source="lob/fd", file=file).is_complete
    assert project.sql("SELECT is_replaced FROM lobbying ORDER BY rid") == [(True,), (False,), (False,)]


@pytest.mark.parametrize("source", ["lob/sk", "pro/qc"])
def test_a_page_in_place_of_json_is_quoted(project, server, source):
    server.routes["/*"] = "<p>Back soon</p>"
    assert "is not JSON. It begins '<p>Back soon" in str(project.crawl(source=source, stand_in=server.url))
