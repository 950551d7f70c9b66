"""What the helpers for open-data portals share."""

import json
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qsl

from ijf_crawl.protocol import unread
from ijf_crawl.protocol.context import current
from ijf_crawl.protocol.tree import Data, Rejected, Request


class PortalError(ValueError):
    """The portal answered, but not with what the crawler asked for."""


def reply(data: Data) -> Any:
    """A maintenance page comes with status 200 too, and must never pass for an empty dataset."""
    try:
        return json.loads(data.data)
    except ValueError:
        raise Rejected(f"the portal's answer is not JSON. It begins {data.data!r:.100}. Check the address") from None


def cells(record: Mapping[str, Any], columns: Sequence[str] = ()) -> dict[str, str]:
    """A record as `tables.rows` would give it: trimmed text, with each of `columns`, and none of the portal's own."""
    unread.expect_rows()
    own = {name: _text(cell) for name, cell in record.items() if name != "_id" and not name.startswith(":")}
    return dict.fromkeys(columns, "") | own


def _text(cell: Any) -> str:
    if cell is None or isinstance(cell, str):
        return (cell or "").strip()
    if isinstance(cell, float):
        # A fourth place keeps 1.234 from being taken for French thousands.
        plain = f"{Decimal(str(cell)):f}"
        return plain + "0" * (len(plain.partition(".")[2]) == 3)
    return json.dumps(cell, ensure_ascii=False, sort_keys=True)


def asked() -> dict[str, str]:
    """The parameters of the request in hand."""
    request = current().edge.req
    return dict(parse_qsl(request.url.partition("?")[2])) | dict(request.params or {})


def again(parameters: dict[str, str]) -> Request:
    """The request in hand, with other parameters."""
    return Request("GET", current().edge.req.url.partition("?")[0], params=parameters)
