"""A change leaves the text around it as it was."""

import pytest

from redraft.formats.splicing import Splice, spliced
from redraft.revise.whole_files import whole_file_in


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("a\tx\tc\n", "a\t\tc\n"),
        ("x\tb\tc\n", "\tb\tc\n"),
        ("a\tb\tx\n", "a\tb\t\n"),
        ("a x c\n", "a c\n"),
        ("a\n\tx c\n", "a\n\tc\n"),
        ("a\n\tx\nc\n", "a\nc\n"),
    ],
)
def test_a_removed_word_takes_a_space_with_it_but_no_column(text, left):
    assert spliced(text, [Splice(text.index("x"), text.index("x") + 1, "")]) == left


@pytest.mark.parametrize("wrapper", ["%s", "````\n%s````", "```\n%s```", "```markdown\n%s```"])
@pytest.mark.parametrize("language", ["", "sh"])
def test_a_file_that_begins_and_ends_with_a_fence_keeps_both(wrapper, language):
    old = f"```{language}\nmake\n```\n\nThen run teh tests.\n\n```\nmake test\n```\n"
    new = old.replace("teh", "the")
    assert whole_file_in(wrapper % new, "steps.md", old) == new
