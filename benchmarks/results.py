"""Runs the strategies on the test rows of each task, on any model. Running it again resumes.

python benchmarks/results.py DATA [--model M] [--out FOLDER] [--only NAME ...] [--arms A,B]
"""

import argparse
from collections import defaultdict
from pathlib import Path

import blind

import redraft
from redraft.core.statistics import difference

TARGETS = {"concepts": "commongen_hard", "instructions": "ifeval", "code": "mbpp", "math": "gsm8k"}
OTHERS = {
    "acronym": "acronyms",
    "dialogue": "fed",
    "summary": "scitldr",
    "sentiment": "yelp",
    "code-readability": "pie",
    "code-speed": "pie",
}
# The graders of REFINER's tasks read a form that `bare` is not told, so they would give it 0.
AGAINST_BARE = {
    "sql": ("spider", {}),
    "equations": ("svamp", {"grader": "number", "gold": "Answer"}),
    "rules": ("snlr", {}),
    "norms": ("moral_stories", {}),
}
BY_PREFERENCE = ("acronym", "dialogue", "sentiment", "code-speed", "rules", "norms")
ESCALATED = {"escalation-code": "code", "escalation-instructions": "instructions"}
SMALLER_CRITICS = {"360M": "local:HuggingFaceTB/SmolLM2-360M-Instruct", "1.7B": "local:small"}
BARE_SUMS = {"map": {"prompt": "question"}, "gold": "answer", "grader": "number"}
# Each is a folder of data, an arm and its options.
BY_CRITIC_SIZE = {
    "perspectives": ("gsm8k", "refine", {**BARE_SUMS, "critic": "perspectives"}),
    "perspectives-of-small": (
        "gsm8k",
        "refine",
        {**BARE_SUMS, "critic": "perspectives", "model": "local:small"},
    ),
    "self-code": ("mbpp", "self", {"task": "code"}),
    "self-instructions": ("ifeval", "self", {"task": "instructions"}),
    "refine-dialogue": ("fed", "refine", {"task": "dialogue"}),
    "refine-sentiment": ("yelp", "refine", {"task": "sentiment"}),
}
COLOURS = {"direct": "#888888", "resample": "#E69F00", "refine": "#56B4E9", "auto": "#009E73"}


def is_answered(answer):
    """Stands in for a preference, which a blind judge gives afterwards. See blind.py."""
    return bool(answer.strip())


def points(gain):
    low, high = gain.interval
    return f"{100 * gain.gain:+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"


def grader_for(task):
    return {"grader": is_answered} if task in BY_PREFERENCE else {}


def report(name, evaluation, *, is_scored=True):
    print(f"\n{name}: {evaluation.rows} rows, {len(evaluation.errors)} errors", flush=True)
    for arm, figures in evaluation.arms.items():
        measures = ", ".join(f"{what} {value:.3g}" for what, value in figures.measures.items())
        score = (
            f"{100 * figures.score:.1f} | {points(figures)} | {figures.fixed} | {figures.broken}"
            if is_scored
            else "for the blind judge"
        )
        print(f"| {arm} | {score} | {figures.tokens_per_row:,.0f} | {measures}", flush=True)
    return evaluation


def scores(evaluation, arm):
    if arm == "one draft":
        unrefined = [each for each in ("direct", "bare") if each in evaluation.arms]
        arm = max(unrefined, key=lambda each: evaluation.arms[each].score)
    return [row.outcomes[arm].score for row in evaluation.results]


def compare_auto(evaluations, others):
    print(f"\nauto, in points, over: {', '.join(others)}")
    groups = {name: [each] for name, each in evaluations.items()}
    for name, group in {**groups, "pooled": evaluations.values()}.items():
        own, *theirs = ([s for e in group for s in scores(e, arm)] for arm in ("auto", *others))
        print(f"| {name} | " + " | ".join(points(difference(own, each)) for each in theirs) + " |")


def plot(evaluations, path):
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 2.7), layout="constrained")
    panels = figure.subplots(1, len(evaluations), sharex=True, squeeze=False)[0]
    for axes, (name, evaluation) in zip(panels, evaluations.items(), strict=True):
        for (arm, colour), marker in zip(COLOURS.items(), "osD^", strict=True):
            if figures := evaluation.arms.get(arm):
                percents = [100 * score for score in figures.score_by_round]
                style = {"color": colour, "marker": marker, "markersize": 4}
                axes.plot(figures.tokens_by_round, percents, label=arm, **style)
        axes.set(title=name, xlabel="tokens a row", xlim=(0, 1250))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("score after each round, %")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right", frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "redraft"}):
        figure.savefig(path, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))


def strategies(run, tasks, arms, out):
    done = {
        task: run(task, TARGETS[task], task=task, arms=arms, budget_tokens=1200, rounds=7)
        for task in tasks
    }
    if done and "auto" in arms:
        compare_auto(
            done, ["one draft", *(each for each in arms if each in ("resample", "refine"))]
        )
        plot(done, out / "score-against-tokens.svg")
        for task in filter(done.get, ("concepts", "instructions")):
            blind.write_pairs(done[task], "auto", out, task)


def critic_sizes(run, name, model, out):
    """One round under each critic, and under the oracle, which is never wrong but gives no hint."""
    folder, arm, options = BY_CRITIC_SIZE[name]
    by_preference = options.get("task") in BY_PREFERENCE
    options = {**options, "rounds": 1, **grader_for(options.get("task"))}
    for size, critic in {**SMALLER_CRITICS, "full": model}.items():
        arms = [arm, "oracle"] if critic == model and not by_preference else [arm]
        evaluation = run(f"{name}-{size}", folder, arms=arms, critic_model=critic, **options)
        revised = defaultdict(list)
        for row in evaluation.results:
            revised[row.outcomes["direct"].score].append(len(row.outcomes[arm].by_round) > 1)
        for score, rows in sorted(revised.items()):
            print(f"Of {len(rows)} first drafts that score {score:g}, {sum(rows)} are revised")
        if by_preference:
            blind.write_pairs(evaluation, arm, out, f"{name}-{size}")


def against_bare(run, task, out):
    """The task as it comes, with its own strategy and rounds."""
    folder, options = AGAINST_BARE[task]
    arm = "auto" if task == "sql" else "refine"
    arms = {"arms": ("bare", "direct", arm), "baseline": "bare"}
    evaluation = run(task, folder, task=task, **arms, **options, **grader_for(task))
    if task in BY_PREFERENCE:
        blind.write_pairs(evaluation, arm, out, f"{task}-bare", baseline="bare")
    else:
        gain = difference(scores(evaluation, arm), scores(evaluation, "direct"))
        print(f"{arm} over direct: {points(gain)}")


def escalation(run, task, model):
    common = {"task": task, "arms": "auto", "baseline": "auto", "rounds": 1}
    alone = run(f"{task}-alone", TARGETS[task], **common)
    ladder = run(f"{task}-ladder", TARGETS[task], model="local:small", escalate_to=model, **common)
    print("ladder over alone:", points(difference(scores(ladder, "auto"), scores(alone, "auto"))))
    print(ladder.to_dict()["arms"]["auto"]["models"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="local")
    parser.add_argument("--base-url")
    parser.add_argument("--out", type=Path, default=Path("build/results"))
    parser.add_argument("--store", help="The default is runs.db in the output folder.")
    parser.add_argument("--rows", type=int, default=60)
    parser.add_argument("--concurrency", type=int, default=16)
    parser.add_argument("--arms", default="direct,bare,resample,refine,auto")
    parts = [*TARGETS, *BY_CRITIC_SIZE, *ESCALATED, *OTHERS, *AGAINST_BARE]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)

    def run(name, folder, **options):
        evaluation = redraft.evaluate(
            given.data / folder / "test.jsonl",
            **{"limit": given.rows, "model": given.model, "base_url": given.base_url, **options},
            seed=0,
            concurrency=given.concurrency,
            store=given.store or given.out / "runs.db",
            report=given.out / f"{name}.html",
        )
        return report(name, evaluation, is_scored=options.get("grader") is not is_answered)

    def wanted(names):
        return [name for name in names if name in given.only]

    strategies(run, wanted(TARGETS), given.arms.split(","), given.out)
    for name in wanted(BY_CRITIC_SIZE):
        critic_sizes(run, name, given.model, given.out)
    for name in wanted(ESCALATED):
        escalation(run, ESCALATED[name], given.model)
    for task in wanted(OTHERS):
        arms = ("direct", "bare", "self", "auto")
        evaluation = run(task, OTHERS[task], task=task, arms=arms, rounds=1, **grader_for(task))
        for arm in ("self", "auto"):
            blind.write_pairs(evaluation, arm, given.out, f"{task}-{arm}")
        blind.write_pairs(evaluation, "auto", given.out, f"{task}-bare", baseline="bare")
    for task in wanted(AGAINST_BARE):
        against_bare(run, task, given.out)


if __name__ == "__main__":
    main()
