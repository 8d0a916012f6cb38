"""A unified diff that `git apply` takes. It is bytes, as the files may be in any encoding."""

import difflib
import re
from collections.abc import Iterator, Mapping

from redraft.formats.diffs import matches

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_BYTES = "latin-1"  # one character for each byte


def unified_diff(changes: Mapping[str, tuple[bytes | None, bytes]]) -> bytes:
    parts: list[bytes] = []
    for name, (old, new) in changes.items():
        a, b = (_quoted(f"{side}/{name}") for side in "ab")
        created = "new file mode 100644\n" * (old is None)
        tab = "\t" * (" " in name)
        before = "/dev/null" if old is None else a + tab
        parts.append(f"diff --git {a} {b}\n{created}--- {before}\n+++ {b}{tab}\n".encode())
        lines = (_LINE.findall(side.decode(_BYTES)) for side in (old or b"", new))
        parts += [hunk.encode(_BYTES) for hunk in _hunks(*lines)]
    return b"".join(parts)


def _quoted(path: str) -> str:
    """As git writes a name with a tab, a quotation mark or the like."""
    escaped = re.sub(r'[\0-\x1f"\\\x7f]', lambda found: f"\\{ord(found[0]):03o}", path)
    return path if escaped == path else f'"{escaped}"'


class _Matcher(difflib.SequenceMatcher[str]):
    """difflib groups changes into hunks, but its own matching can take minutes."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self.matching_blocks = [*matches(old, new), (len(old), len(new), 0)]


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    for hunk in _Matcher(old, new).get_grouped_opcodes():
        (_, i, _, j, _), (_, _, a, _, b) = hunk[0], hunk[-1]
        yield f"@@ -{_range(i, a)} +{_range(j, b)} @@\n"
        for kind, i, a, j, b in hunk:
            yield from _marked(" " if kind == "equal" else "-", old[i:a])
            yield from _marked("+", [] if kind == "equal" else new[j:b])


def _range(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _marked(mark: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield mark + line + ("" if line.endswith("\n") else "\n\\ No newline at end of file\n")
