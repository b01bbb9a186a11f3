"""The pages in a real browser, behind an API key."""

import json
import shutil
import subprocess

import pytest
from playwright.sync_api import expect as shows
from playwright.sync_api import sync_playwright

from tests.harness import IRIS, Service, environment
from tests.tables import XOR, slow

KEY = "browser-key"
CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
MARKUP = "<img src=x onerror=document.title='run'>"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")
shows.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("site"), api_key=KEY, workers=1) as service:
        yield service


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"])


@pytest.fixture
def page(site, browser):
    """Fails if the page logs an error or asks anyone but the service for anything."""
    context = browser.new_context(
        base_url=site.url, http_credentials={"username": "", "password": KEY}
    )
    page, faults = context.new_page(), []
    page.set_default_timeout(60_000)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda r: r.url.startswith((site.url, "data:")) or faults.append(r.url))
    yield page
    context.close()
    assert faults == []


def paste(command):
    env, folder = environment(api_key=KEY), IRIS.parent.parent
    result = subprocess.run(["sh", "-ec", command], env=env, cwd=folder, capture_output=True)
    return json.loads(result.stdout.splitlines()[-1])


def test_the_empty_page_says_what_to_do_and_then_shows_the_result(page):
    page.goto("/")
    assert KEY not in page.content()
    assert paste(page.locator("pre").first.inner_text())["labels"] == ["setosa"]
    shows(page.get_by_role("link", name="iris", exact=True)).to_be_visible()


def test_a_jobs_progress_is_live(site, page):
    job = site.api.submit(site.api.upload(XOR), **slow())
    page.goto(f"/pages/jobs/{job}")
    shows(page.locator("[data-live]")).to_contain_text("training, pass")
    site.api.post(f"/jobs/{job}/cancel")
    shows(page.locator(".status")).to_have_text("cancelled")


def test_a_report_has_its_plots_and_a_working_command_and_markup_stays_text(site, page):
    table = IRIS.read_text().replace("sepal_width", MARKUP).replace("setosa", "</td><b>$x$")
    dataset = site.api.upload(table.replace("species", "<script>"), name=MARKUP)
    model = site.api.train(dataset, "<script>", solver="svm")
    for path in (
        "/",
        f"/pages/datasets/{dataset}",
        f"/pages/jobs/{model['job']}",
        f"/pages/models/{model['id']}",
    ):
        page.goto(path)
        assert "<script>" in page.inner_text("main")
        assert page.locator("main script, main td b, img[src=x]").count() == 0
    widths = page.eval_on_selector_all(".plots img", "all => all.map(image => image.naturalWidth)")
    assert len(widths) == 6 and all(widths)
    assert paste(page.inner_text("#predict"))["labels"] == ["</td><b>$x$"]


def test_the_api_reference_works_offline(page):
    page.goto("/docs")
    shows(page.get_by_text("Classify rows")).to_be_visible()
