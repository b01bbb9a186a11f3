"""The manual's commands run, and its tables are whole."""

import re
import shutil
import subprocess
import sys
from dataclasses import fields

import pytest
import yaml

from service.settings import Settings, variable
from tests.harness import ROOT, Service, environment

DOCS = ROOT / "docs"
# A block of commands, and the text that the manual says it prints.
BLOCK = re.compile(r"```sh\n(.*?)```(?:\n\n```(?:text|json)\n(.*?)```)?", re.DOTALL)


def shell(script, folder, **settings):
    env = environment(**settings)
    result = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=env, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def follow(page, service, folder, **settings):
    """Run a page's commands in one shell, and find each reply's pieces in order."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    blocks = [block for block in BLOCK.findall(page.read_text()) if "make " not in block[0]]
    script = "\necho; echo ====\n".join(commands for commands, _ in blocks)
    script = script.replace("localhost:8000", service.url).replace(".venv/bin/", "")
    script = script.replace("halfspace-data", str(service.data))
    outputs = shell(script, folder, url=service.url, **settings).split("====\n")
    for (_, shown), printed in zip(blocks, outputs, strict=True):
        rest = printed
        for piece in filter(None, map(str.strip, re.split("…|\n", shown))):
            assert piece in rest, printed
            rest = rest.partition(piece)[2]


def follow_python(page, service, folder):
    """Run a page's Python, and find what the comment after each `print` shows."""
    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
    code = code.replace("localhost:8000", f"127.0.0.1:{service.port}")
    command = [sys.executable, "-c", code]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for shown in re.findall(r"print\(.*\)  # (.*)", code):
        assert shown.partition("…")[0] in result.stdout


# tests/service/test_production.py runs production.md.
@pytest.mark.parametrize("name", "train judge predict replace text review tour".split())
def test_the_commands_print_what_the_page_says(service, tmp_path, name):
    follow(DOCS / f"{name}.md", service, tmp_path)


def test_the_readmes_commands_print_what_it_says(service, tmp_path):
    follow(ROOT / "README.md", service, tmp_path)


def test_the_examples_for_other_systems_run(service, tmp_path):
    follow(DOCS / "integration.md", service, tmp_path)
    follow_python(DOCS / "integration.md", service, tmp_path)


def test_the_python_pages_examples_run(service, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    follow_python(DOCS / "python.md", service, tmp_path)


def test_the_commands_for_a_team_run_on_a_service_with_keys(tmp_path):
    keys = {"api_key": "a" * 48, "predict_key": "b" * 48}
    with Service(tmp_path / "service", workers=1, **keys) as keyed:
        follow(DOCS / "team.md", keyed, tmp_path, **keys)


def test_every_setting_is_in_the_manual_with_its_help():
    page = (DOCS / "reference" / "settings.md").read_text()
    assert set(re.findall(r"\| `(HALFSPACE_\w+)`", page)) == {
        variable(f.name) for f in fields(Settings)
    }
    for setting in fields(Settings):
        assert setting.metadata["help"] in page


def test_every_route_is_in_the_manual():
    page = (DOCS / "reference" / "api.md").read_text()
    for path, operations in yaml.safe_load((ROOT / "openapi.yaml").read_text())["paths"].items():
        for method in operations.keys() - {"parameters"}:
            assert path.startswith("/v2") or f"`{method.upper()} {path}`" in page


def test_every_link_between_pages_leads_somewhere():
    for page in (*ROOT.glob("*.md"), *DOCS.rglob("*.md"), ROOT / "examples" / "README.md"):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
                assert anchor in anchors, (page.name, file, anchor)


def test_the_index_lists_every_page():
    index = (DOCS / "README.md").read_text()
    pages = {str(page.relative_to(DOCS)) for page in DOCS.rglob("*.md")} - {"README.md"}
    assert pages <= set(re.findall(r"\]\((.*?)\)", index))
