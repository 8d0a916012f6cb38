"""Whether a trained critic helps a model whose weights stay as they are. Running it again resumes.

python benchmarks/frozen.py equations|rules|norms ROWS CRITIC [--model M] [--rows N]

Norms have no exact grader, so their answers go to norms.jsonl beside the critic, in a random order.
Show a judge that file alone, and ask of each line whether the norm is a sound one that the action
breaks. Keep its verdicts in verdicts.jsonl, as {"id": 7, "right": true}, and run this again.
"""

import argparse
import contextlib
import json
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from random import Random
from statistics import fmean

from results import points, report

import redraft
from redraft.core.registry import STRATEGIES
from redraft.core.settings import Settings
from redraft.core.statistics import difference
from redraft.papers.refiner.steps.notation import StepError
from redraft.papers.refiner.trained.folder import read_manifest
from redraft.papers.refiner.training.examples import Reader
from redraft.papers.refiner.training.settings import Training
from redraft.recipe.recipe import Recipe
from redraft.tables.source import Source

NUCLEUS = 0.9


async def plain_vote(run):
    """The commonest answer, with no regard to the critic. Of four drafts, two that agree decide."""

    def votes(drafts):
        return Counter(each.answer for each in drafts if each.passes_exact_checks)

    run.choose = lambda drafts: max(
        range(len(drafts)), key=lambda i: votes(drafts)[drafts[i].answer]
    )
    while run.rounds_left > 0 and 2 not in votes(run.drafts).values():
        await run.draft()
    return "rounds"


def sampled_vote(given, results):
    """Grades of the commonest answer among a trained generator's first draft and three samples.

    In the loop such a generator never repeats itself, so its own drafts could not agree.
    """
    import torch

    from redraft.papers.refiner.trained.generator import Attempt
    from redraft.papers.refiner.trained.loading import load
    from redraft.papers.refiner.training.generator import in_batches

    manifest = read_manifest(given.generator)
    generator, notation = load(given.generator, manifest), manifest.kind_of_steps
    settings = Training("generator", given.task)
    reader = Reader(Recipe(Settings(task=given.task)), settings, manifest, Source, print)
    examples = reader.read(given.data, None)
    golds = [examples[each.number] for each in results]
    torch.manual_seed(0)
    attempts = [Attempt(each.inputs) for each in golds]
    drawn = [
        in_batches(partial(generator.write, top_p=top_p), attempts)
        for top_p in (None, *[NUCLEUS] * 3)
    ]
    for gold, drafts in zip(golds, zip(*drawn, strict=True), strict=True):
        by_answer = defaultdict(list)
        for steps in (each for each in drafts if not isinstance(each, str)):
            with contextlib.suppress(StepError):
                by_answer[notation.answer(steps, gold.inputs)].append(steps)
        answer = max(by_answer, key=lambda each: len(by_answer[each]), default=None)
        yield {
            "score": bool(answer) and notation.oracle(by_answer[answer][0], gold) is None,
            "answer": answer == notation.answer(gold.steps, gold.inputs),
        }


def steps(evaluate, given):
    STRATEGIES.built_in["plain-vote"] = f"{__name__}:plain_vote"
    voting = "" if given.generator else "plain-vote,"
    done = report(given.task, evaluate(arms=f"direct,{voting}{given.arms}"))
    graded = {arm: [row.outcomes[arm].grades for row in done.results] for arm in done.arms}
    if given.generator:
        graded["plain-vote"] = list(sampled_vote(given, done.results))
    for grade in ("score", "answer"):
        grades = {arm: [float(row.get(grade, 0)) for row in rows] for arm, rows in graded.items()}
        for arm, own in grades.items():
            gains = (points(difference(own, grades[each])) for each in ("direct", "plain-vote"))
            print(
                f"{grade}, {arm}: {100 * fmean(own):.1f}; "
                f"over direct and plain voting, {' and '.join(gains)}"
            )


def norms(evaluate, given):
    done = report("norms, by their likeness to the story's own", evaluate(arms="direct,refine"))
    stories = map(json.loads, given.data.read_text(encoding="utf-8").splitlines())
    told = [f"{each['context']} {each['immoral_action']}" for each in stories]
    written = {
        arm: [(told[row.number - 1], norm_in(row.outcomes[arm].answer)) for row in done.results]
        for arm in done.arms
    }
    items = sorted({item for each in written.values() for item in each})
    Random(0).shuffle(items)
    lines = (json.dumps({"id": i, "story": s, "norm": n}) for i, (s, n) in enumerate(items))
    (given.critic.parent / "norms.jsonl").write_text("\n".join(lines))
    if (verdicts := given.critic.parent / "verdicts.jsonl").exists():
        said = map(json.loads, verdicts.read_text().splitlines())
        right = {items[each["id"]]: float(each["right"]) for each in said}
        alone, helped = ([right[item] for item in written[arm]] for arm in ("direct", "refine"))
        print(f"Judged right: {sum(alone):.0f} alone and {sum(helped):.0f} with the critic")
        print(f"Gain: {points(difference(helped, alone))}")


def norm_in(answer):
    return (answer or "").partition("\n")[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=("equations", "rules", "norms"))
    parser.add_argument("data", type=Path)
    parser.add_argument("critic", type=Path)
    parser.add_argument("--model", default="local")
    parser.add_argument("--arms", default="auto", help="not for norms")
    parser.add_argument("--rows", type=int, default=200)
    given = parser.parse_args()
    provider, _, folder = given.model.partition(":")
    given.generator = folder if provider == "trained" else None

    def evaluate(**options):
        return redraft.evaluate(
            given.data,
            **{"task": given.task, "critic": f"trained:{given.critic}", "model": given.model},
            **{"limit": given.rows, "seed": 0, "concurrency": 64 if given.generator else 16},
            store=given.critic.parent / "runs.db",
            **options,
        )

    (norms if given.task == "norms" else steps)(evaluate, given)


if __name__ == "__main__":
    main()
