"""With no measure, a judge compares: by a checklist, and then blind and in both orders."""

import math
from dataclasses import replace

from redraft.core.calls import Message, estimate_tokens, text_of
from redraft.core.candidates import Candidate
from redraft.core.critic import Question
from redraft.core.errors import InputError
from redraft.core.events import Event
from redraft.core.results import Challenge
from redraft.critics.grounding import not_in
from redraft.engine.run import ActiveRun
from redraft.formats.sections import is_long
from redraft.judge import by_odds
from redraft.judge.asking import answers
from redraft.judge.checklists import written_checklist
from redraft.judge.material import CANNOT_TELL, REPLY, Answer, Material

_FIRST = "First version"
_NO_NEW_FACT = Question(
    "Is the reply free of new facts: of any name, figure, event, promise or claim about the real "
    "world that is in neither the conversation nor the first version? Advice, the meaning of a "
    "word, and what the request asks to be made up are no facts."
)
_KEEPS_VOICE = Question(
    "Does the reply keep the writer's voice, and all of the first version that its reader needs?"
)
_KEEPS_ENOUGH = Question("Does the reply still give its reader all that the request calls for?")
_FAULTS = {
    _NO_NEW_FACT: "It adds a fact that neither the request, the draft nor a source holds.",
    _KEEPS_VOICE: "It loses the writer's voice, or something that the reader needs.",
    _KEEPS_ENOUGH: "It loses something that the reader needs.",
}
_BETTER = Question(
    "Length is no merit, and neither is coming first. As your reason, say what the better one "
    "does, without its letter. Which reply would its reader rather have?",
    choices=("a", "b", "tie"),
)
# Side by side, a small judge picks no better than a coin. Asked these of each reply alone, the
# odds of its answers tell them apart. The margin is from LLMBar's dev rows.
_AS_ASKED = Question("Does your reply do exactly what was asked, no more and no less?")
_OFF_THE_POINT = Question("Does your reply answer a different request than the one that was made?")
_LEAST_LEAD = 0.25
_AIM = (
    "Make it clearly better{unmet}\n\nYou may cut, move and rewrite. Keep the writer's voice, and "
    "all that the reader needs. Add no fact that is not in the request, the text or a source, and "
    "no gap to fill in. Length is no merit: make room for what you add."
)


class ByJudge:
    def __init__(self, run: ActiveRun) -> None:
        self._run, self._profile = run, run.plan.judge.profile
        self._items: list[Question] = []
        self._marks: dict[int, dict[Question, Answer]] = {}
        """For each draft's number, the judge's answer on each item."""
        self._first = ""
        self._guards = [_NO_NEW_FACT, _KEEPS_VOICE if run.plan.draft else _KEEPS_ENOUGH]
        if self._profile.is_small:  # it says no to those, whatever it is shown
            self._guards = []
        if (
            run.plan.draft
            and estimate_tokens(run.plan.draft.text) > self._profile.text_tokens * 0.8
        ):
            raise InputError(
                f"The text is too long for {run.plan.judge.name} to compare two versions of it. "
                "Improve a part at a time, or use a model with a larger context."
            )

    async def begin(self, first: Candidate) -> Challenge:
        run, self._first = self._run, first.text
        run.emit(Event("judging", text="opinion"))
        material = Material({REPLY: first.text}, self._conversation())
        items = run.plan.checklist or await written_checklist(run.judges.ask(), material)
        assert run.improvement
        run.improvement = replace(run.improvement, checklist=items)
        self._items = list(map(Question, items))
        marks = self._marks[first.number] = await self._answers(material, self._items)
        lines = (f"{'✓' if _is_yes(marks[item]) else '✗'} {item.text}" for item in self._items)
        return Challenge(True, "\n".join(["The checklist:", *lines]), self._share_met(first))

    def may_cut(self, held: Candidate) -> bool:
        """A small judge would not notice what a long text has lost."""
        return self._profile.is_capable or not is_long(held.text)

    def aim(self, held: Candidate) -> str:
        marks = self._marks[held.number]
        unmet = [
            _stated(item.text, marks[item]) for item in self._items if not _is_yes(marks[item])
        ]
        met = [item.text for item in self._items if _is_yes(marks[item])]
        lists = {"Work on these, which it does not yet do:": unmet, "It must still do these:": met}
        parts = ("\n- ".join([title, *lines]) for title, lines in lists.items() if lines)
        return _AIM.format(unmet="\n\n".join([" for its reader.", *parts]))

    async def compare(self, held: Candidate, new: Candidate) -> Challenge:
        self._run.emit(Event("judging", text="opinion"))
        if self._profile.is_small and (added := self._new_names_and_figures(new)):
            return Challenge(False, f'{_FAULTS[_NO_NEW_FACT]} See "{added[0]}".')
        before, marks = self._marks[held.number], await self._assessed(new)
        self._marks[new.number] = marks
        value = self._share_met(new)
        faults = [_stated(_FAULTS[q], marks[q]) for q in self._guards if not _is_yes(marks[q])]
        faults += (
            _stated(f'It no longer meets "{item.text}".', marks[item])
            for item in self._items
            if _is_yes(before[item]) and not _is_yes(marks[item])
        )
        if faults:
            return Challenge(False, "\n".join(faults), value)
        for letter, pair in (("b", (held, new)), ("a", (new, held))):
            if (answer := await self._preference(*pair)).choice != letter:
                return Challenge(False, _stated("The judge does not prefer it.", answer), value)
        gained = [q.text for q in self._items if _is_yes(marks[q]) and not _is_yes(before[q])]
        reason = answer.reason or "The judge prefers it in both orders."
        if gained:
            reason += f" Now met: {'; '.join(name.rstrip('.') for name in gained)}"
        return Challenge(True, reason, value)

    def _new_names_and_figures(self, new: Candidate) -> list[str]:
        known = "\n".join([self._first, *map(text_of, self._run.plan.messages)])
        return [match[0] for match in not_in(known, new.text)]

    async def _assessed(self, new: Candidate) -> dict[Question, Answer]:
        beside = Material({_FIRST: self._first, REPLY: new.text}, self._conversation())
        if self._profile.is_capable:
            return await self._answers(beside, [*self._items, *self._guards])
        alone = replace(beside, texts={REPLY: new.text})
        return await self._answers(alone, self._items) | await self._answers(beside, self._guards)

    async def _preference(self, first: Candidate, second: Candidate) -> Answer:
        if by_odds.suits(self._profile):
            return await self._by_odds(first, second)
        texts = {"Reply A": first.text, "Reply B": second.text}
        if self._run.plan.checklist:  # its own was written with one of the two in view
            texts = {"What a good reply does": "\n".join(self._run.plan.checklist), **texts}
        return (await self._answers(Material(texts, self._conversation()), [_BETTER]))[_BETTER]

    async def _by_odds(self, first: Candidate, second: Candidate) -> Answer:
        async def merit(draft: Candidate) -> float:
            material = Material({REPLY: draft.text}, self._conversation())
            marks = await self._answers(material, [_AS_ASKED, _OFF_THE_POINT])
            if any(mark.choice == CANNOT_TELL for mark in marks.values()):
                return math.nan
            return _log_odds(marks[_AS_ASKED]) - _log_odds(marks[_OFF_THE_POINT])

        lead = await merit(first) - await merit(second)
        return Answer("a" if lead > _LEAST_LEAD else "b" if lead < -_LEAST_LEAD else "tie")

    async def _answers(self, material: Material, asked: list[Question]) -> dict[Question, Answer]:
        found = await answers(self._run.judges.ask(), material, asked) if asked else []
        return dict(zip(asked, found, strict=True))

    def _conversation(self) -> tuple[Message, ...]:
        """Without the user's draft, which would show the judge which reply is the older."""
        plan = self._run.plan
        *earlier, last = plan.messages
        if plan.quoted_draft is not None:
            last = {**last, "content": text_of(last).removesuffix(plan.quoted_draft) + "[the text]"}
        return (*earlier, last)

    def _share_met(self, draft: Candidate) -> float | None:
        marks = self._marks[draft.number]
        return (
            sum(_is_yes(marks[q]) for q in self._items) / len(self._items) if self._items else None
        )


def _is_yes(answer: Answer) -> bool:
    return answer.choice == "yes"


def _log_odds(answer: Answer) -> float:
    return math.log(max(answer.score, 1e-4) / max(1 - answer.score, 1e-4))


def _stated(point: str, answer: Answer) -> str:
    quotes = [f'See "{quote}".' for quote in answer.quotes[:3]]
    return " ".join(filter(None, [point, answer.reason, answer.suggestion, *quotes]))
