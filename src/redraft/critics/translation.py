"""Holds each message of a translation to its original: its key, placeholders and plural forms."""

import contextlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from redraft.core.errors import InputError
from redraft.core.feedback import Finding
from redraft.formats import icu, placeholders
from redraft.formats.catalogues import (
    CatalogueError,
    CatalogueMessage,
    format_of,
    messages,
    parsed,
    plural_header,
)

Key = tuple[str | int, ...]

PLURAL_KEY = re.compile(rf"(?:\A|_)(?:{'|'.join(icu.CATEGORIES)})\Z")
_LOCALE = re.compile(r"[a-z]{2,3}(?:[-_][A-Za-z]{2,4})?")
_COUNT = re.compile(r"%(?:\(\w+\))?'?[lz]{0,2}[diu]")
MOST_FINDINGS = 200
GONE = '"{}" is changed or gone. Keep it as it was.'


@dataclass(frozen=True)
class Translation:
    source: str
    text: str
    file: str = ""
    """Set if they are whole texts, and no messages of a catalogue."""
    is_message: bool = False
    is_icu: bool = False
    """Whether its catalogue is."""
    shortest: str | None = None
    """For the form of a plural that is of one number: the source with the least that it needs."""
    entry: CatalogueMessage | None = None

    def without(self, strip: Callable[[str], str]) -> "Translation":
        shortest = self.shortest and strip(self.shortest)
        return replace(self, source=strip(self.source), text=strip(self.text), shortest=shortest)


def by_message(
    original: str, text: str, name: str, faults: Callable[[Translation], Iterable[str]]
) -> list[Finding]:
    """Where the original is no catalogue, the whole is one message."""
    if not (form := format_of(original, name)) or (before := messages(original, form)) is None:
        whole = Translation(original, text, name)
        return [finding(fault) for fault in faults(whole)][:MOST_FINDINGS]
    if (after := messages(text, form)) is None:
        return [unreadable(text, form)]
    sources = by_key(before, after)
    is_icu = any(icu.HAS_ICU.search(message.value.text) for message in before)
    _, chosen = (form == "po" and plural_header(text)) or (0, [])
    findings = [
        finding(fault, message)
        for key, forms in by_key(after, before).items()
        for message in forms
        if (originals := _sources_of(message, sources.get(key, []))) and originals[-1]
        for least in [_shortest(message, chosen)]
        for fault in faults(
            Translation(originals[-1], message.value.text, "", True, is_icu, least, message)
        )
    ]
    return findings[:MOST_FINDINGS]


def _shortest(message: CatalogueMessage, chosen: Sequence[int]) -> str | None:
    """`chosen` has the form of each number. In Russian, the form for 1 is also that for 21."""
    if not message.sources[1:]:
        return None
    numbers = [n for n, form in enumerate(chosen) if message.key[-1] == f"msgstr[{form}]"]
    if len(numbers) == 1 and chosen.count(chosen[2]) == 1:  # a dual, as in Arabic, says it in words
        return _COUNT.sub("", message.sources[0])
    is_for_one = max(numbers, default=0) <= 1 and message.key[-1] == "msgstr[0]"
    return message.sources[0] if is_for_one else None


def key_faults(original: str, text: str, name: str, *, only_lost: bool = False) -> list[Finding]:
    form = format_of(original, name)
    if not form or (before := messages(original, form)) is None:
        if only_lost:
            return []
        if form and text == original:
            return [unreadable(text, form)]
        raise InputError("preserves=keys needs an original in JSON, YAML or PO that parses.")
    if (after := messages(text, form)) is None:
        return [unreadable(text, form)]
    old, new = by_key(before, after), by_key(after, before)
    gone = [forms[0] for key, forms in old.items() if key not in new]
    for key, forms in old.items():
        if key in new and not any(map(_is_the_other_form, new[key])):
            gone += filter(_is_the_other_form, forms)
    findings = [finding(f'The key "{message.name}" is gone. Keep every key.') for message in gone]
    for key in (key for key in old if key in new and old[key][0].sources != new[key][0].sources):
        findings.append(finding("Its msgid_plural must stay as it was.", new[key][0]))
    for key, entries in () if only_lost else new.items():
        for message in entries:
            if key not in old:
                findings.append(finding("The original has no such key.", message))
            elif not message.value.text.strip() and _has_letters(old[key][-1]):
                findings.append(finding("It is empty.", message))
        is_new = entries[0].sources or len(entries) > len(old.get(key, ()))
        if is_new and len({message.key for message in entries}) < len(entries):
            findings.append(finding("This key is there twice.", entries[-1]))
    return findings[:MOST_FINDINGS]


def _has_letters(message: CatalogueMessage) -> bool:
    return any(map(str.isalpha, "".join([*message.sources, message.value.text])))


def placeholder_faults(pair: Translation) -> Iterator[str]:
    if pair.is_message and _nests(pair.source, pair.source) and not _nests(pair.text, pair.source):
        yield "Its tags or braces no longer open and close in pairs."
    if pair.is_message:
        possible = dict.fromkeys(placeholders.possible_slots(pair.source))
        yield from (GONE.format(slot) for slot in possible if slot not in pair.text)
    if pair.entry and pair.entry.sources and pair.text and _ends(pair.source) != _ends(pair.text):
        yield "It must begin and end with \\n just where its msgid does."
    if pair.is_message and placeholders.TIME.search(pair.source):
        wanted, shown = map(placeholders.parts_of_dates, (pair.source, pair.text))
        if lost := [part for part in wanted if part not in shown]:
            yield f"Its % fields no longer show the {', '.join(lost)}. Keep their letters."
        elif "hour" in shown and "hour" not in wanted:
            yield "Its % fields now show a time of day. Keep their letters."
        pair = pair.without(placeholders.without_dates)
    elif re.search(r"(?<!%)%m\b", pair.source):  # the system's error, or else a month
        is_kept = re.search(r"%(?:\d+\$|[-_0^])?[mbB]", pair.text)
        yield from [GONE.format("%m")] * (not is_kept)
    if pair.entry and pair.entry.sources:  # gettext's programs fill no tag in
        pair = pair.without(placeholders.without_argument_names)
    is_for_python = bool(pair.entry and pair.entry.is_for_python)
    if is_for_python and any(found["place"] for found in placeholders.PRINTF.finditer(pair.text)):
        yield "Python has no numbered placeholders, such as %2$s. Keep the original's order."
    is_printf = pair.is_message and _forms(pair.source) and not _has_lone_percent(pair.source)
    if is_printf and _has_lone_percent(pair.text):
        yield "It has a lone %. Write a per cent sign as %%."
    has_become_icu = icu.HAS_ICU.search(pair.text) and "{{" not in pair.source
    if pair.is_icu or icu.HAS_ICU.search(pair.source) or has_become_icu:
        with contextlib.suppress(ValueError):  # then the original is no ICU message after all
            original = icu.Parsed(pair.source, needs_other=False)
            yield from _icu_faults(original, pair.text)
            tags = (set(placeholders.TAG.findall(side)) for side in (pair.source, pair.text))
            yield from _differences(*tags)
            return
    old, new = (_slots(side, has_tags=pair.is_message) for side in (pair.source, pair.text))
    needed = old & _slots(pair.shortest, has_tags=True) if pair.shortest is not None else old
    printf = [slot for slot in needed - new if slot.startswith("%") and "$" in slot]
    if printf and sorted(_forms(pair.source)) == sorted(_forms(pair.text)):
        way = "." if is_for_python else ", or number them, as in %2$s."
        yield f"Its placeholders are in another order. Keep the order{way}"
    elif pair.is_message:
        yield from _differences(set(needed), set(new) - (set(old) - set(needed)))
    else:
        yield from (GONE.format(_as_written(slot)) for slot in needed - new)


def _ends(message: str) -> tuple[bool, bool]:
    return message.startswith("\n"), message.endswith("\n")


def _nests(message: str, source: str) -> bool:
    """A tag that the source never closes, such as <br>, needs no pair."""
    closed, still_open = {"{", *re.findall(r"</([\w:-]+)", source)}, []
    for found in re.finditer(r"[{}]|<(/?)([\w:-]+)[^<>]*(?<!/)>", message):
        if (name := found[2] or "{") not in closed:
            continue
        if found[0] != "}" and not found[1]:
            still_open.append(name)
        elif not still_open or still_open.pop() != name:
            return False
    return not still_open


def _slots(message: str, *, has_tags: bool) -> Counter[str]:
    tags = placeholders.TAG.findall(re.sub(r"%\d+\$", "%", message)) * has_tags
    named = placeholders.named_slots(message)
    unnamed = (f"{{{position}}}" for position in range(named.count("{}")))
    named = [next(unnamed) if slot == "{}" else slot for slot in named]
    return Counter([*named, *placeholders.printf_slots(message), *tags])


def _forms(message: str) -> list[str]:
    return [match["form"] or "" for match in placeholders.PRINTF.finditer(message)]


def _has_lone_percent(message: str) -> bool:
    return "%" in placeholders.PRINTF.sub("", message)


def _as_written(slot: str) -> str:
    return re.sub(r"\A%\d+\$", "%", slot)


def _differences(old: set[str], new: set[str]) -> Iterator[str]:
    yield from (GONE.format(_as_written(slot)) for slot in sorted(old - new))
    yield from (f'The original has no "{_as_written(slot)}" here.' for slot in sorted(new - old))


def _icu_faults(original: icu.Parsed, text: str) -> Iterator[str]:
    try:
        translated = icu.Parsed(text).arguments
    except ValueError as error:
        yield f"It is no valid ICU message: {error}."
        return
    old, new = (
        {f"{{{argument.name}}}" for argument in side} for side in (original.arguments, translated)
    )
    hint = " An apostrophe before a brace hides it, so write ’ there." * ("'{" in text)
    yield from (difference + hint for difference in _differences(old, new))
    for wanted in (argument for argument in original.arguments if f"{{{argument.name}}}" in new):
        named = [other for other in translated if other.name == wanted.name]
        alike = [
            argument
            for argument in named
            if (argument.kind, argument.style) == (wanted.kind, wanted.style)
        ]
        if not alike and wanted.kind:
            yield f"Keep {wanted.name} as a {wanted.kind} {wanted.style}".strip() + "."
        is_select = wanted.kind == "select"
        keys = {key for key in wanted.branches if is_select or key.startswith("=")} - {"=1"}
        if alike and (lost := keys - {key for other in alike for key in other.branches}):
            yield f'{wanted.name} has lost its branch "{min(lost)}".'
        for other in alike:
            yield from _branch_faults(wanted, other)
        shown = (not o.branches or any(o.name in b for b in o.branches.values()) for o in named)
        if not (wanted.branches or any(shown)):
            yield f"It no longer shows {{{wanted.name}}}."
    for wanted in (argument for argument in translated if argument.kind in icu.PLURALS):
        unknown = (key for key in wanted.branches if key not in icu.CATEGORIES and key[0] != "=")
        yield from (f'"{key}" is no plural category. Keywords stay in English.' for key in unknown)


def _branch_faults(old: icu.Argument, new: icu.Argument) -> Iterator[str]:
    if not old.empty and old.kind in icu.PLURALS:
        yield from (f'The branch "{key}" of {old.name} is empty.' for key in new.empty)
    for key, shown in new.branches.items():
        wanted = old.branches.get(key, old.branches.get("other", set()))
        if key not in old.branches and (key in ("zero", "one", "two") or key[0] == "="):
            wanted = wanted - {old.name}  # the word itself may say the number
        for name in sorted(wanted - shown):
            written = "#" if name == old.name else f"{{{name}}}"
            yield f'The branch "{key}" of {old.name} lacks {written}.'


def by_key(
    found: Sequence[CatalogueMessage], others: Sequence[CatalogueMessage]
) -> dict[Key, list[CatalogueMessage]]:
    """The forms of a plural share one, and a language at the root, as Rails has it, is no key."""
    roots = [{message.key[0] for message in side if message.key} for side in (found, others)]
    is_rooted = roots[0] != roots[1] and all(
        len(root) == 1 and _LOCALE.fullmatch(str(min(root, key=str))) for root in roots
    )
    grouped = defaultdict(list)
    plurals = {_stem(message) for message in (*found, *others) if message.name.endswith("other")}
    # "step_one" and "step_two" are no plural, but nothing else ends so.
    plurals |= {_stem(message) for message in found if message.name.endswith(("_few", "_many"))}
    for entry in found:
        key = _stem(entry) if _stem(entry) in plurals else entry.key
        key = entry.key[:2] if entry.sources else key
        if not (entry.is_header or entry.name.startswith("@")):  # those only describe
            grouped[key[is_rooted:]].append(entry)
    return grouped


def _is_the_other_form(message: CatalogueMessage) -> bool:
    """Every language has that form of a plural."""
    return any(str(end).rpartition("_")[2] == "other" for end in message.key[-1:])


def _stem(message: CatalogueMessage) -> Key:
    last = (PLURAL_KEY.sub("_#", end) if isinstance(end, str) else end for end in message.key[-1:])
    return (*message.key[:-1], *last)


def _sources_of(message: CatalogueMessage, originals: Sequence[CatalogueMessage]) -> Sequence[str]:
    if message.sources:
        return message.sources
    usual = list(filter(_is_the_other_form, originals))
    same = [original for original in originals if original.key[-1:] == message.key[-1:]]
    return [entry.value.text for entry in (same or usual or originals)[-1:]]


def finding(fault: str, message: CatalogueMessage | None = None) -> Finding:
    where, span = (f"{message.name}: ", message.value.span) if message else ("", None)
    return Finding(kind="not-preserved", message=where + fault, span=span)


def unreadable(text: str, form: str) -> Finding:
    """For a text that does not parse."""
    error = parsed(text, form)
    assert isinstance(error, CatalogueError)
    at = min(error.at, max(len(text) - 1, 0))
    line = text.count("\n", 0, at) + 1
    fault = f"It does not parse as {form.upper()}, at line {line}: {error}."
    advice = " Give the file alone, with nothing around it." * (at == 0)
    return replace(finding(fault + advice), span=(at, at + 1) if at else None)
