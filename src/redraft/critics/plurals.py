"""Whether each plural of a message or a catalogue has the forms of its language."""

import contextlib
import functools
import gettext
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Any

from redraft.core.errors import InputError
from redraft.core.feedback import Finding
from redraft.critics.translation import MOST_FINDINGS, PLURAL_KEY, by_key, finding, unreadable
from redraft.formats import icu
from redraft.formats.catalogues import format_of, messages, plural_header


def plural_faults(
    text: str, original: str, name: str, language: str, *, is_certain: bool
) -> list[Finding]:
    """A language that is only inferred forbids no category."""
    form = format_of(text, name)
    if (found := messages(text, form) if form else ()) is None:
        return [unreadable(text, form or "")] * is_certain
    findings = []
    for message in found if form else [None]:
        value = message.value.text if message else text
        try:
            arguments = icu.Parsed(value).arguments if icu.HAS_ICU.search(value) else []
        except ValueError as error:
            findings += [finding(f"It is no valid ICU message: {error}.", message)] * is_certain
            continue
        for argument in (argument for argument in arguments if argument.kind in icu.PLURALS):
            faults = _category_faults(
                argument.branches, language, argument.kind, is_certain=is_certain
            )
            findings += [finding(f"{argument.name} {fault}", message) for fault in faults]
    in_po = []
    if any(message.sources[1:] for message in found):
        count, chosen = plural_header(text) or (_in_po(language).num_plurals, None)
        if chosen is not None and not _fits(chosen, language):
            findings.append(finding(f'Its header needs "Plural-Forms: {_in_po(language)}".'))
            count = _in_po(language).num_plurals
        in_po = [f"msgstr[{number}]" for number in range(count)]
    before = (form and messages(original, form)) or ()
    originals = by_key(before, found)
    for key, forms in by_key(found, before).items():
        ends = (PLURAL_KEY.search(str(entry.key[-1])) for entry in forms)
        suffixes = [end[0].lstrip("_") for end in ends if end]
        if suffixes[1:] or (suffixes and originals.get(key, [])[1:]):
            faults = _category_faults(suffixes, language, "plural", is_certain=False)
            findings += [finding(f"It {fault}", forms[-1]) for fault in faults]
        elif forms[0].sources[1:] and [entry.key[-1] for entry in forms] != in_po:
            findings.append(finding(f'"{language}" has {len(in_po)} plural forms.', forms[-1]))
    return findings[:MOST_FINDINGS]


def _category_faults(
    keys: Iterable[str], language: str, kind: str, *, is_certain: bool
) -> Iterator[str]:
    numbers, present = categories(language, is_ordinal=kind != "plural"), set(keys)
    exact = {int(key[1:]) for key in present if key[1:].isdigit()}
    needed = (c for c, members in numbers.items() if c == "other" or not members <= exact)
    lacking = [category for category in needed if category not in present]
    if lacking:
        yield f'lacks the plural forms that "{language}" needs: {", ".join(lacking)}.'
    if is_certain and (extra := present & set(icu.CATEGORIES) - numbers.keys()):
        yield f'has the form "{min(extra)}", which "{language}" never uses.'


@functools.cache
def categories(language: str, *, is_ordinal: bool = False) -> dict[str, set[int]]:
    """CLDR's, each with its numbers up to 1,000. Raises InputError."""
    from babel import Locale, UnknownLocaleError

    try:
        locale = Locale.parse(language.replace("-", "_"))
    except (ValueError, UnknownLocaleError):
        raise InputError(
            f'"{language}" is no language. Give a code, such as pl or pt-BR.'
        ) from None
    rule = locale.ordinal_form if is_ordinal else locale.plural_form
    known = (name for name in icu.CATEGORIES if name in rule.tags or name == "other")
    return {name: {number for number in range(1001) if rule(number) == name} for name in known}


def _in_po(language: str) -> Any:
    from babel.messages.plurals import get_plural

    return get_plural(language.replace("-", "_"))


def _fits(chosen: list[int], language: str) -> bool:
    """Whether a header's rule tells apart the numbers that both gettext and CLDR tell apart."""
    category = {n: name for name, numbers in categories(language).items() for n in numbers}
    usual = gettext.c2py(_in_po(language).plural_expr)
    kinds = {(form, usual(n), category[n]) for n, form in enumerate(chosen) if n}
    merges = (a[0] == b[0] and a[1] != b[1] and a[2] != b[2] for a in kinds for b in kinds)
    return bool(kinds) and not any(merges)


def language_of(text: str, name: str) -> str | None:
    """As a catalogue says it, or else its file's name or folder, as in pl.json or pl/app.json."""
    if not format_of(text, name):
        return None
    path = PurePath(name)
    stated = re.findall(r'"@@locale"\s*:\s*"([\w-]+)"|"Language: ([\w-]+)\\n"', text[:4000])
    named = (path.stem, re.split(r"[._]", path.stem)[-1], path.parent.name)
    codes = (part for part in named if re.fullmatch(r"[a-z]{2}([-_]\w+)?", part))
    for code in (*map("".join, stated), *codes):
        with contextlib.suppress(InputError):
            categories(code)
            return code
    return None
