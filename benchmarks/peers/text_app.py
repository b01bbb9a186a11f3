"""The tf-idf pipeline behind FastAPI, written to be quick: no thread pool."""

import joblib
import numpy as np
from fastapi import FastAPI
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from tfidf import log_probabilities

app = FastAPI()
pipeline, temperature = joblib.load("tfidf.joblib")


class Texts(BaseModel):
    rows: list[str]


@app.post("/predict")
async def predict(body: Texts) -> JSONResponse:
    chances = np.exp(log_probabilities(pipeline.decision_function(body.rows), temperature))
    labels = pipeline.classes_[chances.argmax(axis=1)]
    return JSONResponse({"labels": labels.tolist(), "probabilities": chances.tolist()})
