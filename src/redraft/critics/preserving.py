"""`preserves`, which holds a text to its original, and `plurals`."""

import html
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from redraft.core.critic import Case, Critic
from redraft.core.errors import unknown
from redraft.core.feedback import PASS, Feedback, Finding
from redraft.critics import translation
from redraft.critics.exact import by_count, of_a_file
from redraft.critics.plurals import categories, language_of, plural_faults
from redraft.formats.links_and_code import code, links, misled_links
from redraft.formats.markdown import code_blocks
from redraft.formats.plain import plain
from redraft.formats.spans import around

_NUMBER = re.compile(
    r"""(?:(?<![\w.%)/-])(-))? (?:([$€£¥₹%])[^\S\n]?)?
        ( 0[xX][\da-fA-F]+ | [¼-¾⅐-⅞] | ⁻?[¹²³⁰⁴-⁹]+
        | (?:(?<=[$€£¥₹])-)?(?:(?<![\w.)\]*'"])\.)?\d+(?:[.,:]\d+)*(?:[eE][-+]?\d+)? )
        (?:[^\S\n]?([$€£¥₹%])(?!\d))?""",
    re.VERBOSE,
)
_LIST_NUMBER = re.compile(r"^[ \t]*\d+[.)] ", re.MULTILINE)
_HEADING = re.compile(r"^ {0,3}#{1,6}[ \t]+.*\S|^\S.*\n(?:={3,}|-{3,})$", re.MULTILINE)
_SHOWN_CHARACTERS = 300
_MOST_FINDINGS = 50


def _outside_code(text: str) -> str:
    return "".join(around(text, ((block.start, block.end) for block in code_blocks(text))))


def _numbers(text: str) -> Iterator[str]:
    """A sign of currency or per cent belongs to its number, on either side."""
    shown = _LIST_NUMBER.sub(" ", html.unescape(text)).replace("\N{MINUS SIGN}", "-")
    for minus, before, figures, after in _NUMBER.findall(shown):
        yield (number := minus + figures)
        if sign := after or before:
            yield f"{number}%" if sign == "%" else f"{sign}{number}"


# Each takes a text, and the name of its file if it has one.
_KINDS: dict[str, Callable[[str, str], Iterable[str]]] = {
    "numbers": lambda text, _: _numbers(text),
    "links": lambda text, _: links(text).elements(),
    "code": code,
    "headings": lambda text, _: _HEADING.findall(_outside_code(text)),
}
_OF_MESSAGES = ("placeholders", "keys")


def preserves(value: str) -> Critic:
    kinds = list(dict.fromkeys(kind.strip() for kind in value.split(",")))
    for kind in kinds:
        if kind not in (*_KINDS, *_OF_MESSAGES):
            raise unknown("kind in preserves", kind, [*_KINDS, *_OF_MESSAGES])

    def items(text: str, name: str) -> Counter[str]:
        return Counter(
            item for kind in kinds if kind in _KINDS for item in _KINDS[kind](text, name)
        )

    def check(text: str, case: Case) -> Feedback:
        original, name = plain(case.original or ""), case.name
        lost = (before := items(original, name)) - items(text, name)
        shown = (item[:_SHOWN_CHARACTERS] for item in list(lost)[:_MOST_FINDINGS])
        findings = [translation.finding(translation.GONE.format(item)) for item in shown]
        others: list[Finding] = []
        if "links" in kinds:
            others += map(translation.finding, misled_links(original, text, name, case.files))
        if set(kinds) & set(_OF_MESSAGES):
            others += translation.key_faults(original, text, name, only_lost="keys" not in kinds)
        if "placeholders" in kinds:
            others += translation.by_message(original, text, name, translation.placeholder_faults)
            if language := language_of(text, name):
                others += plural_faults(text, original, name, language, is_certain=False)
        score = (1 - lost.total() / (before.total() or 1)) / (1 + len(others))
        findings += dict.fromkeys(others)
        return Feedback("fail", score, findings) if findings else PASS

    requirement = f"Keep all the {' and '.join(kinds)} of the original exactly as they are."
    return of_a_file(requirement, check, needs_original=True)


def plurals(language: str) -> Critic:
    forms = ", ".join(categories(language))

    def check(text: str, case: Case) -> Feedback:
        original = plain(case.original or "")
        return by_count(plural_faults(text, original, case.name, language, is_certain=True))

    return of_a_file(f'Give each plural the forms that "{language}" has: {forms}.', check)
