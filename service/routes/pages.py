"""The pages at `/` and the API's documentation. They load nothing from anywhere else."""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, render_template, request, send_from_directory

from halfspace.training.spec import listed
from service.backend import backend
from service.ingestion import first_rows
from service.summary import features_phrase, first_steps, predict_command
from store.encoding import Document
from store.errors import StoreError

routes = Blueprint("pages", __name__)

_LISTED = 20
_POLICY = (
    "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
)


@routes.after_request
def _set_content_security_policy(response: Response) -> Response:
    response.headers["Content-Security-Policy"] = _POLICY
    return response


routes.add_app_template_filter(features_phrase, "features")


@routes.app_template_filter()
def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


@routes.app_template_filter()
def figure(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    return "–" if value is None else f"{value:,}" if type(value) is int else str(value)


@routes.app_template_filter()
def moment(timestamp: str) -> str:
    return timestamp[:19].replace("T", " ") + " UTC"


@routes.app_template_filter()
def pretty(document: Document) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False)


def _address() -> tuple[str, bool]:
    settings = backend().settings
    return (settings.public_url or request.host_url).rstrip("/"), bool(settings.api_key)


@routes.get("/")
def home() -> str:
    store = backend().store
    kinds = ("datasets", "jobs", "models")
    pages = {kind: getattr(store, kind).page(_LISTED, _cursor(kind)) for kind in kinds}
    steps = first_steps(*_address(), "examples/iris.csv")
    return render_template("home.html", steps=steps, names=store.names.page(1000).items, **pages)


def _cursor(name: str) -> str | None:
    after = request.args.get(name, "")
    return after if after.isascii() and after.isdecimal() else None


@routes.get("/pages/datasets/<id>")
def dataset(id: str) -> str:
    document = backend().store.datasets.get(id).document
    return render_template(
        "dataset.html", dataset=document, rows=first_rows(backend().store, id)[:10]
    )


@routes.get("/pages/jobs/<id>")
def job(id: str) -> str:
    return render_template("job.html", job=backend().store.jobs.get(id))


@routes.get("/pages/models/<ref>")
def model(ref: str) -> str:
    store = backend().store
    record = store.model(ref)
    try:
        example = first_rows(store, (listed(record.document["dataset"]) or [""])[-1])[0]
    except StoreError:
        example = {}
    history = store.models.read_json(record, "history") or {}
    plots = {
        "regions": "sample" in record.parts,
        "convergence": history,
        "weights": True,
        "effects": True,
        "confusion": record.document["validation"],
        "path": "weights" in history,
    }
    return render_template(
        "model.html",
        model=record.document,
        plots=[plot for plot, drawable in plots.items() if drawable],
        command=predict_command(*_address(), ref, record.document, example),
    )


@routes.get("/docs")
def docs() -> str:
    return render_template("docs.html")


@routes.get("/docs/<any('swagger-ui.css','swagger-ui-bundle.js'):name>")
def swagger_file(name: str) -> Response:
    package = find_spec("flask_swagger_ui")
    assert package and package.origin
    return send_from_directory(Path(package.origin).parent / "dist", name)
