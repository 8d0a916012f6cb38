import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft

from support import Script, no_model


def judge(rule, text, **inputs):
    run = redraft.refine("Go.", draft=text, require=rule, rounds=0, model=no_model, **inputs)
    return run.drafts[0].feedback[-1]


@pytest.mark.parametrize(
    ("rule", "good", "bad", "finding"),
    [
        ("max-words=2", "well-made — yes", "a b c", "3 words; the limit is 2."),
        ("min-words=2", "a b", "a", "1 word; it needs at least 2."),
        ("words=2", "a\nb", "a b c", "3 words; it needs exactly 2."),
        ("max-chars=3", "café"[1:], "café", "4 characters; the limit is 3."),
        ("max-sentences=1", "Dr. A paid $3.50 at 5 p.m. today.", "Hi! Go.", "2 sentences; the limit is 1."),
        ("sentences=1", "Subject: Hi\n\nDear Jo,\n\nIt is late.\n\nBest,\nSam", "Jo,\nGo. Now", "2 sentences; it needs exactly 1."),
        ("sentences=2", "one. two.", "1. One thing", "1 sentence; it needs exactly 2."),
        ("paragraphs=2", "a\r\n\r\nb", "a\nb", "1 paragraph; it needs exactly 2."),
        ("max-lines=1", "a\n", "a\nb", "2 lines; the limit is 1."),
        ("bullets=2", "- a\n1. b", "**a**\n* * *\n- b", "1 bullet point; it needs exactly 2."),
        ("contains=a=b", "x a=b", "a b", '"a=b" is missing.'),
        ("contains=May", "May", "I may", 'line 1, column 3: It has "may"; write it exactly as "May".'),
        ("excludes=sorry", "fine", "a\n Sorry", 'line 2, column 2: It has "Sorry". Replace it, or leave it out.'),
        ("starts-with=fix:", "fix: a", "Fix a", 'It starts with "Fix a"; it must start with "fix:".'),
        ("ends-with=!", "a!\n", "a.", 'It ends with "a."; it must end with "!".'),
        ("case=lower", "é 1", "a É", 'line 1, column 3: 1 word not in lower case, such as "É".'),
        ("case=title", "It's Big", "It is", 'line 1, column 4: 1 word not in title case, such as "is".'),
        (r"regex=\d{2}", "a 12", "a 1", r"Nothing in it matches the regex \d{2}"),
        ("json", "[1]", "[NaN]", "Not valid JSON: NaN is not a JSON value."),
        ("json", "{}", "{\n'a'}", "line 2, column 1: Not valid JSON: Expecting property name enclosed in double quotes."),
    ],
)  # fmt: skip
def test_a_finding_says_what_was_measured_what_is_wanted_and_where(rule, good, bad, finding):
    assert judge(rule, good).verdict == "pass"
    assert [str(found) for found in judge(rule, bad).findings] == [finding]


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ("max-word=3", 'Did you mean "max-words"'),
        ("max-words=many", "whole number"),
        ("max-words=-1", "whole number"),
        ("contains", "needs a value"),
        ("case=snake", "lower, upper, title"),
        ("regex=(", "is broken"),
        ("regex=((a{1000}){1000}){1000}", "Lower its counts"),
        ("contains={{ sku }}", "--var sku="),
        ("json-schema=none.json", "Cannot read none.json"),
        ('json-schema={"type": ', "not valid JSON"),
        ('json-schema={"type": "text"}', "not a usable JSON Schema"),
    ],
)
def test_a_bad_rule_is_refused_with_its_remedy(rule, said):
    with pytest.raises(redraft.InputError, match=said):
        judge(rule, "text")


def test_an_input_in_a_rule_stays_literal():
    assert judge("regex=^{{ sku }}$", "A.1(", sku="A.1(").verdict == "pass"
    assert judge("regex=^{{ sku }}$", "Ax1(", sku="A.1(").verdict == "fail"
    assert judge("contains={{ sku }}", "{{ prompt }}", sku="{{ prompt }}").verdict == "pass"
    assert judge("contains={{ sku }}", "x", sku="x").critic == "contains={{ sku }}"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
def test_a_near_miss_names_its_field_and_is_kept(tmp_path, encoding):
    item = {"properties": {"café": {"type": "number"}}}
    schema = {"type": "object", "properties": {"items": {"items": item}}}
    (tmp_path / "s.json").write_text(json.dumps(schema, ensure_ascii=False), encoding=encoding)
    near_miss = '{"items": [{"café": "3"}]}'
    model = Script("prose", near_miss, "more prose")
    run = redraft.refine("Go.", require="json-schema=s.json", model=model, rounds=2)
    assert (run.text, run.findings[0].where) == (near_miss, "$.items[0].café")


def test_a_schema_reaches_neither_the_network_nor_a_file(server, tmp_path):
    (tmp_path / "other.json").write_text("{}")
    connections = []
    server.verify_request = lambda *request: connections.append(request)
    for target in (f"{server.root}/s.json", (tmp_path / "other.json").as_uri()):
        with pytest.raises(redraft.InputError, match="only inside the schema"):
            judge(f"json-schema={json.dumps({'$ref': target})}", "1")
    assert connections == []


@pytest.mark.slow
def test_patterns_and_schemas_cannot_hang_a_run(monkeypatch):
    monkeypatch.setenv("REDRAFT_MAX_PATTERN_SECONDS", "1")
    text = "a" * 80 + "!"
    assert judge("regex=^(a|aa)+$", text).verdict == "fail"
    assert judge('json-schema={"pattern": "^(a|aa)+$"}', json.dumps(text)).verdict == "fail"
    twice = {"anyOf": [{"type": "array", "items": {"$ref": "#"}}] * 2}
    assert judge(f"json-schema={json.dumps(twice)}", "[" * 60 + "1" + "]" * 60).verdict != "pass"


@pytest.mark.parametrize("depth", [150, 100_000])
def test_json_nested_past_the_limit_fails_by_name(depth):
    assert "100 levels" in str(judge("json", "[" * depth + "]" * depth).findings[0])


@given(
    st.sampled_from(["max-words", "sentences", "min-bullets", "contains", "case", "regex", "json"]),
    st.sampled_from(["", "=3", "=lower"]) | st.text(max_size=8).map("={}".format),
    st.text(max_size=60),
)
def test_any_rule_is_refused_or_gives_a_sound_verdict(name, value, text):
    try:
        feedback = judge(name + value, text)
    except redraft.InputError:
        return
    assert feedback.verdict in ("pass", "fail")
    assert (feedback.verdict == "pass") == (feedback.score == 1) == (not feedback.findings)


@pytest.mark.parametrize(
    ("pattern", "in_words"),
    [
        ("^(yes|no)$", "Reply with one of these alone: yes, no"),
        (r"(?i)^(?:to do|done)\.?$", "Reply with one of these alone: to do, done"),
        ("^fix: .+", 'Start with "fix:".'),
        ("^(yes|no), .+$", "^(yes|no), .+$"),
    ],
)
def test_a_plain_regex_is_also_said_in_words(pattern, in_words):
    model = Script("x")
    redraft.refine("Go.", require=f"regex={pattern}", rounds=0, model=model)
    assert model.sent(0).endswith(in_words)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("यह एक है। यह दो है। यह तीन है।", 3),
        ("Take vitamin C. Drink water. Rest.", 3),
        ("你好。我很好！你呢？", 3),
        ("J. K. Rowling met John F. Kennedy. **Really.** Yes", 3),
        ("# A title\n\n1. Dr. Lee opens.\n2. Sam shuts\n\n• Tea", 3),
        ('"It is late. We left." "Go!" she said. (It was wet. Very.)', 5),
        ("```\nOne. Two.\n```", 2),
    ],
)
def test_sentences_are_counted_in_any_script(text, count):
    assert judge(f"sentences={count}", text).verdict == "pass"


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        ("min-words=30", "The shop is open. " + "Come in today " * 12),
        ("min-words=5", "very very very very very"),
        ("min-sentences=4", "The shop opens at nine. It shuts at five. " * 2),
        ("min-chars=90", "Our bread is fresh. Buy it. Our bread is fresh. Try it. Our bread is fresh. Our bread is fresh."),
    ],
)  # fmt: skip
def test_padding_by_repetition_meets_no_minimum(rule, text):
    assert judge(rule, text).findings[0].kind == "repetitive"


def test_repetition_is_no_fault_where_the_rest_is_long_enough():
    assert judge("min-words=4", "Row your boat gently, " + "merrily, " * 4).verdict == "pass"


def test_excludes_word_ignores_longer_words():
    assert judge("excludes-word=just", "Adjust it justly.").verdict == "pass"
    assert judge("excludes-word=just", "Do it. Just so.").findings[0].span == (7, 11)


def test_a_forbidden_phrase_is_found_across_a_line_end():
    assert judge("excludes=log on", "You can log\non here.").verdict == "fail"
