import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft
from redraft.core.feedback import PASS, fail
from redraft.papers.instructions.kinds import KINDS
from redraft.papers.instructions.phrases import recognise
from redraft.plugins import Critic

from support import Script, cli, no_model, public_rows, text_of, verdicts


def judge(task, draft, critic=None, **inputs):
    critic = critic or Script("Yes.")
    return redraft.refine(
        task=task, draft=draft, rounds=0, model=no_model, critic_model=critic, **inputs
    )


def test_a_copied_task_works_like_the_built_in_one(tmp_path):
    listed = cli("tasks").stdout
    names = "sentiment dialogue code-speed code-readability math acronym concepts summary code instructions"
    assert all(f"\n{name} " in f"\n{listed}" for name in names.split())
    assert cli("tasks", "copy", "summary", "mine.toml").returncode == 0
    assert (tmp_path / "mine.toml").read_text() == cli("tasks", "show", "summary").stdout
    assert cli("tasks", "copy", "code", "mine.toml").returncode == 2
    runs = [judge(task, "It was 7.", document="It was 6.") for task in ("summary", "mine.toml")]
    assert runs[0].drafts == runs[1].drafts


def test_sentiment_takes_five_levels_and_dialogue_has_ten_aspects():
    run = judge("sentiment", "Bad.", review="Good.", target="Very Negative")
    assert list(run.drafts[0].feedback[0].aspects) == ["target", "subject", "details"]
    with pytest.raises(redraft.InputError, match="very negative, negative, neutral"):
        judge("sentiment", "Bad.", review="Good.", target="angry")
    run = judge("dialogue", "Hello.", Script("2/3. Dull."), context="Hi")
    assert list(run.drafts[0].feedback[-1].aspects.values()) == [2 / 3] * 10


@pytest.mark.parametrize(
    ("draft", "passes"),
    [
        ("Get some rest.", True),
        ("One tip: sleep.\nNote: the user: is you.", True),
        ("User: I need a nap.", False),
        ("**user:** I need a nap.", False),
        ("__User__: I need a nap.", False),
        ("Dr. Bot: Get some rest.", False),
        ("Get some rest.\r\nUser: I will.", False),
    ],
)
def test_a_turn_of_dialogue_has_no_speaker_label(draft, passes):
    context = "Dr. Bot: What is wrong?\nUser: I am sleepy."
    run = judge("dialogue", draft, Script("3/3."), context=context)
    assert run.passed == passes
    assert [each.kind for each in run.findings] == ([] if passes else ["speaker-label"])


@pytest.mark.parametrize(
    ("draft", "kind"),
    [("RADAR", None), ('"RDR".', None), ("RADIX", "letter"), ("ADR X", "form"), ("IO", "letter")],
)
def test_an_acronyms_letters_come_from_the_title(draft, kind):
    run = judge("acronym", draft, title="Radio Detection and Ranging")
    assert [finding.kind for finding in run.findings] == ([kind] if kind else [])


@pytest.mark.parametrize(
    ("draft", "kinds"),
    [
        ("The children caught two mice.", []),
        ("The child catches the mouse.", []),
        ("A childish catcher saw a mousetrap.", ["uncovered"]),
        ("child, catch, mouse", ["bare-list"]),
        ("1. child\n2. catch\n3. mouse", ["bare-list"]),
        ("The words are child, catch, and mouse.", ["bare-list"]),
    ],
)
def test_concepts_count_inflections_and_never_a_bare_list(draft, kinds):
    assert [
        f.kind for f in judge("concepts", draft, concepts="child, catch, mouse").findings
    ] == kinds


def test_a_list_hidden_in_a_sentence_does_not_pass():
    words = ["dog", "cat", "ball", "tree", "park", "bench", "kite"]
    draft = f"Last week we went out and saw many things there: {' '.join(words)}. It was fun."
    assert judge("concepts", draft, concepts=words).findings[0].kind == "bare-list"


def test_a_summarys_numbers_and_names_must_be_in_the_source():
    document = "Acme's three plants in Leeds made 1,200 pumps."
    supported = Script(verdicts({"verdict": "supported", "quotes": [document]}))
    assert judge(
        "summary", "However, Acme made 1200 pumps at 3 plants.", supported, document=document
    ).passed
    run = judge("summary", "Zorgon made 1300 pumps in Paris.", document=document)
    assert {finding.message.split('"')[1] for finding in run.findings} == {
        "Zorgon",
        "1300",
        "Paris",
    }
    assert (
        judge("summary", "Acme made pumps.", document=document, words=2).findings[0].kind
        == "too-long"
    )


def test_verify_answers_its_questions_without_sight_of_the_draft():
    def critic(messages):
        asked = text_of(messages)
        if "short questions" in asked:
            return "1. When did the tower open?\n2. Where is the tower?"
        if "Answer only this" in asked:
            assert "1901" not in asked
            return "It opened in 1889." if "When did" in asked else "It is in Paris."
        return "No." if "1889" in asked else "Yes."

    draft = "It opened in 1901, in Paris."
    run = judge(None, draft, critic, prompt="Describe the tower.", critics="verify")
    assert (run.status, run.score, run.basis) == ("failed", 0.5, "opinion")
    assert [finding.message[-18:] for finding in run.findings] == ["It opened in 1889."]
    assert (
        judge(None, draft, Script("None."), prompt="Go.", critics="verify").status == "unverified"
    )


def test_the_exact_constraints_agree_with_ifevals_own_checker():
    _, rows = public_rows("ifeval/test.jsonl")
    refiner = redraft.Refiner(task="instructions", rounds=0, model=no_model)
    runs = refiner.map(rows, draft_column="gpt4_response")
    verdicts = [[each.verdict == "pass" for each in run.drafts[0].feedback] for run in runs]
    assert verdicts == [row["gpt4_follows"] for row in rows]
    assert {kind for row in rows for kind in row["instruction_id_list"]} == set(KINDS)


@pytest.mark.parametrize(
    ("kind", "arguments", "good", "bad"),
    [
        ("keywords:existence", {"keywords": ["c++"]}, "I like C++", "I like C"),
        ("keywords:forbidden_words", {"forbidden_words": ["key"]}, "a monkey", "a Key"),
        ("keywords:forbidden_words", {"forbidden_words": ["c++"]}, "I like C", "I like C++ a lot"),
        ("keywords:frequency", {"keyword": "a", "relation": "less than", "frequency": 2}, "a", "a A"),
        ("keywords:letter_frequency", {"letter": "#", "let_relation": "at least", "let_frequency": 2}, "##", "#"),
        ("language:response_language", {"language": "de"}, "Das ist ein schöner Tag.", "This is a lovely day."),
        ("length_constraints:number_sentences", {"relation": "at least", "num_sentences": 2}, "Go. Now.", "Go."),
        ("length_constraints:number_words", {"relation": "less than", "num_words": 3}, "a b", "it's b"),
        ("length_constraints:number_paragraphs", {"num_paragraphs": 2}, "a\n***\nb", "a\n\nb"),
        ("length_constraints:nth_paragraph_first_word", {"num_paragraphs": 2, "nth_paragraph": 2, "first_word": "so"}, "a\n\nSo, b", "So\n\nb"),
        ("detectable_content:number_placeholders", {"num_placeholders": 1}, "[name]", "name"),
        ("detectable_content:postscript", {"postscript_marker": "P.S."}, "a\np. s. b", "a\nPS b"),
        ("detectable_format:number_bullet_lists", {"num_bullets": 1}, "**a**\n* b", "* a\n- b"),
        ("detectable_format:constrained_response", {}, "My answer is no.", "No."),
        ("detectable_format:number_highlighted_sections", {"num_highlights": 2}, "*a* **b**", "*a*"),
        ("detectable_format:multiple_sections", {"section_spliter": "Day", "num_sections": 2}, "Day 1 Day 2", "Day 1"),
        ("detectable_format:json_format", {}, "```json\n{}\n```", "{"),
        ("detectable_format:title", {}, "<<a>>", "<< >>"),
        ("combination:two_responses", {}, "a\n******\nb", "a\n******\na"),
        ("combination:repeat_prompt", {"prompt_to_repeat": "Go."}, "go. Done", "Done"),
        ("startend:end_checker", {"end_phrase": "Bye."}, '"So bye."', "Bye. Now"),
        ("startend:quotation", {}, '"a"', '"'),
        ("change_case:capital_word_frequency", {"capital_relation": "at least", "capital_frequency": 2}, "SO BIG", "SO Big"),
        ("change_case:english_capital", {}, "THIS IS WHAT THE PEOPLE WANTED", "This is it"),
        ("change_case:english_lowercase", {"unused": None}, "this is what they wanted", "This is it"),
        ("punctuation:no_comma", {}, "a b", "a, b"),
    ],
)  # fmt: skip
def test_each_kind_of_constraint(kind, arguments, good, bad):
    inputs = {"prompt": "Go.", "instruction_id_list": [kind], "kwargs": [arguments]}
    assert judge("instructions", good, no_model, **inputs).passed
    assert judge("instructions", bad, no_model, **inputs).status == "failed"


@pytest.mark.parametrize(
    ("kind", "kwargs", "said"),
    [
        ("no_comma", None, "punctuation:no_comma"),
        ("keywords:existence", "[{}]", "keywords"),
        ("startend:quotation", "[{}, {}]", "one object for each"),
    ],
)
def test_bad_constraints_are_refused(kind, kwargs, said):
    with pytest.raises(redraft.InputError, match=said):
        judge("instructions", "a", prompt="Go.", instruction_id_list=kind, kwargs=kwargs)


def test_given_only_a_prompt_the_model_splits_it_and_exact_parts_are_checked_exactly():
    prompt = "Write a cheerful note. Use no commas. Keep it to 3 words, tops."
    split = "- A cheerful note\n- No commas\n- At most 3 words"
    assert judge("instructions", "Hi, you", no_model, prompt=prompt).basis == "exact"
    critic, events = Script(split, "Yes."), []
    assert judge(
        "instructions", "A lovely day", critic, prompt=prompt, on_event=events.append
    ).passed
    asked = text_of([message for request in critic.requests[1:] for message in request])
    assert "A cheerful note" in asked and "At most 3" in asked
    assert [e.text for e in events if e.kind == "warning"] == [
        "Rules read from the prompt: Use no commas."
    ]


@pytest.mark.parametrize(
    "sentence",
    [
        "Each line must have at least 5 words.",
        "Do not write more than 9 words of praise.",
        "The title must be under 6 words.",
        "Commas are fine.",
        "Answer in 1 500 words or less.",
    ],
)
def test_a_wording_that_is_not_plain_is_left_to_the_model(sentence):
    assert list(recognise(sentence)) == []


@pytest.mark.parametrize(
    ("number", "value"),
    [("twenty-five", 25), ("twenty five", 25), ("two hundred", 200), ("one", 1)],
)
def test_a_length_in_words_is_read_whole(number, value):
    [(_, most)] = recognise(f"Write one poem that is at most {number} words.")
    assert most["num_words"] == value + 1


@pytest.mark.parametrize(
    ("opener", "is_invented"),
    [
        ("John", True),
        ("Paris", True),
        ("Zorblat", True),
        ("Later", False),
        ("Officials", False),
        ("It", False),
    ],
)
def test_a_name_that_opens_a_sentence_must_be_in_the_document(opener, is_invented):
    run = redraft.check(
        f"{opener} closed the pool.", critic="grounded", document="The pool closed."
    )
    assert run.passed != is_invented


def test_a_length_is_read_with_its_thousands():
    [(_, most)] = recognise("Write an essay in 1,000 words or less.")
    [(_, least)] = recognise("Write a story of 1,500+ words.")
    assert (most["num_words"], least["num_words"]) == (1001, 1500)


@pytest.mark.parametrize(
    ("kind", "arguments", "draft"),
    [
        ("length_constraints:number_paragraphs", {"num_paragraphs": 2}, "Happy day.\n\n🎉🎂\n\nLove, Ada"),
        ("length_constraints:number_paragraphs", {"num_paragraphs": 2}, "***Big day***\n\nLove, Ada"),
        ("startend:quotation", {}, "“Hi,” she said. “Bye.”"),
        ("detectable_format:title", {}, "* milk\n* eggs"),
        ("detectable_format:title", {}, "We went down to the\nriver at noon."),
        ("detectable_format:title", {}, "**Tea** and cake\nIt is hot."),
        ("detectable_format:title", {}, '"Tea" is nice\nIt is hot.'),
    ],
)  # fmt: skip
def test_a_change_of_form_drops_no_emoji_and_no_mark_that_has_a_partner(kind, arguments, draft):
    inputs = {"prompt": "Go.", "instruction_id_list": [kind], "kwargs": [arguments]}
    run = redraft.refine(task="instructions", draft=draft, model=Script(draft), **inputs)
    assert all(line in run.text for line in draft.split("\n")) and "<<We" not in run.text


@given(
    st.lists(
        st.sampled_from(
            ['"a"', "at least", "under", "3", "two", "words", "not", "use the word", ",", "."]
        )
    )
)
def test_whatever_is_recognised_can_be_checked(pieces):
    for kind, arguments in recognise(" ".join(pieces)):
        assert KINDS[kind](**arguments).requirement


@pytest.mark.parametrize(
    ("prompt", "draft", "passes"),
    [
        ("Answer in at least 5 words.", "It's well-known, isn't it?", False),
        ("Answer in fewer than 5 words.", "It's well-known, isn't it?", True),
        ("Give exactly 2 bullet points.", "- Tea\n\n---", False),
    ],
)
def test_a_rule_read_from_a_prompt_counts_as_people_do(prompt, draft, passes):
    options = {"draft": draft, "rounds": 0, "model": Script("Yes.")}
    run = redraft.refine(prompt, task="instructions", **options)
    assert (run.drafts[0].feedback[0].verdict == "pass") == passes


@pytest.mark.parametrize(
    ("number", "passes"), [("twelve", True), ("forty", True), ("two", True), ("fifteen", False)]
)
def test_a_number_in_words_must_be_in_the_document(number, passes):
    document = "The pool has 12 lanes and forty lockers."
    run = redraft.check(f"The pool has {number} lanes.", critic="grounded", document=document)
    assert run.passed == passes


def test_a_factory_that_takes_nothing_may_be_given_as_a_critic():
    def polite():
        return Critic("polite", lambda case: PASS if "please" in case.text else fail("Say please."))

    assert [redraft.check(text, critic=polite).passed for text in ("Go.", "Go, please.")] == [
        False,
        True,
    ]
