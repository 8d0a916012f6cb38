import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from redraft.cli import options as shared
from redraft.cli import terminal

_ENCODER = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
_THE_STORE = Path("the store")
_FOR_DEV = {"dev": 0.15, "train": 0.85}
_ONLY_FOR_STEPS = ("task", "gold", "extra", "generator", "corrupt_with")
_both = functools.partial(shared.option, section="Training")
_critic = functools.partial(shared.option, section="For a critic")
_generator = functools.partial(shared.option, section="For a generator")


@shared.command()
@click.argument("role", metavar="critic|generator", type=click.Choice(["critic", "generator"]))
@click.argument("table", metavar="IN", required=False, type=shared.FILE)
@shared.target_option("DIR", "The folder for the model.")
@shared.option(
    "--task", value="NAME_OR_FILE", help="equations, rules, norms, or a task of your own."
)
@shared.option("--gold", value="COLUMN", help="The right steps, one a line. [default: steps]")
@shared.option("--dev", value="FILE", type=shared.FILE, help="Dev rows. [default: a tenth of IN]")
@_critic("--draft-column", value="COLUMN", help="Learn from labels: the answers that they are for.")
@shared.label_options
@shared.store_option
@shared.reading_options
@shared.encoding_option
@_both("--extra", value="N", help="Add this many problems made by rule.")
@_both(
    "--base",
    value="MODEL",
    help="The model to start from. [default: google/flan-t5-small; for labels, DeBERTa-v3]",
)
@_both("--epochs", value="N", help="Passes over the rows. [default: 3]")
@_both("--batch-size", value="N", help="Problems a step. [default: 16]")
@_both(
    "--learning-rate",
    value="X",
    help="The peak rate. [default: 0.0004; 0.00006 for an encoder; 0.001 with --lora]",
)
@_both("--lora", help="Train low-rank adapters, in place of all weights.")
@_both("--seed", value="N", help="Makes training repeatable. [default: 0]")
@_critic(
    "--generator",
    value="DIR",
    help="Learn from this generator's mistakes, and set the threshold on its drafts.",
)
@_critic(
    "--mistakes",
    value="N",
    help="Problems on which to sample the generator. [default: 1000]",
)
@_critic(
    "--corrupt-with",
    value="MODEL",
    help="Also learn from mistakes that this chat model writes.",
)
@_critic("--corruptions", value="N", help="How many to ask it for. [default: 200]")
@_critic("--base-url", value="URL", help="Another server for that model.")
@_generator("--turns", value="N", help="Turns of feedback on each row. [default: 3]")
@_generator("--warmup-epochs", value="N", help="First passes, with no feedback. [default: 1]")
@_generator("--warmup-share", value="X", help="The share of rows in them. [default: 0.1]")
@shared.option("--fresh", help="Start over, and use no checkpoint.")
@shared.json_option
def train(table: Path | None, output: Path, **options: Any) -> None:
    """Train a REFINER critic or generator. Running it again resumes.

    IN is a table of problems, each with its right steps. For a critic it may hold labelled answers.

    \b
    Examples:
      redraft train generator problems.csv --task equations -o generator
      redraft train critic problems.csv --task equations --generator generator -o critic
      redraft train critic worked.csv --map prompt=question --gold solution -o critic
      redraft train critic labels.csv --draft-column reply --label ok -o critic
    """
    from redraft.jobs.rows import take
    from redraft.papers.refiner.training.job import TrainingJob
    from redraft.papers.refiner.training.output import Output
    from redraft.papers.refiner.training.settings import Training

    options["map"] = shared.pairs("--map", options["map"])
    if bool(table) == options["from_store"]:
        raise click.UsageError("Give a table as IN, or else --from-store.")
    has_labels = any(options[name] for name in ("draft_column", "label", "from_store"))
    labels = _reader_of_labels(dict(options)) if has_labels else None
    options["base"] = options["base"] or (_ENCODER if labels else None)
    settings, source_at = take(Training, options), shared.source_at(options)
    job = TrainingJob(
        table or _THE_STORE,
        options["dev"],
        Output(output),
        settings,
        source_at,
        terminal.note,
        labels,
    )
    try:
        manifest = job.run(fresh=options["fresh"])
    except KeyboardInterrupt:
        terminal.note("\nStopped. Run the same command to go on from the last checkpoint.")
        raise
    scores = manifest.training["scores"]
    if options["as_json"]:
        terminal.say_json({name: manifest.training[name] for name in ("data", "epochs", "scores")})
    terminal.note("On dev: " + " · ".join(f"{name} {value:.3g}" for name, value in scores.items()))
    if manifest.has_learnt_little:
        extra = "" if labels else "--extra, "
        terminal.note(
            f"It has learnt little. Try more rows, {extra}more --epochs or another --base."
        )
    flag = "--critic" if manifest.role == "critic" else "--model"
    task = f"--task {settings.task} " if settings.task else ""
    terminal.note(f"Use it with: {task}{flag} trained:{output}")


def _reader_of_labels(options: dict[str, Any]) -> Callable[[Path, Any], dict[int, Any]]:
    from redraft.jobs.rows import RowSettings
    from redraft.learning.labels import LabelSource, dealt
    from redraft.papers.refiner.steps.notation import WorkedExample

    if options["role"] != "critic" or any(map(options.get, _ONLY_FOR_STEPS)):
        raise click.UsageError("Labels train a critic, with no --task and no option for steps.")

    def read(path: Path, recipe: Any) -> dict[int, Any]:
        labels = shared.existing_store(options["store"]) if path is _THE_STORE else path
        reading = RowSettings(options["map"], draft_column=options["draft_column"])
        source_at, limit = shared.source_at(options), options["limit"]
        _, rows, notices = LabelSource(
            labels, reading, source_at, options["label"], None, limit
        ).read(recipe)
        for line in notices:
            terminal.note(line)
        return {
            row.number: WorkedExample(
                {"prompt": row.plan.question, "is_good": row.is_good, "is_for_dev": name == "dev"},
                (row.draft.strip(),),
            )
            for name, hand in dealt(rows, _FOR_DEV).items()
            for row in hand
        }

    return read
