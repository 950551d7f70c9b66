"""Says in one line whom a record is about, and for how much."""

from collections.abc import Iterator, Mapping
from decimal import Decimal, InvalidOperation
from typing import Any

import orjson
import pyarrow as pa

from ijf_crawl.display import one_line
from ijf_crawl.exports.export import cell
from ijf_crawl.kinds import KINDS, ROLES, SUBJECT_FIELDS

_WHO = tuple(role.field or role.name for role in ROLES if role.is_in_headline)
_PAIRS = [(kind.money.payer, kind.money.payees[0]) for kind in KINDS.values() if kind.money and kind.is_headed_by_both]
_ITEMS = [kind.items_field for kind in KINDS.values() if kind.items_field]
_ITEMS_SHOWN = 3


def headline(fields: Mapping[str, Any] | None, otherwise: str) -> str:
    values = flattened(fields)
    for payer, payee in _PAIRS:
        if values.get(payer) and values.get(payee):
            return f"{_shortened(values[payer])} to {_shortened(values[payee])}"
    who, what = (next((values[name] for name in group if values.get(name)), "") for group in (_WHO, SUBJECT_FIELDS))
    parts = [what] if f"{what} ".startswith(f"{who} ") else [who, what]
    return ": ".join(_shortened(part.replace("\n", ", ")) for part in parts if part) or otherwise


def _shortened(text: str, width: int = 110) -> str:
    line = one_line(text, width)
    return f"{line.rpartition(' ')[0]}…" if line.endswith("…") and " " in line[width // 2 :] else line


def with_amounts(fields: Mapping[str, Any]) -> str:
    """The headline and the amount. Items are not added up, as a later one may restate an earlier one."""
    items = _items(fields)
    shown = [" ".join(filter(None, [headline(item, ""), _money(item)])) for item in items[:_ITEMS_SHOWN]]
    more = [f"and {len(items) - _ITEMS_SHOWN:,} more"] if len(items) > _ITEMS_SHOWN else []
    return "; ".join(filter(None, [headline(fields, ""), _money(fields), *shown, *more]))


def added_to(rows: pa.RecordBatchReader) -> pa.RecordBatchReader:
    """Rows that have `fields` gain `headline`, and `amount` where the record has exactly one."""
    schema = rows.schema.append(pa.field("headline", pa.string())).append(pa.field("amount", pa.float64()))

    def headed(batch: pa.RecordBatch) -> pa.RecordBatch:
        records = [parsed(text) for text in batch["fields"].to_pylist()]
        lines = pa.array([with_amounts(each) or None for each in records], pa.string())
        amounts = pa.array([_only_amount(each) for each in records], pa.float64())
        return pa.RecordBatch.from_arrays([*batch.columns, lines, amounts], schema=schema)

    return pa.RecordBatchReader.from_batches(schema, map(headed, rows))


def parsed(fields: str | Mapping[str, Any] | None) -> Mapping[str, Any]:
    return (orjson.loads(fields) if isinstance(fields, str) else fields) or {}


def _items(fields: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    lists = (fields[name] for name in _ITEMS if isinstance(fields.get(name), list))
    return [item for items in lists for item in items if isinstance(item, dict)]


def _amount(fields: Mapping[str, Any]) -> Decimal | None:
    try:
        amount = Decimal(str(fields.get("amount")))
    except InvalidOperation:
        return None
    return amount if amount.is_finite() and amount.adjusted() < 30 else None


def _only_amount(fields: Mapping[str, Any]) -> float | None:
    items = _items(fields)
    amount = _amount(items[0] if len(items) == 1 and "amount" not in fields else fields)
    return None if amount is None else float(amount)


def _money(fields: Mapping[str, Any]) -> str:
    if (amount := _amount(fields)) is None:
        return one_line(fields.get("amount_text") or fields.get("amount"), 60)
    currency = fields.get("currency") or "CAD"
    return dollars(amount) if currency == "CAD" else f"{amount:,.2f} {one_line(currency, 20)}"


def dollars(amount: Decimal) -> str:
    return f"{'−' * (amount < 0)}${abs(amount):,.2f}"


def flattened(fields: Mapping[str, Any] | None) -> dict[str, str]:
    """A line for each value at any depth, named as `awards › 1 › supplier`. A list of plain values is one."""
    return dict(_leaves("", dict(fields))) if fields else {}


def _leaves(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, list) and not any(isinstance(each, dict | list) for each in value):
        yield name, "\n".join(map(_plain, value))
    elif isinstance(value, dict | list) and value:
        for key, each in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _leaves(f"{name} › {key}" if name else str(key), each)
    else:
        yield name, _plain(value)


def _plain(value: Any) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else cell(value)
