"""Submits a form as a browser would, in the page's encoding. No script is run."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from urllib.parse import urlencode, urljoin

from lxml.html import HtmlElement
from w3lib.encoding import http_content_type_encoding, resolve_encoding

from ijf_crawl.errors import suggestion
from ijf_crawl.protocol import html
from ijf_crawl.protocol.context import CURRENT
from ijf_crawl.protocol.tree import Data, Request

_BUTTONS = ("submit", "image", "button", "reset")
_LINE_BREAK = re.compile(r"\r\n?|\n")
# Comments and scripts are matched whole, so that a tag within them is passed over.
_TAG = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1|\Z)|"
    r"""<(?P<name>/?[a-z][^\s/>]*)(?P<attributes>(?:=\s*"[^"]*"|=\s*'[^']*'|[^>])*+)""",
    re.IGNORECASE | re.DOTALL,
)
#: On a form, and on each control that was written before its end tag.
_FORM_NUMBER = "data-form-number"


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
    root = html.document(_with_form_numbers(page))
    form = html.one(root, css)
    controls = [control for control in html.select(root, "input, select, textarea, button", 0) if _owns(form, control)]
    names = {str(control.get("name")) for control in controls if control.get("name")}
    for name in [*(fill or ()), *([click] if click else ())]:
        if name not in names:
            raise html.UnexpectedMarkup(f"looked for the field {name!r} in {css!r}.{suggestion(name, names)}")
    button = next((control for control in controls if click and control.get("name") == click), None)
    # Of the checked radio buttons that share a name, the last unchecks the others.
    radios = [each for each in controls if each.get("type", "").lower() == "radio" and "checked" in each.attrib]
    unchecked = set(radios) - set({each.get("name"): each for each in radios}.values())
    active = [control for control in controls if control not in unchecked and not _is_disabled(control)]
    pairs = [pair for control in active for pair in _sent(control, control is button)]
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
    if setting("enctype").lower() == "multipart/form-data":
        files = {control.get("name") for control in active if control.get("type", "").lower() == "file"}
        return _multipart(action, pairs, files, encoding)
    if setting("enctype").lower() == "text/plain":
        raise html.UnexpectedMarkup(f"{css!r} is sent as {setting('enctype')}. Build that Request yourself")
    if encoding != "utf-8" and query != urlencode(pairs):
        return Request("POST", action, data=query, headers={"Content-Type": "application/x-www-form-urlencoded"})
    return Request("POST", action, data=pairs)


def postback(page: html.Markup, target: str, argument: str = "", css: str = "form") -> Request:
    """What `__doPostBack(target, argument)` sends on an ASP.NET page."""
    return submit(page, css, add={"__EVENTTARGET": target, "__EVENTARGUMENT": argument})


def _with_form_numbers(page: html.Markup) -> html.Markup:
    """In `<div><form></div><input></form>` the input is the form's, although the tree has it outside."""
    source = page.data if isinstance(page, Data) else page
    if not isinstance(source, str):
        return page
    open_form: int | None = None

    def numbered(tag: re.Match[str]) -> str:
        nonlocal open_form
        name = (tag["name"] or "").lower()
        if name == "/form" or (name == "form" and open_form is None):
            open_form = tag.start() if name == "form" else None
        if open_form is None or name not in ("form", "input", "select", "textarea", "button"):
            return tag[0]
        return f'<{name} {_FORM_NUMBER}="{open_form}"{tag["attributes"]}'

    return _TAG.sub(numbered, source)


def _multipart(action: str, pairs: list[tuple[str, str]], files: set[str | None], encoding: str) -> Request:
    """No file is chosen. The boundary comes from the content, so that the same form is the same request."""
    boundary, body = hashlib.sha256(repr(pairs).encode()).hexdigest()[:32], ""
    for name, value in pairs:
        no_file = '; filename=""\r\nContent-Type: application/octet-stream' * (name in files)
        quoted = name.translate({ord('"'): "%22", ord("\r"): "%0D", ord("\n"): "%0A"})
        body += f'--{boundary}\r\nContent-Disposition: form-data; name="{quoted}"{no_file}\r\n\r\n{value}\r\n'
    data = f"{body}--{boundary}--\r\n".encode(encoding, "xmlcharrefreplace")
    return Request("POST", action, data=data, headers={"Content-Type": f"multipart/form-data; boundary={boundary}"})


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
    if next(control.iterancestors("template"), None) is not None:
        return False
    if "form" in control.attrib:
        return bool(control.get("form") == form.get("id"))
    if _FORM_NUMBER in control.attrib:
        return bool(control.get(_FORM_NUMBER) == form.get(_FORM_NUMBER))
    return form in control.iterancestors("form")


def _is_disabled(control: HtmlElement) -> bool:
    return any("disabled" in each.attrib for each in (control, *control.iterancestors("fieldset", "optgroup")))


def _sent(control: HtmlElement, is_clicked: bool) -> Iterator[tuple[str, str]]:
    name, kind = control.get("name"), control.get("type", "submit" if control.tag == "button" else "text").lower()
    if not name or (kind in _BUTTONS and not is_clicked):
        return
    if control.tag == "select":
        yield from ((name, option.get("value", _label(option))) for option in _chosen(control))
    elif control.tag == "textarea":
        yield name, control.text_content()
    elif kind == "image":
        yield from ((f"{name}.{axis}", "0") for axis in "xy")
    elif kind == "hidden" or kind in _BUTTONS:
        yield name, control.get("value", "Submit" if (control.tag, kind) == ("input", "submit") else "")
    elif kind not in ("checkbox", "radio"):
        line = "" if kind == "file" else _LINE_BREAK.sub("", control.get("value", ""))
        yield name, line.strip() if kind in ("email", "url") else line
    elif "checked" in control.attrib:
        yield name, control.get("value", "on")


def _chosen(select: HtmlElement) -> list[HtmlElement]:
    options = html.select(select, "option", 0)
    chosen = [option for option in options if "selected" in option.attrib]
    if "multiple" not in select.attrib:
        # A drop-down list always shows one option. A list box may have none chosen.
        is_box = (size := select.get("size", "").strip()).isdecimal() and int(size) > 1
        chosen = chosen[-1:] or [option for option in options if not (is_box or _is_disabled(option))][:1]
    return [option for option in chosen if not _is_disabled(option)]


def _label(option: HtmlElement) -> str:
    """A no-break space is sent as it is."""
    return re.sub(r"\s+", " ", option.text_content(), flags=re.ASCII).strip(" ")
