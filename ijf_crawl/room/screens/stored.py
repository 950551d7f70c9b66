"""A stored response. A program gets its exact bytes, and a browser a copy that can do nothing."""

import re
import shutil
from pathlib import PurePosixPath
from typing import BinaryIO
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.responses import Response

from ijf_crawl.fetch.decode import decoded
from ijf_crawl.fetch.response import FetchError
from ijf_crawl.room import downloads
from ijf_crawl.room.visit import Visit
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.fetch import Fetch
from ijf_crawl.store.parquet import Row
from ijf_crawl.warehouse.queries import versions

#: A larger body is only offered as a file.
LARGEST_SHOWN = 8_000_000
_HEADERS = {
    "Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "form-action 'none'; base-uri 'none'; frame-ancestors 'self'",
    "Referrer-Policy": "no-referrer",
    "Vary": "Accept",
}
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_MARKUP = ("text/html", "application/xhtml+xml")
_TEXT = re.compile(r"text/|application/([\w.-]+\+)?(json|xml)$")
# The policy does not stop a click on a link, or a browser connecting ahead of time. Of two attributes with one name the
# first counts, so these overrule the page's own. They hold no quotes, and so cannot alter how the rest is parsed.
_OVERRULED = {
    "a": "href=# target=_self",
    "area": "href=# target=_self",
    "base": "href=#",
    "embed": "src=about:blank",
    "form": "action=#",
    "frame": "src=about:blank",
    "iframe": "src=about:blank srcdoc=&#32;",
    "link": "rel=none href=#",
    "meta": "http-equiv=none",
    "object": "data=about:blank",
}
_OPENING_TAG = re.compile(rf"<({'|'.join(_OVERRULED)})(?=[\t\n\f\r /])", re.IGNORECASE | re.ASCII)
_SUFFIXES = {"text/html": "html", "application/pdf": "pdf", "application/json": "json", "text/csv": "csv"}
_HARMLESS_SUFFIXES = (
    "pdf",
    "csv",
    "tsv",
    "txt",
    "json",
    "xml",
    "zip",
    "gz",
    "xls",
    "xlsx",
    "doc",
    "docx",
    "png",
    "jpg",
)


def show(visit: Visit) -> Response:
    fetch_id = visit.request.path_params["fetch_id"]
    if not (crawl := versions.source_of_fetch(visit.connection, fetch_id)):
        raise HTTPException(404, "No response is stored at this address. Open it from its record's page.")
    archive = Archive(visit.root, crawl["db"], crawl["s"])
    fetch = archive.fetch(fetch_id)
    if why := why_withheld(visit, archive, fetch_id, fetch.sha256):
        raise HTTPException(410, why)
    if fetch.response.status is None and not fetch.sha256:
        raise HTTPException(404, f"That request got no response, so nothing is stored: {fetch.response.error}")
    response = None
    if not visit.text("download") and fetch.size <= LARGEST_SHOWN:
        is_browser = "text/html" in visit.request.headers.get("accept", "")
        response = _shown(fetch, archive.content(fetch), crawl["settings"].get("encoding"), is_browser)
    response = response or _as_file(visit, archive, fetch)
    response.headers.update(_HEADERS)
    return response


def why_withheld(visit: Visit, archive: Archive, fetch_id: str, sha256: str | None) -> str | None:
    """A purge keeps a response that other records need too. It still shows the purged one, so the room does not."""
    if fetch_id in archive.purged.erased:
        return "This response was erased when a record in it was purged."
    if archive.purged.entries and sha256 in versions.bodies_with_purged(visit.connection, archive.db, archive.s):
        return "This response also holds a record that was purged, so it is not shown here."
    return None


def can_be_framed(response: Row) -> bool:
    kind = _media_type(response["content_type"])
    return 0 < response["bytes"] <= LARGEST_SHOWN and (kind in (*_MARKUP, *_PICTURES) or bool(_TEXT.match(kind)))


def _shown(fetch: Fetch, body: bytes, encoding: str | None, is_browser: bool) -> Response | None:
    content_type = fetch.response.headers.get("content-type", "")
    if (kind := _media_type(content_type)) in _PICTURES:
        return Response(body, media_type=kind)
    try:
        text = decoded(body, content_type, LARGEST_SHOWN, None if fetch.response.rendered else encoding)
    except FetchError:
        return None  # It is packed, and too large or broken to unpack.
    if not isinstance(text, str):
        return None
    is_markup = kind in _MARKUP or (not kind and text.lstrip().startswith("<"))
    if not is_browser:
        return Response(body, headers={"Content-Type": "text/html" if is_markup else "text/plain"})
    if is_markup:
        text = _OPENING_TAG.sub(lambda tag: f"{tag[0]} {_OVERRULED[tag[1].lower()]} ", text)
    return Response(text.encode(errors="replace"), media_type="text/html" if is_markup else "text/plain")


def _as_file(visit: Visit, archive: Archive, fetch: Fetch) -> Response:
    def write(out: BinaryIO) -> None:
        with archive.open_body(fetch) as body:
            shutil.copyfileobj(body, out)

    suffix = _SUFFIXES.get(_media_type(fetch.response.headers.get("content-type")))
    if suffix is None:
        own = PurePosixPath(urlsplit(fetch.url).path).suffix[1:].lower()
        suffix = own if own in _HARMLESS_SUFFIXES else "bin"
    # A page that is opened from the disk has no sandbox.
    return downloads.of_file(
        visit, str(fetch.fetch_id), f"{suffix}.txt" if suffix in ("html", "xml") else suffix, write
    )


def _media_type(content_type: str | None) -> str:
    return (content_type or "").partition(";")[0].strip().lower()
