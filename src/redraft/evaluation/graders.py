"""The graders that a task file can name, and a user's own."""

import contextlib
import functools
import numbers
import operator
import pkgutil
import re
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from typing import Any

from redraft.core.errors import InputError, require_extra, unknown
from redraft.core.signatures import name_of, parameters_of
from redraft.core.threads import call_user, in_thread, off_loop_if
from redraft.critics.function import load_function
from redraft.critics.python.suite import given_tests
from redraft.critics.python.tests import run_tests
from redraft.critics.sql import are_same, is_same_order
from redraft.evaluation.grading import CannotGradeError, Grader, Grades, Sample
from redraft.evaluation.preference import prefer
from redraft.formats.numbers import final_number
from redraft.sandbox.databases import database_at
from redraft.sandbox.databases.base import QueryError
from redraft.sandbox.python import require_sandbox
from redraft.tasks.task import as_text

_TOKEN = r"-?\d+(?:[.,]\d+)*|\w+[+#]*|!=|[\p{Sm}^%]|(?<=[\w)] ?)[*/](?= ?[\d(])|(?<= )[-*/](?= )"
# An answer that ends as in "> 5", "1,5", "10:30", "1 000", "2 1/2" or "5k".
_MORE_THAN_A_NUMBER = re.compile(
    r"[<>≤≥≠]\s*-?[\d.,]+\s*\Z|\d(?:(?:[: ]|,(?!\d{3}\b))\d[\d/]*|[kMB]\b)\D*\Z"
)
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"


async def same_number(answer: str, gold: str) -> bool:
    found, wanted = await off_loop_if(
        "\\" in answer + gold, lambda: (final_number(answer), final_number(gold))
    )
    if wanted is None:
        raise CannotGradeError(f'the gold answer "{gold[:60]}" holds no number')
    if found is None:
        return False
    # Rounding is forgiven, as in 0.3333 for a third, but never at the size of the number itself.
    return abs(Decimal(found) - Decimal(wanted)) <= min(
        Decimal("1e-4"), abs(Decimal(wanted)) / 1000
    )


def _normalised(text: str) -> tuple[list[str], list[str]]:
    """Its words, numbers and operators: with an "a" in the middle, and without."""
    import regex

    text = text.replace("\N{MINUS SIGN}", "-")
    tokens = regex.findall(_TOKEN, text) or text.split()
    # A last "A", or a capital one in the middle, is a label and no article.
    articles = {i for i, token in enumerate(tokens[:-1]) if token.casefold() in ("a", "an", "the")}
    articles = {i for i in articles if tokens[i + 1][0].isalnum() and (tokens[i] != "A" or i == 0)}
    doubtful = {i for i in articles if i and tokens[i] == "a"}
    kept = [(i, token.casefold()) for i, token in enumerate(tokens) if i not in articles - doubtful]
    return [token for _, token in kept], [token for i, token in kept if i not in doubtful]


async def _match(sample: Sample) -> Grades:
    async def matches(gold: str) -> bool:
        if re.fullmatch(r"\s*[-−]?[$€£]?(?!0\d)\d[\d,]*(?:\.\d+)?\s*", gold) or "\n####" in gold:
            is_plain = not _MORE_THAN_A_NUMBER.search(sample.answer[-200:])
            return is_plain and await same_number(_multiplied_out(sample.answer), gold)
        return any(map(operator.eq, _normalised(sample.answer), _normalised(gold)))

    return {"score": any([await matches(gold) for gold in _references(sample)])}


def _multiplied_out(answer: str) -> str:
    """So that "5 million" is not taken for 5."""
    from text_to_num import text2num

    def product(found: re.Match[str]) -> str:
        with contextlib.suppress(ValueError):
            return f"{Decimal(found[1]) * text2num(f'one {found[2].lower()}', 'en'):f}"
        return found[0]

    return re.sub(r"(?<![\d,.])(\d{1,9}(?:\.\d{1,9})?) ([A-Za-z]+)", product, answer)


def _references(sample: Sample) -> list[str]:
    references = sample.gold if isinstance(sample.gold, list) else [sample.gold]
    return list(map(as_text, references))


async def _hidden_tests(sample: Sample) -> Grades:
    suite = given_tests(as_text(sample.gold))
    feedback = await run_tests(sample.answer, suite, as_text(sample.inputs.get("prompt")))
    if feedback.verdict == "abstain":
        raise CannotGradeError(f"the hidden tests did not all run. {feedback.findings[0]}")
    return {"score": feedback.verdict == "pass"}


@functools.cache
def _rouge() -> Any:
    import regex
    from rouge_score.rouge_scorer import RougeScorer
    from rouge_score.tokenizers import DefaultTokenizer

    english = DefaultTokenizer(use_stemmer=True)

    class AnyScript:
        """The usual tokenizer drops all but ASCII. A script without spaces goes by character."""

        def tokenize(self, text: str) -> list[str]:
            words = regex.findall(r"[^\W_]+", regex.sub(_UNSPACED, r" \g<0> ", text.casefold()))
            return [
                t for word in words for t in (english.tokenize(word) if word.isascii() else [word])
            ]

    return RougeScorer(["rouge1", "rouge2", "rougeL"], tokenizer=AnyScript())


async def _overlap(sample: Sample) -> Grades:
    from sacrebleu.metrics.bleu import BLEU

    rouge = await in_thread(lambda: _rouge().score_multi(_references(sample), sample.answer))
    bleu = BLEU(effective_order=True).sentence_score(sample.answer, _references(sample))
    return {
        "score": rouge["rougeL"].fmeasure,
        "ROUGE-1": rouge["rouge1"].fmeasure,
        "ROUGE-2": rouge["rouge2"].fmeasure,
        "BLEU": bleu.score,
    }


PREFERENCE = Grader("preference", prefer, is_relative=True)


async def _result_set(sample: Sample) -> Grades:
    def is_right() -> bool:
        database, gold = database_at(sample.inputs["database"]), str(sample.gold)
        try:
            expected = database.run(gold)
        except QueryError as error:
            raise CannotGradeError(f"its gold query does not run. {error}") from None
        try:
            result = database.run(sample.answer)
        except QueryError:
            return False
        return are_same(result, expected) and is_same_order(database, result, gold)

    return {"score": float(await in_thread(is_right))}


MATCH = Grader("match", _match, ("gold",))
_GRADERS = {
    grader.name: grader
    for grader in (
        MATCH,
        PREFERENCE,
        replace(PREFERENCE, name="sentiment", measure="sentiment"),
        Grader("hidden-tests", _hidden_tests, ("hidden_tests",)),
        Grader("overlap", _overlap, ("target", "summary", "reference"), measure="entailment"),
        Grader("result-set", _result_set, ("query",)),
    )
}
_OF_PAPERS = {
    **{name: f"redraft.papers.refiner.graders:{name}" for name in ("equations", "rules", "norms")},
    **{
        name: f"redraft.papers.graders:{name.upper().replace('-', '_')}"
        for name in ("number", "constraints", "coverage", "speed-up", "readability")
    },
}


def find_grader(choice: str | Callable[..., Any]) -> Grader:
    if not isinstance(choice, str):
        return _from_function(choice)
    if ".py" in choice:
        return _from_function(load_function(choice))
    if choice in ("hidden-tests", "speed-up", "readability"):
        require_sandbox()
    if choice in _OF_PAPERS:
        grader: Grader = pkgutil.resolve_name(_OF_PAPERS[choice])
        return grader
    if choice not in _GRADERS:
        raise unknown("grader", choice, [*_GRADERS, *_OF_PAPERS, "FILE.py:FUNCTION"])
    if choice == "overlap":
        require_extra("ROUGE and BLEU", "metrics", "rouge_score", "sacrebleu")
    return _GRADERS[choice]


def _from_function(function: Callable[..., Any]) -> Grader:
    offered = ("gold", "row", "inputs", "text")
    wanted = {
        name: name if name in offered else "gold"
        for name, parameter in [*parameters_of(function).items()][1:]
        if name in offered or parameter.default is parameter.empty
    }
    if len(wanted.keys() - offered) > 1:
        raise InputError(f"After the answer, a grader's parameters may be: {', '.join(offered)}.")

    async def grade(sample: Sample) -> Grades:
        extra = {name: getattr(sample, field) for name, field in wanted.items()}
        score = await call_user(function, sample.answer, **extra)
        score = score.item() if getattr(score, "ndim", None) == 0 else score
        if not (isinstance(score, numbers.Real) and 0 <= float(score) <= 1):
            raise CannotGradeError(
                f"it returned {score!r:.60}, not True, False or a score from 0 to 1"
            )
        return {"score": float(score)}

    return Grader(
        name_of(function), grade, ("gold",) if "gold" in wanted.values() else (), is_cached=False
    )
