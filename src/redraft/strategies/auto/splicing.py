"""Makes a model's rewrite of one passage fit its place, or refuses it."""

import re

from redraft.formats.diffs import share_kept
from redraft.formats.markdown import MARKER, code_blocks

_QUOTED = re.compile(r"""(["“'‘`])(.+?)["”'’`](?=\s*(?:\Z|[(\n—–]|- |I\b|This |Note))""", re.DOTALL)
_REMARK = re.compile(
    r"""\s+[(\[—–-]*\ ?(?:note:|I(?:['’]ve|\ have)?\ (?:removed|replaced|changed|dropped)
        |I(?:['’]ve|\ have)?\ (?:rewr|rephras)
        |(?:this|that)\ (?:version\ )?(?:removes|replaces|avoids|drops)|let\ me\ know\ if
        |(?:removed|replaced|changed)\ (?:the\ word\ )?["“'`]).*""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_FENCE = re.compile(r"`{3,}|~{3,}")
_BLANK_LINE = re.compile(r"\n\s*\n")
_SMALL_EDIT = 0.7
_NEIGHBOURHOOD = 2000
_SHORTEST_COPY = 6  # words


def fitted_passage(new: str, before: str, old: str, after: str) -> str | None:
    """What should stand between `before` and `after`, or None if the reply is no such passage."""
    new = _unwrapped(new.replace("\r\n", "\n"), old)
    new = _without_neighbours(new, before[-_NEIGHBOURHOOD:], old, after[:_NEIGHBOURHOOD]).strip()
    if "\n" not in old:
        new = " ".join(line.strip() for line in new.split("\n"))
    outside = before + after
    is_sound = (
        len(new) <= 3 * len(old) + 200
        and len(_FENCE.findall(new)) == len(_FENCE.findall(old))
        and (not old.startswith("|") or new.count("|") == old.count("|"))
        and not _copies(new, old, outside)
    )
    return (
        new.replace("\n", "\r\n" if "\r\n" in outside + old else "\n") if is_sound and new else None
    )


def _copies(new: str, old: str, outside: str) -> bool:
    """Whether it repeats other text. A small edit may well make one list item read like another."""
    words = re.findall(r"\w+", new)
    if share_kept(new, old) >= _SMALL_EDIT:
        return False
    elsewhere, own = (" ".join(re.findall(r"\w+", text)) for text in (outside, old))
    starts = range(len(words) - _SHORTEST_COPY + 1)
    phrases = (" ".join(words[start : start + _SHORTEST_COPY]) for start in starts)
    return any(phrase in elsewhere and phrase not in own for phrase in phrases)


def _unwrapped(new: str, old: str) -> str:
    """Without a fence, quotation marks or a remark that the old passage did not have."""
    if not _FENCE.search(old) and (fenced := code_blocks(new)):
        new = new[fenced[0].start : fenced[0].end]
    if not _BLANK_LINE.search(old):
        parts = _BLANK_LINE.split(new) if "\n" in old else re.split(r"\n(?![ \t]*[a-z])", new)
        parts = [part for part in parts if part.strip()] or [""]
        offered = [part for part in parts if not _REMARK.match(f" {part}") and part[-1:] != ":"]
        new = max(offered or parts, key=lambda part: share_kept(old, part))
    new = new.strip()
    if (quoted := _QUOTED.match(new)) and not old.startswith(quoted[1]):
        new = quoted[2]
    return new if _REMARK.search(f" {old}") else _REMARK.sub("", new)


def _without_neighbours(new: str, before: str, old: str, after: str) -> str:
    """Without the marker and the words around the passage, where the model repeated them."""
    if (marker := MARKER.match(new)) and not MARKER.match(old)[0]:  # type: ignore[index]
        new = new[marker.end() :]
    before, after = before.rstrip(), after.lstrip()
    echoes = (before[word.start() :] for word in re.finditer(r"\S+", before))
    new = new.removeprefix(
        next((e for e in echoes if f"{new} ".startswith(f"{e} ") and not old.startswith(e)), "")
    )
    endings = reversed([after[: word.end()] for word in re.finditer(r"\S+", after)])
    return new.removesuffix(
        next((e for e in endings if new.endswith(f" {e}") and not old.endswith(e)), "")
    )
