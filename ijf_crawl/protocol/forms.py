"""Submits a form as a browser would, in the page's encoding. No script is run."""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import urlencode, urljoin

from lxml.html import HtmlElement
from w3lib.encoding import http_content_type_encoding, resolve_encoding

from ijf_crawl.errors import suggestion
from ijf_crawl.protocol import html
from ijf_crawl.protocol.context import CURRENT
from ijf_crawl.protocol.tree import Request

_BUTTONS = ("submit", "image", "button", "reset")
_LINE_BREAK = re.compile(r"\r\n?|\n")


def submit(
    page: html.Markup,
    css: str = "form",
    fill: Mapping[str, object] | None = None,
    click: str | None = None,
    add: Mapping[str, object] | None = None,
) -> Request:
    """The request that the form at `css` sends. Its URL is relative to the page, so return it from `parse`.

    `fill` sets controls that must exist: a list gives several values, and None leaves one out.
    `click` names the button. `add` sets fields whether or not the form has them, as a script would.
    """
    root = html.document(page)
    form = html.one(root, css)
    controls = [control for control in html.select(root, "input, select, textarea, button", 0) if _owns(form, control)]
    names = {str(control.get("name")) for control in controls if control.get("name")}
    for name in [*(fill or ()), *([click] if click else ())]:
        if name not in names:
            raise html.UnexpectedMarkup(f"looked for the field {name!r} in {css!r}.{suggestion(name, names)}")
    button = next((control for control in controls if click and control.get("name") == click), None)
    pairs = [pair for control in controls if not _is_disabled(control) for pair in _sent(control, control is button)]
    for name, value in {**(fill or {}), **(add or {})}.items():
        place = next((index for index, pair in enumerate(pairs) if pair[0] == name), len(pairs))
        pairs = [pair for pair in pairs if pair[0] != name]
        pairs[place:place] = [(name, str(v)) for v in (value if isinstance(value, list) else [value]) if v is not None]
    pairs = [(name, _LINE_BREAK.sub("\r\n", value)) for name, value in pairs]

    def setting(name: str) -> str:
        return str(form.get(name, "") if button is None else button.get(f"form{name}", form.get(name, ""))).strip()

    action, bases = setting("action"), html.select(root, "base[href]", 0)
    action = urljoin(bases[0].get("href", ""), action) if action and bases else action
    encoding = _encoding(root, form)
    query = urlencode(pairs, encoding=encoding, errors="xmlcharrefreplace")
    if setting("method").lower() != "post":
        return Request("GET", f"{re.split('[?#]', action)[0]}?{query}")
    if setting("enctype").lower() in ("multipart/form-data", "text/plain"):
        raise html.UnexpectedMarkup(f"{css!r} is sent as {setting('enctype')}. Build that Request yourself")
    if encoding != "utf-8" and query != urlencode(pairs):
        return Request("POST", action, data=query, headers={"Content-Type": "application/x-www-form-urlencoded"})
    return Request("POST", action, data=pairs)


def postback(page: html.Markup, target: str, argument: str = "", css: str = "form") -> Request:
    """What `__doPostBack(target, argument)` sends on an ASP.NET page."""
    return submit(page, css, add={"__EVENTTARGET": target, "__EVENTARGUMENT": argument})


def _encoding(root: HtmlElement, form: HtmlElement) -> str:
    """The first that is declared: by the form, by the response in hand, or by the page."""
    response = CURRENT.get(None)
    declared = [
        *map(resolve_encoding, form.get("accept-charset", "").replace(",", " ").split()),
        http_content_type_encoding(response.headers.get("content-type") if response else None),
        *(
            http_content_type_encoding(f"charset={meta.get('charset')}" if meta.get("charset") else meta.get("content"))
            for meta in html.select(root, "meta[charset], meta[http-equiv]", 0)
        ),
    ]
    encoding = next(filter(None, declared), "utf-8")
    return "utf-8" if encoding.startswith("utf") else encoding


def _owns(form: HtmlElement, control: HtmlElement) -> bool:
    owner = control.get("form")
    return form in control.iterancestors("form") if owner is None else owner == form.get("id")


def _is_disabled(control: HtmlElement) -> bool:
    return any("disabled" in each.attrib for each in (control, *control.iterancestors("fieldset", "optgroup")))


def _sent(control: HtmlElement, is_clicked: bool) -> Iterator[tuple[str, str]]:
    name, kind = control.get("name"), control.get("type", "submit" if control.tag == "button" else "text").lower()
    if not name or (kind in _BUTTONS and not is_clicked):
        return
    if control.tag == "select":
        yield from ((name, option.get("value", html.text(option))) for option in _chosen(control))
    elif control.tag == "textarea":
        yield name, (control.text or "").removeprefix("\n")
    elif kind == "image":
        yield from ((f"{name}.{axis}", "0") for axis in "xy")
    elif kind not in ("checkbox", "radio"):
        yield name, control.get("value", "")
    elif "checked" in control.attrib:
        yield name, control.get("value", "on")


def _chosen(select: HtmlElement) -> list[HtmlElement]:
    options = html.select(select, "option", 0)
    chosen = [option for option in options if "selected" in option.attrib]
    if "multiple" not in select.attrib:
        chosen = chosen[-1:] or [option for option in options if not _is_disabled(option)][:1]
    return [option for option in chosen if not _is_disabled(option)]
