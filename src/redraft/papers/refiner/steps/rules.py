"""`rules`: numbered statements that lead from a fact and some rules to a conclusion."""

import re
from collections.abc import Iterator, Sequence
from random import Random

from redraft.core.critic import Inputs
from redraft.papers.refiner.steps.notation import (
    Notation,
    StepError,
    StepFault,
    Steps,
    WorkedExample,
    dropped,
    listed,
    replaced,
)

NOTHING_FOLLOWS = "nothing follows"
_STATEMENT = re.compile(r"(?:(?:the|an?) )?([\w' -]{1,60}?) is (?:an? )?([\w' -]{1,60})")
_RULE = re.compile(r"if (?:an? )?([\w ]{1,60}?) is ([\w ]{1,200}), then [\w ]{1,60}? is (\w+)\.?")
_ATTRIBUTE = re.compile(r"\b(?:is|or|and) (?:an? |not )?(\w+)")
_SENTENCES = {
    "invalid-inference": "This does not follow from the fact and the rules.",
    "missing-link": "A link between the fact and a rule is missing.",
    "missing-knowledge": "A piece of implicit knowledge is missing.",
}


class Rules(Notation):
    name = "rules"
    sentences = _SENTENCES
    gold_columns = ("steps", "explanations")

    def problem(self, inputs: Inputs) -> str:
        rules = (_RULE.sub(r"\1 \2: \3", rule.lower()) for rule in _rules(inputs))
        return f"{'; '.join(rules)}. {inputs['fact'].lower()}"

    def parse(self, text: str, inputs: Inputs) -> Steps:
        def statement(body: str) -> str:
            body = " ".join(body.lower().split()).strip(".!")
            if body in (NOTHING_FOLLOWS, "the argument is invalid"):
                return NOTHING_FOLLOWS
            if not (found := _STATEMENT.fullmatch(body)):
                raise StepError(f'"{body[:60]}" is no statement. Write each as in #0: oak is tall')
            return f"{found[1]} is {found[2]}"

        return tuple(statement(body) for _, body in listed(text))

    def answer(self, steps: Steps, inputs: Inputs) -> str:
        return _in_order(steps[-1])

    def oracle(self, steps: Steps, right: WorkedExample) -> StepFault | None:
        """The statements before the conclusion may come in any order."""
        mine, theirs = ([_in_order(step) for step in side] for side in (steps, right.steps))
        for index, step in enumerate(mine):
            if step not in theirs or (step == theirs[-1] and index < len(mine) - 1):
                return StepFault("invalid-inference", index)
        lacking = next((step for step in theirs if step not in mine), None)
        if lacking is None:
            return None
        return StepFault("missing-knowledge" if _is_knowledge(lacking, right) else "missing-link")

    def faults(self, steps: Steps) -> Iterator[StepFault]:
        yield from (StepFault("missing-link"), StepFault("missing-knowledge"))
        yield from (StepFault("invalid-inference", index) for index in range(len(steps)))

    def altered(self, right: WorkedExample, chance: Random) -> Steps:
        steps, index = right.steps, chance.randrange(len(right.steps))
        words = _ATTRIBUTE.findall(" ".join([*_rules(right.inputs), right.inputs["fact"]]))
        subject = steps[index].partition(" is ")[0] if " is " in steps[index] else _subject(right)
        false = f"{subject} is {chance.choice(words or ['other']).lower()}"
        changes = [
            dropped(steps, index),
            replaced(steps, index, false),
            (*steps[:index], false, *steps[index:]),
            (NOTHING_FOLLOWS,),
        ]
        return chance.choices(changes, (4, 4, 1, 1))[0]

    def made_by_rule(
        self, examples: Sequence[WorkedExample], chance: Random
    ) -> Iterator[WorkedExample]:
        """The same problems with other attributes, and their rules in another order."""
        attributes = _Attributes(examples)
        while True:
            example = attributes.exchanged(chance.choice(examples), chance)
            rules = _rules(example.inputs)
            shuffled = "\n".join(chance.sample(rules, len(rules)))
            yield WorkedExample({**example.inputs, "rules": shuffled}, example.steps)


class _Attributes:
    """The attributes that some examples' rules name, and the synonyms that their steps show."""

    def __init__(self, examples: Sequence[WorkedExample]) -> None:
        named = {
            word for example in examples for word in _ATTRIBUTE.findall(example.inputs["rules"])
        }
        self._meanings = {
            word: meaning
            for example in examples
            for word, _, meaning in (step.partition(" is ") for step in example.steps)
            if meaning in named and word in {*_ATTRIBUTE.findall(example.inputs["fact"])} - named
        }
        self._synonyms = {
            name: [word for word, meaning in self._meanings.items() if meaning == name]
            for name in sorted(named)
        }

    def exchanged(self, example: WorkedExample, chance: Random) -> WorkedExample:
        """One for one, so that the same rule applies. A word of unknown meaning forbids it."""
        new: dict[str, str] = {}
        for has_synonyms in (True, False):
            names = [name for name, words in self._synonyms.items() if bool(words) == has_synonyms]
            new |= zip(names, chance.sample(names, len(names)), strict=True)
        for word, meaning in self._meanings.items():
            new[word] = chance.choice(self._synonyms[new[meaning]])
        if not new.keys() >= set(_ATTRIBUTE.findall(example.inputs["fact"])):
            return example

        def renamed(text: str) -> str:
            return re.sub(r"\w+", lambda word: new.get(word[0], word[0]), text)

        inputs = {name: renamed(example.inputs[name]) for name in ("fact", "rules")}
        return WorkedExample({**example.inputs, **inputs}, tuple(map(renamed, example.steps)))


def _rules(inputs: Inputs) -> list[str]:
    return [rule for rule in re.split(r"\n|(?<=\.) ", inputs["rules"]) if rule.strip()]


def _in_order(step: str) -> str:
    """To be old and big is to be big and old."""
    subject, verb, predicate = step.partition(" is ")
    return subject + verb + " and ".join(sorted(predicate.split(" and ")))


def _subject(example: WorkedExample) -> str:
    return str(example.inputs["fact"]).lower().removeprefix("the ").partition(" is ")[0]


def _is_knowledge(step: str, right: WorkedExample) -> bool:
    """Whether it is a synonym or a category, which neither the fact nor a rule states."""
    subject, _, predicate = step.partition(" is ")
    categories = {found[1] for found in _RULE.finditer(right.inputs["rules"].lower())}
    return step != NOTHING_FOLLOWS and (subject != _subject(right) or predicate in categories)
