"""The HTML report."""

import os
from pathlib import Path

from redraft.core import files
from redraft.core.errors import RedraftError, os_errors, require_extra
from redraft.core.files import replacing
from redraft.core.summary import dollars, spending

_LISTED_ROWS = 200


def require_writable(path: str | os.PathLike[str]) -> None:
    require_extra("A report", "metrics", "matplotlib")
    files.require_writable(Path(path), "the report", ".html", ".htm")
    files.require_replaceable(Path(path), "an evaluation's report", rb"<title>[^<]*redraft")


def write_page(path: str | os.PathLike[str], **values: object) -> None:
    import jinja2

    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = environment.get_template("report.html").render(
        values, listed=_LISTED_ROWS, spending=spending, dollars=dollars
    )
    with os_errors(f"Cannot write {path}", kind=RedraftError), replacing(Path(path)) as partial:
        partial.write_text(page, encoding="utf-8", errors="replace")
