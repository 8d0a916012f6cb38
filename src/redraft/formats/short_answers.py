"""Compares short answers by their words and figures, or by the option that they choose."""

import re

_OPTION = re.compile(r"^[ \t]*\(?([A-Z])[.)][ \t]+(\S.*)", re.MULTILINE)
_LETTER = re.compile(r"\(([A-Z])\)|(?:\A|:)\W*([A-Z])\W*\Z")


def tokens(answer: str) -> list[str]:
    plain = re.sub(r"(?<=\d)\.0+\b|(?<=\d),(?=\d{3}\b)", "", answer.casefold())
    return re.findall(r"-?\d+(?:\.\d+)?|\w+", plain) or [answer]


def end_alike(one: list[str], other: list[str]) -> bool:
    """Whether one is the other after a lead-in, or both come to one figure."""
    shorter, longer = sorted((one, other), key=len)
    figures = [[token for token in side if token[-1:].isdigit()] for side in (one, other)]
    return longer[-len(shorter) :] == shorter or (len(figures[0]) == 1 and figures[0] == figures[1])


def has_options(question: str) -> bool:
    return len(_OPTION.findall(question)) > 1


def option_chosen(question: str, answer: str) -> str | None:
    """Its letter, where the question lists options and the answer plainly takes one."""
    options = {letter: tokens(text) for letter, text in _OPTION.findall(question)}
    if len(options) < 2:
        return None
    if named := {letter for found in _LETTER.findall(answer) for letter in found} & options.keys():
        return named.pop() if len(named) == 1 else None
    shared, spoken = set.intersection(*map(set, options.values())), f" {' '.join(tokens(answer))} "
    telling = {k: " ".join(word for word in v if word not in shared) for k, v in options.items()}
    taken = [k for k, v in options.items() if f" {' '.join(v)} " in spoken]
    taken = taken or [letter for letter, words in telling.items() if f" {words} " in spoken]
    return taken[0] if len(taken) == 1 else None
