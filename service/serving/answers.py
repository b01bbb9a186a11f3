"""Working out a prediction in blocks of rows, and writing it as JSON or CSV."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from halfspace.features.encoder import Encoded
from halfspace.model.model import Model
from halfspace.tables.values.cells import cell_text
from halfspace.tables.writing import write_csv
from service.http.problems import ApiError
from service.http.replies import Reply, csv_reply, json_reply
from service.settings import Settings
from store.encoding import Document

_MOST_NOTES = 20
_HEADER_BYTES = 3000


@dataclass(slots=True)
class InputRows:
    """Rows to score, in whatever form they came."""

    count: int
    blocks: Iterable[Encoded]
    """Lazy, so that too many rows are refused before any is encoded."""
    at_once: bool = True
    notes: Sequence[str] = ()
    echo: dict[str, list[Any]] | None = None


def answer(model: Model, rows: InputRows, options: Document, settings: Settings) -> Document:
    """The fields of a prediction, as arrays."""
    include = options.get("include", ())
    per_row = len(model.classes) + rows.at_once * model.encoder.row_values
    if basis := model.discriminant.basis:  # Its features are never held, but they take time.
        per_row += rows.at_once * basis.width // 100
    if "contributions" in include:  # Each is named, so it counts as several.
        per_row += 8 * len(model.discriminant.bias) * len(model.encoder.inputs)
    if (values := rows.count * per_row) > settings.max_predict_values:
        raise ApiError(
            413,
            "answer_too_large",
            f"These rows need {values:,} values worked out, over the limit of "
            f"{settings.max_predict_values:,} (HALFSPACE_MAX_PREDICT_VALUES). Send fewer rows.",
        )
    notes, blocks, explained, start = [*rows.notes], [], [], 0
    for encoded in rows.blocks:
        notes += encoded.notes
        blocks.append(model.scores(encoded.X, start))
        start += len(blocks[-1])
        if "contributions" in include:
            explained.append(model.contributions(encoded.X))
    scores = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
    fields: Document = {
        "model": model.id,
        "classes": model.classes,
        "labels": model.choose(scores, options.get("threshold")),
        "probabilities": model.discriminant.probabilities(scores),
    }
    if "scores" in include:
        fields["scores"] = scores
    if "distances" in include:
        fields["distances"] = model.published.distances(scores)
    if explained:
        fields["contributions"] = np.concatenate(explained)
    if rows.echo:
        fields["echo"] = rows.echo
    fields["notes"] = notes and [*dict.fromkeys(notes)][:_MOST_NOTES]
    return fields


def as_json(model: Model, fields: Document) -> Reply:
    fields["labels"] = model.labels(fields["labels"])
    if "contributions" in fields:
        names, bases = model.encoder.used, model.discriminant.bias.tolist()
        fields["contributions"] = [
            [
                {"base": base, "columns": dict(zip(names, parts, strict=True))}
                for base, parts in zip(bases, row, strict=True)
            ]
            for row in fields["contributions"].tolist()
        ]
    return json_reply(fields)


def as_csv(model: Model, fields: Document) -> Reply:
    classes = [cell_text(name) for name in model.classes]
    functions = [f"_{name}" for name in classes] if len(classes) > 2 else [""]
    ours: dict[str, Any] = {"label": model.labels(fields["labels"])}
    ours |= {f"p_{name}": fields["probabilities"][:, c] for c, name in enumerate(classes)}
    if "scores" in fields:
        ours |= {f"score{name}": fields["scores"][:, f] for f, name in enumerate(functions)}
    if "distances" in fields:
        ours["distance"] = fields["distances"]
    if "contributions" in fields:
        for f, name in enumerate(functions):
            ours[f"base{name}"] = np.full(len(ours["label"]), model.discriminant.bias[f])
            for i, column in enumerate(model.encoder.used):
                ours[f"contribution{name}:{column}"] = fields["contributions"][:, f, i]
    echoed = {f"echo:{n}" if n in ours else n: v for n, v in fields.get("echo", {}).items()}
    reply = csv_reply(write_csv(echoed | ours))
    notes = fields["notes"]
    while len(header := json.dumps(notes)) > _HEADER_BYTES:  # Escaped to ASCII, on one line.
        notes = [*notes[:-2], "There are more notes; ask for JSON to see them all."]
    reply.headers.extend((("X-Halfspace-Model", model.id), ("X-Halfspace-Notes", header)))
    return reply
