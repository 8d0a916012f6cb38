"""Changes places in a text, and leaves every other character as it is."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from redraft.formats.diffs import matches
from redraft.formats.markdown import MARKER

_REST_OF_LINE = re.compile(r"[ \t]*(\r?\n|\Z)?")
_BLANK_LINE = re.compile(r"[ \t]*\r?\n")


class Splice(NamedTuple):
    start: int
    end: int
    new: str


def spliced(text: str, splices: Iterable[Splice]) -> str:
    """New lines end as the text's do. A splice that overlaps an earlier one is left out."""
    pieces, done, taken = [], 0, 0
    line_end = line_end_of(text)
    for start, end, new in sorted(splices):
        if start < taken:
            continue
        taken = end
        if not new and end > start:
            start, end = _with_its_space(text, start, end)
        pieces += [text[done : max(start, done)], re.sub(r"\r?\n", line_end, new)]
        done = max(end, done)
    return "".join([*pieces, text[done:]])


def line_end_of(text: str) -> str:
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"


def laid_out_like(old: str, new: str) -> str:
    """A text that was written anew, with the line ends and the final line break of the old."""
    ending = old[len(old.rstrip("\r\n")) :]
    body = re.sub(r"\r?\n", line_end_of(old), new)
    if 0 < old.count("\r\n") < old.count("\n"):  # each line that stays keeps its own
        lines, kept = (re.findall(r".*\n|.+", text) for text in (body, old))
        bare = ([line.rstrip("\r\n") for line in side] for side in (kept, lines))
        for a, b, size in matches(*bare):
            ended = [line for line in kept[a : a + size] if line.endswith("\n")]
            lines[b : b + len(ended)] = ended
        body = "".join(lines)
    return body.rstrip("\r\n") + ending if ending and new else body


def _with_its_space(text: str, start: int, end: int) -> tuple[int, int]:
    """Removed words take a space with them; a removed line, its marker and its line end."""
    line = text.rfind("\n", 0, start) + 1
    after = _REST_OF_LINE.match(text, end)
    if not after or text[start].isspace() or text[end - 1].isspace():
        is_line = start == line and after and after[1] is not None and text[end - 1] != "\n"
        if not (after and is_line):
            return start, end
    if after[1] is None and "\t" in after[0]:  # it may end a column
        return start, end
    if after[1] is None:
        return start, after.end() if start == line or text[start - 1] in " \t" else end
    if not MARKER.fullmatch(text, line, start):
        return line + len(text[line:start].rstrip(" ")), end
    if not after[1]:  # the text ends here, with no line break
        return len(text[:line].rstrip()), after.end()
    is_paragraph = not text[max(line - 3, 0) : line].replace("\r", "")[-2:].strip("\n")
    blank = _BLANK_LINE.match(text, after.end()) if is_paragraph else None
    return line, (blank or after).end()
