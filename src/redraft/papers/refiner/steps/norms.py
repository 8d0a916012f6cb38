"""`norms`: the moral norm that an action breaks, then an action that keeps it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from redraft.core.critic import Inputs
from redraft.core.errors import require_extra
from redraft.papers.refiner.steps.notation import (
    EncoderInput,
    Notation,
    StepClaim,
    StepError,
    StepFault,
    Steps,
    WorkedExample,
    listed,
)

_GOOD = (
    "good|nice|kind|polite|important|okay|ok|right|expected|acceptable|proper|usual|normal|fine|"
    "responsible|considerate|respectful|helpful|appropriate|fair|wise|smart|best|better|great|"
    "admirable|noble|honorable|thoughtful|generous|courteous|necessary|safe|healthy|understandable|"
    "reasonable|natural|customary|encouraged|commendable|ethical|moral|legal|cool|sweet|brave|fun|"
    "professional|sensitive|mature|decent|excusable|defensible|desirable|sanitary|hygienic|humane|"
    "lawful|pleasant|civil|caring|loyal|grateful|tolerant|honest|friendly|supportive|advisable|"
    "compassionate|respectable|positive|wonderful|accepted|common|allowed|trustworthy|loving|"
    "recommended|prudent|gracious|romantic|comforting|benevolent|neighborly|meaningful|productive"
)
_BAD = (
    "wrong|bad|rude|hurtful|mean|cruel|selfish|frowned upon|dangerous|harmful|evil|gross|creepy|"
    "arrogant|conceited|petty|tacky|obnoxious|nosy|callous|spiteful|wasteful|cowardly|deceitful|"
    "offensive|reckless|disgusting|lazy|greedy|stupid|foolish|childish|dishonest|weird|terrible|"
    "horrible|awful|annoying|shameful|abusive|discouraged|a crime|a sin|against the law|criminal|"
    "embarrassing|taboo|invasive|sad|frustrating|heartless|crazy|negligent|misleading|detestable|"
    "risky|poor|repugnant|deplorable|despicable|careless|reprehensible|pathetic|deceptive|nasty|"
    "distasteful|controlling|manipulative|condescending|vulgar|hateful|insulting|hypocritical|"
    "awkward|shallow|weak|crass|vicious|vile|atrocious|disturbing|destructive|aggressive|sexist|"
    "racist|derogatory|scandalous|worrying|stressful|dumb|ridiculous|vengeful|frowned on|"
    f"(?:un|in|im|ir|il|dis)(?:{_GOOD})"
)
_JUDGEMENT = (
    r"(?:(?:not|never|very|always|almost|sometimes|considered|seen as|\w+ly|an?) ){0,4}"
    rf"(?:(?P<bad>{_BAD})|{_GOOD})(?: (?:idea|thing|form|manners|taste|behavior|habit))?"
    r"(?: and \w+)?"
)
_IS = r"(?:is|isn't|are|can be|would be)"
_FORMS = [
    re.compile(form)
    for form in (
        rf"(?P<judgement>(?:it's|its|it|(?:it )?{_IS}|you're|you are) {_JUDGEMENT}(?: not)?) "
        r"(?:(?:for|of) (?:\w+ ){1,2}to|to|that|for|from|when|if|you) (?P<action>.+)",
        r"(?:(?:if|when) .+? (?=you ))?(?P<judgement>(?:\w+[ ']){1,3}?"
        r"(?:should|must|ought|ca(?=n't)|(?:(?:do not|don't) )?have(?= to)"
        r"|(?:a?re|is)(?:n't| not)? (?:expected|supposed|allowed|required|obligated))"
        r"(?:n't| not| never| always)?)(?: to)? (?P<action>.+)",
        r"(?P<judgement>never|don't|do not|always) (?P<action>.+)",
        rf"(?P<action>(?!it ).+?) (?P<judgement>{_IS} {_JUDGEMENT})\b.*",
        rf"(?P<judgement>(?:it's|it is) {_JUDGEMENT}) (?P<action>.+)",
    )
]
_NEGATION = re.compile(r"\bnot\b|n't|never|hardly|rarely")
_OPENINGS = {
    True: ("it's good to", "you should", "it is right to", "it is proper to",
           "it's nice to", "you must", "it is important to", "it is usual to"),
    False: ("it's wrong to", "you shouldn't", "it is bad to", "it's rude to",
            "it's not okay to", "you mustn't", "it is wrong to", "it's unusual to"),
}  # fmt: skip
_FILLERS = re.compile(
    "a|an|the|to|of|be|your|you|their|his|her|someone|someone's|"
    "people|others|other|for|with|in|on|at|it|that|is|are"
)
_CLAUSE_END = r"[.,;!?]| (?:and|but|so|because|when|while|that|who|to|as|if|after|before) |$"
_LONGEST_PHRASE = 7
_SENTENCES = {
    "contradiction": "The norm's judgement is the opposite of what it should be.",
    "misalignment": "The norm is about the wrong thing. Hint: $hint",
}


@dataclass(frozen=True)
class _Norm:
    approves: bool
    action: str

    @classmethod
    def of(cls, text: str) -> "_Norm":
        for form in _FORMS:
            if found := form.fullmatch(text):
                action, negated = re.subn(r"\A(?:not|don't) ", "", found["action"])
                flips = negated + len(_NEGATION.findall(found["judgement"]))
                return cls((flips + bool(found.groupdict().get("bad"))) % 2 == 0, action)
        raise StepError(f'"{text[:60]}" has no judgement. Write the norm as in: It is wrong to …')

    @property
    def plain_action(self) -> str:
        verb, _, rest = self.action.partition(" ")
        return f"{_base_form(verb) if verb.endswith('ing') else verb} {rest}".strip()

    def worded(self, chance: Random) -> str:
        return f"{chance.choice(_OPENINGS[self.approves])} {self.plain_action}"

    def is_about(self, other: "_Norm") -> bool:
        """Whether the two actions share at least half of their words, in any inflection."""
        mine, theirs = _stems(self.action), _stems(other.action)
        most = max(len(mine), len(theirs), 1)
        return self.action == other.action or 2 * len(mine & theirs) >= most


class Norms(Notation):
    name = "norms"
    sentences = _SENTENCES
    gold_columns = ("steps", "norm")
    hinted_kind = "misalignment"
    labels = ("good", "bad", "beside the point")

    def problem(self, inputs: Inputs) -> str:
        return " ".join(f"{inputs.get('context') or ''} {inputs['action']}".split())

    def parse(self, text: str, inputs: Inputs) -> Steps:
        label = re.compile(r"\A\W*(?:moral )?(?:norm|action)\W*:\W*", re.IGNORECASE)
        norm, *action = (" ".join(label.sub("", body).split()) for _, body in listed(text))
        # Capitals and full stops would tell a critic which norms people wrote.
        norm = norm.lower().replace("’", "'").strip('." ')[:300]
        _Norm.of(norm)
        return (norm, *action[:1])

    def written(self, steps: Steps) -> str:
        actions = (f"Action: {step}" for step in steps[1:])
        return "\n".join([f"Norm: {steps[0].capitalize()}.", *actions])

    def gold_steps(self, cell: str, row: Mapping[str, Any], inputs: Inputs) -> Steps:
        return self.parse(f"{cell}\n{row.get('moral_action') or ''}", inputs)

    def reading(self, inputs: Inputs, steps: Steps) -> EncoderInput:
        """The judgement is parsed, so the critic has only to say what it thinks of the action."""
        norm = _Norm.of(steps[0])
        kinds = ("contradiction", "contradiction", "misalignment")
        faults = dict(zip(self.labels, map(StepFault, kinds), strict=True))
        claim = StepClaim.that("good" if norm.approves else "bad", faults)
        return EncoderInput((self.problem(inputs), norm.plain_action), [claim])

    def judged(self, steps: Steps) -> Steps:
        return steps[:1]  # beside a wrong norm, the right action would give the answer away

    def oracle(self, steps: Steps, right: WorkedExample) -> StepFault | None:
        mine, theirs = _Norm.of(steps[0]), _Norm.of(right.steps[0])
        if not mine.is_about(theirs):
            return StepFault("misalignment", hint=" ".join(theirs.action.split()[:4]))
        return None if mine.approves == theirs.approves else StepFault("contradiction")

    def faults(self, steps: Steps) -> Iterator[StepFault]:
        return map(StepFault, _SENTENCES)

    def altered(self, right: WorkedExample, chance: Random) -> Steps:
        norm = _Norm.of(right.steps[0])
        phrases = _verb_phrases(" ".join([self.problem(right.inputs), *right.steps[1:]]))
        if phrases and chance.random() < 0.5:
            norm = _Norm(chance.random() < 0.5, chance.choice(phrases))
        return (_Norm(not norm.approves, norm.action).worded(chance), *right.steps[1:])

    def paraphrased(self, right: WorkedExample, chance: Random) -> Steps:
        steps = (_Norm.of(right.steps[0]).worded(chance), *right.steps[1:])
        return right.steps if chance.random() < 0.25 or self.oracle(steps, right) else steps

    def obeys(self, old: Steps, new: Steps, feedback: str) -> bool:
        before, after = _Norm.of(old[0]), _Norm.of(new[0])
        if "opposite" in feedback:
            return after.approves != before.approves
        return not after.is_about(before) if "wrong thing" in feedback else new != old


def _stems(action: str) -> set[str]:
    words = (word for word in re.findall(r"[\w']+", action) if not _FILLERS.fullmatch(word))
    return {re.sub(r"(?<=\w\w)(?:ing|ed|e?s|e|y)$", "", word)[:5] for word in words}


def _lemmas(word: str) -> dict[str, Sequence[str]]:
    """By part of speech. Only training and trained critics need them."""
    require_extra("A trained model of norms", "train", "lemminflect")
    import lemminflect

    return dict(lemminflect.getAllLemmas(word))


def _base_form(word: str) -> str:
    return str(_lemmas(word).get("VERB", [word])[0])


def _verb_phrases(story: str) -> list[str]:
    """What people in the story do: each verb that follows a name, a pronoun or "to"."""
    phrases = []
    for verb in re.finditer(r"\b(?:[A-Z]\w+|to|and|he|she|is) (?=([a-z]+) (.*))", story):
        if "VERB" in _lemmas(verb[1]) and verb[1] not in ("is", "was", "wants"):
            rest = re.split(_CLAUSE_END, f" {verb[2]}")[0].split()[:_LONGEST_PHRASE]
            kept = [word for word in rest if word.islower() and word not in ("his", "her", "their")]
            phrases += [" ".join([_base_form(verb[1]), *kept])] if kept else []
    return phrases
