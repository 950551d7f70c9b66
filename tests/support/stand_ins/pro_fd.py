from support.hosts import File
from support.stand_ins import Expected
from support.stand_ins.saved_rows import rows_of

URL = "https://canadabuys.canada.ca/opendata/pub/"
ROBOTS = "User-agent: Googlebot\nUser-agent: Bingbot\nAllow: /\n\nUser-agent: *\nDisallow: /\n"
METHOD = "procurementMethod-methodeApprovisionnement-eng"


def serve(hosts, shared):
    hosts.robots(URL, ROBOTS)
    tenders = shared / "sources/pro_fd/newTenderNotice-nouvelAvisAppelOffres.csv"
    awards = shared / "sources/pro_fd/awardNotice_4rows.csv"
    hosts[URL + tenders.name] = hosts[URL + "tenderNoticeComplete-avisAppelOffresComplet.csv"] = File(
        tenders.read_bytes()
    )
    hosts[URL + "awardNoticeComplete-avisAttributionComplet.csv"] = File(awards.read_bytes())
    rows = [
        (kind, row["title-titre-eng"].strip(), row[METHOD].startswith("Competitive") or None)
        for kind, file in (("award", awards), ("notice", tenders))
        for row in rows_of(file)
    ]
    query = "SELECT kind, title, is_competitive FROM contracts ORDER BY ALL"
    return Expected(21, query, sorted(rows, key=lambda row: row[:2]))
