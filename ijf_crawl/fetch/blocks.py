"""Recognises a challenge or block page, so that it is reported and never read as an empty listing."""

import re

from ijf_crawl.fetch.response import Response

_TITLE = re.compile(rb"<title[^>]*>\s*([^<]{0,200})<", re.IGNORECASE)
# The whole title must match: "Access denied: a report on secrecy" is a record, not a block.
_BLOCK_TITLE = re.compile(
    r"(please )?(just a moment|one moment, please|attention required|access denied|access to this page has "
    r"been denied|request (rejected|blocked|unsuccessful)|(verify|confirm)(ing)?( that)? you('re| are) "
    r"(a )?human|are you a (robot|human)|human verification|bot verification|checking your browser.*|"
    r"browser check|pardon our interruption|you have been blocked|(radware )?(bot manager )?captcha( page)?|"
    r"ddos-guard|making sure you('|&#39;)re not a bot|un instant|accès refusé|"
    r"vérifiez que vous êtes (un )?humain)[\s.!?…]*(\|.*)?",
    re.IGNORECASE,
)
_BLOCK_TEXT = re.compile(
    rb"_cf_chl_opt|Incapsula incident ID|captcha-delivery\.com|px-captcha|awsWafCookieDomainList|"
    rb"The requested URL was rejected\. Please consult|Enable JavaScript and cookies to continue"
)
_SHORT_PAGE = 8192


def block_reason(response: Response) -> str | None:
    headers, body = response.headers, response.body
    if headers.get("cf-mitigated") == "challenge" or "x-amzn-waf-action" in headers:
        return "the site's firewall answered with a challenge"
    if "html" not in headers.get("content-type", "html").lower():
        return None
    if title := _TITLE.search(body, 0, _SHORT_PAGE):
        text = title[1].decode(errors="replace").strip()
        if _BLOCK_TITLE.fullmatch(text):
            return f"the site answered with a page titled {text!r}"
    if (len(body) < _SHORT_PAGE or not response.ok) and (marker := _BLOCK_TEXT.search(body)):
        return f"the site answered with a challenge page ({marker[0].decode()})"
    return None
