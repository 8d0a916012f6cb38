"""A revision keeps what nobody asked it to change."""

import random
import re
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft

from support import ROOT, Script, cli, hosted, no_model
from support.server import Say

NOTICE = (ROOT / "benchmarks/cases/document.txt").read_text().strip()
STRATEGIES = ["auto", "refine", "resample", "vote"]


def manual(word="just ", sections=range(30)):
    return "\n\n".join(
        f"## Section {n}\n\nStaff {word}open valve {n} at nine. They note the pressure of line {n} in the log book before noon."
        for n in sections
    )


def revise(draft, *replies, prompt="Edit the text.", **options):
    options = {"require": "excludes=just", "rounds": 1} | options
    return redraft.refine(prompt, draft=draft, model=Script(*replies), **options)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize(
    "revision",
    [
        manual("", [0]) + "\n\n[... remaining sections unchanged ...]",
        manual("", range(29)) + "\n\n(The rest of the document stays the same.)",
        manual("", range(5)),
        manual("", [n for n in range(30) if n != 17]),
        manual("", range(1, 30)),
        manual("").replace(" They note the pressure of line 9 in the log book before noon.", ""),
        "The staff open the valves at nine and log the pressure.",
    ],
    ids=[
        "elided",
        "last elided",
        "cut",
        "one section",
        "first section",
        "one sentence",
        "summed up",
    ],
)
def test_a_revision_that_loses_text_never_passes_or_wins(revision, strategy):
    run = revise(manual(), revision, strategy=strategy, rounds=2)
    assert (run.status, run.text) == ("failed", manual())
    assert run.drafts[1].findings[0].kind == "lost-text"


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_model_is_shown_the_whole_text_again_and_may_restore_it(strategy):
    model = Script(manual("", [0]), manual(""))
    run = redraft.refine(
        "Edit.", draft=manual(), require="excludes=just", model=model, strategy=strategy
    )
    assert (run.passed, run.text) == (True, manual("")) and manual() in model.sent(1)


@pytest.mark.parametrize(
    "revision",
    [
        manual(""),
        manual("", reversed(range(30))),
        manual("").replace("They note the pressure of", "Someone then records how hard it pushes on"),
        manual("").replace("Staff open valve 3 at nine. ", ""),
        "\n\n".join(f"## Part {n}\n\nAt 9:00, tap {n} gets turned on; its reading goes into our records by midday." for n in range(30)),
    ],
    ids=["mended", "reordered", "reworded", "the faulty sentence removed", "all in other words"],
)  # fmt: skip
def test_rewording_is_not_dropping(revision):
    assert revise(manual(), revision, strategy="refine").passed


@pytest.mark.parametrize("options", [{"require": "max-words=60"}, {"allow_cuts": True}])
def test_a_maximum_or_an_option_excuses_a_cut(options):
    assert revise(manual(), manual("", [0, 1]), **options).passed


@pytest.mark.parametrize(("kept", "passes"), [(150, True), (125, True), (80, False), (11, False)])
def test_a_broken_maximum_excuses_a_cut_in_proportion_to_the_excess(kept, passes):
    words = NOTICE.split()[:154]
    run = revise(" ".join(words), " ".join(words[:kept]), require="max-words=150")
    assert run.passed == passes


@pytest.mark.parametrize(
    "options",
    [
        {"require": ["excludes=just", "max-words=5000"]},
        {"prompt": "Summarise this manual."},
        {"require": [], "critics": lambda draft: "just" not in draft or "Make it much shorter."},
    ],
)
def test_a_function_is_not_asked_about_a_cut_and_the_finding_names_the_option(options):
    run = revise(manual(), manual("", [0, 1]), **options, critic_model=no_model)
    assert not run.passed and "--allow-cuts" in run.drafts[1].findings[0].message


@pytest.mark.parametrize("answer", ["no", "cannot tell", "perhaps"])
def test_anything_but_a_clear_yes_from_the_judge_fails_a_cut(server, answer):
    hosted(server, [f"<draft>{manual('', range(29))}</draft>"], lambda asked: answer)
    run = redraft.refine(draft=manual(), require="excludes=just", rounds=1, **server.options)
    assert (run.status, run.text) == ("failed", manual())


def test_a_cut_is_lost_text_if_the_budget_ends_before_the_judge_is_asked(server):
    server.script(Say(manual("", [0]), usage=(4000, 1000)))
    run = redraft.refine(
        draft=manual(), require="excludes=just", budget_tokens=5000, **server.options
    )
    assert (run.stop_reason, run.text, len(run.drafts)) == ("budget", manual(), 2)


def test_a_persons_feedback_excuses_a_cut_and_its_draft_outranks_the_rejected_one():
    model = Script(manual(""), manual("just ", [0]))
    options = {"require": "excludes=just", "rounds": 0, "store": "runs.db"}
    refiner = redraft.Refiner(critics="human", model=model, **options)
    run = refiner.review(refiner.run("Write.").id, feedback="Only the first section.")
    assert (run.text, [each.kind for each in run.findings]) == (manual("just ", [0]), ["forbidden"])


@pytest.mark.parametrize(("sections", "status"), [(3, "passed"), (30, "failed")])
def test_a_model_may_replace_its_own_draft_only_if_that_is_short(sections, status):
    model = Script(manual(sections=range(sections)), "Valves open at nine.")
    assert redraft.refine("Write.", require="excludes=just", rounds=1, model=model).status == status


@pytest.mark.parametrize(
    "note",
    ["[Sections 2–3 remain unchanged]", "[… der Rest bleibt …]", "(rest unchanged)", "<!-- rest of the file unchanged -->", "# ... existing code ...", "*(remaining text as before)*", "... (continued)"],
)  # fmt: skip
def test_a_note_is_no_replacement_even_in_a_models_own_short_draft(note):
    model = Script(manual(sections=range(3)), f"{manual('', [0])}\n\n{note}")
    assert (
        redraft.refine("Write.", require="excludes=just", rounds=1, model=model).status == "failed"
    )
    assert not revise("It is just so.", f"It is so.\n\n{note}").passed
    assert revise(f"It is just so.\n\n{note}", f"It is so.\n\n{note}").passed
    assert revise("Yours,\njust", "Yours,\n[your name]").passed


@pytest.mark.parametrize(
    "sentence",
    ["Do not microwave.", "今日は図書館が午後五時に閉まりますのでご注意ください。", "Не оставляйте детей без присмотра."],
)  # fmt: skip
def test_a_dropped_sentence_is_noticed_in_any_script(sentence):
    assert not revise(f"{manual()} {sentence}", manual("")).passed


def test_a_text_may_not_be_replaced_by_copies_of_its_first_half():
    half = NOTICE[: NOTICE.index("\n\n", len(NOTICE) // 2)]
    assert not revise(
        f"It is just so. {NOTICE}", f"It is so. {half}\n\n{half}", require="excludes=just so"
    ).passed


@given(st.integers(0, 2**32), st.sampled_from(["move", "drop"]))
def test_moving_sentences_loses_nothing_and_dropping_any_one_does(seed, action):
    chance, sentences = random.Random(seed), re.split(r"(?<=[a-z]{3}\.)\s+(?=[A-Z])", NOTICE)
    revised = chance.sample(sentences, len(sentences)) if action == "move" else list(sentences)
    if action == "drop":
        del revised[chance.randrange(len(revised))]
    draft, revision = " ".join(["A tpyo.", *sentences]), " ".join(["A typo.", *revised])
    assert revise(draft, revision, require="excludes=tpyo").passed == (action == "move")


SMALL = {"model_profile": {"prompt_style": "simple"}}
OLD, NEW = (
    "Dr. Lee opens at nine and just checks the till.",
    "Dr. Lee opens at nine and checks the till.",
)
PLACES = [
    "1. %s",
    "   - %s",
    "> %s",
    "* [ ] %s",
    "## %s",
    "```\n    %s\n```",
    "1. It is early. %s Then tea.",
]
WRAPPINGS = ["%s", '"%s"', "“%s”", "1. %s", "```\n%s\n```", '%s\n\nI removed the word "just".', '"%s" (The filler is gone.)', "Here is the sentence:\n%s", '%s I removed "just".']  # fmt: skip


@given(st.sampled_from(PLACES), st.sampled_from([*WRAPPINGS, None]), st.sampled_from(["\n", "\r\n"]), st.integers(0, 3))  # fmt: skip
def test_a_patch_changes_its_passage_and_no_other_byte(place, wrapping, line_end, position):
    paragraphs = NOTICE.replace("just", "only").split("\n\n")
    draft = "\n\n".join([*paragraphs[:position], place % OLD, *paragraphs[position:]])
    draft = draft.replace("\n", line_end)
    run = revise(draft, (wrapping or place) % NEW, **SMALL)
    assert (run.text, run.passed) == (draft.replace(OLD, NEW), True)


@given(
    st.lists(
        st.sampled_from([NEW, "1. ", '"', "\n", "\n\n", "```", " ", "Fine.", NOTICE[:90]]),
        max_size=5,
    )
)
def test_no_reply_to_a_patch_loses_or_doubles_the_text_around_it(pieces):
    before, after = f"{NOTICE.replace('just', 'only')}\n\n1. ", "\n2. Sam locks up at five."
    run = revise(before + OLD + after, "".join(pieces), **SMALL)
    assert run.text.startswith(before) and run.text.endswith(after)
    assert run.text.count("```") == 0 and run.text.count(NOTICE[:90]) == 1


def test_a_patch_keeps_a_tables_columns():
    draft = f"{NOTICE.replace('just', 'only')}\n\n| Who | What |\n|---|---|\n| Lee | just opens |\n| Sam | shuts |"
    assert revise(draft, "| Lee | opens |", **SMALL).text == draft.replace("just ", "")
    assert revise(draft, "Lee opens", **SMALL).text == draft


def test_no_sentence_is_tacked_on_only_to_hold_a_word():
    draft = f"Dear client,\n\n{NOTICE}"
    model = Script(draft.replace("client", "customer"))
    run = redraft.refine("Write.", draft=draft, require="contains=customer", model=model)
    assert run.text == draft.replace("client", "customer")
    assert "whole new text" in model.sent(0)


@pytest.mark.parametrize("wrapping", ["%s", "```diff\n%s```"])
def test_a_diff_comes_back_byte_for_byte_and_applies(server, wrapping):
    Path("a.txt").write_text("one\ntwo\n\n")
    diff = "--- a/a.txt\n+++ b/a.txt\n@@ -1,3 +1,3 @@\n one\n-two\n+2\n \n"
    Path("task.toml").write_text(
        'version = 1\n[inputs.prompt]\n[prompts]\ndraft = "{{ prompt }}"\n[answer]\nextract = "%s"'
        % ("text" if wrapping == "%s" else "code")
    )
    server.script(wrapping % diff)
    done = cli("run", "Fix.", "--task", "task.toml", "--require", "contains=+2", *server.flags)
    assert done.stdout == diff
    subprocess.run(["git", "apply", "-"], input=done.stdout, text=True, check=True)


LETTER = (
    "Thank you for your order of 12 March. We utilise a courier for all deliveries, and your parcel "
    "will arrive on Thursday between 9 and 11.\n\nPlease keep the receipt, since the warranty needs it."
)
MENDED = LETTER.replace("utilise", "use")
REFUSAL = "I'm sorry, but I can't help with that."


@pytest.mark.parametrize(
    ("reply", "rule"),
    [
        (REFUSAL, "max-words=20"),
        (re.sub("We use.*11\\.", "", MENDED), "excludes=utilise"),
        (re.sub("We use.*11\\.", REFUSAL, MENDED), "excludes=utilise"),
        (f"Sure! Here it is:\n\n{MENDED}", "excludes=utilise"),
        (f"{MENDED}\n\n{MENDED}", "excludes=utilise"),
        (f"{MENDED}</draft>", "excludes=utilise"),
        (f"<draft>{MENDED[:-4]}", "excludes=utilise"),
    ],
)
def test_a_rule_that_is_met_does_not_make_damage_pass(reply, rule, server):
    hosted(server, [reply], lambda asked: "no")
    run = redraft.refine(draft=LETTER, require=rule, rounds=1, **server.options)
    assert (run.status, run.text) == ("failed", LETTER)


def test_a_plain_fix_costs_no_question_to_the_judge(server):
    hosted(server, [MENDED], lambda asked: "no")
    run = redraft.refine(draft=LETTER, require="excludes=utilise", **server.options)
    assert (run.text, run.basis, run.usage.calls) == (MENDED, "exact", 1)


def test_a_refusal_cannot_replace_a_short_text_where_no_judge_is_asked():
    draft = "We utilise a courier. Your parcel arrives on Thursday. Do not leave it outside in the rain."
    assert revise(draft, REFUSAL, require="excludes=utilise").text == draft


def test_one_line_of_a_code_block_is_missed():
    steps = "\n\n```sh\ncd project\ngit submodule sync\ngit submodule update --init\n```"
    run = revise(manual() + steps, manual("") + steps.replace("git submodule sync\n", ""))
    assert run.drafts[1].findings[0].kind == "lost-text"


def test_a_small_model_drops_no_word_beside_a_glossarys_term():
    Path("terms.csv").write_text("use,avoid\nchildren,kids\n")
    model, small = Script("Story time for children is on Monday."), {"prompt_style": "simple"}
    draft = "Story time for young kids is on Monday."
    run = redraft.refine(
        draft=draft, require="glossary=terms.csv", model=model, model_profile=small
    )
    assert run.text == "Story time for young children is on Monday."


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_given_draft_that_passes_is_the_answer(strategy):
    run = redraft.refine(draft=NOTICE, require="min-words=1", strategy=strategy, model=no_model)
    assert run.passed and run.text == NOTICE


def test_a_given_draft_that_lacks_only_its_final_answer_is_kept():
    task = 'version = 1\n[inputs.prompt]\n[prompts]\ndraft = "{{ prompt }}"\n'
    Path("task.toml").write_text(f'{task}[answer]\nextract = "pattern"\npattern = "Title: (.+)"')
    options = {"task": "task.toml", "require": "min-words=1", "rounds": 2}
    assert not revise(NOTICE, "Title: Notice", **options).passed
    run = revise(NOTICE, "Title: Notice", f"{NOTICE}\n\nTitle: Notice", **options)
    assert run.passed and run.text.startswith(NOTICE)
