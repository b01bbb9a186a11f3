"""`halfspace train`: upload a file to a running service, follow the job, print the result."""

import json
import warnings
from pathlib import Path
from typing import Any

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from halfspace.client import Client, Document, ServiceError
from halfspace.errors import HalfspaceError
from service.summary import predict_command, summary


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
    if "read" in request:
        raise click.BadParameter("Give a file's options with --read.", param_hint="--spec")
    chosen = _parsed(solver, "--solver") if solver and solver.lstrip()[:1] in "[{" else solver
    request |= {k: v for k, v in {"label": label, "name": name, "solver": chosen}.items() if v}
    if drop:
        request["features"] = request.get("features", {}) | {"drop": drop}
    options: dict[str, Any] = {k: v for k, _, v in (o.partition("=") for o in read)}
    warnings.simplefilter("ignore")  # The summary has the notes.
    try:
        with Client(url, api_key) as client:
            with _bars(hidden=as_json) as bars:
                dataset = _upload(client, bars, file, options)
                job = _follow(client, bars, request | {"dataset": dataset["id"]})
            if as_json:
                click.echo(json.dumps(job))
                return
            model = client.model(job["model"])
            rows = client.request("GET", f"/datasets/{dataset['id']}/rows?limit=1")["rows"]
    except (HalfspaceError, OSError) as error:
        problem = {"code": getattr(error, "code", "unreadable_file"), "detail": str(error)}
        if as_json:
            click.echo(json.dumps(error.document if isinstance(error, ServiceError) else problem))
        raise click.ClickException(str(error)) from None
    click.echo(summary(dataset, job, model))
    promotion = job["promotion"]
    ref = promotion["name"] if promotion and promotion["promoted"] else model["id"]
    command = predict_command(client.url, bool(api_key), ref, model, rows[0])
    click.echo(f"\nPredict with:\n{command}")


def _parsed(text: str, option: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise click.BadParameter(f"This is not JSON: {error}.", param_hint=option) from None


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


def _upload(client: Client, bars: Progress, file: Path, options: dict[str, Any]) -> Document:
    size = file.stat().st_size
    bar = bars.add_task("uploading", total=size, detail=f"{size:,} bytes")
    return client.upload(file, lambda sent: bars.update(bar, completed=sent), **options)


def _follow(client: Client, bars: Progress, spec: Document) -> Document:
    bar = bars.add_task("queued", total=1, detail="")

    def show(job: Document) -> None:
        progress = job["progress"] or {"phase": job["status"], "fraction": 0}
        detail = "pass {iteration}, {errors} errors" if "iteration" in progress else ""
        bars.update(
            bar,
            description=progress["phase"],
            completed=progress["fraction"],
            detail=detail.format(**progress),
        )

    return client.train(spec=spec, progress=show)
