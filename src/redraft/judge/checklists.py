"""The judge says what an excellent answer to one request would do."""

from dataclasses import replace

from redraft.core.critic import Ask
from redraft.formats.markdown import list_items
from redraft.formats.replies import json_values
from redraft.judge.in_json import closed_object
from redraft.judge.material import Material

_ASKED = (
    "Write a checklist of up to seven things that the best possible reply would do for its "
    "reader. Be as demanding as an expert editor: name what would most improve this reply, and the "
    "strengths that it must keep. Each item is one short sentence about what such a reply does, "
    "true or false of any version, and particular to this request. None may call for a fact that "
    "is not given here, however true, or for length or extras, and none may compare versions."
)
_ASKED_IF_SMALL = "List three things that a good reply to this request must do, one on each line."
_SCHEMA = closed_object({"items": {"type": "array", "items": {"type": "string"}}})


async def written_checklist(ask: Ask, material: Material) -> tuple[str, ...]:
    if ask.profile.is_capable:
        request = material.request(f'{_ASKED}\nAnswer in JSON: {{"items": ["…"]}}')
        reply = await ask(replace(request, schema=_SCHEMA))
    elif ask.profile.is_small:  # shown the reply, it would only describe that
        request = replace(material, texts={}).request(_ASKED_IF_SMALL)
        reply = await ask(replace(request, length="list"))
    else:
        reply = await ask(material.request(f"{_ASKED}\nGive only the items, one on each line."))
    lines = reply.text.splitlines()[: -1 if reply.cut_off else None]
    for value, _, _ in json_values(reply.text):
        if isinstance(value, dict) and isinstance(value.get("items"), list):
            lines = [item for item in value["items"] if isinstance(item, str)]
    items = (item for item in list_items(lines) if not item.endswith(":"))
    return tuple(items)[: 3 if ask.profile.is_small else 10]
