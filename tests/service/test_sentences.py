"""What a report says in words, against tables whose truth is known."""

import numpy as np
import polars as pl
import pytest

import halfspace
from halfspace.model.storage import dump_model
from service.pages import verdict
from service.pages.directions import directions
from service.pages.forms import row_fields

ROWS = 1500


def drawn(odds, rng):
    return np.where(odds > rng.logistic(size=ROWS), "yes", "no")


def said(frame, **fields):
    model = halfspace.train(pl.DataFrame(frame, nan_to_null=True), label="y", **fields)
    return {each.name: each.text for each in directions(model)}


@pytest.mark.parametrize(("positive", "way"), [("yes", "more"), ("no", "less")])
def test_a_trend_is_told_in_steps_of_the_columns_size_and_noise_is_not(positive, way):
    rng = np.random.default_rng(0)
    ratio, noise = rng.uniform(0.02, 0.08, ROWS), rng.normal(size=ROWS)
    plan = rng.choice(["free", "team", "pro"], ROWS)
    y = drawn(69.3 * (ratio - 0.05) + (plan == "pro") - 1.0 * (plan == "free"), rng)
    text = said(
        {"ratio": ratio, "noise": noise, "plan": plan, "y": y}, solver="logistic", positive=positive
    )
    assert text["ratio"].startswith(f"Higher values make “{positive}” {way} likely. Each 0.01 more")
    ratio = float(text["ratio"].split(" by ")[1].split()[0])
    assert ratio == pytest.approx(2 if way == "more" else 0.5, rel=0.1)
    assert f"likeliest with “{'pro' if way == 'more' else 'free'}”" in text["plan"]
    assert "without it" in text["noise"]


def test_blanks_bumps_and_codes_for_missing_are_told_as_they_are():
    rng = np.random.default_rng(1)
    income, age, heat = rng.normal(size=(3, ROWS))
    blank, unsaid, unknown = rng.random((3, ROWS)) < np.array([[0.3], [0.5], [0.03]])
    y = drawn(4 * blank - 2 * age**2 + 1.5 * heat + 3 * unsaid - 1, rng)
    frame = {
        "income": np.where(blank, np.nan, income),
        "age": age,
        "heat": np.where(unknown, -999, heat),
        "reason": [None if none else "ab"[n % 2] for n, none in enumerate(unsaid)],
        "y": y,
    }
    text = said(frame, features={"basis": ["curves"]})
    assert "A blank favours “yes”" in text["income"] and "likeliest with a blank" in text["reason"]
    assert "both ways" in text["age"] and "make “yes” more" in text["heat"]


def test_weights_are_not_counted_as_rows():
    rng = np.random.default_rng(2)
    x = rng.normal(size=ROWS)
    frame = pl.DataFrame({"x": x, "w": rng.uniform(0.001, 0.003, ROWS), "y": drawn(3 * x, rng)})
    document = dump_model(
        halfspace.train(frame, label="y", weight="w", features={"basis": "linear"})
    )[0]
    assert verdict.how_good(document, True)[0].startswith("On weighted rows")
    assert not any("Few" in each or "only" in each for each in verdict.to_watch(document, True))


def test_a_prefilled_field_reads_back_as_its_value(tmp_path):
    lines = [f"{n},125;{n % 24}:{n:02};{'abb'[n % 3]};{n % 2}" for n in range(60)]
    (file := tmp_path / "table.csv").write_text("\n".join(["size;at;kind;y", *lines]))
    with pytest.warns(UserWarning):
        model = halfspace.train(file, label="y", solver="logistic")
    fields = row_fields(model, {"size": 1.125, "at": 20 + 8 / 60})
    assert [each.value for each in fields] == ["1,125", "20:08", "b"]
    typed, exact = (
        model.encoder.encode_rows([row]).X
        for row in ([f.value for f in fields], [1.125, 20 + 8 / 60, "b"])
    )
    np.testing.assert_allclose(typed, exact)
