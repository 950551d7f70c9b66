"""Sends a message to one destination by Apprise. Its URL is a password, and the message may quote crawled text."""

import hashlib
import json
import logging
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from urllib.parse import unquote, urlsplit

import apprise
from apprise.plugins.custom_json import NotifyJSON
from apprise.plugins.ntfy import NotifyNtfy
from apprise.plugins.workflows import NotifyWorkflows

from ijf_crawl.display import one_line, terminal
from ijf_crawl.errors import IjfError, UsageError

TIMEOUT_SECONDS = 20
_TITLE_WIDTH = 100
_NO_WIDTH = "\u200b"
# As in @channel, Slack's <!here>, Discord's <#1>, Teams' <at>Name</at> and Google Chat's <users/all>.
_MENTION = re.compile(r"(?<![A-Za-z0-9])@|@(?=everyone|here)|<(?=[!@#]|at\b|users/)", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*_~|\[\]<>#]|:(?=//)|^[-+=]", re.MULTILINE)
# These services read Markdown even in what Apprise sends them as plain text.
_ALWAYS_MARKDOWN = {"Discord", "Guilded", "Mattermost", "Rocket.Chat", "Stoat", "Zulip"}
#: These services count bytes. Apprise counts characters, and allows ntfy 7,800 and Teams only 1,000.
_MOST_BYTES = {NotifyNtfy: 4096, NotifyWorkflows: 28_000}
#: What Apprise may escape in Markdown, with a backslash that JSON doubles.
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~\n]")

_url_in_use: ContextVar[str | None] = ContextVar("url_in_use", default=None)


class NotDelivered(IjfError):
    """Says why, and holds nothing of the destination's URL."""


def brief(failure: str) -> str:
    """Why a message was not delivered, with none of the service's own words, so that it may be stored."""
    if status := re.search(r"\berror=([1-5]\d\d)\b", failure):
        return f"The service answered HTTP {status[1]}."
    if "no answer in" in failure:
        return f"The service gave no answer in {TIMEOUT_SECONDS} seconds."
    return "The service could not be reached, or refused the message."


def urls_in(text: str) -> list[str]:
    """Splits at spaces, and at a comma or semicolon before the next URL. Others belong to a URL's own lists."""
    parts = re.split(r"[,;]?\s+[,;]?|[,;](?=[A-Za-z][\w+]*://)", text.strip(",; \t\r\n"))
    return list(dict.fromkeys(filter(None, parts)))


class Destination:
    def __init__(self, url: str) -> None:
        with _kept_out_of_logs(url):
            service = apprise.Apprise.instantiate(url, _asset())
        if service is None:
            raise UsageError(
                "Apprise cannot read the URL, which is not shown as it may hold a password. "
                "Write it as Apprise does, such as discord://ID/TOKEN or mailtos://USER:PASSWORD@HOST."
            )
        self._url, self._service = url, service
        #: Such as "Slack". It is safe to show.
        self.name = str(service.service_name)
        self.key = key_of(url)
        # Whatever the URL asks for, a lost message must not look delivered. A redirect would be followed with a GET.
        service.redirects = service.optional = False
        service.overflow_mode = apprise.OverflowMode.SPLIT
        self._most_bytes = _MOST_BYTES.get(type(service))
        if self._most_bytes:
            service.body_maxlen = self._most_bytes
        if hasattr(service, "use_blocks"):
            service.use_blocks = True  # Only in a block does Slack take text as plain.

    def send(self, title: str, body: str) -> None:
        """Both are plain text. A body that is too long for the service goes in several messages."""
        for piece in self._pieces(title, body):
            _notify(self._service, self.name, self._url, *self._as_text(one_line(title, _TITLE_WIDTH), terminal(piece)))

    def _pieces(self, title: str, body: str) -> Iterator[str]:
        """Cut at spaces where it can be. Apprise cuts for the services that count characters."""
        while self._most_bytes and not self.fits(title, body):
            lengths = range(1, min(len(body), self._most_bytes))
            end = max(1, bisect_left(lengths, True, key=lambda length: not self.fits(title, body[:length])))
            space = max(body.rfind(each, end // 2, end) for each in " \n")
            end = space + 1 or end
            yield body[:end]
            body = body[end:]
        if body.strip():
            yield body

    def fits(self, title: str, body: str) -> bool:
        """Whether `send` would make one message of them. A tenth is left for what Apprise escapes and adds."""
        title, body = self._as_text(one_line(title, _TITLE_WIDTH), terminal(body))
        is_text = self._service.resolve_format(apprise.NotifyFormat.TEXT) == apprise.NotifyFormat.TEXT
        if self._most_bytes:
            # As JSON spells them, which is never shorter than UTF-8.
            size = len(json.dumps(title + body)) + 2 * len(_PUNCTUATION.findall(body)) * (not is_text)
            return size <= 0.9 * self._most_bytes
        if not is_text:
            body = apprise.URLBase.escape_html(body, convert_new_lines=True)  # type: ignore[no-untyped-call]
        return bool(len(title) + len(body) <= 0.9 * self._service.body_maxlen)

    def _as_text(self, title: str, body: str) -> tuple[str, str]:
        """Adds what Apprise's own escaping leaves out."""
        service = self._service
        if service.body_max_line_count:
            body = " / ".join(body.splitlines())  # Apprise would drop the lines over that count.
        if self.name == "E-Mail":
            return title, body
        title, body = (_MENTION.sub(rf"\g<0>{_NO_WIDTH}", text) for text in (title, body))
        sent_as = service.resolve_format(apprise.NotifyFormat.TEXT)
        if sent_as == apprise.NotifyFormat.TEXT and self.name in _ALWAYS_MARKDOWN:
            return _escaped(title), _escaped(body)
        has_markdown_title = sent_as == apprise.NotifyFormat.MARKDOWN and service.title_maxlen > 0
        return _escaped(title) if has_markdown_title else title, body


class Webhook:
    """An address that takes JSON of our own."""

    def __init__(self, url: str) -> None:
        try:
            self._parts = urlsplit(url)
            self._port = self._parts.port
            is_usable = self._parts.scheme in ("http", "https") and self._parts.hostname
        except ValueError:
            is_usable = False
        if not is_usable:
            raise UsageError("It is not an http:// or https:// URL. Correct it.")
        self._url, self.key = url, key_of(url)

    def post(self, payload: Mapping[str, object]) -> None:
        """The body is `payload` and nothing else, as an empty value takes away one of Apprise's own keys."""
        parts, host = self._parts, str(self._parts.hostname)
        service = NotifyJSON(  # type: ignore[no-untyped-call]
            secure=parts.scheme == "https",
            user=parts.username,
            password=parts.password,
            host=f"[{host}]" if ":" in host else host,
            port=self._port,
            # The query goes as it was written, since it may be signed.
            fullpath=f"{parts.path}?{parts.query}" if parts.query else parts.path,
            payload=dict.fromkeys(("version", "title", "message", "attachments", "type"), "") | dict(payload),
            cto=TIMEOUT_SECONDS,
            rto=TIMEOUT_SECONDS,
            asset=_asset(),
        )
        service.redirects = False
        _notify(service, "The webhook", self._url, "", "Apprise needs a body, which is not sent.")


def _asset() -> apprise.AppriseAsset:
    return apprise.AppriseAsset(interpret_emojis=False)


def key_of(url: str) -> str:
    """Tells destinations apart, and is safe to store. It is slow to make, as the URL's password may be weak."""
    return hashlib.pbkdf2_hmac("sha256", url.encode(), b"ijf-crawl destination", 50_000).hex()[:16]


def _notify(service: apprise.NotifyBase, name: str, url: str, title: str, body: str) -> None:
    sender = apprise.Apprise(asset=_asset())
    with _kept_out_of_logs(url):
        sender.add(service)
        with sender.notify(
            body, title, body_format=apprise.NotifyFormat.TEXT, timeout=TIMEOUT_SECONDS, log_level=logging.WARNING
        ) as result:
            if result:
                return
            said = _masked(" ".join(dict.fromkeys(entry.message for entry in result.logs())), url)
            why = f"no answer in {TIMEOUT_SECONDS} seconds." if result.timeout_count else said
    raise NotDelivered(f"{name} did not take the message: {one_line(why, 400) or 'it gave no reason'}")


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def _masked(text: str, url: str) -> str:
    """Any part of the URL may be its secret, even the host."""
    parts = re.split(r"[/:@?&=,;#]+", url.split("://", 1)[-1])
    for part in sorted({*parts, *map(unquote, parts)} - {""}, key=len, reverse=True):
        pattern = re.escape(part) if len(part) > 5 else rf"(?<!\w){re.escape(part)}(?!\w)"
        text = re.sub(pattern, "…", text, flags=re.IGNORECASE)
    return text


@contextmanager
def _kept_out_of_logs(url: str) -> Iterator[None]:
    for name in ("apprise", "urllib3.connection", "urllib3.connectionpool", "urllib3.util.retry"):
        logging.getLogger(name).addFilter(_without_secret)
    token = _url_in_use.set(url)
    try:
        yield
    finally:
        _url_in_use.reset(token)


def _without_secret(record: logging.LogRecord) -> bool:
    """Both libraries log the URLs that they ask for. Only warnings pass, and those are masked."""
    if (url := _url_in_use.get()) is None:
        return True
    record.msg, record.args, record.exc_info = _masked(record.getMessage(), url), (), None
    return record.levelno >= logging.WARNING
