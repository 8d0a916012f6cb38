from redraft.cli import options as shared
from redraft.cli import terminal
from redraft.core.summary import dollars, plural, seconds_in


@shared.command(short_help="Sum up what the stored runs came to.")
@shared.option("--since", value="AGE", help="Only the runs of the last 7d, 12h or 2w.")
@shared.store_option
@shared.json_option
def report(since: str | None, store: str | None, as_json: bool) -> None:
    """How many first drafts passed, what was repaired or withheld and why, and what that cost.

    \b
    Examples:
      redraft report --since 7d
      redraft report --json
    """
    from redraft.cli.rendering import print_table
    from redraft.store.report import OUTCOMES, report_on

    seconds = None if since is None else seconds_in(since, "--since")
    found = report_on(shared.existing_store(store), seconds)
    if as_json:
        terminal.say_json(found.to_dict())
        return
    runs, by_outcome = found.outcomes.total(), found.by_outcome
    counts = {name: found.outcomes[name] for name in OUTCOMES if found.outcomes[name]}
    critics = found.findings | by_outcome["withheld"]
    tables: dict[tuple[str, ...], list[tuple[object, ...]]] = {
        ("outcome", "runs", "share"): [(name, n, f"{n / runs:.0%}") for name, n in counts.items()],
        ("critic", "found a fault", "repaired", "withheld"): [
            (name, found.findings[name], by_outcome["repaired"][name], by_outcome["withheld"][name])
            for name, _ in critics.most_common()
        ],
        ("spent on", "tokens", "cost"): [
            (name, f"{tokens:,}", dollars(None if found.cost_usd is None else found.dollars[name]))
            for name, tokens in found.tokens.most_common()
        ],
    }
    console = terminal.console(stderr=False)
    console.print(f"{plural(runs, 'run')} · {found.passed} passed")
    for header, rows in tables.items():
        if rows:
            console.print()
            print_table(console, list(header), [list(map(str, row)) for row in rows])
    if found.unpriced_calls:
        console.print(f"\nNo price is known for {plural(found.unpriced_calls, 'call')}.")
