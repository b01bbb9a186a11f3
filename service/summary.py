"""A model in a few lines of plain text, and the curl commands that people paste."""

import json
import shlex
from typing import Any

from halfspace.errors import counted

Document = dict[str, Any]

_SHOWN = 5


def _curl(keyed: bool) -> str:
    return 'curl -sS -H "Authorization: Bearer $HALFSPACE_API_KEY"' if keyed else "curl -sS"


def first_steps(url: str, keyed: bool, iris: str) -> str:
    job = r'"{\"dataset\":\"$DATASET\",\"label\":\"species\",\"name\":\"iris\"}"'
    rows = """'{"model":"iris","rows":[[5.1,3.5,1.4,0.2]]}'"""
    file, datasets, jobs, predict = map(
        shlex.quote, (f"file=@{iris}", f"{url}/datasets", f"{url}/jobs?wait=30", f"{url}/predict")
    )
    return (
        f"DATASET=$({_curl(keyed)} -F {file} {datasets} | cut -d'\"' -f4)\n"
        f"{_curl(keyed)} {jobs} -d {job}\n"
        f"{_curl(keyed)} {predict} -d {rows}"
    )


def train_command(url: str) -> str:
    """As it is typed in a checkout. It takes any key from the environment."""
    return f".venv/bin/halfspace train examples/iris.csv --label species --url {shlex.quote(url)}"


def predict_command(url: str, keyed: bool, ref: str, model: Document, example: Document) -> str:
    """With the cells of `example`; what it lacks is sent as missing."""
    ignored = {column["name"] for column in model["ignored"]}
    inputs = [column for column in model["inputs"] if column["name"] not in ignored]
    if any(column["type"] == "sparse" for column in inputs):
        row = {name: cell for name, cell in example.items() if name != model["label"]}
    else:
        row = {column["name"]: example.get(column["name"]) for column in inputs}
    body = json.dumps({"model": ref, "rows": [row]}, ensure_ascii=False, separators=(",", ":"))
    return f"{_curl(keyed)} {shlex.quote(url + '/predict')} -d {shlex.quote(body)}"


def features_phrase(model: Document) -> str:
    """Of a model, or of an entry in a leaderboard."""
    if (basis := model.get("basis", "linear")) == "linear":
        return f"at degree {model['degree']}"
    return f"on {', '.join(basis)}"


def summary(dataset: Document, job: Document, model: Document) -> str:
    training, validation = model["training"], model["validation"]
    promotion = job["promotion"]
    kept = f" stays: {promotion['reason']}" if promotion and not promotion["promoted"] else ""
    chosen = f", best of {len(job['leaderboard'])}" if "leaderboard" in job else ""
    lines = {
        "Model": model["id"],
        "Data": f"{training['rows']:,} rows, {counted(len(model['inputs']), 'input')}, "
        f"{len(model['classes'])} classes of {model['label']}",
        "Solver": f"{training['solver']} {features_phrase(model)}{chosen}",
        "Training": f"{training['stop']} after {counted(training['iterations'], 'iteration')}, "
        f"{counted(training['errors'], 'error')}",
        "Accuracy": validation
        and f"{validation['accuracy']:.1%} by {validation['method']} "
        f"(baseline {validation['baseline_accuracy']:.1%})",
        "Top inputs": ", ".join(
            f"{entry['name']} {entry['importance']:.0%}" for entry in model["importance"][:_SHOWN]
        ),
        "Top words": "; ".join(
            f"{name}: {', '.join(each['word'] for each in words[:3])}"
            for name, words in [*model.get("words", {}).items()][:_SHOWN]
        ),
        "Name": promotion and promotion["name"] + kept,
        "Ignored": ", ".join(f"{c['name']} ({c['reason']})" for c in model["ignored"]),
    }
    notes = [("Note", note) for note in dict.fromkeys(dataset["notes"] + model["notes"])]
    shown = [(title, text) for title, text in [*lines.items(), *notes] if text]
    return "\n".join(f"{title:<11}{_printable(text)}" for title, text in shown)


def _printable(text: str) -> str:
    """A column's name must not be able to drive the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
