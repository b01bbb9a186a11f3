import subprocess
import sys
from pathlib import Path

from tests.harness import IRIS, ROOT, Service, refused


def test_the_checked_in_description_is_current(api):
    assert api.get("/openapi.yaml").text == (ROOT / "openapi.yaml").read_text(), "run: make openapi"


def test_an_unknown_route_or_method_is_a_problem(api):
    assert refused(404, api.get("/dataset")) == "not_found"
    response = api.get("/predict")
    assert (refused(405, response), "POST" in response.headers["Allow"]) == (
        "method_not_allowed",
        True,
    )


def test_schemathesis_finds_no_server_error_and_no_reply_off_the_schema(tmp_path):
    with Service(tmp_path, workers=1, max_job_seconds=2) as service:
        dataset = service.api.upload(IRIS)
        job = service.api.run(dataset, "species", name="iris", classes=["virginica", "versicolor"])
        # Real ids, so that replies other than 404 are checked too.
        (tmp_path / "schemathesis.toml").write_text(
            '[parameters]\n"query.wait" = 0\nref = "iris"\n'
            f'[[operations]]\ninclude-path-regex = "^/jobs/"\nparameters.id = "{job["id"]}"\n'
            f'[[operations]]\ninclude-path-regex = "^/datasets/"\nparameters.id = "{dataset}"\n'
        )
        command = [
            *(Path(sys.executable).with_name("schemathesis"), "run", ROOT / "openapi.yaml"),
            *("--url", service.url, "--seed", "1", "--max-examples", "15", "--phases", "fuzzing"),
            "--checks=not_a_server_error,response_schema_conformance,content_type_conformance",
            *("--exclude-method", "DELETE", "--suppress-health-check", "all"),
        ]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
