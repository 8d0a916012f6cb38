"""`glossary`: no term that a table says to avoid occurs."""

import json
import re
from pathlib import Path

from redraft.core import limits
from redraft.core.critic import Critic
from redraft.core.errors import InputError
from redraft.core.feedback import PASS, Feedback, Finding
from redraft.critics.exact import exact
from redraft.formats.plain import plain
from redraft.tasks.files import Snapshot
from redraft.tasks.task import as_text

_COLUMNS = ("use", "avoid")
_SPACED_LETTER = r"[^\W_\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]"
_MOST_STATED = 30  # in the first prompt; a finding names any other


def glossary(file: Path, snapshot: Snapshot) -> Critic:
    if str(file) not in snapshot.texts:
        snapshot.texts[str(file)] = json.dumps(_read(file))
    terms: dict[str, str] = {
        plain(k): plain(v) for k, v in json.loads(snapshot.texts[str(file)]).items()
    }
    instead = {_key(avoided): used for avoided, used in terms.items()}
    # A preferred term may hold an avoided one, or differ from it only in case.
    ways = {
        used: f"(?-i:{_spelled(used)})" if _key(used) in instead else _spelled(used)
        for used in terms.values()
        if used
    }
    ways |= {avoided: _spelled(avoided) for avoided in terms}
    longest_first = "|".join(ways[each] for each in sorted(ways, key=len, reverse=True))
    pattern = re.compile(longest_first, re.IGNORECASE)

    def check(text: str) -> Feedback:
        findings = [
            _finding(found, used)
            for found in pattern.finditer(text)
            if (used := instead.get(_key(found[0]))) is not None and found[0] != used
        ]
        return Feedback("fail", 1 / (1 + len(findings)), findings) if findings else PASS

    stated = (
        f'"{used}", not "{avoided}"' if used else f'never "{avoided}"'
        for avoided, used in list(terms.items())[:_MOST_STATED]
    )
    return exact(f"Write {'; '.join(stated)}.", check).with_traits(judges_unfinished=True)


def _finding(found: re.Match[str], used: str) -> Finding:
    if used.islower() and _key(used) != _key(found[0]) and found[0][0].isupper():
        used = used[0].upper() + used[1:]
    message = f'Write "{used}" in place of "{found[0]}".' if used else f'Do not use "{found[0]}".'
    return Finding(kind="forbidden", span=found.span(), message=message, fix=used or None)


def _key(term: str) -> str:
    return " ".join(term.lower().replace("’", "'").split())


def _spelled(term: str) -> str:
    """As a whole word, also where a line ends inside it."""
    words = r"\s+".join(re.sub("['’]", "['’]", re.escape(word)) for word in term.split())
    before = f"(?<!{_SPACED_LETTER})" if re.match(_SPACED_LETTER, term[0]) else ""
    after = f"(?!{_SPACED_LETTER})" if re.match(_SPACED_LETTER, term[-1]) else ""
    return before + words + after


def _read(file: Path) -> dict[str, str]:
    """Each avoided term, and the one to use."""
    from redraft.tables.header import loosely
    from redraft.tables.source import Source
    from redraft.tables.table import Table

    if file.is_file():
        limits.INPUT_BYTES.enforce(file.stat().st_size, str(file))
    table, terms = Table(Source(file, _COLUMNS)), dict[str, str]()
    named = {loosely(column): column for column in table.columns}
    if not set(_COLUMNS) <= named.keys():
        raise InputError(
            f'{file} needs the columns "use" and "avoid" (it has: {", ".join(table.columns)}).'
        )
    for row in table:
        used, avoided = (as_text(row.get(named[name])).strip() for name in _COLUMNS)
        terms |= {
            term: used
            for each in re.split(r"[;|\n]|, ", avoided)
            if (term := each.strip()) and term != used
        }
    if not terms:
        raise InputError(f'{file} has no term in its column "avoid".')
    return terms
