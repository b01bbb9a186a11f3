"""Fit the models that the peers serve, in the folder given, from the CSV files in it."""

import json
import sys
from pathlib import Path

import joblib
import pandas as pd
from boosting import tuned_lightgbm
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

folder = Path(sys.argv[1])

# A bare estimator is the quickest thing that the peers can serve, so the scaling is folded in.
numbers = pd.read_csv(folder / "numbers.csv")
y = numbers.pop("y")
scaler = StandardScaler().fit(numbers.to_numpy())
model = LogisticRegression(tol=1e-9, max_iter=1000).fit(scaler.transform(numbers.to_numpy()), y)
model.coef_ /= scaler.scale_
model.intercept_ -= model.coef_ @ scaler.mean_
joblib.dump(model, folder / "model.joblib")
settings = {"name": "numbers", "implementation": "mlserver_sklearn.SKLearnModel"}
(folder / "model-settings.json").write_text(
    json.dumps(settings | {"parameters": {"uri": "model.joblib"}})
)

bent = pd.read_csv(folder / "bent.csv")
y = bent.pop("y")
joblib.dump(tuned_lightgbm(bent.to_numpy(), y).booster_, folder / "booster.joblib")

mixed = pd.read_csv(folder / "mixed.csv")
y = mixed.pop("y")
columns = make_column_transformer(
    (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector("^n")),
    (OneHotEncoder(handle_unknown="ignore", sparse_output=False), make_column_selector("^c")),
)
joblib.dump(
    make_pipeline(columns, LogisticRegression(tol=1e-9, max_iter=1000)).fit(mixed, y),
    folder / "pipeline.joblib",
)
