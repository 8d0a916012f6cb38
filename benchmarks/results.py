"""Measures what docs/results.md says of the strategies, on any model. Running it again resumes.

python benchmarks/results.py DATA [--model M] [--out FOLDER] [--only NAME ...]
"""

import argparse
from pathlib import Path
from statistics import fmean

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
BY_PREFERENCE = ("acronym", "dialogue", "sentiment", "code-speed")
COLOURS = {"direct": "#888888", "resample": "#E69F00", "refine": "#56B4E9", "auto": "#009E73"}


def points(gain):
    low, high = gain.interval
    return f"{100 * gain.gain:+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"


def report(name, evaluation):
    print(f"\n{name}: {evaluation.rows} rows, {len(evaluation.errors)} errors", flush=True)
    for arm, figures in evaluation.arms.items():
        measures = ", ".join(f"{what} {value:.3g}" for what, value in figures.measures.items())
        print(
            f"| {arm} | {100 * figures.score:.1f} | {points(figures)} | {figures.fixed} | "
            f"{figures.broken} | {figures.tokens_per_row:,.0f} | {measures}",
            flush=True,
        )
    return evaluation


def scores(evaluations, arm):
    return [row.outcomes[arm].score for each in evaluations for row in each.results]


def compare_auto(evaluations):
    print("\nauto over each arm, in points:")
    groups = {name: [each] for name, each in evaluations.items()}
    for name, group in {**groups, "pooled": evaluations.values()}.items():
        others = ("direct", "resample", "refine")
        gains = (difference(scores(group, "auto"), scores(group, other)) for other in others)
        print(f"| {name} | " + " | ".join(map(points, gains)) + " |")


def plot(evaluations, path):
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 2.7), layout="constrained")
    panels = figure.subplots(1, len(evaluations), sharex=True, squeeze=False)[0]
    for axes, (name, evaluation) in zip(panels, evaluations.items(), strict=True):
        for (arm, figures), marker in zip(evaluation.arms.items(), "osD^", strict=True):
            percents = [100 * score for score in figures.score_by_round]
            style = {"color": COLOURS[arm], "marker": marker, "markersize": 4}
            axes.plot(figures.tokens_by_round, percents, label=arm, **style)
        axes.set(title=name, xlabel="tokens a row", xlim=(0, 1250))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("score after each round, %")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right", frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "redraft"}):
        figure.savefig(path, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="local")
    parser.add_argument("--base-url")
    parser.add_argument("--out", type=Path, default=Path("build/results"))
    parser.add_argument("--store", help="The default is runs.db in the output folder.")
    parser.add_argument("--rows", type=int, default=60, help="The other six tasks take a quarter.")
    parser.add_argument("--only", nargs="+", choices=[*TARGETS, *OTHERS, "perspectives"])
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)

    def run(name, folder, **options):
        evaluation = redraft.evaluate(
            given.data / folder / "test.jsonl",
            **{"limit": given.rows, "model": given.model, "base_url": given.base_url, **options},
            **{"seed": 0, "concurrency": 16, "store": given.store or given.out / "runs.db"},
            report=given.out / f"{name}.html",
        )
        return report(name, evaluation)

    def wanted(names):
        return [name for name in names if name in (given.only or names)]

    targets = {
        task: run(task, TARGETS[task], task=task, budget_tokens=1200, rounds=7)
        for task in wanted(TARGETS)
    }
    if targets:
        compare_auto(targets)
        plot(targets, given.out / "score-against-tokens.svg")

    brief = {"rounds": 1, "max_output_tokens": 400}
    for name in wanted(["perspectives"]):
        columns = {"map": {"prompt": "question"}, "gold": "answer"}
        evaluation = run(name, "gsm8k", arms="direct,refine", critic=name, **columns, **brief)
        arm, right = evaluation.arms["refine"], fmean(scores([evaluation], "direct"))
        print(f"errors removed: {arm.fixed} of {(1 - right) * evaluation.rows:.0f}")
        print(f"right answers broken: {arm.broken} of {right * evaluation.rows:.0f}")

    for task in wanted(OTHERS):
        judge = {"judge_model": given.model} if task in BY_PREFERENCE else {}
        run(
            task,
            OTHERS[task],
            task=task,
            arms="direct,self",
            limit=given.rows // 4,
            **judge,
            **brief,
        )


if __name__ == "__main__":
    main()
