"""Scoring a model on later rows, and telling drift from chance."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import halfspace
from halfspace.model import evaluation
from tests.halfspace.support import parquet, read, refused, uploaded
from tests.tables import messages


def month(rows, seed):
    """Numbers that are skewed, tied and holed, rare and many levels, dates that move on, a text."""
    rng = np.random.default_rng(seed)
    price, tickets = rng.lognormal(3, 1, rows).round(1), rng.poisson(0.3, rows)
    plan = rng.choice(["free", "pro", "team"], rows, p=[0.7, 0.295, 0.005])
    odds = np.log(price) - 4 + tickets - (plan == "pro")
    return pl.DataFrame(
        {
            "price": price,
            "tickets": tickets,
            "age": pl.Series(np.where(rng.random(rows) < 0.03, np.nan, rng.normal(40, 9, rows))),
            "plan": plan,
            "town": "t" + pl.Series(rng.zipf(1.3, rows) % 5000).cast(pl.String),
            "seen": (19_000 + 30 * seed + rng.integers(30, size=rows)).astype("datetime64[D]"),
            "y": np.where(odds > rng.logistic(size=rows), "yes", "no"),
        }
    ).fill_nan(None)


@pytest.fixture(scope="module")
def model():
    features = {"basis": ["curves", "rules"], "categorical": ["town"]}
    held = {"holdout": 0.2, "time": False}
    return halfspace.train(month(3000, 0), label="y", features=features, validation=held)


def drifted(model, frame):
    return [each.name for each in model.evaluate(frame).drift.columns if each.drifted]


def test_steady_rows_raise_no_alarm_however_few_or_many(model):
    for seed, rows in enumerate([1, 5, 20, 50, *[200] * 20, 2000, 100_000], 1):
        assert drifted(model, month(rows, seed)) == []


@pytest.mark.parametrize("solver", ["auto", "logistic"])
def test_nor_does_the_score_of_a_model_that_fits_its_training_rows(solver):
    def noisy(seed):
        frame, flips = pl.DataFrame(messages(1500, seed)), np.random.default_rng(seed).random(1500)
        return frame.with_columns(y=(pl.col("y") == "billing") ^ pl.Series(flips < 0.2))

    model = halfspace.train(noisy(0), label="y", solver=solver, validation={"holdout": 0.3})
    found = model.evaluate(noisy(1)).drift
    assert not (found.score.drifted or found.columns[0].drifted)
    assert drifted(model, noisy(1).with_columns(pl.col("message").str.head(20))) == ["message"]


@pytest.mark.parametrize(
    ("name", "change", "share"),
    [
        ("price", pl.col("price") * 100, "out_of_range"),
        ("price", pl.col("price") * 3, None),
        ("tickets", pl.col("tickets") + 1, None),
        ("age", pl.lit(None, pl.Float64), "missing"),
        ("seen", pl.lit(None, pl.Date), "missing"),
        ("plan", pl.col("plan").replace("free", "starter"), "unseen"),
    ],
)
@pytest.mark.parametrize("rows", [200, 5000])
def test_the_shifted_column_is_named_and_no_other(model, name, change, share, rows):
    first, *others = model.evaluate(month(rows, 1).with_columns(change.alias(name))).drift.columns
    assert (first.name, first.drifted, any(each.drifted for each in others)) == (name, True, False)
    assert not share or getattr(first, share) > 0.5 > 10 * getattr(first.training, share)


def test_the_index_is_the_textbooks():
    train = pl.DataFrame({"plan": ["a"] * 5000 + ["b"] * 5000, "y": [0, 1] * 5000})
    model = halfspace.train(train, label="y", validation=None)
    (column,) = model.evaluate(train[:6250]).drift.columns
    assert column.psi == pytest.approx(0.3 * np.log(0.8 / 0.5) - 0.3 * np.log(0.2 / 0.5), rel=1e-3)


def test_the_score_drifts_when_rows_are_riskier(model):
    steady = month(5000, 1)
    assert not model.evaluate(steady).drift.score.drifted
    assert model.evaluate(steady.with_columns(pl.col("price") * 3)).drift.score.drifted


def test_it_gives_what_validation_does_on_the_same_rows():
    later = month(500, 1)
    model = halfspace.train(
        month(800, 0), label="y", solver="logistic", validation={"dataset": later}
    )
    found, validation = model.evaluate(later), model.report.validation
    for name in "rows", "confusion", "per_class", "baseline_accuracy", "auc", "average_precision":
        assert getattr(found, name) == getattr(validation, name)
    assert found.log_loss == pytest.approx(validation.log_loss)
    assert [each.precision for each in found.lift] == [each.precision for each in validation.lift]


def test_any_file_gives_the_same_and_rows_with_no_label_are_left_out(model):
    frame = month(300, 1)
    expected, unknown = model.evaluate(frame), month(9, 1).with_columns(y=pl.lit(None, pl.String))
    shouted = pl.concat([frame.with_columns(pl.col("y").str.to_uppercase()), unknown])
    for content in (
        frame.write_ndjson(),
        frame.write_csv(include_header=False),
        parquet(frame.select(frame.columns[::-1])),
        shouted.rename({"y": "Y"}).write_csv(null_value="NA").replace(",NA,", ",,"),
    ):
        with uploaded(content) as path:
            found = model.evaluate(path)
        assert (found.confusion, found.auc) == (expected.confusion, pytest.approx(expected.auc))
    assert "Left out 9 rows with no label." in found.notes


def test_libsvm_data_has_only_its_score_watched():
    content = " / ".join(f"{n % 2} {1 + n % 2}:1 3:{n}" for n in range(40))
    with uploaded(content) as path:
        found = halfspace.train(read(content)).evaluate(path)
    assert (found.accuracy, found.drift.columns, found.drift.score.drifted) == (1, [], False)


def test_labels_that_the_model_cannot_have(model):
    frame = month(50, 1)
    with refused("missing_column", "label 'y'"):
        model.evaluate(frame.drop("y"))
    with refused("unknown_class", "'maybe' in 50 rows"):
        model.evaluate(frame.with_columns(y=pl.lit("maybe")))
    with refused("unknown_class", "is empty"):
        model.evaluate(frame.with_columns(y=pl.lit("")))
    three = pl.DataFrame({"x": range(0, 90, 3), "y": [*"abc"] * 10})
    found = halfspace.train(three, label="y", classes=["a", "b"]).evaluate(three)
    assert found.rows == 20 and "Left out 10 rows of other classes." in found.notes


def test_very_many_rows_are_counted_whole_and_ranked_by_a_sample(model, monkeypatch):
    exact = model.evaluate(frame := month(30_000, 1))
    monkeypatch.setattr(evaluation, "_MOST_SCORES", 20_000)
    found = model.evaluate(frame)
    assert (found.confusion, found.log_loss) == (exact.confusion, pytest.approx(exact.log_loss))
    assert 0 < abs(found.auc - exact.auc) < 0.02 and "drawn at random" in " ".join(found.notes)
    assert found.log_loss_error == pytest.approx(exact.log_loss_error, rel=0.1)


def test_a_model_with_no_reference_is_still_evaluated(model):
    found = replace(model, reference=None).evaluate(month(100, 1))
    assert found.drift is None and found.auc > 0.6 and "Train it again" in found.notes[-1]


@pytest.mark.parametrize(
    "damage",
    [
        lambda reference: reference["columns"].pop(),
        lambda reference: reference["columns"][0].update(edges=[2, 1]),
        lambda reference: reference["columns"][0].update(counts=[]),
        lambda reference: reference["score"].update(counts=[[0] * 20]),
        lambda reference: reference["score"].update(levels=[*range(99)]),
        lambda reference: reference.update(commonest=2),
    ],
)
def test_a_damaged_reference_is_refused(model, damage, tmp_path):
    model.save(path := tmp_path / "model.json")
    assert halfspace.load(path).reference == model.reference
    damage((file := json.loads(path.read_text()))["reference"])
    path.write_text(json.dumps(file))
    with refused("bad_model"):
        halfspace.load(path)


def test_traffic_has_no_weights_and_raises_no_alarm_for_that():
    spent = month(3000, 0).with_columns(spend=pl.col("price") ** 1.5)
    options = {"solver": "logistic", "weight": "spend", "decision": {"flag": 0.3}}
    model = halfspace.train(spent, label="y", **options)
    assert any("is a share of the weight" in note for note in model.report.notes)
    for frame in (spent, month(3000, 1)):
        assert not drifted(model, frame) and not model.evaluate(frame).drift.score.drifted
    assert drifted(model, month(3000, 1).with_columns(pl.col("age") + 20)) == ["age"]


def test_time_moves_on_however_it_is_written_but_never_back():
    def stamped(seed):
        seconds = pl.col("seen").dt.epoch("s")
        day = pl.col("seen").dt.strftime("%Y%m%d").cast(int)
        return month(500, seed).with_columns(created_at=seconds, order_date=day, balance=seconds)

    model = halfspace.train(stamped(0), label="y", solver="logistic", validation=None)
    assert drifted(model, stamped(3)) == ["balance"]
    assert drifted(model, stamped(0).with_columns(seen=pl.date(1970, 1, 1))) == ["seen"]


def test_unknown_tags_and_another_script_are_unseen():
    uses = np.random.default_rng(0).choice(["sso;api", "api", "sso;chat", "chat;api;sso"], 400)
    frame = pl.DataFrame(messages(400, 0)).with_columns(uses=uses)
    model = halfspace.train(frame, label="y", solver="logistic", validation=None)
    cyrillic = {97 + n: 0x430 + n for n in range(26)}
    changes = {
        "uses": frame["uses"].str.replace("api", "ipa").str.replace("sso", "oss"),
        "message": pl.Series([text.lower().translate(cyrillic) for text in frame["message"]]),
    }
    for name, cells in changes.items():
        first, second, *_ = model.evaluate(frame.with_columns(cells.alias(name))).drift.columns
        assert (first.name, first.drifted, second.drifted) == (name, True, False)
        assert first.unseen > 0.9
