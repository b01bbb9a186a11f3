"""The convergence, weights and confusion plots."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from service.plots.canvas import INK, Subject, colours, unavailable
from service.plots.captions import caption, captions
from store.encoding import Document
from store.store import Store

_MOST_FEATURES = 25
_MOST_NAMED_CLASSES = 40
_MOST_BARRED_CLASSES = 3


def convergence(figure: Figure, subject: Subject) -> None:
    runs = [(_run_name(subject.record.document), subject.history())]
    runs += [_other_run(subject.store, ref) for ref in subject.options["compare"]]
    upper, lower = figure.subplots(2, sharex=True)
    for (name, history), colour in zip(runs, colours(len(runs)), strict=True):
        dots = "o" if len(history["iteration"]) <= 40 else ""
        for axes, series in ((upper, "criterion"), (lower, "errors")):
            values = np.array(history[series], dtype=float)
            axes.plot(
                history["iteration"], values, color=colour, marker=dots, ms=3, lw=1.3, label=name
            )
    criteria = np.concatenate([np.array(history["criterion"], dtype=float) for _, history in runs])
    positive = criteria[np.isfinite(criteria) & (criteria > 0)]
    if positive.size and positive.max() > 50 * positive.min():
        upper.set_yscale("symlog", linthresh=max(positive.min(), positive.max() * 1e-9))
        upper.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        upper.yaxis.set_minor_formatter(NullFormatter())
    for axes in (upper, lower):
        axes.set_ylim(bottom=0)
        axes.grid(alpha=0.25)
    lower.xaxis.set_major_locator(MaxNLocator(integer=True))
    lower.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.suptitle("Convergence")
    upper.set(ylabel="criterion")
    lower.set(xlabel="iteration", ylabel="training errors")
    upper.legend()


def _run_name(document: Document) -> str:
    training = document["training"] or {"solver": "job", "stop": document["status"]}
    return caption(f"{training['solver']} ({document['id'][:10]}): {training['stop']}", 60)


def _other_run(store: Store, ref: str) -> tuple[str, Document]:
    if ref.startswith("job_") and not store.names.target(ref):
        document, history = store.jobs.get(ref), store.jobs.history(ref)
    else:
        record = store.model(ref)
        document, history = record.document, store.models.read_json(record, "history")
    if not history:
        raise unavailable(f"compare: {ref} has no history.")
    return _run_name(document), history


def weights(figure: Figure, subject: Subject) -> None:
    """In the data's own units, sizes could not be compared."""
    values = subject.model.discriminant.weights
    features = subject.model.encoder.feature_names
    shown = np.argsort(-np.abs(values).max(axis=0), kind="stable")[:_MOST_FEATURES]
    axes, names = figure.subplots(), subject.class_names
    if len(values) > _MOST_BARRED_CLASSES:
        reach = float(np.abs(values).max()) or 1
        image = axes.imshow(
            values[:, shown].T, cmap="RdBu_r", vmin=-reach, vmax=reach, aspect="auto"
        )
        figure.colorbar(image, ax=axes)
        _name_classes(axes, names, both=False)
    else:
        _bars(axes, values[:, shown], names, subject.model.discriminant.positive)
    axes.set_yticks(range(len(shown)), captions(features[int(i)] for i in shown))
    which = "Weights"
    if len(shown) < len(features):
        which = f"The {len(shown)} largest of {len(features):,} weights"
    figure.suptitle(f"{which}, on the scaled features")


def _bars(axes: Axes, values: np.ndarray, names: list[str], positive: int | None) -> None:
    places, palette = np.arange(values.shape[1]), colours(len(names))
    if positive is not None:
        sides = [palette[positive if value > 0 else 1 - positive] for value in values[0]]
        axes.barh(places, values[0], color=sides)
        axes.set_xlabel(f"← {names[1 - positive]}  |  {names[positive]} →")
    else:
        height = 0.8 / len(values)
        for c, row in enumerate(values):
            axes.barh(
                places - 0.4 + height * (c + 0.5), row, height, color=palette[c], label=names[c]
            )
        axes.legend()
    axes.axvline(0, color=INK, lw=0.8)
    axes.invert_yaxis()


def confusion(figure: Figure, subject: Subject) -> None:
    validation = subject.validation("confusion matrix")
    counts = np.array(validation["confusion"])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes = figure.subplots()
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    figure.colorbar(image, ax=axes, label="share of the true class")
    if len(counts) <= 12:
        for (row, column), count in np.ndenumerate(counts):
            ink = "white" if shares[row, column] > 0.6 else INK
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=ink)
    _name_classes(axes, subject.class_names, both=True)
    figure.suptitle(f"Confusion by {validation['method']}: {validation['accuracy']:.1%} right")
    axes.set(xlabel="predicted", ylabel="true")


def _name_classes(axes: Axes, names: list[str], both: bool) -> None:
    if len(names) > _MOST_NAMED_CLASSES:
        return
    crowded = len(names) * max(map(len, names)) > 45 and max(map(len, names)) > 2
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axes.set_xticks(range(len(names)), names, **slant)  # type: ignore[arg-type]
    if both:
        axes.set_yticks(range(len(names)), names)
