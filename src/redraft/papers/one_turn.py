"""`one-turn`: a reply holds none of the conversation's speaker labels."""

import re

from redraft.core.critic import Critic, Inputs, Needs
from redraft.core.feedback import PASS, Feedback, fail
from redraft.critics.exact import exact
from redraft.tasks.task import as_text

# A name of up to three words and a colon, at the start of a line, in bold or in a list or not.
_LABEL = re.compile(
    r"""^[ \t>*_"“-]{0,8}([^\W\d_][\w.'-]{0,30}(?: [\w.'-]{1,30}){0,2})[*_]{0,2} ?[:：](?!//)""",
    re.MULTILINE,
)


@Needs(required=("context",))
def one_turn(inputs: Inputs) -> Critic:
    speakers = {_name(label) for label in _LABEL.findall(as_text(inputs["context"]))}

    def check(text: str) -> Feedback:
        for label in _LABEL.findall(text):
            if _name(label) in speakers:
                return fail(
                    "speaker-label",
                    f'A line begins "{label}:". Answer the last speaker, and write no label.',
                )
        return PASS

    return exact(None, check)


def _name(label: str) -> str:
    return label.rstrip("_").casefold()
