"""Rules about words, which see only prose: `excludes-word`, and `glossary`."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from redraft.core import limits
from redraft.core.critic import Case, Critic
from redraft.core.errors import InputError
from redraft.core.feedback import Feedback, Finding
from redraft.critics.exact import by_count, of_a_file
from redraft.critics.translation import Translation, by_message
from redraft.formats.links_and_code import anchor_of, linked_anchors
from redraft.formats.plain import plain
from redraft.formats.prose import prose
from redraft.formats.sections import is_long
from redraft.formats.spans import Span
from redraft.formats.terms import Terms, Use, key_of
from redraft.tasks.files import Snapshot
from redraft.tasks.task import as_text

_COLUMNS = ("use", "avoid", "source")
_ONE_SHEET = "Terms on its other sheets are not checked."
_MOST_STATED = 30  # in the first prompt; a finding names any other
MOST_PLACES = 1000
_SHORTEST_IN_A_COMPOUND = 5
_MAY_BE_MARKUP = re.compile(r"[`{<\[:]|    |\t")


def excludes_word(banned: str) -> Critic:
    terms = Terms([banned])

    def check(text: str, case: Case) -> Feedback:
        uses = terms.in_prose(text, case.name)[:MOST_PLACES]
        return verdict_on_bans(
            [banned_at(use.span, " ".join(use.words.split())) for use in uses], text
        )

    def has_failed(start: str) -> bool:
        """Of half a text with markup, it is not known what will prove to be prose."""
        return not _MAY_BE_MARKUP.search(start) and bool(terms.in_prose(start))

    return of_a_file(
        f'Do not use "{banned}".', check, has_failed=has_failed, judges_unfinished=True
    )


def banned_at(span: Span, words: str) -> Finding:
    message = f'It has "{words}". Replace it, or leave it out.'
    return Finding(kind="forbidden", span=span, message=message)


def verdict_on_bans(findings: list[Finding], text: str) -> Feedback:
    """Only in a long text do fewer uses rank higher."""
    return Feedback("fail", 0, findings) if findings and not is_long(text) else by_count(findings)


def glossary(file: Path, snapshot: Snapshot) -> Critic:
    if str(file) not in snapshot.texts:
        for suffix, column in zip(("", "#source"), _read(file, snapshot), strict=True):
            if column or not suffix:
                snapshot.texts[f"{file}{suffix}"] = json.dumps(column)
    avoided, sources = (
        {plain(k): plain(v) for k, v in json.loads(snapshot.texts.get(name, "{}")).items()}
        for name in (str(file), f"{file}#source")
    )
    instead = {key_of(term): used for term, used in avoided.items()}
    # A preferred term may hold an avoided one, or differ from it only in case.
    terms, untranslated = Terms(avoided, avoided.values()), _for_translations(sources)

    def check(text: str, case: Case) -> Feedback:
        findings = [
            _finding(use, used, text)
            for use in terms.in_prose(text, case.name)
            if (used := instead.get(key_of(use.words))) is not None
            if " ".join(use.words.split()) != used
        ]
        if sources:
            findings += by_message(plain(case.original or ""), text, case.name, untranslated)
        return by_count(findings)

    stated = [
        f'"{used}", not "{term}"' if used else f'never "{term}"' for term, used in avoided.items()
    ]
    stated = [*(f'"{used}" for "{term}"' for term, used in sources.items()), *stated]
    return of_a_file(
        f"Write {'; '.join(stated[:_MOST_STATED])}.",
        check,
        judges_unfinished=not sources,
        needs_original=bool(sources),
    )


def _finding(use: Use, used: str, text: str) -> Finding:
    if used.islower() and key_of(used) != key_of(use.words) and use.words[0].isupper():
        used = used[0].upper() + used[1:]
    words, (start, end) = " ".join(use.words.split()), use.span
    message = f'Write "{used}" in place of "{words}".' if used else f'Do not use "{words}".'
    # Markup inside the words, or a quotation mark inside a string, takes more than a swap.
    is_swap = text[start:end] == use.words and not re.search(r'["\\<&]', used)
    if "-" in (text[start - 1 : start], text[end : end + 1]):
        message, is_swap = f"{message} If it is a part of a name, mark that name as code.", False
    line = text[text.rfind("\n", 0, start) + 1 : end] + text[end : end + 200].partition("\n")[0]
    if f"#{(anchor := anchor_of(line))}" in text and anchor in linked_anchors(text):
        message, is_swap = f'{message} Links lead here, so put <a id="{anchor}"></a> above.', False
    fix = used if used and is_swap else None
    return Finding(kind="forbidden", span=use.span, message=message, fix=fix)


def _for_translations(sources: Mapping[str, str]) -> Callable[[Translation], Iterator[str]]:
    terms, wanted = Terms(sources), {key_of(term): used for term, used in sources.items()}

    def faults(pair: Translation) -> Iterator[str]:
        seen = key_of(" ".join(stretch.text for stretch in prose(pair.text, pair.file)))
        uses = terms.in_prose(pair.source, pair.file)
        for term in dict.fromkeys(key_of(use.words) for use in uses):
            forms = [key_of(form) for form in wanted.get(term, "").split(";") if form.strip()]
            if forms and not any(_has_form(seen, form) for form in forms):
                yield f'The original has "{term}", which is "{wanted[term]}" in the glossary.'

    return faults


def _has_form(text: str, form: str) -> bool:
    """It may take an ending, and unless it is short, be the end of a compound."""
    is_spaced = len(form) < _SHORTEST_IN_A_COMPOUND and form.isascii()
    return bool(re.search(r"(?<!\w)" * is_spaced + re.escape(form), text))


def _read(file: Path, snapshot: Snapshot) -> tuple[dict[str, str], dict[str, str]]:
    """The term to use for each avoided term, and for each term of the source language."""
    from redraft.tables.header import loosely, unnamed
    from redraft.tables.source import Source
    from redraft.tables.table import Table

    if file.is_file():
        limits.INPUT_BYTES.enforce(file.stat().st_size, str(file))
    guesses: list[str] = []
    table = Table(Source(file, _COLUMNS, notify=guesses.append, for_other_sheets=_ONE_SHEET))
    if snapshot.encoding and not (table.source.encoding or "utf").startswith("utf"):
        table = Table(Source(file, _COLUMNS, snapshot.encoding))
    else:
        snapshot.notices += guesses
    avoided, sources = dict[str, str](), dict[str, str]()
    named = {loosely(column): column for column in table.columns}
    if "use" not in named or not named.keys() & {"avoid", "source"}:
        raise InputError(
            f'{file} needs the columns "use" and "avoid", or "source" and "use" '
            f"(it has: {', '.join(table.columns)})."
        )
    for number in range(1, len(table.source.columns) + 1):
        if unnamed(number) in table.columns:
            raise InputError(
                f"Column {number} of {file} has no heading. Give it one, or if it holds terms, put "
                "them in one cell with ; between them."
            )
    for row in table:
        used, bad, source = (as_text(row.get(named.get(name, ""))).strip() for name in _COLUMNS)
        used = re.sub(r"\s*[\n\t]\s*", " ", used)  # a cell may be wrapped
        first = used.partition(";")[0].strip() if source else used
        avoided |= {term: first for term in _several(bad) if term != first}
        sources |= dict.fromkeys(_several(source) if used else (), used)
    if not (avoided or sources):
        raise InputError(f'{file} has no term in its column "avoid".')
    return avoided, sources


def _several(cell: str) -> list[str]:
    return [term for piece in re.split(r"[;|\n]|, ", cell) if (term := piece.strip())]
