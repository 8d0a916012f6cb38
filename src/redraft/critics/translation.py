"""Holds each message of a translation to its original: its key, placeholders and plural forms."""

import contextlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from redraft.core.errors import InputError
from redraft.core.feedback import Finding
from redraft.formats import icu, placeholders
from redraft.formats.catalogues import Message, format_of, messages

Key = tuple[str | int, ...]

PLURAL_KEY = re.compile(rf"(?:\A|_)(?:{'|'.join(icu.CATEGORIES)})\Z")
_LOCALE = re.compile(r"[a-z]{2,3}(?:[-_][A-Za-z]{2,4})?")
MOST_FINDINGS = 200


@dataclass(frozen=True)
class Pair:
    source: str
    text: str
    file: str = ""
    """Set if they are whole texts, and no messages of a catalogue."""
    is_message: bool = False
    is_icu: bool = False
    """Whether its catalogue is."""
    singular: str | None = None
    """Of the first form of a plural, which may have the placeholders of either."""


def by_message(
    original: str, text: str, name: str, faults: Callable[[Pair], Iterable[str]]
) -> list[Finding]:
    """Where the original is no catalogue, the whole is one message."""
    if not (form := format_of(original, name)) or (before := messages(original, form)) is None:
        return [finding(said) for said in faults(Pair(original, text, name))][:MOST_FINDINGS]
    if (after := messages(text, form)) is None:
        return [unreadable(form)]
    sources = by_key(before, after)
    is_icu = any(icu.HAS_ICU.search(each.value.text) for each in before)
    findings = [
        finding(said, each)
        for key, own in by_key(after, before).items()
        for each in own
        if (given := _sources_of(each, sources.get(key, []))) and given[-1]
        for singular in [given[0] if given[1:] and each.key[-1] == "msgstr[0]" else None]
        for said in faults(Pair(given[-1], each.value.text, "", True, is_icu, singular))
    ]
    return findings[:MOST_FINDINGS]


def key_faults(original: str, text: str, name: str, *, only_lost: bool = False) -> list[Finding]:
    form = format_of(original, name)
    if not form or (before := messages(original, form)) is None:
        if only_lost:
            return []
        raise InputError("preserves=keys needs an original in JSON, YAML or PO that parses.")
    if (after := messages(text, form)) is None:
        return [unreadable(form)]
    old, new = by_key(before, after), by_key(after, before)
    findings = [
        finding(f'The key "{own[0].name}" is gone. Keep every key.')
        for key, own in old.items()
        if key not in new
    ]
    for key, own in () if only_lost else new.items():
        for each in own:
            if key not in old:
                findings.append(finding("The original has no such key.", each))
            elif any(map(str.isalpha, old[key][-1].value.text)) and not each.value.text.strip():
                findings.append(finding("It is empty.", each))
        if len({each.key for each in own}) < len(own) > len(old.get(key, ())):
            findings.append(finding("This key is there twice.", own[-1]))
    return findings[:MOST_FINDINGS]


def placeholder_faults(pair: Pair) -> Iterator[str]:
    if pair.is_message and _nests(pair.source, pair.source) and not _nests(pair.text, pair.source):
        yield "Its tags or braces no longer open and close in pairs."
    if (
        pair.is_icu
        or icu.HAS_ICU.search(pair.source)
        or (icu.HAS_ICU.search(pair.text) and "{{" not in pair.source)
    ):
        with contextlib.suppress(ValueError):  # then the original is no ICU message after all
            original = icu.Parsed(pair.source, needs_other=False)
            yield from _icu_faults(original, pair.text)
            yield from _differences(
                *(set(placeholders.TAG.findall(e)) for e in (pair.source, pair.text))
            )
            return
    old, new = (_slots(each, has_tags=pair.is_message) for each in (pair.source, pair.text))
    needed = old & _slots(pair.singular, has_tags=True) if pair.singular is not None else old
    printf = [each for each in needed - new if each.startswith("%") and "$" in each]
    if printf and sorted(_forms(pair.source)) == sorted(_forms(pair.text)):
        yield "Its placeholders are in another order. Keep the order, or number them, as in %2$s."
    elif pair.is_message:
        yield from _differences(set(needed), set(new) - (set(old) - set(needed)))
    else:
        yield from (
            f'"{_as_written(each)}" is changed or gone. Keep it as it was.' for each in needed - new
        )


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
    tags = placeholders.TAG.findall(message) * has_tags
    named = placeholders.named_slots(message)
    unnamed = (f"{{{position}}}" for position in range(named.count("{}")))
    named = [next(unnamed) if each == "{}" else each for each in named]
    return Counter([*named, *placeholders.printf_slots(message), *tags])


def _forms(message: str) -> list[str]:
    return [each["form"] or "" for each in placeholders.PRINTF.finditer(message)]


def _as_written(slot: str) -> str:
    return re.sub(r"\A%\d+\$", "%", slot)


def _differences(old: set[str], new: set[str]) -> Iterator[str]:
    yield from (
        f'"{_as_written(e)}" is changed or gone. Keep it as it was.' for e in sorted(old - new)
    )
    yield from (f'The original has no "{_as_written(each)}" here.' for each in sorted(new - old))


def _icu_faults(original: icu.Parsed, text: str) -> Iterator[str]:
    try:
        own = icu.Parsed(text).arguments
    except ValueError as error:
        yield f"It is no valid ICU message: {error}."
        return
    old, new = ({f"{{{e.name}}}" for e in each} for each in (original.arguments, own))
    hint = " An apostrophe before a brace hides it, so write ’ there." * ("'{" in text)
    yield from (said + hint for said in _differences(old, new))
    for each in (each for each in original.arguments if f"{{{each.name}}}" in new):
        alike = [o for o in own if (o.name, o.kind, o.style) == (each.name, each.kind, each.style)]
        if not alike and each.kind:
            yield f"Keep {each.name} as a {each.kind} {each.style}".strip() + "."
        is_select = each.kind == "select"
        keys = {key for key in each.branches if is_select or key.startswith("=")} - {"=1"}
        if alike and (lost := keys - {key for other in alike for key in other.branches}):
            yield f'{each.name} has lost its branch "{min(lost)}".'
        for other in alike:
            yield from _branch_faults(each, other)
        is_shown = not each.branches
        shown = (
            not o.branches or any(o.name in b for b in o.branches.values())
            for o in own
            if o.name == each.name
        )
        if is_shown and not any(shown):
            yield f"It no longer shows {{{each.name}}}."
    for each in (each for each in own if each.kind in icu.PLURALS):
        unknown = (key for key in each.branches if key not in icu.CATEGORIES and key[0] != "=")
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


def by_key(found: Sequence[Message], others: Sequence[Message]) -> dict[Key, list[Message]]:
    """The forms of a plural share one, and a language at the root, as Rails has it, is no key."""
    roots = [{each.key[0] for each in side if each.key} for side in (found, others)]
    is_rooted = roots[0] != roots[1] and all(
        len(each) == 1 and _LOCALE.fullmatch(str(min(each, key=str))) for each in roots
    )
    grouped = defaultdict(list)
    plurals = {_stem(each) for each in (*found, *others) if each.name.endswith("other")}
    for each in found:
        key = each.key[:2] if each.sources else _stem(each) if _stem(each) in plurals else each.key
        if each.sources[:1] != ("",) and not each.name.startswith("@"):  # those only describe
            grouped[key[is_rooted:]].append(each)
    return grouped


def _stem(message: Message) -> Key:
    last = message.key[-1:]
    return (
        *message.key[:-1],
        *(PLURAL_KEY.sub("_#", e) if isinstance(e, str) else e for e in last),
    )


def _sources_of(message: Message, originals: Sequence[Message]) -> Sequence[str]:
    if message.sources:
        return message.sources
    same = [each for each in originals if each.key[-1:] == message.key[-1:]]
    return [each.value.text for each in same[-1:] or originals[-1:]]


def finding(said: str, message: Message | None = None) -> Finding:
    if message is None:
        return Finding(kind="not-preserved", message=said)
    return Finding(kind="not-preserved", message=f"{message.name}: {said}", span=message.value.span)


def unreadable(form: str) -> Finding:
    return finding(
        f"It does not parse as {form.upper()}. Give the file alone, with nothing around it."
    )
