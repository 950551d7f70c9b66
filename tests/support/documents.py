"""Small invented PDF and DOCX files."""

import io
import struct
import zipfile
import zlib

import pypdfium2 as pdfium


class Drawn(str):
    """A page's operators."""


def pdf(*pages, made="1", trailer="", catalog="", on_page="", more=(), resources=None):
    """A page is its text, or bytes that are the pixels of a scan. Objects in `more` are numbered from 3."""
    objects, kids = [f"<</Type/Catalog/Pages 2 0 R{catalog}>>", "", *more], []
    for page in pages:
        if isinstance(page, bytes):
            drawn = f"612 0 0 792 0 0 cm BI /W {len(page)} /H 1 /BPC 8 /CS /G /F /AHx ID {page.hex()}> EI"
        else:
            drawn = page if isinstance(page, Drawn) else typed(page)
        objects.append(stream(drawn))
        entries = f"/Contents {len(objects)} 0 R{resources or FONT}{on_page}"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]{entries}>>")
        kids.append(f"{len(objects)} 0 R")
    objects[1] = f"<</Type/Pages/Count {len(kids)}/Kids[{' '.join(kids)}]>>"
    file, table = f"%PDF-1.4\n%{made}\n", "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(file):010} 00000 n \n"
        file += f"{number} 0 obj\n{body}\nendobj\n"
    size = len(objects) + 1
    end = f"xref\n0 {size}\n{table}trailer\n<</Size {size}/Root 1 0 R{trailer}>>\nstartxref\n{len(file)}\n%%EOF"
    return (file + end).encode("cp1252")


FONT = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>>>>>"
LOCK = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>/ID[<00><00>]"


def stream(drawn, entries=""):
    return f"<</Length {len(drawn)}{entries}>>\nstream\n{drawn}\nendstream"


def typed(text, at="72 720", font="F"):
    return f"BT /{font} 12 Tf 14 TL {at} Td " + " ".join(f"({line}) '" for line in text.split("\n")) + " ET "


def photographed(text, width=300, height=40, rotation=0):
    """The width, height and grey pixels of this text, at three pixels to a point."""
    page = pdfium.PdfDocument(pdf(text))[0]
    page.set_cropbox(62, 724 - height, 62 + width, 724)
    bitmap = page.render(3, rotation, grayscale=True)
    return bitmap.stride, bitmap.height, bytes(bitmap.buffer)


def image(pixels, entries=""):
    width, height, data = pixels
    form = f"/Subtype/Image/Width {width}/Height {height}/BitsPerComponent 8/ColorSpace/DeviceGray"
    return stream(zlib.compress(data).hex() + ">", f"{form}/Filter[/ASCIIHexDecode/FlateDecode]{entries}")


def png(pixels):
    width, height, data = pixels
    rows = b"".join(b"\0" + data[start : start + width] for start in range(0, len(data), width))
    chunks = [b"IHDR" + struct.pack(">IIB4x", width, height, 8), b"IDAT" + zlib.compress(rows), b"IEND"]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def paragraph(text):
    return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"


def docx(body, files=None, **parts):
    """`files` are stored as they are. The body is linked to each by its name, without the folder."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, xml in {"document": body, **parts}.items():
            namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
            # A bare name would stamp the part with the time, and the same document would have other bytes.
            part = zipfile.ZipInfo(f"word/{name}.xml")
            archive.writestr(part, f'<w:{name} xmlns:w="{namespace}">{xml}</w:{name}>', zipfile.ZIP_DEFLATED)
        if files:
            links = "".join(f'<Relationship Id="{name.rpartition("/")[2]}" Target="../{name}"/>' for name in files)
            for name, data in {
                "word/_rels/document.xml.rels": f"<Relationships>{links}</Relationships>",
                **files,
            }.items():
                archive.writestr(zipfile.ZipInfo(name), data)
    return file.getvalue()
