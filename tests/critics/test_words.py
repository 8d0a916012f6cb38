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


LINKED = "See the [login page] and [help](#login-help).\n\n## Login help\n\n[login page]: /a\n"


@pytest.mark.parametrize(
    ("kind", "old", "new", "passes"),
    [
        ("links", LINKED, LINKED.replace("the [login", "the [sign-in"), False),
        ("links", LINKED, LINKED.replace("## Login", "## Sign-in"), False),
        ("links", LINKED, LINKED.replace("## Login", '<a id="login-help"></a>\n## Sign-in'), True),
        ("links", "[a][x]\n\n[x]: /a", "[a][y]\n\n[x]: /a", False),
        ("links", "[a](http://a.com)", "[a] (http://a.com)", False),
        ("links", '<img src="a.png">', '<img src="b.png">', False),
        ("code", ".. code:: sh\n\n   make a\n\nDone.", ".. code:: sh\n\n   make b\n\nDone.", False),
        ("code", "Run::\n\n  make a\n\nDone.", "Type::\n\n  make a\n\nThat is all.", True),
        ("code", ".. note::\n\n   Go on.", ".. note::\n\n   Continue.", True),
        ("code", "[source,sh]\n----\nmake a\n----", "[source,sh]\n----\nmake b\n----", False),
        ("links", "Use ftp://a.org/x.", "Use ftp://a.org/y.", False),
        ("links", "Write to a@b.com.", "Write to help@b.com.", False),
        ("links", "Write to a@b.com.", "Mail a@b.com, please.", True),
        ("links", "<a@b.com>", "<c@b.com>", False),
        ("links", "[one](/1) [two](/2)", "[one](/2) [two](/1)", False),
        ("links", "[one](/1) [two](/2)", "[two](/2) [first][1]\n\n[1]: /1", True),
        ("links", "See http://a.com", "See [a site](http://a.com)", True),
        ("code", "Do:\n\n    npm i x", "Do:\n\n    npm i y", False),
        ("code", "Do:\n\n    npm i x", "Do:\n\n```sh\nnpm i x\n```", True),
        ("numbers", "It is 5%.", "It is 5.", False),
        ("numbers", "It is $20.", "It is €20.", False),
        ("numbers", "It is 5% $20.", "C'est 20 $, ou 5 %.", True),
        ("code", "`npm\ninstall`", "`npm\nremove`", False),
        ("code", "Run <code>a</code>", "Run <code>b</code>", False),
        ("code", "```bash\nls\n```", "```python\nls\n```", False),
        ("placeholders", '{"k": "<b>Hi</b>"}', '{"k": "</b>Cześć<b>"}', False),
        ("placeholders", '{"k": "Hi {name}"}', '{"k": "Cześć {name} {"}', False),
        ("placeholders", '{"k": "%d h"}', '{"k": "%dh"}', True),
        (
            "placeholders",
            '{"k": "{s, select, A {Over} B {At}}"}',
            '{"k": "{s, select, A {Ponad} B {Przy} other {}}"}',
            True,
        ),
        (
            "placeholders",
            '{"k": "{n, plural, one {Post} other {Posts}}"}',
            '{"k": "{n, plural, one {Wpis} few {} other {Wpisy}}"}',
            False,
        ),
    ],
)
def test_what_is_preserved_is_what_a_renderer_would_find(kind, old, new, passes):
    run = redraft.check(new, require=f"preserves={kind}", original="old", old=old)
    assert run.passed is passes


def test_a_glossary_swaps_no_word_that_a_link_or_a_name_depends_on(tmp_path):
    (terms := tmp_path / "terms.csv").write_text('use,avoid\n"sign\nin",login\n')
    text = f"---\nslug: login\ntitle: npm-login\n---\n{LINKED}\nThen login."
    [said] = redraft.check(text, require=f"glossary={terms}").drafts[0].feedback
    assert [each.fix for each in said.findings] == [None, None, "sign in"]


@pytest.mark.parametrize(
    ("stated", "forms", "passes"), [(4, 4, True), (2, 3, False), (4, 3, False)]
)
def test_a_po_files_plurals_follow_its_header(stated, forms, passes):
    rule = "n==1 ? 0 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2"
    text = f'msgid ""\nmsgstr "Plural-Forms: nplurals={stated}; plural={rule};"\n\n'
    text += 'msgid "a"\nmsgid_plural "as"\n'
    text += "".join(f'msgstr[{each}] "x"\n' for each in range(forms))
    assert redraft.check(text, require="plurals=pl").passed is passes


LINES = ["# A", "## login", "", "login", "    login", "```", "- x", "> login", "<!--", "-->", "[login]", "[login]: /a", "x"]  # fmt: skip


@given(st.lists(st.sampled_from(LINES), max_size=14).map("\n".join))
def test_passing_over_sections_changes_no_finding(text):
    terms = Terms(["login"])
    unhurried = [
        stretch.in_file(*place)
        for stretch in prose(text, "a.md")
        for place in terms.places(stretch.text)
    ]
    assert [use.span for use in terms.in_prose(text, "a.md")] == unhurried
