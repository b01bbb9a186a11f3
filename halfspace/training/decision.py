"""Settle a job's decision: the threshold that gives what it asks for, on validation's rows."""

import math

import numpy as np
from msgspec import structs

from halfspace.arrays import Floats, weight_scale
from halfspace.errors import HalfspaceError
from halfspace.model.report import Costs, Decision, DecisionSpec
from halfspace.training.metrics import Predictions, Ranking
from halfspace.training.task import Task

_STANDARD_ERRORS = 2.5
_FEWEST_FLAGGED = 10  # for their precision to mean something
_NEAR = 0.2  # of the share that was asked for


def settle(asked: DecisionSpec, task: Task, answers: Predictions | None) -> Decision:
    """The decision, without its figures. Only a threshold or costs can do without `answers`."""
    plan, weights = task.plan, task.class_weights
    assert plan.positive is not None
    tilt = 1.0 if weights is None else float(weights[plan.positive] / weights[1 - plan.positive])
    if asked.threshold is not None:
        threshold = asked.threshold
    elif answers:
        ranking = Ranking.of(answers, plan.positive)
        threshold = _threshold(asked, ranking, weight_scale(answers.weights), tilt)
    elif asked.costs:
        threshold = _bayes(asked.costs, tilt)
    else:
        detail = "Validation failed, so there are no rows to settle the decision on."
        raise HalfspaceError("invalid_validation", detail)
    return Decision(plan.classes[plan.positive], threshold, structs.replace(asked, label=None))


def shortfall(decision: Decision) -> list[str]:
    """A note, where no threshold gives what was asked for."""
    asked, flagged, precision = decision.asked, decision.flagged or 0, decision.precision or 0
    if asked.flag and abs(flagged - asked.flag) > _NEAR * asked.flag:
        return [
            f"No threshold flags {asked.flag:.1%} of the rows, since too many share a probability "
            f"or too few were scored. The decision flags {flagged:.1%}."
        ]
    if asked.precision and precision < asked.precision:
        return [
            f"No threshold reaches a precision of {asked.precision:.1%}. The decision has the best "
            f"that was seen, {precision:.1%}."
        ]
    return []


def share_of_rows(decision: Decision, answers: Predictions, positive: int) -> list[str]:
    """A note, where the rows' weights make `flag` far from a share of rows."""
    asked, share = decision.asked.flag, float(np.mean(answers.predicted == positive))
    if not asked or abs(share - asked) <= _NEAR * asked:
        return []
    return [f"decision.flag is a share of the weight. It is {share:.1%} of the rows."]


def _threshold(asked: DecisionSpec, ranking: Ranking, scale: float, tilt: float) -> float:
    # Halfway between neighbours, so that a slightly different model splits no tied rows.
    values = np.unique(ranking.all.values)
    cuts = np.concatenate([[0.0], (values + np.append(values[1:], 1.0)) / 2])
    rows, hits = ranking.flagged(cuts)
    if asked.flag:
        return float(cuts[np.abs(rows / ranking.all.total - asked.flag).argmin()])
    if asked.recall:
        return float(cuts[hits >= asked.recall * ranking.wanted.total * (1 - 1e-12)][-1])
    if asked.costs:
        return _cheapest(asked.costs, ranking, cuts, scale, _bayes(asked.costs, tilt))
    enough = rows >= min(_FEWEST_FLAGGED * scale, rows[0])
    precisions = hits[enough] / rows[enough]
    return float(cuts[np.minimum(precisions, asked.precision or 0).argmax()])


def _cheapest(costs: Costs, ranking: Ranking, cuts: Floats, scale: float, bayes: float) -> float:
    """The Bayes threshold, unless the cheapest one on these rows is significantly cheaper."""
    both = np.array([bayes, cuts[_costs(costs, ranking, cuts).argmin()]])
    rows, hits = (abs(each[0] - each[1]) for each in ranking.flagged(both))
    variance = hits * costs.false_negative**2 + max(rows - hits, 0) * costs.false_positive**2
    saved = -np.diff(_costs(costs, ranking, both))[0]
    return float(both[1] if saved > _STANDARD_ERRORS * math.sqrt(scale * variance) else bayes)


def _bayes(costs: Costs, tilt: float) -> float:
    """The threshold of least expected cost, where class weights multiplied the odds by `tilt`."""
    return tilt * costs.false_positive / (tilt * costs.false_positive + costs.false_negative)


def _costs(costs: Costs, ranking: Ranking, thresholds: Floats) -> Floats:
    rows, hits = ranking.flagged(thresholds)
    missed = ranking.wanted.total - hits
    return costs.false_positive * (rows - hits) + costs.false_negative * missed
