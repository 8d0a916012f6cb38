"""`--require`: exact rules on the text."""

import itertools
import re
from collections.abc import Callable, Sized
from dataclasses import replace
from functools import partial
from pathlib import Path

from redraft.core.critic import Case, Critic, CriticFactory, Inputs
from redraft.core.errors import InputError, unknown
from redraft.core.feedback import PASS, Feedback, Finding, fail
from redraft.core.summary import plural
from redraft.core.threads import in_thread
from redraft.critics import structure
from redraft.critics.exact import exact
from redraft.critics.preserving import plurals, preserves
from redraft.critics.words import MOST_PLACES, banned_at, excludes_word, glossary, verdict_on_bans
from redraft.formats import counting
from redraft.formats.literals import in_prose, literal_test
from redraft.formats.plain import plain
from redraft.formats.sentences import sentences
from redraft.tasks import patterns
from redraft.tasks.files import Snapshot
from redraft.tasks.templates import fill, slots


def _without_last_line_end(text: str) -> str:
    return text.rstrip("\n")


_UNITS: dict[str, tuple[str, Callable[[str], Sized]]] = {
    "words": ("word", counting.words),
    "chars": ("character", _without_last_line_end),
    "characters": ("character", _without_last_line_end),
    "sentences": ("sentence", sentences),
    "paragraphs": ("paragraph", counting.paragraphs),
    "lines": ("line", counting.lines),
    "bullets": ("bullet point", counting.bullets),
}
_LEAST_FRESH_SHARE = 0.75
_PLAIN_CHOICE = re.compile(r"(?:\(\?i\))?\^\((?:\?:)?([\w -]+(?:\|[\w -]+)+)\)(?:\\\.\?)?\$")
_CASES: dict[str, tuple[str, Callable[[str], str]]] = {
    "lower": ("Use only lowercase letters.", str.lower),
    "upper": ("Use only CAPITAL LETTERS.", str.upper),
    "title": (
        "Begin every word with a capital letter.",
        partial(re.compile(r"(?<![\w'’-])\w").sub, lambda letter: letter[0].upper()),
    ),
}


def rule(typed: str, snapshot: Snapshot | None, folder: Path | None = None) -> CriticFactory:
    """`folder` is where a schema's relative path starts. With no `snapshot`, no file is read."""
    name, has_value, value = typed.partition("=")
    name = name.strip()
    if name == "json" and not has_value:
        return lambda _: structure.json_critic(typed, {})
    if name == "json":
        raise InputError('The rule "json" takes no value. For a schema, use json-schema=FILE.')
    if name not in RULE_NAMES:
        raise unknown("rule", name, RULE_NAMES)
    if not value:
        raise InputError(f'The rule "{name}" needs a value, as in {name}=VALUE.')
    if name == "glossary":
        if not snapshot:
            raise InputError("Here no rule can name a file, as glossary does.")
        terms = replace(
            glossary((folder or Path()) / Path(value).expanduser(), snapshot), name=typed
        )
        return lambda _: terms
    if name == "json-schema":
        inline = value.lstrip().startswith("{")
        if not (inline or snapshot):
            raise InputError("Here a schema cannot be a file. Write it out: json-schema={…}")
        text = snapshot.read((folder or Path()) / value) if snapshot and not inline else value
        schema = structure.read_schema(text, "The schema" if inline else value)
        return lambda _: structure.json_critic(typed, schema)

    def bind(inputs: Inputs) -> Critic:
        filled = fill(value, inputs, _literal if name == "regex" else str)
        if not filled:
            raise InputError(f'The rule "{typed}" has no value, since its input is empty.')
        return replace(_RULES[name](plain(filled)), name=typed)

    if slots(value):
        return bind
    critic = bind({})
    return lambda _: critic


def _literal(text: str) -> str:
    return f"(?:{re.escape(text)})" if text else ""


def _count(bound: str, unit: str, value: str) -> Critic:
    if not re.fullmatch(r"[0-9]{1,12}", value.strip()):
        raise InputError(f'The rule "{bound}{unit}" needs a whole number, not "{value}".')
    wanted = int(value)
    noun, split = _UNITS[unit]
    amount = {"max-": "at most", "min-": "at least", "": "exactly"}[bound]

    def check(text: str) -> Feedback:
        count = len(split(text))
        goal = f"the limit is {wanted}" if bound == "max-" else f"it needs {amount} {wanted}"
        message = f"{plural(count, noun)}; {goal}."
        if count > wanted and bound != "min-":
            kind, share = "too-long" if bound else "too-many", wanted / count
            return fail(kind, message, score=share, excess=1 - share)
        if count < wanted and bound != "max-":
            return fail("too-short", message, score=count / wanted)
        if bound != "max-" and unit not in ("lines", "bullets") and _is_prose(text):
            fresh = len(split(counting.without_repeats(text)))
            if fresh < min(wanted, count * _LEAST_FRESH_SHARE):
                message = f"It repeats itself: without the repeats, {plural(fresh, noun)}; {goal}."
                return fail("repetitive", message, score=fresh / wanted)
        return PASS

    critic = exact(f"Use {amount} {plural(wanted, noun)}.", check)
    if bound == "min-":
        return critic
    return critic.with_traits(
        has_failed=lambda text: len(split(text)) > wanted, judges_unfinished=bound == "max-"
    )


def _is_prose(text: str) -> bool:
    return not text.lstrip().startswith(("{", "[", "|", "```"))


def _contains(wanted: str) -> Critic:
    def check(text: str) -> Feedback:
        if wanted in text:
            return PASS
        if near := re.search(re.escape(wanted), text, re.IGNORECASE):
            message = f'It has "{near[0]}"; write it exactly as "{wanted}".'
            return fail("wrong-case", message, span=near.span(), score=0.5, remedy="rewrite")
        return fail("missing", f'"{wanted}" is missing.', missing=wanted)

    return exact(f'Include "{wanted}".', check)


def _excludes(banned: str) -> Critic:
    pieces = re.split(r"(?<=\S) (?=\S)", banned)  # a line may end between two words
    pattern = r"\s+".join(map(re.escape, pieces))
    return exact(
        f'Do not use "{banned}".',
        lambda text: verdict_on_bans(forbidden(pattern, text), text),
        has_failed=lambda text: bool(forbidden(pattern, text)),
        judges_unfinished=True,
    )


def forbidden(pattern: str, text: str) -> list[Finding]:
    found = itertools.islice(re.finditer(pattern, text, re.IGNORECASE), MOST_PLACES)
    return [banned_at(match.span(), match[0]) for match in found]


def _edge(edge: str, wanted: str) -> Critic:
    def check(text: str) -> Feedback:
        text, shown = text.strip(), len(wanted.split()) + 1
        if text.startswith(wanted) if edge == "start" else text.endswith(wanted):
            return PASS
        pieces = text[:200].split()[:shown] if edge == "start" else text[-200:].split()[-shown:]
        actual = " ".join(pieces)
        message = f'It {edge}s with "{actual}"; it must {edge} with "{wanted}".'
        return fail(f"wrong-{edge}", message)

    return exact(f'{edge.capitalize()} with "{wanted}".', check, judges_unfinished=edge == "start")


def _case(style: str) -> Critic:
    if style not in _CASES:
        raise unknown("case", style, _CASES)
    requirement, convert = _CASES[style]

    def check(text: str) -> Feedback:
        tokens = list(re.finditer(r"\S+", text))
        wrong = [token for token in tokens if convert(token[0]) != token[0]]
        if not wrong:
            return PASS
        message = f'{plural(len(wrong), "word")} not in {style} case, such as "{wrong[0][0]}".'
        if literal_test(text)(wrong[0].span()):
            message += " That looks like code or an address, which another case would break."
        share = 1 - len(wrong) / len(tokens)
        return fail("wrong-case", message, span=wrong[0].span(), score=share, remedy="rewrite")

    return exact(requirement, check, partial(recased, convert=convert), judges_unfinished=True)


def recased(text: str, convert: Callable[[str], str]) -> str:
    """Outside code and addresses. A letter that would become two, as "ß" does, is left alone."""
    return in_prose(text, lambda old: new if len(new := convert(old)) == len(old) else old)


def _regex(pattern: str) -> Critic:
    patterns.compile_pattern(pattern)

    async def judge(case: Case) -> Feedback:
        try:
            found = await in_thread(lambda: patterns.search(pattern, plain(case.text)))
        except TimeoutError:
            return fail("timeout", f"The regex {pattern} timed out on this text.")
        return PASS if found else fail("no-match", f"Nothing in it matches the regex {pattern}")

    requirement = f"Your reply must match the regex {pattern}"
    # Small models cannot read a regex, so a choice or a literal opening is also said in words.
    if choice := _PLAIN_CHOICE.fullmatch(pattern):
        requirement += f"\nReply with one of these alone: {choice[1].replace('|', ', ')}"
    elif "|" not in pattern and (opening := re.match(r"\^([\w :#@,-]+)(?![?*{])", pattern)):
        requirement += f'\nStart with "{opening[1].rstrip()}".'
    return Critic("", judge, requirement=requirement)


_RULES: dict[str, Callable[[str], Critic]] = {
    **{
        bound + unit: partial(_count, bound, unit)
        for unit in _UNITS
        for bound in ("max-", "min-", "")
    },
    "contains": _contains,
    "excludes": _excludes,
    "excludes-word": excludes_word,
    "starts-with": partial(_edge, "start"),
    "ends-with": partial(_edge, "end"),
    "case": _case,
    "regex": _regex,
    "preserves": preserves,
    "plurals": plurals,
}
RULE_NAMES = (*_RULES, "json", "json-schema", "glossary")
