"""Puts the passages that a model has edited back into their text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from redraft.core.feedback import Finding
from redraft.formats.diffs import matches, share_kept
from redraft.formats.elision import elision_in
from redraft.formats.replacements import with_line_ends_of
from redraft.strategies.auto.splicing import fitted_passage

_WHOLE = 0.5  # of the rest of the text, in a reply that is the whole text
_WORDS_TO_AGREE = 2  # such as an article and a verb


@dataclass(frozen=True)
class Passage:
    start: int
    end: int
    findings: tuple[Finding, ...]
    is_section: bool = False


def is_whole(reply: str, text: str, group: Sequence[Passage]) -> bool:
    rest = spliced(text, dict.fromkeys(group, ""))
    if not rest.strip():
        return len(group) > 1 and share_kept(text, reply) >= _WHOLE / 2
    is_longer = len(reply) > len(text) - len(rest) + len(rest) * _WHOLE / 2
    return (is_longer and share_kept(rest, reply) >= _WHOLE) or bool(elision_in(reply, text))


def fitted(text: str, passage: Passage, new: str | None) -> str:
    """The model's passage if it fits; or else the old one, with any fixes that findings give."""
    old = text[passage.start : passage.end]
    if passage.is_section:
        return with_line_ends_of(text, new.strip("\n")) if new and new.strip() else old
    is_removed = new is not None and not new.strip()
    if new and not is_removed:
        new = fitted_passage(new, text[: passage.start], old, text[passage.end :])
    new = _spaced_like(old, new) if new and not is_removed else None
    fixes = {f.span: f.fix for f in passage.findings if f.span and f.fix is not None}
    if len(fixes) < len(passage.findings):
        return "" if is_removed else new or old
    for (start, end), fix in sorted(fixes.items(), reverse=True):
        old = old[: start - passage.start] + fix + old[end - passage.start :]
    return new if new and _only_agrees(new, old, list(fixes.values())) else old


def _only_agrees(new: str, fixed: str, fixes: Sequence[str]) -> bool:
    """Whether it has the fixes, and beyond them only makes the grammar agree."""
    if re.split(r"\w+", new) != re.split(r"\w+", fixed) or not all(fix in new for fix in fixes):
        return False
    pairs = zip(re.findall(r"\w+", new), re.findall(r"\w+", fixed), strict=True)
    changed = [(a, b) for a, b in pairs if a != b]
    is_inflection = all(a[0] == b[0] and (a + b).isalpha() for a, b in changed)
    return is_inflection and len(changed) <= _WORDS_TO_AGREE * len(fixes)


def _spaced_like(old: str, new: str) -> str:
    """With the old line breaks and spaces, which a model seldom copies."""
    (words, gaps), (written, own) = (
        (parts[::2], parts[1::2]) for parts in (re.split(r"(\s+)", each) for each in (old, new))
    )
    if any("\n" in gap for gap in own) and not any("\n" in gap for gap in gaps):
        return new
    own = [" "] * len(own)
    for a, b, size in matches(words, written):
        for step in range(-1, size):
            if 0 <= a + step < len(gaps) and 0 <= b + step < len(own):
                own[b + step] = gaps[a + step]
    is_intact = "".join(own).count("\n") == old.count("\n")
    return "".join(map("".join, zip(written, [*own, ""], strict=True))) if is_intact else new


def spliced(text: str, edits: dict[Passage, str]) -> str:
    pieces, done = [], 0
    for passage in sorted(edits, key=lambda each: each.start):
        start, end = passage.start, passage.end
        if not edits[passage]:
            start, end = _with_its_space(text, start, end)
        pieces += [text[done : max(start, done)], edits[passage]]
        done = max(end, done)
    return (
        "".join([*pieces, text[done:]])
        if done < len(text) or all(edits.values())
        else "".join(pieces).rstrip()
    )


def _with_its_space(text: str, start: int, end: int) -> tuple[int, int]:
    """A removed sentence takes a space with it; a removed line, its marker and its line end."""
    line = text.rfind("\n", 0, start) + 1
    after = re.compile(r"[ \t]*(\r?\n|\Z)?").match(text, end)
    assert after
    if after[1] is None:
        return start, after.end()
    if re.search(r"[^\W\d]", text[line:start]):
        return line + len(text[line:start].rstrip()), end
    is_paragraph = not text[max(line - 3, 0) : line].replace("\r", "")[-2:].strip("\n")
    blank = re.compile(r"\r?\n").match(text, after.end()) if is_paragraph else None
    return line, (blank or after).end()
