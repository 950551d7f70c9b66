"""One HTTP exchange: no redirect, no retry, no cookie.

aiohttp's connector opens the connections, with their TLS and proxies. Its `ClientSession` is not used: that misses a
malformed chunk, takes an unasked response for the next answer, and costs more than the exchange itself.
"""

import asyncio
import math
import ssl
import time
import urllib.request
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import aiohttp
from yarl import URL

from ijf_crawl.errors import UsageError
from ijf_crawl.fetch.call import Call, redacted
from ijf_crawl.fetch.deadlines import Deadlines
from ijf_crawl.fetch.guard import AddressGuard
from ijf_crawl.fetch.message import request_bytes
from ijf_crawl.fetch.response import Fault, FetchError, Response
from ijf_crawl.fetch.wire import Wire
from ijf_crawl.protocol.settings import Settings

_OPEN_SOCKETS = 256
_CERTIFICATE_EXPIRED = 10
_OP_LEGACY_SERVER_CONNECT = 0x4  # The ssl module names it from Python 3.12.


class _Route(NamedTuple):
    """How one origin is reached."""

    #: From this the connector opens a connection. It is never sent.
    request: aiohttp.ClientRequest
    host: str
    #: What stands before the path in the request line.
    prefix: str
    #: The request itself goes to a proxy, and not through a tunnel.
    is_forwarded: bool
    #: Connections that have answered, the latest last. Each closes by itself after a while.
    idle: list[Wire]


class HttpFetcher:
    def __init__(self, settings: Settings, guard: AddressGuard, spill_to: Path) -> None:
        self._settings, self._guard, self._spill_to = settings, guard, spill_to
        self._proxies = {} if settings.stand_in else urllib.request.getproxies()
        # Loading the trusted certificates takes a while, and plain HTTP never needs them.
        self._tls = _tls_context(settings) if settings.ca_file else None
        # Held outside aiohttp, whose own limit would count the wait against the time-out.
        self._sockets = asyncio.Semaphore(max(_OPEN_SOCKETS, settings.concurrency))
        self._connecting = aiohttp.ClientTimeout(connect=settings.timeout, ceil_threshold=math.inf)
        self._deadlines = Deadlines()
        self._connector = aiohttp.TCPConnector(limit=0, resolver=guard)
        self._route = lru_cache(maxsize=_OPEN_SOCKETS)(self._new_route)

    async def fetch(self, call: Call) -> Response:
        await self._sockets.acquire()
        try:
            route = self._route(
                call.origin, await self._proxy(URL(call.origin, encoded=True)) if self._proxies else None
            )
            began = time.monotonic()
            while route.idle and not route.idle[-1].is_ready:
                route.idle.pop()
            wire = route.idle.pop() if route.idle else await self._connect(route)
            try:
                return await wire.send(_request(call, route), call, self._settings.timeout + began - time.monotonic())
            finally:
                if wire.is_ready:
                    route.idle.append(wire)
                else:
                    wire.expire()
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise FetchError(*self._explained(call, error)) from error
        finally:
            self._sockets.release()

    async def close(self) -> None:
        await self._connector.close()

    async def _connect(self, route: _Route) -> Wire:
        try:
            connection = await self._connector.connect(route.request, [], self._connecting)
        except (aiohttp.ClientError, TimeoutError):
            raise
        except OSError as error:
            raise aiohttp.ClientOSError(*error.args) from error
        if connection.closed:
            connection.close()
            raise aiohttp.ServerDisconnectedError
        return Wire(connection, self._settings, self._deadlines, self._spill_to)

    def _new_route(self, origin: str, proxy: URL | None) -> _Route:
        stand_in, site = self._settings.stand_in, URL(origin, encoded=True)
        url = URL(stand_in, encoded=True) if stand_in else site
        if self._tls is None and url.scheme == "https":
            self._tls = _tls_context(self._settings)
        request = aiohttp.ClientRequest("GET", url, loop=asyncio.get_running_loop(), proxy=proxy, ssl=self._tls or True)
        is_forwarded = proxy is not None and url.scheme == "http"
        prefix = origin if is_forwarded else url.raw_path.rstrip("/")
        return _Route(request, site.raw_authority if stand_in else request.headers["host"], prefix, is_forwarded, [])

    def _explained(self, call: Call, error: Exception) -> tuple[Fault, str]:
        match error:
            case TimeoutError():
                return Fault.TIMEOUT, f"no whole answer in {self._settings.timeout:g} s"
            case aiohttp.ClientConnectorCertificateError(certificate_error=cause):
                if getattr(cause, "verify_code", None) == _CERTIFICATE_EXPIRED:
                    return Fault.TLS, f"{cause}. Check this machine's clock, then ask the site's operator to renew it"
                return (
                    Fault.TLS,
                    f"{cause}. If you trust its issuer, or an intermediate is missing, name that in ca_file",
                )
            case aiohttp.ClientSSLError():
                return Fault.TLS, f"{error.os_error}. For an old server, set legacy_tls"
            case aiohttp.ClientHttpProxyError():
                return Fault.CONNECTION, f"the proxy answered {error.status}"
            case aiohttp.ClientResponseError():
                # aiohttp gives these a status of 400, which the server never sent.
                return Fault.PROTOCOL, error.message.partition("\n")[0].rstrip(":")
            case aiohttp.ServerDisconnectedError():
                return Fault.CONNECTION, "the server closed the connection"
            case aiohttp.ClientError():
                advice = ". If this is an old TLS server, set legacy_tls" if _is_dropped_handshake(call, error) else ""
                return Fault.CONNECTION, redacted(f"{type(error).__name__}: {error}") + advice
        return Fault.PROTOCOL, redacted(f"the request cannot be sent: {error}")

    async def _proxy(self, url: URL) -> URL | None:
        proxy = self._proxies.get(url.scheme) or self._proxies.get("all")
        if proxy and not urllib.request.proxy_bypass(url.raw_authority):
            address = URL(proxy if "://" in proxy else f"http://{proxy}")
            if address.scheme not in ("http", "https"):
                raise UsageError(f"The proxy is a {address.scheme} one. Set the proxy variables to an HTTP proxy.")
            self._guard.proxies.add(address.raw_host or "")
        elif url.raw_host in self._guard.proxies:
            address = None
        else:
            return None
        await self._guard.check_name(url.raw_host or "", url.port or 0)
        return address


def _request(call: Call, route: _Route) -> bytes:
    headers = {"host": route.host, **call.headers}
    # The connector has taken this from the proxy's URL.
    if route.is_forwarded and (login := route.request.headers.get("proxy-authorization")):
        headers["proxy-authorization"] = login
    return request_bytes(call.method, route.prefix + call.url[len(call.origin) :], headers, call.body)


def _is_dropped_handshake(call: Call, error: aiohttp.ClientError) -> bool:
    is_reset = isinstance(error, aiohttp.ClientConnectorError) and isinstance(error.os_error, ConnectionResetError)
    return is_reset and call.url.startswith("https:")


def _tls_context(settings: Settings) -> ssl.SSLContext:
    context = ssl.create_default_context()
    # Python 3.13 turns on checks of form that browsers do not make, and old certificates fail.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # So that ca_file may hold an intermediate alone.
    if settings.ca_file:
        try:
            context.load_verify_locations(settings.ca_file)
        except OSError as error:
            raise UsageError(f"ca_file {settings.ca_file} is not a readable PEM file: {error}") from error
    if settings.legacy_tls:
        context.options |= _OP_LEGACY_SERVER_CONNECT
        context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
        context.set_ciphers("DEFAULT:@SECLEVEL=0")
    return context
