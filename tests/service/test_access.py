import subprocess

import pytest

from tests.harness import HALFSPACE, Client, Service, environment, expect, free_port, refused
from tests.tables import XOR

KEY, PREDICT_KEY, PUBLIC = "full-secret-1234", "predict-secret-5678", "https://ml.example.com"
BODY = {"model": "xor", "rows": [[0, 1]]}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    settings = {"api_key": KEY, "predict_key": PREDICT_KEY, "public_url": PUBLIC, "workers": 1}
    with Service(tmp_path_factory.mktemp("keyed"), **settings) as service:
        service.api.train(service.api.upload(XOR), name="xor")
        yield service
    assert KEY not in service.output()
    assert PREDICT_KEY not in service.output()


@pytest.mark.parametrize(
    "path", ["/", "/docs", "/metrics", "/datasets", "/openapi.yaml", "/v2", "/nowhere"]
)
def test_all_but_the_health_checks_need_the_key(keyed, path):
    for key in (None, "wrong", KEY[:-1]):
        response = Client(keyed.url, key).get(path)
        assert response.status_code == 401
        assert "Basic" in response.headers["WWW-Authenticate"]


@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"])
def test_the_health_checks_need_no_key(keyed, path):
    expect(200, Client(keyed.url).get(path))


def test_the_key_may_be_a_basic_password(keyed):
    expect(200, Client(keyed.url).get("/models", auth=("anyone", KEY)))
    refused(401, Client(keyed.url).get("/models", auth=(KEY, "wrong")))


def test_the_predict_key_allows_prediction_only(keyed):
    caller = Client(keyed.url, PREDICT_KEY)
    expect(200, caller.post("/predict", json=BODY))
    expect(200, caller.get("/v2/models/xor/ready"))
    for method, path in (("GET", "/models/xor"), ("DELETE", "/names/xor"), ("POST", "/datasets")):
        assert refused(403, caller.request(method, path)) == "predict_only"


def test_behind_a_proxy_only_the_public_origin_is_the_services_own(keyed):
    expect(200, keyed.api.post("/predict", json=BODY, headers={"Origin": PUBLIC, "Host": "inner"}))
    refused(403, keyed.api.post("/predict", json=BODY, headers={"Origin": PUBLIC + ".example.org"}))
    assert PUBLIC + "/predict" in keyed.api.get("/pages/models/xor").text


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Origin": "https://other.example"}, "foreign_origin"),
        ({"Origin": "null"}, "foreign_origin"),
        ({"Origin": "http://127.0.0.1:1"}, "foreign_origin"),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, "foreign_origin"),
        ({"Host": "other.example", "Origin": "http://other.example"}, "foreign_host"),
        ({"Host": "localhost.other.example"}, "foreign_host"),
    ],
)
def test_other_sites_cannot_drive_a_service_that_has_no_key(api, headers, code):
    assert refused(403, api.post("/datasets", content=XOR, headers=headers)) == code


def test_the_services_own_pages_may_call_it(service, api):
    expect(201, api.post("/datasets", content=XOR, headers={"Origin": service.url}))
    expect(200, api.get("/models", headers={"Host": f"localhost:{service.port}"}))


@pytest.mark.parametrize(
    "setting", [{"host": "0.0.0.0"}, {"public_url": PUBLIC}, {"predict_key": "k"}]
)
def test_with_no_key_the_service_refuses_to_be_reachable(tmp_path, setting):
    env = environment(port=free_port(), data=tmp_path, **setting)
    result = subprocess.run(
        [HALFSPACE, "serve"], env=env, capture_output=True, text=True, timeout=60
    )
    assert (result.returncode, "needs HALFSPACE_API_KEY" in result.stderr) == (1, True)
