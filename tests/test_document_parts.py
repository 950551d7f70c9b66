"""Whatever a person can read in a PDF or Word file is in its text or is marked, and a change to it is seen."""

import os
import random
import shutil
from contextlib import closing
from ctypes import c_float

import pypdfium2 as pdfium
import pytest
from pypdfium2 import raw
from support.documents import FONT, Drawn, docx, image, paragraph, pdf, photographed, png, stream, typed

from ijf_crawl.text.documents import garbled
from ijf_crawl.text.documents.formats import OLE_MAGIC, format_of
from ijf_crawl.text.documents.model import Document, Effort
from ijf_crawl.text.documents.pool import DocumentPool

NAME, OTHER = "Tamarack Paving", "Birchwood Gravel"
HELVETICA = "/Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding"
LONG = "\n".join(["The council met and approved the following payment to its supplier."] * 8)


@pytest.fixture(scope="module")
def read():
    with closing(DocumentPool(keeps_text=True)) as pool:
        yield lambda file, effort=Effort.TEXT: pool.submit(Document(format_of(file), file), effort).result()


@pytest.fixture
def with_ocr(read):
    if not shutil.which("tesseract") and not os.environ.get("CI"):
        pytest.skip("Tesseract is not installed: run `make ocr`")
    return lambda file: read(file, Effort.OCR)


def annotated(entries, *more, form=""):
    annotation = f"<</Type/Annot/Rect[72 600 272 620]{entries}>>"
    catalog = f"/AcroForm<</Fields[3 0 R]/DA(/Helv 10 Tf 0 g){form}>>" if "Widget" in entries else ""
    return pdf("Client:", on_page="/Annots[3 0 R]", more=[annotation, *more], catalog=catalog)


def field(entries, *more, form="/NeedAppearances true"):
    return annotated(f"/Subtype/Widget/F 4/T(client){entries}", *more, form=form)


def appearance(text):
    return stream(typed(text, "2 19"), f"/Subtype/Form/BBox[0 0 200 20]{FONT}")


def pictured(drawn, *objects, on_page="", more=""):
    resources = f"/Resources<</Font<</F<<{HELVETICA}>>>>/XObject<</I 3 0 R/J 4 0 R>>{more}>>"
    return pdf(Drawn(drawn), more=objects, resources=resources, on_page=on_page)


def half_page(text, **options):
    return image(photographed(text, 300, 200, **options))


def in_a_mask(name):
    width, height, pixels = photographed(name)
    return image((width, height, bytes(len(pixels))), "/SMask 4 0 R"), image((width, height, pixels), "/Decode[1 0]")


def mapped(name, first):
    """A font that says that its space is this code, and so on from there."""
    ranges = f"1 begincodespacerange <00> <ff> endcodespacerange 1 beginbfrange <20> <7e> <{first:04x}> endbfrange"
    fonts = f"/Resources<</Font<</F<<{HELVETICA}>>/G<<{HELVETICA}/ToUnicode 3 0 R>>>>>>"
    drawn = typed(LONG) + typed(name, "72 500", "G")
    return pdf(Drawn(drawn), more=[stream(f"begincmap {ranges} endcmap")], resources=fonts)


def outlined(text, matrix):
    """Each letter as a filled shape."""
    document, drawn, left = pdfium.PdfDocument.new(), f"q {matrix} cm ", 0.0
    font, x, y = raw.FPDFText_LoadStandardFont(document, b"Helvetica"), c_float(), c_float()
    for letter in map(ord, text):
        path, held = raw.FPDFFont_GetGlyphPath(font, letter, 1), []
        for number in range(raw.FPDFGlyphPath_CountGlyphSegments(path) if path else 0):
            raw.FPDFPathSegment_GetPoint(segment := raw.FPDFGlyphPath_GetGlyphPathSegment(path, number), x, y)
            held.append(f"{left + x.value:.3f} {y.value:.3f}")
            operator = "lcm"[raw.FPDFPathSegment_GetType(segment)]
            if operator != "c" or len(held) == 3:
                drawn, held = f"{drawn}{' '.join(held)} {operator} ", []
        raw.FPDFFont_GetGlyphWidth(font, letter, 1, x)
        drawn, left = drawn + "f " * bool(path), left + x.value
    raw.FPDFFont_Close(font)
    return drawn + "Q "


def run(xml):
    return f"<w:p><w:r><w:t>Client: </w:t></w:r><w:r>{xml}</w:r></w:p>"


def form_field(xml):
    return docx(run(f"<w:fldChar><w:ffData>{xml}</w:ffData></w:fldChar>"))


def word_picture(data):
    return docx(run('<w:drawing><w:blip w:embed="image"/></w:drawing>'), {"word/media/image": data})


def xfa(name):
    data = f'<d:datasets xmlns:d="http://www.xfa.org/schema/xfa-data/1.0/"><d:data><a>{name}</a></d:data></d:datasets>'
    return pdf("Client:", catalog="/AcroForm<</Fields[]/XFA[(datasets) 3 0 R]>>", more=[stream(data)])


TYPED = {
    "an answer that the viewer draws": lambda name: field(f"/FT/Tx/V({name})"),
    "an answer that nothing draws": lambda name: field(f"/FT/Tx/V({name})", form=""),
    "an answer drawn as it once was": lambda name: field(f"/FT/Tx/V({name})/AP<</N 4 0 R>>", appearance("Old")),
    "an answer of its parent": lambda name: field("/Parent 4 0 R", f"<</FT/Tx/T(a)/V({name})/Kids[3 0 R]>>"),
    "a drop-down": lambda name: field(f"/FT/Ch/Ff 131072/Opt[[(1)(No)][(2)({name})]]/V(2)"),
    "a list": lambda name: field(f"/FT/Ch/Ff 2097152/Opt[(a)(b)(c)({name})]/V[(a)({name})]"),
    "a ticked box": lambda name: field(f"/FT/Btn/TU({name})/V/Yes/AS/Yes/AP<</N<</Yes 4 0 R>>>>", appearance("4")),
    "an XFA answer": xfa,
    "a sticky note": lambda name: annotated(f"/Subtype/Text/Contents({name})"),
    "a typewriter note": lambda name: annotated(f"/Subtype/FreeText/RC(<body><p>{name}</p></body>)"),
    "a stamp": lambda name: annotated("/Subtype/Stamp/AP<</N 4 0 R>>", appearance(name)),
    "a bookmark": lambda name: pdf("Client:", catalog="/Outlines<</First 3 0 R>>", more=[f"<</Title({name})>>"]),
    "Word: a drop-down": lambda name: form_field(
        f'<w:ddList><w:result w:val="1"/><w:listEntry w:val="No"/><w:listEntry w:val="{name}"/></w:ddList>'
    ),
    "Word: a drop-down as it began": lambda name: form_field(f'<w:ddList><w:listEntry w:val="{name}"/></w:ddList>'),
    "Word: a comment": lambda name: docx(run(""), comments=paragraph(name)),
    "Word: a watermark": lambda name: docx(run(""), header1=f'<w:shape><w:textpath string="{name}"/></w:shape>'),
    "Word: a chart": lambda name: docx(run(""), {"word/charts/chart1.xml": f"<c><pt><v>{name}</v></pt></c>"}),
    "Word: SmartArt": lambda name: docx(
        run(""), {"word/diagrams/data1.xml": f"<d><pt><t><p><t>{name}</t></p></t></pt></d>"}
    ),
    "Word: a prompt": lambda name: docx(run(f"<w:instrText>MACROBUTTON NoMacro {name}</w:instrText>")),
    "Word: a control that is filled from data": lambda name: docx(
        run("") + f'<w:sdt><w:sdtPr><w:dataBinding w:xpath="/a/b"/><w:text/></w:sdtPr>{paragraph("Old")}</w:sdt>',
        {"customXml/item1.xml": f"<a><b>{name}</b></a>"},
    ),
}
HALF = "q 600 0 0 400 6 6 cm /I Do Q "
FOR_OCR = {
    "typed lines above a scan": lambda name: pictured(typed(LONG) + HALF, half_page(name)),
    "a pasted line": lambda name: pictured(typed(LONG) + "240 0 0 32 72 400 cm /I Do", image(photographed(name))),
    "a scanner's own text that lacks a line": lambda name: pictured(
        f"{HALF} 3 Tr {typed(LONG, '9 200')}", half_page(name)
    ),
    "a scan that is upside down": lambda name: pictured(HALF, half_page(f"{name}\n{LONG[:210]}", rotation=180)),
    "a scan on its side": lambda name: pictured(
        "400 0 0 600 6 6 cm /I Do", half_page(f"{name}\n{LONG[:210]}", rotation=270)
    ),
    "a picture on a turned page": lambda name: pictured(
        typed(LONG) + "0 300 -40 0 400 100 cm /I Do", image(photographed(name)), on_page="/Rotate 90"
    ),
    "a picture within a group": lambda name: pictured(
        typed(LONG) + "300 0 0 40 72 400 cm /J Do",
        image(photographed(name)),
        stream("/I Do", "/Subtype/Form/BBox[0 0 1 1]"),
    ),
    "writing in a mask": lambda name: pictured(typed(LONG) + "300 0 0 40 72 400 cm /I Do", *in_a_mask(name)),
    "a picture as a fill": lambda name: pictured(
        typed(LONG) + "/Pattern cs /P scn 0 0 300 40 re f",
        image(photographed(name)),
        stream(
            "300 0 0 40 0 0 cm /I Do",
            "/PatternType 1/PaintType 1/TilingType 1/BBox[0 0 300 40]/XStep 300/YStep 40"
            "/Resources<</XObject<</I 3 0 R>>>>",
        ),
        more="/Pattern<</P 4 0 R>>",
    ),
    "letters as shapes": lambda name: pictured(typed(LONG) + outlined(name, "12 0 0 12 72 400")),
    "a slanted watermark": lambda name: pictured(typed(LONG) + "0.7 g " + outlined(name, "50 50 -50 50 100 200")),
    "glyph numbers": lambda name: mapped(name, 3),
    "private characters": lambda name: mapped(name, 0xE020),
    "symbols": lambda name: mapped(name, 0xF020),
    "Word: a pasted scan": lambda name: word_picture(png(photographed(name))),
}
NOT_READ = {
    "an attached file": lambda name: pdf(
        "Client:", catalog="/Names<</EmbeddedFiles<</Names[(a)<</F(a)/EF<</F 3 0 R>>>>]>>>>", more=[stream(name)]
    ),
    "a file on a page": lambda name: annotated("/Subtype/FileAttachment/FS<</F(a)/EF<</F 4 0 R>>>>", stream(name)),
    "handwriting": lambda name: annotated(f"/Subtype/Ink/InkList[[72 600 {90 + len(name)} 610]]"),
    "Word: an embedded page": lambda name: docx(run('<w:altChunk w:id="a"/>'), {"word/a": name}),
    "Word: an embedded workbook": lambda name: docx(run('<w:OLEObject w:id="a"/>'), {"word/embeddings/a": name}),
    "Word: an ActiveX box": lambda name: docx(run('<w:control w:id="a"/>'), {"word/activeX/a": name}),
    "Word: a metafile": lambda name: word_picture(b"\1\0\0\0" + name.encode()),
}


@pytest.mark.parametrize("case", TYPED)
def test_what_is_typed_anywhere_is_read(read, case):
    found = read(TYPED[case](NAME))
    assert found.text.count(NAME) == 1 and "Client:" in found.text and "unread" not in found.metadata, found
    assert found.words_hash != read(TYPED[case](OTHER), Effort.HASH).words_hash


@pytest.mark.parametrize("case", FOR_OCR | NOT_READ)
def test_what_is_not_read_is_marked_and_its_change_is_seen(read, case):
    found, changed = (read((FOR_OCR | NOT_READ)[case](name)) for name in (NAME, OTHER))
    assert ("Tesseract is not installed" if case in FOR_OCR else "not read") in found.metadata["unread"]
    assert found.metadata["pictures"] != changed.metadata["pictures"]
    assert len({found.words_hash, changed.words_hash} - {None}) == 2


@pytest.mark.parametrize("case", FOR_OCR)
def test_ocr_reads_what_is_not_typed(with_ocr, case):
    found = with_ocr(FOR_OCR[case](NAME))
    assert found.text.count(NAME) == 1 and "unread" not in found.metadata, found
    assert found.text.count("The council met") <= 8 and not garbled.is_in(found.text)


def test_what_ocr_cannot_make_out_is_marked(with_ocr):
    rng = random.Random(1)
    scrawl = "".join(
        f"{x} {y} m "
        + "".join(f"{x + step * 3 + rng.uniform(-4, 4):.1f} {y + rng.uniform(0, 11):.1f} l " for step in range(16))
        + "S "
        for x in range(72, 330, 66)
        for y in (700, 675, 650)
    )
    found = with_ocr(pictured(typed(LONG) + HALF, half_page(Drawn(scrawl))))
    assert found.metadata["unread"] == "OCR could not make out all of page 1"


def test_a_box_over_a_scan_is_a_change_and_a_picture_that_moves_is_none(read):
    def words_hash(drawn):
        return read(pictured(typed(LONG) + drawn, image(photographed(NAME)))).words_hash

    here, lower = (f"q 300 0 0 40 72 {height} cm /I Do Q " for height in (400, 300))
    assert words_hash(here) == words_hash(lower) != words_hash(here + "80 410 50 20 re f")


def test_a_plain_file_needs_no_ocr(read):
    bullets = "".join(f"9 {y} m 9 {y} 9 {y} 12 {y} c 9 9 9 9 9 9 c 9 9 9 9 9 9 c f " for y in range(100, 400, 10))
    rules = "".join(f"72 {y} 400 1 re f " for y in range(100, 400, 10)) + "q 400 0 0 2 72 90 cm /I Do Q"
    hidden = annotated("/Subtype/Widget/F 2/FT/Tx/T(a)/V(Secret)")
    for file in (
        pictured(typed(LONG) + bullets + rules, image((1, 1, b"\0"))),
        hidden,
        field("/FT/Tx/Ff 8192/V(Secret)"),
    ):
        found = read(file)
        assert not found.metadata.keys() & {"unread", "pictures"} and "Secret" not in found.text
    assert not garbled.is_in("\uf0b7 One \uf0a7Two (NORTHERN) 1-THRESHOLD 2024-WINTER $CREDITS \x01\x01\x01")
    assert garbled.is_in("Client: 7DPDUDFN3DYLQJ") and garbled.is_in('Client: !"#"$"%&')


def test_a_hyphen_at_the_end_of_a_line_is_kept_and_is_no_change(read):
    found = read(pdf("sous-\ntraitant CONSTRUC-\nTION"))
    assert found.text == "sous-\ntraitant CONSTRUC-\nTION"
    assert found.words_hash == read(pdf("sous-traitant CONSTRUCTION")).words_hash


def test_word_shows_ticks_and_the_numbers_of_paragraphs(read):
    states = [
        '<w:default w:val="0"/><w:checked/>',
        '<w:default w:val="1"/><w:checked w:val="0"/>',
        '<w:default w:val="1"/>',
    ]
    assert [read(form_field(f"<w:checkBox>{each}</w:checkBox>")).text[-1] for each in states] == ["☒", "☐", "☒"]
    assert read(docx(run('<w:sym w:font="Wingdings" w:char="F0FE"/>'))).text == "Client: ☑"
    levels = "".join(
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{form}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for depth, (form, text) in enumerate([("upperRoman", "Article %1"), ("lowerLetter", "%1(%2)")])
    )
    numbering = f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
    numbering += '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    item = '<w:p><w:pPr><w:numPr><w:ilvl w:val="{}"/><w:numId w:val="1"/></w:numPr></w:pPr><w:t>x</w:t></w:p>'
    found = read(docx("".join(map(item.format, "01101")), numbering=numbering))
    assert found.text == "Article I x\nI(a) x\nI(b) x\nArticle II x\nII(a) x"


def test_a_word_file_of_the_older_format_is_marked(read):
    assert read(OLE_MAGIC + "WordDocument\0".encode("utf-16-le")).metadata["unread"] == "it is in Word's older format"
    assert format_of(OLE_MAGIC + "Workbook\0".encode("utf-16-le")) is None
