"""Inputs on which a guess from words would pass a bad draft, fail a good one, or damage a text."""

import asyncio
import cProfile
import json
import pstats
import sqlite3
from pathlib import Path

import pydantic
import pytest

import redraft

from support import Script, edit, hosted, no_model, verdicts
from support.server import Say

ARTICLE = """Boiling an egg is easy once you know the timings. Start with eggs that are a week old, since fresh ones are hard to peel. Take them out of the fridge while teh water heats.

Choose a pan that holds the eggs in one layer. Fill it with enough water to cover them by a finger, and bring it to a rolling boil. Lower each egg in with a spoon so that the shell does not crack. Then turn the heat down untill the water only simmers.

Six minutes gives a runny yolk and a white that has just set. Eight minutes gives a yolk like jam, which is definately best for salads. Eleven minutes gives a firm yolk for sandwiches. Go much longer and a grey ring will apear around it.

Move the eggs straight into iced water, which stops the cooking and loosens the shell. Wait five minutes, tap each one all over, and peel it under the tap. Keep any that you do not eat in a seperate box in the fridge for up to a week."""
TYPOS = {"teh": "the", "untill": "until", "definately": "definitely", "apear": "appear", "seperate": "separate"}  # fmt: skip
OPENING = " ".join(ARTICLE.split()[:12])


def corrected(*typos):
    text = ARTICLE
    for typo in typos or TYPOS:
        text = text.replace(typo, TYPOS[typo])
    return text


def proofreader(asked):
    """A judge that finds every typo, and knows that no cut was asked for."""
    if "no longer has" in asked:
        return "no"
    left = [typo for typo in TYPOS if typo in asked.split("Reply:")[1]]
    return {"verdict": "no" if left else "yes", "quotes": left, "reason": "Misspelt."}


@pytest.mark.parametrize("is_given", [True, False])
@pytest.mark.parametrize("prompt", ["Fix the typos in this article about how to boil eggs", "Fix the guide on how to summarise papers", "Fix the typos, and be brief in your comments"])  # fmt: skip
def test_50_a_word_in_the_prompt_excuses_no_cut(prompt, is_given, server):
    drafts, given = [ARTICLE] * (not is_given) + [OPENING], {"draft": ARTICLE} if is_given else {}
    hosted(server, drafts, proofreader)
    options = {"criterion": "has no spelling mistakes", "rounds": 2, **given}
    by_function = {
        "model": Script(*drafts),
        "critics": lambda draft: "teh" not in draft or "Typos.",
    }
    for run in (
        redraft.refine(prompt, **options, **server.options),
        redraft.refine(prompt, **options, **by_function, critic_model=Script("Yes.")),
    ):
        assert (run.text, run.status) == (ARTICLE, "failed")


def test_50_quoting_every_sentence_does_not_excuse_losing_them(server):
    everything = {"verdict": "no", "quotes": ARTICLE.replace("\n\n", " ").split(". ")}
    hosted(server, [OPENING], lambda asked: everything if "iced" in asked else "yes")
    assert redraft.refine(draft=ARTICLE, criterion="is lively", **server.options).text == ARTICLE


@pytest.mark.parametrize("prompt", ["Turn this into a tweet", "Kürze diesen Text"])
def test_51_a_cut_passes_once_the_judge_or_an_option_confirms_it(prompt, server):
    tweet, options = "Six minutes, then ice. #eggs", {"draft": ARTICLE, "require": "contains=#"}
    hosted(server, [tweet], lambda asked: "yes" if prompt in asked else "no")
    run = redraft.refine(prompt, **options, **server.options)
    assert (run.text, run.passed, run.basis) == (tweet, True, "opinion")
    assert [each.critic for each in run.drafts[1].feedback] == ["lost-text", "contains=#"]
    assert redraft.refine(prompt, **options, model=Script(tweet), allow_cuts=True).basis == "exact"


def test_52_all_the_faults_go_into_one_round(server):
    model = hosted(server, [f"<draft>{corrected()}</draft>"], proofreader)
    run = redraft.refine(draft=ARTICLE, criterion="has no spelling mistakes", **server.options)
    assert [ARTICLE[slice(*each.span)] for each in run.drafts[0].findings] == list(TYPOS)
    assert (run.text, run.passed, len(model.requests)) == (corrected(), True, 1)


def test_52_a_draft_with_fewer_faults_left_wins(server):
    hosted(server, [corrected("teh"), corrected("teh", "apear")], proofreader)
    run = redraft.refine(draft=ARTICLE, criterion="is spelt right", rounds=2, **server.options)
    assert (run.text, run.status) == (corrected("teh", "apear"), "failed")


@pytest.mark.parametrize(
    "reply",
    [
        verdicts({"reason": "It is courteous and not impolite.", "verdict": "yes"}),
        verdicts({"reason": "It does not fail to meet it, however.", "verdict": "Yes"}),
        '{"1": {"reason": "Kind.\nWarm, too.", "verdict": "yes"}}',
        verdicts("Supported"),
        f"```json\n{verdicts('yes')}\n```\nNote: {{this}} was close, but I hope that it helps.",
    ],
)
def test_53_54_a_structured_yes_stands(reply, server):
    server.script(reply)
    assert redraft.check("Thank you.", criterion="is polite", **server.options).passed
    assert len(server.requests) == 1


def test_54_a_claims_verdict_is_read_in_any_case(server):
    server.script(verdicts({"verdict": "Supported", "quotes": ["opens at nine"]}) + " Done.")
    assert redraft.check(
        "It opens at nine.", grounded_in="The gym opens at nine.", **server.options
    ).passed


@pytest.mark.parametrize(("rule", "draft"), [("contains=US", "Please send us the form"), ("case=lower", "See https://x.example/AbC9"), ("starts-with=US", "us too")])  # fmt: skip
def test_55_no_free_change_alters_a_meaning_or_an_address(rule, draft):
    run = redraft.refine(draft=draft, require=rule, model=Script(draft))
    assert (run.status, {each.text for each in run.drafts}) == ("failed", {draft})


def test_55_the_case_of_prose_beside_an_address_is_mended_for_nothing():
    run = redraft.refine(
        draft="See https://x.example/a Today", require="case=lower", model=no_model
    )
    assert run.text == "see https://x.example/a today"


def test_56_a_first_draft_is_kept_whole(server):
    server.script(
        reply
        := "Here is the revised version of the contract, with the fee reduced to $4,000:\n\nhttps://x.example/c"
    )
    assert redraft.refine("Send it.", require="contains=https", **server.options).text == reply


def test_57_an_answer_may_speak_of_a_note_that_marks_an_omission():
    answer = "The tool prints this where it has cut a long log:\n\n[lines omitted]"
    assert redraft.refine(
        f"{ARTICLE} What is that mark?", require="min-words=5", model=Script(answer)
    ).passed


@pytest.mark.parametrize(
    ("prompt", "status"),
    [
        ("Summarise this report, which is over 5000 words long", "passed"),
        ("Summarise this report of more than 5000 words.", "passed"),
        ("My essay runs to at least 900 words. Say what it is about.", "passed"),
        ("I wrote over 300 words yesterday, so give me a title.", "passed"),
        ("Review the memo, although it contains under 2 words.", "passed"),
        ("The original is all lowercase. Summarise it.", "passed"),
        ("Write a report of over 5000 words.", "failed"),
        ("Write a story that is at least 300 words long.", "failed"),
        ("Summarise this report in under 2 words.", "failed"),
        ("The answer must be more than 50 words.", "failed"),
        ("Summarise it. Keep the summary under 2 words.", "failed"),
    ],
)
def test_58_a_description_is_no_rule(prompt, status):
    options = {"task": "instructions", "model": Script("It says little."), "rounds": 0}
    assert (
        redraft.refine(prompt, critic_model=Script("- is apt", "Yes."), **options).status == status
    )


@pytest.mark.parametrize("style", ["standard", "simple"])
def test_59_the_reviser_of_a_passage_sees_the_task_its_image_and_its_sources(style, server):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,QUJD"}}
    task = f"{'Mind the house style. ' * 60}Describe the photograph."
    chat = [{"role": "user", "content": [{"type": "text", "text": task}, image]}]
    draft = "\n\n".join([corrected()] * 10 + ["It is teh end."])
    server.script(edit("teh", "the"))
    options = {"require": "excludes=teh", "grounded_in": "The hen is called Ida.", "rounds": 1}
    redraft.refine(messages=chat, draft=draft, model_profile={"prompt_style": style}, critic_model=Script("{}"), **options, **server.options)  # fmt: skip
    [seen] = server.requests
    sent = json.dumps(seen.body["messages"])
    assert all(each in sent for each in (task, "QUJD", "called Ida", "teh end")) and len(
        sent
    ) < len(draft)


@pytest.mark.parametrize(("last", "status"), [("SELECT name FROM pets", "passed"), ("SELECT 1, * FROM pets", "failed")])  # fmt: skip
def test_60_queries_that_agree_are_revised_for_the_judge(last, status):
    with sqlite3.connect("pets.db") as database:
        database.executescript("CREATE TABLE pets (name); INSERT INTO pets VALUES ('Rex')")
    database.close()
    model = Script("SELECT * FROM pets", "select * from pets", last)
    judge = lambda messages: "No. Name the column." if "* " in str(messages) else "Yes."  # noqa: E731
    options = {"task": "sql", "database": "pets.db", "criterion": "names its columns"}
    run = redraft.refine("Which pets?", model=model, critic_model=judge, **options)
    assert run.status == status and "Name the column." in model.sent(2)


class Invoice(pydantic.BaseModel):
    net: int
    tax: int
    total: int

    @pydantic.model_validator(mode="after")
    def adds_up(self):
        assert self.net + self.tax == self.total
        return self


def test_61_the_model_may_object_and_the_run_fails_with_its_reason(server):
    server.script(
        '{"net": 100, "tax": 20, "total": 130}', "<objection>The invoice says 130.</objection>"
    )
    run = redraft.refine("Extract: 100, 20, 130.", output=Invoice, **server.options)
    assert (run.status, run.stop_reason, len(run.drafts)) == ("failed", "objection", 1)
    assert (run.findings[0].kind, run.findings[0].message) == ("objection", "The invoice says 130.")
    assert (
        "<objection>" in server.requests[1].text
        and "response_format" not in server.requests[1].body
    )


@pytest.mark.parametrize(
    ("keyword", "meant"),
    [({"requires": "max-words=1"}, "require"), ({"rules": ["max-words=1"]}, "require"), ({"max_words": 1}, "require"), ({"criteria": "is kind"}, "criterion")],
)  # fmt: skip
def test_62_a_mistyped_option_is_not_taken_for_an_input(keyword, meant):
    options = {"critics": [lambda draft, inputs: True], "model": Script("Hi there")}
    with pytest.raises(redraft.InputError, match=f'mean "{meant}"'):
        redraft.refine("Hi", **options, **keyword)
    assert redraft.refine("Hi", **options, inputs=keyword, site="a", speed=3).passed


def test_63_a_function_is_run_again_when_its_job_or_run_is():
    banned, model = [], Script("cheap tea", "fine tea")
    critic = lambda draft: not any(word in draft for word in banned)  # noqa: E731
    refiner = redraft.Refiner(critics=critic, model=model, store="runs.db")
    assert [refiner.map(["Go."], job="tea")[0].text for _ in range(2)] == ["cheap tea"] * 2
    banned.append("cheap")
    [run] = refiner.map(["Go."], job="tea")
    assert (run.text, run.passed, len(model.requests)) == ("fine tea", True, 2)
    banned.append("fine")
    assert not refiner.resume(run.id).passed


def test_64_exact_rules_need_no_model(monkeypatch):
    monkeypatch.setenv("REDRAFT_MODEL", "openai:NAME")
    assert redraft.check("Hi.", require="max-words=9").passed
    assert redraft.Refiner(require="max-words=9").check("Hi.").passed
    for work in (lambda: redraft.check("Hi.", criterion="is kind"), lambda: redraft.refine("Hi.")):
        with pytest.raises(redraft.InputError, match="OPENAI_API_KEY"):
            work()


@pytest.mark.parametrize(("rule", "text"), [("café", "Olé\r\nA cafe\u0301."), ("cafe\u0301", "Ole\u0301 café."), ("한", "x \u1112\u1161\u11ab.")])  # fmt: skip
def test_65_a_letter_is_the_same_composed_or_not(rule, text):
    [finding] = redraft.check(text, require=f"excludes={rule}").findings
    assert text[slice(*finding.span)] == text.split()[-1].rstrip(".")
    assert redraft.check(text, require=[f"contains={rule}", f"regex={rule}\\.$"]).passed


LETTER = """Dear Ms Okafor,

I am writing to apply for the job of data engineer that you advertised last week. I have worked at a freight company for six years, where I built the systems that track some nine thousand containers a day.

My skills:
- Python, SQL and Spark
- Airflow and dbt for scheduled pipelines
- Terraform on two cloud platforms

I would really very much like to work for you because I think that your company is a good company. I am available for an interview on any weekday."""
BETTER_LETTER = """Dear Ms Okafor,

For six years I have built the systems that track some nine thousand containers a day for a freight company, and I would like to bring that work to your data engineer job.

Your firm's record is what draws me, and I could meet for an interview on any weekday.

I work in Python, SQL and Spark, schedule pipelines with Airflow and dbt, and run Terraform on two cloud platforms."""


def test_67a_a_rewrite_of_the_whole_text_is_judged_and_wins(server):
    whole = {"verdict": "no", "suggestion": "Revise the whole letter."}
    hosted(server, [BETTER_LETTER], lambda asked: whole if "good company" in asked.split("Reply:")[-1] and "no longer" not in asked else "yes")  # fmt: skip
    run = redraft.refine("Improve it.", draft=LETTER, criterion="is compelling", **server.options)
    assert (run.text, run.passed, len(run.drafts)) == (BETTER_LETTER, True, 2)


@pytest.mark.parametrize("score", ["300", "12/10", "-1"])
def test_67b_a_score_out_of_range_gets_a_message_that_gives_the_range(score):
    run = redraft.check("Hi.", check=f"echo score: {score}; exit 1")
    assert run.status == "failed" and "from 0 to 1" in run.findings[0].message


def test_67b_an_option_given_to_a_run_gets_a_message_that_says_where_it_goes():
    with pytest.raises(redraft.InputError, match=r"deadline= is an option: give it to Refiner"):
        redraft.Refiner(model=no_model).run("Go.", deadline=1)


@pytest.mark.parametrize("style", ["standard", "simple"])
def test_120_the_work_on_a_long_draft_grows_as_the_draft_does(style, monkeypatch):
    monkeypatch.setattr("redraft.core.threads.in_thread", on_this_thread)

    def function_calls(size):
        lines = (f"Line {n} is {'teh' if n % 10 == 0 else 'the'} next one." for n in range(size))
        options = {"require": "excludes=teh", "rounds": 1, "model_profile": {"prompt_style": style}}
        work = redraft.arefine(draft="\n".join(lines), model=Script(edit("0 is teh", "0 is the", line=1)), **options)  # fmt: skip
        with cProfile.Profile() as profile:
            assert len(asyncio.run(work).drafts) == 2
        return pstats.Stats(profile).total_calls

    function_calls(1000)  # imports
    assert function_calls(3000) < 4 * function_calls(1000)


async def on_this_thread(function):
    return function()


@pytest.mark.parametrize("options", [{}, {"criterion": "is kind"}, {"require": "max-words=9"}, {"grounded_in": "A source."}])  # fmt: skip
def test_124_a_huge_draft_costs_a_bounded_number_of_calls(options, server):
    server.script("A word or two. " * 4000)
    limited = {"model_profile": {"context_tokens": 500}, "limits": {"round_calls": 20}}
    run = redraft.refine("Go.", **options, **limited, **server.options)
    assert not run.passed and len(server.requests) <= 4


@pytest.mark.parametrize("provider", ["openai", "openai-responses", "anthropic", "gemini", "mistral", "ollama"])  # fmt: skip
@pytest.mark.parametrize("size", [2000, 6_000_000])
def test_124_a_reply_past_the_limit_is_neither_read_to_its_end_nor_stored(provider, size, server):
    server.script(Say("x" * size))
    options = {"limits": {"input_bytes": 1000}, "store": "runs.db", "rounds": 0}
    run = redraft.refine("Go.", require="min-words=1", **options, **server.options_for(provider))
    assert (run.status, run.findings[0].kind, len(server.requests)) == ("failed", "too-long", 1)
    assert not any(
        b"x" * 1001 in each.read_bytes() for each in Path().glob("runs.db*") if each.is_file()
    )


def test_58_a_capable_judge_confirms_a_rule_before_it_fails_a_draft(server):
    prompt = "Write a SQL query to find reviews with fewer than 3 words."
    for verdict, status in (("no", "passed"), ("yes", "failed")):
        drafts = ["SELECT * FROM reviews WHERE words < 3", "- is a query"]
        hosted(server, drafts, lambda asked, said=verdict: said if "demand" in asked else "yes")
        run = redraft.refine(prompt, task="instructions", rounds=0, **server.options)
        assert run.status == status


@pytest.mark.parametrize(
    "reply", ["<draft>It is 120.</draft><objection>It says 130.</objection>", "<objection></objection>"]
)  # fmt: skip
def test_61_a_reply_with_an_objection_never_passes(reply, server):
    hosted(server, [reply])
    run = redraft.refine(draft="It is 130.", require="excludes=130", rounds=1, **server.options)
    assert (run.status, run.text) == ("failed", "It is 130.")


@pytest.mark.parametrize(("first", "then"), [({"apples"}, set()), (set(), {"apples"})])
def test_63_a_change_in_a_functions_data_loses_no_review(first, then, tmp_path):
    banned = set(first)

    def model(messages):
        return (
            "pears on Friday"
            if "Friday" in str(messages)
            else "pears"
            if messages[1:]
            else "apples"
        )

    critics = [lambda draft: [f"No {each}." for each in banned if each in draft], "human"]
    refiner = redraft.Refiner(critics=critics, model=model, store=tmp_path / "runs.db")
    seen = refiner.run("Name a fruit.")
    banned.clear()
    banned.update(then)
    run = refiner.review(seen.id, feedback="Mention Friday.")
    assert [each.text for each in run.drafts] == [*(d.text for d in seen.drafts), "pears on Friday"]
    banned.add("Friday")
    assert not refiner.review(seen.id, approve=True).passed


def test_a_strategy_that_chooses_no_draft_is_named():
    async def wayward(run):
        run.choose = lambda drafts: 7
        await run.draft()
        return "rounds"

    with pytest.raises(redraft.RedraftError, match=r'"wayward" crashed: IndexError'):
        redraft.refine("Hi", require="max-words=1", strategy=wayward, model=Script("a b"))
