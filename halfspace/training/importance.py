"""Rank inputs by the log loss that a model gains without them, on rows that it did not learn from.

A refit for each input would be too slow. So the input is replaced by its linear prediction from the
other inputs, which is what a refit would lean on, and the scores' temperature is fitted again.
Shuffling the input instead would credit two correlated columns whose large weights cancel.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import issparse

from halfspace.arrays import Floats, Indices, Matrix, shared_out
from halfspace.features.encoder import Encoder
from halfspace.model.discriminant import Discriminant
from halfspace.model.report import Importance
from halfspace.training import splits
from halfspace.training.examples import Examples
from halfspace.training.fitting import Trainer
from halfspace.training.weights import loss_weights
from solvers.problem import dense

MOST_SPLITS = 5
_MOST_ROWS, _FEWEST_ROWS = 4000, 100  # over all splits
_MOST_SCORES, _MOST_FEATURES = 200_000, 30_000_000  # worked out, over all inputs
_STEADY_ROWS, _CHEAP_RESCORED = 800, 16_000  # Fewer rows rank inputs by luck.
_MOST_PREDICTORS = 600
_SHARPNESSES = (1.25, 1.0, 0.8, 0.6, 0.4, 0.2, 0.07, 0.01)


class HeldOut(NamedTuple):
    """A sample of one split's rows, as plain features."""

    encoder: Encoder
    seen: Matrix  # training rows
    scored: Matrix  # with their wide features too
    y: Indices
    weights: Floats  # how many scored rows each stands for


def hold_out(trainer: Trainer, scored: Matrix, examples: Examples, count: int) -> HeldOut:
    """Sample the training and scored rows of one split, out of `count` that are used."""
    encoder, seen, plan = trainer.encoder, trainer.X, trainer.plan
    inputs, width = len(encoder.used), encoder.plain.width
    size = min(_MOST_ROWS, _MOST_SCORES // (inputs * len(plan.classes)))
    if encoder.derived:
        size = min(size, _MOST_FEATURES // (inputs * encoder.row_values))
    elif plan.basis:  # On a large table, it takes as long as scoring the training rows once.
        size = min(size, max(plan.rows // inputs, min(_STEADY_ROWS, _CHEAP_RESCORED // inputs)))
    y = examples.y
    rows, weights = splits.balanced_sample(y, max(size, _FEWEST_ROWS) // count)
    weights = weights if examples.weights is None else weights * examples.weights[rows]
    some = np.random.default_rng(0).integers(seen.shape[0], size=min(20 * width + 500, _MOST_ROWS))
    seen = seen[:, :width] if seen.shape[0] <= len(some) else seen[some][:, :width]
    return HeldOut(encoder, seen.copy(), scored[rows][:, : encoder.base_width], y[rows], weights)


def rank_inputs(
    names: Sequence[str], fits: Sequence[tuple[HeldOut, Discriminant]], class_weights: Floats | None
) -> list[Importance]:
    if len(names) == 1:
        return [Importance(names[0], 1.0)]
    total = 0.0
    losses = np.zeros((len(_SHARPNESSES), 1 + len(names)))
    for held, discriminant in fits:
        weights = loss_weights(held.y, class_weights, held.weights)
        scores = _scores_without(held, discriminant)
        logits = discriminant.logits(scores.reshape(-1, scores.shape[-1]))
        logits = logits.T.reshape(-1, len(scores), len(weights)).astype(np.float32)
        logits -= logits.max(axis=0)
        own = logits[held.y, :, np.arange(len(weights))].T
        for place, sharpness in enumerate(_SHARPNESSES):
            spread = np.log(np.exp(sharpness * logits).sum(axis=0))
            losses[place] += np.minimum(spread - sharpness * own, 35) @ weights
        total += weights.sum()
    best = np.nan_to_num(losses.min(axis=0)) / total
    lost = np.maximum(best[1:] - best[0], 0)
    shares = lost / (lost.sum() or 1)
    order = np.argsort(best[0] - best[1:], kind="stable")
    return [Importance(names[n], float(shares[n]), float(lost[n])) for n in order]


def _scores_without(held: HeldOut, discriminant: Discriminant) -> Floats:
    """[1 + inputs, rows, functions]: the scores with every input, and then without each."""
    encoder, plain, mean = held.encoder, held.scored, held.seen.mean(axis=0)
    (places, explained), weights = _explained(held, mean), discriminant.weights
    if (basis := discriminant.basis) or (encoder.derived and not issparse(plain)):
        read = np.array(basis.scaled.places) if basis else np.arange(encoder.plain.width)
        actual, guess = dense(plain[:, read]), np.tile(mean[read], (plain.shape[0], 1))
        guess[:, np.isin(read, places)] += explained[:, np.isin(places, read)]
        owners, found = encoder.plain.owners[read], []
        for owner in range(-1, len(encoder.used)):
            rows = np.where(owners == owner, guess, actual)
            found.append(
                basis.weigh(basis.scaled.of(rows), weights)
                if basis
                else encoder.expand(rows) @ weights.T
            )
        if encoder.wide.width:
            own = np.transpose(encoder.shared_out_wide(plain, weights), (2, 0, 1))
            lost = np.concatenate([0 * own[:1], own - own.mean(axis=1, keepdims=True)])
            return np.asarray(found + own.sum(axis=0) - lost + discriminant.bias)
        return np.array(found) + discriminant.bias
    X, shares = encoder.expand(plain), encoder.attribution
    scores, lost = discriminant.scores(X), shared_out(X, weights, shares)
    is_plain = encoder.width == len(mean)
    lost -= shared_out(mean[None], weights, shares) if is_plain else lost.mean(axis=0)
    lost -= shared_out(explained, weights[:, places], shares[places])
    return np.concatenate([scores[None], scores - lost.transpose(2, 0, 1)])


def _explained(held: HeldOut, mean: Floats) -> tuple[Indices, Floats]:
    """Some plain features, and how far from its mean the other inputs predict each to be."""
    plain = held.encoder.plain
    places = np.arange(plain.width)
    if len(places) > _MOST_PREDICTORS:  # Leave out the levels.
        places = places[plain.group_ends == 0]
    if len(places) > _MOST_PREDICTORS:  # And then the numbers too.
        places = places[:0]
    seen = dense(held.seen[:, places]) - mean[places]
    spread = np.sqrt(np.mean(seen**2, axis=0))
    places, seen, spread = places[spread > 1e-12], seen[:, spread > 1e-12], spread[spread > 1e-12]
    seen /= spread
    # The ridge matters only where the features are nearly as many as the rows.
    ridge = 1e-6 + (len(places) / len(seen)) ** 3
    precision = np.linalg.inv(seen.T @ seen / len(seen) + ridge * np.eye(len(places)))
    rows = (dense(held.scored[:, places]) - mean[places]) / spread
    pulls, owners = rows @ precision, plain.owners[places]
    residuals = pulls / precision.diagonal()
    for owner in np.flatnonzero(np.bincount(owners) > 1):
        own = np.flatnonzero(owners == owner)
        residuals[:, own] = np.linalg.solve(precision[np.ix_(own, own)], pulls[:, own].T).T
    return places, (rows - residuals) * spread
