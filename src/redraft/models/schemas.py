"""What a JSON schema must be like for a provider to hold a model to it."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from redraft.core.calls import Request

_NAMED_PARTS = ("properties", "$defs", "definitions")
_UNNAMED_PARTS = ("items", "prefixItems", "anyOf", "oneOf", "allOf")
_NEVER_STRICT = {"allOf", "oneOf", "not", "if", "dependentRequired", "dependentSchemas"}
_NEVER_STRICT |= {"uniqueItems", "contains", "prefixItems", "unevaluatedItems"}
_NEVER_STRICT |= {"patternProperties", "propertyNames", "minProperties", "maxProperties"}
_NEVER_STRICT |= {"unevaluatedProperties"}


def wanted_schema(request: Request) -> Mapping[str, Any] | None:
    """A forced form would leave no room for a tool call."""
    return None if "tools" in request.params else request.schema or None


def openai_format(request: Request) -> dict[str, Any] | None:
    schema = wanted_schema(request)
    if not schema or schema.get("type") != "object":
        return None
    is_strict = all(
        part.get("additionalProperties") is False
        and set(part.get("required", ())) == set(part.get("properties", ()))
        for part in _objects(schema)
    ) and not any(part.keys() & _NEVER_STRICT for part in _parts(schema))
    return {"name": "reply", "schema": schema, "strict": is_strict}


def names_all_its_keys(schema: Mapping[str, Any]) -> bool:
    """Whether forbidding other keys, as Anthropic does, leaves room for a right answer."""
    return all(
        part.get("properties")
        and not (part.get("additionalProperties") or part.get("patternProperties"))
        and set(part.get("required", ())) <= set(part["properties"])
        for part in _objects(schema)
    )


def with_defs(schema: Mapping[str, Any]) -> dict[str, Any]:
    """With `definitions` under its newer name, the only one that Anthropic's SDK follows."""
    renamed: dict[str, Any] = json.loads(json.dumps(schema).replace('"#/definitions/', '"#/$defs/'))
    if "definitions" in renamed:
        renamed["$defs"] = {**renamed.pop("definitions"), **renamed.get("$defs", {})}
    return renamed


def _objects(schema: Any) -> Iterator[Mapping[str, Any]]:
    return (
        part for part in _parts(schema) if "object" in part.get("type", ()) or "properties" in part
    )


def _parts(schema: Any) -> Iterator[Mapping[str, Any]]:
    if isinstance(schema, list):
        for item in schema:
            yield from _parts(item)
    elif isinstance(schema, Mapping):
        yield schema
        yield from _parts([part for key in _NAMED_PARTS for part in schema.get(key, {}).values()])
        yield from _parts([schema.get(key) for key in _UNNAMED_PARTS])
