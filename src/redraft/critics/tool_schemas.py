"""Tools' schemas come in many dialects. What is no JSON Schema must not stop the rest."""

import functools
import operator
from typing import Any
from urllib.parse import unquote

from redraft.critics.schema_errors import validator

_MOST_FAULTS = 200
_VALUES = ("const", "enum", "default", "examples")


def usable_part(schema: Any) -> dict[str, Any]:
    """Without each keyword that cannot be applied."""
    usable = _standard(schema, schema) if isinstance(schema, dict) else {}
    for _ in range(_MOST_FAULTS):
        try:
            validator(usable)
        except ValueError as error:
            path = getattr(error, "instance_path", None)
            try:
                if path:
                    del functools.reduce(operator.getitem, path[:-1], usable)[path[-1]]
                else:
                    del usable["$schema"]
            except (LookupError, TypeError):
                break
        else:
            return usable
    return {}


def _standard(part: Any, root: dict[str, Any]) -> Any:
    """With OpenAPI's `nullable` spelt out, and no reference that leads nowhere."""
    if isinstance(part, list):
        return [_standard(item, root) for item in part]
    if not isinstance(part, dict):
        return part
    standard = {k: v if k in _VALUES else _standard(v, root) for k, v in part.items()}
    if isinstance(standard.get("$ref"), str) and not _leads_somewhere(standard["$ref"], root):
        del standard["$ref"]
    if isinstance(standard.get("type"), str):
        standard["type"] = standard["type"].lower()  # Gemini's are in capitals
    if standard.get("nullable") is not True or part is root:
        return standard
    is_narrowed = standard.keys() & {"enum", "$ref", "allOf", "anyOf"}
    if isinstance(standard.get("type"), str) and not is_narrowed:
        return {**standard, "type": [standard["type"], "null"]}
    return {"if": {"type": "null"}, "else": standard}


def _leads_somewhere(reference: str, part: Any) -> bool:
    start, *steps = unquote(reference).split("/")
    try:
        for step in steps:
            key = step.replace("~1", "/").replace("~0", "~")
            part = part[int(key) if isinstance(part, list) else key]
    except (LookupError, TypeError, ValueError):
        return False
    return start == "#"
