"""`preserves=placeholders,keys`, `plurals`, and a glossary's column `source`."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft
from redraft.formats import icu

from support import cli

POSTS = "{count, plural, one {# post} other {# posts}}"
POLISH = "{count, plural, one {# wpis} few {# wpisy} many {# wpisów} other {# wpisu}}"
WHO = "{who, select, she {Her} other {Their}} post"
POLISH_RULE = "n==1 ? 0 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2"
PO = f'msgid ""\nmsgstr "Language: pl\\n"\n"Plural-Forms: nplurals=3; plural={POLISH_RULE};"\n\n'
PO += 'msgid "One file"\nmsgid_plural "%d files"\nmsgstr[0] "Plik"\nmsgstr[1] "%d pliki"\n'


def judged(original, text, rule="preserves=placeholders,keys"):
    original, text = (
        each if isinstance(each, str) else json.dumps(each) for each in (original, text)
    )
    return redraft.check(text, require=rule, original="source", inputs={"source": original})


@pytest.mark.parametrize(
    ("original", "text"),
    [
        (POSTS, "Beiträge"),
        (POSTS, "{count} Beiträge"),
        (POSTS, "{count, Mehrzahl, one {# Beitrag} other {# Beiträge}}"),
        (POSTS, "{count, plural, eins {# Beitrag} other {# Beiträge}}"),
        (POSTS, "{count, plural, one {# Beitrag} andere {# Beiträge}}"),
        (POSTS, "{count, plural, one {# Beitrag} other {Beiträge}}"),
        (POSTS, "{count, plural, one {# Beitrag} other {# Beiträge}"),
        (WHO, "{who, select, sie {Ihr} other {Deren}} Beitrag"),
        ("{n, number, percent} done", "{n, number} fertig"),
        ("%lld files", "Dateien"),
        ("Child %p (%s)", "Kind (%s)"),
        ("Code 0x%lx, mode %03o", "Modus %03o"),
        ("Mode %03o", "Modus"),
        ("Took %.2g", "Dauer"),
        ("Name %.*s", "Name"),
        ("Cannot open: %m", "Fehler"),
        ("Bad code %x: %m", "Falscher Code %x"),
        ("Size %*d", "Größe %d"),
        ({"a": "Backup of %d files at %H:%M"}, {"a": "Kopia plików o %H:%M"}),
        ({"a": "Due %B %d, %Y"}, {"a": "Termin: %Y"}),
        ({"a": "Seen %Y-%m-%d"}, {"a": "Widziano %R-%M-%D"}),
        ({"a": "{d:%Y-%m-%d}"}, {"a": "{d:%R-%m-%d}"}),
        ({"a": "Hi {0[a]}"}, {"a": "Hallo {0[b]}"}),
        ({"a": "{{{html}}}"}, {"a": "{{html}}"}),
        ({"a": "%s joined on %d %b"}, {"a": "Beigetreten am %d. %b"}),
        ({"a": "{name} joined in %Y"}, {"a": "Beigetreten %Y"}),
        ("%s of %d", "%d von %s"),
        ({"a": "Hi {name}", "b": "{count} left"}, {"a": "Hallo {count}", "b": "{name} übrig"}),
        ({"a": "Hi {name}", "b": "Bye"}, {"a": "Hallo {name}"}),
        ({"a": "Hi"}, {"a": "Hallo {name}"}),
        ({"a": "<b>Hi</b>"}, {"a": "<b>Hallo"}),
        ({"a": "By {name}", "b": POSTS}, {"a": "D'{name}", "b": POSTS}),
        ({"a": "Hi {name}"}, '{"a": "Hallo {name}"'),
        ("en:\n  hi: Hi %{name}\n", "pl:\n  hi: Cześć %{imię}\n"),
    ],
)
def test_a_translation_that_would_break_its_program_fails(original, text):
    assert judged(original, text, "preserves=placeholders").status == "failed"


@pytest.mark.parametrize(
    ("original", "text"),
    [
        ("{n, plural, one {Post} other {Posts}}", "{n, plural, one {Beitrag} other {Beiträge}}"),
        ("one {Post} other {Posts}", "one {Beitrag} other {Beiträge}"),
        (POSTS, POLISH),
        (POSTS, "{count, plural, other {{count} 件}}"),
        ("{count} posts", POLISH),
        ("%s of %d, 100%%", "%2$d von %1$s, 100%%"),
        ("Up 5% on 10%.", "Um 5 % auf 10 %."),
        ({"a": "Hi {name}", "b": "{x} {y}"}, {"b": "{y} {x}", "a": "Hallo {name}"}),
        (
            {"n_one": "A post", "n_other": "{{count}} posts"},
            {"n_one": "Wpis", "n_few": "{{count}} wpisy", "n_other": "{{count}} wpisu"},
        ),
        ("en:\n  hi: Hi %{name}\n", "pl:\n  hi: Cześć %{name}\n"),
    ],
)
def test_a_sound_translation_passes(original, text):
    is_catalogue = isinstance(original, dict) or original.startswith("en:")
    assert judged(original, text, "preserves=placeholders" + ",keys" * is_catalogue).passed


@pytest.mark.parametrize(
    "text", ['{"a": "x", "c": "y"}', '{"a": ""}', '{"a": "x", "a": "y"}', "{}"]
)
def test_the_keys_stay_the_same_and_filled(text):
    assert judged({"a": "Hi"}, text, "preserves=keys").status == "failed"


@pytest.mark.parametrize(
    ("text", "language", "passes"),
    [
        (POLISH, "pl", True),
        (POSTS, "pl", False),
        (POLISH, "de", False),
        (POSTS, "fr", True),
        (POSTS.replace("one", "=1"), "de", True),
    ],
)
def test_a_plural_has_the_forms_of_its_language(text, language, passes):
    assert redraft.check(json.dumps({"a": text}), require=f"plurals={language}").passed == passes


@pytest.mark.parametrize(
    ("suffixes", "passes"),
    [
        ("one few many other", True),
        ("few many other", False),
        ("one few many", False),
        ("one two", True),
        ("other", True),
    ],
)
def test_plural_keys_have_the_forms_of_their_language(suffixes, passes):
    text = json.dumps({f"post_{suffix}": "wpis" for suffix in suffixes.split()})
    assert redraft.check(text, require="plurals=pl").passed == passes


def test_a_catalogue_says_its_own_language_and_po_holds_its_own_original():
    Path("en.json").write_text(json.dumps({"a": POSTS}))
    Path("pl.json").write_text(json.dumps({"a": POSTS}))
    rule = "--require", "preserves=placeholders"
    done = cli("check", "pl.json", "en.json", *rule, "--original", "en", "--var", "en=@en.json")
    assert (
        done.stdout == 'pl.json:1:8: a: count lacks the plural forms that "pl" needs: few, many.\n'
    )
    assert [
        redraft.check(PO + last, require=rule[1]).status
        for last in ("", 'msgstr[2] "%s"', 'msgstr[2] "plików"', 'msgstr[2] "%d plików"')
    ] == ["failed", "failed", "failed", "passed"]
    with pytest.raises(redraft.InputError, match="no language"):
        redraft.check("Hi", require="plurals=Polish")


def test_a_source_term_needs_its_target_term_in_that_very_message():
    Path("terms.csv").write_text("source,use\naccount;accounts,konto;konta\n")
    original = {"a": "Your account", "b": "See {account}", "c": "Accounts"}
    assert judged(
        original, {"a": "Twoje konto", "b": "{account}", "c": "Konta"}, "glossary=terms.csv"
    ).passed
    run = judged(original, {"a": "Twój profil", "b": "konto", "c": "Konta"}, "glossary=terms.csv")
    assert [each.message[:2] for each in run.findings] == ["a:"]
    with pytest.raises(redraft.InputError, match="glossary needs an original"):
        redraft.check("Twój profil", require="glossary=terms.csv")


@given(
    st.lists(st.sampled_from(["{", "}", "n", ", plural,", " other ", "#", "'", " ", "{n}", POSTS]))
)
def test_a_message_parses_or_says_why_and_agrees_with_itself(pieces):
    text = "".join(pieces)
    try:
        edges = [edge for span in icu.Parsed(text).words for edge in span]
    except ValueError as error:
        assert str(error)
    else:
        assert edges == sorted(edges) and edges[-1] == len(text)
        assert judged({"a": text, "b": POSTS}, {"a": text, "b": POSTS}).passed


@pytest.mark.parametrize(("kept", "passes"), [("one", False), ("other", True)])
def test_a_plural_may_lose_any_form_but_the_one_that_every_language_has(kept, passes):
    original = {"post_one": "A post", "post_other": "Posts"}
    assert judged(original, {f"post_{kept}": "Wpisy"}).passed == passes


FILES = f"""msgid ""
msgstr "Plural-Forms: nplurals=3; plural={POLISH_RULE};\\n"

msgid "%d file, 9%%"
msgid_plural "%d files, 9%%"
msgstr[0] "%d plik, 9%%"
msgstr[1] "%d pliki, 9%%"
msgstr[2] "%d plików, 9%%"
"""


@pytest.mark.parametrize(
    ("old", "new", "passes"),
    [
        ("pliki", "zbiory", True),
        ('"%d files', '"%d pliki', False),
        (FILES[FILES.index("msgid_plural") :], 'msgstr "%d plik, 9%%"', False),
        ("msgstr[2]", "msgstr[3]", False),
        ("pliki, 9%%", "pliki, 9%", False),
        (POLISH_RULE, "(n != 1)", False),
        (POLISH_RULE, "n==1 ? 0 : (n>=2 && n<=4) ? 1 : 2", False),
        (POLISH_RULE, "EXPRESSION", False),
    ],
)
def test_a_po_file_keeps_its_sources_and_a_rule_that_fits(old, new, passes):
    rules = ["preserves=keys,placeholders", "plurals=pl"]
    run = redraft.check(FILES.replace(old, new), require=rules, original="was", was=FILES)
    assert run.passed == passes


@pytest.mark.parametrize(("language", "passes"), [("pl", False), ("de", False), ("ja", True)])
def test_a_plural_of_the_original_keeps_the_forms_that_its_language_needs(language, passes):
    was = json.dumps({"item_one": "{{count}} item", "item_other": "{{count}} items"})
    rules = ["preserves=keys", f"plurals={language}"]
    run = redraft.check('{"item_other": "{{count}} x"}', require=rules, original="was", was=was)
    assert run.passed == passes


def test_a_new_plural_form_is_held_to_the_originals_other_form():
    was = {"item_other": "{{count}} items", "item_zero": "No items"}
    text = {**was, "item_few": "{{count}} rzeczy"}
    assert judged(was, text, "preserves=placeholders").passed


def test_a_message_that_was_left_untranslated_in_a_po_file_is_empty():
    was = 'msgid "Save"\nmsgstr ""\n'
    assert not judged(was, was).passed and judged(was, was.replace('""', '"Zapisz"')).passed


@pytest.mark.parametrize(
    "slot", ["%1", "%L1", "$name", ":name", "$1", "@:app.name", "@:(a.b)", "@:{'a.b'}"]
)
def test_a_message_keeps_the_placeholders_of_qt_php_and_laravel(slot):
    was = {"hello": f"Hello {slot} again"}
    assert judged(was, {"hello": f"Witaj {slot}"}).passed
    assert not judged(was, {"hello": "Witaj"}).passed


RUSSIAN = (
    "3; plural=n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2"
)
ARABIC = "6; plural=n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5"
GERMAN = "2; plural=n != 1"


def files(*forms):
    translations = "".join(f'msgstr[{n}] "{form}"\n' for n, form in enumerate(forms))
    return f'msgid "One file"\nmsgid_plural "%d files"\n{translations}'


@pytest.mark.parametrize(
    ("language", "rule", "entry", "passes"),
    [
        ("fr", "2; plural=n > 1", files("Un fichier", "%d fichiers"), True),
        ("de", None, files("Eine Datei", "%d Dateien"), True),
        ("pl", None, files("Plik", "%d pliki", "%d plików"), False),
        ("pl", "3; plural=n", files("%d plik", "%d pliki", "%d plików"), False),
        ("ru", RUSSIAN, files("%d файл", "%d файла", "%d файлов"), True),
        ("ru", RUSSIAN, files("один файл", "%d файла", "%d файлов"), False),
        ("ar", ARABIC, files("لا ملفات", "ملف", "ملفان", *["%d ملف"] * 3), True),
        ("ar", ARABIC, files(*["ملف"] * 4, *["%d ملف"] * 2), False),
        ("de", GERMAN, '#, c-format\nmsgid "%s has %c"\nmsgstr "%2$c hat %1$s"', True),
        ("de", GERMAN, '#, python-format\nmsgid "%s has %d"\nmsgstr "%2$d hat %1$s"', False),
        ("de", GERMAN, "msgid \"<a b='%s'>\"\nmsgstr \"<a b='%1$s'>\"", True),
        ("ar", ARABIC, 'msgid "Page %u"\nmsgstr "صفحة %Iu"', True),
        ("de", GERMAN, 'msgid "%b %e %Y"\nmsgstr "%d. %B %Y"', True),
        ("de", GERMAN, 'msgid "add <file>"\nmsgstr "add <Datei>"', True),
        ("de", GERMAN, 'msgid "a<br>b"\nmsgstr "a b"', False),
        ("de", GERMAN, 'msgid "<b>a</b>"\nmsgstr "<fett>a</fett>"', False),
        ("de", GERMAN, 'msgid "%<PRIdMAX> in %s"\nmsgstr "%2$s: %1$<PRIdMAX>"', True),
        ("de", GERMAN, 'msgid "%<PRIdMAX> in %s"\nmsgstr "%s: %<PRIdMAX>"', False),
        ("de", GERMAN, 'msgid "Hi\\n"\nmsgstr "Hallo"', False),
        ("de", GERMAN, 'msgid "Hi"\nmsgstr "a"\n\nmsgid "Hi"\nmsgstr "b"', False),
        ("de", GERMAN, 'msgid "Hi"\n\nmsgid "Bye"\nmsgstr "b"', False),
    ],
)
def test_a_po_file_passes_only_if_gettext_can_use_it(language, rule, entry, passes):
    header = f"Plural-Forms: nplurals={rule};" if rule else f"Language: {language}"
    text = f'msgid ""\nmsgstr "{header}\\n"\n\n{entry}\n'
    run = redraft.check(text, require=["preserves=keys,placeholders", f"plurals={language}"])
    assert run.passed == passes


@pytest.mark.parametrize(
    ("original", "text"),
    [
        ("From $5 to $1.50 and $1M", "Von 5 $ auf 1,50 $ und 1 Mio. $"),
        ("{{PLURAL:$1|One file|$1 files}}", "{{PLURAL:$1|Eine Datei|$1 Dateien}}"),
        ("Hi {{name}}", "Hallo {{ name }}"),
        ("%-e %b", "%-d %b"),
        ("Invalid %-encoding", "Falsche %-Kodierung"),
        ("%MEM", "%PAM"),
        ("%m/%y", "%b %y"),
        ("%s in %s: %m", "%2$s, %1$s: %3$m"),
        ("Half off", "50%-os"),
        ("%s %.*s %u", "%4$u %3$.*2$s %1$s"),
        ("%m/%d/%Y %I:%M %p", "%F %R"),
        ("%s joined on %b %e, %Y", "%s ist am %d.%m.%Y beigetreten"),
    ],
)
def test_what_only_looks_like_part_of_a_placeholder_may_change(original, text):
    assert judged({"a": original}, {"a": text}).passed


SAVE = 'msgid "Save"\nmsgstr "Zapisz"\n'


@pytest.mark.parametrize(
    ("original", "text"),
    [
        (SAVE, SAVE + 'msgid "Open\nmsgstr ""\n'),
        (SAVE, SAVE + 'msgid "Open"\n'),
        (SAVE, SAVE + 'msgid "\\q"\nmsgstr ""\n'),
        ('{"a": "Hi"}', '{\n"a": "Hej"\n"b": 1}'),
        ("en:\n  a: Hi\n", "pl:\n  a: Hej\n  b: c: d\n"),
    ],
)
def test_a_catalogue_that_does_not_parse_is_told_the_line(original, text):
    [finding] = judged(original, text).findings
    assert "line 3" in finding.message and text.count("\n", 0, finding.span[0]) == 2


@pytest.mark.parametrize(
    ("kind", "text", "old", "new"),
    [
        ("numbers", "Take .5 mg.", ".5", "5"),
        ("numbers", "Add ½ cup.", "½", "¼"),
        ("numbers", "About 10² of them.", "²", "³"),
        ("numbers", "Mask 0xFF.", "FF", "AF"),
        *(
            ("numbers", text, "-", "")
            for text in ("`-1`", "**-1**", "x=-1", "-$500", "1e-6", "$-5")
        ),
        ("code", "Run:\n\n....\nx 1\n....\n", "1", "2"),
        ("code", "Call it:\n\n>>> f(1)\n2\n\nThat is all.", "f(1)", "f(9)"),
        ("code", "Call it:\n\n>>> f(1)\n2\n\nThat is all.", "2", "3"),
    ],
)
def test_every_character_of_a_figure_or_a_doctest_is_preserved(kind, text, old, new):
    assert judged(text, f"Note this.\n\n{text}", f"preserves={kind}").passed
    assert judged(text, text.replace(old, new), f"preserves={kind}").status == "failed"


def test_a_number_may_be_spelt_with_another_minus_and_an_entity_is_no_number():
    assert judged("It&#39;s -5, for $2-$3.", "It is −5, for $2 to $3.", "preserves=numbers").passed


RST = """Title
~~~~~

Words about `the words <https://example.com>`_, ``keep me`` and :func:`stay`.

Next
~~~~

.. note::

    More words.

.. doctest::

    hold = 1
"""
HTML = (
    "<div>\n\n    <p>Some words, and <code>keep me</code>.</p>\n<script>stay(hold)</script></div>\n"
)


@pytest.mark.parametrize(("name", "text"), [("a.rst", RST), ("a.html", HTML)])
@pytest.mark.parametrize(("word", "code"), [("ords", 0), ("keep", 1), ("stay", 1), ("hold", 1)])
def test_a_files_own_format_says_what_is_code(name, text, word, code):
    Path("old").write_text(text)
    Path(name).write_text(text.replace(word, "other"))
    flags = "--require", "preserves=code", "--original", "old", "--var", "old=@old"
    assert cli("check", name, *flags).returncode == code
