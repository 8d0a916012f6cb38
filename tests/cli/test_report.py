import contextlib
import json
import sqlite3

import pytest

from support import cli, hosted, restore, serving
from support.clients import raw


def test_it_says_what_passed_was_repaired_or_withheld_by_which_rule_and_at_what_cost(server):
    flags = [
        "--require",
        "excludes=zebra",
        "--criterion",
        "is kind",
        "--rounds",
        1,
        "--price",
        "1000,0",
    ]
    with serving("serve", *flags, *server.flags) as (_, url):
        for drafts in (["Fine."], ["A zebra.", "Fine."], ["Rude.", "Rude, again."]):
            hosted(server, drafts, lambda asked: "no" if "Rude" in asked else "yes")
            raw(url, "chat", False)
    report = json.loads(cli("report", "--json").stdout)
    assert [
        report[k] for k in ("runs", "first_draft_passed", "passed", "repaired", "withheld")
    ] == [3, 1, 2, 1, 1]
    assert report["findings"] == {"excludes=zebra": 1, "is kind": 1}
    assert (report["repaired_by"], report["withheld_by"]) == ({"excludes=zebra": 1}, {"is kind": 1})
    assert report["cost_usd"] == pytest.approx(0.01 * len(server.requests))
    assert {k: v["tokens"] for k, v in report["spending"].items()} == {
        "first_drafts": 45,
        "judging": 90,
        "repairs": 30,
    }
    assert ["is", "kind", "1", "0", "1"] in [
        line.split() for line in cli("report").stdout.splitlines()
    ]

    with contextlib.closing(sqlite3.connect("default.db")) as store, store:
        store.execute("UPDATE runs SET created = created - 8 * 86400 WHERE number > 1")
    recent = json.loads(cli("report", "--since", "7d", "--json").stdout)
    assert (recent["runs"], recent["findings"], recent["cost_usd"]) == (1, {}, pytest.approx(0.02))
    assert cli("report", "--since", "0s").stdout == "0 runs · 0 passed\n"
    assert "as in 30d" in cli("report", "--since", "last week").stderr


@pytest.mark.parametrize("fixture", ["every-kind-1.sql", "every-kind-2.sql"])
def test_it_reads_the_stores_of_earlier_releases(fixture):
    restore(fixture)
    report = json.loads(cli("report", "--json").stdout)
    assert report["runs"] >= report["passed"] > 0 and report["findings"]
