"""The pages in a real browser, behind the manual's nginx and an API key."""

import json
import re
import shutil
import signal
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect as shows
from playwright.sync_api import sync_playwright

from tests.harness import IRIS, ROOT, Nginx, Service, environment, free_port
from tests.tables import XOR, customers, of_objects, slow

KEY = "browser-key"
CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
MARKUP = "<img src=x onerror=document.title='run'>"
PHONE = {"width": 360, "height": 740}

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")
shows.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("site"), free_port()
    with (
        Service(folder, api_key=KEY, workers=1, public_url=f"https://localhost:{port}") as service,
        Nginx(folder, port, service.port) as service.proxy,
    ):
        yield service


@pytest.fixture(scope="module")
def context(site):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"])
        key = {"username": "", "password": KEY}
        yield browser.new_context(
            base_url=site.proxy.url, http_credentials=key, ignore_https_errors=True
        )


@pytest.fixture
def page(site, context):
    """Fails on a script's error, a broken policy, or a request to anyone but the service."""
    page, faults, own = context.new_page(), [], (site.proxy.url, "data:", "blob:")
    page.set_default_timeout(60_000)
    page.on("console", lambda m: "Content Security Policy" in m.text and faults.append(m.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
    page.on("dialog", lambda dialog: dialog.accept())
    yield page
    page.close()
    assert faults == [] and "Traceback" not in site.output()


def paste(site, command):
    trust = dict.fromkeys(("CURL_CA_BUNDLE", "SSL_CERT_FILE"), str(site.proxy.certificate))
    env = environment(api_key=KEY) | trust
    result = subprocess.run(
        ["sh", "-ec", command], env=env, cwd=ROOT, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()[-1]


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def tab_to(page, target):
    """With the keyboard alone."""
    for _ in range(80):
        if target.evaluate("own => own === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError("the keyboard cannot reach it")


def press(page, target):
    tab_to(page, target)
    page.keyboard.press("Enter")


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def is_drawn(image):
    image.scroll_into_view_if_needed()
    return image.evaluate("image => image.decode().then(() => image.naturalWidth > 0)")


def test_the_empty_pages_commands_work_and_their_result_appears_without_disturbing_the_user(
    site, page
):
    page.goto("/")
    assert KEY not in page.content()
    page.get_by_text("Reading options").click()
    page.get_by_label("encoding").fill("cp12")
    steps, command = page.inner_text("#steps"), page.inner_text("#command")
    assert json.loads(paste(site, steps))["labels"] == ["setosa"]
    shows(page.locator("main section").first).to_contain_text("Predicts species from iris.csv")
    page.keyboard.type("52")
    shows(page.get_by_label("encoding")).to_have_value("cp1252")
    assert "/predict" in paste(site, command)


def test_the_whole_job_is_done_by_keyboard_on_a_phone(site, page, tmp_path):
    people = [{"customer_id": f"c{n}"} | each for n, each in enumerate(customers(300))]
    (file := tmp_path / "churn.csv").write_text(of_objects(people))
    page.set_viewport_size(PHONE)
    page.goto("/")
    assert fits(page)
    with page.expect_file_chooser() as chooser:
        press(page, page.get_by_label("Drop a table"))
    chooser.value.set_files(file)

    shows(page.get_by_label("Use of customer_id")).to_contain_text("left out: identifier")
    shows(page.locator("[name=solver]")).to_be_hidden()
    for field, keys in (
        ("Column to predict", "y"),
        ("Name (optional)", "churn"),
        ("Use of age", "l"),
    ):
        tab_to(page, page.get_by_label(field))
        page.keyboard.type(keys)
    assert fits(page)
    press(page, button(page, "Train"))
    shows(page.locator("#leaderboard")).to_contain_text("l2")
    assert fits(page)
    press(page, page.get_by_role("link", name="See the model's report"))

    model = site.api.read("/models/churn")
    assert "age" not in [each["name"] for each in model["inputs"]]
    shows(page.locator("#verdict")).to_contain_text(f"right {model['validation']['accuracy']:.1%}")
    shows(page.locator("#effects li").first).to_contain_text("“yes”")
    assert "Margin" not in page.inner_text("main") and is_drawn(page.locator(".gains img"))
    tab_to(page, page.get_by_role("slider"))
    page.keyboard.press("ArrowRight")
    shows(page.locator("[data-slide]:visible")).to_contain_text('"threshold": 0.55')

    for column, value in (("plan", "pro"), ("spend", "12,5")):
        tab_to(page, page.locator(f"[data-column={column}]"))
        page.keyboard.type(value)
    page.keyboard.press("Enter")
    answer = site.api.predict("churn", [{"spend": 12.5, "plan": "pro"}])
    shows(page.locator(".bars")).to_contain_text(f"{max(answer['probabilities'][0]):.1%}")

    page.get_by_label("A file with the same columns").set_input_files(file)
    with page.expect_download() as download:
        press(page, button(page, "Score and download"))
    lines = download.value.path().read_text().splitlines()
    assert (download.value.suggested_filename, len(lines)) == ("churn-scored.csv", 301)
    assert lines[0] == "customer_id,label,p_no,p_yes" and fits(page)


def test_a_dropped_file_that_is_refused_can_be_sent_again_with_the_option_that_is_named(page):
    page.goto("/")
    file = "new File([new Uint8Array([99, 97, 102, 233, 44, 121, 10, 49, 44, 97, 10])], 'é.csv')"
    dropped = page.evaluate_handle(
        f"() => {{ const d = new DataTransfer(); d.items.add({file}); return d }}"
    )
    page.dispatch_event("h1", "drop", {"dataTransfer": dropped})
    shows(page.get_by_role("alert")).to_contain_text("cp1252")
    page.get_by_label("encoding").fill("cp1252")
    button(page, "Upload with these options").click()
    shows(page.get_by_role("rowheader", name="café")).to_be_visible()


def test_the_box_of_json_adds_to_the_forms_choices(site, page):
    page.goto(f"/pages/datasets/{site.api.upload(of_objects(customers()))}")
    page.get_by_label("Column to predict").select_option("y")
    page.get_by_label("Use of age").select_option("drop")
    page.get_by_text("Advanced options").click()
    page.get_by_label("Other fields").fill('{"features": {"drop": ["plan"]}, "solver": "svm"}')
    with page.expect_request("**/jobs") as sent:
        button(page, "Train").click()
    assert sent.value.post_data_json["features"] == {"drop": ["age", "plan"]}


def test_two_models_are_compared_and_one_is_promoted_and_rolled_back(site, page):
    api, names = site.api, ("old.csv", "new.csv")
    old, new = (api.upload(of_objects(customers(200, seed=n)), name=names[n]) for n in (0, 1))
    first = api.train(old, solver="logistic", name="live")
    second = api.train(new, solver="svm")
    page.goto("/?q=NEW.csv+svm")
    shows(page.locator("#models li")).to_have_count(1)
    page.locator("#models a").click()
    page.get_by_label("Put it behind a name").fill("live")
    button(page, "Promote").click()

    shows(page.get_by_text("tested on different rows")).to_be_visible()
    page.get_by_label("A dataset with the true labels").select_option(new)
    button(page, "Score both").click()
    for model in (first, second):
        figures = api.post(f"/models/{model['id']}/evaluate", json={"dataset": new}).json()
        shows(page.locator("output")).to_contain_text(f"{figures['log_loss']:.4g}")
    assert api.read("/names/live")["model"] == first["id"]
    button(page, "Promote to live").click()
    shows(page.locator("#now")).to_contain_text("new.csv")
    button(page, "Roll back").click()
    shows(page.locator("#now")).to_contain_text("old.csv")
    assert api.read("/names/live")["model"] == first["id"]

    page.goto(f"/pages/datasets/{new}")
    button(page, "Delete this dataset").click()
    shows(page.locator(f"#{second['id']}")).to_contain_text("from a deleted dataset")
    for path in (f"/pages/datasets/{new}", f"/datasets/{new}"):
        assert page.goto(path).status == 404
        shows(page.locator("h1")).to_have_text("There is no such dataset")


def test_a_click_is_not_lost_while_the_scripts_are_still_loading(site, page):
    dataset = site.api.upload(XOR)
    page.route("**/actions.js", lambda route: (time.sleep(1), route.continue_()))
    page.goto(f"/pages/datasets/{dataset}", wait_until="commit")
    with page.expect_request(
        lambda sent: sent.is_navigation_request() or sent.method == "DELETE"
    ) as first:
        button(page, "Delete this dataset").click()
    assert first.value.method == "DELETE"
    page.unroute_all(behavior="ignoreErrors")


def test_progress_moves_under_the_users_hands_a_lost_service_is_shown_and_cancel_works(site, page):
    job = site.api.submit(site.api.upload(XOR), **slow(100))
    page.goto(f"/pages/jobs/{job}")
    page.get_by_text("The request, with").click()
    button(page, "Cancel").focus()
    page.evaluate("getSelection().selectAllChildren(document.querySelector('pre'))")
    shows(page.locator("#progress")).to_contain_text(re.compile(r"about [1-9]\d?% done: pass"))
    shows(button(page, "Cancel")).to_be_focused()
    assert "perceptron" in page.evaluate("String(getSelection())")

    site.proxy.stop(signal.SIGQUIT)
    shows(page.locator(".status:visible")).to_have_text("unknown")
    shows(page.get_by_role("alert")).to_contain_text("not answering")
    site.proxy.start()
    shows(page.locator(".status:visible")).to_have_text("running")
    page.keyboard.press("Enter")
    shows(page.locator(".status:visible")).to_have_text("cancelled")


def test_a_perceptron_is_followed_update_by_update(site, page):
    dataset = site.api.upload("x,y\n1,a\n3,b\n")
    page.goto(f"/pages/datasets/{dataset}")
    page.get_by_label("Column to predict").select_option("y")
    page.get_by_text("Advanced options").click()
    page.get_by_label("Record each update").check()
    page.locator("[name=solver]").select_option("perceptron")
    page.get_by_label("Other fields").fill('{"solver": {"shuffle": false}}')
    button(page, "Train").click()
    page.get_by_role("link", name="See the model's report").click()
    shows(page.locator("#fit")).to_contain_text("Margin")
    page.get_by_role("link", name="Step through").click()
    shows(page.locator(".lead")).to_contain_text("The start")
    press(page, button(page, "Next"))
    page.keyboard.press("Enter")
    shows(page.locator(".lead")).to_contain_text("in pass 1. Row 2, of class “b”, was wrong")
    shows(page.locator("tbody td")).to_have_text(["1", "-1", "+1", "0", "3", "-1", "+3", "2"])
    assert is_drawn(page.locator("#stepper img[src$='update=2']"))
    button(page, "Play").click()
    shows(page.locator(".lead")).to_contain_text("in pass 2")


@pytest.mark.parametrize(("solver", "where"), [("max_margin", "jobs"), ("perceptron", "models")])
def test_a_certificate_is_listed_and_drawn(site, page, solver, where):
    job = site.api.run(site.api.upload(XOR), solver=solver)
    page.goto(f"/pages/{where}/{job['model'] or job['id']}")
    shows(page.locator("#certificate tbody tr").last).to_have_text(
        re.compile(r"4\s*0.5\s*yes\s*1\s*0")
    )
    assert is_drawn(page.locator("#certificate img"))


def test_markup_stays_text_and_the_reports_command_works(site, page):
    table = IRIS.read_text().replace("sepal_width", MARKUP).replace("setosa", "</td><b>$x$")
    dataset = site.api.upload(table.replace("species", "<script>"), name=MARKUP)
    model = site.api.train(
        dataset, "<script>", solver={"name": "svm", "trace": True}, name="marked"
    )
    for path in (
        "/",
        f"/pages/datasets/{dataset}",
        f"/pages/jobs/{model['job']}",
        "/pages/names/marked",
        "/pages/compare?a=marked&b=marked",
        "/pages/models/marked/updates",
        "/pages/models/marked",
    ):
        page.goto(path)
        assert MARKUP in page.inner_text("main")
        assert page.locator("main script, img[src=x]").count() == 0
    button(page, "Predict").click()
    shows(page.locator("#try output").first).to_contain_text("The answer is </td><b>$x$")
    shows(page.locator("#effects")).to_contain_text(MARKUP)
    assert page.locator("img[src=x]").count() == 0
    assert all(map(is_drawn, page.locator(".plot img:visible").all()))
    assert json.loads(paste(site, page.inner_text("#predict")))["labels"] == ["</td><b>$x$"]


def test_another_sites_page_can_drive_nothing(site, context):
    api, url = site.api, site.proxy.url
    dataset = api.upload(XOR)
    job = api.submit(dataset, **slow())
    body = json.dumps({"dataset": dataset, "label": "y"})

    class OtherSite(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            form = f"<form method=post action={url}/jobs/{job}/cancel><button>Win</button></form>"
            self.wfile.write(f"<iframe src={url}/pages/jobs/{job}></iframe>{form}".encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), OtherSite) as other, context.new_page() as page:
        threading.Thread(target=other.serve_forever, args=(0.02,), daemon=True).start()
        page.goto("/")  # The browser now has the key.
        page.goto(f"http://localhost:{other.server_port}")
        options = {"method": "POST", "mode": "no-cors", "credentials": "include", "body": body}
        page.evaluate(
            "([url, options]) => fetch(url, options).then(() => 0)", [f"{url}/jobs", options]
        )
        assert not page.frames[1].get_by_role("button", name="Cancel").count()
        page.get_by_role("button").click()
        shows(page.locator("body")).to_contain_text("foreign_origin")
        other.shutdown()
    newest = api.read("/jobs")["items"][0]
    assert newest["id"] == job and newest["status"] in ("queued", "running")
    api.post(f"/jobs/{job}/cancel")


def test_the_api_reference_runs_its_example_and_shows_a_png(site, page):
    site.api.train(site.api.upload(IRIS), "species", solver="logistic", name="iris")
    page.goto("/docs")

    def opened(operation):
        block = page.locator(f"[id$='-{operation}']")
        block.locator(".opblock-summary-control").click()
        block.get_by_role("button", name="Try it out").click()
        return block

    block = opened("predict_rows")
    block.get_by_role("button", name="Execute").click()
    shows(block.locator(".live-responses-table")).to_contain_text(
        re.compile(r'"labels": \[\s*"setosa"')
    )
    block = opened("plot_model")
    block.get_by_placeholder("ref").fill("iris")
    for name, value in (("plot", "weights"), ("format", "png")):
        block.locator(f"[data-param-name={name}] select").select_option(value)
    block.get_by_role("button", name="Execute").click()
    assert is_drawn(block.locator(".live-responses-table img"))
