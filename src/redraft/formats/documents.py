"""The text that a reader sees in a PDF, a DOCX or an HTML file."""

import copy
import io
import re
import threading
import warnings
import zipfile
from collections.abc import Callable
from typing import Any

from redraft.core import limits
from redraft.core.errors import InputError

UNREAD_PAGE = "[This page is an image, which was not read.]"

_LOCKED = "needs a password. Save a copy without one."
_LOCKED_OFFICE_FILE = b"\xd0\xcf\x11\xe0"
_LINE_END_HYPHEN = "\ufffe"  # as PDFium marks one
_UNSEEN = "script, style, template, noscript, svg, nav, [hidden]"
_STYLED_AWAY = re.compile(r"display: *none|visibility: *hidden", re.IGNORECASE)
_WIDEST_SPAN = 100
_pdfium = threading.Lock()  # it is not thread-safe


def pdf_text(data: bytes) -> str:
    """Each page ends with a form feed. Raises InputError, to follow the file's name."""
    import pypdfium2

    try:
        with _pdfium, pypdfium2.PdfDocument(data) as document:
            pages = list(map(_page_text, document))
    except pypdfium2.PdfiumError as error:
        is_locked = "password" in str(error).lower()
        raise InputError(_LOCKED if is_locked else "is no PDF that can be read.") from None
    if all(page.strip() in ("", UNREAD_PAGE) for page in pages):
        raise InputError("has no text, as a scan has none. Run it through OCR, or use --attach.")
    text = "".join(page.replace("\f", "\n") + "\f" for page in pages)
    text = text.replace("\r\n", "\n").replace(_LINE_END_HYPHEN, "-\n").replace("\0", "")
    return text.encode(errors="replace").decode()


def _page_text(page: Any) -> str:
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    text: str = page.get_textpage().get_text_range()
    is_scan = not text.strip() and any(page.get_objects([FPDF_PAGEOBJ_IMAGE]))
    return UNREAD_PAGE if is_scan else text


def docx_text(data: bytes) -> str:
    import mammoth

    if data.startswith(_LOCKED_OFFICE_FILE):
        raise InputError("needs a password, or is an old .doc. Save it as a plain DOCX.")
    try:
        visible = _without_hidden_text(zipfile.ZipFile(io.BytesIO(data)))
        no_images = mammoth.images.img_element(lambda _: {})
        return html_text(mammoth.convert_to_html(visible, convert_image=no_images).value)
    except InputError:
        raise
    except Exception:  # its parsers raise errors of many kinds
        raise InputError("is no DOCX that can be read.") from None


def _without_hidden_text(package: zipfile.ZipFile) -> io.BytesIO:
    """The package's XML alone. mammoth would read text that Word does not show."""
    from lxml import etree

    parts = [part for part in package.infolist() if part.filename.endswith((".xml", ".rels"))]
    limits.SOURCE_BYTES.enforce(sum(part.file_size for part in parts), "unpacked")
    with zipfile.ZipFile(visible := io.BytesIO(), "w") as copied:
        for part in parts:
            if b"vanish" in (xml := package.read(part)):
                tree = etree.fromstring(xml, etree.XMLParser(resolve_entities=False))
                for mark in tree.findall(".//{*}r/{*}rPr/{*}vanish"):
                    if not {"0", "false", "off"} & set(mark.values()):
                        next(mark.iterancestors("{*}r")).clear()
                xml = etree.tostring(tree)
            copied.writestr(part.filename, xml)
    return visible


def html_text(html: bytes | str) -> str:
    """As Markdown, which keeps its headings, lists and tables."""
    import bs4
    import markdownify

    with warnings.catch_warnings(action="ignore", category=bs4.UnusualUsageWarning):
        page = bs4.BeautifulSoup(html, "lxml")
    for tag in [*page.select(_UNSEEN), *page.find_all(style=_STYLED_AWAY)]:
        tag.extract()
    for table in page.select("table:has([rowspan], [colspan])"):
        _repeat_merged_cells(table)
    plain: dict[str, Any] = dict.fromkeys(("escape_asterisks", "escape_underscores"), False)
    converter = markdownify.MarkdownConverter(
        strip=["a", "img"], heading_style="atx", table_infer_header=True, sup_symbol="^", **plain
    )
    try:
        return converter.convert_soup(page).replace("\f", "\n").strip()
    except RecursionError:  # tags that were never closed
        return page.get_text(" ").replace("\f", "\n").strip()


def _repeat_merged_cells(table: Any) -> None:
    """So that each value stays under its own heading."""

    def take_span(cell: Any, name: str) -> int:
        written = cell.attrs.pop(name, "").strip()
        return min(int(written), _WIDEST_SPAN) if written.isdecimal() else 1

    from_above: dict[int, list[Any]] = {}
    for row in (row for row in table.find_all("tr") if row.find_parent("table") is table):
        cells = [cell.extract() for cell in row.find_all(["td", "th"], recursive=False)]
        column = 0
        while cells or from_above.get(column):
            if not from_above.get(column):
                cell = cells.pop(0)
                height, width = take_span(cell, "rowspan") or 1, take_span(cell, "colspan") or 1
                from_above |= {column + number: [cell] * height for number in range(width)}
            row.append(copy.copy(from_above[column].pop()))
            column += 1


READERS: dict[str, Callable[[bytes], str]] = {
    ".pdf": pdf_text,
    ".docx": docx_text,
    **dict.fromkeys((".html", ".htm", ".xhtml"), html_text),
}
