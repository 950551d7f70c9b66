"""Shows what a crawler makes of one URL or saved file, under one label."""

import json
import mimetypes
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ijf_crawl.display import one_line
from ijf_crawl.engine import access, signals
from ijf_crawl.engine import plan as plans
from ijf_crawl.errors import IjfError, UsageError
from ijf_crawl.fetch.call import Call, prepare
from ijf_crawl.fetch.decode import decoded
from ijf_crawl.fetch.network import Network
from ijf_crawl.fetch.response import Fault, FetchError, Response
from ijf_crawl.loading.hooks import CrawlerError, Hooks, Node
from ijf_crawl.loading.loader import Crawler, loaded
from ijf_crawl.loading.sources import Source
from ijf_crawl.protocol import Data, Download, Edge, Rejected, Request, Settings, unread
from ijf_crawl.protocol.context import CURRENT, Current
from ijf_crawl.protocol.secrets import redacted


class NoSuchPage(IjfError):
    """The site answered 404."""


def trial(
    source: Source,
    label: str,
    target: str,
    *,
    url: str | None = None,
    rid: str | None = None,
    stream: bool = False,
    limit: int = 10,
    from_date: str | None = None,
    to_date: str | None = None,
    **overrides: Any,
) -> Iterator[str]:
    """`url` is where a file came from. With `rid`, the page lies beneath that record, and is no listing."""
    with loaded(source) as crawler, TemporaryDirectory(prefix="ijf-") as scratch:
        settings = crawler.settings.overridden(overrides)
        is_url, stream = target.startswith(("http://", "https://")), stream or label in settings.import_labels
        request = Request("GET", target if is_url else url or f"https://{crawler.host or 'unknown.example'}/")
        try:
            call = prepare(request, stream=stream, render=settings.render if settings.render_js else None)
        except ValueError as error:
            raise UsageError(f"{error}.") from error
        response = (
            signals.run(fetch(call, settings, Path(scratch), call.url)) if is_url else _read(Path(target), call.url)
        )
        plan = plans.plan(crawler, from_date, to_date, hist=not (from_date or to_date))
        hooks, edge = Hooks(crawler, settings, offline=False), Edge(label, request, rid, stream=stream)
        try:
            scheduler = hooks.scheduler(plan.scheduler)
            data = Data(label, _body(response, stream, settings, Path(scratch)))
            CURRENT.set(Current(response.url, 200, response.headers, edge, int(bool(rid)), scheduler))
            with unread.collected() as left_out:
                yield from _total(crawler, hooks, data, rid)
                sections, count = hooks.sections(data), 0
                for count, section in enumerate(islice(sections, limit), 1):
                    yield f"section {count}: {one_line(section.label)}"
                    yield from _shown(hooks.node(section, edge, response.url))
                rest = sum(1 for _ in sections)
            for reason in [*(row.reason for row in left_out.rows.values()), *left_out.cells.values()][:limit]:
                yield f"not read: {one_line(reason)}"
            yield f"sections: {count + rest}" + (f" ({rest} not shown; see --limit)" if rest else "")
        except CrawlerError as error:
            needs_parent = not rid and "gave the rid None" in str(error)
            hint = "\nIf this page lies beneath a record, name that record with --rid." if needs_parent else ""
            raise IjfError(f"{error.kind}: {one_line(error, 1000)}{hint}") from error
        except (Rejected, FetchError) as error:
            raise IjfError(f"The response was not accepted ({type(error).__name__}): {one_line(error)}") from error


async def fetch(call: Call, settings: Settings, scratch: Path, trusted: str) -> Response:
    """`trusted` is the address that the user gave, whose host may be a private one."""
    network = Network(settings, scratch)
    network.client.trust(trusted)
    try:
        response = await network.fetch(call)
    finally:
        await network.close()
    if not response.ok:
        cause = f"{response.fault}: {response.error}" if response.fault else f"HTTP {response.status}"
        if response.fault in (Fault.DISALLOWED, Fault.BLOCKED):
            raise IjfError(f"{redacted(call.url)} gave no page ({cause}). {access.for_one_address(response.fault)}")
        kind = NoSuchPage if response.status == 404 else IjfError
        raise kind(f"{redacted(call.url)} gave no page ({cause}). Check the URL, or try a saved file.")
    return response


def _read(file: Path, url: str) -> Response:
    if not file.is_file():
        raise UsageError(f"{file} is neither a file nor an http(s) URL. Check the path.")
    return Response(url, 200, {"content-type": mimetypes.guess_type(file)[0] or ""}, file=file)


def _body(response: Response, stream: bool, settings: Settings, scratch: Path) -> str | bytes | Download:
    if not stream:
        encoding = None if response.rendered else settings.encoding
        return decoded(response.content(), response.headers.get("content-type", ""), settings.max_bytes, encoding)
    return download(response, scratch)


def download(response: Response, scratch: Path) -> Download:
    if not response.file:
        (scratch / "body").write_bytes(response.body)
    return Download(response.file or scratch / "body")


def _total(crawler: Crawler, hooks: Hooks, data: Data, rid: str | None) -> Iterator[str]:
    if not rid and callable(getattr(crawler.module, "total", None)):
        try:
            yield f"total: {hooks.total(data)}"
        except CrawlerError as error:  # A form or a record's page has none, and the label does not tell.
            yield f"total: none, which fails a crawl if this page is a listing. {one_line(error, 600)}"


def _shown(node: Node) -> Iterator[str]:
    yield f"  rid: {one_line(node.rid)}"
    if node.is_saved:
        yield f"  rdate: {node.rdate}"
    for name, value in json.loads(node.fields or "{}").items():
        yield f"  field {one_line(name)}: {one_line(value)}"
    for edge, call in node.edges:
        body = redacted((call.body or b"").decode(errors="replace"))
        yield f"  edge {one_line(edge.label)}: {call.method} {one_line(redacted(call.url))} {one_line(body)}".rstrip()
