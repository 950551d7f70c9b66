"""Says which shared field a heading, in English or French, stands for.

A heading fits a field only if all of its words do, so `Supplier Name` is the supplier and `Supplier Address` is not.
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from ijf_crawl.protocol import values


class Meaning(NamedTuple):
    #: Words that name the field, the surest first. `name` stands for a heading that says no more than that.
    nouns: str
    #: Words that may stand beside them.
    others: str = ""


_CONTRACT = "contract contrat award awarded attribution adjudication octroi octroye solicitation tender procurement po"
_GRANT = "grant subvention agreement entente accord funding financement aide financiere project projet award awarded"
_GIFT = "contribution donation don gift received recu reception"
_SUM = "total totale totaux amount montant value valeur somme cost cout"
_OF_A_SUM = "approved approuve accorde paid paye verse payment paiement net dollar"
_BODY = (
    "ministry ministere department departement organization organisation organisme org agency division entity entite"
)
_OF_A_BODY = "owner title public government"
_SUPPLIER = Meaning(
    "supplier fournisseur vendor contractor adjudicataire contractant entrepreneur winner payee bidder proponent "
    "soumissionnaire company entreprise",
    "successful winning awarded retenu business",
)
_PERSON = Meaning(
    "employee employe person personne member membre depute councillor conseiller official traveller claimant name"
)
_CURRENCY = Meaning("currency devise monnaie", f"{_CONTRACT} value code")

#: By database and field. Where two fields fit one heading, the first takes it. `date` is the record's own.
MEANINGS: dict[str, dict[str, Meaning]] = {
    "pro": {
        "supplier": Meaning(f"{_SUPPLIER.nouns} recipient beneficiaire", _SUPPLIER.others),
        "amount": Meaning(f"{_SUM} price prix award payment paiement", f"{_CONTRACT} {_OF_A_SUM}"),
        "currency": _CURRENCY,
        # A column called Buyer often names the clerk, so it comes last.
        "buyer": Meaning(
            f"{_BODY} municipality municipalite service purchaser acheteur buyer",
            f"{_OF_A_BODY} contracting contractante purchasing procuring issuing client",
        ),
        "title": Meaning("title titre objet description subject", f"{_CONTRACT} document project projet work"),
        "method": Meaning("method methode mode procedure rfx", f"{_CONTRACT} type sollicitation passation"),
        "status": Meaning("status statut", _CONTRACT),
        "date": Meaning(
            "award awarded attribution adjudication octroi contract contrat date", "authority obtained approval"
        ),
    },
    "gra": {
        "recipient": Meaning(
            "recipient beneficiaire grantee payee applicant demandeur organization organisation organisme name"
        ),
        "amount": Meaning(f"{_SUM} funding grant subvention award", f"{_GRANT} {_OF_A_SUM} contribution"),
        "currency": _CURRENCY,
        "funder": Meaning("funder bailleur ministry ministere department org agency division", f"{_OF_A_BODY} funding"),
        "program": Meaning("program programme prog fund stream", f"{_GRANT} title"),
        "title": Meaning("title titre project projet objet purpose description", _GRANT),
        "date": Meaning("start debut approval approbation date", _GRANT),
    },
    "don": {
        "donor": Meaning("donor donateur contributor contributeur donatrice name"),
        "amount": Meaning(f"{_SUM} contribution donation", f"{_GIFT} monetary monetaire"),
        "recipient": Meaning("recipient beneficiaire candidate candidat contestant registrant"),
        "party": Meaning("party parti", "political politique entite recipient"),
        "election": Meaning("election scrutin event evenement", "electoral"),
        "date": Meaning("received reception date", _GIFT),
    },
    "exp": {
        "person": _PERSON,
        "amount": Meaning(f"{_SUM} expense depense", f"{_OF_A_SUM} claimed reimbursed rembourse"),
        "currency": _CURRENCY,
        "supplier": Meaning(f"{_SUPPLIER.nouns} merchant", _SUPPLIER.others),
        "organization": Meaning(f"{_BODY} institution", _OF_A_BODY),
        "category": Meaning("category categorie type", "expense depense"),
        "purpose": Meaning("purpose objet but motif reason description", "expense depense travel trip voyage"),
        "date": Meaning("date start debut", "expense depense transaction travel"),
    },
    "sal": {
        "person": _PERSON,
        "amount": Meaning(
            "salary salaire traitement remuneration earning wage compensation amount montant",
            "paid verse annual annuel annuelle base gross brut total totale",
        ),
        "benefits": Meaning("benefit avantage", "taxable imposable"),
        "organization": Meaning(f"employer employeur {_BODY}", "public"),
        "position": Meaning("position poste job fonction title titre", "emploi"),
        "sector": Meaning("sector secteur"),
        "year": Meaning("year annee", "calendar civile"),
    },
    "lob": {
        "client": Meaning("client organization organisation entreprise company corporation", "org corp business"),
        "firm": Meaning("firm cabinet firme", "lobbying lobbyist lobbyisme consulting consultant"),
        "lobbyist": Meaning("lobbyist lobbyiste registrant declarant", "consultant conseil"),
        "subjects": Meaning("subject sujet objet topic matiere", "matter lobbying"),
        "institutions": Meaning(
            "institution ministry ministere department agency", "government public publique visee targeted"
        ),
        "lobbied": Meaning("lobbied holder titulaire official dpoh poh", "public office charge publique designated"),
        "descriptions": Meaning("description goal detail", "lobbying activity"),
        "date": Meaning("communication meeting rencontre date", "registration inscription"),
    },
}

_NAME = {"name", "nom"}
_SMALL_WORDS = "of the to in de du des d la le l s au en eng english fr fra french legal legale full complet"
_UNITS = "cad usd eur thousands milliers millions 000 000s"
_FILLERS = {*_NAME, *_SMALL_WORDS.split(), *_UNITS.split()}
_NAME_PARTS = {"first": {"first", "given", "prenom"}, "last": {"last", "surname", "family", "famille"}}
# After a number, as in `Contracts over 25 000 $` or `2 M$`, these are part of an amount and no unit.
_ALONE = r"(?<!\d)(?<!\d[,. ])"
_SCALES = {
    1_000_000: re.compile(rf"{_ALONE}(\bmillions\b|\(\W*million\W*\)|\$ ?m(illion)?\b|\bm ?\$)"),
    1000: re.compile(rf"{_ALONE}(\b(thousands|milliers)\b|000'?s?\b|\bx ?1[, ]?000\b|\$ ?k\b|\bk ?\$)"),
}
_FOREIGN = re.compile(r"\b(usd|eur|euros?)\b|\bus ?\$|\$ ?us\b|\(us\)|\bus dollars|€")
_WRAPPER = re.compile(r"^(attributes|properties|fields)\.")
_RUN_TOGETHER = re.compile(r"^(first|last|job)(?=name$|title$)")


def words(heading: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID)", " ", _WRAPPER.sub("", heading)).replace("°", "o")
    return re.findall("[a-z0-9]+", values.folded(spaced))


def rank(db: str, field: str, heading: str) -> int | None:
    """How surely the heading stands for the field, from 0 for the surest. None if it does not."""
    if not (meaning := MEANINGS.get(db, {}).get(field)):
        return None
    nouns = meaning.nouns.split()
    known = {*nouns, *meaning.others.split()}
    ranks = []
    for said in _readings(heading):
        said = {word if word in known else word.removesuffix("s") for word in said}
        if said <= known:
            ranks += [nouns.index(word) for word in said if word in nouns]
    return min(ranks, default=None)


def unit(heading: str) -> tuple[int, str | None]:
    """What a heading or a title says of its amounts: that they are in thousands or millions, or a foreign currency."""
    text = values.folded(heading.replace("_", " "))
    times = next((times for times, pattern in _SCALES.items() if pattern.search(text)), 1)
    foreign = _FOREIGN.search(text)
    return times, foreign and ("EUR" if foreign[0] in ("€", "eur", "euro", "euros") else "USD")


def name_part(heading: str) -> tuple[str, str] | None:
    """`first` or `last`, and whose name it is, as `Donor Surname` gives `last` and `donor`."""
    said = set(words(_RUN_TOGETHER.sub(r"\1 ", heading)))
    for part, signs in _NAME_PARTS.items():
        if said & signs and said & {*_NAME, "surname", "prenom"}:
            return part, " ".join(sorted(said - signs - _FILLERS))
    return ("last", " ".join(sorted(said - _FILLERS))) if "nom" in said else None


def _readings(heading: str) -> Iterator[set[str]]:
    """A heading may have a remark in brackets, or be in both languages."""
    heading = unicodedata.normalize("NFKC", heading)
    if "%" in heading or "#" in heading:
        return
    bare = re.sub(r"\(.*?\)", " ", _RUN_TOGETHER.sub(r"\1 ", heading))
    halves = re.split(r"/|\||(?<=[a-z])-(?=[a-z]+[A-Z]|\w+-(?:eng|fra)$)", bare)
    for text in [bare, *halves[:2]]:
        said = set(words(text))
        yield said - _FILLERS or ({"name"} if said & _NAME and text == bare else set())
