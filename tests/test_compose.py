"""The commands of docker-compose.yml, run as plain processes."""

import re
import subprocess
from contextlib import ExitStack

import yaml

from service.processes.private_redis import DURABLE
from tests.harness import IRIS, ROOT, Client, Process, environment, eventually, free_port, refused

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
SECRETS = {"HALFSPACE_API_KEY": "composekey", "HALFSPACE_REDIS_PASSWORD": "composepassword"}


def test_redis_is_durable_and_private_and_no_secret_is_built_in():
    redis = SERVICES["redis"]
    for name, value in DURABLE.items():
        assert f"{name} {value or chr(34) * 2}\n" in redis["command"][-1]
    assert ("ports" not in redis, redis["volumes"]) == (True, ["redis:/data"])
    assert SERVICES["api"]["environment"]["HALFSPACE_API_KEY"].startswith("${HALFSPACE_API_KEY:?")
    assert redis["environment"]["REDISCLI_AUTH"].startswith("${HALFSPACE_REDIS_PASSWORD:?")
    assert "\nUSER halfspace\n" in (ROOT / "Dockerfile").read_text()


def test_the_api_and_the_workers_share_a_volume_that_their_user_owns():
    for part in ("api", "worker"):
        folder = SERVICES[part]["environment"]["HALFSPACE_OBJECT_STORE"]
        assert SERVICES[part]["volumes"][0].split(":")[:2] == ["datasets", folder]
        owned = re.search(
            "-o halfspace -g halfspace -m 700 (.*)", (ROOT / "Dockerfile").read_text()
        )
        assert folder in owned[1].split()


def test_its_commands_and_health_checks_make_a_working_service(tmp_path):
    port, redis_port = free_port(), free_port()
    # What containers would give each part: its own ports, host names and folders.
    local = {
        "@redis:": "@127.0.0.1:",
        "6379": f"{redis_port}",
        "8000": f"{port}",
        "0.0.0.0": "127.0.0.1",
        "dir /data": f"dir {tmp_path}\nbind 127.0.0.1",
        "$$": "$",
    }

    def here(text):
        text = re.sub(r"\$\{(\w+):(?:\?[^}]*|-([^}]*))\}", lambda m: SECRETS.get(m[1], m[2]), text)
        text = re.sub("|".join(map(re.escape, local)), lambda m: local[m[0]], text)
        return str(
            {
                "/redis": tmp_path,
                "/datasets": tmp_path / "datasets",
                "/scratch": tmp_path / "scratch",
            }.get(text, text)
        )

    def env(part):
        return environment() | {name: here(v) for name, v in SERVICES[part]["environment"].items()}

    def healthy(part):
        kind, *words = map(here, SERVICES[part]["healthcheck"]["test"])
        command = ["sh", "-c", *words] if kind == "CMD-SHELL" else words
        return (
            subprocess.run(command, env=env(part), capture_output=True, cwd=tmp_path).returncode
            == 0
        )

    # As a power cut leaves it.
    (logs := tmp_path / "appendonlydir").mkdir()
    (log := logs / "appendonly.aof.1.incr.aof").write_bytes(
        b"*1\r\n$5\r\nMULTI\r\n*2\r\n$3\r\nDEL\r\n$7\r\nphantom\r\n*1\r\n$4\r\nEX"
    )
    (logs / "appendonly.aof.manifest").write_text(f"file {log.name} seq 1 type i\n")
    with ExitStack() as stack:
        for part in ("redis", "api", "worker"):
            assert not healthy(part)
            for _ in range(2 if part == "worker" else 1):
                command = map(here, SERVICES[part]["command"])
                stack.enter_context(Process(command, tmp_path / f"{part}.log", env(part), tmp_path))
            eventually(lambda: healthy(part), pause=0.5)  # noqa: B023
        url = f"http://127.0.0.1:{port}"
        refused(401, Client(url).get("/models"))
        api = Client(url, SECRETS["HALFSPACE_API_KEY"])
        api.await_workers(2)
        model = api.train(api.upload(IRIS), "species")
        assert api.predict(model, [[5.1, 3.5, 1.4, 0.2]])["labels"] == ["setosa"]
        assert (tmp_path / "datasets" / model["dataset"]).is_dir()
        assert b"phantom" not in log.read_bytes()
