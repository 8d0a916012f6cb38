"""`acronym`: one short word whose letters come from the title."""

import re
from dataclasses import replace

from redraft.core.critic import Critic, Inputs, Needs
from redraft.core.feedback import Feedback, fail
from redraft.critics.exact import exact
from redraft.tasks.task import as_text

_LONGEST = 10


@Needs(required=("title",))
def acronym(inputs: Inputs) -> Critic:
    title = as_text(inputs["title"])
    words = re.findall(r"[^\W_]+", title.upper())

    def check(text: str) -> Feedback:
        word = text.strip(" \n\"'*`.“”")
        letters = re.findall(r"[^\W_]", word.upper())
        if len(word.split()) != 1 or not 2 <= len(letters) <= _LONGEST:
            return fail("form", f"The reply must be one word of 2 to {_LONGEST} letters, alone.")
        first = next((i for i, word in enumerate(words) if word[0] == letters[0]), len(words))
        remaining = iter("".join(words[first:]))
        for position, letter in enumerate(letters):
            if letter not in remaining:
                problem = "does not come next in" if position else "begins no word of"
                message = f'The "{letter}" of {word} {problem} "{title}".'
                score = 0.1 + 0.8 * position / len(letters)
                return fail("letter", message, where=f"letter {position + 1}", score=score)
        return Feedback("pass", answer=word)

    requirement = "Take its letters from the title, in order."
    critic = replace(exact(requirement, check), name="acronym")
    return critic.with_traits(grammar=f"root ::= [A-Z]{{2,{_LONGEST}}}")
