import subprocess
import sys
from pathlib import Path

import pytest
import yaml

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
            *("--url", service.url, "--seed", "1", "--max-examples", "10", "--phases", "fuzzing"),
            "--checks=not_a_server_error,response_schema_conformance,content_type_conformance",
            *("--exclude-method", "DELETE", "--suppress-health-check", "all"),
        ]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


THROUGH_A_GENERATED_CLIENT = """
import sys
from halfspace_client import Client, models as m
from halfspace_client.api.datasets import upload_dataset
from halfspace_client.api.jobs import create_job, get_job_history, list_jobs
from halfspace_client.api.models import export_model, get_effects, get_model, import_model
from halfspace_client.api.predictions import predict_rows
from halfspace_client.types import File

client = Client(sys.argv[1], raise_on_unexpected_status=True)
dataset = upload_dataset.sync(client=client, body=File(open(sys.argv[2], "rb")))
spec = m.JobSpec(dataset=dataset.id, label="species", features=m.FeaturesSpec(degree=2))
job = create_job.sync(client=client, body=spec, wait=50)
assert job.status == "succeeded" and job.validation.accuracy > 0.9
assert get_job_history.sync(job.id, client=client).criterion and list_jobs.sync(client=client).items
assert get_model.sync(job.model, client=client).weights
assert get_effects.sync(job.model, client=client).items
copy = import_model.sync(client=client, body=export_model.sync(job.model, client=client))
rows = m.PredictRequest(model=copy.id, rows=[[5.1, 3.5, 1.4, 0.2]])
assert predict_rows.sync(client=client, body=rows).labels == ["setosa"]
file = File(open(sys.argv[2], "rb"))
assert len(predict_rows.sync(client=client, body=file, model=job.model).labels) == 150
assert create_job.sync(client=client, body=m.JobSpec(dataset="none")).code == "unknown_dataset"
"""


def test_it_is_valid_and_a_client_generated_from_it_trains_and_predicts(service, tmp_path):
    tools, description = ROOT / ".venv-tools" / "bin", ROOT / "openapi.yaml"
    if not tools.exists():
        pytest.skip("`make test` installs the generator")
    (tmp_path / "config.yaml").write_text("post_hooks: []")
    options = ["--fail-on-warning", "--meta=none", "--config=config.yaml"]
    for command in (
        ["openapi-spec-validator", description],
        ["openapi-python-client", "generate", "--path", description, *options],
        ["python", "-c", THROUGH_A_GENERATED_CLIENT, service.url, IRIS],
    ):
        result = subprocess.run(
            [tools / command[0], *command[1:]], cwd=tmp_path, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr


def test_each_operation_has_an_id_of_its_own():
    paths = yaml.safe_load((ROOT / "openapi.yaml").read_text())["paths"].values()
    ids = [each["operationId"] for path in paths for m, each in path.items() if m != "parameters"]
    assert len({*ids}) == len(ids) > 30


def test_every_example_works_once_its_ids_are_filled_in(api, iris, iris_model):
    text = (ROOT / "openapi.yaml").read_text().replace("ds_ID_OF_IRIS_CSV", iris)
    paths = yaml.safe_load(text.replace("mdl_ID_OF_A_MODEL", iris_model["id"]))["paths"]
    ids = {"ref": iris_model["id"], "version": iris_model["id"], "name": "iris"}
    bodies = [
        (method, path.format(**ids), content["application/json"]["example"])
        for path, operations in paths.items()
        for method in operations.keys() & {"post", "put"}
        if "application/json"
        in (content := operations[method].get("requestBody", {}).get("content", {}))
    ]
    replies = {path: api.request(method, path, json=body) for method, path, body in bodies}
    assert [path for path, reply in replies.items() if not reply.is_success] == [] and len(
        replies
    ) == 7
    assert replies["/predict"].json()["labels"] == ["setosa"]
    assert api.finish(replies["/jobs"].json()["id"])["status"] == "succeeded"
    assert api.get(f"/pages/models/{replies['/models'].json()['id']}").status_code == 200
