"""The peers behind FastAPI, written to be quick: no thread pool, and one call a request."""

from typing import Any

import joblib
import numpy as np
import pandas as pd
from fastapi import FastAPI
from fastapi.responses import JSONResponse
from pydantic import BaseModel

app = FastAPI()
model, pipeline = joblib.load("model.joblib"), joblib.load("pipeline.joblib")
booster = joblib.load("booster.joblib")


class Arrays(BaseModel):
    rows: list[list[float]]


class Objects(BaseModel):
    rows: list[dict[str, Any]]


def reply(estimator: Any, X: Any) -> JSONResponse:
    probabilities = estimator.predict_proba(X)
    labels = estimator.classes_[probabilities.argmax(axis=1)]
    return JSONResponse({"labels": labels.tolist(), "probabilities": probabilities.tolist()})


@app.post("/numbers")
async def numbers(body: Arrays) -> JSONResponse:
    return reply(model, np.array(body.rows))


@app.post("/bent")
async def bent(body: Arrays) -> JSONResponse:
    """The bare booster, which is quicker than its scikit-learn wrapper."""
    chances = booster.predict(np.array(body.rows), num_threads=1)
    labels, both = (chances > 0.5).astype(int), np.column_stack([1 - chances, chances])
    return JSONResponse({"labels": labels.tolist(), "probabilities": both.tolist()})


@app.post("/mixed")
async def mixed(body: Objects) -> JSONResponse:
    return reply(pipeline, pd.DataFrame(body.rows))
