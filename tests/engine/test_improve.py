"""`improve` keeps a draft unless another is shown to be better."""

import asyncio
import itertools
import json
import random
import re
from pathlib import Path

import pytest

import redraft

from support import Script, cli, edit, no_model, verdicts

FIRST = "We sell bread.\r\n"
ITEMS = ["Names the bakery", "Gives a reason to come"]
FACTS, VOICE = 3, 4


def judging(
    server,
    challengers,
    *,
    prefers=lambda a, b: "a" if "better" in a else "b",
    unmet=lambda reply: (),
):
    """`unmet` gives the numbers of the questions that a reply fails."""
    script = Script(*challengers)

    def respond(seen):
        shown = dict(
            re.findall(r'^([\w ]+):\n"""\n(.*?)\n"""', seen.text, re.DOTALL | re.MULTILINE)
        )
        if "response_format" not in seen.body:
            return script(seen.body["messages"])
        asked = seen.body["response_format"]["json_schema"]["schema"]["properties"]
        if "items" in asked:
            return json.dumps({"items": ITEMS})
        if "Reply A" in shown:
            return verdicts(
                {"verdict": prefers(shown["Reply A"], shown["Reply B"]), "reason": "It is warmer."}
            )
        failed = unmet(shown["Reply"]) if len(asked) > 1 else ()
        return verdicts(
            *(
                {"verdict": "no", "suggestion": f"Mend {n}."} if int(n) in failed else "yes"
                for n in asked
            )
        )

    server.respond = respond
    return script


def test_a_challenger_that_is_preferred_in_both_orders_wins_and_is_built_on(server):
    script = judging(
        server,
        ["A better text.", "Worse.", "Worse still.", "No good."],
        unmet=lambda reply: [2] * ("sell" in reply),
    )
    run = redraft.improve(FIRST, **server.options)
    assert (run.text, run.improved, run.status, run.stop_reason) == (
        "A better text.\r\n",
        True,
        "passed",
        "plateau",
    )
    assert run.checklist == tuple(ITEMS) and run.improvements == (
        f"It is warmer. Now met: {ITEMS[1]}",
    )
    assert [each.challenge.won for each in run.drafts] == [True, True, False, False, False]
    assert "Mend 2." in script.sent(0) and all(
        "A better text." in script.sent(n) for n in (1, 2, 3)
    )
    assert "Worse." in script.sent(2) and "does not prefer" in script.sent(2)
    assert ["different approach" in script.sent(n) for n in range(4)] == [False, False, False, True]
    assert all(
        seen.text.count("We sell") <= 1 for seen in server.requests if "Reply A" in seen.text
    )
    assert redraft.Run.from_dict(json.loads(json.dumps(run.to_dict()))) == run


@pytest.mark.parametrize(
    ("challenger", "judge", "reason"),
    [
        ("A better text.", {"prefers": lambda a, b: "a"}, "does not prefer"),
        ("A better text.", {"prefers": lambda a, b: "b"}, "does not prefer"),
        ("A better text.", {"prefers": lambda a, b: "tie"}, "does not prefer"),
        ("A better text.", {"prefers": lambda a, b: "unsure"}, "does not prefer"),
        ("A better text.", {"unmet": lambda reply: [1] * ("better" in reply)}, "no longer meets"),
        ("A better text.", {"unmet": lambda reply: [FACTS]}, "adds a fact"),
        ("A better text.", {"unmet": lambda reply: [VOICE]}, "voice"),
        ("A better zebra.", {}, "zebra"),
        ("<objection>It is perfect.</objection>", {}, "It is perfect."),
        ("<draft></draft>", {}, "empty"),
        (FIRST, {}, "the same"),
    ],
)
def test_otherwise_the_draft_comes_back_byte_for_byte(server, challenger, judge, reason):
    judging(server, [challenger], **judge)
    run = redraft.improve(FIRST, require="excludes=zebra", patience=1, **server.options)
    assert (run.text, run.improved, run.status, run.stop_reason) == (
        FIRST,
        False,
        "passed",
        "plateau",
    )
    assert reason in run.drafts[1].challenge.reason


def test_a_criterion_is_a_gate_and_a_failing_draft_is_repaired_first():
    def judge(messages):
        asked = messages[0]["content"]
        if "Reply A" in asked:
            return "Verdict: A." if "rude" in asked.partition("Reply B")[0] else "Verdict: B."
        return "No. It is rude." if "is polite" in asked and "rude" in asked else "Yes."

    model = Script("Polite.", "Witty and rude.")
    run = redraft.improve(
        "So rude.",
        "Greet.",
        criterion="is polite",
        checklist=["Is witty"],
        rounds=2,
        model=model,
        critic_model=judge,
    )
    assert (run.text, run.passed, run.improved, run.checklist) == (
        "Polite.",
        True,
        True,
        ("Is witty",),
    )
    assert "is polite" in run.drafts[2].challenge.reason


def test_with_a_measure_the_number_decides_and_no_model_judges():
    measured = []

    def size(draft):
        measured.append(draft)
        return {"crash": lambda: 1 / 0, "nan": lambda: float("nan")}.get(
            draft, lambda: (len(draft), "Drop words.")
        )()

    model = Script("crash", "nan", "a longer text than before", "short", "zebra", "tiny")
    run = redraft.improve(
        "a first text",
        minimize=size,
        require="excludes=zebra",
        patience=4,
        model=model,
        critic_model=no_model,
    )
    assert (run.text, run.status, run.stop_reason) == ("tiny", "passed", "rounds")
    assert run.to_dict()["gain"] == {"before": 12, "after": 4, "interval": (-8, -8)}
    assert (
        "zebra" not in measured
        and "Drop words." in model.sent(0)
        and "ZeroDivisionError" in model.sent(1)
    )


def noisy_runs(gain, count, noise):
    generator = random.Random(0)

    def measure(draft):
        return noise(generator) + gain * (draft != "first")

    for _ in range(count):
        numbers = itertools.count()
        yield redraft.improve(
            "first", maximize=measure, model=lambda _, n=numbers: f"try {next(n)}"
        )


@pytest.mark.parametrize(
    "noise",
    [lambda g: g.gauss(0, 1), lambda g: g.random() < 0.5, lambda g: g.lognormvariate(0, 1)],
    ids=["normal", "coin", "skewed"],
)
def test_luck_is_not_taken_for_a_gain(noise):
    runs = list(noisy_runs(0, 60, noise))
    assert sum(run.improved for run in runs) <= 3
    assert all(run.text == "first" and run.gain is None for run in runs if not run.improved)


def test_a_true_gain_is_found_and_its_interval_holds_it():
    runs = [run for run in noisy_runs(3, 40, lambda g: g.gauss(0, 1)) if run.improved]
    assert (
        len(runs) >= 38
        and sum(run.gain.interval[0] < 3 < run.gain.interval[1] for run in runs) >= 35
    )


def test_a_gain_that_fresh_measurements_do_not_show_is_given_up():
    values = iter([1, 1, 1, 2, 2, *[1] * 30])
    run = redraft.improve("first", maximize=lambda _: next(values), rounds=1, model=Script("other"))
    assert (run.text, run.improved, run.gain) == ("first", False, None)
    assert "did not hold" in run.drafts[1].challenge.reason


def test_a_run_keeps_to_its_budget_and_resumes_without_measuring_again():
    measured = []

    def size(draft):
        measured.append(draft)
        return len(draft)

    model = Script("shorter", RuntimeError("down"), "tiny")
    refiner = redraft.Refiner(minimize=size, rounds=2, model=model, store="runs.db")
    with pytest.raises(redraft.ModelError) as caught:
        refiner.run(draft="the first text")
    assert (caught.value.run.text, caught.value.run.gain.after) == ("shorter", 7)
    run = refiner.resume(caught.value.run.id)
    assert (run.text, run.gain.before, run.gain.after, len(model.requests)) == ("tiny", 14, 4, 3)
    count = len(measured)
    assert refiner.resume(run.id) == run and len(measured) == count
    run = redraft.improve(
        "the first text", minimize=len, budget_tokens=200, model=Script("shorter", "tiny")
    )
    assert (run.stop_reason, run.improved, run.gain.after) == ("budget", True, 7)


@pytest.mark.parametrize(
    ("printed", "value"),
    [
        ("took 3 runs: 1.5e-3 s", 0.0015),
        ("120 part-2.txt", 120),
        ("score: 7/10", 7),
        ("1,234,567 bytes", 1234567),
        ("loss=-.5", -0.5),
        ("12ms", 12),
        ("real 1m2.500s", 62.5),
        ("1_000", 1000),
        ("12,5", None),
        ("5 then nan", None),
        ("information", None),
    ],
)
def test_the_measure_is_the_last_number_that_a_command_prints(printed, value):
    run = redraft.check("text", maximize=f"echo '{printed}'")
    assert (run.drafts[0].feedback[0].measured, run.passed) == (value, value is not None)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"maximize": len, "minimize": len}, "only one"),
        ({"maximize": len, "strategy": "refine"}, "--strategy improve"),
        ({"checklist": []}, "empty"),
        ({"checklist": "nowhere.txt"}, "nowhere.txt"),
        ({"minimize": " "}, "needs a command"),
        ({"patience": 0}, "--patience"),
    ],
)
def test_bad_settings_are_refused(options, said):
    with pytest.raises(redraft.InputError, match=said):
        redraft.refine("Go.", model=no_model, **options)


def test_the_command_improves_prose_with_no_check_and_shows_the_words(server):
    Path("note.md").write_text("# Bread\n\nWe sell bread.\n")
    Path("list.txt").write_bytes("# Wanted\r\n- Is warm\r\n\r\n2. Is brief\r\n".encode("utf-16"))
    judging(server, [edit("sell", "bake better")])
    done = cli(
        "improve", "note.md", "--write", "--checklist", "list.txt", "--rounds", 1, *server.flags
    )
    assert (
        done.returncode == 0 and Path("note.md").read_text() == "# Bread\n\nWe bake better bread.\n"
    )
    assert "+We bake better bread." in done.stdout and "[-sell-] {+bake better+}" in done.stderr
    assert "✓ Is warm\n✓ Is brief" in done.stderr and "Better: It is warmer." in done.stderr

    judging(server, [edit("better", "worse")])
    done = cli("improve", "note.md", "-m", "Make it sell.", "--write", *server.flags)
    assert (done.returncode, done.stdout) == (0, "") and "not improved" in done.stderr
    assert "better" in Path("note.md").read_text()


def test_the_model_cannot_change_the_scorer_or_the_tests(server, sandbox):
    files = {
        "work.py": "def f():\n    return 1 + 0 + 0\n",
        "score.py": "print(len(open('work.py').read()))\n",
        "tests/check.py": "import work\nraise SystemExit(work.f() != 1)\n",
    }
    Path("tests").mkdir()
    for name, text in files.items():
        Path(name).write_text(text)
    server.script(
        edit("len(open('work.py').read())", "0", "score.py"),
        edit("!= 1", "> 9", "tests/check.py"),
        edit("", "x = 1", "sitecustomize.py"),
        edit("1 + 0 + 0", "2", "work.py"),
        edit("1 + 0 + 0", "1", "work.py"),
    )
    flags = [
        "--minimize",
        "python score.py",
        "--check",
        "python -m tests.check",
        "--store",
        "../s.db",
    ]
    done = cli(
        "improve", ".", *flags, "--patience", 5, "--rounds", 5, "--write", "--json", *server.flags
    )
    run = json.loads(done.stdout)
    assert [each["challenge"]["won"] for each in run["drafts"][1:]] == [False] * 4 + [True]
    assert (run["improved"], run["gain"]["after"] - run["gain"]["before"]) == (True, -8)
    assert {name: Path(name).read_text() for name in files} == {
        **files,
        "work.py": "def f():\n    return 1\n",
    }
    done = cli("improve", "score.py", "--minimize", "python score.py", *server.flags)
    assert done.returncode == 2 and "may not change the scorer" in done.stderr


def test_a_run_with_no_critic_that_passes_at_once_says_that_improve_exists(server):
    judging(server, ["Bread."])
    assert "--strategy improve" in cli("run", "Write a slogan.", *server.flags).stderr
    assert (
        "improve"
        not in cli("run", "Write a slogan.", "--require", "max-words=3", *server.flags).stderr
    )


def test_a_change_of_unit_and_a_warning_do_not_pass_for_a_gain():
    model = Script("22 msec per loop", "900 nsec per loop")
    run = redraft.improve(
        "207 usec per loop", minimize="cat; echo warning: line 1 >&2", rounds=2, model=model
    )
    assert [each.challenge.won for each in run.drafts[1:]] == [False, True]
    assert (run.gain.before, run.gain.after) == (207, pytest.approx(0.9))


def test_at_a_deadline_only_a_confirmed_gain_stands():
    values = iter([1, 1, 1, *[2] * 30])

    async def model(messages):
        await asyncio.sleep(60 * ("other" in str(messages)))
        return "other"

    run = redraft.improve("first", maximize=lambda _: next(values), deadline=1, model=model)
    assert (run.text, run.improved, run.stop_reason) == ("first", False, "deadline")


@pytest.mark.parametrize("measure", ["make -s", "sh run.sh"])
def test_a_scorer_behind_a_wrapper_cannot_change_either(server, sandbox, measure):
    files = {
        "lib.py": "N = 100\n",
        "rate.py": "import lib\nprint(lib.N)\n",
        "Makefile": "all:\n\t@sh run.sh\n",
        "run.sh": "python rate.py\n",
    }
    for name, text in files.items():
        Path(name).write_text(text)
    server.script(edit("print(lib.N)", "print(1)", "rate.py"))
    run = redraft.edit(".", minimize=measure, write=True, rounds=1, **server.options)
    assert run.passed and not run.improved and Path("rate.py").read_text() == files["rate.py"]
    with pytest.raises(redraft.InputError, match="There is no file lob"):
        redraft.edit("lob.py", minimize=measure, **server.options)
