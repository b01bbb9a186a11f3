"""A quick look at whether a linear model's mistakes have any pattern, before a long search."""

from dataclasses import replace

import numpy as np

from halfspace.features.learnt.rules import Rules
from halfspace.model.discriminant import softmax
from halfspace.training import splits
from halfspace.training.candidates import LADDER
from halfspace.training.design import Design
from halfspace.training.schemes import date_to_check
from halfspace.training.validation import Trial, Validator
from solvers.problem import Problem

_ROWS, _RULES = 30_000, 70
_STANDARD_ERRORS = 2.5


def leaves_structure(validator: Validator, trial: Trial) -> bool:
    """Rules are drawn from two thirds of a sample of scored rows, and tested on the others."""
    task, tick = validator.task, validator.progress.update
    places, weights = splits.balanced_sample(trial.y, _ROWS)
    y, classes = trial.y[places], len(task.plan.classes)
    examples = replace(task.second or task.training, rows=validator.rows[places], y=y, weights=None)
    # The classes' shares in the sample move the log odds.
    shift = np.log(np.bincount(y, weights, classes).clip(1) / np.bincount(y, None, classes).clip(1))
    logits = trial.calibration.apply(trial.logits[places]) - shift
    if task.class_weights is not None:
        logits -= np.log(task.class_weights)
    encoder = task.training.take(splits.sample(task.training.y, _ROWS, 0)).fit_encoder(
        task.plan.with_basis(LADDER[1])
    )
    if not encoder.plain.width:
        return False
    X, seen = examples.encode(encoder).X, np.random.default_rng(0).random(len(y)) < 2 / 3
    problem = Problem(X[seen], y[seen], classes)
    design = Design(encoder, problem, None, task.spec.seed, True, tick, date_to_check(task))
    scores = np.diff(logits[seen]) if classes == 2 else logits[seen]
    if (learnt := Rules.propose(design.lesson(0, additive=True), _RULES, scores)) is None:
        return False
    holds = learnt.block.transform(design.read(X)).astype(np.float32)
    holds -= holds.mean(axis=0)
    residuals = np.eye(classes)[y] - softmax(logits)
    residuals = (residuals - residuals.mean(axis=0)).astype(np.float32)
    steps = holds[seen].T @ residuals[seen] / ((holds[seen] ** 2).sum(axis=0) + 1)[:, None]
    gains = np.vecdot(holds[~seen] @ steps, residuals[~seen])
    return bool(gains.mean() * np.sqrt(len(gains)) > _STANDARD_ERRORS * gains.std())
