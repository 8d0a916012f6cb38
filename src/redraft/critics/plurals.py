"""Whether each plural of a message or a catalogue has the forms of its language."""

import contextlib
import functools
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from redraft.core.errors import InputError
from redraft.core.feedback import Finding
from redraft.critics.translation import MOST_FINDINGS, PLURAL_KEY, by_key, finding, unreadable
from redraft.formats import icu
from redraft.formats.catalogues import format_of, messages


def plural_faults(text: str, name: str, language: str, *, is_certain: bool) -> list[Finding]:
    """A language that is only inferred forbids no category."""
    form = format_of(text, name)
    if (found := messages(text, form) if form else ()) is None:
        return [unreadable(form or "")] * is_certain
    findings = []
    for value, message in [(e.value.text, e) for e in found] if form else [(text, None)]:
        try:
            arguments = icu.Parsed(value).arguments if icu.HAS_ICU.search(value) else []
        except ValueError as error:
            findings += [finding(f"It is no valid ICU message: {error}.", message)] * is_certain
            continue
        for each in (each for each in arguments if each.kind in icu.PLURALS):
            said = _category_faults(each.branches, language, each.kind, is_certain=is_certain)
            findings += [finding(f"{each.name} {fault}", message) for fault in said]
    count = _forms_in_po(language) if form == "po" else 0
    if count and (stated := re.search(r"Plural-Forms:\s*nplurals\s*=\s*(\d+)", text)):
        if int(stated[1]) < min(count, len(categories(language))):
            findings.append(finding(f'Its header needs nplurals={count} for "{language}".'))
        else:  # it may have one more, for fractions
            count = int(stated[1])
    for own in by_key(found, ()).values():
        suffixes = [end[0].lstrip("_") for e in own if (end := PLURAL_KEY.search(str(e.key[-1])))]
        if {"one", "other"} <= set(suffixes):
            said = _category_faults(suffixes, language, "plural", is_certain=False)
            findings += [finding(f"It {fault}", own[-1]) for fault in said]
        elif own[0].sources[1:] and len(own) != count:
            findings.append(finding(f'"{language}" has {count} plural forms.', own[-1]))
    return findings[:MOST_FINDINGS]


def _category_faults(
    keys: Iterable[str], language: str, kind: str, *, is_certain: bool
) -> Iterator[str]:
    numbers, given = categories(language, is_ordinal=kind != "plural"), set(keys)
    exact = {int(key[1:]) for key in given if key[1:].isdigit()}
    if lacking := [c for c, own in numbers.items() if c not in given and not own <= exact]:
        yield f'lacks the plural forms that "{language}" needs: {", ".join(lacking)}.'
    if is_certain and (extra := given & set(icu.CATEGORIES) - numbers.keys()):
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
    known = (each for each in icu.CATEGORIES if each in rule.tags or each == "other")
    return {each: {number for number in range(1001) if rule(number) == each} for each in known}


def _forms_in_po(language: str) -> int:
    from babel.messages.plurals import get_plural

    return get_plural(language.replace("-", "_")).num_plurals


def language_of(text: str, name: str) -> str | None:
    """As a catalogue says it, or else its file's name or folder, as in pl.json or pl/app.json."""
    if not format_of(text, name):
        return None
    path = PurePath(name)
    stated = re.findall(r'"@@locale"\s*:\s*"([\w-]+)"|"Language: ([\w-]+)\\n"', text[:4000])
    named = (path.stem, re.split(r"[._]", path.stem)[-1], path.parent.name)
    for each in (
        *map("".join, stated),
        *(e for e in named if re.fullmatch(r"[a-z]{2}([-_]\w+)?", e)),
    ):
        with contextlib.suppress(InputError):
            categories(each)
            return each
    return None
