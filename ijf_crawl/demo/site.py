"""Serves the invented lobbying registry and contracts file on this machine."""

import csv
import io
from contextlib import AbstractContextManager
from html import escape

from ijf_crawl.demo import loopback, records

_PAGE_SIZE = 10
_STYLE = (
    "body{font:1rem/1.5 sans-serif;margin:0;color:#222;background:#fff}main{padding:0 1.5rem}"
    "header{background:#26374a;color:#fff;padding:.8rem 1.5rem}dt{font-weight:bold}dd{margin:0 0 .6rem}"
    "td{padding:.3rem 1rem .3rem 0}"
)


def _page(title: str, body: str) -> str:
    return (
        f'<!doctype html><html lang="en"><head><title>{title}</title><style>{_STYLE}</style></head><body>'
        f"<header>Lobbying Registry of Nowhere. Every name is invented.</header><main><h1>{title}</h1>{body}</main>"
        "</body></html>"
    )


def _listing(filings: list[records.Filing], start: int) -> str:
    rows = "\n".join(
        f'<tr><td><a href="/filings/{each.number}">{each.number}</a></td> <td>{escape(each.client)}</td> '
        f"<td><time>{each.posted}</time></td></tr>"
        for each in filings[start : start + _PAGE_SIZE]
    )
    return _page("Filings", f'<p><span id="count">{len(filings)}</span> filings</p><table>{rows}</table>')


def _filing(filing: records.Filing) -> str:
    facts = "\n".join(
        f'<dt>{name.capitalize()}</dt> <dd id="{name}">{escape(str(value))}</dd>'
        for name, value in filing._asdict().items()
    )
    return _page(f"Filing {filing.number}", f"<dl>{facts}</dl>")


def _files(is_tampered: bool) -> dict[str, str]:
    filings, table = records.filings(is_tampered), io.StringIO()
    csv.writer(table).writerows([records.Contract._fields, *records.contracts(is_tampered)])
    return {
        "/contracts.csv": table.getvalue(),
        **{f"/filings?start={start}": _listing(filings, start) for start in range(len(filings))},
        **{f"/filings/{each.number}": _filing(each) for each in filings},
    }


def serve(is_tampered: bool = True) -> AbstractContextManager[str]:
    return loopback.serving(_files(is_tampered).__getitem__)
