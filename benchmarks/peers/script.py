"""What an engineer would write: read a CSV, fit with defaults, predict the first row."""

import sys

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

table = pd.read_csv(sys.argv[1])
y = table.pop("y")
model = make_pipeline(StandardScaler(), LogisticRegression()).fit(table, y)
print(model.predict_proba(table[:1])[0, 1])
