"""With a measure, the number decides."""

import itertools
from dataclasses import replace

from redraft.core.candidates import Candidate
from redraft.core.critic import Critic
from redraft.core.events import Event
from redraft.core.feedback import Feedback
from redraft.core.measuring import Measure, Sampler, UnmeasurableError, fresh_gain, means
from redraft.core.parts import Parts
from redraft.core.results import Challenge, Improvement
from redraft.core.summary import figure, gain_line
from redraft.engine.run import ActiveRun

_AIM = (
    "It is measured by: {name}\n{said}\n\nMake that number as {way} as you can. It must still "
    "do all that was asked, for any input and not only for the measure's."
)
_LUCK = "Its seeming gain did not hold in fresh measurements."


class ByMeasure:
    def __init__(self, run: ActiveRun, critic: Critic, measure: Measure) -> None:
        self._run, self._critic, self._measure = run, critic, measure
        self._is_noisy = False
        self._pairs_needed = 0
        self._places = itertools.count()

    @classmethod
    def of(cls, run: ActiveRun) -> "ByMeasure | None":
        measures = [(c, c.traits.measure) for c in run.plan.critics if c.traits.measure]
        return cls(run, *measures[-1]) if measures else None  # the user's, over the task's

    async def begin(self, first: Candidate) -> Challenge:
        await self._look_for_noise(first, repeats=2)
        value = self._value(first)
        noise = " The measure is noisy, so each comparison is repeated." * self._is_noisy
        return Challenge(True, f"The measure starts at {figure(value)}.{noise}", value)

    def may_cut(self, _: Candidate) -> bool:
        return True

    def aim(self, held: Candidate) -> str:
        said = "\n".join(map(str, self._verdict(held).findings))
        way = "high" if self._measure.is_maximized else "low"
        return _AIM.format(name=self._critic.name, said=said, way=way)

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
            [said] = self._verdict(new).findings
            reason = "\n".join([reason, *said.message.split("\n", 1)[1:]])
        return Challenge(won, reason, value)

    async def confirm(self, first: Candidate, winner: Candidate) -> bool:
        """Whoever wins among noisy measurements was lucky too, so the gain is measured anew."""
        run, baseline = self._run, self._measure.baseline
        if baseline is None and winner.number == first.number:
            return True
        before = first.parts if baseline is None else Parts.of(baseline)
        try:
            old, new = self._sampler(before), self._sampler(winner.parts)
            gain = await fresh_gain(old, new, max(self._pairs_needed, self._is_noisy))
            said = gain_line(gain)
            if self._measure.is_shown(gain):
                run.improvement = Improvement(True, gain, improvements=(said,))
                return True
        except UnmeasurableError as error:
            said = str(error)
        if first.is_cleared:
            run.improvement = Improvement()
            if winner.challenge and winner.number != first.number:
                run.settle(winner, replace(winner.challenge, won=False, reason=f"{_LUCK} {said}"))
        return False

    def _verdict(self, draft: Candidate) -> Feedback:
        return next(said for critic, said in draft.judged if critic.name == self._critic.name)

    def _value(self, draft: Candidate) -> float:
        value = self._verdict(draft).measured
        assert value is not None  # it has passed
        return value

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
            said = await self._run.judges.again(self._critic, parts, str(place))
            if said.measured is None:
                raise UnmeasurableError(f"A repeat could not be measured: {said.findings[0]}")
            return said.measured

        return sample
