"""`--guide`: every rule of a style guide, judged in one call for each part of a text."""

import re
import textwrap
from dataclasses import dataclass, replace
from pathlib import Path

from redraft.core.calls import estimate_tokens
from redraft.core.critic import Case, Critic, CriticFactory
from redraft.core.errors import InputError
from redraft.core.feedback import PASS, Feedback, Finding, abstain
from redraft.critics.opinions import opinion_on
from redraft.formats.markdown import blocks
from redraft.prompts import exhibits
from redraft.tasks.files import Snapshot

_MOST_RULES = 60  # in one call, so that the reply stays within any model's output limit
_PART_TOKENS = 3000  # in a longer part, a judge overlooks breaches
_NAME_CHARACTERS = 160
_INTRODUCTION = (
    "The style guide. A rule that does not apply is kept. Code, addresses, keys and the words of a "
    "quotation break no rule that is not about them. The reply may be a part of a longer text."
)


@dataclass(frozen=True)
class _Rule:
    name: str
    text: str


def guide(file: Path, snapshot: Snapshot) -> CriticFactory:
    text = snapshot.read(file)
    if not (rules := _rules_in(text)):
        raise InputError(f"{file} has no rule. Give each as a list item, or under a heading.")
    shown = exhibits({_INTRODUCTION: text})

    async def judge(case: Case) -> Feedback:
        profile = case.ask.profile
        if not case.text.strip():
            return PASS
        if profile.is_capable and estimate_tokens(shown) > profile.text_tokens:
            return abstain("too-long", f"{file} is too long for the judge. Split it.")
        # A lesser judge takes one rule at a time, and would lose it in the whole guide.
        aspects = {
            rule.name: f"keeps this rule: {rule.name if profile.is_capable else rule.text}"
            for rule in rules
        }
        is_a_document = case.files or not case.question
        feedback = await opinion_on(
            replace(case, messages=()) if is_a_document else case,
            aspects,
            background=shown * profile.is_capable,
            part_tokens=_PART_TOKENS,
        )
        findings = [
            _named(finding, aspects.get(finding.kind), case.text) for finding in feedback.findings
        ]
        score = 1 / (1 + len(findings)) if feedback.verdict == "fail" else feedback.score
        return Feedback(feedback.verdict, score, findings)

    requirement = exhibits({"Follow this style guide.": text})
    critic = Critic(f"guide={file}", judge, "opinion", requirement)
    return lambda _: critic.with_traits(judges_unfinished=True)


def _named(finding: Finding, aspect: str | None, text: str) -> Finding:
    if aspect is None:
        return finding
    reason = finding.message.removeprefix(f'Not met: "{aspect}".')
    finding = replace(finding, message=f'It breaks the rule "{finding.kind}".{reason}')
    return finding if finding.span else replace(finding, span=(0, len(text)), remedy="rewrite")


def _rules_in(text: str) -> list[_Rule]:
    """A list's items, where a section is little else. Otherwise the section, with its examples."""
    sections: list[tuple[str, list[str], list[str]]] = [("", [], [])]
    for block in blocks(text := re.sub(r"\A---\n.*?\n---\n", "", text, flags=re.DOTALL)):
        words = " ".join(text[block.start : block.end].split())
        marker = text[text.rfind("\n", 0, block.start) + 1 : block.start]
        _, items, others = sections[-1]
        if block.kind == "heading":
            sections.append((words.strip("# "), [], []))
        elif block.kind == "paragraph" and re.match(r"[-*+•\d]", marker):
            items.append(words)
        elif items and marker[:1].isspace():
            items[-1] += f" {words}"
        else:
            others.append(f"`{words}`" if block.kind == "code" else words)
    filled = [section for section in sections if section[1] or section[2]]
    fine = [rule for section in filled for rule in _rules_of(*section, is_alone=not filled[1:])]
    coarse = [
        _Rule(name or "The opening", " ".join([name, *more, *items]))
        for name, items, more in filled
    ]
    rules = fine if len(fine) <= _MOST_RULES or not coarse[1:] else coarse
    size = -(-len(rules) // _MOST_RULES) or 1
    groups = [rules[at : at + size] for at in range(0, len(rules), size)]
    joined = [
        _Rule("; ".join(rule.name for rule in group), " ".join(rule.text for rule in group))
        for group in groups
    ]
    by_name: dict[str, _Rule] = {}
    for number, rule in enumerate(joined, 1):
        name = rule.name.rstrip(".")
        name = f"{name} (rule {number})" if name in by_name else name
        by_name[name] = replace(rule, name=name)
    return list(by_name.values())


def _rules_of(heading: str, items: list[str], others: list[str], *, is_alone: bool) -> list[_Rule]:
    if heading and not is_alone and (others[1:] or not items[1:]):
        first = [*others, *items][0]
        opening = f": {first}" if len(first) < _NAME_CHARACTERS and first[0] != "`" else ""
        return [_Rule(heading + opening, " ".join([f"{heading}.", *others, *items]))]
    lines = [line for line in [*others, *items] if not (items and line.endswith(":"))]
    return [
        _Rule(textwrap.shorten(line, _NAME_CHARACTERS, placeholder=" …"), line) for line in lines
    ]
