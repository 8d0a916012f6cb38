"""Finds the one part of a draft that its findings are about, so that only that part is written."""

import bisect
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from redraft.core.feedback import Finding
from redraft.formats.diffs import share_kept
from redraft.formats.elision import elision_in
from redraft.formats.markdown import blocks
from redraft.formats.sentences import sentence_spans, sentences
from redraft.formats.spans import Span
from redraft.strategies.auto.splicing import fitted_passage

Part = Literal["span", "more", "words", "opening", "title", "ending", "postscript"]

# In the order in which they are written: an ending or an opening must stay outermost.
_ADDITIONS: dict[str, Part] = {
    "uncovered": "words",
    "too-short": "more",
    "missing": "more",
    "no-postscript": "postscript",
    "wrong-end": "ending",
    "no-title": "title",
    "wrong-start": "opening",
}
_LAST = ("postscript", "ending")
_SIGN_OFF = re.compile(r"(?<=[.!?])(?:[\"”]|\s*\n[^.!?]{1,80})\Z")
_POSTSCRIPT = re.compile(r"\nP\.\s?[PS]\b", re.IGNORECASE)
_OWN_LINE = re.compile(r"[-*•#<\[]|\d+[.)]|P\.\s?[PS]|.*\n")
_NOT_PROSE = re.compile(r"\s*(?:```|~~~|[|#>]|(?:[-*+•]|\d+[.)]) )")
_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
_PLAIN_WORDS = re.compile(r"[^\W\d]+(?:[ '’-][^\W\d]+){0,2}")
_CLOSING_PARAGRAPH = re.compile(r"(?<=[.!?\"”])[ \t]*(?:\r?\n){2,}[^\W\d][^\n]*\Z")
_CONTEXT_SENTENCES = 3
_COPY = 0.5


@dataclass(frozen=True)
class Patch:
    part: Part
    findings: tuple[Finding, ...]
    before: str
    old: str
    after: str

    @property
    def surroundings(self) -> str:
        """The span, or else the sentence beside the new part. New words get their paragraph."""
        if self.old:
            return self.old
        is_opening = not self.before.strip()
        near = self.after[:600].strip() if is_opening else self.before[-600:].strip()
        index = 0 if is_opening else -1
        line = near.split("\n")[index].strip()
        said = sentences(line) or [line]
        return " ".join(said[-_CONTEXT_SENTENCES:]) if self.part == "words" else said[index]

    def applied(self, new: str) -> str | None:
        """The whole text, or None if the new part does not fit its place.

        A model that wrote all of the text again is taken at its word.
        """
        kept = f"{self.before} {self.after}"
        is_whole = (
            len(new) > len(self.old) + len(kept) * _COPY / 2 and share_kept(kept, new) >= _COPY
        )
        if (is_whole and self.part not in ("opening", "title")) or elision_in(new, kept + self.old):
            return new
        if self.part == "span":
            fitted = fitted_passage(new, self.before, self.old, self.after)
            return fitted and f"{self.before}{fitted}{self.after}"
        line_end = "\r\n" if "\r\n" in kept else "\n"
        new = re.sub(r"\r?\n", line_end, new)
        if not self.before.strip():
            return new if share_kept(kept, new) > 0.9 else f"{new}{2 * line_end}{self.after}"
        new = new.removeprefix(self.surroundings).strip()
        last_line = self.before.rpartition("\n")[2]
        is_apart = self.part in _LAST or _OWN_LINE.match(new) or _NOT_PROSE.match(last_line)
        return f"{self.before}{2 * line_end if is_apart else ' '}{new}".rstrip() + self.after


def patch_for(text: str, findings: Sequence[Finding]) -> Patch | None:
    """None if any finding is about the text as a whole."""
    spans = {each: widened(text, each.span) for each in findings if each.span}
    lacks = [each for each in findings if each not in spans]
    if not findings or not all(map(_is_addable, lacks)):
        return None
    if spans:
        start, end = min(a for a, _ in spans.values()), max(b for _, b in spans.values())
        if end - start > len(text) / 2:
            return None
        return Patch("span", tuple(spans), text[:start], text[start:end], text[end:])
    part = next(part for kind, part in _ADDITIONS.items() if any(f.kind == kind for f in lacks))
    own = tuple(each for each in lacks if _ADDITIONS[each.kind] == part)
    if part in ("opening", "title"):
        return Patch(part, own, "", "", text)
    text = text.rstrip()
    cut = len(text) if part in _LAST else _end_of_body(text)
    if part == "words" and (ending := _CLOSING_PARAGRAPH.search(text, 0, cut)):
        cut = ending.start()  # a story that goes on past its ending reads badly
    return Patch(part, own, text[:cut], "", text[cut:])


def _end_of_body(text: str) -> int:
    """Before any sign-off, postscript, or quotation mark that closes the whole text."""
    postscript = _POSTSCRIPT.search(text)
    body = text[: postscript.start()].rstrip() if postscript else text
    closing = _SIGN_OFF.search(body, max(len(body) - 100, 0))
    stays_last = closing and ("\n" in closing[0] or text.startswith(('"', "“")))
    return closing.start() if closing and stays_last else len(body)


def _is_addable(finding: Finding) -> bool:
    """A plain word belongs inside the text, so no sentence is added only to hold it."""
    if finding.kind == "missing":
        return bool(finding.missing) and not any(map(_PLAIN_WORDS.fullmatch, finding.missing))
    return finding.kind in _ADDITIONS and (finding.kind != "uncovered" or bool(finding.missing))


def widened(text: str, span: Span, *, by_lines: bool = False) -> Span:
    """To whole sentences, or in code and tables whole lines, without the markers before them."""
    start, end = span
    if by_lines:
        lines = list(
            _LINE.finditer(text, text.rfind("\n", 0, start) + 1, (text + "\n").find("\n", end))
        )
        return (lines[0].start(), lines[-1].end()) if lines else span
    touched, found = [], blocks(text)
    first = bisect.bisect_right(found, start, key=lambda block: block.end)
    for block in found[
        first : bisect.bisect_left(found, max(end, start + 1), key=lambda b: b.start)
    ]:
        units = [each.span() for each in _LINE.finditer(text, block.start, block.end)]
        units = units if block.kind in ("code", "row") else sentence_spans(text, block)
        touched += [each for each in units if each[0] < max(end, start + 1) and start < each[1]]
    is_whole_lines = text[start - 1 : start] in ("", "\n") and text[end : end + 1] in "\r\n"
    if not touched:
        return span
    left, right = touched[0][0], touched[-1][1]
    return (max(left, start), min(right, end)) if is_whole_lines else (left, right)
