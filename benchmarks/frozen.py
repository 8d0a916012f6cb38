"""Whether a trained critic helps a model that it was not trained with. Running it again resumes.

python benchmarks/frozen.py equations|norms ROWS CRITIC [--model M] [--rows N]

Norms have no exact grader, so their answers go to norms.jsonl beside the critic, in a random order.
Show a judge that file alone, and ask of each line whether the norm is a sound one that the action
breaks. Keep its verdicts in verdicts.jsonl, as {"id": 7, "right": true}, and run this again.
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from random import Random

from results import points, report

import redraft
from redraft.core.registry import STRATEGIES
from redraft.core.statistics import difference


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


def equations(evaluate, given):
    STRATEGIES.built_in["plain-vote"] = f"{__name__}:plain_vote"
    done = report("equations", evaluate(arms=f"direct,plain-vote,{given.arms}"))
    for grade in ("score", "answer"):
        grades = {
            arm: [float(row.outcomes[arm].grades.get(grade, 0)) for row in done.results]
            for arm in done.arms
        }
        for arm, own in grades.items():
            gains = (points(difference(own, grades[each])) for each in ("direct", "plain-vote"))
            print(f"{grade}, {arm}: over direct and plain voting, {' and '.join(gains)}")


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
    parser.add_argument("task", choices=("equations", "norms"))
    parser.add_argument("data", type=Path)
    parser.add_argument("critic", type=Path)
    parser.add_argument("--model", default="local")
    parser.add_argument("--arms", default="auto", help="for equations")
    parser.add_argument("--rows", type=int, default=200)
    given = parser.parse_args()

    def evaluate(**options):
        return redraft.evaluate(
            given.data,
            **{"task": given.task, "critic": f"trained:{given.critic}", "model": given.model},
            **{"limit": given.rows, "seed": 0, "concurrency": 16},
            store=given.critic.parent / "runs.db",
            **options,
        )

    {"equations": equations, "norms": norms}[given.task](evaluate, given)


if __name__ == "__main__":
    main()
