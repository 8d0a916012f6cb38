"""Reads a reply that gives the one file of a draft whole."""

import re

from redraft.formats.diffs import are_alike
from redraft.formats.markdown import code_blocks
from redraft.formats.splicing import laid_out_like

_PATCH_MARK = re.compile(
    r"\s*(?:@@|\*\*\* (?:Begin Patch|\w+ File:)|<{5,} ?[A-Z]|>{5,} ?[A-Z]|-{5,} SEARCH|diff --git "
    r"|\+\+\+ \S|[`~]{3,} ?(?:diff|patch)\b|</?(?:draft|edit|old|new)(?:-\d+)?[ >])"
)
_FENCED = re.compile(r"\s*(`{3,}|~{3,})[^\n`]*\n(.*)\n\1\s*", re.DOTALL)


def shown_file(name: str, text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    body = text.replace("\r\n", "\n").removesuffix("\n")
    return f"{name}\n{fence}\n{body}\n{fence}".removeprefix("\n")


def whole_file_in(reply: str, name: str, old: str) -> str | None:
    """A reply that is one fenced block is the file. Anything else must look like the file."""
    label = re.compile(rf"\A\s*{re.escape(name)}\r?\n")  # shown above the file, and often copied
    reply = reply if label.match(old) else label.sub("", reply)
    blocks, has_own_blocks = code_blocks(reply), bool(code_blocks(old))
    if is_a_patch(reply, old) and not name.endswith((".diff", ".patch")):
        return None
    fenced = _FENCED.fullmatch(reply)
    is_the_files_own = fenced and _first_line(reply) == _first_line(old) != _first_line(fenced[2])
    if fenced and not is_the_files_own and (len(blocks) == 1 or has_own_blocks):
        new = fenced[2]
    else:
        new = reply[blocks[0].start : blocks[0].end] if blocks and not has_own_blocks else reply
        is_ambiguous = blocks[1:] and not has_own_blocks
        if is_ambiguous or not (are_alike(old, new) or (blocks and not old)):
            return None
    return as_file(old, new if label.match(old) else label.sub("", new))


def _first_line(text: str) -> str:
    return text.lstrip().partition("\n")[0].rstrip()


def is_a_patch(reply: str, old: str) -> bool:
    """Whether it has the marks of a diff, or of another tool's edits, and the old text has none."""
    known = {line.strip() for line in old.split("\n")}
    lines = [line for line in reply.split("\n") if line.strip() not in known]
    takes_a_line = any(line[:1] == "-" and line[1:].strip() in known - {""} for line in lines)
    gives_a_line = any(line[:1] == "+" for line in lines)
    return (takes_a_line and gives_a_line) or any(map(_PATCH_MARK.match, lines))


def as_file(old: str, new: str) -> str:
    if not old:
        return new.strip("\r\n") + "\n"
    opening = old[: len(old) - len(old.lstrip("\r\n"))]
    return opening + laid_out_like(old, new.strip("\r\n"))
