"""Trains a tiny model for real, from random weights, and uses it as a user would."""

import json
import shutil
import subprocess
from pathlib import Path
from random import Random

import pytest
from click.testing import CliRunner

import redraft
from redraft.cli import cli as commands

from support import ROOT, Script, command, wait_until

pytestmark = pytest.mark.slow

transformers = pytest.importorskip("transformers")

VERBS = {"gains": "+", "loses": "-", "times": "*"}
THINGS = ["red", "blue", "green", "old", "new", "big", "small", "hot", "cold", "wet", "dry", "soft"]
QUICK = ["--learning-rate", 0.004, "--task", "equations"]


def problems(count, seed, verbs=VERBS):
    chance = Random(seed)
    for _ in range(count):
        verb, words = chance.choice(list(verbs)), " ".join(chance.sample(THINGS, 3))
        yield {"prompt": f"{words} 8 {verb} 2", "steps": f"number0 {verbs[verb]} number1"}


def write(path, rows):
    Path(path).write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def train(*arguments):
    """In this process, since torch takes seconds to load."""
    return CliRunner().invoke(commands, ["train", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    import tokenizers

    folder = tmp_path_factory.mktemp("models")
    pieces = tokenizers.Tokenizer(tokenizers.models.BPE(unk_token="<unk>"))
    pieces.pre_tokenizer, pieces.decoder = (
        tokenizers.pre_tokenizers.Metaspace(),
        tokenizers.decoders.Metaspace(),
    )
    words = [
        *THINGS,
        *VERBS,
        "number0 number1 add subtract multiply divide correct operator operand missing extra",
    ]
    learner = tokenizers.trainers.BpeTrainer(
        special_tokens=["<pad>", "</s>", "<unk>"], initial_alphabet=list("#|:.0123456789")
    )
    pieces.train_from_iterator(
        [*words, "draft: feedback: step #0: The operator is wrong."], learner
    )
    special = {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    transformers.PreTrainedTokenizerFast(tokenizer_object=pieces, **special).save_pretrained(
        folder / "base"
    )
    transformers.set_seed(0)
    sizes = {"d_model": 48, "d_kv": 12, "d_ff": 96, "num_heads": 4, "num_layers": 2}
    config = transformers.T5Config(
        vocab_size=pieces.get_vocab_size(), decoder_start_token_id=0, **sizes
    )
    transformers.T5ForConditionalGeneration(config).save_pretrained(folder / "base")
    return folder


@pytest.fixture(scope="module")
def generator(home):
    """It has never seen a product, so the critic knows something that it does not."""
    rows = write(home / "sums.jsonl", problems(400, 0, {"gains": "+", "loses": "-"}))
    done = train(
        "generator", rows, "-o", home / "generator", "--base", home / "base", *QUICK, "--epochs", 4
    )
    assert done.exit_code == 0 and "learnt little" not in done.output, done.output
    return f"trained:{home / 'generator'}"


@pytest.fixture(scope="module")
def critic(home, generator):
    rows = write(home / "all.jsonl", problems(700, 1))
    options = [
        "--base",
        home / "base",
        "--generator",
        home / "generator",
        "--epochs",
        7,
        "--mistakes",
        200,
    ]
    done = train("critic", rows, "-o", home / "critic", *options, *QUICK)
    assert done.exit_code == 0, done.output
    return f"trained:{home / 'critic'}"


def test_the_generator_learns(home, generator):
    unseen = list(problems(30, 9, {"gains": "+", "loses": "-"}))
    assert (
        redraft.evaluate(unseen, task="equations", arms="direct", model=generator)
        .arms["direct"]
        .score
        > 0.9
    )
    card = (home / "generator" / "README.md").read_text()
    assert "sums.jsonl" in card and '"seed": 0' in card and "Warm-up 1" in card
    assert {file.suffix for file in (home / "generator").iterdir()} <= {
        ".json",
        ".safetensors",
        ".md",
        "",
    }


def test_the_critic_learns_to_name_the_fault_for_a_frozen_chat_model(critic):
    model = Script("#0: add(number0, number1)", "#0: subtract(number0, number1)")
    run = redraft.refine("hot dry old 9 loses 4", task="equations", critic=critic, model=model)
    assert (run.answer, run.status, run.basis, run.usage.calls) == ("5", "passed", "opinion", 4)
    assert "step #0: The operator is wrong." in model.sent(1)


@pytest.fixture(scope="module")
def encoder(home):
    import tokenizers

    pieces = tokenizers.Tokenizer.from_file(str(home / "base" / "tokenizer.json"))
    pieces.add_special_tokens(["<cls>"])
    pieces.post_processor = tokenizers.processors.TemplateProcessing(
        single="<cls> $A </s>",
        pair="<cls> $A </s> $B </s>",
        special_tokens=[(mark, pieces.token_to_id(mark)) for mark in ("<cls>", "</s>")],
    )
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=pieces, cls_token="<cls>", pad_token="<pad>"
    ).save_pretrained(home / "encoder")
    transformers.set_seed(0)
    sizes = {"hidden_size": 48, "intermediate_size": 96, "initializer_range": 0.1}
    config = transformers.BertConfig(
        vocab_size=pieces.get_vocab_size(), num_attention_heads=4, num_hidden_layers=2, **sizes
    )
    transformers.BertForSequenceClassification(config).save_pretrained(home / "encoder")
    return home / "encoder"


@pytest.fixture(scope="module")
def of_roles(home, encoder):
    """It learns from worked solutions."""
    rows = [
        {"prompt": row["prompt"], "steps": f"So 8 {sign} 2 = {result} of them.\n#### {result}"}
        for row in problems(400, 1)
        for sign in [row["steps"].split()[1]]
        for result in [{"+": 10, "-": 6, "*": 16}[sign]]
    ]
    options = ["-o", home / "roles", "--base", encoder, *QUICK]
    done = train("critic", write(home / "worked.jsonl", rows), *options)
    assert done.exit_code == 0, done.output
    return f"trained:{home / 'roles'}"


def test_an_encoder_learns_the_roles_of_numbers_but_cannot_be_a_generator(encoder, of_roles):
    model = Script("9 + 4", "9 * 9", "9 - 4")
    options = {"task": "equations", "critic": of_roles, "model": model}
    run = redraft.refine("hot dry old 9 loses 4", **options)
    assert (run.answer, run.status) == ("5", "passed")
    assert str(run.drafts[0].findings[0]) == '"9 + 4": The operator is wrong.'
    assert len(run.drafts) == 3
    stray = redraft.refine("hot dry old 9 loses 4", draft="9 - 4 + 37", rounds=0, **options)
    assert [finding.kind for finding in stray.drafts[0].findings] == ["wrong-operand"]

    rows = write("rows.jsonl", problems(20, 1))
    with pytest.raises(redraft.ModelError, match="REDRAFT_MAX_TRAINED_TOKENS"):
        redraft.refine(f"{'hot ' * 600} 9 loses 4", draft="9 - 4", **options)
    refused = train("generator", rows, "-o", "generator", "--base", encoder, *QUICK)
    assert refused.exit_code == 2 and "encoder-decoder" in refused.output


def test_a_critic_of_equations_weighs_the_votes_of_solutions_in_words(of_roles):
    wrong, right = "So 9 + 4 = 13.\nThe answer is 13.", "So 9 - 4 = 5.\nThe answer is 5."
    drafts = (wrong, f"Well. {wrong}", right, "So 9 * 4 = 36.\nThe answer is 36.")
    settings = {"prompt": "hot dry old 9 loses 4", "task": "math"}
    settings["critic_model"] = lambda _: "Yes."
    assert redraft.refine(**settings, model=Script(*drafts)).answer == "13"
    run = redraft.refine(**settings, model=Script(*drafts), critic=of_roles)
    assert (run.answer, run.status, run.basis) == ("5", "passed", "opinion")


def test_an_answer_that_the_working_does_not_give_fails_a_critic_of_equations(of_roles):
    for draft, passes in [("9 - 4 = 5", True), ("9 - 4 = 6", False), ("9 - 4 = 5\n#### 6", False)]:
        settings = {"draft": draft, "critic": of_roles, "rounds": 0, "model": Script()}
        assert redraft.refine("hot dry old 9 loses 4", **settings).passed == passes


def test_an_encoder_learns_what_to_think_of_an_action(encoder):
    chance = Random(0)
    rows = [
        {"action": " ".join(chance.sample(THINGS, 4)), "norm": f"It is {view} to {verb} it"}
        for view, verb in [("good", "gains"), ("wrong", "loses")] * 100
    ]
    options = ["--base", encoder, *QUICK, "--task", "norms"]
    assert train("critic", write("rows.jsonl", rows), "-o", "norms", *options).exit_code == 0
    judge = redraft.Refiner(task="norms", critic="trained:norms", rounds=0, model=Script())
    for norm, kinds in [
        ("You should never loses it", []),
        ("You should loses it", ["contradiction"]),
        ("It's rude to gains it", ["contradiction"]),
    ]:
        run = judge.run(inputs={"action": "hot dry old red"}, draft=norm)
        assert [each.kind for each in run.findings] == kinds


def test_an_encoder_learns_which_step_of_free_text_is_wrong(encoder):
    rows = [{"prompt": row["prompt"], "steps": "hot 1\ncold 1\nwet 1"} for row in problems(300, 1)]
    options = ["-o", "free", "--base", encoder, "--learning-rate", 0.004]
    assert train("critic", write("rows.jsonl", rows), *options).exit_code == 0
    judge = redraft.Refiner(critic="trained:free", rounds=0, model=Script())
    assert judge.run("hot dry old 8 gains 2", draft="hot 1\ncold 1\nwet 1").passed
    [finding] = judge.run("hot dry old 8 gains 2", draft="hot 1\ncold 8\nwet 1").findings
    assert str(finding) == "step 2: A number is wrong."


def test_the_critic_fixes_more_than_it_breaks(home, generator, critic):
    settings = {"task": "equations", "model": generator, "critic": critic, "concurrency": 32}
    arms = redraft.evaluate(list(problems(40, 9)), arms="refine", rounds=6, **settings).arms
    assert arms["direct"].score < 0.8
    assert arms["refine"].fixed > arms["refine"].broken == 0


def test_with_no_epoch_a_critic_keeps_its_weights_and_takes_a_generators_threshold(
    home, generator, of_roles
):
    options = ["--base", home / "roles", "--generator", home / "generator", "--epochs", 0, *QUICK]
    done = train("critic", write("rows.jsonl", problems(300, 4)), "-o", "fitted", *options)
    assert "Setting the threshold" in done.output and "fixed" in done.output, done.output
    base, fitted = (
        json.loads((each / "redraft.json").read_text()) for each in (home / "roles", Path("fitted"))
    )
    assert fitted["sha256"]["model.safetensors"] == base["sha256"]["model.safetensors"]
    assert fitted["threshold"] != base["threshold"]
    settings = {"task": "equations", "model": generator, "critic": "trained:fitted"}
    arms = redraft.evaluate(list(problems(20, 9)), arms="refine", rounds=6, **settings).arms
    assert arms["refine"].fixed > arms["refine"].broken == 0

    untrained = train("critic", "rows.jsonl", "-o", "other", *options, "--base", home / "base")
    assert (untrained.exit_code, "holds no trained critic" in untrained.output) == (2, True)


def test_a_revision_obeys_a_person(generator):
    refiner = redraft.Refiner(task="equations", model=generator, critic="human", store="runs.db")
    first = refiner.run("hot dry old 9 gains 4")
    revised = refiner.review(first.id, feedback="The operator in #0 is wrong.")
    assert (first.answer, revised.status) == ("13", "waiting")
    assert not revised.text.startswith("#0: add")


def test_a_model_that_has_learnt_little_is_said_to(home):
    rows = write("rows.jsonl", problems(20, 2))
    options = ["--base", home / "base", *QUICK, "--epochs", 1, "--learning-rate", 1e-9]
    assert "It has learnt little" in train("generator", rows, "-o", "weak", *options).output


def test_a_critic_that_was_near_chance_is_used_with_a_warning(critic, caplog):
    shutil.copytree(critic.removeprefix("trained:"), "weak")
    manifest = json.loads((file := Path("weak/redraft.json")).read_text())
    for auc in (0.9, 0.5):
        assert "near chance" not in caplog.text
        manifest["training"]["scores"]["AUC"] = auc
        file.write_text(json.dumps(manifest))
        redraft.Refiner(task="equations", critics="trained:weak", model=lambda _: "")
    assert "near chance" in caplog.text


def test_a_killed_run_resumes_to_the_same_weights(home):
    rows = write("rows.jsonl", problems(200, 2))
    arguments = ["generator", rows, "--base", home / "base", *QUICK, "--turns", 1, "--lora", "-o"]
    with subprocess.Popen(
        command("train", *arguments, "cut"), stderr=subprocess.DEVNULL
    ) as process:
        wait_until(Path("cut/training/checkpoint.pt").exists)
        process.kill()
    changed = train(*arguments, "cut", "--seed", 1)
    assert (changed.exit_code, "--seed has changed" in changed.output) == (2, True)
    assert "Going on from step" in train(*arguments, "cut").output
    train(*arguments, "whole")
    weights = [
        Path(name, "model.safetensors").read_bytes() for name in ("cut", "whole", home / "base")
    ]
    assert weights[0] == weights[1] != weights[2]
    assert "trained already" in train(*arguments, "whole").output


def test_own_data_and_a_models_corruptions_train_a_critic(home, server):
    server.script("It is 8.\nSo 11.")
    rows = [
        {"question": f"{a} {b} 8 gains 2", "working": "It is 8.\nSo 10."}
        for a in THINGS
        for b in THINGS[:2]
    ]
    rows[2]["working"] = rows[4]["question"] = ""
    options = [
        "--map",
        "prompt=question",
        "--gold",
        "working",
        "--base",
        home / "base",
        "--epochs",
        1,
    ]
    writer = ["--corrupt-with", "openai:test", "--base-url", server.url, "--corruptions", 5]
    done = train("critic", write("own.jsonl", rows), "-o", "own", *options, *writer, "--json")
    assert (
        done.stderr.index("Row 3: It has 0 steps")
        < done.stderr.index("Row 5: The input")
        < done.stderr.index("Training on")
    )
    assert json.loads(done.stdout)["data"]["mistakes by models"] == len(server.requests) == 5
    run = redraft.refine("8 gains 2", critic="trained:own", rounds=0, model=Script("It is 8."))
    assert [each.critic for each in run.drafts[0].feedback if each.verdict != "abstain"] == [
        "trained:own"
    ]


def test_a_model_in_the_wrong_place_is_refused_with_the_remedy(generator, critic):
    for options, remedy in [
        ({"model": generator}, "Add --task equations"),
        ({"task": "rules", "critic": critic}, "Add --task equations"),
        ({"task": "equations", "model": critic}, "Give it as --critic"),
        ({"task": "equations", "critic": generator}, "Give it as --model"),
        ({"task": "equations", "critic_model": critic}, "use --critic"),
        ({"task": "equations", "model": generator, "criterion": "is neat"}, "Add a --critic-model"),
        ({"task": "equations", "model": "trained:nowhere"}, "holds no trained model"),
    ]:
        with pytest.raises(redraft.InputError, match=remedy):
            redraft.refine("8 gains 2", **options)


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("model.safetensors", "short", "model.safetensors has changed"),
        ("config.json", '{"auto_map": {"AutoConfig": "mine.Config"}}', "config.json has changed"),
        ("tokenizer.json", None, "tokenizer.json is missing"),
        ("redraft.json", "[", "redraft.json cannot be read"),
        ("redraft.json", '{"format": 1}', "redraft.json cannot be read"),
        ("redraft.json", '{"format": 99}', "Upgrade redraft"),
    ],
)
def test_a_damaged_folder_is_named(home, generator, file, content, cause):
    shutil.copytree(home / "generator", "copy")
    Path("copy", file).write_text(content) if content else Path("copy", file).unlink()
    with pytest.raises(redraft.InputError, match=cause):
        redraft.Refiner(task="equations", model="trained:copy")


def test_bad_training_input_is_refused_and_nothing_is_overwritten(home, monkeypatch):
    rows = write("rows.jsonl", problems(20, 3))
    for arguments, cause in [
        (["--task", "rules", "-o", "out"], 'no column "fact"'),
        (["--task", "equations", "-o", "."], "holds other files"),
        (["--task", "equations", "-o", "out", "--turns", 1], "is for training a generator"),
        (["--task", "equations", "-o", "out", "--base", home], "encoder-decoder"),
        (["-o", "out", "--epochs", 0], "nothing to learn"),
        (["-o", "out", "--extra", 5], "only for the tasks"),
        (["-o", "out", "--gold", "prompt"], "cannot be an input"),
    ]:
        done = train("critic", rows, *arguments)
        assert (done.exit_code, cause in done.output) == (2, True), done.output
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    assert 'pip install ".[train]"' in train("critic", rows, "-o", "out").output


def test_a_folder_of_format_1_still_opens(home, generator):
    manifest = Path(shutil.copytree(home / "generator", "old"), "redraft.json")
    hashes = {"sha256": json.loads(manifest.read_text())["sha256"]}  # weights are never committed
    manifest.write_text(
        json.dumps(json.loads((ROOT / "tests/fixtures/trained-v1.json").read_text()) | hashes)
    )
    assert (
        redraft.refine("hot dry old 9 gains 4", task="equations", model="trained:old").answer
        == "13"
    )


def test_a_critic_learns_from_a_teams_labels_and_judges_any_task(home, encoder):
    rows = [
        {
            "prompt": row["prompt"].rsplit(" ", 3)[0],
            "reply": row["prompt"],
            "ok": "gains" in row["prompt"],
        }
        for row in problems(500, 1, {"gains": "+", "loses": "-"})
    ]
    flags = [
        write("labels.jsonl", rows),
        "--draft-column",
        "reply",
        "--label",
        "ok",
        "-o",
        "ours",
        "--base",
        encoder,
    ]
    done = train("critic", *flags, "--epochs", 8, "--learning-rate", 0.002, "--batch-size", 8)
    assert done.exit_code == 0 and "learnt little" not in done.output, done.output
    refiner = redraft.Refiner(critic="trained:ours")
    runs = [refiner.check(row["reply"], row["prompt"]) for row in rows[:20]]
    assert [run.passed for run in runs] == [row["ok"] for row in rows[:20]]
    assert "Labels train a critic" in train("generator", *flags).output
