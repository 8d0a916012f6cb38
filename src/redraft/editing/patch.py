"""A unified diff that `git apply` takes. It is bytes, as the files may be in any encoding."""

import re
from collections.abc import Iterator, Mapping

from redraft.formats.diffs import matches

_CONTEXT = 3
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_BYTES = "latin-1"  # one character for each byte


def unified_diff(changes: Mapping[str, tuple[bytes | None, bytes]]) -> bytes:
    parts: list[bytes] = []
    for name, (old, new) in changes.items():
        a, b = (f"{side}/{name}" for side in "ab")
        created = "new file mode 100644\n" * (old is None)
        tab = "\t" * (" " in name)
        before = "/dev/null" if old is None else a + tab
        parts.append(f"diff --git {a} {b}\n{created}--- {before}\n+++ {b}{tab}\n".encode())
        lines = (_LINE.findall(each.decode(_BYTES)) for each in (old or b"", new))
        parts += [each.encode(_BYTES) for each in _hunks(*lines)]
    return b"".join(parts)


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    hunks: list[list[tuple[int, int, int, int]]] = []  # of changes, each as its two ranges
    i = j = 0
    for a, b, size in [*matches(old, new), (len(old), len(new), 0)]:
        if (i, j) != (a, b):
            if not hunks or i - hunks[-1][-1][1] > 2 * _CONTEXT:
                hunks.append([])
            hunks[-1].append((i, a, j, b))
        i, j = a + size, b + size
    for hunk in hunks:
        lead, tail = min(hunk[0][0], _CONTEXT), min(len(old) - hunk[-1][1], _CONTEXT)
        done = hunk[0][0] - lead
        ranges = _range(done, hunk[-1][1] + tail), _range(hunk[0][2] - lead, hunk[-1][3] + tail)
        yield "@@ -{} +{} @@\n".format(*ranges)
        for i, a, j, b in hunk:
            yield from (
                *_marked(" ", old[done:i]),
                *_marked("-", old[i:a]),
                *_marked("+", new[j:b]),
            )
            done = a
        yield from _marked(" ", old[done : done + tail])


def _range(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _marked(mark: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield mark + line + ("" if line.endswith("\n") else "\n\\ No newline at end of file\n")
