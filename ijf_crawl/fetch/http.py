"""One HTTP exchange: no redirect, no retry, no cookie.

It uses aiohttp's connector and parser without a `ClientSession`. Most of what a session does for each request,
`Client` must do its own way, and it takes longer than the exchange.
"""

import asyncio
import math
import ssl
import urllib.request
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.http import HttpProcessingError
from yarl import URL

from ijf_crawl.errors import UsageError
from ijf_crawl.fetch.body import Body
from ijf_crawl.fetch.call import Call, redacted
from ijf_crawl.fetch.deadlines import Deadlines
from ijf_crawl.fetch.guard import AddressGuard
from ijf_crawl.fetch.message import request_bytes, response_headers
from ijf_crawl.fetch.response import Fault, FetchError, Response
from ijf_crawl.protocol.settings import Settings

_OPEN_SOCKETS = 256
_HEADER_BYTES = 256 * 1024
_HEADER_LINES = 2000
_SWITCHING_PROTOCOLS = 101
_CERTIFICATE_EXPIRED = 10
_OP_LEGACY_SERVER_CONNECT = 0x4  # The ssl module names it from Python 3.12.


class _Route(NamedTuple):
    """How one origin is reached."""

    #: From this the connector finds or opens a connection. It is never sent.
    request: aiohttp.ClientRequest
    host: str
    #: What stands before the path in the request line.
    prefix: str
    #: The request itself goes to a proxy, and not through a tunnel.
    is_forwarded: bool


class HttpFetcher:
    def __init__(self, settings: Settings, guard: AddressGuard, spill_to: Path) -> None:
        self._settings, self._guard, self._spill_to = settings, guard, spill_to
        self._proxies = {} if settings.stand_in else urllib.request.getproxies()
        # Loading the trusted certificates takes a while, and plain HTTP never needs them.
        self._tls = _tls_context(settings) if settings.ca_file else None
        # Held outside aiohttp, whose own limit would count the wait against the time-out.
        self._sockets = asyncio.Semaphore(max(_OPEN_SOCKETS, settings.concurrency))
        self._connecting = aiohttp.ClientTimeout(connect=settings.timeout, ceil_threshold=math.inf)
        self._deadlines, self._clock = Deadlines(), asyncio.get_running_loop().time
        self._connector = aiohttp.TCPConnector(limit=0, resolver=guard)
        self._route = lru_cache(maxsize=_OPEN_SOCKETS)(self._new_route)

    async def fetch(self, call: Call) -> Response:
        await self._sockets.acquire()
        try:
            proxy = await self._proxy(URL(call.origin, encoded=True)) if self._proxies else None
            return await self._exchange(call, self._route(call.origin, proxy))
        except (aiohttp.ClientError, HttpProcessingError, TimeoutError, ValueError) as error:
            raise FetchError(*self._explained(call, error)) from error
        finally:
            self._sockets.release()

    async def close(self) -> None:
        self._deadlines.close()
        await self._connector.close()

    async def _exchange(self, call: Call, route: _Route) -> Response:
        # A stream may take as long as it keeps coming.
        due = math.inf if call.stream else self._clock() + self._settings.timeout
        try:
            connection = await self._connector.connect(route.request, [], self._connecting)
        except (aiohttp.ClientError, TimeoutError):
            raise
        except OSError as error:
            raise aiohttp.ClientOSError(*error.args) from error
        try:
            protocol, transport = connection.protocol, connection.transport
            if protocol is None or transport is None:
                raise aiohttp.ServerDisconnectedError
            protocol.set_response_params(
                skip_payload=call.method == "HEAD",
                read_until_eof=True,
                auto_decompress=False,
                read_timeout=self._settings.timeout if call.stream else None,
                max_line_size=_HEADER_BYTES,
                max_field_size=_HEADER_BYTES,
                max_headers=_HEADER_LINES,
            )
            transport.write(_request(call, route))
            if call.stream:
                protocol.start_timeout()
            self._deadlines.watch(transport, due)
            try:
                response = await self._receive(call, protocol)
            finally:
                self._deadlines.unwatch(transport)
            # A server may answer before it has read the request, whose rest would then begin the next one.
            if not (call.body and protocol.is_connected() and transport.get_write_buffer_size()):
                connection.release()
            return response
        finally:
            connection.close()

    async def _receive(self, call: Call, protocol: ResponseHandler) -> Response:
        message, content = await protocol.read()
        while 100 <= message.code < 200 and message.code != _SWITCHING_PROTOCOLS:
            message, content = await protocol.read()
        headers = response_headers(message.raw_headers)
        response = Response(call.url, message.code, headers)
        limit = self._settings.max_stream_bytes if call.stream else self._settings.max_bytes
        body = Body(headers.get("content-encoding", ""), limit, self._spill_to)
        closing = None if content.is_eof() else _closing_of(protocol, headers)
        try:
            if call.method != "HEAD":
                body.expect(int(headers.get("content-length", "0").partition("\n")[0]))
            while chunk := await content.readany():
                body.feed(chunk)
                if content.at_eof():
                    break
            if closing and closing.done():
                closing.result()
            response.body, response.file = body.finish()
        except BaseException:
            body.discard()
            raise
        return response

    def _new_route(self, origin: str, proxy: URL | None) -> _Route:
        stand_in, site = self._settings.stand_in, URL(origin, encoded=True)
        url = URL(stand_in, encoded=True) if stand_in else site
        if self._tls is None and url.scheme == "https":
            self._tls = _tls_context(self._settings)
        request = aiohttp.ClientRequest("GET", url, loop=asyncio.get_running_loop(), proxy=proxy, ssl=self._tls or True)
        is_forwarded = proxy is not None and url.scheme == "http"
        prefix = origin if is_forwarded else url.raw_path.rstrip("/")
        return _Route(request, site.raw_authority if stand_in else request.headers["host"], prefix, is_forwarded)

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
            case aiohttp.ClientResponseError() | HttpProcessingError():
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


def _closing_of(protocol: ResponseHandler, headers: dict[str, str]) -> asyncio.Future[None] | None:
    """For a body that ends only when its connection does: aiohttp would take a reset for that end."""
    if "content-length" in headers or "transfer-encoding" in headers:
        return None
    if closing := protocol.closed:
        closing.add_done_callback(lambda done: done.cancelled() or done.exception())  # Or asyncio logs it.
    return closing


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
