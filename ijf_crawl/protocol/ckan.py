"""CKAN portals: a package's resources, and the rows of the datastore. `site` is the address before `/api/`."""

import json
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import quote, urljoin

from ijf_crawl.protocol import html, paging, portal
from ijf_crawl.protocol.context import current, note_headings, warn
from ijf_crawl.protocol.portal import PortalError
from ijf_crawl.protocol.tree import Data, Edge, Request

#: The label of a package's description.
PACKAGE = "package"

_DATASET_PAGE = re.compile(r"\A\W*<.*resource-item", re.DOTALL)
# A resource's own page, view or form.
_OF_THE_PORTAL = re.compile(r"/resource/[^/]+(/(edit|views?|dictionary)(/.*)?)?/?([?#].*)?$")


def package(site: str, name: str) -> Edge:
    """CKAN's own robots.txt bars its API and allows the dataset's page, so the page is read where that is so."""
    request, page = Request("GET", _action(site, "package_show"), params={"id": name}), page_of(site, name)
    return Edge(PACKAGE, request, listing=False, query=name, if_disallowed=Request("GET", page))


def page_of(site: str, name: str) -> str:
    return f"{site.rstrip('/')}/dataset/{quote(name)}"


def resources(data: Data, name: str = "*", formats: Sequence[str] = (), datastore: bool = False) -> list[Any]:
    """The resources that match, whatever the letter case. None is an error."""
    listed = _on_page(data) if _DATASET_PAGE.search(str(data.data)) else result(data)["resources"]
    found = [
        each
        for each in listed
        if fnmatchcase(str(each.get("name") or "").lower(), name.lower())
        and (not formats or str(each.get("format")).lower() in map(str.lower, formats))
        and (not datastore or in_datastore(each))
    ]
    if not found:
        wanted = f"named {name!r}" + f" as {' or '.join(formats)}" * bool(formats) + " in the datastore" * datastore
        names = ", ".join(f"{each.get('name')!r} ({each.get('format')})" for each in listed[:10])
        raise PortalError(f"looked for a resource {wanted}, and the package has {names or 'none'}")
    return found


def _on_page(data: Data) -> list[dict[str, Any]]:
    """As the API would give them, with only what the page shows."""
    found = []
    for item in html.select(data, "li.resource-item"):
        heading = html.select(item, "a[href]")[0]
        # The link to the file has a class of its own in most versions, but not in all.
        links = html.select(item, "a.resource-url-analytics", at_least=0) or html.select(item, "a[href]")
        hrefs = (link.get("href", "") for link in links)
        targets = [urljoin(current().url, href) for href in hrefs if href and not href.startswith("#")]
        if files := [url for url in targets if url.startswith("http") and not _OF_THE_PORTAL.search(url)]:
            formats = html.select(item, "[data-format]", at_least=0)
            found.append(
                {
                    "id": item.get("data-id"),
                    # The heading's own text is cut at 50 characters.
                    "name": heading.get("title") or " ".join((heading.text or "").split()),
                    "format": formats[0].get("data-format") if formats else "",
                    "url": files[0],
                    "datastore_active": any("/datastore/dump/" in url for url in files),
                }
            )
        else:
            warn(f"the resource {html.text(heading)!r} was not read, as the dataset's page links to no file of it")
    return found


def resource(data: Data, resource_id: str) -> Any:
    """The package's resource of that id, whose file may have a new address each time it is replaced."""
    for each in resources(data):
        if each.get("id") == resource_id:
            return each
    raise PortalError(f"the package has no resource {resource_id!r}. Look up its id on the dataset's page")


def in_datastore(resource: Mapping[str, Any]) -> bool:
    return str(resource.get("datastore_active")).lower() == "true"


def download(resource: Mapping[str, Any], label: str) -> Edge:
    """A resource's file, for `tables.rows`."""
    return Edge(
        label, Request("GET", resource["url"]), listing=True, stream=True, query=resource.get("id") or resource["url"]
    )


def dump(site: str, resource_id: str, label: str) -> Edge:
    """A whole datastore table as CSV, for `tables.rows`."""
    request = Request("GET", f"{site.rstrip('/')}/datastore/dump/{resource_id}")
    return Edge(label, request, listing=True, stream=True, query=resource_id)


def search(
    site: str,
    resource_id: str,
    label: str,
    filters: Mapping[str, Any] | None = None,
    columns: Sequence[str] = (),
    limit: int = 1000,
) -> Edge:
    """The first page of a datastore table, or of its rows that equal `filters`."""
    parameters = {"resource_id": resource_id, "sort": "_id", "limit": str(limit)}
    if filters:
        parameters["filters"] = json.dumps(filters, sort_keys=True)
    if columns:
        parameters["fields"] = ",".join(columns)
    request = Request("GET", _action(site, "datastore_search"), params=parameters)
    return Edge(label, request, listing=True, query=f"{resource_id} {parameters.get('filters', '')}".strip())


def total(data: Data) -> int | None:
    """None for a file, and for an estimate, which proves nothing."""
    return None if current().edge.stream else _exact_total(result(data))


def rows(data: Data, label: str) -> list[Data]:
    """A section for each row, and one for `paging.follow` if more may come. `_id` is renumbered, so it is left out."""
    page, asked = result(data), portal.asked()
    declared = [each["id"] for each in page.get("fields", ())]
    note_headings(declared or [name for row in page["records"][:1] for name in row])
    sections = [Data(label, {name: cell for name, cell in row.items() if name != "_id"}) for row in page["records"]]
    # Portals cap a page below the limit asked for, and give a link to the next even on the last.
    offset, stated = int(asked.get("offset", 0)) + len(sections), _exact_total(page)
    if sections and (stated is None or offset < stated):
        sections.append(paging.more(data.label, portal.again(asked | {"offset": str(offset)}), current().edge.query))
    return sections


def _action(site: str, name: str) -> str:
    return f"{site.rstrip('/')}/api/3/action/{name}"


def _exact_total(result: dict[str, Any]) -> int | None:
    return None if result.get("total_was_estimated") or result.get("total") is None else int(result["total"])


def result(data: Data) -> Any:
    """What an action answered. A refusal is an error."""
    reply = portal.reply(data)
    if not isinstance(reply, dict) or reply.get("success") is not True:
        error = reply.get("error", reply) if isinstance(reply, dict) else reply
        raise PortalError(f"CKAN refused the request: {error!r:.300}. Check the id and the filters")
    return reply["result"]
