"""The `sql` task, on real SQLite."""

import contextlib
import json
import sqlite3
from pathlib import Path

import pytest

import redraft

from support import Script, hosted, no_model, public_rows


@pytest.fixture(autouse=True)
def shop(isolated):
    Path("data").mkdir()
    with contextlib.closing(sqlite3.connect("data/my shop#1.db")) as connection:
        connection.executescript(
            "CREATE TABLE items (name TEXT, price REAL);"
            "INSERT INTO items VALUES ('Kettle', 20), ('Mug', 4), ('Pot', 9);"
        )


def ask(*replies, **options):
    model = Script(*replies)
    options = {"database": "data/my shop#1.db", "critic_model": Script("Yes."), **options}
    return redraft.refine("What is dear?", task="sql", model=model, **options), model


def test_the_databases_error_is_the_finding_and_results_vote():
    run, model = ask(
        "```sql\nSELECT nme FROM items\n```",
        "SELECT name FROM items",
        "SELECT name FROM items WHERE price > 5",
        "SELECT name FROM items WHERE price >= 9 ORDER BY price;",
    )
    assert "name TEXT, -- 'Kettle', 'Mug'" in model.sent(0) and "no such column: nme" in model.sent(
        1
    )
    assert (run.status, run.stop_reason) == ("passed", "confident") and "price >" in run.answer
    assert len(model.requests) == 4


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("DELETE FROM items", "only read"),
        ("SELECT 1; DROP TABLE items", "one statement"),
        ("ATTACH 'other.db' AS other", "only read"),
        ("VACUUM INTO 'other.db'", ""),
        ("PRAGMA journal_mode = WAL", "only read"),
        ("SELECT load_extension('x')", "only read"),
        ("-- nothing", "no query"),
        ("WITH r AS (SELECT 1 UNION ALL SELECT 1 FROM r) SELECT count(*) FROM r", "1 seconds"),
        ("WITH r AS (SELECT 1 UNION ALL SELECT 1 FROM r) SELECT * FROM r", "50 rows"),
        ("SELECT zeroblob(900000000)", "too big"),
        ('SELECT "nme" FROM items', "column"),
        ("SELECT i.nme FROM items i", "The schema has items.name"),
        ("SELECT colour FROM items", "No table has such a column"),
        ("SELECT name FROM items a, items b", "Say which you mean"),
        ("SELECT name FROM goods", "The tables are: items"),
        ("SELECT price FROM items WHERE name = 'mug'", "spells it 'Mug'"),
    ],
)
def test_a_query_can_only_read_and_within_limits(query, said):
    before = Path("data/my shop#1.db").read_bytes()
    run, _ = ask(query, rounds=0, limits={"code_seconds": 1, "query_rows": 50})
    assert run.status == "failed" and said in run.findings[0].message
    assert [each.read_bytes() for each in Path().rglob("*.db")] == [before]


@pytest.mark.parametrize(("name", "said"), [("none.db", "No such file"), ("text.db", "SQLite")])
def test_a_file_that_is_no_database_is_refused(name, said):
    Path("text.db").write_text("Some text that is long enough to have a header. " * 9)
    with pytest.raises(redraft.InputError, match=said):
        redraft.refine("Go.", task="sql", database=name, model=no_model)
    assert not Path("none.db").exists()


def test_rows_are_graded_by_result_set_and_find_their_database_beside_the_table():
    golds = {
        "SELECT price, name FROM items": 1,
        "SELECT name, price FROM items ORDER BY price": 0,
        "SELECT name FROM items": 0,
        "SELECT name, price FROM items WHERE price > 5": 0,
    }
    rows = [{"question": "All?", "db": "my shop#1.db", "query": gold} for gold in golds]
    Path("data/rows.json").write_text(json.dumps(rows))
    model = Script("SELECT name, price FROM items")
    done = redraft.evaluate("data/rows.json", task="sql", arms="direct", model=model)
    assert [row.outcomes["direct"].score for row in done.results] == list(golds.values())
    assert not any("ORDER BY" in model.sent(n) for n in range(len(model.requests)))


def test_the_bare_arm_sees_the_schema_but_not_the_tasks_words():
    rows = [{"question": "All?", "db": "data/my shop#1.db", "query": "SELECT name FROM items"}]
    model = Script("Try this:\n```sql\nSELECT name FROM items\n```")
    done = redraft.evaluate(rows, task="sql", arms="bare", baseline="bare", model=model)
    assert "price" in model.sent(0) and model.sent(0).endswith("All?")
    assert done.arms["bare"].score == 1


def test_spiders_gold_queries_match_themselves():
    path, rows = public_rows("spider/dev.jsonl")
    model = Script(*(row["query"] for row in rows))
    done = redraft.evaluate(
        path, task="sql", arms="direct", model=model, critic_model=lambda _: "Yes.", concurrency=1
    )
    assert done.arms["direct"].score == 1


@pytest.mark.parametrize(
    ("query", "is_sound"),
    [
        ("SELECT 1 FROM owners o JOIN dogs d ON o.owner_id = d.keeper", True),
        ("SELECT 1 FROM dogs d JOIN bills b ON d.keeper = b.payer", True),
        ("SELECT 1 FROM dogs, bills WHERE dog_id = amount OR 'dog_id = payer' = payer", True),
        ("SELECT 1 FROM owners o JOIN bills b ON o.owner_id = b.dog", False),
        ("SELECT 1 FROM owners WHERE Owner_ID NOT IN (SELECT DISTINCT dog_id FROM dogs)", False),
    ],
)
def test_keys_to_different_tables_cannot_be_matched_up(query, is_sound):
    with contextlib.closing(sqlite3.connect("vet.db")) as connection:
        connection.executescript(
            "CREATE TABLE Owners (owner_id INT PRIMARY KEY);"
            "CREATE TABLE dogs (dog_id INT PRIMARY KEY, keeper REFERENCES owners);"
            "CREATE TABLE bills (dog REFERENCES dogs(dog_id), payer REFERENCES owners, amount);"
        )
    run, _ = ask(query, database="vet.db", rounds=0)
    assert run.passed == is_sound
    assert is_sound or "dogs.keeper = owners.owner_id" in run.drafts[0].findings[0].message


def made(script, name="own.db"):
    with contextlib.closing(sqlite3.connect(name)) as connection:
        connection.executescript(script)
    return name


WORLD = (
    "CREATE TABLE country (code TEXT, people INT); CREATE TABLE city (code TEXT);"
    "INSERT INTO country VALUES ('a', 60); INSERT INTO city VALUES ('a'), ('a'), ('a');"
)
MULTIPLIED = "SELECT sum(people) FROM country JOIN city ON city.code = country.code"
SMALL = {"critic_model": None, "model_profile": {"prompt_style": "simple"}}


@pytest.mark.parametrize("query", ['SELECT sum("cost") FROM country', MULTIPLIED])
def test_a_query_that_runs_and_is_wrong_fails_whatever_a_lesser_judge_says(query):
    assert ask(query, database=made(WORLD), rounds=0)[0].status == "failed"


def test_a_query_that_merely_runs_has_not_passed():
    assert ask("SELECT name FROM items", **SMALL)[0].status == "unverified"


def test_a_capable_judge_sees_the_rows_and_no_secret(server):
    hosted(server, [MULTIPLIED], lambda asked: "no" if "\n180" in asked else "yes")
    options = {"task": "sql", "rounds": 0, **server.options}
    run = redraft.refine("How many people?", database=made(WORLD), **options)
    assert run.status == "failed" and "180" in run.findings[0].message

    users = made(
        "CREATE TABLE users (name, password); INSERT INTO users VALUES ('ann', 'hunter22')", "u.db"
    )
    for query in ("SELECT * FROM users", "SELECT password AS p FROM users"):
        hosted(server, [query])
        assert redraft.refine("Who?", database=users, **options).passed
    assert not any("hunter22" in seen.text for seen in server.requests)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT value FROM json_each('[1, 2]')",
        "SELECT body FROM notes WHERE notes MATCH 'tea'",
        "SELECT id FROM boxes WHERE low < 2",
        "SQLQuery: SELECT body FROM notes",
    ],
)
def test_virtual_tables_and_a_labelled_query_run(query):
    database = made(
        "CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('green tea');"
        "CREATE VIRTUAL TABLE boxes USING rtree(id, low, high); INSERT INTO boxes VALUES (1, 0, 3);"
    )
    run, _ = ask(query, database=database, rounds=0)
    assert run.passed and run.answer.startswith("SELECT")


def test_the_schema_is_true_whatever_the_database_holds():
    database = made(
        """CREATE TABLE "order" (n INT, twice INT AS (2 * n), label TEXT, scan BLOB, password TEXT);
        INSERT INTO "order" VALUES (4, 'x', zeroblob(12000000), 'hunter22');
        CREATE TABLE gone (a); CREATE VIEW stale AS SELECT a FROM gone; DROP TABLE gone;"""
    )
    run, model = ask('SELECT twice FROM "order"', database=database, rounds=0)
    schema = """CREATE TABLE "order" (\n  n INT, -- 4\n  twice INT, -- 8\n  label TEXT, -- 'x'\n  scan BLOB,\n  password TEXT,\n);"""
    assert run.passed and schema in model.sent(0) and "stale" not in model.sent(0)


def test_a_fenced_query_reaches_a_check_alone_unless_the_fence_is_wanted():
    model = Script("```sql\nSELECT 1\n```")
    run = redraft.refine("Go.", check="! grep -q '`'", model=model, rounds=0)
    assert run.passed and run.answer == "SELECT 1"
    assert redraft.refine("Go.", check="grep -q '`'", model=model, rounds=0).passed


@pytest.mark.parametrize(
    ("gold", "query", "score"),
    [
        ("SELECT name FROM items ORDER BY price > 5", "SELECT name FROM items ORDER BY price", 1),
        ("SELECT name FROM (SELECT * FROM items ORDER BY price)", "SELECT name FROM items", 1),
        ("SELECT name FROM items ORDER BY price > 5", "SELECT name FROM items ORDER BY -price", 0),
    ],
)
def test_only_the_order_that_the_gold_query_sets_is_graded(gold, query, score):
    rows = [{"question": "All?", "db": "data/my shop#1.db", "query": gold}]
    done = redraft.evaluate(rows, task="sql", arms="direct", model=Script(query))
    assert done.arms["direct"].score == score


def test_a_capable_judge_is_told_that_an_average_counts_rows_again(server):
    query = MULTIPLIED.replace("sum", "avg")
    hosted(server, [query], lambda asked: "no" if "more than once" in asked else "yes")
    run = redraft.refine("Mean?", task="sql", rounds=0, database=made(WORLD), **server.options)
    assert run.status == "failed"


def test_two_samples_that_agree_on_what_the_judge_rejects_are_revised(server):
    wrong, right = (
        f"SELECT name FROM items ORDER BY price {end} LIMIT 1" for end in ("ASC", "DESC")
    )
    hosted(server, [wrong, wrong, right], lambda asked: "yes" if right in asked else "no")
    run = redraft.refine(
        "What is dearest?", task="sql", database="data/my shop#1.db", **server.options
    )
    assert (run.status, run.text) == ("passed", right)


def test_a_finished_rows_query_is_run_again_on_the_database_as_it_is_now():
    query = "SELECT price FROM items WHERE name = 'Mug'"
    refiner = redraft.Refiner(
        task="sql", model=Script(query), critic_model=Script("Yes."), store="runs.db"
    )
    job = {"inputs": {"database": "data/my shop#1.db"}, "job": "prices"}
    assert refiner.map(["What does a mug cost?"], **job)[0].passed
    with contextlib.closing(sqlite3.connect("data/my shop#1.db")) as connection, connection:
        connection.execute("UPDATE items SET name = 'mug' WHERE name = 'Mug'")
    assert refiner.map(["What does a mug cost?"], **job)[0].status == "failed"
