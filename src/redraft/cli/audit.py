import sys
from pathlib import Path
from typing import Any

from redraft.cli import options as shared
from redraft.cli import terminal
from redraft.core.summary import plural, spending


@shared.command(short_help="Measure how often a critic is wrong.")
@shared.table_argument
@shared.option("--label", value="COLUMN", help="Whether each draft is right. [default: label]")
@shared.table_options
@shared.judging_options
def audit(table: Path, label: str | None, **options: Any) -> None:
    """Measure how often critics pass a wrong answer, or fail a right one.

    Each row has the task's inputs, a draft (in the column "draft", or --draft-column) and a label.

    \b
    Example:
      redraft audit replies.csv --draft-column reply --label ok --criterion "is polite"
    """
    from redraft.cli.progress import run_job
    from redraft.cli.rendering import print_table
    from redraft.evaluation.auditing import Auditor
    from redraft.recipe.recipe import Recipe

    recipe, reading = Recipe(shared.read_settings(options)), shared.read_row_settings(options)
    auditor = Auditor(table, recipe, reading, label, options["limit"], shared.source_at(options))
    result = run_job(len(auditor.data.rows), options, shared.open_store(options), auditor.run)

    if options["as_json"]:
        terminal.say_json(result.to_dict())
    else:
        header = ["Critic", "Passed a wrong one", "Failed a right one", "Abstained", "AUC"]
        rows = []
        for name, critic in result.critics.items():
            passed = _share(critic.passed_wrong, critic.wrong, critic.passed_wrong_interval)
            failed = _share(critic.failed_right, critic.right, critic.failed_right_interval)
            auc = "" if critic.auc is None else f"{critic.auc:.2f}"
            rows.append([name, passed, failed, str(critic.abstained), auc])
        print_table(terminal.console(stderr=False), header, rows)
    terminal.note("Brackets hold 95% intervals. An AUC of 0.5 is chance, and 1 is perfect.")
    terminal.note(f"{plural(result.rows, 'row')} · {spending(result.usage)}")
    for notice in result.notices:
        terminal.note(notice)
    for row, error in result.errors[:5]:
        terminal.note(f"Row {row}: {error}")
    if result.errors or result.skipped:
        terminal.note(
            f"Not judged: {len(result.errors)} with an error, {result.skipped} not reached."
        )
    sys.exit(terminal.EXIT_ERROR if result.errors else int(result.skipped > 0))


def _share(count: int, total: int, interval: tuple[float, float]) -> str:
    return f"{count}/{total} ({interval[0]:.0%} to {interval[1]:.0%})"
