"""Splits a draft into the sentences that assert something, each with the sources that it cites."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from redraft.formats.markdown import blocks
from redraft.formats.sentences import sentence_spans

MARKERS = re.compile(r"(?:[ \t]*\[\^?\d{1,4}(?: ?[,;–-] ?\d{1,4})*\](?!\())+")
_NAME = r"(?-i:[A-Z])[\w.'’-]*"
_COURTESY = re.compile(
    rf"""(?:\W*(?:
        (?:hi|hello|hey|dear|greetings|good\ (?:morning|afternoon|evening))
            (?:,?\ (?:there|all|everyone|team|customer|colleagues?|{_NAME})){{0,3}}
      | (?:many\ )?thanks?(?:\ you)?(?:\ (?:so|very)\ much)?(?:\ for\ (?:asking|writing|reading
            |reaching\ out|getting\ in\ touch|contacting\ us|(?:your|the)\ \w+))?(?:,\s+{_NAME})?
      | (?:(?:best|kind|warm)\ (?:regards|wishes)|regards|best|sincerely|yours\ \w+|cheers)
            (?:,?\s+(?:the\ )?{_NAME}(?:\ {_NAME}|\ team){{0,2}})?
      | (?:I\ )?hope\ (?:this|that)\ helps | (?:great|good)\ question | sure | of\ course | sorry
      | (?:I\W(?:a)?m\ )?(?:happy|glad)\ to\ help | have\ a\ \w+\ day
      | (?:please\ )?(?:let\ (?:me|us)\ know|feel\ free\ to\ \w+(?:\ out)?)\ if\ [^\d,;]+
      | here(?:\Ws|\ is|\ are)\ (?:[a-z]+\ ){{0,7}}[a-z]+: | (?:in\ )?(?:summary|sources?):
    ))+\W*""",
    re.IGNORECASE | re.VERBOSE,
)
_SOURCES = r"(?:sources?|documents?|passages?|context|texts?|materials?|information)"
_DISCLAIMER = re.compile(
    rf"""\W*(?:(?:unfortunately|however|sorry|I\Wa?m\ (?:sorry|afraid)|but),?\ ){{0,2}}(?:
        (?:the|these|my|your)\ (?:\w+\ )?{_SOURCES}\ (?:provided\ |given\ )?
            (?:(?:do|does|did)(?:\ not|n\Wt)\ (?:\w+ly\ )?(?:say|mention|state|specify|cover|give
                |contain|provide|include|address|explain|answer|tell)
             |says?\ nothing|(?:is|are)\ silent)
      | I\ (?:(?:do|did|could)(?:\ not|n\Wt)|can(?:\ ?not|\Wt))\ (?:know|find|say|tell|answer)
      | (?:this|that|it)\ is(?:\ not|n\Wt)\ (?:\w+\ )?in\ the\ (?:\w+\ )?{_SOURCES}
      | there\ is\ no\ (?:information|mention)
    )\b(?:(?!\b(?:but|although|though|because|which|and\ (?:the|it|they))\b)[^,;:—–(])*""",
    re.IGNORECASE | re.VERBOSE,
)
_LONGEST_PLEASANTRY = 300


@dataclass(frozen=True)
class Claim:
    start: int
    end: int
    """With its markers."""
    text: str
    """Without them."""
    cited: tuple[int, ...] = ()


def claims_in(draft: str) -> list[Claim]:
    return [each for each in _sentences(draft) if not _asserts_nothing(each.text)]


def admits_ignorance(draft: str) -> bool:
    return any(_DISCLAIMER.fullmatch(each.text) for each in _sentences(draft))


def _asserts_nothing(text: str) -> bool:
    is_question = text.endswith("?") and not re.search(r"[\d,]", text)
    is_short = len(text) <= _LONGEST_PLEASANTRY
    return is_question or (is_short and any(p.fullmatch(text) for p in (_COURTESY, _DISCLAIMER)))


def _sentences(draft: str) -> Iterator[Claim]:
    # A marker after a full stop would otherwise begin the next sentence.
    masked = MARKERS.sub(lambda found: " " * len(found[0]), draft)
    header: list[str] = []
    for block in blocks(draft):
        if block.kind == "row":
            cells = [
                each.strip() for each in masked[block.start : block.end].strip("| ").split("|")
            ]
            if header:
                said = ", ".join(
                    f"{name}: {cell}" for name, cell in zip(header, cells, strict=False)
                )
                yield Claim(block.start, block.end, said, _cited(draft[block.start : block.end]))
            header = header or cells
            continue
        header = []
        spans = {"paragraph": sentence_spans(masked, block), "code": [(block.start, block.end)]}
        taken = block.start
        for start, end in spans.get(block.kind, ()):
            if MARKERS.search(draft, taken, start):  # it opens a line, and so follows no sentence
                start = draft.index("[", taken)
            end = trailing.end() if (trailing := MARKERS.match(draft, end, block.end)) else end
            taken = end
            if text := " ".join(MARKERS.sub("", draft[start:end]).replace("**", "").split()):
                yield Claim(start, end, text, _cited(draft[start:end]))


def _cited(text: str) -> tuple[int, ...]:
    ranges = re.findall(r"(\d+)(?: ?[–-] ?(\d+))?", " ".join(MARKERS.findall(text)))
    numbers = (range(int(first), max(int(first), int(last or 0)) + 1) for first, last in ranges)
    return tuple(dict.fromkeys(number for each in numbers for number in each))
