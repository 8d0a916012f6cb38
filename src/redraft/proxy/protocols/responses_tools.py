"""The tools of a Responses request, as the plain functions that any model takes, and back."""

import json
from typing import Any

from redraft.models.translation import ToolCall, as_object
from redraft.proxy.protocols import Json, objects, unsupported

_TEXT_INPUT = {
    "type": "object",
    "properties": {"input": {"type": "string", "description": "The tool's whole input, as text."}},
    "required": ["input"],
    "additionalProperties": False,
}


class Tools:
    def __init__(self, request: Json) -> None:
        self.functions: list[Json] = []
        self._origins: dict[str, Json] = {}
        """By each function's name: the fields that name its call for the client."""
        written = request.get("input")
        items = objects(written, "input") if isinstance(written, list) else []
        lists = [request, *(item for item in items if item.get("type") == "additional_tools")]
        tools = [tool for group in lists for tool in objects(group.get("tools", []), "tools")]
        # Agents offer a provider's search unasked, and can do without it.
        kept = [tool for tool in tools if not str(tool.get("type")).startswith("web_search")]
        for tool in kept or tools:
            is_group = tool.get("type") == "namespace"
            for member in objects(tool.get("tools"), "tools") if is_group else [tool]:
                self._add(member, tool if is_group else {})

    def _add(self, tool: Json, group: Json) -> None:
        if tool.get("type") not in ("function", "custom") or not isinstance(tool.get("name"), str):
            raise unsupported("A tool", tool)
        is_custom, name = tool["type"] == "custom", tool["name"]
        namespace = {"namespace": group.get("name")} if group else {}
        kind = "custom_tool_call" if is_custom else "function_call"
        origin = {"type": kind, "name": name, **namespace}
        if origin in self._origins.values():
            return
        name = f"{group.get('name')}__{name}" if name in self._origins else name
        self._origins[name] = origin
        about = [tool.get("description"), group.get("description")]
        if isinstance(form := tool.get("format"), dict) and form.get("definition"):
            about.append(f"Its input follows this grammar:\n{form['definition']}")
        function = {
            "name": name,
            "description": "\n\n".join(map(str, filter(None, about))) or None,
            "parameters": _TEXT_INPUT if is_custom else tool.get("parameters"),
            "strict": tool.get("strict"),
        }
        present = {field: value for field, value in function.items() if value is not None}
        self.functions.append({"type": "function", "function": present})

    def choice(self, choice: Any) -> Any:
        match choice:
            case {"type": "function" | "custom", "name": str()}:
                return {"type": "function", "function": {"name": self._name_of(choice)}}
            case dict():
                raise unsupported('A "tool_choice"', choice)
        return choice

    def call_in(self, item: Json) -> Json:
        is_custom = item["type"] == "custom_tool_call"
        arguments = json.dumps({"input": item.get("input")}) if is_custom else item.get("arguments")
        if not isinstance(arguments, str):
            raise unsupported("An input", item)
        return ToolCall(item["call_id"], self._name_of(item), arguments).to_dict()

    def item_for(self, call: Json) -> Json:
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        origin = self._origins.get(name, {"type": "function_call", "name": name})
        if origin["type"] == "function_call":
            return {**origin, "call_id": call["id"], "arguments": arguments}
        return {**origin, "call_id": call["id"], "input": str(as_object(arguments).get("input"))}

    def _name_of(self, named: Json) -> str:
        prefixed = f"{named.get('namespace')}__{named['name']}"
        return prefixed if prefixed in self._origins else str(named["name"])
