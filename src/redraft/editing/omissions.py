"""Asked for a whole file of code, a model often writes only the part that it changed."""

from collections.abc import Sequence

from redraft.formats.diffs import matches

_FEWEST_LINES = 3


def with_omitted_blocks(old: str, new: str) -> str:
    """Puts back the unindented blocks of `old` that are gone, with nothing in their place."""
    before, after = old.split("\n"), new.split("\n")
    had, has = ([n for n, line in enumerate(each) if line.strip()] for each in (before, after))
    runs = matches([before[n].rstrip() for n in had], [after[n].rstrip() for n in has])
    restored: list[tuple[int, list[str]]] = []
    i = j = 0
    for a, b, size in [*runs, (len(had), len(has), 0)]:
        starts = [k for k in range(i, a) if _opens_block(before, had[k])]
        is_whole = a == len(had) or _opens_block(before, had[a])
        is_replaced = any(not after[n][0].isspace() for n in has[j:b])
        if starts and a - starts[0] >= _FEWEST_LINES and is_whole and not is_replaced:
            first = starts[0]
            if b:  # with the blank lines before it
                span = had[first - 1] + 1 if first else 0, had[a - 1] + 1
            else:
                span = had[first], had[a] if a < len(had) else len(before)
            restored.append((has[b - 1] + 1 if b else min(has, default=0), before[slice(*span)]))
        i, j = a + size, b + size
    for at, lines in reversed(restored):
        after[at:at] = lines
    return "\n".join(after)


def _opens_block(lines: Sequence[str], number: int) -> bool:
    return not lines[number][0].isspace() and not (number and lines[number - 1].strip())
