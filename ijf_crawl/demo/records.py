"""The invented records of the demo's lobbying registry and contracts file, before and after they are tampered with."""

import random
from datetime import date, timedelta
from typing import NamedTuple

FIRST_DAY = date(2024, 1, 1)
COMPANY = "Make-Believe Data Systems Inc."

_TALL_TALES, _CLOUDS, _MIRAGES = "Department of Tall Tales", "Ministère des Nuages", "Régie des Mirages"
_FIRM, _LOBBYIST = "Smoke & Mirrors Public Affairs Ltd.", "Avery Madeup"
_DEPUTY = f"Jordan Notreal, Deputy Minister, {_TALL_TALES}"


class Filing(NamedTuple):
    number: str
    kind: str
    posted: date
    client: str
    firm: str
    lobbyist: str
    institution: str
    lobbied: str
    subject: str


class Contract(NamedTuple):
    number: str
    awarded: date
    buyer: str
    supplier: str
    title: str
    method: str
    value: str


def _filing(number: int, posted: str, subject: str, lobbied: str = "", client: str = COMPANY) -> Filing:
    kind, day = "communication" if lobbied else "registration", date.fromisoformat(posted)
    return Filing(f"L-{number}", kind, day, client, _FIRM, _LOBBYIST, _TALL_TALES, lobbied or _TALL_TALES, subject)


def _contract(number: int, awarded: str, supplier: str, title: str, method: str, value: str) -> Contract:
    return Contract(f"C-{number}", date.fromisoformat(awarded), _TALL_TALES, supplier, title, method, value)


WITHDRAWN = _filing(1004, "2025-03-04", "Buying the permit system without a competition", _DEPUTY)
EDITED = _contract(2003, "2025-03-13", "MAKE-BELIEVE DATA SYSTEMS INC", "Permit system", "Sole source", "$240,000.00")
EDITED_VALUE = "$2,400,000.00"

_OF_THE_STORY = [
    _filing(1001, "2024-05-06", "Modernizing permits"),
    _filing(1002, "2024-09-17", "Modernizing permits", f"Noémie Inventé, Director, {_TALL_TALES}"),
    _filing(1003, "2025-01-21", "Budget for digital services", _DEPUTY, "Make-Believe Data Systems Incorporated"),
    WITHDRAWN,
]
_CONTRACTS_OF_THE_STORY = [
    _contract(2001, "2024-02-12", "Make Believe Data Systems Inc", "Help desk software", "Competitive", "$38,500.00"),
    _contract(2002, "2024-11-04", EDITED.supplier, "Study of permit systems", "Sole source", "$74,900.00"),
    EDITED,
    _contract(2004, "2025-06-02", EDITED.supplier, "Training on the permit system", "Sole source", "$186,000.00"),
    # The rules leave this name to a person's judgement.
    _contract(2005, "2025-04-22", "Make-Believe Data Ltd.", "Hosting of permit records", "Sole source", "$92,000.00"),
]
#: As the registry spells each, as the contracts file does, what it lobbies on, and what it sells.
_OTHER_COMPANIES = [
    ("Société des Traversiers Fictifs Ltée", "SOCIETE DES TRAVERSIERS FICTIFS LTEE", "Transport", "Ferry service"),
    ("Pretend Pipelines Ltd.", "Pretend Pipelines Limited", "Energy", "Inspection of water mains"),
    ("Télécom Nulle-Part Inc.", "TELECOM NULLE PART INC.", "Télécommunications", "Téléphonie mobile"),
    ("Unreal Paving & Sons Ltd.", "Unreal Paving and Sons Ltd", "Infrastructure", "Road repairs"),
]


def filings(is_tampered: bool) -> list[Filing]:
    dice, found = random.Random(1), [each for each in _OF_THE_STORY if not (is_tampered and each == WITHDRAWN)]
    for number, (client, _, subject, _) in enumerate(_OTHER_COMPANIES * 3, 1101):
        body = dice.choice((_TALL_TALES, _CLOUDS, _MIRAGES))
        lobbyist = dice.choice(("Élodie Fictif-Côté", "Benoît Duchimère"))
        found.append(Filing(f"L-{number}", "registration", _day(dice), client, _FIRM, lobbyist, body, body, subject))
    return sorted(found, key=lambda each: each.posted)


def contracts(is_tampered: bool) -> list[Contract]:
    dice, edited = random.Random(2), EDITED._replace(value=EDITED_VALUE)
    found = [edited if is_tampered and each == EDITED else each for each in _CONTRACTS_OF_THE_STORY]
    for number, (_, supplier, _, title) in enumerate(_OTHER_COMPANIES * 5, 2101):
        buyer, value = dice.choice((_TALL_TALES, _CLOUDS, _MIRAGES)), f"${dice.randrange(12_000, 300_000, 50):,}.00"
        found.append(Contract(f"C-{number}", _day(dice), buyer, supplier, title, "Competitive", value))
    return sorted(found, key=lambda each: each.awarded)


def _day(dice: random.Random) -> date:
    return FIRST_DAY + timedelta(dice.randrange(540))
