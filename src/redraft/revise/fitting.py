"""Finds the new passage in a small model's reply, by its likeness to the old one."""

import re

from redraft.formats.diffs import share_kept
from redraft.formats.markdown import MARKER, code_blocks
from redraft.formats.sentences import sentences

_QUOTED = re.compile(r"""(["“])(.+)["”]\s*(?:\(.*\))?""", re.DOTALL)
_LABEL = re.compile(r"\A[*\w]+(?: \w+){0,3}:\** +")
_FENCE = re.compile(r"`{3,}|~{3,}")
_ALIKE = 0.4
_SHORT_WORDS = 6  # its correction may share no word with it


def fitted(reply: str, old: str) -> str | None:
    """What should stand in place of `old`, or None if the reply holds no such passage."""
    new, old = reply.replace("\r\n", "\n"), old.replace("\r\n", "\n")
    if not _FENCE.search(old) and (fenced := code_blocks(new)):
        new = new[fenced[0].start : fenced[0].end]
    if "\n\n" not in old:
        offered = re.split(r"\n\s*\n" if "\n" in old else r"\n", new)
        new = _unwrapped(max(offered, key=lambda offer: _likeness(offer, old)).strip(), old)
        if len(parts := sentences(new)) > len(sentences(old)):
            new = " ".join(sentence for sentence in parts if share_kept(sentence, old) > _ALIKE)
    is_alike = min(share_kept(old, new), share_kept(new, old)) >= _ALIKE
    is_sound = (
        len(new) <= 3 * len(old) + 200
        and (is_alike or len(old.split()) <= _SHORT_WORDS)
        and len(_FENCE.findall(new)) == len(_FENCE.findall(old))
        and new.count("|") == old.count("|")
    )
    return new.strip() or None if is_sound else None


def _likeness(new: str, old: str) -> float:
    """It may repeat the old passage before it gives the new one."""
    return 0 if new.strip() == old.strip() else share_kept(old, new) + 0.01 * bool(new.strip())


def _unwrapped(new: str, old: str) -> str:
    """Without a marker, a label or quotation marks that the old passage did not have."""
    marker, match = MARKER.match(new), MARKER.match(old)
    if marker and match and not match[0]:
        new = new[marker.end() :]
    new = new if ":" in old else _LABEL.sub("", new)
    quoted = _QUOTED.fullmatch(new)
    return quoted[2] if quoted and not old.startswith(('"', "“")) else new
