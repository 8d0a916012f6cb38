"""The viewer's routes."""

import contextlib
import functools
import hmac
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

import jinja2
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from redraft.core import summary
from redraft.core.calls import text_of
from redraft.core.errors import InputError, RedraftError
from redraft.core.threads import in_thread
from redraft.formats import diffs
from redraft.recipe.review import MovedOnError, is_open, record_review, reopen, why_not_reopened
from redraft.serving.guards import TooLargeError, is_from_another_site, read_body
from redraft.store import browsing, labels
from redraft.store.jobs import StoredJob, find_job, is_replaced, spent_by
from redraft.store.records import StoredRun
from redraft.store.report import OUTCOMES, report_on
from redraft.store.runs import Store
from redraft.tasks.task import as_text
from redraft.viewer import pairs
from redraft.viewer.marks import marked
from redraft.viewer.reviews import ReviewQueue, as_in_a_form, review_in

_Handler = Callable[[Request], Awaitable[Response]]
_HERE = Path(__file__).parent
_HEADERS = {
    "content-security-policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "connect-src 'self'; img-src data:; form-action 'self'; "
    "frame-ancestors 'none'; base-uri 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE / "pages"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
_templates.globals.update(
    diffs=diffs, summary=summary, marked=marked, text_of=text_of, as_text=as_text
)
_templates.filters["as_in_a_form"] = as_in_a_form
_templates.filters["when"] = lambda moment: time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))
_templates.filters["pretty"] = lambda value: json.dumps(value, indent=1, ensure_ascii=False)


def _page(name: str, status: int = 200, **values: Any) -> Response:
    html = _templates.get_template(f"{name}.html").render(values)
    return HTMLResponse(html.encode(errors="replace"), status)


def _query(request: Request) -> browsing.Query:
    params = request.query_params
    numbers = {name: params.get(name, "") for name in ("before", "after")}
    page = {name: int(n) for name, n in numbers.items() if n.isdecimal() and len(n) < 18}
    return browsing.Query(
        params.get("q", ""), params.get("status", ""), params.get("job", ""), **page
    )


def _next_page(request: Request, side: str, number: int | None) -> str | None:
    return f"?{urlencode({**request.query_params, side: number})}" if number else None


async def _form(request: Request) -> dict[str, str]:
    fields = parse_qsl((await read_body(request)).decode(errors="replace"), keep_blank_values=True)
    return {name: value.replace("\r\n", "\n") for name, value in fields}


class _Pages:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._queue = ReviewQueue(store)

    def _run(self, request: Request) -> StoredRun:
        self._store.notice_interruptions()
        try:
            return self._store.find(request.path_params["id"])
        except InputError:
            raise HTTPException(404, "There is no such run.") from None

    def _job(self, request: Request) -> StoredJob:
        if job := find_job(self._store, request.path_params["id"]):
            return self._with_its_cost(job)
        raise HTTPException(404, "There is no such job.")

    def _with_its_cost(self, job: StoredJob) -> StoredJob:
        """A job adds that up when it ends. Until then, its calls say."""
        return job if job.has_ended else replace(job, spent=spent_by(self._store, job.id))

    @contextlib.asynccontextmanager
    async def lifespan(self, _: Starlette) -> AsyncIterator[None]:
        for run_id in browsing.with_reviews_due(self._store):
            self._queue.go_on(run_id)
        yield

    async def runs(self, request: Request) -> Response:
        self._store.notice_interruptions()
        query = _query(request)
        if query.job:
            side, (lines, number) = "after", browsing.search_rows(self._store, query)
        else:
            side, (lines, number) = "before", browsing.search_runs(self._store, query)
        return _page("runs", lines=lines, query=query, more=_next_page(request, side, number))

    async def run(self, request: Request) -> Response:
        saved = self._store.get(request.query_params.get("saved", ""))
        return self._run_page(self._run(request), saved=saved)

    def _run_page(self, run: StoredRun, status: int = 200, **values: Any) -> Response:
        store, queue = self._store, self._queue
        is_waiting = is_open(store, run)
        return _page(
            "run",
            status,
            run=run,
            row=browsing.row_of(store, run.id),
            entries=store.entries(run.id),
            is_open=is_waiting,
            is_working=not is_waiting and (run.id in queue.working or run.status == "running"),
            may_reopen=not why_not_reopened(store, run),
            trouble=queue.troubles.get(run.id),
            **{"saved": None, "problem": None, "typed": {}, **values},
        )

    async def queue(self, request: Request) -> Response:
        if run := self._queue.next_open(request.query_params.get("after")):
            return RedirectResponse(f"/runs/{run.id}#review", 303)
        return _page("message", text="No run is waiting for a review.")

    async def review(self, request: Request) -> Response:
        run, form = self._run(request), await _form(request)
        seen = run.result
        try:
            if not seen or form.get("drafts") != str(len(seen.drafts)):
                raise MovedOnError("The run has moved on since that page was shown.")
            record_review(self._store, seen, run.id, review_in(form, seen.text or ""))
        except RedraftError as error:
            status = 409 if isinstance(error, MovedOnError) else 400
            return self._run_page(run, status, problem=str(error), typed=form)
        self._queue.go_on(run.id)
        if following := self._queue.next_open(run.id):
            return RedirectResponse(f"/runs/{following.id}?saved={run.id}#review", 303)
        return RedirectResponse(f"/runs/{run.id}", 303)

    async def reopen(self, request: Request) -> Response:
        reopen(self._store, run_id := self._run(request).id)
        return RedirectResponse(f"/runs/{run_id}#review", 303)

    async def resume(self, request: Request) -> Response:
        self._queue.go_on(run_id := self._run(request).id)
        return RedirectResponse(f"/runs/{run_id}", 303)

    async def report(self, request: Request) -> Response:
        since = request.query_params.get("since", "")
        seconds = summary.seconds_in(since, "since") if since else None
        found = await in_thread(lambda: report_on(self._store, seconds))
        return _page("report", report=found, outcomes=OUTCOMES, since=since)

    async def jobs(self, request: Request) -> Response:
        jobs, before = browsing.search_jobs(self._store, query := _query(request))
        states = {job.id: self._state(job) for job in jobs}
        more = _next_page(request, "before", before)
        return _page(
            "jobs", jobs=list(map(self._with_its_cost, jobs)), states=states, query=query, more=more
        )

    def _state(self, job: StoredJob) -> str:
        if not job.has_ended and not self._store.is_gone(job.owner):
            return "running"
        if is_replaced(self._store, job):
            return "replaced"
        return "finished" if job.is_finished else "stopped"

    async def job(self, request: Request) -> Response:
        job, store = self._job(request), self._store
        disagreeing = browsing.Query(status=browsing.DISAGREED, job=job.id)
        return _page(
            "job",
            job=job,
            state=self._state(job),
            statuses=browsing.statuses_in(store, job.id),
            stale=browsing.stale_rows(store, job.id) if job.kind == "batch" else 0,
            disagreements=browsing.search_rows(store, disagreeing) if job.kind == "audit" else None,
            standings=pairs.standings(store, job),
            baseline=pairs.baseline_of(job),
        )

    async def label(self, request: Request) -> Response:
        store, params = self._store, request.query_params
        job, after = params.get("job", ""), params.get("after", "")
        if request.method == "POST":
            form = await _form(request)
            marks = {"good": True, "bad": False, "undo": None}
            if not (run := store.get(form.get("run", ""))) or form.get("label") not in marks:
                raise HTTPException(400, "That is no label of a run.")
            labels.set_label(store, run, mark := marks[form["label"]], form.get("comment", ""))
            place = {"after": run.id[:-1]} if mark is None else {"after": after, "last": run.id}
            return RedirectResponse(f"/label?{urlencode({'job': job, **place})}", 303)
        run = labels.next_to_label(store, job, after)
        return _page(
            "label",
            run=run,
            draft=run and labels.draft_to_label(run),
            skip=run and urlencode({"job": job, "after": run.id}),
            last=params.get("last"),
            counts=labels.counts(store),
        )

    async def judge(self, request: Request) -> Response:
        job, store = self._job(request), self._store
        if request.method == "POST":
            form = await _form(request)
            baseline = pairs.baseline_shown(store, job, form.get("against"))
            pair, choice = form.get("pair", ""), form.get("choice", "")
            if not pairs.record_choice(store, job, pair, baseline, choice):
                raise HTTPException(400, "That is no choice between a pair of this job.")
            return RedirectResponse(f"/jobs/{job.id}/judge", 303)
        return _page(
            "judge",
            job=job,
            pair=pairs.next_pair(store, job),
            against=pairs.token_for(job, pairs.baseline_of(job)),
            last=pairs.last_voted(store, job),
        )


async def _guard(token: str, request: Request, handle: _Handler) -> Response:
    if is_from_another_site(request):
        return PlainTextResponse("This page is served only to itself, on this machine.", 403)
    cookie = f"redraft-{request.url.port}"  # a browser shares a host's cookies among its ports
    sent = request.query_params.get("token", ""), request.cookies.get(cookie, "")
    if not any(hmac.compare_digest(key.encode(errors="replace"), token.encode()) for key in sent):
        return PlainTextResponse("Open the whole address that `redraft view` printed.", 403)
    response = await handle(request)
    response.set_cookie(cookie, token, httponly=True, samesite="strict")
    response.headers.update(_HEADERS)
    return response


async def _problem(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _page("message", error.status_code, text=error.detail)
    status = (
        413 if isinstance(error, TooLargeError) else 400 if isinstance(error, InputError) else 500
    )
    return _page("message", status, text=str(error))


def viewer(store: Store, token: str) -> Starlette:
    pages = _Pages(store)
    return Starlette(
        routes=[
            Route("/", pages.runs),
            Route("/runs/{id}", pages.run),
            Route("/runs/{id}/review", pages.review, methods=["POST"]),
            Route("/runs/{id}/reopen", pages.reopen, methods=["POST"]),
            Route("/runs/{id}/resume", pages.resume, methods=["POST"]),
            Route("/review", pages.queue),
            Route("/label", pages.label, methods=["GET", "POST"]),
            Route("/report", pages.report),
            Route("/jobs", pages.jobs),
            Route("/jobs/{id}", pages.job),
            Route("/jobs/{id}/judge", pages.judge, methods=["GET", "POST"]),
            Mount("/static", StaticFiles(directory=_HERE / "static")),
        ],
        lifespan=pages.lifespan,
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=functools.partial(_guard, token))],
        exception_handlers=dict.fromkeys((HTTPException, RedraftError, TooLargeError), _problem),
    )
