"""Where sentences begin and end, in any script."""

import re
from collections.abc import Iterator

from redraft.formats.markdown import Block, blocks
from redraft.formats.spans import Span

HAS_WORD = re.compile(r"[^\W_]")

# The segmenter takes any lone capital for an initial. After these words it is a label.
_LABEL_END = re.compile(
    r"\b(?i:vitamin|plan|option|grade|type|appendix|section|exhibit|class|group|row|gate|hepatitis"
    r"|part|block|building|platform|letter|figure|table|point|answer is) [A-Z]\.\s+(?=[A-Z]\w)"
)
_ENCLOSING = re.compile(r"[\"“”‘«»「」()\[\]*_]|(?<!\w)['’]|['’](?!\w)")
_CLOSING = re.compile(r"([\"”’'»」)\]*_]*)\s*")
_LIST_NUMBER = re.compile(r"\W*\d{1,3}\.")
_ENDING = re.compile(r"[.!?…。！？।॥؟۔][\"'”’)\]*]*")
_NOT_PROSE = re.compile(r"\W?Subject:|[^\n]{0,40},[ \t\r]*(?:\n|\Z)(?!.*[.!?]\W*\Z)", re.DOTALL)


def sentence_spans(text: str, block: Block) -> list[Span]:
    """The sentences of one block, without the white space around them."""
    starts = sorted({*_starts(text[block.start : block.end])})
    spans = []
    for start, end in zip(starts, [*starts[1:], block.end - block.start], strict=True):
        piece = text[block.start + start : block.start + end]
        if HAS_WORD.search(piece):
            left = block.start + start + len(piece) - len(piece.lstrip())
            spans.append((left, left + len(piece.strip())))
    return spans


def _starts(text: str) -> Iterator[int]:
    import sentencex

    yield 0
    # The segmenter would keep a quotation whole, so that a text in quotation marks is one sentence.
    plain = _ENCLOSING.sub(
        lambda mark: "x" if text[mark.end() : mark.end() + 1] == "." else " ", text
    )
    for boundary in sentencex.get_sentence_boundaries("en", plain)[:-1]:
        start, piece = boundary["start_index"], boundary["text"].rstrip()
        if not (closing := _CLOSING.match(text, start + len(piece))):
            continue
        goes_on = closing[1] and text[closing.end() : closing.end() + 1].islower()  # "Go!" she said
        is_joined = piece[-1:] in ".!?" and not closing[0][-1:].isspace()  # as in a.B
        if not (goes_on or is_joined or _LIST_NUMBER.fullmatch(piece)):
            yield closing.end()
    yield from (label.end() for label in _LABEL_END.finditer(text))


def sentences(text: str) -> list[str]:
    """A heading, a subject line, a greeting or a sign-off is not a sentence."""
    found = []
    for block in blocks(text):
        pieces = [text[start:end] for start, end in sentence_spans(text, block)]
        if pieces[1:] or (pieces and block.kind != "heading" and not _NOT_PROSE.match(pieces[0])):
            found += pieces
    return found


def finished_sentences(text: str) -> str:
    """A text that was cut off, up to the end of its last whole sentence."""
    return text[: max((end.end() for end in _ENDING.finditer(text)), default=0)]
