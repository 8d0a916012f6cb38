"""`preserves`: each number, link, piece of code, heading or placeholder of the original is kept."""

import re
from collections import Counter
from collections.abc import Callable

from redraft.core.critic import Case, Critic, Traits
from redraft.core.errors import unknown
from redraft.core.feedback import PASS, Feedback, Finding
from redraft.core.threads import SLOW_CHARACTERS, off_loop_if
from redraft.formats.markdown import code_blocks
from redraft.formats.plain import plain

_NUMBER = re.compile(r"(?:(?<=[\s(])[-−])?\d+(?:[.,:]\d+)*")
_LIST_NUMBER = re.compile(r"^[ \t]*\d+[.)] ", re.MULTILINE)
_LINK = re.compile(
    r"""(?<=\]\()(?:[^\s()]|\([^\s()]*\))+ | (?<=\]:\ )\S+ | (?<=href=")[^"]+
      | \b(?:https?://|www\.)[^\s<>"]*[^\s<>".,;:!?)\]*_'`]""",
    re.VERBOSE,
)
_INLINE_CODE = re.compile(r"(?<!`)(?:``[^\n]+?``|`[^`\n]+`)(?!`)")
_HEADING = re.compile(r"^ {0,3}#{1,6}[ \t]+.*\S|^\S.*\n(?:={3,}|-{3,})$", re.MULTILINE)
_PLACEHOLDER = re.compile(
    r"\{\{[^{}\n]+\}\}|\{%[^\n]+?%\}|[$%]?\{[\w.]*(?:[:!][^{}\s]*)?\}|\$[A-Z_][A-Z\d_]+"
    r"|%(?:\(\w+\)|\d+\$)?[-+0#]?\d*(?:\.\d+)?[sdif@](?![a-z])"
)
_SHOWN_CHARACTERS = 300
_MOST_FINDINGS = 50


def _outside_code(text: str) -> str:
    edges = [0, *(edge for each in code_blocks(text) for edge in (each.start, each.end)), len(text)]
    return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _code(text: str) -> list[str]:
    fenced = [text[each.start : each.end] for each in code_blocks(text)]
    return [*fenced, *_INLINE_CODE.findall(_outside_code(text))]


_KINDS: dict[str, Callable[[str], list[str]]] = {
    "numbers": lambda text: _NUMBER.findall(" " + _LIST_NUMBER.sub(" ", text)),
    "links": _LINK.findall,
    "code": _code,
    "headings": lambda text: _HEADING.findall(_outside_code(text)),
    "placeholders": _PLACEHOLDER.findall,
}


def preserves(value: str) -> Critic:
    kinds = list(dict.fromkeys(each.strip() for each in value.split(",")))
    for kind in kinds:
        if kind not in _KINDS:
            raise unknown("kind in preserves", kind, _KINDS)

    def items(text: str) -> Counter[str]:
        return Counter(item for kind in kinds for item in _KINDS[kind](plain(text)))

    def check(original: str, text: str) -> Feedback:
        before = items(original)
        if not (lost := before - items(text)):
            return PASS
        findings = [
            Finding(
                kind="not-preserved",
                message=f'"{item[:_SHOWN_CHARACTERS]}" is changed or gone. Keep it as it was.',
            )
            for item in list(lost)[:_MOST_FINDINGS]
        ]
        return Feedback("fail", 1 - lost.total() / before.total(), findings)

    async def judge(case: Case) -> Feedback:
        is_slow = len(case.text) > SLOW_CHARACTERS
        return await off_loop_if(is_slow, lambda: check(case.original or "", case.text))

    requirement = f"Keep all the {' and '.join(kinds)} of the original exactly as they are."
    return Critic("", judge, requirement=requirement, traits=Traits(is_portable=False))
