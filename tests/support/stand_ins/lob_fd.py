"""Cloudflare challenges all but a browser. No zip is saved: these are assembled around real reports and officials."""

import csv
import io

from support.hosts import CHALLENGE, for_people
from support.sources import zip_of
from support.stand_ins import Expected

SITE = "https://lobbycanada.gc.ca"
CODES = [["SUBJECT_CODE_OBJET", "SMT_EN_DESC"], ["SMT-8", "Energy"], ["SMT-17", "Health"]]
PRIMARY = ["CLIENT_ORG_CORP_NUM", "EN_CLIENT_ORG_CORP_NM_AN", "POSTED_DATE_PUBLICATION"]
OFFICIAL = ["DPOH_FIRST_NM_PRENOM_TCPD", "DPOH_LAST_NM_TCPD", "DPOH_TITLE_TITRE_TCPD", "INSTITUTION"]


def serve(hosts, shared):
    with (shared / "sources/lob_fd/officials_transcribed.csv").open(encoding="utf-8", newline="") as file:
        pairs = list(csv.DictReader(file))
    reports = {row["comlogId"]: row for row in pairs}
    communications = _zip(
        Communication_Primary=[
            ["COMLOG_ID", *PRIMARY, "COMM_DATE", "PREV_COMLOG_ID_PRECEDNT"],
            *([number, 1, row["org"], row["date"], row["date"], "null"] for number, row in reports.items()),
        ],
        Communication_DPOH=[
            ["COMLOG_ID", *OFFICIAL],
            *([row["comlogId"], *row["name"].split(" ", 1), row["title"], row["institution"]] for row in pairs),
        ],
        Communication_SubjectMatters=[["COMLOG_ID", "SUBJECT_CODE_OBJET"], [1, "SMT-8"]],
        Communication_SubjectMatterDetails=[
            ["COMLOG_ID", "SUBJECT_CODE_OBJET", "DESCRIPTION"],
            *([number, "SMT-8, SMT-17", "An invented\r\ndescription"] for number in reports),
        ],
    )
    registrations = _zip(
        Registration_Primary=[["REG_ID_ENR", *PRIMARY], [9, 11, "Érablière Imaginaire Ltée", "2026-08-20"]],
        Registration_GovernmentInst=[["REG_ID_ENR", "INSTITUTION"], [9, "Ministry of Fog"]],
        Registration_SubjectMatters=[["REG_ID_ENR", "SUBJECT_CODE_OBJET"], [1, "SMT-8"]],
        Registration_SubjectMatterDetails=[
            ["REG_ID_ENR", "DESCRIPTION", "ASSOC_SUBJECT_CODES_OBJET"],
            [9, "Syrup", "SMT-17, SMT-8"],
        ],
    )
    hosts[f"{SITE}/*"] = CHALLENGE
    hosts[f"{SITE}/media/mqbbmaqk/communications_ocl_cal.zip"] = for_people(communications)
    hosts[f"{SITE}/media/zwcjycef/registrations_enregistrements_ocl_cal.zip"] = for_people(registrations)
    query = "SELECT kind, subjects, sum(len(lobbied)) FROM lobbying WHERE s = 'fd' GROUP BY ALL ORDER BY 1"
    rows = [("communication", ["Energy", "Health"], len(pairs)), ("registration", ["Energy", "Health"], 1)]
    return Expected(len(reports) + 1, query, rows)


def _zip(**tables):
    files = {}
    for name, rows in (tables | {"Codes_SubjectMatterTypes": CODES}).items():
        csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(rows)
        files[f"{name}Export.csv"] = text.getvalue().encode("cp1252")
    return zip_of(files)
