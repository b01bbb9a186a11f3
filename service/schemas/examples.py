"""A body for each operation that takes JSON. Each works on examples/iris.csv, given the ids."""

_DATASET, _MODEL = "ds_ID_OF_IRIS_CSV", "mdl_ID_OF_A_MODEL"
_FLOWER = [5.1, 3.5, 1.4, 0.2]
_TENSORS = {"inputs": [{"name": "rows", "shape": [1, 4], "datatype": "FP64", "data": _FLOWER}]}
_BY_HAND = {
    "format": "halfspace-model",
    "version": 1,
    "classes": ["other", "setosa"],
    "positive": "setosa",
    "encoder": {
        "label": "species",
        "inputs": [{"name": "petal_length", "type": "number"}],
        "columns": [
            {"name": "petal_length", "kind": "number", "fill": 3.8, "centre": 0, "scale": 1}
            | {"levels": [], "decimal": None, "unit": "", "order": None}
        ],
        "ignored": [],
        "degree": 1,
        "sparse": False,
        "indexes": None,
        "file_columns": ["petal_length", "species"],
    },
    "weights": [[-4]],
    "bias": [10],
    "temperature": 1,
    "training": {"solver": "logistic", "stop": "converged"},
    "validation": None,
    "importance": [],
    "notes": [],
}

BODIES = {
    "create_job": {"dataset": _DATASET, "label": "species", "name": "iris"},
    "predict_rows": {"model": "iris", "rows": [_FLOWER]},
    "evaluate_model": {"dataset": _DATASET},
    "move_name": {"model": _MODEL},
    "infer": _TENSORS,
    "infer_version": _TENSORS,
    "import_model": _BY_HAND,
}
