"""Invented contracts in the layout of the federal proactive disclosure."""

import csv
import random
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path

_SYLLABLES = [
    consonant + vowel for consonant in "bcdfghjklmnprstvz" for vowel in ("a", "e", "i", "o", "ou", "an", "er")
]
_TRADES = ("Construction", "Consulting Group", "Marine Services", "Technologies", "Paving", "et Fils", "Systems Canada")
_FORMS = ("Inc.", "Ltd.", "Ltée", "Limited", "")


def supplier(number: int) -> str:
    """Each three numbers in a row are spellings of one company."""
    rng = random.Random(number // 3)
    words = ["".join(rng.choices(_SYLLABLES, k=rng.randint(2, 3))).title() for _ in range(rng.randint(1, 2))]
    return " ".join([*words, rng.choice(_TRADES), _FORMS[number % len(_FORMS)]]).strip()


def distinct_suppliers(count: int) -> list[str]:
    """In the shapes that real vendors have, some of them near one another. A longer list begins with a shorter."""
    rng = random.Random(0)
    words = ["".join(rng.choices(_SYLLABLES, k=rng.randint(2, 3))).title() for _ in range(100_000)]

    def company() -> str:
        parts = [*rng.choices(words, k=rng.randint(1, 2)), rng.choice(_TRADES), rng.choice(_FORMS)]
        return " ".join(parts).strip()

    def numbered() -> str:
        return f"{rng.randrange(10**6, 10**7)} {rng.choice(('Ontario', 'Canada', 'Québec', 'Alberta'))} Inc."

    shapes: dict[Callable[[], str], int] = {
        company: 70,
        lambda: company().upper(): 10,
        lambda: f"{rng.choice(words)}, {rng.choice(('Ann', 'Marc', 'Hélène', 'David'))}": 7,
        numbered: 5,
        lambda: f"{numbered()} o/a {company()}": 3,
        lambda: f"{company()} (Ottawa)": 2,
        lambda: f"{(word := rng.choice(words))} Paving Ltd. / Pavage {word} Ltée": 2,
        lambda: f"{company()} and {company()}, in joint venture": 1,
    }
    weighted = [shape for shape, share in shapes.items() for _ in range(share)]
    names: dict[str, None] = {}
    while len(names) < count:
        names[rng.choice(weighted)()] = None
    return list(names)


def write(path: Path, numbers: range, suppliers: range) -> None:
    """Every fifth row amends the one before it."""
    names = [supplier(number) for number in suppliers]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "buyer", "supplier", "title", "procurement_id", "instrument", "period", "day", "amount"])
        for number in numbers:
            is_amendment = number % 5 == 4
            first = number - is_amendment
            office, name = first % 97, names[(first - first // 5) % len(names)]
            kind, period = ("amendment", "Q2") if is_amendment else ("contract", "Q1")
            day = date(2010, 1, 1) + timedelta(first % 5000)
            row = [f"d{office}/C-{number}", f"Department {office}", name, f"Work {first}", f"P{first}", kind, period]
            writer.writerow([*row, day, f"{10000 + number % 9973}.50"])
