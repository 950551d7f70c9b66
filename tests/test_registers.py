"""Whole files on their second day: records that are renumbered, expire or move are no takedowns."""

import gzip
from datetime import date

from support.project import CHECKOUT
from support.stand_ins import cor_fd, pro_ts
from support.stand_ins.lob_to import CONSULTANT, IN_HOUSE, document, zipped

from ijf_crawl.protocol import contacts

EVENTS = "SELECT change, rid FROM record_changes WHERE change <> 'added' ORDER BY ALL"


def imported(project, source, files, **options):
    for name, body in files.items():
        (project.folder / name).write_bytes(body if isinstance(body, bytes) else body.encode())
    return project.crawl(source=source, file=[project.folder / name for name in files], **options)


def test_contacts_go_and_numbers_of_documents_stay():
    text = "Ask a.b@c-d.example.org, (416) 555-0100 or 1-800-555-0100 about 3907-123-4567 and 4530978523."
    assert contacts.removed(text) == "Ask [contact], [contact] or [contact] about 3907-123-4567 and 4530978523."


def test_real_solicitations_keep_their_ids_when_the_city_drops_its_prefix(project, shared):
    listed = []
    for day in ("2025-11-30", "2026-01-09"):
        folder = shared / "editions/toronto" / day
        listed.append(pro_ts.solicitations(gzip.decompress((folder / "solicitations.csv.gz").read_bytes())))
        outcome = project.crawl(source="pro/ts", file=sorted(folder.iterdir()), as_of=day, accept_removals=True)
        assert (outcome.is_complete, outcome.records) == (True, len(listed[-1]))
    missing = project.sql("SELECT count(*) FROM record_changes WHERE change = 'missing'")
    # The one that has no number is followed through the repair of its encoding.
    assert missing == [(len(listed[0] - listed[1]) - 1,)]
    assert project.sql("FROM record_changes WHERE changed_at > '2026-01-01' AND differences[-1].field = 'wards'") == []
    assert project.sql("SELECT count(*), count(amount_to_sum) FROM contracts") == [(len(listed[0] | listed[1]) - 1, 0)]
    assert project.sql(r"FROM records WHERE regexp_matches(fields::VARCHAR, '\w@\w|416-555')") == []


def test_requests_that_are_dropped_after_two_years_are_no_takedown_and_recent_ones_are(project, shared):
    saved = (shared / "sources/ati_fd/mirror_repeated_numbers.csv").read_text(encoding="utf-8")
    header = saved.partition("\n")[0]
    months = [date(2023, 1 + n % 12, 1) for n in range(60)]
    recent = [
        f"dia,R-{n},{day.year},{day.month},Topic {n},Sujet,DA,{n},NA,NA,1,Dia | Mai,NA" for n, day in enumerate(months)
    ]

    def edition(day, lines):
        return imported(project, "ati/fd", {"ati.csv": "\n".join(lines)}, as_of=day)

    assert edition("2024-01-05", [saved.rstrip(), *recent]).records == 24 + 60
    # January 2023 is two years old too. R-1 is of February, and was still due when it went.
    kept = [row for row, day in zip(recent, months, strict=True) if day.month > 1 and ",R-1," not in row]
    assert edition("2025-01-05", [header, *kept]).is_complete
    assert edition("2025-02-05", [header, *kept]).is_complete
    assert edition("2025-02-06", [header, *kept[:4]]).is_wave
    assert project.sql(EVENTS) == [("missing", "dia/R-1/2023-02"), ("removed", "dia/R-1/2023-02")]
    query = "SELECT year, disposition, pages, comments FROM ati_fd WHERE number IN ('A-2020-00187', 'A-2021-00073')"
    assert sorted(project.sql(query), key=str) == [
        (2021, "No records exist", 0, None),
        (2022, "Disclosed in part", 226, None),
        (2022, "Disclosed in part", None, None),
    ]


def test_a_corporation_that_moves_between_files_is_no_takedown(project, shared):
    real = (shared / "sources/cor_fd/quoted_in_tests_transcribed.csv").read_text(encoding="utf-8")
    header, first, second = real.splitlines()
    sample = CHECKOUT / "crawlers/cor/fd/fixtures/sample"
    others = {f"corporations-{name}-en.csv": (sample / f"{name}.csv").read_text() for name in cor_fd.OTHERS}
    active, dissolved = "corporations-active-cbca-en.csv", "corporations-inactive-or-dissolved-cbca-en.csv"
    for files in ({active: real}, others, others | {active: real}):
        assert imported(project, "cor/fd", files, as_of=date.today()).is_complete
    assert "1 of the 4 files" in str(imported(project, "cor/fd", {active: f"{header}\n{first}\n"}))
    assert project.sql(EVENTS) == []
    # One is dissolved, and the one that was dissolved before is gone.
    others[dissolved] = f"{header}\n{second.replace('Active', 'Dissolved')}\n"
    assert imported(project, "cor/fd", others | {active: f"{header}\n{first}\n"}).is_complete
    assert project.sql(EVENTS) == [("changed", "8284083"), ("missing", "1000003")]
    assert project.sql("SELECT unnest(differences).field FROM record_changes") == [("status",)]
    assert project.sql("FROM records WHERE fields::VARCHAR SIMILAR TO '.*(Tolvane|9Z1).*'") == []


def test_a_registration_that_closes_is_no_takedown_and_a_superseded_one_counts_once(project):
    superseded = CONSULTANT.replace("<Status>Active", "<Status>Superseded").replace("2024-03-01", "2024-02-01")
    closed, third = CONSULTANT.replace("<Status>Active", "<Status>Closed"), IN_HOUSE.replace("SM10002", "SM20003")
    first = imported(project, "lob/to", {"a.zip": zipped(active=[superseded, CONSULTANT, third], closed=[IN_HOUSE])})
    assert (first.is_complete, first.records) == (True, 6)
    counted = "SELECT kind, count(*) FROM lobbying WHERE NOT is_replaced GROUP BY kind ORDER BY kind"
    assert project.sql(counted) == [("communication", 1), ("registration", 3)]
    assert imported(project, "lob/to", {"lobbyactivity-active.xml": document([third])}).is_complete
    assert "only one of" in str(imported(project, "lob/to", {"b.zip": zipped(active=[third])}))
    both = {
        "lobbyactivity-active.xml": document([third]),
        "lobbyactivity-closed.xml": document([superseded, closed, IN_HOUSE]),
    }
    assert imported(project, "lob/to", both).is_complete
    assert project.sql(EVENTS) == [("changed", "SM10001")]
    assert imported(project, "lob/to", {"c.zip": zipped(active=[third], closed=[superseded, closed])}).is_complete
    assert project.sql(EVENTS) == [("changed", "SM10001"), ("missing", "SM10002")]
    assert project.sql("FROM records WHERE fields::VARCHAR SIMILAR TO '.*(555|Invented Lane|@).*'") == []
