"""With a measure, the number decides."""

import itertools

from redraft.core.candidates import Candidate
from redraft.core.critic import Critic
from redraft.core.events import Event
from redraft.core.feedback import Feedback
from redraft.core.measuring import UNITS, Measure, Sampler, UnmeasurableError, fresh_gain, means
from redraft.core.parts import Parts
from redraft.core.results import Challenge, Gain
from redraft.core.summary import figure, gain_line
from redraft.engine.run import ActiveRun

_AIM = (
    "It is measured by: {name}\n{report}\n\nMake that number as {way} as you can. It must still "
    "do all that was asked, for any input and not only for the measure's."
)


class ByMeasure:
    def __init__(self, run: ActiveRun, critic: Critic, measure: Measure) -> None:
        self._run, self._critic, self._measure = run, critic, measure
        self.baseline = measure.baseline
        self._unit = 0.0
        """The size of the first measurement's."""
        self._is_noisy = False
        self._pairs_needed = 0
        self._places = itertools.count()

    @classmethod
    def of(cls, run: ActiveRun) -> "ByMeasure | None":
        measures = [(c, c.traits.measure) for c in run.plan.critics if c.traits.measure]
        return cls(run, *measures[-1]) if measures else None  # the user's, over the task's

    async def begin(self, first: Candidate) -> Challenge:
        value = self._value(first)
        await self._look_for_noise(first, repeats=2)
        noise = " The measure is noisy, so each comparison is repeated." * self._is_noisy
        return Challenge(True, f"The measure starts at {figure(value)}.{noise}", value)

    def may_cut(self, _: Candidate) -> bool:
        return True

    def aim(self, held: Candidate) -> str:
        value = held.challenge and held.challenge.value  # a mean, where the measure is noisy
        report = "\n".join([f"It measures {figure(value or 0)}.", *self._remarks(held)])
        way = "high" if self._measure.is_maximized else "low"
        return _AIM.format(name=self._critic.name, report=report, way=way)

    async def compare(self, held: Candidate, new: Candidate) -> Challenge:
        old_value, value = self._value(held), self._value(new)
        won, repeats = self._measure.advantage(old_value, value) > 0, ""
        if won and not self._is_noisy:
            await self._look_for_noise(new, repeats=1)
        if self._is_noisy:
            try:
                won, pairs = await self._measure.compare(
                    *map(self._sampler, (held.parts, new.parts))
                )
            except UnmeasurableError as error:
                return Challenge(False, str(error))
            old_value, value = means(pairs)
            repeats = f", over {len(pairs)} runs of each"
            self._pairs_needed = max(self._pairs_needed, len(pairs) * won)
            if not won and self._measure.advantage(old_value, value) > 0:
                repeats += ", which may be luck"
        reason = f"It measures {figure(value)} against {figure(old_value)}{repeats}."
        if not won:  # what the measure says of a loser tells the reviser what went wrong
            reason = "\n".join([reason, *self._remarks(new)])
        return Challenge(won, reason, value)

    async def confirm(self, first: Candidate, winner: Candidate) -> tuple[Gain | None, str]:
        """Whoever wins among noisy measurements was lucky too, so the gain is measured anew."""
        before = first.parts if self.baseline is None else Parts.of(self.baseline)
        try:
            old, new = self._sampler(before), self._sampler(winner.parts)
            gain = await fresh_gain(old, new, max(self._pairs_needed, self._is_noisy))
        except UnmeasurableError as error:
            return None, str(error)
        return gain if self._measure.is_shown(gain) else None, gain_line(gain)

    def _verdict(self, draft: Candidate) -> Feedback:
        return next(
            feedback for critic, feedback in draft.judged if critic.name == self._critic.name
        )

    def _remarks(self, draft: Candidate) -> list[str]:
        return self._verdict(draft).findings[0].message.split("\n", 1)[1:]

    def _value(self, draft: Candidate) -> float:
        return self._in_one_unit(self._verdict(draft))

    def _in_one_unit(self, feedback: Feedback) -> float:
        assert feedback.measured is not None  # it has passed
        self._unit = self._unit or UNITS.get(feedback.unit.lower(), 1)
        return feedback.measured * (UNITS.get(feedback.unit.lower(), 1) / self._unit)

    async def _look_for_noise(self, draft: Candidate, repeats: int) -> None:
        sample = self._sampler(draft.parts)
        try:
            for _ in range(repeats):
                self._is_noisy = self._is_noisy or await sample() != self._value(draft)
        except UnmeasurableError:
            self._is_noisy = True

    def _sampler(self, parts: Parts) -> Sampler:
        async def sample() -> float:
            place = next(self._places)
            self._run.emit(Event("progress", text=f"Measurement {place + 1}"))
            feedback = await self._run.judges.again(self._critic, parts, str(place))
            if feedback.measured is None:
                raise UnmeasurableError(f"A repeat could not be measured: {feedback.findings[0]}")
            return self._in_one_unit(feedback)

        return sample
