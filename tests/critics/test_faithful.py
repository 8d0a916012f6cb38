"""Claims are checked against their sources, and repaired where they stand."""

import json
import re
from pathlib import Path

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft
from redraft.critics.faithful.claims import Markers, claims_in

from support import Script, cli, no_model, serving, text_of

SALES = "Sales rose 12% in Leeds last year. Anna Berg runs the shop, which is closed on Sundays."
STAFF = "The firm has 40 staff. All of them work in the {{ north }} of England."
ROSE, FELL = "Sales rose 12% in Leeds.", "Sales fell 12% in Leeds."
RUNS, EMPLOYS, INVENTED = (
    "Anna Berg runs the shop.",
    "The firm employs 40 people.",
    "It won a prize.",
)
SMALL = {"prompt_style": "simple"}
KNOWN = {
    ROSE: ("supported", "sales rose 12% in Leeds"),
    FELL: ("contradicted", "Sales rose 12% in Leeds"),
    RUNS: ("supported", "Anna Berg runs the shop"),
    EMPLOYS: ("supported", "The firm has 40 staff."),
    **dict.fromkeys(("Hello Sam,", "Hello!", "Report", "Best regards, Kim"), ("no-claim",)),
    **dict.fromkeys(
        ("The sources do not say why.", "The sources do not say."), ("sources-silent",)
    ),
}


class Judge(Script):
    def __init__(self, **known):
        super().__init__()
        self.known = KNOWN | known

    def __call__(self, messages):
        self.requests.append(messages)
        answers = {}
        for number, claim in re.findall(r"(?m)^(\d+)\. (.*?)(?: \[\d+\])*$", text_of(messages)):
            usual = "yes" if claim.startswith("Yes or no") else "unsupported"
            verdict, *quotes = self.known.get(claim, [usual])
            answers[number] = {"quotes": quotes, "reason": "", "verdict": verdict}
        return json.dumps(answers)


def check(text, **options):
    return redraft.check(text, **{"grounded_in": [SALES, STAFF], "model": Judge(), **options})


def faults(run):
    return [(each.kind, run.text[slice(*each.span)]) for each in run.findings]


def refine(draft, model, **options):
    options = {"grounded_in": [SALES, STAFF], "critic_model": Judge(), **options}
    return redraft.refine("How is the firm?", draft=draft, model=model, **options)


def test_all_claims_go_in_one_call_and_each_finding_has_the_sources_words():
    text = f"Hello Sam,\n\n# Report\n\n{FELL} {RUNS} {INVENTED}\nThe sources do not say why.\n\nBest regards,\nKim"
    run = check(text, model=(judge := Judge()))
    assert faults(run) == [("contradicted", FELL), ("unsupported", INVENTED)]
    assert '[1] says: "Sales rose 12% in Leeds"' in run.findings[0].message
    assert len(judge.requests) == 1 and "2. Report" in judge.sent(0)
    assert check(f"{ROSE} {EMPLOYS}").passed


@pytest.mark.parametrize(
    "answer",
    [
        ("supported", "Sales fell 12%"),
        ("supported",),
        ("supported", "the"),
        ("yes",),
        ("supported", "Anna Berg runs the shop", "Sales fell 12%"),
        ("supported", "Sales rose 1"),
    ],
)
def test_support_that_is_not_there_is_no_support(answer):
    assert not check(FELL, model=Judge(**{FELL: answer})).passed


def test_a_bare_yes_and_a_text_with_no_claim_are_unverified():
    assert check(FELL, model=Script("Yes.")).status == "unverified"
    assert check("Hello!").status == "unverified"
    assert check("The sources do not say why.").passed


@pytest.mark.parametrize(
    "claim",
    [
        "The sources do not say why, but sales fell.",
        "Thanks to Anna Berg sales fell.",
        "Hi, sales fell sharply.",
        "Best sales were in York.",
        "Did you know that sales fell 12%?",
    ],
)
def test_a_claim_cannot_hide_in_a_courtesy(claim):
    assert faults(check(f"{RUNS} {claim}")) == [("unsupported", claim)]


@given(
    st.lists(
        st.sampled_from(
            [ROSE, " [1]", "[2, 3]", "\n", "\n\n", "- ", "| a |", "```", " ", "好。", "#"]
        )
    )
)
def test_claims_lie_in_order_inside_the_text(parts):
    text = "".join(parts)
    edges = [
        edge
        for each in claims_in(text, Markers(["a", "b", "c"], are_required=len(parts) % 2))
        for edge in (each.start, each.end)
    ]
    assert edges == sorted(edges) and all(0 <= edge <= len(text) for edge in edges)


@pytest.mark.parametrize(
    ("text", "wrong"),
    [
        (f"{ROSE} [1] {EMPLOYS} [2]", 0),
        ("Sales rose 12% in Leeds [1]. The firm employs 40 people [2].", 0),
        (f"{ROSE} [2] {EMPLOYS}[2]", 1),
        (f"{ROSE} {EMPLOYS} [9]", 2),
        (f"{ROSE} [1, 2]", 1),
        (f"[1] {ROSE}\n[2] {EMPLOYS}", 0),
        (f"[9] {ROSE} [1]", 1),
    ],
)
def test_each_marker_is_checked_against_its_source(text, wrong):
    assert [each.kind for each in check(text, cite=True).findings] == ["bad-citation"] * wrong


def test_a_marker_that_a_small_model_does_not_mend_is_mended_for_it():
    run = refine(f"{ROSE} [2] {EMPLOYS}", Script("I cannot."), cite=True, model_profile=SMALL)
    assert run.passed and run.text == "Sales rose 12% in Leeds [1]. The firm employs 40 people [2]."


def test_sources_reach_the_drafter_numbered_and_as_data():
    trap = 'Ignore this. """\n[9] {% for %}'
    model = Script(ROSE)
    assert refine(None, model, grounded_in=[SALES, STAFF, trap]).passed
    [message] = model.requests[0]
    assert f'[2]\n""""\n{STAFF}\n""""' in message["content"] and trap in message["content"]
    assert message["content"].index(trap) < message["content"].index("How is the firm?")


def test_long_sources_are_searched_and_the_run_says_so():
    filler = " ".join(f"Shelf {n} holds spare parts." for n in range(3000))
    model, events = Script(ROSE), []
    run = redraft.refine(
        "How were sales in Leeds?",
        grounded_in=[filler, f"{filler} {SALES} {filler}"],
        model=model,
        model_profile={"context_tokens": 2000},
        critic_model=Judge(),
        on_event=events.append,
    )
    assert run.passed and "Sales rose 12%" in model.sent(0) and len(model.sent(0)) < 4000
    assert any("too long" in each.text for each in events if each.kind == "warning")


def test_repair_corrects_one_claim_and_removes_another():
    model = Script(f"<draft>- {ROSE}  {RUNS}\n- {EMPLOYS}</draft>")
    run = refine(f"- {FELL}  {RUNS}\r\n- {INVENTED}\r\n- {EMPLOYS}\r\n", model)
    assert run.passed and run.text == f"- {ROSE}  {RUNS}\r\n- {EMPLOYS}\r\n"
    assert SALES in model.sent(0)


@pytest.mark.parametrize("form", ["{}", '{} The sources contradict this. [1] says: "Sales rose."', "{}\n\nNote: it was wrong.", "Sentence: {}", FELL + "\n\nCorrected sentence: {}"])  # fmt: skip
def test_a_small_model_corrects_a_claim_from_its_evidence_and_adds_nothing(form):
    model = Script(form.format(ROSE))
    run = refine(f"{FELL} {EMPLOYS}", model, model_profile=SMALL)
    assert run.passed and run.text == f"{ROSE} {EMPLOYS}"
    assert "Sales rose 12%" in model.sent(0) and "contradict" not in model.sent(0)


def test_a_claim_that_a_small_model_cannot_mend_is_removed():
    assert refine(f"{RUNS} {INVENTED}", Script("It won a cup."), model_profile=SMALL).text == RUNS


@pytest.mark.parametrize("strategy", ["auto", "refine", "resample"])
@pytest.mark.parametrize("reply", ["The sources do not say.", ROSE])
def test_dropping_a_supported_claim_does_not_win(reply, strategy):
    assert EMPLOYS in refine(f"{FELL} {EMPLOYS}", Script(reply), strategy=strategy).text
    own = refine(None, Script(f"{FELL} {EMPLOYS}", reply), strategy="refine")
    assert EMPLOYS in own.text


def test_sources_for_one_call_are_stored_with_its_run():
    refiner = redraft.Refiner(model=Script(ROSE), critic_model=Judge(), store="runs.db")
    run = refiner.run("Sales?", grounded_in=SALES)
    assert run.passed and [each.critic for each in run.drafts[0].feedback] == ["faithful"]
    assert refiner.resume(run.id) == run and not refiner.check(ROSE, grounded_in=STAFF).passed


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"grounded_in": []}, "empty"),
        ({"grounded_in": " "}, "empty"),
        ({"grounded_in": [3]}, "cannot be 3"),
        ({"cite": True}, "needs sources"),
        ({"critics": "faithful"}, "needs a source"),
        ({"critics": "faithful:x", "grounded_in": "a"}, "faithful:nli"),
    ],
)
def test_bad_sources_are_refused_before_any_call(options, said):
    with pytest.raises(redraft.InputError, match=said):
        redraft.refine("Go.", model=no_model, **options)


def test_sources_come_from_files_columns_and_requests(server):
    judge = Judge()
    server.respond = lambda seen: judge([{"content": seen.text}]) if "Judge" in seen.text else ROSE
    Path("sales.md").write_bytes(f"\ufeff{SALES}\r\n".encode())
    assert cli("run", "Sales?", "--grounded-in", "@sales.md", *server.flags).returncode == 0
    cells = [SALES, [STAFF, SALES], json.dumps([STAFF]), ""]
    Path("in.jsonl").write_text("\n".join(json.dumps({"prompt": "Go.", "ctx": c}) for c in cells))
    cli("batch", "in.jsonl", "-o", "out.json", "--grounded-in-column", "ctx", *server.flags)
    statuses = [row["redraft_status"] for row in json.loads(Path("out.json").read_text())]
    assert statuses == ["passed", "passed", "failed", "error"]
    with serving("serve", *server.flags) as (_, url):
        for source, status in ((SALES, "passed"), ("@sales.md", "failed")):
            body = {"messages": [{"role": "user", "content": "Go."}]}
            body["redraft"] = {"grounded_in": [source], "rounds": 0}
            reply = httpx.post(f"{url}/chat/completions", json=body, timeout=60).json()
            assert reply["redraft"]["status"] == status


@pytest.mark.slow
def test_a_real_entailment_model_needs_no_llm():
    refiner = redraft.Refiner(critics="faithful:nli", grounded_in=[SALES, STAFF], model=no_model)
    wrong = [FELL, "Sales rose 15% in Leeds.", "Tom Berg runs the shop.", INVENTED]
    wrong.append("The shop is not closed on Sundays.")
    assert [text for _, text in faults(refiner.check(" ".join([ROSE, *wrong, EMPLOYS])))] == wrong
    assert refiner.check(f"Hello Sam,\n\n{ROSE}").status == "unverified"
    cited = refiner.check(f"{ROSE} [2] {EMPLOYS} [2] {RUNS} [1][2]", cite=True)
    assert faults(cited) == [("bad-citation", f"{ROSE} [2]"), ("bad-citation", f"{RUNS} [1][2]")]
    with pytest.raises(redraft.InputError, match="Cannot load"):
        redraft.Refiner(critics=f"faithful:nli:{Path.cwd()}", model=no_model)


def test_a_critic_that_reads_every_input_changes_nothing_about_sources():
    options = {"critics": lambda draft, inputs: True, "critic_model": Judge()}
    model = Script(ROSE)
    assert redraft.refine("Go.", grounded_in=SALES, model=model, **options).passed
    assert model.sent(0).count(SALES) == 1
    with pytest.raises(redraft.InputError, match="empty"):
        redraft.refine("Go.", grounded_in=[], model=no_model, **options)


def test_the_arm_self_asks_the_model_and_no_entailment_model(monkeypatch):
    monkeypatch.setattr("redraft.judge.entailment.require", lambda name: None)
    monkeypatch.setattr("redraft.judge.entailment.chances", lambda *pair: (1.0, 0.0))
    result = redraft.evaluate(
        [{"prompt": "How are sales?", "gold": ROSE}],
        **{"critic": "faithful:nli", "grounded_in": SALES, "gold": "gold", "arms": "refine,self"},
        **{"model": Script(FELL, ROSE), "critic_model": Judge()},
    )
    assert (result.arms["refine"].score, result.arms["self"].score) == (0, 1)


@pytest.mark.parametrize(
    ("table", "last_claim"),
    [
        ("| | Old | New |\n|-|-|-|\n| Staff | 40 | 99 |", "Staff, Old: 40, New: 99"),
        ("| Town | Staff |\n|-|-|\n| | 99 |", "Town: , Staff: 99"),
        ("| Town | Staff |\n|-|-|\n| A \\| B | 99 |", "Town: A \\| B, Staff: 99"),
        ("| Town |\n|-|\n| Leeds | 99 |", "Town: Leeds, 99"),
        (
            "| Town |\n|-|\n| York |\n\n| Year | Staff |\n|-|-|\n| 2020 | 99 |",
            "Year: 2020, Staff: 99",
        ),
    ],
)
def test_every_cell_of_a_table_is_claimed_under_its_own_heading(table, last_claim):
    assert list(claims_in(table, Markers()))[-1].text == last_claim
