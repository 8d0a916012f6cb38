import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft

from support import Script, no_model

TASK = """version = 1
require = ["max-words={{ words }}"]

[inputs.topic]
description = "What to write about."

[inputs.words]
type = "integer"
default = 5

[prompts]
system = "You run a café."
draft = "Write about {{ topic }}."

[answer]
extract = "pattern"
pattern = 'Title: (.+)'

[defaults]
rounds = 1
"""


@pytest.fixture
def write(tmp_path):
    def write_task(text=TASK, **how):
        (tmp_path / "task.toml").write_text(text, **{"encoding": "utf-8", **how})
        return "task.toml"

    return write_task


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
def test_a_task_file_drives_a_run_however_it_was_saved(write, encoding):
    model = Script("No title", "Title: Tea")
    run = redraft.refine(
        task=write(encoding=encoding, newline="\r\n"), topic="{{ words }}", model=model
    )
    assert (run.text, run.answer, run.passed) == ("Title: Tea", "Tea", True)
    assert run.drafts[0].findings[0].kind == "no-answer"
    assert model.requests[0] == [
        {"role": "system", "content": "You run a café."},
        {"role": "user", "content": "Write about {{ words }}.\n\nUse at most 5 words."},
    ]


def test_options_add_to_a_tasks_critics_and_override_its_defaults(write):
    options = {"task": write(), "topic": "tea", "require": "contains=x"}
    run = redraft.refine(**options, model=Script("Title: a", "Title: b", "Title: c"))
    assert [each.critic for each in run.drafts[1].feedback] == [
        "max-words={{ words }}",
        "contains=x",
    ]
    assert len(run.drafts) == 2
    assert len(redraft.refine(**options, model=Script("Title: a"), rounds=0).drafts) == 1


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("version = 1", "", "version: begin the file with version = 1"),
        ("version = 1", "version = 2", "Upgrade redraft"),
        ("require =", "requires =", 'requires: Unknown key "requires". Did you mean "require"'),
        ('["max-words={{ words }}"]', '"json"', "require: write a list"),
        ("max-words", "most-words", 'require: Unknown rule "most-words"'),
        ("draft =", "drafts =", "prompts.draft: this key is required"),
        ("{{ topic }}", "{{ topik }}", r'prompts.draft: "topik" is not an input.*\[inputs.topik\]'),
        ("{{ topic }}", "{% if topic %}", "prompts.draft: line 1 of the template"),
        ("default = 5", 'default = "five"', "inputs.words.default: .* must be integer"),
        ("description", "about", 'inputs.topic.about: Unknown key "about"'),
        ("'Title: (.+)'", "'('", "answer.pattern: .* is broken"),
        ("rounds = 1", "rounds = -1", "defaults: --rounds must be"),
        ("[prompts]", "[prompts", "is not valid TOML.*line 11"),
    ],
)
def test_a_mistake_is_reported_with_the_file_the_key_and_the_remedy(write, old, new, said):
    with pytest.raises(redraft.InputError, match=f"task.toml.*{said}"):
        redraft.Refiner(task=write(TASK.replace(old, new)), model=no_model)


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ({}, '"topic" is missing. What to write about.'),
        ({"topic": "a", "word": 3}, 'Did you mean "words"'),
        ({"topic": "a", "words": "few"}, 'must be integer, not "few"'),
    ],
)
def test_bad_inputs_are_named_before_any_call(write, inputs, said):
    with pytest.raises(redraft.InputError, match=said):
        redraft.refine(task=write(), model=no_model, **inputs)


@pytest.mark.parametrize("line", ['check = ["touch ran"]', 'critics = ["mine.py:check"]'])
def test_a_task_files_commands_run_only_when_allowed(write, tmp_path, line):
    (tmp_path / "mine.py").write_text("open('ran', 'w').close()\ndef check(draft): pass")
    options = {"task": write(f"{line}\n{TASK}"), "topic": "tea", "model": Script("Title: a")}
    with pytest.raises(redraft.InputError, match="--allow-commands"):
        redraft.refine(**options)
    assert not (tmp_path / "ran").exists()
    assert redraft.refine(**options, allow_commands=True).passed
    assert (tmp_path / "ran").exists()


def test_a_template_cannot_reach_into_python(write):
    task = write(TASK.replace("{{ topic }}", "{{ topic.__class__.__mro__ }}"))
    with pytest.raises(redraft.InputError, match="unsafe"):
        redraft.refine(task=task, topic="a", model=no_model)


@given(st.integers(0, len(TASK)), st.integers(0, 12), st.text('[]{}="\n a1.', max_size=4))
def test_a_damaged_task_file_runs_or_is_refused_cleanly(write, start, length, junk):
    task = write(TASK[:start] + junk + TASK[start + length :])
    try:
        run = redraft.refine(task=task, topic="tea", model=Script("Title: a"))
    except redraft.InputError as error:
        assert str(error)
    else:
        assert run.text == "Title: a"


@pytest.mark.parametrize(
    ("template", "prompt"),
    [("{{ topic or food }}", "tea"), ("{% for each in food %}<{{ each }}>{% endfor %}", "<jam><pie>")],
)  # fmt: skip
def test_a_prompt_may_be_one_expression_and_a_default_is_read_by_its_type(write, template, prompt):
    inputs = '[inputs.topic]\n[inputs.food]\ntype = "list"\ndefault = "jam, pie"'
    task, model = write(f'version = 1\n{inputs}\n[prompts]\ndraft = "{template}"'), Script("Yes.")
    redraft.refine(task=task, topic="tea", critic=lambda _: True, model=model)
    assert model.requests[0][0]["content"] == prompt
