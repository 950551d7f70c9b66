"""One loopback server that stands in for several hosts, and the kinds of host that the bundled sources have."""

import hashlib
import itertools
import re
from html import escape
from urllib.parse import urlsplit

from support.server import Raw, Reply

#: CKAN's own robots.txt, without its Crawl-Delay of 10 seconds.
STOCK_CKAN = (
    "User-agent: *\nDisallow: /dataset/rate/\nDisallow: /revision/\nDisallow: /dataset/*/history\nDisallow: /api/\n"
)
CHALLENGE = Reply("<title>Just a moment...</title>", 403, {"cf-mitigated": "challenge"})


class Hosts:
    """`hosts[url] = reply`, where `url` has no query and may end in `*`. A reply is as a `Server`'s route.

    With `delays`, robots.txt has the Crawl-delay that its host is reported to have, which takes that long.
    """

    def __init__(self, server, delays=False):
        self.server, self.url, self.delays, self._routes = server, server.url, delays, {}
        server.routes = {"/*": self._answer, "/robots.txt": self._answer}

    def __setitem__(self, url, reply):
        self._routes[url.partition("://")[2]] = reply

    def robots(self, site, text, delay=0):
        self[f"https://{urlsplit(site).netloc}/robots.txt"] = text + f"Crawl-delay: {delay}\n" * bool(
            delay and self.delays
        )

    def asked(self):
        """Every address that was asked for, less robots.txt."""
        return [f"https://{hit.headers['Host']}{hit.target}" for hit in self.server.hits()]

    def _answer(self, hit):
        address = hit.headers["Host"] + hit.path
        prefixes = (each for each in self._routes if each.endswith("*") and address.startswith(each[:-1]))
        key = address if address in self._routes else max(prefixes, key=len, default=None)
        if key is None or (hit.path == "/robots.txt" and key != address):
            return Reply("Not found", 404)
        return self._routes[key](hit) if callable(self._routes[key]) else self._routes[key]


def is_browser(hit):
    """A test downloads as a person would by sending this agent."""
    return hit.headers["User-Agent"] == "A person's browser"


def for_people(body):
    """A download that only a browser is given."""
    return lambda hit: Reply(body) if is_browser(hit) else CHALLENGE


class File:
    """A download with an ETag that takes `Range`. Its first transfers break after the byte counts in `breaks`."""

    def __init__(self, body, kind="text/csv", breaks=()):
        self.body, self.kind, self.breaks, self.sent = body, kind, list(breaks), 0

    def __call__(self, hit):
        etag, body, status = f'"{hashlib.sha256(self.body).hexdigest()[:16]}"', self.body, 200
        headers = {"ETag": etag, "Accept-Ranges": "bytes", "Content-Type": self.kind}
        if hit.headers["If-None-Match"] == etag:
            return Reply(b"", 304, headers)
        if (asked := re.fullmatch(r"bytes=(\d+)-", hit.headers["Range"] or "")) and hit.headers["If-Range"] in (
            None,
            etag,
        ):
            if int(asked[1]) >= len(body):
                return Reply(b"", 416, {"Content-Range": f"bytes */{len(body)}"})
            headers["Content-Range"] = f"bytes {asked[1]}-{len(body) - 1}/{len(body)}"
            body, status = body[int(asked[1]) :], 206
        if not self.breaks or is_browser(hit):
            self.sent += len(body)
            return Reply(body, status, headers)
        part = body[: self.breaks.pop(0)]
        self.sent += len(part)
        head = "".join(f"{name}: {value}\r\n" for name, value in (headers | {"Content-Length": len(body)}).items())
        return Raw(f"HTTP/1.1 {status} OK\r\n{head}\r\n".encode() + part)


class Ckan:
    """A portal at `site`, with its API and a page for each dataset. The pages are assembled from CKAN's layout."""

    def __init__(self, hosts, site, robots=STOCK_CKAN, delay=10, marks_links=True):
        self.hosts, self.site, self.datasets, self._marks_links = hosts, site, {}, marks_links
        hosts.robots(site, robots, delay)
        hosts[f"{site}/api/3/action/package_show"] = self._package

    def add(self, dataset, name, body, format="CSV", file=None, in_datastore=False, **more):
        """Gives the resource. `body` is bytes or a reply."""
        resources = self.datasets.setdefault(dataset, [])
        number = f"{hashlib.sha256(f'{dataset} {len(resources)}'.encode()).hexdigest()[:8]}-0000-4000-8000-000000000000"
        file = file or re.sub(r"[^\w.]+", "-", name.lower()).removesuffix(f".{format.lower()}") + f".{format.lower()}"
        url = f"{self.site}/dataset/{dataset}/resource/{number}/download/{file}"
        url = f"{self.site}/datastore/dump/{number}" if in_datastore else url
        resources.append(
            {"id": number, "name": name, "format": format, "url": url, "datastore_active": in_datastore} | more
        )
        self.hosts[url] = File(body) if isinstance(body, bytes) else body
        self.hosts[f"{self.site}/dataset/{dataset}"] = lambda hit: self._page(dataset)
        return resources[-1]

    def _package(self, hit):
        if (name := hit.query["id"]) not in self.datasets:
            return Reply({"success": False, "error": {"__type": "Not Found Error"}}, 404)
        return {"success": True, "result": {"name": name, "title": name, "resources": self.datasets[name]}}

    def _page(self, dataset):
        mark = 'class="dropdown-item' + " resource-url-analytics" * self._marks_links + '"'
        own = f"{urlsplit(self.site).path}/dataset/{dataset}/resource"
        items = "".join(
            f'''<li class="resource-item" data-id="{each["id"]}">
            <a class="heading" href="{own}/{each["id"]}" title="{escape(each["name"])}">{escape(each["name"][:47])}...
            <span class="format-label" data-format="{each["format"].lower()}">{each["format"]}</span></a>
            <div class="dropdown"><a href="#" class="btn">Explore</a><ul>
            <li><a class="dropdown-item" href="{own}/{each["id"]}">Preview</a></li>
            <li><a {mark} href="{escape(each["url"])}" target="_blank">Download</a></li></ul></div></li>'''
            for each in self.datasets[dataset]
        )
        return f'<!DOCTYPE html><title>{dataset}</title><h1>{dataset}</h1><ul class="resource-list">{items}</ul>'


class OpenCanada:
    """Its firewall wants a contact address in the agent. A download leads to a signed address that works once."""

    STORAGE = "https://opencanada.blob.core.windows.net"
    REJECTED = "<html><head><title>Request Rejected</title></head><body>The requested URL was rejected.</body></html>"

    def __init__(self, hosts):
        self._hosts, self._numbers, self._signatures = hosts, itertools.count(), set()
        hosts.robots("https://open.canada.ca", "User-agent: *\n", delay=20)
        hosts[f"{self.STORAGE}/robots.txt"] = Reply("InvalidUri", 400)

    def add(self, url, body):
        """The first transfer breaks half way."""
        file, stored = File(body, breaks=[len(body) // 2]), f"{self.STORAGE}/resources/{url.rpartition('/')[2]}"

        def redirect(hit):
            if not (is_browser(hit) or re.search("@|https?://", hit.headers["User-Agent"])):
                return self.REJECTED
            self._signatures.add(signature := f"signature{next(self._numbers)}")
            return Reply(
                "", 302, {"Location": f"{stored}?se=2030-01-01T00%3A00%3A00Z&sp=r&sv=2024-08-04&sig={signature}"}
            )

        def signed(hit):
            if hit.query.get("sig") not in self._signatures:
                return Reply("AuthenticationFailed", 403)
            self._signatures.remove(hit.query["sig"])
            return file(hit)

        self._hosts[url], self._hosts[stored] = redirect, signed
        return file
