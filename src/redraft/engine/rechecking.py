"""Whether a stored run's verdict still holds under the user's checks as they are now."""

from redraft.core.parts import TEXT, Parts
from redraft.core.results import Run
from redraft.engine.budget import Budget
from redraft.engine.journal import JobResources, Journal
from redraft.engine.judging import Judges
from redraft.engine.plan import Plan
from redraft.store.runs import Store
from redraft.store.verdict_keys import places_of


async def still_holds(run: Run, plan: Plan, store: Store) -> bool:
    """Checks that have changed, or may have, judge its best draft again. No model is asked."""
    critics = plan.call_critics if run.tool_calls else plan.critics
    if run.best is None or not any(
        critic.version or critic.traits.is_rechecked for critic in critics
    ):
        return True
    journal = Journal(run.id, store, Budget(), JobResources())
    judges = Judges(plan, journal, lambda _: None)
    parts = Parts({TEXT: run.text or ""}, run.tool_calls)
    stored = list(run.drafts[run.best].feedback)
    case = judges.case(parts, critics, judges.ask())
    for critic, place in zip(critics, places_of(critics), strict=True):
        before = next((feedback for feedback in stored if feedback.critic == critic.name), None)
        if not before:
            continue
        stored.remove(before)  # another critic may have the same name
        if critic.traits.is_rechecked:
            now = await judges.fresh_verdict(critic, parts, case)
        elif not critic.version:
            continue
        # This version's verdict may be recorded, and the result yet rest on another's.
        elif recorded := journal.recorded_verdict(place, parts.identity):
            now = recorded
        elif critic.basis == "exact":
            now = await judges.fresh_verdict(critic, parts, case)
            journal.record_verdict(place, parts.identity, now)
        else:
            return False
        is_reworded = [f.message for f in now.findings] != [f.message for f in before.findings]
        if (now.verdict, now.score) != (before.verdict, before.score) or (
            is_reworded and not critic.traits.is_rechecked
        ):
            await journal.save()
            return False
    await journal.save()
    return True
