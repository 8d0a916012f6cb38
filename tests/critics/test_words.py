"""A glossary and `excludes-word` see prose and values, and never code, addresses or keys."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft
from redraft.formats.prose import prose
from redraft.formats.terms import Terms

from support import cli, no_model


@pytest.fixture(params=["glossary=terms.csv", "excludes-word=login"])
def rule(request):
    Path("terms.csv").write_text(
        "use,avoid\nsign in,login;log on;café\nKubernetes,k8s\nNode,Node.js\n"
    )
    return request.param


def flagged(text, rule):
    return [
        text[slice(*each.span)]
        for each in redraft.check(text, require=rule, model=no_model).findings
    ]


@pytest.mark.parametrize(
    "text",
    [
        "See https://example.org/login, or <https://example.org/?to=login>.",
        "See [this](#login), [that](login) and [more][login].\n\n[login]: login",
        "Run `login`, or ``a ` login``, or <code>login</code>, or `the\nlogin`.",
        "```\nlogin\n```\n\n- a\n\n  ~~~\n  login\n  ~~~",
        "# Title\n\n    login\n",
        "Open /login, src/login.py, login.html, user_login, --login or login@example.org.",
        "Hello {{ login }}. <!-- login -->",
        '---\nlogin: true\n---\n<a href="login" class="login">Here</a>',
        '{"account.login": "Enter", "login": ["{login} is here", "%(login)s"]}',
        '{"a": "{login, select, login {Yes} other {No}}"}',
        "login:\n  login: Enter\n",
        'msgid "login"\nmsgstr "Anmelden"\n',
        "<html><body id=login><script>login()</script><pre><b>login</b></pre>",
    ],
)
def test_code_addresses_and_keys_are_left_alone(rule, text):
    assert flagged(text, rule) == []


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("Use [login](https://example.org/login).", "login"),
        ("Use **login**, now.", "login"),
        ("A _Login_ page: `x`.", "Login"),
        ("Then login/logout. A stray ` mark.", "login"),
        ("![A login form](a.png)", "login"),
        ('See [it](a.md "The login").', "login"),
        ("| a |\n|---|\n| login |", "login"),
        ("    Dear all, the login is down.", "login"),
        ("---\ntitle: The login\n---\nText.", "login"),
        ('Text <img alt="A login" src="login">.', "login"),
        ("<div>\nThe l&#111;gin\n</div>", "l&#111;gin"),
        ('{"login": "Line\\nlogin"}', "login"),
        ('{"a": "\\u006cogin"}', "\\u006cogin"),
        ('{"a": "{n, plural, other {# login}}"}', "login"),
        ("login:\n  a: 'It''s login'\n", "login"),
        ("a:\n  b: |\n    The login\n", "login"),
        ('msgid "login"\nmsgstr ""\n"Der log"\n"in"\n', 'log"\n"in'),
        ("<html><p>The <b>login</b> page<p>", "login"),
        ("login에서", "login"),
        ("请login吧", "login"),
        ("Go.\r\nTo login.\r\n", "login"),
    ],
)
def test_a_word_that_a_reader_sees_is_found_at_its_place(rule, text, written):
    assert flagged(text, rule) == [written]


@pytest.mark.parametrize(
    ("text", "written", "fix"),
    [
        ("k8s에서", "k8s", "Kubernetes"),
        ("Use Node.js.", "Node.js", "Node"),
        ("> Log\n> on.", "Log\n> on", None),
        ("log **on**", "log **on", None),
        ("caf&eacute;!", "caf&eacute;", None),
    ],
)
def test_a_fix_is_offered_only_where_a_swap_harms_no_markup(rule, text, written, fix):
    [found] = redraft.check(text, require="glossary=terms.csv").findings
    assert (text[slice(*found.span)], found.fix) == (written, fix)


def test_other_rules_and_other_files_see_every_character(rule):
    assert not redraft.check("`login`", require="excludes=login").passed
    for name, text in {"a.py": "login = 1", "b.json": '{"login": ', "c.yaml": "login: x"}.items():
        Path(name).write_text(text)
    done = cli("check", "a.py", "b.json", "c.yaml", "--require", rule)
    assert [line.partition(":")[0] for line in done.stdout.splitlines()] == ["a.py", "b.json"]


def test_a_small_model_that_fails_to_fix_a_term_harms_no_address(rule):
    text = "Use the login at https://example.org/login, or `login`."
    options = {"model": lambda _: text, "model_profile": {"prompt_style": "simple"}}
    run = redraft.refine(draft=text, require="glossary=terms.csv", **options)
    assert run.text == text.replace("the login", "the sign in")


def test_a_glossary_of_thousands_of_rows_finds_each_of_them():
    Path("big.csv").write_text(
        "use,avoid\n" + "".join(f"good{n},bad{n} word\n" for n in range(2000))
    )
    assert flagged("Hello bad1999 word, bad7 words.", "glossary=big.csv") == ["bad1999 word"]


PIECES = [
    "login",
    " ",
    "\n",
    "\n\n",
    "`",
    "*",
    "<b>",
    "</b>",
    "<p>",
    "&amp;",
    "\\",
    '"',
    "[a](",
    ")",
    "- ",
    "a: ",
    "{",
    "}",
    "---\n",
    "é",
    "<!--",
]


@given(
    st.lists(st.sampled_from(PIECES)),
    st.sampled_from(["", "a.md", "a.html", "a.yaml", "a.po"]),
    st.booleans(),
)
def test_each_place_lies_in_the_text_and_holds_the_word(pieces, name, as_json):
    text = "".join(pieces)
    text, name = (json.dumps([text]), "a.json") if as_json else (text, name)
    assert all(0 <= each.span[0] <= each.span[1] <= len(text) for each in prose(text, name))
    assert all(text[slice(*each.span)] == "login" for each in Terms(["login"]).in_prose(text, name))
