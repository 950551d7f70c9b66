"""The fetch layer on its own, over real sockets."""

import asyncio
import socket
import tempfile
from pathlib import Path

from aiohttp.abc import AbstractResolver

from ijf_crawl import api
from ijf_crawl.engine import signals
from ijf_crawl.fetch.call import prepare
from ijf_crawl.fetch.network import Network
from ijf_crawl.protocol import Request, Settings
from support.server import Reply


class Names(AbstractResolver):
    """Resolves made-up names to the test's own loopback servers, and nothing else."""

    def __init__(self, addresses):
        self.addresses = addresses

    async def resolve(self, host, port=0, family=socket.AF_INET):
        if host not in self.addresses:
            raise socket.gaierror(socket.EAI_NONAME, "unknown name")
        found = {"hostname": host, "host": self.addresses[host], "port": port}
        return [found | {"family": socket.AF_INET, "proto": 0, "flags": socket.AI_NUMERICHOST}]

    async def close(self):
        pass


def fetch_all(*requests, names=None, render=None, together=False, stream=False, **settings):
    """One crawl's requests, of which the first is its seed. A request may be just a URL."""
    requests = [Request("GET", each) if isinstance(each, str) else each for each in requests]
    calls = [prepare(request, stream=stream, render=render) for request in requests]

    async def run():
        network = Network(Settings(**{"rps": 0} | settings), Path(tempfile.gettempdir()), resolver=Names(names or {}))
        network.client.trust(calls[0].url)
        try:
            if together:
                return await asyncio.gather(*map(network.fetch, calls))
            return [await network.fetch(call) for call in calls]
        finally:
            await network.close()

    return signals.run(run())


def fetch(request, **options):
    return fetch_all(request, **options)[0]


def crawl_site(url, **options):
    return api.crawl_site(url, **{"rps": 0, "no_text": True, "build": False} | options)


def redirect(location, status=302, **headers):
    return Reply("", status, {"Location": location, **headers})


def linking(*targets):
    return "<html><body>" + "".join(f'<a href="{target}">link</a>' for target in targets)


def paths(server):
    return [hit.target for hit in server.hits()]


def assert_spaced(hits, interval, since):
    """However late each request arrived, the n-th that was sent after `since` had n - 1 before it."""
    moments = sorted(hit.at for hit in hits)
    assert len(moments) > 2
    assert all(at - since >= index * interval - 0.002 for index, at in enumerate(moments))
