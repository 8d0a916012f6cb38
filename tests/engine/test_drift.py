import pytest

import redraft

from support import Script

BEFORE = "We met Anna on 12 May in a bad room."


def drift_of(revision, rule="excludes=bad"):
    run = redraft.refine("Go.", draft=BEFORE, require=rule, model=Script(revision), rounds=1)
    return {finding.kind: finding.message for finding in run.drafts[1].drift}


@pytest.mark.parametrize(
    ("revision", "kind", "said"),
    [
        ("We met Anna on 12 May in a fine room" + ", and then some" * 8, "grew", "from 10 to 34"),
        ("We met in May in a fine room.", "dropped", "12, Anna"),
        ("As requested, we met Anna on 12 May.", "mentions-feedback", "As requested"),
    ],
)
def test_harm_that_nobody_asked_for_is_named(revision, kind, said):
    assert list(drift_of(revision)) == [kind]
    assert said in drift_of(revision)[kind]


def test_a_change_that_was_asked_for_is_no_drift():
    assert drift_of("We met Anna on 12 May in a fine room.") == {}
    assert drift_of("We met.", "max-words=3") == {}
    assert drift_of(BEFORE + " And more." * 20, "min-words=40") == {}
    assert drift_of("We met on 12 May in a bad room.", "excludes=Anna") == {}


def test_drift_only_breaks_ties():
    model = Script("We met, as requested.", "We met Anna on 12 May.")
    critics = [lambda draft: 0.1 if "bad" in draft else 0.5]
    run = redraft.refine("Go.", draft=BEFORE, critics=critics, model=model, rounds=2)
    assert run.best == 2
    run = redraft.refine("Go.", draft=BEFORE, critics=critics, model=Script("We met."), rounds=1)
    assert run.best == 1 and run.drafts[1].drift


@pytest.mark.parametrize("rule", ["contains=B-22", "max-words=9"])
def test_a_revision_that_guts_a_given_text_is_named(rule):
    assert "from 10 words to 1" in drift_of("B-22", rule)["gutted"]
    assert drift_of("B-22", "max-words=2") == {}
    asked = redraft.refine("Its code?", require=rule, model=Script(BEFORE, "B-22"))
    assert "gutted" not in [finding.kind for finding in asked.drafts[1].drift]
