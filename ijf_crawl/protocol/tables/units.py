"""Knows a row of units, such as `,($000),(%)`, from the first row of data."""

import re

from ijf_crawl.protocol import values
from ijf_crawl.protocol.tables.model import Cells

_SCALE = r"'?000'?s?|x ?1[, ]?000|thousands?|millions?|billions?|milliers|milliards|[kmg]"
_MONEY = r"(can|ca|c|us)? ?[$€£]( ?(cad?|can|us))?|cad|usd|eur|gbp|(current |constant |canadian )?dollars?|cents"
_MEASURE = (
    r"%|#|n|no\.?|pct|per ?cent(age)?|pourcentage|number|nombre|count|units?|unites?|persons|personnes|ftes?|etp"
    r"|[kcm]?m[23]?|[km]?g|t|tonnes|lbs?|ha|acres|m?l|litres|[kmg]wh?|°?[cf]|ft|mi|sq\.? ?(ft|m)\.?"
    r"|m?s|min|h|hrs?|seconds|minutes|hours?|heures|days?|jours|weeks|semaines|months?|mois|years?|annees|ans"
)
_DATE = r"(yyyy|aaaa|yy|aa|mmm?|dd|jj|hh|ss)([-/.: ](yyyy|aaaa|yy|aa|mmm?|dd|jj|hh|ss))+"
_TERM = rf"(({_SCALE})( ?(of |de )?({_MONEY}))?|({_MONEY})( ?({_SCALE}))?|{_MEASURE})"
_UNIT = re.compile(rf"[(\[]? ?((in |en )?{_TERM}( ?(/|per |par ) ?{_TERM})?|{_DATE}) ?[)\]]?:?")
#: Database tools rule off their headings.
_RULE = re.compile(r"[-–—=_]+")
#: These may as well be a row's codes.
_CODE = re.compile(r"[a-z0-9]{1,2}\.?|\d+")
_LONGEST = 40


def is_row_of_units(cells: Cells) -> bool:
    filled = [values.folded(cell) for cell in cells if cell]
    if len(cells) < 2 or any(len(cell) > _LONGEST and not _RULE.fullmatch(cell) for cell in filled):
        return False
    units = [cell for cell in filled if not _RULE.fullmatch(cell)]
    is_only_codes = bool(units and cells[0]) and all(map(_CODE.fullmatch, units))
    return all(map(_UNIT.fullmatch, units)) and not is_only_codes
