"""The fictional registry itself: a real HTTP server whose records follow from their dates."""

import os
import random
from contextlib import AbstractContextManager
from datetime import date, timedelta
from functools import lru_cache
from html import escape
from urllib.parse import parse_qsl, urlsplit

from ijf_crawl.demo import loopback

OPENED = date(2024, 1, 1)
PAGE_SIZE = 10
#: Set it to a day, and the registry edits that day's first record and withdraws its second.
TAMPERED_DAY = "IJF_DEMO_TAMPERED_DAY"

_GIVEN = ("Élodie", "François", "Noémie", "Benoît", "Maëlle", "Jérôme", "Avery", "Jordan")
_FAMILY = ("Fictif-Côté", "Inventé", "L’Imaginaire", "Duchimère", "Madeup", "Notreal")
_CLIENTS = (
    "Érablière du Lac-Imaginaire Ltée",
    "Société des Traversiers Fictifs",
    "Make-Believe Mining & Sons Inc.",
    "Coopérative Forêt-Chimère",
    "Pretend Pipelines Ltd.",
    "Télécom Nulle-Part Inc.",
)
_INSTITUTIONS = ("Ministère des Nuages", "Department of Tall Tales", "Régie des Mirages")
_SUBJECTS = ("Énergie", "Fisheries", "Santé", "Taxation", "Télécommunications", "Transport")


@lru_cache(maxsize=4096)
def _registrations(day: date, is_tampered: bool) -> list[dict[str, str]]:
    dice = random.Random(day.toordinal())
    found = [
        {
            "id": f"DEMO-{day:%Y%m%d}-{number + 1}",
            "posted": day.isoformat(),
            "lobbyist": f"{dice.choice(_GIVEN)} {dice.choice(_FAMILY)}",
            "client": dice.choice(_CLIENTS),
            "institution": dice.choice(_INSTITUTIONS),
            "subject": dice.choice(_SUBJECTS),
        }
        for number in range(dice.randint(2, 4) if day.weekday() < 5 else 0)
    ]
    return [found[0] | {"subject": "Défense"}, *found[2:]] if is_tampered and found else found


def registrations(first: date, last: date) -> list[dict[str, str]]:
    first, last = max(first, OPENED), min(last, date.today())
    days = (first + timedelta(offset) for offset in range((last - first).days + 1))
    tampered = os.environ.get(TAMPERED_DAY)
    return [record for day in days for record in _registrations(day, day.isoformat() == tampered)]


def _page(title: str, body: str) -> str:
    return (
        f'<!doctype html><html lang="en"><head><title>{title} | Fictional Lobbying Registry</title>'
        '<meta name="description" content="Demonstration data. Every name is invented."></head>'
        f"<body><header>FICTIONAL DATA</header><main><h1>{title}</h1>{body}</main></body></html>"
    )


def _search(query: dict[str, str]) -> str:
    found = registrations(date.fromisoformat(query["from"]), date.fromisoformat(query["to"]))
    start = (int(query["page"]) - 1) * PAGE_SIZE
    rows = "".join(
        f'<tr><td><a href="/registration/{record["id"]}">{record["id"]}</a></td>'
        f'<td class="client">{escape(record["client"])}</td><td><time>{record["posted"]}</time></td></tr>'
        for record in found[start : start + PAGE_SIZE]
    )
    table = f'<table id="results"><tbody>{rows}</tbody></table>' if rows else "<p>Nothing to show.</p>"
    return _page("Search", f'<p id="count">{len(found)} registrations</p>{table}')


def _registration(number: str) -> str:
    day = date.fromisoformat(number.split("-")[1])
    record = {record["id"]: record for record in registrations(day, day)}[number]
    marked = {name: f'<span id="{name}">{escape(value)}</span>' for name, value in record.items()}
    story = (
        "<p>{lobbyist} registered on {posted} to lobby the {institution} for {client}.</p>"
        "<p>The subject is {subject}. This registration is invented, as is everyone in it.</p>"
    )
    return _page(f"Registration {number}", f"<article>{story.format(**marked)}</article>")


def _page_at(target: str) -> str:
    url = urlsplit(target)
    if url.path == "/search":
        return _search(dict(parse_qsl(url.query)))
    return _registration(url.path.removeprefix("/registration/"))


def serve() -> AbstractContextManager[str]:
    return loopback.serving(_page_at)
