"""Edits as a model writes them: a block that quotes the old lines, and gives the new ones."""

import re
from dataclasses import dataclass

_BLOCK = re.compile(
    r"^<{5,9} ?SEARCH[ \t]*\n(.*?)^={7}[ \t]*\n(.*?)^>{5,9} ?REPLACE", re.DOTALL | re.MULTILINE
)
_OPENING = re.compile(r"^<{5,9} ?SEARCH", re.MULTILINE)
_SHOWN_CHARACTERS = 200


class EditError(Exception):
    """A reply's edits cannot be made. The message is for the model."""


@dataclass(frozen=True)
class Replacement:
    label: str
    """The line before the block, which may name a file."""
    old: str
    new: str

    def applied_to(self, text: str) -> str:
        shown = self.old[:_SHOWN_CHARACTERS].strip()
        if not shown:
            if text.strip():
                raise EditError("A SEARCH part is empty. Quote the lines to replace.")
            return self.new
        # A quotation that ends within a line has had a line end added by its block.
        for old, new in ((self.old, self.new), (self.old[:-1], self.new.removesuffix("\n"))):
            pattern = r"[ \t]*\r?\n".join(re.escape(line.rstrip()) for line in old.split("\n"))
            if found := list(re.finditer(f"(?=({pattern}))", text)):
                whole = [each for each in found if text[each.start() - 1 : each.start()] in "\n"]
                if len(found := whole or found) > 1:
                    raise EditError(
                        f'"{shown}" is in {len(found)} places. Quote more of its lines.'
                    )
                start, end = found[0].span(1)
                return (
                    text[:start]
                    + with_line_ends_of(text[start:end] if "\n" in old else text, new)
                    + text[end:]
                )
        raise EditError(f'"{shown}" is not in the text. Copy its lines exactly.')


def replacements_in(reply: str) -> list[Replacement]:
    found: list[Replacement] = []
    reply, done = reply.replace("\r\n", "\n"), 0
    for block in _BLOCK.finditer(reply):
        before = reply[done : block.start()].split("\n")
        lines = [each for each in before if each.strip() and not each.startswith("```")]
        label = re.sub(r"(?i)^[\s#*`]*(?:file:)?[\s*`]*|[\s:*`]+$", "", lines[-1]) if lines else ""
        found.append(Replacement(label or (found[-1].label if found else ""), block[1], block[2]))
        done = block.end()
    if len(found) != len(_OPENING.findall(reply)):
        raise EditError("An edit is incomplete. Each needs its SEARCH, ======= and REPLACE lines.")
    return found


def with_line_ends_of(text: str, new: str) -> str:
    return re.sub(r"\r?\n", "\r\n" if "\r\n" in text else "\n", new)
