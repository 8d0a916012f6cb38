"""Small real PDF and DOCX files."""

import io
import zipfile


def pdf(*pages, locked=False):
    """Each page is a text, with a line for each of its lines, or None for an image."""
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        None,
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for page in pages:
        stream = (
            "BT /F 12 Tf 14 TL 50 700 Td "
            + " ".join(f"({line}) '" for line in (page or "").splitlines())
            + " ET"
            + " BI /W 1 /H 1 /BPC 8 /CS /G ID x EI" * (page is None)
        )
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>/Contents {len(objects)} 0 R>>"
        )
    objects[1] = (
        f"<</Type/Pages/Count {len(pages)}/Kids[{' '.join(f'{5 + 2 * n} 0 R' for n in range(len(pages)))}]>>"
    )
    lock = (
        f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>/ID[<00><00>]"
        * locked
    )
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{lock}>>\n%%EOF".encode()


def docx(paragraph, *rows):
    def text(words):
        return f"<w:p><w:r><w:t>{words}</w:t></w:r></w:p>"

    table = "".join(
        "<w:tr>" + "".join(f"<w:tc>{text(cell)}</w:tc>" for cell in row) + "</w:tr>" for row in rows
    )
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(data := io.BytesIO(), "w") as package:
        package.writestr(
            "word/document.xml",
            f'<w:document xmlns:w="{namespace}"><w:body>{text(paragraph)}<w:tbl>{table}</w:tbl></w:body></w:document>',
        )
    return data.getvalue()
