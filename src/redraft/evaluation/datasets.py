"""Reads the rows of well-known public data sets, each recognised by its columns."""

import pkgutil
import re
from collections.abc import Iterator
from statistics import fmean

from redraft.jobs.rows import Row

_SOLVERS = ("6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification")
_GOOD_FED_RATING = 3  # FED's overall rating runs from 0 to 4


def for_comparison(row: Row) -> Row:
    """Adds the columns that the built-in tasks and graders read."""
    if isinstance(row.get("test_list"), list) and "tests" not in row:  # MBPP
        imports, asserts = row.get("test_imports") or [], row["test_list"]
        return {**row, "tests": [*imports, *asserts[:1]], "hidden_tests": [*imports, *asserts]}
    if {"entry_point", "test"} <= row.keys():  # HumanEval
        return {**row, "hidden_tests": f"{row['test']}\ncheck({row['entry_point']})"}
    if {"Question", "Numbers"} <= row.keys():  # SVAMP, whose numbers are masked
        from_svamp = pkgutil.resolve_name("redraft.papers.refiner.steps.equations:from_svamp")
        return {**row, **from_svamp(row)}
    return row


def for_audit(row: Row) -> Iterator[Row]:
    """Rows with the columns `draft` and `label`."""
    if set(_SOLVERS) <= row.keys():  # GSM8K's model solutions
        for solver in _SOLVERS:
            solution = re.sub(r"<<.*?>>", "", row[solver]["solution"])
            yield {"prompt": row["question"], "draft": solution, "label": row[solver]["is_correct"]}
    elif {"steps", "mistake_index"} <= row.keys():  # BIG-Bench Mistake
        is_right = row["mistake_index"] is None
        yield {"prompt": row["input"], "draft": "\n".join(row["steps"]), "label": is_right}
    elif {"annotations", "response", "context"} <= row.keys():  # FED
        ratings = [rating for rating in row["annotations"]["Overall"] if isinstance(rating, int)]
        label = fmean(ratings) >= _GOOD_FED_RATING if ratings else None
        reply = row["response"].removeprefix("System: ")
        yield {"context": row["context"], "prompt": row["context"], "draft": reply, "label": label}
    elif {"doc", "summary", "label"} <= row.keys():  # SummEdits
        yield {**row, "draft": row["summary"], "document": row["doc"]}
    else:
        yield row
