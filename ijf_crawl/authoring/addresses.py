"""Recognises a portal's dataset in an address, as people paste it."""

import re
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

_CKAN_PAGE = re.compile(r"(.*?)(?:/(?:en|fr)(?:_\w\w)?)?/dataset/([\w-]+)(?:/resource/([\w-]+)(?:/view/[\w-]+)?)?")
_CKAN_ACTION = re.compile(r"(.*?)/api(?:/3)?/action/(package_show|resource_show|datastore_search)")
_CKAN_DUMP = re.compile(r"(.*?)/datastore/dump/([\w-]+)")
_SOCRATA = re.compile(
    r"/(?:d|resource|api/(?:v3/)?views|api/odata/v4|(?:\w\w/)?[^/]+/[^/]+)/([a-z0-9]{4}-[a-z0-9]{4})"
    r"(?:\.(?:json|csv)|/(?:about_data|about|data|data_preview|explore(?:/.*)?|(?:rows|query|export)\.\w+))?"
)
#: These choose a page or a format, and leave the dataset as it is.
_NOT_FILTERS = {"id", "resource_id", "limit", "offset", "sort", "order", "format", "bom", "accessType", "view_id"}


class CkanAddress(NamedTuple):
    site: str
    package: str | None = None
    resource: str | None = None


class SocrataAddress(NamedTuple):
    site: str
    dataset: str
    where: str | None = None


def recognised(url: str) -> CkanAddress | SocrataAddress | None:
    parts = urlsplit(url)
    root, path, asked = f"{parts.scheme}://{parts.netloc}", parts.path.rstrip("/"), dict(parse_qsl(parts.query))
    if (match := _CKAN_ACTION.fullmatch(path)) and (name := asked.get("resource_id") or asked.get("id")):
        if match[2] == "package_show":
            return CkanAddress(root + match[1], package=name)
        return CkanAddress(root + match[1], resource=name)
    if match := _CKAN_DUMP.fullmatch(path):
        return CkanAddress(root + match[1], resource=match[2])
    # CKAN comes first, as a name such as road-work has the shape of a Socrata id.
    if match := _CKAN_PAGE.fullmatch(path):
        return CkanAddress(root + match[1], match[2], match[3])
    if match := _SOCRATA.fullmatch(path):
        return SocrataAddress(root, match[1], asked.get("$where"))
    return None


def unused_filters(url: str) -> list[str]:
    """What narrows a portal's rows in `url`, and is not carried into the crawler."""
    parts = urlsplit(url)
    names = [name for name, _ in parse_qsl(parts.query) if name != "$where" and name.lstrip("$") not in _NOT_FILTERS]
    return names + re.findall(r"/explore/query/([^/]+)", unquote(parts.path))
