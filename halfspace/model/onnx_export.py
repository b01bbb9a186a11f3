"""A model as an ONNX graph, in float64, from raw columns to labels."""

import itertools
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from halfspace.features.block import no_onnx
from halfspace.model.model import Model
from halfspace.records import to_json

_OUTPUTS = ("labels", "probabilities", "scores")
_TYPES = {
    "BOOL": TensorProto.BOOL,
    "INT64": TensorProto.INT64,
    "FP64": TensorProto.DOUBLE,
    "BYTES": TensorProto.STRING,
}
_OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 2)]
_MOST_WEIGHTS = 50_000_000  # A protobuf message ends at 2 GB.


class _Graph:
    def __init__(self, taken: set[str]) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._names = (name for n in itertools.count() if (name := f"_{n}") not in taken)

    def __call__(self, operator: str, *operands: Any, to_name: str = "", **attributes: Any) -> str:
        """Add a node. An operand is another node's name, or a constant."""
        inputs = [o if isinstance(o, str) else self._constant(o) for o in operands]
        name = to_name or next(self._names)
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def _constant(self, value: Any) -> str:
        name = next(self._names)
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def to_onnx(model: Model) -> bytes:
    encoder, discriminant = model.encoder, model.discriminant
    _require_expressible(model)
    graph = _Graph({column.name for column in encoder.columns})
    product = graph("MatMul", encoder.onnx(graph), discriminant.weights.T)
    scores = graph("Add", product, discriminant.bias, to_name="scores")
    # Multiplying by the logits of a score of 1 spreads one score over two classes as well.
    unit = discriminant.logits(np.ones((1, len(discriminant.bias))))
    chances = graph("Softmax", graph("Mul", scores, unit), axis=1, to_name="probabilities")
    datatype, classes = model.typed_classes
    if discriminant.positive is None:
        chosen = graph("ArgMax", scores, axis=1, keepdims=0)
    else:
        positive = discriminant.positive
        if decision := model.report.decision:
            own = graph("Gather", chances, [positive], axis=1)
            flagged = graph("GreaterOrEqual", own, decision.threshold)
        else:
            flagged = graph("Greater", scores, 0.0)
        side = flagged if positive else graph("Not", flagged)
        chosen = graph("Cast", graph("Squeeze", side, [1]), to=TensorProto.INT64)
    graph("Gather", classes, chosen, to_name="labels")

    tensor = helper.make_tensor_value_info
    inputs = [
        tensor(c.name, _TYPES["BYTES" if c.kind == "category" else "FP64"], ["rows", 1])
        for c in encoder.columns
    ]
    outputs = [
        tensor("labels", _TYPES[datatype], ["rows"]),
        tensor("probabilities", TensorProto.DOUBLE, ["rows", len(classes)]),
        tensor("scores", TensorProto.DOUBLE, ["rows", len(discriminant.bias)]),
    ]
    whole = helper.make_graph(
        graph.nodes, model.id or "halfspace", inputs, outputs, graph.constants
    )
    proto = helper.make_model(whole, opset_imports=_OPSETS, ir_version=8, producer_name="halfspace")
    helper.set_model_props(proto, {"classes": to_json(model.classes).decode()})
    return bytes(proto.SerializeToString())


def _require_expressible(model: Model) -> None:
    if clashes := [name for name in model.encoder.used if name in _OUTPUTS]:
        raise no_onnx(f"the column {clashes[0]!r} has the name of an output")
    if model.discriminant.weights.size > _MOST_WEIGHTS:
        raise no_onnx(f"it has more than {_MOST_WEIGHTS:,} weights")
