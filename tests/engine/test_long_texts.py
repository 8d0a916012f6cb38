"""A long text is revised by edits, and all else in it stays byte for byte."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft
from redraft.formats.sections import sections

from support import Script, edit, no_model, text_of

PART = (
    "## Step {n}\n\nOpen panel {n} and check the seal. {fault} the small key to turn it.\n"
    "Wait until the light is green,  then close the lid and note the time.\n\n"
    "```sh\nrun --step {n}\n```\n\n| a | b |\n|---|---|\n| {n} | ok |\n\n"
)


def manual(parts, fault="Use", line_end="\n"):
    body = (PART.format(n=n, fault=fault if n % 5 == 0 else "Use") for n in range(parts))
    return f"---\ntitle: Manual\n---\n\n{''.join(body)}".replace("\n", line_end)


class Mender(Script):
    def __call__(self, messages):
        self.requests.append(messages)
        lines = re.findall(r"line (\d+)(?:, column|;|: )", text_of(messages))
        return "".join(edit("Utilise", "Use", line=each) for each in lines)


@pytest.fixture(autouse=True)
def terms(isolated):
    Path("terms.csv").write_text(
        "Use,Avoid\nuse,utilise\nGitHub,github\nlog file,log\nsign in,log on\n"
    )


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "critic",
    [
        {"require": "glossary=terms.csv"},
        {"require": "excludes-word=utilise"},
        {"check": '! grep -Hn Utilise "$REDRAFT_DRAFT"'},
    ],
)
def test_many_faults_are_mended_in_one_call_that_costs_what_they_do(critic, line_end):
    run = redraft.refine(
        draft=manual(100, "Utilise", line_end), model=(model := Mender()), **critic
    )
    assert run.passed and run.text == manual(100, "Use", line_end)
    assert len(model.requests) == 1 and len(model.sent(0)) < len(run.text) / 3


@pytest.mark.parametrize(("reply", "fault"), [(manual(20), "Use"), ("Sorry, no.", "Utilise")])
def test_the_whole_text_is_accepted_and_a_useless_reply_does_no_harm(reply, fault):
    run = redraft.refine(
        draft=manual(20, "Utilise"), model=Script(reply), require="glossary=terms.csv"
    )
    assert (run.text, run.passed) == (manual(20, fault), fault == "Use")


def test_a_fault_with_no_place_is_mended_by_quoted_edits():
    model = Script(edit("panel 7 and", "hatch 7 and"))
    critic = lambda draft: "panel 7 " not in draft or "The seventh is a hatch."  # noqa: E731
    run = redraft.refine(draft=manual(20), model=model, critics=critic)
    assert run.passed and run.text == manual(20).replace("panel 7 ", "hatch 7 ")


def test_a_text_past_the_context_is_judged_and_revised_by_section():
    def model(messages):
        said = text_of(messages)
        assert len(said) < 6000
        if "<edit>" in said:
            return edit("Utilise", "Use")
        return "No. Too formal." if "Utilise" in said else "Yes."

    draft = manual(60).replace("seal. Use", "seal. Utilise", 1)
    options = {"criterion": "is plain", "model_profile": {"context_tokens": 2000}}
    run = redraft.refine(draft=draft, model=model, **options)
    assert run.passed and run.text == manual(60)


def test_a_linters_lines_become_places_and_a_traceback_stays_whole():
    def findings(report):
        return redraft.check("one two\nthree four", check=f"printf '{report}'; exit 1").findings

    found = findings("x.md:2:7: E1 bad\\nx.md:1: worse\\nFound 2 errors.")
    assert [(each.span, each.message) for each in found] == [
        ((14, 18), "E1 bad"),
        ((0, 7), "worse"),
    ]
    assert [each.span for each in findings("x.py:1: in f\\n  f()\\nE  Boom")] == [None]


@pytest.mark.parametrize(
    ("text", "places"),
    [
        ("UTILISE it; utiliser.", ["UTILISE"]),
        ("GitHub, Github", ["Github"]),
        ("The Log file, the log, a blog. Log\non.", ["log", "Log\non"]),
    ],
)
def test_a_glossary_finds_whole_terms_in_any_case(text, places):
    run = redraft.check(text, require="glossary=terms.csv")
    assert [text[slice(*each.span)] for each in run.findings] == places


ORIGINAL = "# Hi\n\nPay 5 or 5, at -3. See [it](https://a.example/x). Run `go`, {name} %s.\n\n```\nx = 1\n```"


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        ("numbers", "or 5", "or 50"),
        ("numbers", "-3", "3"),
        ("links", "/x", "/xy"),
        ("code", "`go`", "go"),
        ("code", "x =", "y ="),
        ("headings", "# Hi", "## Hi"),
        ("placeholders", "{name}", "{nom}"),
        ("placeholders", "%s", "%d"),
    ],
)
def test_preserves_notices_each_kind(kind, old, new):
    options = {"require": f"preserves={kind}", "original": "english", "english": ORIGINAL}
    assert redraft.check(ORIGINAL.replace("Pay", "Zahle"), **options).passed
    assert redraft.check(ORIGINAL.replace(old, new), **options).status == "failed"


@pytest.mark.parametrize(
    ("rule", "said"),
    [("preserves=links", "original"), ("preserves=link", '"links"'), ("glossary=no.csv", "no.csv")],
)
def test_a_rule_that_could_not_fail_is_refused(rule, said):
    with pytest.raises(redraft.InputError, match=said):
        redraft.check("Text.", require=rule, model=no_model)


@given(
    st.lists(
        st.sampled_from(["# H\n", "Some words. ", "\n\n", "\r\n", "```\n", "- x\n"]), max_size=40
    )
)
def test_sections_hold_all_of_a_text_once(parts):
    text = "".join(parts)
    assert "".join("".join(text[a:b] for a, b in sections(text, 8)).split()) == "".join(
        text.split()
    )


def edited(tail, reply):
    """The second draft, of a long text that ends so."""
    draft = manual(12) + tail
    run = redraft.refine(
        draft=draft, critics=lambda text: text != draft, model=Script(reply), rounds=1
    )
    assert run.drafts[1].text.startswith(manual(12))
    return run.drafts[1].text.removeprefix(manual(12)), [
        each.kind for each in run.drafts[1].findings
    ]


LINES = ["x1", "x12", "  x1", "y x1", "<old>", "=======", "é z"]


@given(st.lists(st.sampled_from(LINES), min_size=1, max_size=6), st.integers(0), st.booleans())
def test_an_edit_lands_on_the_one_place_that_it_quotes_or_is_refused(lines, index, names_line):
    index, tail = index % len(lines), "\n".join(lines)
    line = manual(12).count("\n") + index + 1 if names_line else None
    reply = edit(lines[index].replace("<old>", "\0"), "new", line=line)
    if "<old>" in tail:  # the delimiters move out of the text's way
        reply = re.sub(r"(</?(?:edit|old|new))(?=[ >])", r"\1-1", reply).replace("\0", "<old>")
    text, faults = edited(tail, reply)
    if "bad-edit" in faults:
        assert text == tail and not names_line and tail.count(lines[index]) > 1
    else:
        assert text == "\n".join([*lines[:index], "new", *lines[index + 1 :]])


@pytest.mark.parametrize(
    ("tail", "reply", "text"),
    [
        ("One. Two two. Three.", edit("Two two.", ""), "One. Three."),
        ("- a1\n- b1\n- c1\n", edit("\n- b1\n", "\n"), "- a1\n- c1\n"),
        ("a1 b1 c1", edit("a1", "A") + edit("c1", "C") + "I fixed both.", "A b1 C"),
    ],
)  # fmt: skip
def test_an_edit_changes_nothing_but_its_words(tail, reply, text):
    assert edited(tail, reply)[0] == text


@pytest.mark.parametrize(
    "faulty", [edit("1 b1", "x"), edit("a1 b1", "x"), edit("absent", "x"), "<edit><old>b1</old>"]
)
def test_an_edit_that_is_refused_is_a_finding_and_the_others_land(faulty):
    assert edited("a1 b1", edit("a1", "A") + faulty) == ("A b1", ["bad-edit"])


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ("Open a log file,\n  but not the lid.", "Open a log file,\n  but not the lid."),
        ("Sorry, I cannot.", "Open an log file,\n  but not the lid."),
    ],
)
def test_a_term_that_a_small_model_does_not_replace_is_replaced_for_it(reply, text):
    Path("terms.csv").write_text("use,avoid\nlog file,archive\n")
    draft = "Open an archive,\n  but not the lid."
    assert (
        redraft.refine(
            draft=draft,
            model=Script(reply),
            require="glossary=terms.csv",
            model_profile={"prompt_style": "simple"},
        ).text
        == text
    )
