"""A browser's text area has one kind of line end. An edit gives each line its own back."""

import pytest

from redraft.core.parts import Parts
from redraft.viewer.reviews import as_in_a_form, review_in


@pytest.mark.parametrize(
    "texts",
    [
        {"": "one\r\ntwo\r\n"},
        {"": "zero\r\none\ntwo\nthree\n"},
        {"a.txt": "one\r\n", "b.txt": "two\nthree\n"},
    ],
)
def test_an_edit_changes_only_what_was_typed(texts):
    shown = Parts(texts)
    form = {"answer": "edit", "edit": as_in_a_form(shown.text).replace("two", "2")}
    edited = shown.as_edited(review_in(form, shown.text).edit).texts
    assert edited == {name: text.replace("two", "2") for name, text in texts.items()}
