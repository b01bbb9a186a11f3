"""The manual's commands run, and its tables are whole."""

import re
import shutil
import subprocess
import sys
from dataclasses import fields

import pytest
import yaml

from service.settings import Settings, variable
from tests.harness import ROOT, environment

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


@pytest.mark.parametrize(
    "page",
    [ROOT / "README.md", DOCS / "tour.md", DOCS / "text.md", DOCS / "review.md"],
    ids=lambda page: page.stem,
)
def test_the_commands_print_what_the_page_says(service, tmp_path, page):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    blocks = [block for block in BLOCK.findall(page.read_text()) if "make " not in block[0]]
    script = "\necho; echo ====\n".join(commands for commands, _ in blocks)
    script = script.replace("localhost:8000", service.url).replace(".venv/bin/", "")
    outputs = shell(script, tmp_path, url=service.url).split("====\n")
    for (_, shown), printed in zip(blocks, outputs, strict=True):
        for piece in re.split("…|\n", shown):
            assert piece in printed


def test_the_backup_command_runs_as_the_manual_gives_it(service, iris_model, tmp_path):
    blocks = BLOCK.findall((DOCS / "reference" / "operations.md").read_text())
    (commands,) = [block for block, _ in blocks if block.startswith("halfspace backup")]
    backup, restore = commands.splitlines()
    printed = shell(backup.replace("halfspace-data", str(service.data)), tmp_path)
    assert restore.replace("--data ", f"--data {tmp_path}/") in printed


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
    for page in (*ROOT.glob("*.md"), *DOCS.rglob("*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [
                    title.lower().replace(" ", "-").replace("`", "") for title in titles
                ], anchor


def test_the_python_pages_examples_run(service, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    code = re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text(), re.DOTALL)
    command = [sys.executable, "-c", "\n".join(code).replace("http://localhost:8000", service.url)]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for shown in re.findall(r"print\(.*\)  # (.*)", "\n".join(code)):
        assert shown.partition("…")[0] in result.stdout
