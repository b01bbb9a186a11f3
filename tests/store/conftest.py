import json
import shutil

import httpx
import pytest

from tests.harness import Process, eventually, free_port

ACCESS_KEY, SECRET_KEY = "halfspacetestkey", "open-barley-9191"


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """SeaweedFS on loopback, with a bucket `tables`. `variables` is all that a client needs."""
    if not (weed := shutil.which("weed")):
        pytest.skip("SeaweedFS is not installed; scripts/install-seaweedfs installs it")
    folder = tmp_path_factory.mktemp("s3")
    credentials = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
    identities = [
        {"name": "halfspace", "credentials": credentials, "actions": ["Read", "Write", "List"]}
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    parts = ("master", "volume", "filer", "s3")
    ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
    options = ports | {
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "dir": folder,
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 100,
        "volume.max": 30,
        "volume.minFreeSpace": 0,
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
    }
    command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
    server = Process(command, folder / "weed.log", cwd=folder)
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    server.variables = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ALLOW_HTTP": "true",
        "AWS_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "NO_PROXY": "127.0.0.1",
    }
    bucket = f"http://127.0.0.1:{ports['filer.port']}/buckets/tables/"
    try:
        with httpx.Client(trust_env=False) as client:
            eventually(lambda: client.get(f"{endpoint}/healthz").is_success)
            assert client.post(bucket).is_success
        yield server
    finally:
        server.kill()


@pytest.fixture
def bucket(s3_server, monkeypatch, tmp_path):
    """A URL of this test's own, with the variables set."""
    for name, value in s3_server.variables.items():
        monkeypatch.setenv(name, value)
    return f"s3://tables/{tmp_path.name}"
