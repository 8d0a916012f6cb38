import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from support import lacking, serving

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or lacking("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def url():
    with serving("view") as (_, address):
        yield address


@pytest.fixture
def page(browser, url):
    # With the page's own policy off, only escaping stands between the trap and its effect.
    context = browser.new_context(base_url=url, bypass_csp=True)
    opened, hits = context.new_page(), []
    opened.expose_function("report", hits.append)
    opened.add_init_script("Object.defineProperty(window, 'hit', {set: (value) => report(value)})")
    opened.on("pageerror", hits.append)
    site = url.partition("?")[0]
    opened.on("request", lambda request: request.url.startswith(site) or hits.append(request.url))
    opened.goto(url)
    yield opened
    assert hits == [] and opened.locator("main img, main script").count() == 0
    context.close()
