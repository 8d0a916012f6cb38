"""The messages that a run begins with: from a prompt, or from a chat that stands in for one."""

from collections.abc import Sequence

from redraft.core import limits
from redraft.core.calls import SYSTEM_ROLES, Message, media_in, text_of, user_with_media
from redraft.core.critic import Inputs
from redraft.core.errors import InputError
from redraft.tasks.task import Prompts
from redraft.tasks.templates import render

_WORDLESS = "(see the attachment)"
_ROLES = (*SYSTEM_ROLES, "user", "assistant", "tool", "function")


def last_question(messages: tuple[Message, ...]) -> str:
    """What the user last asked. Raises InputError if any message is malformed."""
    for number, message in enumerate(messages, 1):
        if not isinstance(message, dict) or message.get("role") not in _ROLES:
            raise InputError(f'Message {number} needs a "role": one of {", ".join(_ROLES)}.')
        content = message.get("content")
        is_parts = isinstance(content, list) and all(isinstance(part, dict) for part in content)
        if not (isinstance(content, str) or is_parts or message["role"] == "assistant"):
            raise InputError(f'Message {number} needs "content": text, or a list of parts.')
    limits.enforce_on_input(messages, "The conversation", limits.REQUEST_BYTES)
    limits.enforce_on_input([text_of(message) for message in messages], "The conversation")
    asked = [message for message in messages if message["role"] == "user"]
    if not asked:
        raise InputError('The messages need one with the role "user".')
    is_wordless = isinstance(asked[-1]["content"], list) and asked[-1]["content"]
    return text_of(asked[-1]) or (_WORDLESS if is_wordless else "")


def opening_messages(
    prompts: Prompts,
    system_prompt: str | None,
    inputs: Inputs,
    chat: tuple[Message, ...] | None,
    attached: Sequence[Message],
) -> tuple[Message, ...]:
    texts = (prompts.system and render(prompts.system, inputs), system_prompt)
    system = [{"role": "system", "content": "\n\n".join(filter(None, texts))}] * any(texts)
    prompt = render(prompts.draft, inputs)
    if chat is None:
        return (*system, user_with_media(prompt, attached))
    *history, last = chat
    if last["role"] == "user" and prompt != last_question(chat):
        last = _reworded(last, prompt)
    if attached and last["role"] == "user":
        last = user_with_media(text_of(last), [*media_in([last]), *attached])
    elif attached:
        return (*system, *history, last, user_with_media(_WORDLESS, attached))
    return (*system, *history, last)


def _reworded(message: Message, text: str) -> Message:
    if isinstance(message["content"], str):
        return {**message, "content": text}
    media = [part for part in message["content"] if part.get("type") != "text"]
    return {**message, "content": [{"type": "text", "text": text}, *media]}
