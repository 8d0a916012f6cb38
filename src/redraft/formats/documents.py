"""The text that a reader sees in a PDF, a DOCX or an HTML file."""

import io
import threading
import warnings
import zipfile
from collections.abc import Callable
from typing import Any

from redraft.core import limits
from redraft.core.errors import InputError

_LOCKED = "needs a password. Save a copy without one."
_LOCKED_OFFICE_FILE = b"\xd0\xcf\x11\xe0"
_LINE_END_HYPHEN = "\ufffe"  # as PDFium marks one
_UNSEEN = "script, style, template, noscript, svg, nav, [hidden]"
_pdfium = threading.Lock()  # it is not thread-safe


def pdf_text(data: bytes) -> str:
    """Each page ends with a form feed. Raises InputError, to follow the file's name."""
    import pypdfium2

    try:
        with _pdfium, pypdfium2.PdfDocument(data) as document:
            pages = [page.get_textpage().get_text_range() for page in document]
    except pypdfium2.PdfiumError as error:
        is_locked = "password" in str(error).lower()
        raise InputError(_LOCKED if is_locked else "is no PDF that can be read.") from None
    if not any(map(str.strip, pages)):
        raise InputError("has no text, as a scan has none. Run it through OCR, or use --attach.")
    text = "".join(each.replace("\f", "\n") + "\f" for each in pages)
    text = text.replace("\r\n", "\n").replace(_LINE_END_HYPHEN, "-\n").replace("\0", "")
    return text.encode(errors="replace").decode()


def docx_text(data: bytes) -> str:
    import mammoth

    if data.startswith(_LOCKED_OFFICE_FILE):
        raise InputError("needs a password, or is an old .doc. Save it as a plain DOCX.")
    try:
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
        size = sum(each.file_size for each in parts if each.filename.endswith(".xml"))
        limits.SOURCE_BYTES.enforce(size, "unpacked")
        no_images = mammoth.images.img_element(lambda _: {})
        return html_text(mammoth.convert_to_html(io.BytesIO(data), convert_image=no_images).value)
    except InputError:
        raise
    except Exception:  # its parsers raise errors of many kinds
        raise InputError("is no DOCX that can be read.") from None


def html_text(html: bytes | str) -> str:
    """As Markdown, which keeps its headings, lists and tables."""
    import bs4
    import markdownify

    with warnings.catch_warnings(action="ignore", category=bs4.UnusualUsageWarning):
        page = bs4.BeautifulSoup(html, "html.parser")
    for each in page.select(_UNSEEN):
        each.decompose()
    plain: dict[str, Any] = dict.fromkeys(("escape_asterisks", "escape_underscores"), False)
    converter = markdownify.MarkdownConverter(
        strip=["a", "img"], heading_style="atx", table_infer_header=True, sup_symbol="^", **plain
    )
    try:
        return converter.convert_soup(page).replace("\f", "\n").strip()
    except RecursionError:  # tags that were never closed
        return page.get_text(" ").replace("\f", "\n").strip()


READERS: dict[str, Callable[[bytes], str]] = {
    ".pdf": pdf_text,
    ".docx": docx_text,
    **dict.fromkeys((".html", ".htm", ".xhtml"), html_text),
}
