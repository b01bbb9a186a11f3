"""A model's report in plain sentences: how good it is, against what, and what to watch for."""

import math
from collections.abc import Iterator

from halfspace.errors import counted
from halfspace.tables.values.cells import cell_text
from service.pages.formats import percent, quoted, series
from store.encoding import Document

_FEW_ROWS = 100
_FEW_OF_A_CLASS = 20
_WEAK_RECALL = 0.5
_USEFUL_AUC = 0.6
_LEADING = 0.1  # of the importance


def how_good(model: Document, weighted: bool) -> list[str]:
    if not (validation := model["validation"]):
        return [
            "This model was not tested on rows that it had not learnt from, so there is no telling "
            "how well it will do on new ones."
        ]
    sentences = [*_on_accuracy(validation, weighted), *_on_classes(model, validation)]
    leading = [each["name"] for each in model["importance"][:3] if each["importance"] >= _LEADING]
    if leading and len(model["importance"]) > 1:
        sentences.append(f"It relies most on {series([*map(quoted, leading)])}.")
    return sentences


def to_watch(model: Document, weighted: bool) -> list[str]:
    if not (validation := model["validation"]):
        return list(model["notes"])
    found, classes = [], () if weighted else validation.get("per_class", {}).items()
    if (rows := _independent_rows(validation)) < _FEW_ROWS:
        found.append(
            f"The test rests on only {counted(round(rows), 'case')}, so its figures are rough."
        )
    elif rare := [name for name, own in classes if 0 < own["rows"] < _FEW_OF_A_CLASS]:
        which = series([*map(quoted, rare[:3]), *[f"{len(rare) - 3:,} more"] * (len(rare) > 3)])
        found.append(f"Few tested rows were {which}, so the figures for those are rough.")
    if model["positive"] is not None and not model.get("decision") and validation.get("thresholds"):
        recall = validation["per_class"][cell_text(model["positive"])]["recall"]
        if recall is not None and recall < _WEAK_RECALL and (validation["auc"] or 0) > _USEFUL_AUC:
            found.append(
                f"Its labels miss most {quoted(model['positive'])} rows. A lower threshold finds "
                "more of them, at the price of more false alarms."
            )
    return [*model["notes"], *found]


def _on_accuracy(validation: Document, weighted: bool) -> Iterator[str]:
    accuracy, rows = validation["accuracy"], round(sum(map(sum, validation["confusion"])))
    which = (
        "rows later than those it learnt from"
        if validation.get("time")
        else "rows that it had not seen"
    )
    if validation["method"] == "dataset":
        which = "rows of a separate dataset"
    low, high = _wilson(accuracy, _independent_rows(validation))
    count = "weighted" if weighted else f"{rows:,}"
    yield f"On {count} {which}, it was right {percent(accuracy)} of the time."
    yield f"On more rows like these, expect {percent(low)} to {percent(high)}."
    if (baseline := validation.get("baseline_accuracy")) is None:
        return
    against = f"Always giving the commonest answer would be right {percent(baseline)} of the time"
    if low > baseline:
        saved = percent(1 - (1 - accuracy) / (1 - baseline))
        yield f"{against}, so it makes {saved} fewer mistakes."
    else:
        how = "not clearly" if accuracy > baseline else "no"
        yield f"{against}, so its labels are {how} better."


def _on_classes(model: Document, validation: Document) -> Iterator[str]:
    scored = {k: v for k, v in validation.get("per_class", {}).items() if v["recall"] is not None}
    if model["positive"] is None:
        name = min(scored, key=lambda name: scored[name]["recall"], default=None)
        if name is not None and (recall := scored[name]["recall"]) < 1:
            yield f"Its weakest class is {quoted(name)}: it finds {percent(recall)} of those rows."
        return
    name = quoted(model["positive"])
    if (own := scored.get(cell_text(model["positive"]))) and own["precision"] is not None:
        yield (
            f"It finds {percent(own['recall'])} of the {name} rows, and when it says {name} it is "
            f"right {percent(own['precision'])} of the time."
        )
    if validation.get("auc") is not None:
        yield (
            f"Given a {name} row and one of the other class, it ranks the {name} row higher "
            f"{percent(validation['auc'])} of the time, where guessing would manage 50%."
        )


def _independent_rows(validation: Document) -> float:
    return float(validation.get("groups") or sum(map(sum, validation["confusion"])) or 1)


def _wilson(share: float, count: float) -> tuple[float, float]:
    """The 95% score interval of a proportion."""
    pull = 1.96**2 / count
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = ((share + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1))
    return max(0.0, round(low, 9)), min(1.0, round(high, 9))
