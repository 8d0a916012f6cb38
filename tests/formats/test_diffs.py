import pytest
from hypothesis import given
from hypothesis import strategies as st

from redraft.formats import diffs

texts = st.text(alphabet="ab .\n\r", max_size=80)


@pytest.mark.parametrize("most_units", [4, 20_000])
@given(texts, texts)
def test_a_diff_gives_back_both_texts(monkeypatch, most_units, before, after):
    monkeypatch.setattr(diffs, "_MOST_UNITS", most_units)
    changes = diffs.word_diff(before, after)
    assert "".join(text for kind, text in changes if kind != "added") == before
    assert "".join(text for kind, text in changes if kind != "removed") == after


def test_one_changed_cell_among_many_like_rows_is_all_that_shows():
    rows = [f"| item {n} | in stock | 5 |\n" for n in range(30_000)]
    changed = [*rows[:700], *rows[701:25_000], rows[25_000].replace("in", "no"), *rows[25_001:]]
    changes = diffs.word_diff("".join(rows), "".join(changed))
    assert [each for each in changes if each[0] != "same"] == [
        ("removed", rows[700]),
        ("removed", "in "),
        ("added", "no "),
    ]


def test_a_word_that_comes_to_end_the_text_is_not_changed():
    assert diffs.word_diff("bread each day for you", "bread each day") == [
        ("same", "bread each day"),
        ("removed", " for you"),
    ]
