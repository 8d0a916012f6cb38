"""Critics of REFINER's steps: an exact check of their form, and a trained critic."""

import json
import logging
from pathlib import Path

from redraft.core.calls import user
from redraft.core.critic import Case, Critic, Inputs, Needs, Setup, Traits
from redraft.core.errors import InputError
from redraft.core.feedback import Feedback, fail
from redraft.formats.numbers import numbers_in
from redraft.papers.refiner.steps.catalogue import CRITICS, NOTATIONS, notation_of
from redraft.papers.refiner.steps.notation import StepError, StepFault
from redraft.papers.refiner.trained.model import StepsRequest, TrainedModel

# Left free, a small model writes algebra, or goes on to a problem of its own.
_PLAN_AND_EQUATION = r"""
root ::= "\n"? "Plan: " [^\n]+ "\n" "\n"? "Equation: answer = " sum (" "? "=" | "\n" "\n"?)?
sum ::= term (" "? [-+*/] " "? term)*
term ::= "$"? [0-9]+ ("," [0-9]{3})* ("." [0-9]+)? | "(" sum ")"
"""
# Left free, it recites the rules. With no plan, it says that nothing follows.
_PLAN_AND_STATEMENTS = r"""
root ::= "\n"? "Plan: " [^\n]+ "\n" "\n"? (statement "\n"){0,9} statement "\n"?
statement ::= "#" [0-9] ": " [^\n]+
"""


@Needs(required=("prompt",))
def equation_steps(inputs: Inputs) -> Critic:
    if not numbers_in(inputs["prompt"]):
        raise InputError(
            "The problem holds no number, so it has no equation. Write its numbers in digits."
        )
    return _form("equation-steps").with_traits(votes=True, grammar=_PLAN_AND_EQUATION)


@Needs(required=("fact", "rules"))
def rule_steps() -> Critic:
    return _form("rule-steps").with_traits(grammar=_PLAN_AND_STATEMENTS)


@Needs(required=("action",))
def norm_steps() -> Critic:
    return _form("norm-steps")


def _form(name: str) -> Critic:
    notation = NOTATIONS[CRITICS[name]]

    async def judge(case: Case) -> Feedback:
        try:
            steps = notation.parse(case.text, case.inputs)
            return Feedback("pass", answer=notation.answer(steps, case.inputs))
        except StepError as error:
            return fail("form", str(error))

    caveat = "Only the form of the steps was checked. --critic trained:DIR judges them."
    return Critic(name, judge, traits=Traits(is_portable=False, caveat=caveat))


def trained(argument: str | None, setup: Setup) -> Critic:
    folder = argument
    if setup.folder and argument:
        folder = str(setup.folder / Path(argument).expanduser())
    client = setup.connect(f"trained:{folder or ''}")
    model: TrainedModel = client.model
    manifest = model.manifest
    notation = manifest.kind_of_steps
    is_in_words = notation_of(setup.critics) is not notation
    if manifest.has_learnt_little:
        logging.getLogger("redraft").warning(
            "The critic in %s was near chance on its dev rows, so its verdicts mean little.", folder
        )

    async def judge(case: Case) -> Feedback:
        try:
            steps = (notation.traced if is_in_words else notation.parse)(case.text, case.inputs)
        except StepError as error:
            return fail("form", str(error))
        inputs = {"prompt": case.question} if notation.name == "labels" else case.inputs
        shown = {"inputs": manifest.known(inputs), "steps": steps}
        messages = (user(f"{manifest.problem(inputs)}\n{case.text}"),)
        judgement = json.loads((await case.ask(StepsRequest(messages, case=shown))).text)
        if (score := judgement.pop("score")) >= 0.5:
            return Feedback("pass", score)
        fault = StepFault(**judgement)
        finding = notation.finding_for(case.text, steps, case.inputs, fault, manifest.sentences)
        return Feedback("fail", score, [finding])

    return Critic("", judge, "opinion", traits=Traits(model=client))
