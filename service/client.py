"""`halfspace train`: upload a file to a running service, follow the job, print the result."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import click
import httpx
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from service.summary import predict_command, summary

_POLL_SECONDS = 0.25


class _Failure(Exception):
    def __init__(self, document: dict[str, Any]) -> None:
        self.document = document


def train(
    file: Path,
    label: str | None,
    solver: str | None,
    name: str | None,
    drop: tuple[str, ...],
    spec: str | None,
    read: tuple[str, ...],
    url: str,
    api_key: str | None,
    as_json: bool,
) -> None:
    if not file.is_file():
        raise click.BadParameter("Give a regular file, not a pipe.", param_hint="FILE")
    request = _parsed(spec or "{}", "--spec")
    if not isinstance(request, dict) or not isinstance(request.get("features", {}), dict):
        raise click.BadParameter("Give an object, as for POST /jobs.", param_hint="--spec")
    chosen = _parsed(solver, "--solver") if solver and solver.lstrip()[:1] in "[{" else solver
    request |= {k: v for k, v in {"label": label, "name": name, "solver": chosen}.items() if v}
    if drop:
        request["features"] = request.get("features", {}) | {"drop": drop}
    options = {"name": click.format_filename(file.name)}
    options |= {k: v for k, _, v in (o.partition("=") for o in read)}
    url = url.rstrip("/") if "://" in url else f"http://{url}"
    try:
        with _client(url, api_key) as client:
            with _bars(hidden=as_json) as bars:
                dataset = _upload(client, bars, file, options)
                job = _follow(client, bars, request | {"dataset": dataset["id"]})
            if job["status"] != "succeeded":
                raise _Failure(job)
            if as_json:
                click.echo(json.dumps(job))
                return
            model = _json(client.get(f"/models/{job['model']}"))
            rows = _json(client.get(f"/datasets/{dataset['id']}/rows?limit=1"))["rows"]
    except _Failure as failure:
        if as_json:
            click.echo(json.dumps(failure.document))
        error = failure.document.get("error") or failure.document
        raise click.ClickException(error.get("detail", "The job was cancelled.")) from None
    click.echo(summary(dataset, job, model))
    promotion = job["promotion"]
    ref = promotion["name"] if promotion and promotion["promoted"] else model["id"]
    click.echo(f"\nPredict with:\n{predict_command(url, bool(api_key), ref, model, rows[0])}")


def _parsed(text: str, option: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise click.BadParameter(f"This is not JSON: {error}.", param_hint=option) from None


@contextmanager
def _client(url: str, api_key: str | None) -> Iterator[httpx.Client]:
    headers = {"Authorization": f"Bearer {api_key}".encode()} if api_key else {}
    try:
        timeout = httpx.Timeout(600, connect=10)
        with httpx.Client(base_url=url, headers=headers, timeout=timeout) as client:  # type: ignore[arg-type]
            yield client
    except (httpx.TransportError, httpx.InvalidURL) as error:
        detail = f"No answer from {url} ({error}). Start `halfspace serve`, or give --url."
        raise _Failure({"code": "unreachable", "detail": detail}) from None


def _bars(hidden: bool) -> Progress:
    return Progress(
        TextColumn("{task.description:<10}"),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[detail]}", markup=False),
        console=Console(stderr=True),
        disable=hidden,
    )


def _json(response: httpx.Response) -> Any:
    with suppress(ValueError):
        if response.is_success:
            return response.json()
        if response.headers.get("Content-Type") == "application/problem+json":
            raise _Failure(response.json())
    detail = f"{response.url} answered {response.status_code}, but not as Halfspace does."
    raise _Failure({"code": "not_halfspace", "detail": detail})


def _upload(client: httpx.Client, bars: Progress, file: Path, options: dict[str, str]) -> Any:
    size = file.stat().st_size
    bar = bars.add_task("uploading", total=size, detail=f"{size:,} bytes")

    def pieces() -> Iterator[bytes]:
        with file.open("rb") as source:
            while piece := source.read(1 << 20):
                yield piece
                bars.advance(bar, len(piece))

    length = {"Content-Length": str(size)}
    return _json(client.post("/datasets", params=options, content=pieces(), headers=length))


def _follow(client: httpx.Client, bars: Progress, spec: dict[str, Any]) -> Any:
    job = _json(client.post("/jobs", json=spec))
    bar = bars.add_task("queued", total=1, detail="")
    try:
        while job["status"] in ("queued", "running"):
            response = client.get(f"/jobs/{job['id']}", params={"wait": _POLL_SECONDS})
            if response.status_code in (429, 503):  # The job goes on meanwhile.
                time.sleep(1)
                continue
            job = _json(response)
            progress = job["progress"] or {"phase": job["status"], "fraction": 0}
            detail = "pass {iteration}, {errors} errors" * ("iteration" in progress)
            bars.update(
                bar,
                description=progress["phase"],
                completed=progress["fraction"],
                detail=detail.format(**progress),
            )
    except KeyboardInterrupt:
        with suppress(httpx.TransportError):
            client.post(f"/jobs/{job['id']}/cancel")
        raise
    return job
