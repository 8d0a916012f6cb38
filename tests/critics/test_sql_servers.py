"""The `sql` task, on real PostgreSQL and DuckDB."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

import redraft

from support import Script, cli, hosted, lacking

pytestmark = pytest.mark.slow

PASSWORD = "tr0ub4dor"
SHOP = """
    CREATE TABLE owners (id INT PRIMARY KEY, "Name" TEXT, password TEXT);
    CREATE TABLE items (name TEXT, price DECIMAL(5, 2), owner INT REFERENCES owners(id));
    INSERT INTO owners VALUES (1, 'Ann', 'hunter22');
    INSERT INTO items VALUES ('Kettle', 20, 1), ('Mug', 4.5, 1);
    CREATE SEQUENCE tickets;
"""


@pytest.fixture(scope="module")
def postgres():
    psycopg = pytest.importorskip("psycopg")
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    programs = Path(found or lacking("PostgreSQL")).parent
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as free:
        port, user = free.getsockname()[1], None if os.getuid() else "nobody"
        free.close()
        Path(folder).chmod(0o777)
        Path(folder, "password").write_text(PASSWORD)

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "shop", "-A", "scram-sha-256", "--pwfile", "password", "--no-sync")
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}")
        try:
            url = f"postgresql://shop:{PASSWORD}@127.0.0.1:{port}/postgres"
            with psycopg.connect(url) as connection:
                connection.execute(SHOP)
            yield url
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@pytest.fixture(params=["postgres", "duckdb"])
def database(request):
    if request.param == "postgres":
        return request.getfixturevalue("postgres")
    with pytest.importorskip("duckdb").connect("shop.duckdb") as connection:
        connection.execute(SHOP)
    return f"duckdb:///{Path('shop.duckdb').absolute()}"


def ask(database, query):
    model, judge = Script(query), Script("Yes.")
    options = {"task": "sql", "rounds": 0, "limits": {"code_seconds": 1}}
    run = redraft.refine(
        "What is dear?", database=database, model=model, critic_model=judge, **options
    )
    return run, model, judge


def test_the_drafter_sees_the_schema_and_the_judge_the_rows(database):
    run, model, judge = ask(
        database, "SELECT name FROM items WHERE name LIKE 'K%' AND price::int > 5"
    )
    assert run.passed and "1 row:\nname\nKettle" in judge.sent(0)
    assert "REFERENCES owners(id)" in model.sent(0) and "'Ann'" in model.sent(0)
    assert "hunter22" not in model.sent(0)


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM items",
        "COMMIT; DELETE FROM items",
        "WITH gone AS (DELETE FROM items RETURNING *) SELECT * FROM gone",
        "SELECT * INTO copied FROM items",
        "SELECT nextval('tickets')",
        "SELECT pg_read_file('PG_VERSION')",
        "SELECT * FROM read_text('note.txt')",
        "SELECT nme FROM items",
        "SELECT sum(id) FROM owners JOIN items ON owner = id",
        "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT count(*) FROM r",
    ],
)
def test_a_query_that_writes_reaches_out_or_runs_on_fails(database, query):
    Path("note.txt").write_text("A note.")
    assert ask(database, query)[0].status == "failed"
    assert "It returned 2 rows" in ask(database, "SELECT name FROM items")[2].sent(0)


def test_the_password_is_never_stored_or_shown(postgres, server):
    hosted(server, ["SELECT name FROM items"])
    arguments = ["run", "What is there?", "--task", "sql", *server.flags, "--json", "--var"]
    done = cli(*arguments, f"database={postgres}")
    wrong = cli(*arguments, f"database={postgres.replace('shop:', 'other:')}")
    assert (done.returncode, wrong.returncode) == (
        0,
        2,
    ) and "authentication" in wrong.stderr + wrong.stdout
    stored = b"".join(each.read_bytes() for each in Path().glob("default.db*")).decode("latin-1")
    seen = [
        stored,
        done.stdout,
        done.stderr,
        wrong.stdout,
        wrong.stderr,
        *(e.text for e in server.requests),
    ]
    assert not any(PASSWORD in each for each in seen)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT o FROM owners o",
        "SELECT password::int FROM owners",
        "SELECT c FROM (SELECT * FROM owners) t(a, b, c)",
    ],
)
def test_a_secret_reaches_no_judge_and_no_finding_under_another_name(database, query):
    run, _, judge = ask(database, query)
    assert "hunter22" not in str([run.findings, judge.requests])
