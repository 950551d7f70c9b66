"""Pages and XML are read as a browser reads them."""

import asyncio
import random
from email import message_from_bytes

import pytest
from playwright.sync_api import sync_playwright

from ijf_crawl.fetch.browser import find_chromium
from ijf_crawl.protocol import cents, forms, html, values, xml
from ijf_crawl.protocol.site import _locations
from ijf_crawl.text.content import visible
from ijf_crawl.text.worker import extract

CITIES = "<table><tr><th>City<th>Name<tr><td rowspan=2>Laval<td>A</tr></body></html><tr><td>B</table>"


@pytest.fixture
def look():
    """Evaluates an expression on each page, whose own scripts do not run."""

    chromium = asyncio.run(find_chromium())

    def evaluate(pages, expression):
        script = f"""pages => pages.map(page => {{
            const parsed = new DOMParser().parseFromString(page, "text/html");
            if (page.length < 1000) document.body.replaceWith(parsed.body.cloneNode(true));
            return {expression} }})"""
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
            )
            return browser.new_page().evaluate(script, pages)

    return evaluate


def test_real_pages_have_the_tree_and_fields_of_chromium(look, shared):
    # A file of bare rows is a section, whose tags a browser would drop.
    files = [file for file in sorted(shared.glob("sources/*/*.html")) if b"<tr" not in file.read_bytes()[:20]]
    pages = [file.read_text(encoding="utf-8-sig", errors="replace") for file in files]
    seen = look(
        pages,
        """[[...parsed.querySelectorAll("body *")].map(each => [each.localName, each.parentNode.localName].join()),
            [...parsed.forms].map(form => [...new FormData(form)].map(([name]) => name))]""",
    )
    assert files
    for file, page, (tree, fields) in zip(files, pages, seen, strict=True):
        root = html.document(page)
        assert [f"{e.tag},{e.getparent().tag}" for e in html.select(root, "body *", 0)] == [e.lower() for e in tree], (
            file
        )
        for number, (form, names) in enumerate(zip(html.select(root, "form", 0), fields, strict=True)):
            form.attrib.update({"data-number": str(number), "method": "post", "enctype": ""})
            assert [name for name, _ in forms.submit(root, f"form[data-number='{number}']").data] == names, file


def test_sloppy_cells_read_as_in_chromium(look):
    pieces = "<td> <tr> </td> </tr> <b> </b> <p> </p> <br> </body></html> <h5> </h5> <address> <div> </div> a 1 2"
    choose = random.Random(1).choices
    pages = ["<!doctype html><table><tr><td>" + "".join(choose(pieces.split(), k=20)) for _ in range(200)]
    seen = look(pages, """[...document.querySelectorAll("td")].map(cell => cell.innerText)""")
    for page, cells in zip(pages, seen, strict=True):
        assert [html.text(cell) for cell in html.select(page, "td")] == [" ".join(c.split()) for c in cells], page


def test_spans_are_followed_and_a_section_looks_as_it_did():
    sections = html.rows(CITIES, "table > tr", "row")
    for rows in (sections, html.select(CITIES, "tr")[1:]):
        assert [[html.text(cell) for cell in html.cells(row, 2)] for row in rows] == [["Laval", "A"], ["Laval", "B"]]
    assert visible(sections[1].data).split() == ["B"]
    assert html.table(CITIES) == [{"City": "Laval", "Name": "A"}, {"City": "Laval", "Name": "B"}]


def test_numbers_stay_apart():
    for cell in ("1<br>2", "<del>1</del>2", "1<sup>2</sup>", "<h5>1</h5>2", "<i hidden>9</i>1 2"):
        assert html.text(f"<td>{cell}</td>") == "1 2"


def test_a_break_between_numbers_is_no_thousands_separator():
    assert cents.amount(html.text("<td><b>100</b> 250</td>")) == 100250
    for cell in ("100<br>250", "<del>$100</del> 250", "<p>100</p> 250", "<b style='display: block'>100</b>250"):
        assert cents.amount(html.text(cell)) is None
        assert cents.amount(html.text(cell).strip()) is None
        with pytest.raises(ValueError, match="more than one"):
            values.amount(html.text(cell))


@pytest.mark.parametrize(
    "rows",
    [
        "<tr><th>N<th>V<tr><th>a<td><tr><th>b<td>2",
        "<tr><td colspan=2>Title<tr><th>N<th>V<tr><th>Group<tr><td>a<td><tr><td>b<td>2",
        "<tr><th>N<th>V<tr><td hidden>7<td>a<td><tr style='display:none'><td>x<td>9<tr><td>b<td>2",
        "<thead><tr><th>N<th>V<tbody><tr><th>a<th><tr><th>b<th>2",
    ],
)
def test_a_table_gives_the_rows_that_a_reader_sees(rows):
    assert html.table(f"<table>{rows}</table>") == [{"N": "a", "V": ""}, {"N": "b", "V": "2"}]


def test_sloppy_forms_send_the_fields_of_chromium(look):
    pieces = """</div>|<table><tr><td>|<td>|</table>|</form>|<!-- </form> -->|<input name=a value='</form>\n'>
        |<input type=radio name=r value=1 checked>|<input type=radio name=r value=2 checked>
        |<select name=s size=3><option>a</select>|<select name=t><option> a&nbsp;b  c<option>d</select>
        |<textarea name=x>\n\nq</textarea>|<template><input name=hidden></template>"""
    choose = random.Random(1).choices
    pages = ["<div><form method=post>" + "".join(choose(pieces.split("|"), k=6)) for _ in range(100)]
    # Only in a window does Chromium tie a field to a form that a stray tag has closed.
    seen = look(pages, "document.write(page), document.close(), [...new FormData(document.forms[0])]")
    for page, fields in zip(pages, seen, strict=True):
        assert [[name, value.replace("\r", "")] for name, value in forms.submit(page).data] == fields, page


def test_a_multipart_form_is_sent_with_no_file():
    page = "<form method=post enctype=multipart/form-data><input name=q value=é><input type=file name=f></form>"
    sent = forms.submit(page)
    parts = message_from_bytes(f"Content-Type: {sent.headers['Content-Type']}\n\n".encode() + sent.data).get_payload()
    assert [(part["Content-Disposition"], part.get_payload(decode=True).decode()) for part in parts] == [
        ('form-data; name="q"', "é"),
        ('form-data; name="f"; filename=""', ""),
    ]
    assert forms.submit(page) == sent


def test_xml_may_follow_a_blank_line_and_is_never_a_web_page():
    body = b"\n<?xml version='1.0' encoding='ISO-8859-1'?><list xmlns:a='n'><a:item>\xe9</a:item></list>"
    assert [item.text for item in xml.records(body, "a:item")] == ["é"]
    with pytest.raises(html.UnexpectedMarkup, match="web page"):
        list(xml.records("<html><body>Down for maintenance</body></html>", "item"))
    assert html.text(b"<meta charset=iso-8859-1>\xe9") == "é"


def test_xml_is_not_html():
    feed = "<rss><item><link>u</link><pubDate><![CDATA[a & b]]></pubDate></item><item><link>v</link></item></rss>"
    assert [html.texts(row, "link, pubDate") for row in html.rows(feed, "item", "i")] == [["u", "a & b"], ["v"]]
    assert [item.findtext("link") for item in xml.records(feed.replace("<rss", '<rss xmlns="n"'), "item")] == ["u", "v"]
    with pytest.raises(html.UnexpectedMarkup, match="cut off"):
        list(xml.records(feed[:-9], "item"))
    sitemap = "<loc>/a b</loc><!--<loc>/x</loc>--><loc><![CDATA[/?a&section=2]]></loc><loc>/?a&amp;b&copy=1</loc>"
    assert _locations(sitemap) == ["/a b", "/?a&section=2", "/?a&b&copy=1"]


def test_a_real_feed_keeps_its_links_and_prefixes(shared):
    feed = (shared / "sources/tst_w3/blog_feed.xml").read_text()
    links = [html.text(row, "link") for row in html.rows(feed, "item", "item")]
    assert links == [item.findtext("link") for item in xml.records(feed, "item")] and all(links)
    assert html.text("<item><dc:creator>A</dc:creator><link>u</link></item>", r"dc\:creator") == "A"


def test_a_form_in_a_table_is_sent_in_the_encoding_of_its_page():
    page = "<meta charset=iso-8859-1><table><form><tr><td><input name=q value=Québec></td></tr></form></table>"
    assert forms.submit(page).url == "?q=Qu%E9bec"


def test_text_keeps_the_tables_of_a_real_page(shared):
    page = (shared / "sources/lob_mb/registration_445946.html").read_text(errors="replace")
    found = extract(page, "http://site.example/")["text"]
    cells = html.texts(page, "table:has(th) td")
    assert cells and all(word in found for cell in cells for word in cell.split())
