"""Small invented PDF and DOCX files."""

import io
import zipfile


def pdf(*pages, made="1", trailer="", catalog="", on_page="", more=()):
    """A page is its text, or bytes that are the pixels of a scan. Objects in `more` are numbered from 3."""
    objects, kids = [f"<</Type/Catalog/Pages 2 0 R{catalog}>>", "", *more], []
    for page in pages:
        if isinstance(page, bytes):
            drawn = f"612 0 0 792 0 0 cm BI /W {len(page)} /H 1 /BPC 8 /CS /G /F /AHx ID {page.hex()}> EI"
        else:
            drawn = "BT /F 12 Tf 14 TL 72 720 Td " + " ".join(f"({line}) '" for line in page.split("\n")) + " ET"
        objects.append(stream(drawn))
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents {len(objects)} 0 R{FONT}{on_page}>>")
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


def paragraph(text):
    return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"


def docx(body, **parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, xml in {"document": body, **parts}.items():
            namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
            # A bare name would stamp the part with the time, and the same document would have other bytes.
            part = zipfile.ZipInfo(f"word/{name}.xml")
            archive.writestr(part, f'<w:{name} xmlns:w="{namespace}">{xml}</w:{name}>', zipfile.ZIP_DEFLATED)
    return file.getvalue()
