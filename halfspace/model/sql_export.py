"""A model as one SELECT. The blocks describe their features once, for ONNX, and this reads that."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from halfspace.errors import quote
from halfspace.features.used_columns import UsedColumn
from halfspace.model import sql_cells
from halfspace.model.model import Model
from halfspace.model.sql_terms import SHORTEN, Term, column, literal, no_sql, select, term, total
from halfspace.tables.values.cells import cell_text

_MOST_WEIGHTS, _MOST_CLASSES = 100_000, 200
_MOST_READ_IN_FULL = 100  # numeric columns. DuckDB is slow to plan a long statement.
# An operator on one cell of each operand. A missing number is NULL, where ONNX has NaN.
_TEMPLATES = {
    "Add": "({} + {})",
    "Sub": "({} - {})",
    "Mul": "({} * {})",
    "Div": "({} / {})",
    "Min": "CASE WHEN {0} < {1} THEN {0} ELSE {1} END",
    "Max": "CASE WHEN {0} > {1} THEN {0} ELSE {1} END",
    "Sqrt": "SQRT({})",
    "Floor": "FLOOR({})",
    "Round": "FLOOR({} + 5e-1)",
    "IsNaN": "({} IS NULL)",
    "Equal": "({} = {})",
    "Greater": "({} > {})",
    "And": "({} AND {})",
    "Where": "CASE WHEN {} THEN {} ELSE {} END",
    "Cast": "CASE WHEN {} THEN 1e0 ELSE 0e0 END",
}
_NEUTRAL = {"Add": 0, "Sub": 0, "Mul": 1, "Div": 1}


class _Graph:
    """Takes the calls that build an ONNX graph. Each node is a row of SQL terms."""

    def __init__(self, columns: Sequence[UsedColumn]) -> None:
        self._columns = {each.name: each for each in columns}
        numeric = [each for each in columns if each.is_numeric]
        brief = len(numeric) > _MOST_READ_IN_FULL
        self.numbers = {each.name: sql_cells.number(each, brief) for each in numeric}
        self.nodes = {name: _row([each.value]) for name, each in self.numbers.items()}
        self._names = (name for n in itertools.count() if (name := f"_{n}") not in self._columns)

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        if operator == "LabelEncoder":
            node = _row([sql_cells.level(self._columns[operands[0]])])
        else:
            rows = [self.nodes[o] if isinstance(o, str) else np.asarray(o) for o in operands]
            node = _apply(operator, rows)
        self.nodes[name := next(self._names)] = node
        return name


def _row(cells: Sequence[Any]) -> np.ndarray:
    return np.fromiter(cells, object, len(cells))


def _apply(operator: str, rows: list[np.ndarray]) -> np.ndarray:
    if operator == "Concat":
        return np.concatenate(rows)
    if operator == "Gather":
        return rows[0].take(rows[1])
    if operator == "Pad":
        return np.append(rows[0], _row([literal(rows[2].item())]))
    if operator not in _TEMPLATES:
        raise no_sql(f"its features need {operator}", "Export it as JSON")
    cells = zip(*(each.tolist() for each in np.broadcast_arrays(*rows)), strict=True)
    return _row([_cell(operator, *each) for each in cells])


def _cell(operator: str, first: Any, *others: Any) -> Any:
    if operator in _NEUTRAL and others[0] == _NEUTRAL[operator]:
        return first
    if operator == "Equal" and isinstance(others[0], bool):
        return first if others[0] else term("(NOT {})", first)
    if operator == "And" and others[0] in (first, *first.operands[-1:]):
        return first
    return term(_TEMPLATES[operator], first, *others)


def to_sql(model: Model, echo: Sequence[str] = ()) -> str:
    """`echo` names columns of the table to give as well."""
    _require_expressible(model)
    graph, discriminant, scores = _Graph(model.encoder.columns), model.discriminant, []
    features = graph.nodes[model.encoder.onnx(graph)].tolist()
    checks = [each.check for name, each in graph.numbers.items() if name in model.inputs_in_use]
    check = total([literal(0), *checks])
    for weights, bias in zip(
        discriminant.weights.tolist(), discriminant.bias.tolist(), strict=True
    ):
        parts = (term("{} * {}", *pair) for pair in zip(weights, features, strict=True) if pair[0])
        scores.append(term("CAST({} AS DOUBLE PRECISION)", total([literal(bias), check, *parts])))
    label, chances = (_of_two if len(scores) == 1 else _of_many)(model, scores)
    names = [f"p_{cell_text(name)}" for name in model.classes]
    echoed = [
        (f"echo:{n}" if n in ("label", *names) else n, column(n)) for n in dict.fromkeys(echo)
    ]
    return select([*echoed, ("label", label), *zip(names, chances, strict=True)], check)


def _exp(power: Term) -> Term:
    """PostgreSQL refuses a result that overflows or underflows."""
    return term("EXP(CASE WHEN {0} < -6e2 THEN -6e2 WHEN {0} > 6e2 THEN 6e2 ELSE {0} END)", power)


def _of_two(model: Model, scores: list[Term]) -> tuple[Term, list[Term]]:
    (score,), positive, decision = scores, model.discriminant.positive or 0, model.report.decision
    factors = np.array([1, -1] if positive else [-1, 1]) / model.discriminant.temperature
    chances = [term("1 / (1 + {})", _exp(term("({} * {})", score, f))) for f in factors.tolist()]
    test = (
        term("({} >= {})", chances[positive], decision.threshold)
        if decision
        else term("({} > 0)", score)
    )
    own, other = model.classes[positive], model.classes[1 - positive]
    return term("CASE WHEN {0} THEN {1} WHEN NOT {0} THEN {2} END", test, own, other), chances


def _of_many(model: Model, scores: list[Term]) -> tuple[Term, list[Term]]:
    tops = scores
    while len(tops) > 1:
        tops = [*tops[2:], term(_TEMPLATES["Max"], *tops[:2])]
    temperature = model.discriminant.temperature
    shares = [_exp(term("(({} - {}) / {})", score, tops[0], temperature)) for score in scores]
    whole, cases = total(shares), " ".join(["WHEN {} THEN {}"] * len(scores))
    label = term(
        f"CASE {{}} {cases} END",
        tops[0],
        *itertools.chain(*zip(scores, model.classes, strict=True)),
    )
    return label, [term("{} / {}", share, whole) for share in shares]


def _require_expressible(model: Model) -> None:
    encoder, reasons, text = model.encoder, [], ""
    if encoder.worded:
        first, text = encoder.worded[0], '"text": false, '
        reasons.append(f"the column {quote(first.name)} is read as {first.kind}")
    if encoder.basis and "radial" in encoder.basis.kinds:
        reasons.append("it has radial features")
    if reasons:
        basis = '["curves", "rules"]' if encoder.basis else '"linear"'
        job = f'"features": {{{text}"basis": {basis}}}'
        raise no_sql(" and ".join(reasons), f"Train it with {job}")
    if not encoder.columns:
        raise no_sql("its input is one wide sparse block", "Export it as JSON")
    if len(model.classes) > _MOST_CLASSES:
        raise no_sql(f"it has over {_MOST_CLASSES} classes", "Pick some in the job's classes")
    if np.count_nonzero(model.discriminant.weights) > _MOST_WEIGHTS:
        raise no_sql(f"it has over {_MOST_WEIGHTS:,} weights that are not 0", SHORTEN)
