"""The numbers that Word puts before paragraphs, such as `Schedule B` or `4.2`, which are not in their text."""

import re
from collections import defaultdict

from lxml import etree

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_MOST_IN_LETTERS = 4000


def attribute(element: etree._Element | None, name: str = "val") -> str | None:
    """In whichever namespace, as Strict files have their own."""
    items = () if element is None else element.items()
    return next((str(value) for key, value in items if str(key).rpartition("}")[2] == name), None)


def value(parent: etree._Element | None, *path: str) -> str | None:
    return None if parent is None else attribute(parent.find("/".join(f"{{*}}{name}" for name in path)))


class Numbering:
    """Counts the paragraphs that it is shown, in order."""

    def __init__(self, numbering: etree._Element, styles: etree._Element) -> None:
        self._lists = {attribute(each, "numId"): each for each in numbering.iterfind("{*}num")}
        self._designs = {attribute(each, "abstractNumId"): each for each in numbering.iterfind("{*}abstractNum")}
        self._styles = {attribute(each, "styleId"): each for each in styles.iterfind("{*}style")}
        self._levels: dict[str, dict[int, etree._Element]] = {}
        #: Lists of one design continue one another.
        self._counts: defaultdict[str | None, dict[int, int]] = defaultdict(dict)

    def label(self, paragraph: etree._Element) -> str:
        name = self._inherited(paragraph, "numId") if self._lists else None
        if name is None or name not in self._lists:
            return ""
        depth, design = _number(self._inherited(paragraph, "ilvl")), value(self._lists[name], "abstractNumId")
        counts = self._counts[design]
        if name not in self._levels:
            self._begin(name, design)
        levels = self._levels[name]
        if depth not in levels:
            return ""
        counts[depth] = counts[depth] + 1 if depth in counts else _number(value(levels[depth], "start"))
        for deeper in [each for each in counts if each > depth]:
            del counts[deeper]
        if value(levels[depth], "numFmt") == "bullet":
            return ""

        def written(place: re.Match[str]) -> str:
            level = levels.get(int(place[1]) - 1)
            return _written(counts.get(int(place[1]) - 1, _number(value(level, "start"))), value(level, "numFmt"))

        label = re.sub(r"%(\d)", written, value(levels[depth], "lvlText") or "")
        return label and f"{label} "

    def _begin(self, name: str, design: str | None) -> None:
        owners = [each for each in (self._designs.get(design), self._lists[name]) if each is not None]
        self._levels[name] = {
            _number(attribute(each, "ilvl")): each for owner in owners for each in owner.iter("{*}lvl")
        }
        for override in self._lists[name].iterfind("{*}lvlOverride"):
            if start := value(override, "startOverride"):
                self._counts[design][_number(attribute(override, "ilvl"))] = _number(start) - 1

    def _inherited(self, paragraph: etree._Element, name: str) -> str | None:
        found, style, seen = value(paragraph, "pPr", "numPr", name), value(paragraph, "pPr", "pStyle"), set()
        while found is None and style in self._styles and style not in seen:
            seen.add(style)
            found, style = value(self._styles[style], "pPr", "numPr", name), value(self._styles[style], "basedOn")
        return found


def _number(text: str | None) -> int:
    return int(text) if text and text.isdecimal() else 0


def _written(number: int, form: str | None) -> str:
    if form == "none":
        return ""
    if not (form and form.endswith(("Letter", "Roman")) and 0 < number < _MOST_IN_LETTERS):
        return f"{number:02}" if form == "decimalZero" else str(number)
    text = ""
    if form.endswith("Letter"):
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    else:
        for letters, worth in _ROMAN.items():
            times, number = divmod(number, worth)
            text += letters * times
    return text.upper() if form.startswith("upper") else text
