"""The pages at `/` and the API's documentation. They load nothing from anywhere else."""

from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec
import orjson
from flask import Blueprint, Response, g, render_template, request, send_from_directory

from halfspace.model.compatibility import breaks_callers
from halfspace.model.storage import load_sample
from halfspace.records import to_json
from service import tracing
from service.backend import Backend, backend
from service.evaluation import on_datasets
from service.http.clients import Client
from service.ingestion import first_rows, read_profile
from service.pages import comparing, forms, verdict
from service.pages.catalogue import Catalogue, as_list
from service.pages.certificates import MOST_ROWS, certificate_rows
from service.pages.directions import directions
from service.pages.formats import FILTERS
from service.schemas.datasets import ReadQuery
from service.schemas.monitoring import DEFAULT_HOURS
from service.serving.traffic import live_drift
from service.summary import features_phrase, first_steps, predict_command, train_command
from solvers.catalog import SOLVERS
from store import workers
from store.encoding import Document
from store.errors import StoreError
from store.jobs import certificate_of

routes = Blueprint("pages", __name__)

_MOST_RIVALS = 50  # Among so many of the newest, a model is offered others to be compared with.
_POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'self'"
)

for name, function in dict(FILTERS, features=features_phrase, as_list=as_list).items():
    routes.add_app_template_filter(function, name)
routes.add_app_template_global(ReadQuery().fields, "read_options")


@routes.after_request
def _set_content_security_policy(response: Response) -> Response:
    response.headers["Content-Security-Policy"] = _POLICY
    return response


@routes.before_request
def _open_catalogue() -> None:
    g.catalogue = Catalogue(backend().store)


def error_page(problem: Document, status: int) -> Response:
    page = render_template("error.html", problem=problem, status=status)
    return _set_content_security_policy(Response(page, status))


def _address() -> tuple[str, bool]:
    settings = backend().settings
    return (settings.public_url or request.host_url).rstrip("/"), bool(settings.api_key)


@routes.get("/")
def home() -> str:
    query, kinds = request.args.get("q", "").strip(), ("models", "jobs", "datasets")
    return render_template(
        "home.html",
        query=query,
        names=g.catalogue.find_names(query),
        steps=first_steps(*_address(), "examples/iris.csv"),
        command=train_command(_address()[0]),
        **{kind: g.catalogue.find(kind, query, _cursor(kind)) for kind in kinds},
    )


def _cursor(name: str) -> str | None:
    after = request.args.get(name, "")
    return after if after.isascii() and after.isdecimal() else None


@routes.get("/pages/datasets/<id>")
def dataset(id: str) -> str:
    store = backend().store
    profile = read_profile(store, record := store.datasets.get(id))
    return render_template(
        "dataset.html",
        dataset=record.document,
        profile=profile,
        labels=forms.offered_labels(profile),
        solvers=SOLVERS,
        rows=first_rows(store, id)[:10],
    )


@routes.get("/pages/jobs/<id>")
def job(id: str) -> str:
    store = backend().store
    found = store.jobs.get(id)
    return render_template(
        "job.html",
        job=found,
        model=(made := found["model"] and g.catalogue.model(found["model"])),
        verdict=verdict.how_good(made, bool(found["spec"].get("weight"))) if made else [],
        settings=comparing.settings(found.get("leaderboard", [])),
        has_workers=found["status"] != "queued" or workers.alive(store.connection),
        **_certificate(certificate_of(found), found["spec"]),
    )


def _certificate(proof: Document | None, source: Document) -> dict[str, Any]:
    """`source` has the `dataset` and the `label`, as a spec and a model both do."""
    cells = certificate_rows(backend(), source, proof) if proof and source["dataset"] else {}
    return {"proof": proof, "proof_cells": cells, "proof_shown": MOST_ROWS}


@routes.get("/pages/models/<ref>")
def model(ref: str) -> str:
    store = backend().store
    record, example = store.model(ref), {}
    document, history = record.document, store.models.read_json(record, "history") or {}
    with suppress(StoreError):
        example = first_rows(store, (as_list(document["dataset"]) or [""])[0])[0]
    loaded = backend().models.get(record.id)[0]
    weighted, newest = bool(loaded.weight), store.models.page(_MOST_RIVALS).items
    backend().traffic.flush()
    return render_template(
        "model.html",
        model=document,
        verdict=verdict.how_good(document, weighted),
        cautions=verdict.to_watch(document, weighted),
        weighted=weighted,
        fields=forms.row_fields(loaded, example),
        example=example,
        drift=live_drift(store, record.id, DEFAULT_HOURS),
        procedure=SOLVERS.get(document["training"]["solver"]),
        history=history,
        has_rows="sample" in record.parts,
        rivals=[each for each in newest if each["label"] == document["label"]],
        command=predict_command(*_address(), ref, document, example),
        **_certificate(document["training"].get("certificate"), document),
    )


@routes.get("/pages/models/<ref>/effects")
def effects(ref: str) -> str:
    """A part of the model's page, which comes later since it may take seconds."""
    id_ = backend().store.names.resolve(ref)
    found = backend().drawn((id_, "directions"), request.environ, _directions, id_)
    return render_template("parts/effects.html", directions=orjson.loads(found))


def _directions(backend: Backend, id_: str) -> bytes:
    return to_json([each._asdict() for each in directions(backend.models.get(id_)[0])])


@routes.get("/pages/models/<ref>/updates")
def updates(ref: str) -> str:
    store = backend().store
    record = store.model(ref)
    history, loaded = store.models.read_json(record, "history"), backend().models.get(record.id)[0]
    steps = tracing.steps(history)
    sample = (
        load_sample(loaded, store.models.read(record, "sample"))
        if "sample" in record.parts
        else None
    )
    return render_template(
        "updates.html",
        model=record.document,
        steps=steps,
        rows=tracing.rows(loaded, sample) if sample else {},
        features=loaded.encoder.feature_names[:],
        is_standardised=any((c.centre, c.scale) != (0, 1) for c in loaded.encoder.columns),
    )


@routes.get("/pages/names/<name>")
def named(name: str) -> str:
    return render_template("name.html", name=backend().store.names.get(name))


@routes.get("/pages/compare")
def compare() -> str:
    pair = [backend().store.model(request.args.get(side, "")).document for side in "ab"]
    one, other = (backend().models.get(each["id"])[0] for each in pair)
    return render_template(
        "compare.html",
        pair=pair,
        rows=comparing.metrics(*(each["validation"] for each in pair)),
        inputs=comparing.inputs(*pair),
        breaks=[breaks_callers(other, one), breaks_callers(one, other)],
        datasets=backend().store.datasets.page(100).items,
    )


@routes.post("/pages/compare")
def compare_on_dataset() -> str:
    """A part of that page. It is a POST so that a link cannot set off the work."""
    service, figures = backend(), []
    for side in "ab":
        found = service.models.get(request.args.get(side, ""))[0]
        scored = on_datasets(service, found, request.args.get("on", ""), Client(request.environ))
        figures.append(msgspec.to_builtins(scored))
    return render_template(
        "parts/evaluation.html", figures=figures, rows=comparing.metrics(*figures)
    )


@routes.get("/docs")
def docs() -> str:
    return render_template("docs.html")


@routes.get("/docs/<any('swagger-ui.css','swagger-ui-bundle.js'):name>")
def swagger_file(name: str) -> Response:
    package = find_spec("flask_swagger_ui")
    assert package and package.origin
    return send_from_directory(Path(package.origin).parent / "dist", name)
