import json
import subprocess

from tests.harness import HALFSPACE, IRIS, environment, free_port
from tests.tables import XOR


def train(url, *arguments):
    command = [HALFSPACE, "train", *map(str, arguments), "--url", url]
    return subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=120)


def test_train_shows_bars_a_summary_and_a_command_that_predicts(service, tmp_path):
    file = tmp_path / "it's.csv"
    file.write_text(IRIS.read_text().replace("sepal_length", "it's $(length) [b]"))
    result = train(service.url, file, "--label", "species", "--name", "from-cli")
    assert result.returncode == 0, result.stderr
    assert ("uploading" in result.stderr, result.stderr.count("100%")) == (True, 2)
    assert "by folds (baseline 33.3%)" in result.stdout
    pasted = subprocess.run(["sh", "-c", result.stdout.splitlines()[-1]], capture_output=True)
    assert json.loads(pasted.stdout)["labels"] == ["setosa"]


def test_json_is_the_job_and_nothing_else(service):
    result = train(
        service.url, IRIS, "--label", "species", "--json", "--solver", '{"name":"svm","l2":3}'
    )
    job = json.loads(result.stdout)
    assert (job["status"], job["spec"]["solver"]["l2"], result.stderr) == ("succeeded", 3, "")


def test_each_kind_of_failure_exits_with_its_cause(service, tmp_path):
    (file := tmp_path / "xor.csv").write_text(XOR)
    for url, arguments, words in (
        (service.url, ["--label", "z"], "'z'"),
        (service.url, ["--label", "y", "--solver", "max_margin"], "svm"),
        (service.url, ["--spec", '{"validation":{"dataset":"nope.csv"}}'], "nope.csv"),
        (f"{service.url}/v2", [], "not as Halfspace does"),
        (f"http://127.0.0.1:{free_port()}", [], "halfspace serve"),
    ):
        result = train(url, file, *arguments, "--json")
        assert (result.returncode, words in result.stderr) == (1, True)
        assert json.loads(result.stdout).keys() & {"code", "error"}
