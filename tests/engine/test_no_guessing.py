"""No wording of a prompt decides a verdict, and no free edit changes what a text says."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

import redraft

from support import ROOT, Script, no_model

NOTICE = (ROOT / "benchmarks/cases/document.txt").read_text().strip()
PROMPTS = [
    "Fix the typos.",
    "Fix the typos in this article about how to boil eggs.",
    "Shorten it, condense it and remove what is redundant.",
    "Do not shorten it. Repeat the chorus twice, in quotes.",
    "Be brief in your comments. It is over 5000 words long.",
    "Kürze diesen Text.",
    "Corrige las erratas.",
    "この文章を要約してください。",
    f"Revise this. {NOTICE}",
]
RULES = ["excludes=tpyo", "max-words=200", "min-words=20", "contains=typo", "case=lower", "max-sentences=5"]  # fmt: skip
REVISIONS = [
    f"A typo. {NOTICE}",
    f"A typo. {NOTICE[:300]}",
    f"A typo. {NOTICE[:900]}\n\n[... the rest is unchanged ...]",
    f"Here is the revised version:\n\nA typo. {NOTICE}",
    f'"A typo. {NOTICE}"',
    "A typo. " * 40,
    "It is a typo, and [lines omitted] means just that.",
]


@settings(max_examples=100)
@given(
    st.lists(st.sampled_from(PROMPTS), min_size=2, max_size=2, unique=True),
    st.lists(st.sampled_from(RULES), min_size=1, max_size=2),
    st.lists(st.sampled_from(REVISIONS), min_size=1, max_size=3),
    st.sampled_from([None, f"A tpyo. {NOTICE}"]),
    st.sampled_from(["auto", "refine"]),
    st.sampled_from(["standard", "simple"]),
)
def test_rewording_or_translating_a_prompt_changes_no_exact_verdict(
    prompts, rules, replies, draft, strategy, style
):
    options = {"draft": draft, "require": rules, "strategy": strategy, "rounds": 2}
    first, second = (
        redraft.refine(
            each, model=Script(*replies), model_profile={"prompt_style": style}, **options
        )
        for each in prompts
    )
    assert (first.drafts, first.status, first.text) == (second.drafts, second.status, second.text)


WORDS = ["Please", "send", "us", "the", "form", "Let's", "eat,", "Grandma.", "May", "not", "Größe", "40", "\n\n"]  # fmt: skip
LITERALS = [
    "https://x.example/AbC9", "www.X.example", "Ann.Lee@Example.org", "`getUser()`", "[It](Docs/A.md)",
    "\n```\nprint(A, b)\n```\n", "src/Main.java", "MAX_SIZE", "parseInt", "{userName}", "K-17", '<a href="#Top">',
]  # fmt: skip
FORM_RULES = ["case=lower", "case=upper", "case=title", "contains=US", "contains=may", "starts-with=please", "ends-with=FORM"]  # fmt: skip
KINDS = ["punctuation:no_comma", "startend:quotation", "change_case:english_lowercase", "change_case:english_capital", "detectable_format:title"]  # fmt: skip


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(WORDS * 3 + LITERALS), min_size=1, max_size=10),
    st.sampled_from(FORM_RULES + KINDS),
)
def test_no_edit_without_a_call_changes_the_meaning_an_address_or_code(pieces, rule):
    text = " ".join(pieces)
    of_ifeval = {"task": "instructions", "instruction_id_list": [rule]}
    options = of_ifeval if rule in KINDS else {"require": rule}
    try:
        run = redraft.refine("Write.", draft=text, model=no_model, **options)
    except redraft.ModelError as error:  # it asked the model, and so made no edit of its own
        run = error.run
    for draft in run.drafts:
        words, old = (re.findall(r"[\w,]+", each) for each in (draft.text, text))
        if "case" in rule:  # the whole text was asked for in one case
            words, old = ([word.lower() for word in each] for each in (words, old))
        assert words == old
        assert all(each in draft.text for each in pieces if each in LITERALS)
