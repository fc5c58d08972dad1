import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.teams import Team
from tests.web.scenes import launch, link

PATIENCE_MS = 90_000


@pytest.fixture
def team(ledger, worker):
    with worker.working():
        yield Team(ledger)


# Playwright keeps an event loop running in this thread, which tests elsewhere must not meet.
@pytest.fixture(scope="module")
def browser(services):
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def tab(browser):
    """Signs a client in. The test fails if the page broke the policy, threw, opened a dialog or asked another site."""
    contexts, complaints = [], []

    def signed_in(client, refusals=False, **options):
        """Chromium reports every status from 400 on, which a test of `refusals` expects."""

        def heard(said):
            is_refusal = "the server responded with a status of 4" in said.text
            if said.type in ("error", "warning") and not (refusals and is_refusal):
                complaints.append(said.text)

        contexts.append(browser.new_context(reduced_motion="reduce", **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.complaints = complaints
        page.on("console", heard)
        page.on("pageerror", complaints.append)
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda asked: asked.url.startswith(client.url) or complaints.append(asked.url))
        page.goto(link(client))
        return page

    yield signed_in
    for context in contexts:
        context.close()
    assert complaints == []
