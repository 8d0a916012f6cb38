"""The HTML report."""

import os
from pathlib import Path

from redraft.core.errors import InputError, RedraftError, os_errors, require_extra
from redraft.core.files import replacing, require_replaceable
from redraft.core.summary import dollars, spending

_LISTED_ROWS = 200


def require_writable(path: str | os.PathLike[str]) -> None:
    """So that a long job does not end in an error that could have been known."""
    file = Path(path)
    require_extra("A report", "metrics", "matplotlib")
    if (
        file.suffix.lower() not in (".html", ".htm")
        or file.is_dir()
        or not os.access(file.parent, os.W_OK)
    ):
        raise InputError(
            f"Cannot write the report {file}. Name an .html file in a folder that exists."
        )
    require_replaceable(file, "an evaluation's report", rb"<title>[^<]*redraft")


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
