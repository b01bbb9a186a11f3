"""Prediction against FastAPI and MLServer. Each server has one core, and wrk has another."""

import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from benchmarks import data
from benchmarks.load import Call, flat_out
from benchmarks.measuring import CORES, PEERS, ROOT, duration, heading, pinned, row
from service.summary import features_phrase
from tests.harness import Process, Service, eventually, free_port

_SOURCES = ROOT / "benchmarks" / "peers"
_ROUNDS = 5


def start_uvicorn(stack: ExitStack, module: str, folder: Path) -> str:
    url = f"http://127.0.0.1:{(port := free_port())}"
    command = [PEERS / "uvicorn", "--app-dir", _SOURCES, f"{module}:app", "--no-access-log"]
    log = folder / "peers.log"
    stack.enter_context(Process([*command, "--port", port], log, dict(os.environ), folder))
    eventually(lambda: httpx.get(url + "/docs").is_success)
    return url


def start_peers(stack: ExitStack, folder: Path) -> tuple[str, str]:
    subprocess.run([PEERS / "python", _SOURCES / "train.py", folder], check=True)
    http, grpc = free_port(), free_port()
    # MLServer's quickest settings on one core: no worker pool, metrics or access log.
    settings = {"host": "127.0.0.1", "http_port": http, "grpc_port": grpc, "parallel_workers": 0}
    (folder / "settings.json").write_text(
        json.dumps(settings | {"debug": False, "metrics_endpoint": None})
    )
    command = [PEERS / "mlserver", "start", folder]
    stack.enter_context(Process(command, folder / "peers.log", dict(os.environ), folder))
    url = f"http://127.0.0.1:{http}/v2/models/numbers"
    eventually(lambda: httpx.get(url + "/ready").is_success)
    return start_uvicorn(stack, "fastapi_app", folder), url


def probabilities(call: Call) -> Any:
    response = httpx.post(call.url, content=call.body, headers=call.headers).raise_for_status()
    if length := response.headers.get("Inference-Header-Content-Length"):
        size = json.loads(response.content[: int(length)])["outputs"][-1]["parameters"][
            "binary_data_size"
        ]
        return np.frombuffer(response.content[-size:])
    answer = response.json()
    return np.ravel(
        answer["outputs"][-1]["data"] if "outputs" in answer else answer["probabilities"]
    )


def binary_call(url: str, rows: Any, model: str) -> Call:
    size = {"binary_data_size": rows.nbytes}
    request = {
        "inputs": [{"name": "x", "shape": rows.shape, "datatype": "FP64", "parameters": size}],
        "outputs": [{"name": "labels"}, {"name": "probabilities"}],
        "parameters": {"binary_data_output": True},
    }
    header = json.dumps(request).encode()
    length = {"Inference-Header-Content-Length": str(len(header))}
    return Call(f"{url}/v2/models/{model}/infer", header + rows.tobytes(), length)


def compare(title: str, calls: dict[str, Call], folder: Path, same: bool = True) -> None:
    """`same` says whether the servers have one model, or only similar ones."""
    for call in calls.values():
        apart = np.abs(probabilities(call) - probabilities(calls["Halfspace"]))
        assert apart.max() < 2e-3 if same else np.median(apart) < 0.2
        flat_out(call, folder, 1)
    rounds = [
        {name: flat_out(call, folder, 2) for name, call in calls.items()} for _ in range(_ROUNDS)
    ]
    results = {name: sorted(each[name] for each in rounds)[_ROUNDS // 2] for name in calls}
    for name, (rate, p99) in results.items():
        ratio = "" if name == "Halfspace" else f"{results['Halfspace'][0] / rate:.1f}x"
        row(title * (name == "Halfspace"), name, f"{rate:,.0f}", duration(p99), ratio)


def run(folder: Path) -> None:
    X, y = data.dense(5000, 30)
    mixed = data.customers(5000)
    (folder / "numbers.csv").write_bytes(data.csv(X, y))
    bent = data.bent(10_000, 30)
    (folder / "bent.csv").write_bytes(data.csv(*bent))
    mixed.write_csv(folder / "mixed.csv")
    with ExitStack() as stack:
        with pinned(CORES[0]):
            service = stack.enter_context(Service(folder))
            fastapi, mlserver = start_peers(stack, folder)
        for name in ("numbers", "mixed"):
            service.api.train(
                service.api.upload(folder / f"{name}.csv"), solver="logistic", name=name
            )

        dataset = service.api.upload(folder / "bent.csv")
        features = features_phrase(service.api.train(dataset, name="bent"))

        def as_json(model: str, rows: list[Any]) -> dict[str, Call]:
            body = json.dumps({"model": model, "rows": rows}).encode()
            return {
                "Halfspace": Call(f"{service.url}/predict", body),
                "FastAPI": Call(f"{fastapi}/{model}", body),
            }

        def to_mlserver(rows: Any) -> dict[str, Call]:
            tensor = {
                "name": "x",
                "shape": rows.shape,
                "datatype": "FP64",
                "data": rows.ravel().tolist(),
            }
            body = json.dumps({"inputs": [tensor], "outputs": [{"name": "predict_proba"}]})
            return {"MLServer": Call(f"{mlserver}/infer", body.encode())}

        one, many = X[:1].round(4), X[:1000].round(4)
        binary = binary_call(service.url, many, "numbers")
        named = mixed.drop("y").row(0, named=True) | {"n0": None}

        heading("Request", "Server", "Requests/s", "p99", "Halfspace is faster by")
        compare(
            "One row of 30 numbers", as_json("numbers", one.tolist()) | to_mlserver(one), folder
        )
        compare(
            "1,000 such rows as JSON", as_json("numbers", many.tolist()) | to_mlserver(many), folder
        )
        compare("1,000 rows as a binary tensor", {"Halfspace": binary} | to_mlserver(many), folder)
        compare("One named row with categories and a null", as_json("mixed", [named]), folder)
        print(f"\nThe default model, {features}, against tuned LightGBM:")
        heading("Request", "Server", "Requests/s", "p99", "Halfspace is faster by")
        for title, count in (("One row of 30 numbers", 1), ("1,000 such rows as JSON", 1000)):
            compare(title, as_json("bent", bent[0][:count].round(4).tolist()), folder, same=False)
