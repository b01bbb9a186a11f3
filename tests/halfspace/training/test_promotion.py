import numpy as np
import polars as pl
import pytest

import halfspace
from halfspace.schemas import parse
from halfspace.training.promotion import judge
from halfspace.training.spec import JobSpec
from tests.halfspace.support import stored, trained
from tests.halfspace.training.test_honesty import ordinary
from tests.halfspace.training.test_reports import rare


def verdict(guard, model, present, second=None):
    spec = parse(JobSpec, {"dataset": "-", "name": "live", "promote_if": guard})
    return judge(
        spec, model, present, None if second is None else stored(second.write_csv().encode())
    )


@pytest.fixture(scope="module")
def held():
    return rare(1, 8000)


def validated(table, held, **fields):
    return halfspace.train(
        table, label="y", validation={"dataset": held}, **{"solver": "logistic"} | fields
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_model_of_shuffled_labels_stays_out_though_its_accuracy_is_the_same(held, seed):
    present = validated(rare(0, 8000), held)
    random = validated(rare(0, 8000).with_columns(pl.col("y").shuffle(seed)), held)
    assert verdict({"max_drop": 0, "metric": "accuracy"}, random, present, held)[0]
    promoted, reason = verdict({"max_drop": 0}, random, present, held)
    assert (promoted, "chance" in reason or "log_loss" in reason) == (False, True)


def test_a_model_that_ranks_but_is_clearly_worse_in_log_loss_stays_out(held):
    present = validated(rare(0, 8000), held)
    blunt = validated(rare(0, 8000), held, solver={"name": "logistic", "l2": 1e5})
    promoted, reason = verdict({"max_drop": 0}, blunt, present, held)
    assert (promoted, "log_loss is clearly worse" in reason) == (False, True)
    assert verdict({"max_drop": 0}, present, blunt, held)[0]


def test_without_a_dataset_each_model_stands_by_its_own_validation():
    table = ordinary(np.random.default_rng(0), 3000)
    sharp, blunt = (
        halfspace.train(table, label="y", solver={"name": "logistic", "l2": l2}) for l2 in (1, 1e5)
    )
    assert [verdict({"min": 0.5}, new, sharp)[0] for new in (sharp, blunt)] == [True, False]


@pytest.mark.parametrize("metric", [None, "accuracy", "auc", "log_loss", "average_precision"])
@pytest.mark.parametrize("solver", ["auto", "svm", ["svm", "logistic", "least_squares"]], ids=str)
def test_an_identical_retrain_never_loses_to_itself(metric, solver):
    table, held = (ordinary(np.random.default_rng(seed), 200) for seed in (0, 1))
    model = validated(table, held, solver=solver)
    assert verdict({"max_drop": 0, "metric": metric}, model, model, held)[0]


PRESENT = "k,n,c,d,y / 1,$1,u,13/01/2020,a / 1,$2,v,14/01/2020,a / 1,$8,u,15/01/2020,b"


@pytest.mark.parametrize(
    ("table", "phrase"),
    [
        (PRESENT.replace("1,$2", "2,$2"), "needs the column 'k'"),
        (PRESENT.replace("$", ""), "'$'"),
        (PRESENT.replace("u", "1").replace("v", "2"), "only numbers in 'c'"),
        (
            PRESENT.replace("13/01", "01/13").replace("14/01", "01/14").replace("15/01", "01/15"),
            "dmy",
        ),
        (PRESENT.replace("k,", "").replace("1,$", "$"), "array rows"),
        (PRESENT.replace("k,n", "n,k").replace("$", "x"), "another order"),
        (PRESENT + " / 1,$9,v,16/01/2020,c", "threshold"),
    ],
)
def test_a_name_stays_where_the_new_model_would_refuse_what_the_present_one_takes(table, phrase):
    promoted, reason = verdict(None, trained(table), trained(PRESENT))
    assert (promoted, phrase in reason, "PUT" in reason) == (False, True, True)
    assert verdict(None, trained(PRESENT.replace("$", "w")), trained(PRESENT))[0]
