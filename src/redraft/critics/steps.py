"""Critics of REFINER's steps: an exact check of their form, and a trained critic."""

import json

from redraft.core.calls import Request, user
from redraft.core.critic import Case, Critic, Inputs
from redraft.core.errors import InputError
from redraft.core.feedback import Feedback, fail
from redraft.core.numbers import numbers_in
from redraft.models.client import Client
from redraft.reasoning.catalogue import NOTATIONS
from redraft.reasoning.form_critics import CRITICS
from redraft.reasoning.notation import Fault, StepError


def equation_steps(inputs: Inputs) -> Critic:
    if not numbers_in(inputs["prompt"]):
        raise InputError(
            "The problem holds no number, so it has no equation. Write its numbers in digits."
        )
    return _form("equation-steps")


def rule_steps(_: Inputs) -> Critic:
    return _form("rule-steps")


def norm_steps(_: Inputs) -> Critic:
    return _form("norm-steps")


def _form(name: str) -> Critic:
    notation = NOTATIONS[CRITICS[name]]

    async def judge(case: Case) -> Feedback:
        try:
            steps = notation.parse(case.text, case.inputs)
            return Feedback("pass", answer=notation.answer(steps, case.inputs))
        except StepError as error:
            return fail("form", str(error))

    return Critic(name, judge, is_portable=False)


def trained_critic(model: Client) -> Critic:
    manifest = model.manifest
    assert manifest
    notation = manifest.kind_of_steps

    async def judge(case: Case) -> Feedback:
        try:
            steps = notation.parse(case.text, case.inputs)
        except StepError as error:
            return fail("form", str(error))
        shown = {
            "inputs": {name: case.inputs.get(name) for name in manifest.inputs},
            "draft": case.text,
        }
        messages = (user(f"{manifest.problem(case.inputs)}\n{case.text}"),)
        said = json.loads((await case.ask(Request(messages, case=shown))).text)
        if (score := said.pop("score")) >= 0.5:
            return Feedback("pass", score)
        return Feedback("fail", score, [notation.finding(Fault(**said), steps, manifest.sentences)])

    return Critic(model.name, judge, "opinion", model=model)
