"""A crawler's declared fields. One declaration gives the column types and the fill checks."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any

SQL_TYPES: dict[type, str] = {
    str: "VARCHAR",
    int: "BIGINT",
    float: "DOUBLE",
    Decimal: "DECIMAL(18,2)",
    bool: "BOOLEAN",
    date: "DATE",
    datetime: "TIMESTAMP",
    list: "VARCHAR[]",
    dict: "JSON",
}
#: Columns that every `<db>_<s>` relation already has.
RESERVED = ("db", "s", "rid", "rdate", "source_url", "first_seen", "last_seen", "misfits")


@dataclass(frozen=True)
class Field:
    type: type
    required: bool = False


def columns(declared: Mapping[str, Field | type]) -> dict[str, dict[str, Any]]:
    """Checks a `FIELDS` declaration and gives each field's SQL `type` and whether it is `required`."""
    if not isinstance(declared, Mapping):
        raise TypeError('FIELDS must give each name its type, as in {"amount": Decimal}')
    checked = {}
    for name, spec in declared.items():
        field = spec if isinstance(spec, Field) else Field(spec)
        if not re.fullmatch("[a-z][a-z0-9_]*", name) or name in RESERVED:
            raise ValueError(f"FIELDS has {name!r}. Use a snake_case name other than {', '.join(RESERVED)}")
        if field.type not in SQL_TYPES:
            known = ", ".join(kind.__name__ for kind in SQL_TYPES)
            raise ValueError(f"FIELDS gives {name} the type {field.type!r}. Use one of {known}")
        checked[name] = {"type": SQL_TYPES[field.type], "required": field.required}
    return checked
