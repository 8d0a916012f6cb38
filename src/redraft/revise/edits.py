"""Reads a model's edits. Each lands on the one place that it quotes, or is refused."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from redraft.core.parts import TEXT, Parts
from redraft.formats.quotes import exact_places
from redraft.formats.spans import line_and_column
from redraft.formats.splicing import Splice, spliced
from redraft.revise.brief import EditError
from redraft.revise.delimiters import Delimiters
from redraft.revise.passages import Passage

_SHOWN_CHARACTERS = 200
_WRAPPED = re.compile(r"\s*(```|~~~|<!\[CDATA\[).*(?:\1|\]\]>)\s*", re.DOTALL)
_ATTRIBUTE = re.compile(r"""(file|line)=(?:"([^"]*)"|'([^']*)'|(\S+))""")


@dataclass(frozen=True)
class Edit:
    old: str
    new: str
    file: str | None = None
    line: int | None = None


def edit_form(delimiters: Delimiters, *, for_files: bool) -> str:
    old, new = (
        f"{delimiters.opening(name)}{text}{delimiters.closing(name)}"
        for name, text in (("old", "the text to replace"), ("new", "what takes its place"))
    )
    opening = delimiters.opening("edit", ' file="its path"' * for_files)
    return (
        f"Give each edit in this form:\n\n{opening}\n{old}\n{new}\n{delimiters.closing('edit')}\n\n"
        "Copy the old text exactly, in whole words, and enough of it to occur only once, or else "
        'add its line to the first tag, as line="12". Edits must not overlap.'
    )


def edits_in(reply: str, delimiters: Delimiters) -> tuple[list[Edit], list[str]]:
    """The edits, and why any other could not be read."""
    suffix, edits, refusals = delimiters.suffix, [], []
    _, *pieces = re.split(rf"<edit{suffix}((?:\s[^<>]*)?)>", reply.replace("\r\n", "\n"))
    body = re.compile(
        rf"\s*<old{suffix}>(.*?)</old{suffix}>\s*<new{suffix}>(.*?)</new{suffix}>\s*</edit{suffix}>",
        re.DOTALL,
    )
    for attributes, rest in zip(pieces[::2], pieces[1::2], strict=True):
        found = body.match(rest)
        if not found or re.search(rf"</?(?:old|new){suffix}>", found[1] + found[2]):
            refusals.append("An edit is incomplete. Each needs one old text and one new text.")
            continue
        named = {name: "".join(values) for name, *values in _ATTRIBUTE.findall(attributes)}
        line = re.match(r"\d{1,9}", named.get("line", ""))
        old, new = found.groups()
        is_padded = old.startswith("\n") or (new[:1] == new[-1:] == "\n")
        if is_padded or not old:  # the tags stand on lines of their own
            old, new = (re.sub(r"\A\n|\n\Z", "", side) for side in (old, new))
        edits.append(Edit(old, new, named.get("file"), int(line[0]) if line else None))
    return edits, refusals


def edited(
    parts: Parts, edits: Iterable[tuple[Edit, Sequence[Passage]]]
) -> tuple[Parts, list[str]]:
    """Each edit comes with the passages that its model was shown, and may change only those."""
    landed: defaultdict[str, set[Splice]] = defaultdict(set)
    refusals = []
    for edit, shown in edits:
        try:
            name = _part_named(edit, parts)
            landed[name].add(_splice(edit, name, parts, shown))
        except EditError as error:
            is_named = parts.are_files and edit.file
            refusals.append(f"{edit.file}: {error}" if is_named else str(error))
    changed = {}
    for name, splices in landed.items():
        text, apart = parts.texts.get(name, ""), list[Splice]()
        for splice in sorted(splices):
            if apart and (splice.start < apart[-1].end or splice[:2] == apart[-1][:2]):
                old = text[splice.start : splice.end][:_SHOWN_CHARACTERS]
                refusals.append(f'The edit of "{old}" overlaps another, and was not made.')
            else:
                apart.append(splice)
        if apart:
            changed[name] = spliced(text, apart)
    return parts.with_texts(changed), refusals


def _part_named(edit: Edit, parts: Parts) -> str:
    if not parts.are_files:
        return TEXT
    if edit.file:
        name = os.path.normpath(edit.file).replace(os.sep, "/")
        is_short = name not in parts.texts and edit.old  # as a check in a subfolder names it
        alike = [text for text in parts.texts if text.endswith(f"/{name}")] if is_short else []
        return alike[0] if len(alike) == 1 else name
    if len(parts.texts) > 1:
        raise EditError('An edit names no file. Add file="its path" to its first tag.')
    return next(iter(parts.texts))


def _splice(edit: Edit, name: str, parts: Parts, shown: Sequence[Passage]) -> Splice:
    text, quoted = parts.texts.get(name, ""), edit.old[:_SHOWN_CHARACTERS].strip()
    is_code = parts.are_files and not name.lower().endswith((".md", ".markdown", ".mdx"))
    if is_code and (wrapped := _WRAPPED.fullmatch(edit.new)) and wrapped[1] not in edit.old:
        raise EditError(f"The new text is wrapped in {wrapped[1]}. Give it bare.")
    if not quoted:
        if text.strip():
            raise EditError("An edit's old text is empty. Quote the text to replace.")
        return Splice(0, len(text), edit.new.removesuffix("\n") + "\n")
    if name not in parts.texts:
        raise EditError("It is not among the files that may be changed.")
    stretches = ((passage.start, passage.end) for passage in shown if passage.part == name)
    meant = places = [at for stretch in stretches for at in exact_places(edit.old, text, stretch)]
    if not places:
        fault = f'"{quoted}" is not in the text shown, so it was not changed.'
        raise EditError(f"{fault} Copy it exactly, and begin and end with whole words.")
    if places[1:] and (line := edit.line):
        lines = {place: [line_and_column(text, edge)[0] for edge in place] for place in places}
        meant = [place for place, (first, last) in lines.items() if first <= line <= last]
    if len(meant) != 1:
        fault = f'"{quoted}" is in {len(places)} places, so it was not changed.'
        raise EditError(f"{fault} Quote more of it, or give its line.")
    start, end = meant[0]
    _require_its_indent(edit, text, start)
    is_joining = edit.old.endswith("\n") and edit.new and not edit.new.endswith("\n")
    return Splice(start, end, edit.new + "\n" * bool(is_joining))


def _require_its_indent(edit: Edit, text: str, start: int) -> None:
    """Lines that are written as if at the margin would land there, outside their block."""
    line = text[text.rfind("\n", 0, start) + 1 : start]
    depth = len(indent[0]) if (indent := re.match(r"[ \t]*", line + edit.old)) else 0
    if line and _least_indent(edit.new) < min(depth, _least_indent(edit.old)):
        fault = f'The edit of "{edit.old[:_SHOWN_CHARACTERS].strip()}" was not made.'
        raise EditError(f"{fault} Give both texts as whole lines, each with its indent.")


def _least_indent(text: str) -> float:
    """Of its lines after the first."""
    return min(map(len, re.findall(r"\n([ \t]*)\S", text)), default=math.inf)
