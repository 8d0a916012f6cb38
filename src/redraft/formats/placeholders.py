"""What a program fills into a message."""

import re

PRINTF = re.compile(
    r"%%|(?!(?<=\d)%[*-]*[a-z]{2})%(?:\((?P<name>\w+)\)|(?P<place>\d+)\$)?"  # not "100%sure"
    r"[-I]?(?P<form>[+0#']?(?:\*(?:\d+\$)?|\d*)(?:\.(?:\*(?:\d+\$)?|\d+))?"
    r"(?:(?:hh|ll|[hlz])?[diuxX]|[lL]?f|l?[cs]|[pr@]|<PRI\w+>|(?:[jt][diux]|l{0,2}[oeg])(?![a-z]{2})))"
)
NAMED = re.compile(
    r"\{\{\{[^{}\n]+\}\}\}|\{\{[^{}\n]+\}\}|\{%[^\n]+?%\}"
    r"|[$%]?\{[\w.]*(?:\[\w+\][\w.]*)*(?:[:!][^{}\s]*)?\}|\$[A-Z_][A-Z\d_]+\$?"
    r"|\$t\([^()\n]*\)|\{ ?[$-][\w-]+ ?\}"
)
TIME = re.compile(r"%[-_]?(?:[YHM](?![A-Z]{2})|[bB]\b)")
"""Marks a format of dates, whose %d and %c are a language's own to choose."""
_OF_A_DATE = re.compile(r"(%%)|%[-_0^]?[EO]?[A-Za-rt-z]")
# The letters of strftime that show each.
_PARTS_OF_A_DATE = {
    "year": "YyGgDFxc",
    "month": "mbBhDFxc",
    "day": "dejDFxc",
    "hour": "HIklRTXrc",
    "minute": "MRTXrc",
}
_POSSIBLE = re.compile(
    r"(?<![\w%])%L?[1-9](?![\w$]|\.\d)|(?<!\S)[$:][a-z]\w+\b(?!:)"
    r"|(?<!\w)@(?:\.[a-z]+)?:(?:[\w.-]*\w|\([\w.-]+\)|\{'[^']+'\})"
)
_ARGUMENT_NAME = re.compile(r"<(?!(?:br|hr|wbr|p|li|PRI\w+)>)([^\W\d][\w-]*)>")
_NUMBERED = re.compile(r"\$[1-9](?![\dkMB]\b|[.,]?\d)")
TAG = re.compile(r"</?[A-Za-z\d][\w:-]*(?:\s+[\w:-]+=[^<>]*)?\s*/?>")
_BRANCH = re.compile(r"\b(?:zero|one|two|few|many) ?\{\w*\}(?=\s+\w+ ?\{)|(?<=\} )other ?\{\w*\}")
# Padding, and the words of MediaWiki's {{PLURAL:$1|file|files}}.
_INSIDE_BRACES = re.compile(r"(?<=^\{\{) +| +(?=\}\}$)|(?<=:\$\d\|).*(?=\}\}$)")


def without_dates(message: str) -> str:
    """Less the fields of a date. `%s` stays, since a program may fill that in."""
    return _OF_A_DATE.sub(r"\1", message)


def parts_of_dates(message: str) -> list[str]:
    letters = {field[0][-1] for field in _OF_A_DATE.finditer(message)}
    return [part for part, showing in _PARTS_OF_A_DATE.items() if letters.intersection(showing)]


def without_argument_names(message: str) -> str:
    """Less each <word> that nothing closes, as in the usage of a command."""
    return _ARGUMENT_NAME.sub(lambda name: name[0] * (f"</{name[1]}>" in message), message)


def possible_slots(message: str) -> list[str]:
    """As Qt, PHP, Laravel, Vue and MediaWiki have them. A translation's may be plain text."""
    numbered = _NUMBERED.findall(message)  # with no $1 they are prices
    return [*_POSSIBLE.findall(message), *numbered * ("$1" in numbered)]


def named_slots(message: str) -> list[str]:
    """Not the words in the branches of a plural."""
    if re.search(r"\} other ?\{", message):
        message = _BRANCH.sub("", message)
    return [_INSIDE_BRACES.sub("", slot) for slot in NAMED.findall(message)]


def printf_slots(message: str) -> list[str]:
    """Each with its name or its position, so that `%2$d %1$s` is as `%s %d`."""
    slots, position = [], 0
    for match in PRINTF.finditer(message):
        if form := re.sub(r"\d+\$", "", match["form"] or ""):
            position += 1 + form.count("*")  # a width that is given takes a position too
            place = f"({match['name']})" if match["name"] else f"{match['place'] or position}$"
            slots.append(f"%{place}{form}")
    return slots
