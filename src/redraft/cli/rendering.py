"""How drafts and feedback look on a terminal, live or from the store."""

from collections.abc import Iterable
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from redraft.cli.terminal import printable
from redraft.core.feedback import Feedback
from redraft.formats.diffs import Change, mostly_rewritten, word_diff

STATUS_STYLES = {
    "passed": "green",
    "failed": "red",
    "error": "red",
    **dict.fromkeys(("unverified", "waiting", "skipped", "running", "interrupted"), "yellow"),
}
_NARROWEST_NAME = 8
_LONGEST_WRAPPED = 100_000
_MARKS = {
    "pass": ("✓", "green"),
    "fail": ("✗", "red"),
    "abstain": ("?", "yellow"),
    "pending": ("…", "yellow"),
}


@dataclass(frozen=True)
class _Indented:
    """Rich's own padding fills each line with spaces, which would be copied with the text."""

    text: Text
    depth: int

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in self.text.wrap(console, max(options.max_width - self.depth, 1)):
            line.pad_left(self.depth)
            line.rstrip()
            yield line


def indented(text: Text | str, depth: int = 2, style: str = "") -> RenderableType:
    return _Indented(Text(printable(text), style) if isinstance(text, str) else text, depth)


def print_table(console: Console, header: list[str], rows: list[list[str]]) -> None:
    """Where the figures would be cut in two, each row is printed as a list."""
    figures = sum(max(map(len, column)) + 2 for column in list(zip(header, *rows, strict=True))[1:])
    if figures + _NARROWEST_NAME > console.width:
        for name, *cells in rows:
            console.print(printable(name), style="bold")
            for label, cell in zip(header[1:], cells, strict=True):
                if cell:
                    console.print(indented(f"{label}: {cell}"))
        return
    table = Table(box=None, pad_edge=False)
    table.add_column(header[0], overflow="fold")
    for label in header[1:]:
        table.add_column(label, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console.print(table)


def change_cells(gain: float, interval: Iterable[float], fixed: int, broken: int) -> list[str]:
    """One arm against another, in points."""
    low, high = (100 * end for end in interval)
    return [f"{100 * gain:+.1f}", f"{low:+.1f} to {high:+.1f}", str(fixed), str(broken)]


def print_text(console: Console, index: int, text: str, previous: str | None) -> None:
    console.print(f"Draft {index + 1}", style="bold")
    _print_body(console, Text(printable(text)))
    if previous is None or previous == text:
        return
    changes = word_diff(previous, text)
    if mostly_rewritten(changes):
        console.print(indented("Changes: nearly all of it", style="dim"))
        return
    _print_body(console, Text.assemble(("Changes: ", "dim"), _marked(changes)))


def print_word_changes(console: Console, name: str, before: str, after: str) -> None:
    """Only the lines that differ."""
    console.print(printable(name), style="bold")
    changes: list[Change] = []
    for kind, part in word_diff(before, after):
        first, *rest = part.split("\n")
        if kind == "same" and rest:
            part = f"{first}\n{rest[-1]}" if changes else rest[-1]
        changes.append((kind, part))
    _print_body(console, _marked(changes))


def _marked(changes: list[Change]) -> Text:
    diff = Text()
    for kind, part in changes:
        words = printable(part.rstrip())
        # The brackets keep the diff readable without colour.
        marked = {"same": words, "removed": f"[-{words}-]", "added": f"{{+{words}+}}"}[kind]
        diff.append(marked * bool(words), {"same": "dim", "removed": "red", "added": "green"}[kind])
        diff.append(printable(part[len(part.rstrip()) :]))
    return diff


def _print_body(console: Console, text: Text) -> None:
    if len(text) <= _LONGEST_WRAPPED:
        console.print(indented(text))
    else:  # wrapping and colouring it would take many seconds
        console.file.write(f"{text.plain}\n")


def print_feedback(console: Console, feedback: Feedback) -> None:
    mark, style = _MARKS[feedback.verdict]
    line = Text(printable(f"{mark} {feedback.critic}"), style)
    if feedback.aspects:
        scores = ", ".join(f"{name} {score:.0%}" for name, score in feedback.aspects.items())
        line.append(printable(f" ({scores})"), "dim")
    console.print(indented(line))
    for finding in feedback.findings:
        console.print(indented(str(finding), 4))
