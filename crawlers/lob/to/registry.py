"""Reads the registry's XML, in which an `SM` is a registration with its communications."""

import re
from collections.abc import Iterator
from typing import Any

from ijf_crawl.protocol import Data, contacts, html, ids, tables, xml

#: Firms that are only named as the relatives of the one that lobbies.
RELATIVE = re.compile("parent|subsidiary|control", re.IGNORECASE)


def sections(data: Data) -> Iterator[Data]:
    if tables.has_member(data, "*-active*.xml") != tables.has_member(data, "*-closed*.xml"):
        raise html.UnexpectedMarkup(
            "the zip has only one of the active and the closed registrations. Download it again"
        )
    reader, has_superseded = _Reader(), False
    for element in xml.records(data, "SM", member="*.xml"):
        if _is_superseded(element):
            has_superseded = True
        else:
            yield from reader.sections(element)
    # These come last, so that the current version of a number has its id.
    for element in filter(_is_superseded, xml.records(data, "SM", member="*.xml")) if has_superseded else ():
        yield from reader.sections(element)
    if not reader.numbers:
        raise html.UnexpectedMarkup("looked for <SM> in the XML, and found none. Check that it is the registry's file")


class _Reader:
    def __init__(self) -> None:
        self.numbers: set[str] = set()
        self._under_number, self._under_any = ids.Occurrences(), ids.Occurrences()

    def sections(self, element: Any) -> Iterator[Data]:
        shared, is_superseded = _parties(element), _is_superseded(element)
        rid = number = shared["number"]
        own = {
            "type": _text(element, "Type"),
            "status": _text(element, "Status"),
            "approved": _text(element, "InitialApprovalDate"),
            "effective": _text(element, "EffectiveDate"),
        }
        if is_superseded and number in self.numbers:
            rid = f"{number}/superseded/{ids.digest(own, list(own))}"
        self.numbers.add(number)
        about = [*filter(None, [contacts.removed(_text(element, "Particulars"))])]
        yield Data("registration", shared | own | {"rid": rid, "descriptions": about, "is_replaced": is_superseded})
        for communication in element.iterfind("Communications/Communication"):
            cells = {child.tag: " ".join((child.text or "").split()) for child in communication.iterchildren("*")}
            if any(cells.get(name) for name in ("POH_Name", "POH_Office", "CommunicationDate")):
                yield Data("communication", shared | self._communication(cells, shared, is_superseded))

    def _communication(self, cells: dict[str, str], shared: dict[str, Any], is_superseded: bool) -> dict[str, Any]:
        def joined(separator: str, *names: str) -> str:
            return separator.join(filter(None, map(cells.get, names)))

        office, official = cells.get("POH_Office"), joined(", ", "POH_Name", "POH_Position", "POH_Office")
        told = {
            "lobbyist": joined(" ", "LobbyistFirstName", "LobbyistLastName") or shared["lobbyist"],
            "communicated": cells.get("CommunicationDate", ""),
            "method": cells.get("CommunicationMethod", ""),
        }
        # An official's office and title are left out, as the City renames them.
        key = told | {"official": cells.get("POH_Name") or official}
        ((rid, _),) = ids.for_rows([key | {"number": shared["number"]}], seen=self._under_number)
        ((anywhere, _),) = ids.for_rows([key | {"client": shared["client"]}], seen=self._under_any)
        return told | {
            "rid": f"communication/{rid}",
            "official_type": cells.get("POH_Type", ""),
            "institutions": [office] if office else [],
            "lobbied": [contacts.removed(official)] if official else [],
            "is_replaced": is_superseded and not anywhere.endswith("-1"),
        }


def _parties(element: Any) -> dict[str, Any]:
    """What a registration and its communications both say."""
    firms = [_text(each, "Name") for each in element.iterfind("Firms/Firm") if not RELATIVE.search(_text(each, "Type"))]
    beneficiaries = element.iterfind("Beneficiaries/BENEFICIARY")
    clients = sorted({_text(each, "Name") for each in beneficiaries if _text(each, "Type").lower() == "client"} - {""})
    firm = next(filter(None, firms), "")
    # An organization that lobbies for itself is its own client.
    if not clients and _text(element, "Type").lower() != "consultant":
        clients, firm = [firm], ""
    return {
        "number": _text(element, "SMNumber"),
        "client": clients[0] if clients else "",
        "clients": clients if len(clients) > 1 else [],
        "firm": firm,
        "lobbyist": f"{_text(element, 'Registrant/FirstName')} {_text(element, 'Registrant/LastName')}".strip(),
        "subjects": [subject for each in _text(element, "SubjectMatter").split(";") if (subject := each.strip())],
    }


def _is_superseded(element: Any) -> bool:
    """A registrant has a `Status` too, which says nothing of the registration."""
    return _text(element, "Status").lower() == "superseded"


def _text(element: Any, path: str) -> str:
    return " ".join((element.findtext(path) or "").split())
