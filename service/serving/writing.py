"""Write a prediction as JSON or CSV. Given a spool, it holds one block at a time."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import IO, Any

import msgspec
import numpy as np
import orjson

from halfspace.arrays import Floats
from halfspace.model.model import Model
from halfspace.model.reasons import MOST_REASONS
from halfspace.tables.values.cells import cell_text
from halfspace.tables.writing import write_csv
from service.http.replies import JSON, Reply, csv_reply, json_reply
from service.http.spooling import Spool
from service.serving.answers import InputRows, answer, answer_blocks
from store.encoding import Document, to_json

_HEADER_BYTES = 3000


def small_json(model: Model, rows: InputRows, options: Document) -> Reply:
    fields: Document = {"model": model.id, "classes": model.classes}
    fields |= _for_json(model, answer(model, rows, options))
    if rows.echo:
        fields["echo"] = {name: [*cells] for name, cells in rows.echo.items()}
    fields["notes"] = rows.notes
    return json_reply(fields)


def large_json(model: Model, rows: InputRows, options: Document, spool: Spool) -> Reply:
    """Each field lists all the rows, so each waits in a file of its own."""
    lists = defaultdict[str, IO[bytes]](spool.side_file)
    for block in answer_blocks(model, rows, options):
        for name, values in _for_json(model, block).items():
            spool.write(b"," * (name in lists) + to_json(values)[1:-1], lists[name])
    spool.write(to_json({"model": model.id, "classes": model.classes})[:-1])
    for name, file in lists.items():
        spool.write(b",%b:[" % to_json(name))
        spool.move(file)
        spool.write(b"]")
    for place, (name, cells) in enumerate((rows.echo or {}).items()):
        spool.write((b"," if place else b',"echo":{') + to_json(name) + b":[")
        for number, some in enumerate(iter(partial(_take, iter(cells), 10_000), [])):
            spool.write(b"," * bool(number) + to_json(some)[1:-1])
        spool.write(b"]")
    spool.write(b"}" * bool(rows.echo) + b',"notes":%b}\n' % to_json(rows.notes))
    return Reply(200, [JSON], spool.finish())


def _take(cells: Iterator[Any], count: int) -> list[Any]:
    return [*islice(cells, count)]


def _for_json(model: Model, fields: Document) -> Document:
    fields["labels"] = model.labels(fields["labels"])
    if "top_classes" in fields:
        fields["top_classes"] = model.labels(fields["top_classes"])
    for name in fields.keys() & {"reasons", "words"}:
        fields[name] = orjson.Fragment(msgspec.json.encode(fields[name].tolist()))
    if "contributions" in fields:
        fields["contributions"] = _named(model, fields["contributions"])
    return fields


def _named(model: Model, contributions: Floats) -> orjson.Fragment:
    """By filling in a template, which is many times quicker than a dict for each row."""
    columns = b",".join(to_json(name).replace(b"%", b"%%") + b":%b" for name in model.encoder.used)
    bases = map(to_json, model.discriminant.bias.tolist())
    row = b"[%b]" % b",".join(b'{"base":%b,"columns":{%b}}' % (base, columns) for base in bases)
    numbers = to_json(contributions.ravel())[1:-1].split(b",") if contributions.size else []
    return orjson.Fragment(b"[%b]" % (b",".join([row] * len(contributions)) % (*numbers,)))


def as_csv(model: Model, rows: InputRows, options: Document, spool: Spool | None) -> Reply:
    pieces = _csv_blocks(model, rows, options)
    reply = csv_reply(spool.finish(pieces) if spool else b"".join(pieces))
    notes = rows.notes
    while len(header := json.dumps(notes)) > _HEADER_BYTES:  # Escaped to ASCII, on one line.
        notes = [*notes[:-2], "There are more notes; ask for JSON to see them all."]
    reply.headers.extend((("X-Halfspace-Model", model.id), ("X-Halfspace-Notes", header)))
    return reply


def _csv_blocks(model: Model, rows: InputRows, options: Document) -> Iterable[bytes]:
    echo = {name: iter(cells) for name, cells in (rows.echo or {}).items()}
    for number, block in enumerate(answer_blocks(model, rows, options)):
        ours, count = _csv_columns(model, block), len(block["labels"])
        echoed = {f"echo:{n}" if n in ours else n: _take(cells, count) for n, cells in echo.items()}
        yield write_csv(echoed | ours, header=not number)


def _csv_columns(model: Model, fields: Document) -> dict[str, Any]:
    classes = [cell_text(name) for name in model.classes]
    functions = [f"_{name}" for name in classes] if len(classes) > 2 else [""]
    ours: dict[str, Any] = {"label": model.labels(fields["labels"])}
    if "probabilities" in fields:
        ours |= {f"p_{name}": fields["probabilities"][:, c] for c, name in enumerate(classes)}
    for rank, chosen in enumerate(fields["top_classes"].T if "top_classes" in fields else ()):
        ours[f"top{rank + 1}"] = model.labels(chosen)
        ours[f"top{rank + 1}_p"] = fields["top_probabilities"][:, rank]
    if "scores" in fields:
        ours |= {f"score{name}": fields["scores"][:, f] for f, name in enumerate(functions)}
    if "distances" in fields:
        ours["distance"] = fields["distances"]
    if "contributions" in fields:
        for f, name in enumerate(functions):
            ours[f"base{name}"] = np.full(len(ours["label"]), model.discriminant.bias[f])
            for i, column in enumerate(model.encoder.used):
                ours[f"contribution{name}:{column}"] = fields["contributions"][:, f, i]
    for rank in range(MOST_REASONS if "reasons" in fields else 0):
        reasons = [row[rank] if rank < len(row) else None for row in fields["reasons"]]
        ours[f"reason{rank + 1}"] = [each and each.column for each in reasons]
        ours[f"reason{rank + 1}_value"] = [each and each.value for each in reasons]
        parts = np.array([each and each.contribution for each in reasons], float)
        ours[f"reason{rank + 1}_contribution"] = parts
    if "words" in fields:
        ours["words"] = ["; ".join(each.word for each in row) for row in fields["words"]]
    return ours
