from collections import Counter

import click

from redraft.cli import options as shared
from redraft.cli import terminal
from redraft.core.summary import plural


@shared.command(short_help="Print stored runs, or training data, as JSON Lines.")
@shared.option(
    "--format",
    "form",
    value="NAME",
    type=click.Choice(["runs", "sft", "dpo"]),
    default="runs",
    help="runs, or sft or dpo for training. [default: runs]",
)
@shared.option("--job", value="ID", help="Only this job's runs: its title, or how its id begins.")
@shared.option(
    "--basis",
    value="BASIS",
    type=click.Choice(["exact", "opinion", "person"]),
    multiple=True,
    help="Only runs whose status rests on this: exact, opinion or person. It repeats.",
)
@shared.store_option
def export(form: str, job: str | None, basis: tuple[str, ...], store: str | None) -> None:
    """Print every stored run as JSON Lines, with its inputs and calls, or as training data.

    sft gives each passed run's prompt and answer. dpo gives a failed draft beside the passed one
    that it led to. TRL reads both as they are.

    \b
    Examples:
      redraft export > runs.jsonl
      redraft export --format dpo --basis exact > pairs.jsonl
    """
    from redraft.learning.training_data import TrainingData, UnsuitableError
    from redraft.store.jobs import jobs_named

    opened = shared.existing_store(store)
    jobs = None if job is None else jobs_named(opened, job)
    data, left_out = TrainingData(opened), Counter[str]()
    line_for = {
        "runs": lambda run: {**run.to_dict(), "calls": opened.calls(run.id)},
        "sft": data.sft,
        "dpo": data.dpo,
    }[form]
    for run in opened.all():
        has_basis = not basis or (run.result and run.result.basis in basis)
        if not has_basis or (jobs and run.job not in jobs):
            continue
        try:
            if line := line_for(run):
                terminal.say_json(line)
        except UnsuitableError as why:
            left_out[str(why)] += 1
    for reason, count in left_out.items():
        terminal.note(f"Left out {plural(count, 'run')}: {reason}.")
