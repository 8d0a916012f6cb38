"""The tags around the parts of a reply. They are chosen so that no text in view holds one."""

import itertools
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

_NAMES = "draft|objection|edit|old|new"
_TAKEN = re.compile(rf"</?(?:{_NAMES})(-\d+|)[\s>]")


@dataclass(frozen=True)
class Delimiters:
    suffix: str = ""

    @classmethod
    def unlike(cls, texts: Iterable[str]) -> "Delimiters":
        taken = {suffix for text in texts for suffix in _TAKEN.findall(text)}
        suffixes = itertools.chain([""], (f"-{number}" for number in itertools.count(1)))
        return cls(next(suffix for suffix in suffixes if suffix not in taken))

    def opening(self, name: str, attributes: str = "") -> str:
        return f"<{name}{self.suffix}{attributes}>"

    def closing(self, name: str) -> str:
        return f"</{name}{self.suffix}>"

    def within(self, name: str) -> str:
        """As a prompt says it."""
        return f"in {self.opening(name)}{self.closing(name)}"

    def inside(self, name: str, reply: str) -> str | None:
        """The last that holds anything, since a reply may speak of the tags as well as use them."""
        _, *opened = reply.split(self.opening(name))
        texts = [tag.partition(self.closing(name))[0] for tag in opened]
        return next((text for text in reversed(texts) if text.strip()), "" if texts else None)

    def enclose_a_draft(self, reply: str) -> bool:
        """Whether it closes the last draft that it opens, or else has no tag at all."""
        opened, closed = reply.rfind(self.opening("draft")), reply.rfind(self.closing("draft"))
        return 0 <= opened < closed or (opened == closed and self.opening("objection") not in reply)

    def hidden_from(self, on_text: Callable[[str], None]) -> Callable[[str], None]:
        """Passes a stream on without the tags of a draft."""
        tags, held = (self.opening("draft"), self.closing("draft")), ""

        def take(piece: str) -> None:
            nonlocal held
            text = (held + piece).replace(tags[0], "").replace(tags[1], "")
            tail = text[text.rfind("<") :] if "<" in text else ""
            held = tail if any(tag.startswith(tail) for tag in tags) else ""
            if shown := text[: len(text) - len(held)]:
                on_text(shown)

        return take
