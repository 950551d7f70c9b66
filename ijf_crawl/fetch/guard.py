"""Keeps links and redirects away from private addresses, except on hosts where the crawl began."""

import ipaddress
import socket
from functools import lru_cache

from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.resolver import ThreadedResolver

from ijf_crawl.fetch.response import Fault, FetchError

_NAT64 = ipaddress.ip_network("64:ff9b::/96")


class AddressGuard(AbstractResolver):
    """It is the connection's own resolver, so a name cannot pass the check and then lead elsewhere."""

    def __init__(self, allow_private: bool, resolver: AbstractResolver | None = None) -> None:
        self.trusted: set[str] = set()
        self.proxies: set[str] = set()
        self._allow_private = allow_private
        self._resolver = resolver or ThreadedResolver()

    def check(self, host: str, address: str) -> None:
        if not self._allow_private and host not in self.trusted and _is_private(address):
            raise FetchError(
                Fault.REFUSED, f"{host} is a private address. Pass --allow-private if you mean to reach it"
            )

    async def check_name(self, host: str, port: int) -> None:
        """For a request that a proxy will resolve."""
        if self._allow_private or host in self.trusted:
            return
        try:
            results = await self._resolver.resolve(host, port, socket.AF_UNSPEC)
        except OSError:
            return  # Behind a proxy, outside names often resolve only there.
        for result in results:
            self.check(host, result["host"])

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        results = await self._resolver.resolve(host, port, family)
        if host not in self.proxies:
            for result in results:
                self.check(host, result["host"])
        return results

    async def close(self) -> None:
        await self._resolver.close()


@lru_cache(maxsize=1024)
def _is_private(text: str) -> bool:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False  # A name: it is checked when it is resolved.
    if isinstance(address, ipaddress.IPv6Address):
        if address in _NAT64:
            address = ipaddress.IPv4Address(address.packed[-4:])
        else:
            address = address.ipv4_mapped or address.sixtofour or address
    return not address.is_global or address.is_multicast
