"""Work that d760240 began goes on, whatever options, tasks and defaults have changed since."""

import contextlib
import hashlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest
from released import work

import redraft
from redraft.plugins import Reply
from redraft.tasks import loading

from support import restore


def released_key(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


@pytest.fixture(autouse=True, params=["as it is", "edited"])
def released_store(request, tmp_path, monkeypatch):
    """A job's key holds the store's path, so each is made again here as d760240 made it."""
    restore("store-v1-jobs.sql")
    path = str(tmp_path / work.STORE)
    first_rows = {"eval": work.DOCUMENTS[:1], "audit": work.LABELLED[:1]}
    with contextlib.closing(sqlite3.connect(path)) as store, store:
        for kind, title, settings in store.execute(
            "SELECT kind, title, settings FROM jobs"
        ).fetchall():
            name = [path, title]
            if kind in first_rows:
                name = [path, released_key(repr(first_rows[kind])), json.loads(settings)]
            store.execute(
                "UPDATE jobs SET key = ? WHERE kind = ?", (released_key([kind, name]), kind)
            )
    if request.param == "edited":
        folder = Path(shutil.copytree(loading._BUILT_IN, tmp_path / "tasks"))
        task = folder / "summary.toml"
        task.write_text(task.read_text().replace("Summarise", "EDITED: Summarise"))
        assert "EDITED" in task.read_text()
        monkeypatch.setattr(loading, "_BUILT_IN", folder)
    work.calls.clear()


def test_a_half_done_batch_pays_only_for_the_rest_under_its_own_task():
    assert [run.status for run in work.batch()] == ["passed"] * 4
    sent = str(work.calls)
    assert "library" in sent and not any(word in sent for word in ("pool", "bridge", "EDITED"))


def test_an_evaluation_and_an_audit_repeat_no_call():
    evaluation, audit = work.evaluation(), work.audit()
    assert [arm.score for arm in evaluation.arms.values()] == [0, 1]
    assert (audit.rows, work.calls) == (2, [])


def test_an_evaluation_with_a_new_option_or_a_fresh_start_is_another_job():
    work.evaluation(system_prompt="Be brief.")
    assert "Be brief." in str(work.calls)
    work.calls.clear()
    work.evaluation(fresh=True)
    paid = len(work.calls)
    work.evaluation()
    assert len(work.calls) == paid > 0


def test_a_waiting_run_keeps_its_patched_draft_which_is_judged_again():
    run = work.letters().review("last", approve=True)
    assert (run.text, run.passed) == (work.LETTER.replace("really nice", "fine"), True)
    assert work.calls == [run.text]


def test_a_run_that_began_on_an_older_default_model_goes_on_with_it(monkeypatch):
    used = []

    async def complete(self, request):
        used.append(self._name)
        return Reply("Another.")

    monkeypatch.setattr("redraft.models.local.LocalModel.complete", complete)
    options = {"critics": "human", "store": work.STORE}
    run = redraft.refine("Write.", draft="One.", **options)
    with contextlib.closing(sqlite3.connect(work.STORE)) as store, store:
        store.execute("UPDATE recipes SET settings = json_remove(settings, '$.local_model')")
    monkeypatch.setattr("redraft.models.weights.DEFAULT_REPO", "someone/newer-model")
    redraft.Refiner(**options).review(run.id, feedback="Again.")
    redraft.refine("Write.", **options)
    assert used == ["HuggingFaceTB/SmolLM2-1.7B-Instruct", "someone/newer-model"]
