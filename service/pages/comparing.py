"""How the entries of a leaderboard differ, and how two models do."""

from typing import Any, NamedTuple

from service.pages.formats import figure, percent
from store.encoding import Document

# Each with its format, and whether more is better.
_METRICS = {
    "accuracy": ("Accuracy", percent, True),
    "balanced_accuracy": ("Balanced accuracy", percent, True),
    "auc": ("AUC", figure, True),
    "average_precision": ("Average precision", figure, True),
    "log_loss": ("Log loss (less is better)", figure, False),
}


class Row(NamedTuple):
    title: str
    cells: list[str]
    best: int | None


def settings(leaderboard: list[Document]) -> list[str]:
    """For each entry, the options in which it differs from others of its solver."""
    found = []
    for entry in leaderboard:
        own = entry["solver"]
        alike = [each for each in leaderboard if each["solver"]["name"] == own["name"]]
        # A search is rougher with learnt features, which is not worth a word.
        same = [each for each in alike if each.get("basis") == entry.get("basis")]
        words = [
            f"{option} {_shown(value)}"
            for option, value in own.items()
            if any(
                each["solver"].get(option) != value for each in (same if option == "tol" else alike)
            )
        ]
        parts = [
            f"{each['share']:.0%} on {' and '.join(each['basis'])} with l2 {figure(each['l2'])}"
            for each in entry.get("blend") or ()
        ]
        found.append(f"a blend: {'; '.join(parts)}" if parts else ", ".join(words))
    return found


def metrics(*validations: Document | None) -> list[Row]:
    rows = []
    for name, (title, shown, is_gain) in _METRICS.items():
        values: list[Any] = [(each or {}).get(name) for each in validations]
        cells = [*map(shown, values)]
        differ = None not in values and len({*cells}) > 1
        best = values.index((max if is_gain else min)(values)) if differ else None
        rows += [Row(title, cells, best)] * any(each is not None for each in values)
    return rows


def inputs(*models: Document) -> list[tuple[str, list[float | None]]]:
    """Each input's importance in each model, or None where it is not used."""
    shares = [{each["name"]: each["importance"] for each in m["importance"]} for m in models]
    names = sorted(
        {n for own in shares for n in own}, key=lambda n: (-max(s.get(n, 0) for s in shares), n)
    )
    return [(name, [own.get(name) for own in shares]) for name in names]


def _shown(value: object) -> str:
    text = "default" if value is None else figure(value)
    return text if len(text) <= 40 else text[:39] + "…"
