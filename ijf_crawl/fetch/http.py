"""Sends one request with aiohttp. Redirects, retries and cookies are left to `Client`."""

import asyncio
import dataclasses
import os
import re
import ssl
import urllib.request
from contextlib import suppress
from fnmatch import fnmatch
from ipaddress import ip_address, ip_network
from pathlib import Path
from urllib.parse import quote

import aiohttp
from yarl import URL

from ijf_crawl.errors import UsageError
from ijf_crawl.fetch.body import Body
from ijf_crawl.fetch.call import Call
from ijf_crawl.fetch.guard import AddressGuard
from ijf_crawl.fetch.response import Fault, FetchError, Response
from ijf_crawl.fetch.transfer import Transfer
from ijf_crawl.protocol.secrets import redacted
from ijf_crawl.protocol.settings import Settings

_OPEN_SOCKETS = 256
_CERTIFICATE_EXPIRED = 10
_OP_LEGACY_SERVER_CONNECT = 0x4  # The ssl module names it from Python 3.12.
_BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")
_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")
# A request that was copied from a browser may have these headers, which would change how the body is sent.
_NOT_SENT = re.compile(":.*|content-length|transfer-encoding|expect")


class HttpFetcher:
    def __init__(self, settings: Settings, guard: AddressGuard, spill_to: Path) -> None:
        self._settings, self._guard, self._spill_to = settings, guard, spill_to
        self._proxies = {} if settings.stand_in else urllib.request.getproxies()
        # Loading the trusted certificates takes a while, and plain HTTP never needs them.
        self._tls = _tls_context(settings) if settings.ca_file else None
        # aiohttp's own limit would count the wait for a socket against the time-out.
        self._sockets = asyncio.Semaphore(max(_OPEN_SOCKETS, settings.concurrency))
        self._session = aiohttp.ClientSession(
            # On a reused connection, aiohttp takes an unsolicited response for the answer to the next request.
            connector=aiohttp.TCPConnector(limit=0, resolver=guard, force_close=True),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),  # Its read time-out stops at a malformed chunk, so we keep the time.
            auto_decompress=False,  # It takes gzip that is cut short for a whole body.
            skip_auto_headers=["Content-Type"],
            middlewares=[_without_resending],
            max_field_size=65_536,
            max_headers=1000,
        )

    async def fetch(self, call: Call) -> Response:
        # A crawler that asks for a range itself gets what the server sends.
        transfer = call.transfer if call.method == "GET" and "range" not in call.headers else None
        if transfer:
            call = dataclasses.replace(call, headers=call.headers | transfer.headers_for(call.url))
        try:
            async with (
                self._sockets,
                asyncio.timeout(self._settings.timeout) as deadline,
                await self._send(call) as answer,
            ):
                return await self._receive(call, answer, deadline, transfer)
        except TimeoutError as error:
            raise FetchError(Fault.TIMEOUT, f"no whole answer in {self._settings.timeout:g} s") from error
        except aiohttp.ClientError as error:
            raise _explained(error) from error
        except ValueError as error:
            raise FetchError(Fault.PROTOCOL, redacted(f"the request cannot be sent: {error}")) from error

    async def close(self) -> None:
        await self._session.close()

    async def _send(self, call: Call) -> aiohttp.ClientResponse:
        base = URL(self._settings.stand_in or call.origin, encoded=True)
        # The query is passed as part of the path, or yarl would drop a final "?".
        url = base.with_path(base.raw_path.rstrip("/") + call.url.removeprefix(call.origin), encoded=True)
        if self._tls is None and url.scheme == "https":
            self._tls = _tls_context(self._settings)
        return await self._session.request(
            call.method,
            url,
            headers=_request_headers(call),
            data=call.body,
            allow_redirects=False,
            proxy=await self._proxy(url) if self._proxies else None,
            ssl=self._tls or True,
        )

    async def _receive(
        self, call: Call, answer: aiohttp.ClientResponse, deadline: asyncio.Timeout, transfer: Transfer | None
    ) -> Response:
        response = Response(call.url, answer.status, response_headers(answer))
        limit = self._settings.max_stream_bytes if call.stream else self._settings.max_bytes
        # aiohttp takes a reset for the end of a body of no stated length. Only this future tells them apart.
        is_open_ended = not response.headers.keys() & {"content-length", "transfer-encoding"}
        protocol = answer.connection.protocol if is_open_ended and answer.connection else None
        if closed := None if protocol is None else protocol.closed:
            closed.add_done_callback(asyncio.Future.exception)  # asyncio logs an exception that nobody has read.
        with Body(response.headers.get("content-encoding", ""), limit, self._spill_to) as body:
            if call.method != "HEAD":
                body.expect(answer.content_length or 0)
            if transfer and not transfer.takes(response, answer.content_length):
                transfer = None
            async for chunk in answer.content.iter_any():
                (transfer or body).feed(chunk)
                if transfer:
                    body.expect(transfer.size)
                if call.stream:
                    deadline.reschedule(asyncio.get_running_loop().time() + self._settings.timeout)
            if closed and closed.done():
                closed.result()
            if transfer:
                deadline.reschedule(None)
                await transfer.finish(response, limit)
            else:
                response.body, response.file = body.finish()
        return response

    async def _proxy(self, url: URL) -> URL | None:
        proxy = self._proxies.get(url.scheme) or self._proxies.get("all")
        if proxy and not _bypasses_proxy(url, self._proxies.get("no", "")):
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


async def _without_resending(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """On these errors aiohttp would send the request again, unseen by the rate limit and `Response.retried`."""
    try:
        return await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise _explained(error) from error


def _explained(error: aiohttp.ClientError) -> FetchError:
    match error:
        case aiohttp.ClientConnectorCertificateError(certificate_error=cause):
            advice = "If you trust its issuer, or an intermediate is missing, name that in ca_file"
            if getattr(cause, "verify_code", None) == _CERTIFICATE_EXPIRED:
                advice = "Check this machine's clock, then ask the site's operator to renew it"
            return FetchError(Fault.TLS, f"{cause}. {advice}")
        case aiohttp.ClientSSLError():
            return FetchError(Fault.TLS, f"{error.os_error}. For an old server, set legacy_tls")
        case aiohttp.ClientConnectorError(os_error=ConnectionResetError()):
            return FetchError(Fault.CONNECTION, f"{error}. If this is an old TLS server, set legacy_tls")
        case aiohttp.ClientHttpProxyError():
            return FetchError(Fault.CONNECTION, f"the proxy answered {error.status}")
        case aiohttp.ClientResponseError():
            # aiohttp gives these a status of 400, which the server never sent.
            return FetchError(Fault.PROTOCOL, error.message.partition("\n")[0].rstrip(":"))
        case aiohttp.ServerDisconnectedError():
            return FetchError(Fault.CONNECTION, "the server closed the connection")
        case aiohttp.ClientPayloadError():
            return FetchError(Fault.CONNECTION, "the connection closed before the body ended")
    return FetchError(Fault.CONNECTION, redacted(f"{type(error).__name__}: {error}"))


def _request_headers(call: Call) -> dict[str, str]:
    # Some servers answer "Connection: close" with a body of no stated length, in which a cut would not show.
    headers = {"host": call.origin.partition("://")[2], "connection": "keep-alive", **call.headers}
    sent = {name.title(): value for name, value in headers.items() if not _NOT_SENT.fullmatch(name)}
    for name in sent:
        if not _HEADER_NAME.fullmatch(name):
            raise ValueError(f"{name!r} cannot be the name of a header")
    return sent


def response_headers(answer: aiohttp.ClientResponse) -> dict[str, str]:
    headers: dict[str, str] = {}
    for raw_name, raw_value in answer.raw_headers:
        name, raw_value = raw_name.decode("latin-1").strip().lower(), raw_value.strip(b" \t")
        if name == "set-cookie" and _CONTROL_BYTE.search(raw_value):
            continue  # Browsers drop such a cookie and keep the page.
        try:
            value = raw_value.decode()
        except UnicodeDecodeError:
            value = quote(raw_value, bytes(range(33, 127))) if name == "location" else raw_value.decode("latin-1")
        headers[name] = f"{headers[name]}\n{value}" if name in headers else value
    return headers


def _bypasses_proxy(url: URL, no_proxy: str) -> bool:
    """urllib matches hosts, domains and ports, but neither networks nor wildcards."""
    host, authority = url.raw_host or "", f"{url.host_subcomponent}:{url.port}"
    for entry in no_proxy.lower().replace(",", " ").split():
        with suppress(ValueError):  # The host or the entry is a name.
            if ip_address(host) in ip_network(entry, strict=False):
                return True
        if fnmatch(host, entry) or fnmatch(authority, entry):
            return True
    return bool(urllib.request.proxy_bypass(authority))


def _tls_context(settings: Settings) -> ssl.SSLContext:
    source = next(filter(os.environ.get, _BUNDLE_VARIABLES), "")
    path = os.environ.get(source)
    try:
        file, folder = (None, path) if path and os.path.isdir(path) else (path, None)
        context = ssl.create_default_context(cafile=file, capath=folder)
        if source == "SSL_CERT_FILE":
            context.load_default_certs()  # OpenSSL reads its folder of certificates as well as this file.
        if settings.ca_file:
            source, path = "ca_file", settings.ca_file
            context.load_verify_locations(path)
    except OSError as error:
        raise UsageError(f"{source} {path} is not a readable PEM file: {error}. Correct or unset it.") from error
    # Python 3.13 turns on checks of form that browsers do not make, and old certificates fail.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # This lets ca_file hold an intermediate alone.
    if settings.legacy_tls:
        context.options |= _OP_LEGACY_SERVER_CONNECT
        context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
        context.set_ciphers("DEFAULT:@SECLEVEL=0")
    return context
