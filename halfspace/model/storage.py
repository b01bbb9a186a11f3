"""A model as a store keeps it: a JSON document, and named parts of bytes. Nothing is pickled."""

import io
from collections.abc import Callable, Mapping
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from halfspace.arrays import Floats
from halfspace.features.encoder import Encoder
from halfspace.model.discriminant import Discriminant
from halfspace.model.drift import Reference
from halfspace.model.model import Model
from halfspace.model.report import Report
from halfspace.model.sample import Sample
from halfspace.records import to_json
from solvers.results import History


def dump_model(model: Model) -> tuple[dict[str, Any], dict[str, list[bytes]]]:
    encoder, discriminant = model.encoder, model.discriminant
    inputs = map(msgspec.structs.asdict, encoder.inputs)
    document = {
        "classes": model.classes,
        "positive": model.positive,
        "label": encoder.label,
        "degree": encoder.degree,
        "basis": list(encoder.basis.kinds) if encoder.basis else "linear",
        "inputs": [{k: v for k, v in each.items() if v is not None} for each in inputs],
        "ignored": msgspec.to_builtins(encoder.ignored),
        **msgspec.to_builtins(model.report),
    }
    parts = {
        "encoder": to_json(encoder),
        "discriminant": _pack(
            weights=_narrowed(discriminant.weights),
            bias=discriminant.bias,
            positive=discriminant.positive or 0,
            temperature=discriminant.temperature,
        ),
        "history": dump_history(model.history),
    }
    if model.reference:
        parts["reference"] = to_json(model.reference)
    if model.sample:
        X, y, origins = model.sample
        parts["sample"] = _pack(
            data=X.data, indices=X.indices, indptr=X.indptr, y=y, origins=origins
        )
    return document, {name: [data] for name, data in parts.items()}


def load_model(document: Mapping[str, Any], read: Callable[[str], memoryview]) -> Model:
    """Without its history and sample. It passed the limits of its day, so none is applied."""
    arrays = _unpack(read("discriminant"))
    positive = int(arrays["positive"]) if len(arrays["bias"]) == 1 else None
    encoder = msgspec.json.decode(read("encoder"), type=Encoder)
    weights, temperature = np.asarray(arrays["weights"], float), float(arrays["temperature"])
    return Model(
        document["classes"],
        encoder,
        Discriminant(weights, arrays["bias"], positive, temperature, encoder.basis),
        msgspec.convert(document, Report),
        load_reference(document, read),
        document["id"],
    )


def load_reference(_: Mapping[str, Any], read: Callable[[str], memoryview]) -> Reference | None:
    try:
        return msgspec.json.decode(read("reference"), type=Reference)
    except KeyError:  # A model of format 1 has no such part.
        return None


def load_sample(model: Model, data: memoryview) -> Sample:
    kept = _unpack(data)
    shape = (len(kept["y"]), model.encoder.base_width)
    X = csr_array((kept["data"], kept["indices"], kept["indptr"]), shape)
    return Sample(X, kept["y"], kept.get("origins"))


def dump_history(history: History | None) -> bytes:
    found = history and {name: v for name, v in vars(history).items() if v is not None}
    if found and (trace := found.get("trace")):
        updates = zip(
            trace.passes.tolist(), trace.rows.tolist(), trace.weights.tolist(), strict=True
        )
        found["trace"] = [
            {"pass": k, "row": row + 1 or None, "weights": a} for k, row, a in updates
        ]
    return to_json(found)


def _narrowed(weights: Floats) -> NDArray[Any]:
    """In half the bytes, if they were fitted in single precision."""
    with np.errstate(over="ignore"):
        single = weights.astype(np.float32)
    return single if np.array_equal(single, weights) else weights


def _pack(**arrays: Any) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def _unpack(data: memoryview) -> dict[str, NDArray[Any]]:
    return dict(np.load(io.BytesIO(data), allow_pickle=False))
