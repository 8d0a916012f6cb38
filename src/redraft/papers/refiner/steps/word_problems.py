"""Word problems made by rule, in which only a reading of the question gives the right equation.

Some are a user's own problems with an irrelevant number added. The rest follow the schemas of
school arithmetic: change, combine and compare (Riley, Greeno and Heller 1983), and equal groups.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from random import Random

from redraft.formats.numbers import NUMBER, as_decimal, numbers_in
from redraft.papers.refiner.steps.notation import WorkedExample

Problem = tuple[str, str]
"""The text, and its equation over the numbers as they stand in it."""


def _pairs(text: str) -> list[list[str]]:
    return [pair.split("/") for pair in text.split(", ")]


_GAINS = _pairs(
    "buy/bought, find/found, get/got, win/won, pick/picked, receive/received, make/made, "
    "collect/collected, add/added, earn/earned, bake/baked, catch/caught"
)
_LOSSES = _pairs(
    "lose/lost, sell/sold, give away/gave away, use/used, eat/ate, throw out/threw out, "
    "spend/spent, take out/took out, break/broke, remove/removed"
)
_HOLDERS = _pairs(
    "box/boxes, bag/bags, row/rows, shelf/shelves, basket/baskets, group/groups, crate/crates, "
    "pack/packs, table/tables, bus/buses, class/classes, jar/jars, pile/piles, page/pages"
)
_OCCASIONS = _pairs(
    "in the morning/in the afternoon/at night, yesterday/today/last week, in May/in June/in July, "
    "on Friday/on Saturday/on Sunday, at home/at school/at the park, last year/this year/long ago"
)
_PLACES = ("in the shop", "in the yard", "on the farm", "in the hall", "at the fair", "in the van")


@dataclass
class _Cast:
    """What one problem is made of."""

    chance: Random
    names: list[str]
    things: list[str]
    numbers: list[int]

    def pick(self, *options: str) -> str:
        return self.chance.choice(options)

    def shuffled(self, *parts: str) -> list[str]:
        return self.chance.sample(parts, len(parts))

    def maybe(self, text: str) -> str:
        return self.pick(text, "")


def _change(cast: _Cast) -> Problem:
    who, (things, others), (start, end, a, b, c) = cast.names[0], cast.things[:2], cast.numbers
    pick, place = cast.pick, cast.pick(*_PLACES)
    gain, loss = cast.chance.choice(_GAINS), cast.chance.choice(_LOSSES)
    if is_place := cast.chance.random() < 0.3:
        gain = cast.chance.choice(_pairs("arrive/arrived, come/came, get in/got in, join/joined"))
        loss = cast.chance.choice(_pairs("leave/left, go away/went away, get off/got off"))
    they = pick("he", "she", who)

    def held(count: object, tense: int) -> str:
        if is_place:
            return f"there {('were', 'are')[tense]} {count} {things} {place}"
        return f"{(who, they)[tense]} {('had', 'has')[tense]} {count} {things}"

    def moved(verb: list[str], count: object, what: str = things) -> str:
        count = f"{count}{cast.maybe(' more') if verb is gain else ''}"
        return f"{count} {what} {verb[1]}" if is_place else f"{they} {verb[1]} {count} {what}"

    def did(verb: list[str]) -> str:
        return verb[1] if is_place else f"did {they} {verb[0]}"

    had, has = (
        (f"were {place}", f"are {place}") if is_place else (f"did {they} have", f"does {they} have")
    )
    signed = cast.chance.sample([(gain, "+", a), (loss, "-", b)], cast.chance.choice((1, 1, 2)))
    (verb, sign, amount), net = signed[0], " ".join(f"{sign} {n}" for _, sign, n in signed)
    first, last = held(start, 0), f"now {held(end, 1)}"
    events = [moved(amount, n) for amount, _, n in signed]
    match pick("end", "end", "start", "change", "change", "amounts", "amounts"):
        case "end":
            ask = f"{things} {has} {pick('now', 'in the end', 'left' if sign == '-' else 'in all')}"
            equation = f"{start} {net}"
            last = ""
        case "start":
            first = cast.maybe(held("some", 0))
            ask = f"{things} {had} {pick('at first', 'to begin with', 'at the start', 'before')}"
            equation = f"{end} {net.translate(str.maketrans('+-', '-+'))}"
        case "change":
            events[0], ask = moved(verb, "some"), f"{things} {did(verb)}"
            known = f"({start} {net.removeprefix(f'{sign} {amount}')})"
            equation = f"{end} - {known}" if sign == "+" else f"{known} - {end}"
        case _:
            last, events = "", cast.shuffled(moved(gain, a), moved(loss, b))
            ask, equation = cast.chance.choice(
                [
                    (f"more {things} {did(gain)} than {loss[1]}", f"{a} - {b}"),
                    (f"more {things} {did(loss)} than {gain[1]}", f"{b} - {a}"),
                    (f"more {things} {had} at first than {loss[1]}", f"{start} - {b}"),
                    (f"more {things} {has} now than at first", f"{a} - {b}"),
                    (f"{things} {did(gain)} in all", f"{a} + {c}"),
                    (f"{things} {did(loss)} in all", f"{b} + {c}"),
                ]
            )
            if ask.endswith("in all"):
                events.append(f"later {moved(gain if equation == f'{a} + {c}' else loss, c)}")
                c = 0
    if c and cast.chance.random() < 0.5:
        if first and not is_place and cast.chance.random() < 0.5:
            first += f" and {c} {others}"
        else:
            events.insert(
                cast.chance.randrange(2), moved(cast.chance.choice((gain, loss)), c, others)
            )
    return _told(cast, [first, *events, last], ask), equation


def _parts(cast: _Cast) -> tuple[list[str], Callable[[Sequence[int], str], str]]:
    """Three amounts that differ in owner, occasion or kind, and a way to ask about some of them."""
    who, things, numbers = cast.names[0], cast.things[0], cast.numbers
    verb, did = cast.chance.choice([*_GAINS, *_LOSSES, ["have", "had"], ["see", "saw"]])
    varies = cast.pick("owner", "occasion", "kind")
    occasions = cast.chance.choice(_OCCASIONS)
    labels = {"owner": cast.names, "occasion": occasions, "kind": cast.things}[varies]
    fact = {
        "owner": f"{{1}} {did} {{0}} {things}",
        "occasion": cast.pick(
            f"{who} {did} {{0}} {things} {{1}}", f"{{1}} {who} {did} {{0}} {things}"
        ),
        "kind": f"{who} {did} {{0}} {{1}}",
    }[varies]

    def ask(chosen: Sequence[int], how: str) -> str:
        named = [labels[index] for index in chosen]
        subject, than = (named[0], f" than {named[1]}") if how else (" and ".join(named), "")
        return {
            "owner": f"{how} {things} did {subject} {verb}{than}",
            "occasion": f"{how} {things} did {who} {verb} {subject}{than}",
            "kind": f"{how} {subject}{than} did {who} {verb}",
        }[varies]

    return [fact.format(n, label) for n, label in zip(numbers, labels[:3], strict=False)], ask


def _combine(cast: _Cast) -> Problem:
    (facts, ask), numbers = _parts(cast), cast.numbers
    count = cast.chance.choice((2, 3, 3))
    one, two = cast.chance.sample(range(count), 2)
    facts, total = facts[:count], cast.pick("in all", "altogether", "in total", "together")
    match cast.pick("more", "more", "fewer", "sum", "sum", "part"):
        case "more":
            asked, equation = ask([one, two], "more"), f"{numbers[one]} - {numbers[two]}"
        case "fewer":
            asked = ask([one, two], cast.pick("fewer", "less"))
            equation = f"{numbers[two]} - {numbers[one]}"
        case "sum":
            chosen = sorted(cast.chance.choice([(one, two), range(count)]))
            asked = f"{ask(chosen, '')} {cast.maybe(total)}"
            equation = " + ".join(str(numbers[index]) for index in chosen)
        case _:
            facts[one] = facts[one].replace(str(numbers[one]), "some", 1)
            known = [str(numbers[index]) for index in range(count) if index != one]
            whole = cast.pick(f"that was {numbers[4]} {total}", f"the total was {numbers[4]}")
            facts.append(whole)
            asked, equation = ask([one], ""), " - ".join([str(numbers[4]), *known])
    if count == 2 and cast.chance.random() < 0.4:
        aside = f"{cast.names[3]} {cast.chance.choice(_GAINS)[1]} {numbers[3]} {cast.things[3]}"
        facts.insert(cast.chance.randrange(3), aside)
    return _told(cast, facts, asked), equation


def _compare(cast: _Cast) -> Problem:
    (known, gap, aside, *_), names, things = cast.numbers, cast.names, cast.things
    verb, did = cast.chance.choice([*_GAINS, *_LOSSES, *[["have", "had"]] * 8])
    by_kind = cast.chance.random() < 0.4

    def said(index: int, count: object) -> str:
        return f"{names[0 if by_kind else index]} {did} {count} {things[index if by_kind else 0]}"

    word = cast.pick("more", "more", "fewer", "less", "times as many")
    sign, undo = {"more": ("+", "-"), "times as many": ("*", "/")}.get(word, ("-", "+"))
    subject = cast.chance.randrange(2)
    other = (things if by_kind else names)[1 - subject]
    relation = f"{said(subject, f'{gap} {word}')} {'as' if sign == '*' else 'than'} {other}"
    equation = f"{known} {sign if subject else undo} {gap}"
    extra = cast.pick(said(2, aside), f"{said(2, f'{aside} more')} than {other}", "")
    asked = f"{things[by_kind]} did {names[not by_kind]} {verb}"
    if cast.chance.random() < 0.25:
        what = " and ".join(things[:2]) if by_kind else things[0]
        who = names[0] if by_kind else " and ".join(names[:2])
        asked, equation = f"{what} did {who} {verb} in all", f"{equation} + {known}"
    return _told(cast, cast.shuffled(said(0, known), relation, extra), asked), equation


def _groups(cast: _Cast) -> Problem:
    (groups, each, total, loose, aside), who = cast.numbers, cast.names[0]
    (things, others), pick = cast.things[:2], cast.pick
    verb, did = cast.chance.choice(_GAINS + _LOSSES)
    one, many = cast.chance.choice(_HOLDERS)
    day = pick("day", "week", "minute", "hour", "round", "trip")
    # For each of the three quantities: how it is stated, and how it is asked for.
    in_holders = [
        (
            pick(f"there are {groups} {many}", f"{who} has {groups} {many} of {things}"),
            pick(f"{many} are there", f"{many} does {who} need"),
        ),
        (
            pick(f"each {one} has {each} {things}", f"there are {each} {things} in every {one}"),
            pick(f"{things} are in each {one}", f"{things} does each {one} hold"),
        ),
        (
            pick(f"{who} has {total} {things}", f"{total} {things} are put equally into {many}"),
            pick(f"{things} are there in all", f"{things} does {who} have"),
        ),
    ]
    over_time = [
        (f"it took {groups} {day}s", pick(f"{day}s did it take", f"{day}s will {who} need")),
        (
            f"{who} {did} {each} {things} {pick('each', 'every', 'per')} {day}",
            f"{things} did {who} {verb} {pick('each', 'per')} {day}",
        ),
        (f"{who} {did} {total} {things} in all", f"{things} did {who} {verb} altogether"),
    ]
    at_a_price = [
        (f"{who} bought {groups} {things}", f"{things} {pick('can', 'did')} {who} buy"),
        (
            pick(f"the {things} cost $ {each} each", f"each of the {things} costs {each} dollars"),
            f"dollars did each of the {things} cost",
        ),
        (f"{who} {pick('spent', 'paid')} $ {total}", f"dollars did {who} {pick('spend', 'pay')}"),
    ]
    shared_out = [
        (
            f"{who} shared {things} equally among {groups} friends",
            f"friends did {who} give {things} to",
        ),
        (f"{who} gave each friend {each} {things}", f"{things} did each friend get"),
        (f"{who} gave away {total} {things}", f"{things} did {who} give away"),
    ]
    frames = cast.chance.choice([in_holders, over_time, at_a_price, shared_out])
    unknown = cast.chance.randrange(3)
    facts = cast.shuffled(*(fact for index, (fact, _) in enumerate(frames) if index != unknown))
    whole, (change, sign) = str(total), cast.chance.choice(((_GAINS, "+"), (_LOSSES, "-")))
    equation = f"{groups} * {each}"
    if (twist := cast.chance.random()) < 0.3 and f"{groups} {many}" in frames[0][0]:
        moved = f"{who} {cast.chance.choice(change)[1]} {loose}"
        if unknown == 2:
            what = pick(things, many)
            facts.append(f"then {moved} {what}")
            regrouped = f"({groups} {sign} {loose}) * {each}"
            equation = f"{equation} {sign} {loose}" if what == things else regrouped
        else:
            facts.insert(facts.index(frames[2][0]) + 1, f"but first {moved} {things}")
            whole = f"({total} {sign} {loose})"
    elif twist > 0.5:
        noise = pick(
            f"{who} also has {aside} {others}",
            f"each {one} is {aside} inches wide",
            f"there are {aside} {others} {pick(*_PLACES)}",
        )
        facts.insert(cast.chance.randrange(3), noise)
    if unknown < 2:
        equation = f"{whole} / {(each, groups)[unknown]}"
    return _told(cast, facts, frames[unknown][1]), equation


def _told(cast: _Cast, facts: Sequence[str], asked: str) -> str:
    *earlier, last = filter(None, facts)
    text = "".join(f"{fact}{cast.pick('. ', '. ', '. ', ' and ')}" for fact in earlier)
    question = f"how many {' '.join(asked.split())}"
    if text.endswith(". "):
        endings = (f"{last}. {question}?", f"if {last} {question}?", f"{question} if {last}?")
        return text + cast.chance.choices(endings, (6, 3, 1))[0]
    return f"{text}{last}. {question}?"


def _with_an_irrelevant_number(example: WorkedExample, cast: _Cast) -> Problem | None:
    """One of its own sentences again, about a thing that the question does not ask for."""
    text = example.inputs["prompt"]
    numbers, (*facts, question) = numbers_in(text), re.split(r"(?<=[.?!]) ", text)
    if not facts or len({*numbers, cast.numbers[0]}) <= len(numbers):
        return None
    fact = cast.chance.choice(facts)
    counted = re.search(r"\d ([a-z]{2,}s)\b", fact)
    if not counted or counted[1] not in question:
        return None
    if len(NUMBER.findall(fact)) > 1 or cast.things[0] in text:
        return None
    aside = NUMBER.sub(str(cast.numbers[0]), fact).replace(counted[1], cast.things[0])
    facts.insert(facts.index(fact) + cast.chance.randrange(2), aside)
    steps = "\n".join(example.steps)
    equation = re.sub(r"number(\d+)", lambda mask: as_decimal(numbers[int(mask[1])]), steps)
    return " ".join([*facts, question]), equation


def endless(examples: Sequence[WorkedExample], chance: Random) -> Iterator[Problem]:
    """Names and things come from the examples, so that the new problems sound like them."""
    texts = " ".join(example.inputs["prompt"] for example in examples)
    names = {"the baker", "the farmer", "the teacher", "the driver"}
    names.update(re.findall(r"\b(?!He|She|It|They|We|You|Each)([A-Z][a-z]+) ha[sd] \d", texts))
    things = {"apples", "cards", "stamps", "bottles"}
    things.update(re.findall(r"[Hh]ow many (?!days|hours|weeks|times)([a-z]{2,}s) d", texts))
    all_names, all_things = sorted(names), sorted(things)
    while True:
        drawn = chance.sample(all_names, 4), chance.sample(all_things, 4)
        cast = _Cast(chance, *drawn, chance.sample(range(2, 100), 5))
        if chance.random() < 0.3:
            if problem := _with_an_irrelevant_number(chance.choice(examples), cast):
                yield problem
        else:
            yield chance.choices((_change, _combine, _compare, _groups), (3, 3, 1.5, 3))[0](cast)
