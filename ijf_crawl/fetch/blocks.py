"""Recognises a challenge or block page, so that it is reported and never read as an empty listing."""

import html
import re

from ijf_crawl.fetch.response import Response

_TITLE = re.compile(rb"<title[^>]*>\s*([^<]{0,200})<", re.IGNORECASE)
_ENDING = r"[\s.!?…]*(\|.*)?"
# The whole title must match: "Access denied: a report on secrecy" is a record, not a block.
_CHALLENGE_TITLE = re.compile(
    r"(please )?(just a moment|one moment, please|attention required|access to this page has been denied|"
    r"request (rejected|blocked|unsuccessful)|(verify|confirm)(ing)?( that)? you(['’]re| are) (a )?human|"
    r"are you a (robot|human)|human verification|bot verification|checking your browser.*|browser check|"
    r"pardon our interruption|you have been blocked|(radware )?(bot manager )?(captcha|block)( page)|captcha|"
    r"ddos-guard|making sure you['’]re not a bot|client challenge|vercel security checkpoint|azure waf|"
    r"sucuri website firewall.*|un instant|vérifiez que vous êtes (un )?humain)" + _ENDING,
    re.IGNORECASE,
)
_DENIAL_TITLE = re.compile("(access denied|accès refusé)" + _ENDING, re.IGNORECASE)
_MARKERS = (
    b"_cf_chl_opt",
    b"used Cloudflare to restrict access",
    b"Incapsula incident ID",
    b"captcha-delivery.com",
    b"px-captcha",
    b"awsWafCookieDomainList",
    b"Request blocked.\nWe can't connect",
    b"The request is blocked.",
    b"errors&#46;edgesuite&#46;net",
    b"The requested URL was rejected. Please consult",
    b"Your support ID is",
    b"Enable JavaScript and cookies to continue",
)
_UNSEEN = re.compile(rb"<(script|style)\b.*?(?:</\1|\Z)|<[^>]*>?|\s+", re.IGNORECASE | re.DOTALL)
_SHORT_PAGE = 8192
# A page with more to read than this is an article about blocks, or has a widget in its footer.
_MOST_LETTERS = 1500


def block_reason(response: Response) -> str | None:
    headers, body = response.headers, response.body
    if headers.get("cf-mitigated") == "challenge" or "x-amzn-waf-action" in headers:
        return "the site's firewall answered with a challenge"
    is_ok = response.ok
    if is_ok and "html" not in headers.get("content-type", "html").lower():
        return None
    reason = None
    if title := _TITLE.search(body, 0, _SHORT_PAGE):
        text = " ".join(html.unescape(title[1].decode(errors="replace")).split())
        # With an error status, a denial is about one page, such as a site's /admin, and the status says so.
        if _CHALLENGE_TITLE.fullmatch(text) or (is_ok and _DENIAL_TITLE.fullmatch(text)):
            reason = f"the site answered with a page titled {text!r}"
    if reason is None and (len(body) < _SHORT_PAGE or not is_ok):
        for marker in filter(body.__contains__, _MARKERS):
            reason = f"the site answered with a challenge page ({marker.decode()!r})"
    return reason if reason and (not is_ok or len(_UNSEEN.sub(b"", body)) < _MOST_LETTERS) else None
