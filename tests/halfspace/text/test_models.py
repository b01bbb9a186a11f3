"""Models that read text: alone, beside other columns, and from an export."""

import base64
import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import halfspace
from halfspace.model.onnx_export import to_onnx
from halfspace.model.words import deciding_words
from solvers.catalog import SOLVERS
from tests.halfspace.support import noted, refused
from tests.tables import FILLERS, TOPICS, messages

TRAIN, FRESH = pl.DataFrame(messages(300)), pl.DataFrame(messages(200, seed=1))


def accuracy(model, frame):
    return np.mean(model.predict(frame) == frame["y"].to_numpy())


def words_for(model, *rows):
    X, _, cells = model.encoder.encode_rows(rows)
    texts = {each.name: cells.texts(each) for each in model.encoder.worded}
    return deciding_words(model, X, texts, model.choose(model.scores(X)))


def tickets(rows, seed):
    """Urgent if the body says so, or the subject does, or the wait is near 5 on the plan `pro`."""
    rng = np.random.default_rng(seed)
    in_body, in_subject = rng.random((2, rows)) < 0.15
    wait, plan = rng.uniform(0, 10, rows).round(2), rng.choice(["free", "pro"], rows)

    def prose(flags, word):
        return [" ".join(rng.permutation([*rng.choice(FILLERS, 5), *[word][:f]])) for f in flags]

    urgent = in_body | in_subject | ((abs(wait - 5) < 2) & (plan == "pro"))
    columns = {"subject": prose(in_subject * 1, "outage"), "wait": wait, "plan": plan}
    return pl.DataFrame(columns | {"body": prose(in_body * 1, "lawyer"), "y": urgent})


@pytest.fixture(scope="module")
def routed():
    return halfspace.train(TRAIN, label="y")


@pytest.fixture(scope="module")
def mixed():
    return halfspace.train(tickets(1200, 0), label="y", validation={"holdout": 0.25})


def test_text_is_learnt_from_with_only_the_label_given(routed):
    assert [(each.name, each.type) for each in routed.encoder.inputs] == [("message", "text")]
    assert accuracy(routed, FRESH) > 0.98 and routed.report.validation.accuracy > 0.98
    misspelt = pl.DataFrame({"message": ["REFUNDED?", "my pasword"]})
    assert routed.predict(misspelt).tolist() == ["billing", "technical"]


@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_takes_text(solver):
    model = halfspace.train(TRAIN, label="y", solver=solver, validation=None)
    assert accuracy(model, FRESH) > 0.9


@pytest.mark.parametrize("seed", [2, 3, 4])
def test_labels_that_owe_nothing_to_the_text_are_not_flattered(seed):
    # Not any seed: one draw in twenty is two standard errors from chance, and gets no note.
    noise = TRAIN.with_columns(y=np.random.default_rng(seed).integers(2, size=len(TRAIN)))
    model = halfspace.train(noise, label="y")
    assert model.report.validation.log_loss > 0.68 and noted(model, "baseline")
    assert np.abs(model.predict_proba(FRESH) - 0.5).mean() < 0.1


@pytest.mark.parametrize(
    ("one", "other", "fillers", "space"),
    [
        ("退款 发票", "快递 包裹", "我 的 请 了 很 在 是 有 不 和 这 那", ""),
        ("คืนเงิน ใบเสร็จ", "พัสดุ ขนส่ง", "ครับ วันนี้ ของ ช่วย มาก เรา", ""),
        ("возврат счёт", "посылка курьер", "мой не и где уже опять", " "),
        ("فاتورة دفع", "طرد توصيل", "في من لم أين هذا اليوم", " "),
    ],
    ids=["Chinese", "Thai", "Russian", "Arabic"],
)
def test_any_script(one, other, fillers, space):
    topics, fillers = {"a": one.split(), "b": other.split()}, fillers.split()
    train, fresh = (pl.DataFrame(messages(150, seed, topics, fillers, space)) for seed in (0, 1))
    model = halfspace.train(train, label="y")
    assert accuracy(model, fresh) > 0.97
    ((first, *_),) = words_for(model, space.join([*fillers[:3], topics["b"][0]]))
    assert topics["b"][0] in first.word


def test_empty_and_very_long_cells(routed):
    long = " ".join(FILLERS * 5000) + " parcel courier"
    cells = pl.DataFrame({"message": ["", None, " ", long], "x": [1, 2, 3, 4]})
    chances = routed.predict_proba(cells)
    assert_allclose(chances[:3], np.full((3, 3), 1 / 3), atol=0.2)
    assert routed.classes[chances[3].argmax()] == "shipping"
    holed = pl.concat([TRAIN, cells.select("message", y=pl.lit("shipping"))])
    assert accuracy(halfspace.train(holed, label="y", validation=None), FRESH) > 0.98


def test_a_text_that_only_one_row_has():
    frame = pl.DataFrame({"note": ["it broke"] + [""] * 29, "y": [0, 1] * 15})
    model = halfspace.train(frame, label="y", features={"text": ["note"]})
    assert model.report.validation.accuracy < 0.6


def test_several_texts_work_beside_learnt_features(mixed):
    assert "rules" in mixed.encoder.basis.kinds or "radial" in mixed.encoder.basis.kinds
    assert accuracy(mixed, tickets(1000, 1)) > 0.96
    assert all(each.importance > 0.05 for each in mixed.report.importance)
    told = [(each.column, each.word) for each in mixed.report.words["true"][:2]]
    assert sorted(told) == [("body", "lawyer"), ("subject", "outage")]


@pytest.mark.parametrize(
    "spec",
    [
        {"solver": "logistic"},
        {"solver": "logistic", "features": {"degree": 3}},
        {"solver": "svm", "features": {"basis": ["curves", "rules"]}},
        {"features": {"standardize": False, "basis": "linear"}, "validation": {"folds": 2}},
        {"features": {"degree": 2, "drop": ["wait", "plan"]}, "validation": {"folds": 2}},
        None,
    ],
    ids=str,
)
def test_rows_files_contributions_and_exports_agree(mixed, spec, tmp_path):
    train, fresh = tickets(300, 0), tickets(30, 2)
    model = halfspace.train(train, {"validation": None} | spec, label="y") if spec else mixed
    rows = fresh.to_dicts()
    X = model.encoder.encode_rows(rows).X
    scores = model.scores(X)
    alone = [model.scores(model.encoder.encode_rows([row]).X)[0] for row in rows]
    assert_allclose(alone, scores, atol=1e-9)
    assert_allclose(model.contributions(X).sum(axis=2) + model.discriminant.bias, scores, atol=1e-9)
    assert len(model.encoder.feature_names) == model.discriminant.weights.shape[1]
    model.save(tmp_path / "model.json")
    loaded = halfspace.load(tmp_path / "model.json")
    assert_allclose(
        loaded.predict_proba(fresh), model.discriminant.probabilities(scores), atol=1e-9
    )
    assert loaded.report.words == model.report.words


def test_the_words_that_decided_a_row_and_that_tell_each_class(routed):
    billing, shipping, nothing = words_for(routed, "Help, a Refund please", "our courier again", "")
    assert (billing[0].column, billing[0].word) == ("message", "refund")
    assert billing[0].contribution > 1 and shipping[0].word == "courier" and nothing == []
    for topic, words in TOPICS.items():
        assert {each.word for each in routed.report.words[topic][:4]} == {*words}
    assert {"message: refund", "message: ~fund", "message: ^my"} <= {*routed.encoder.feature_names}


def test_no_rare_word_is_spelt_out(tmp_path):
    private = ["refund to zebulon quixote"] * 9 + [f"{w} xanthippe 40128888" for w in FILLERS[:4]]
    private += [f"{word} invoice 4111111111111111" for word in FILLERS]
    frame = pl.concat([TRAIN, pl.DataFrame({"message": private, "y": "billing"})])
    model = halfspace.train(frame, label="y", validation=None)
    model.save(tmp_path / "model.json")
    shown = (tmp_path / "model.json").read_text() + " ".join(model.encoder.feature_names)
    assert not any(word in shown for word in ("zebu", "quix", "xant", "40128888", "41111111"))
    assert model.predict(pl.DataFrame({"message": ["xanthippe"]}))[0] == "billing"


def test_texts_that_do_not_fit_in_memory_are_streamed(monkeypatch):
    frame = pl.DataFrame(messages(20_000))
    monkeypatch.setenv("HALFSPACE_MAX_JOB_MEMORY_BYTES", str(380 << 20))
    model = halfspace.train(frame, label="y")
    assert noted(model, "streamed") and model.report.training.rows == 20_000
    assert accuracy(model, FRESH) > 0.99


def usage(rows, seed):
    rng, tags = np.random.default_rng(seed), ["sso", "api", "chat", "audit", "single sign-off"]
    lists = [rng.choice(tags, rng.integers(4), replace=False).tolist() for _ in range(rows)]
    y, seats = [("sso" in own) != ("api" in own) for own in lists], rng.integers(50, size=rows)
    return pl.DataFrame({"uses": [*map(";".join, lists)], "seats": seats, "y": y})


def test_tags_count_in_any_order_and_together():
    model = halfspace.train(usage(400, 0), label="y")
    assert accuracy(model, usage(400, 1)) > 0.98
    rows = [[cell, 5] for cell in ("sso;chat", "Chat, SSO", ["chat", "sso"], "chat|sso|sso|fax")]
    X, notes, _ = model.encoder.encode_rows(rows)
    assert (X[:1] == X).all() and "never saw 'fax'" in notes[0]
    assert words_for(model, rows[0])[0][0].word == "sso"


def test_tags_tell_their_class():
    frame = usage(400, 0).with_columns(y=pl.col("uses").str.contains("single"))
    model = halfspace.train(frame, label="y", solver="logistic")
    assert model.report.words["true"][0].word == "single sign-off"
    with refused("onnx_unsupported", "'uses'", '"text": false'):
        to_onnx(model)


def test_onnx_says_how_to_train_without_text(mixed):
    with refused("onnx_unsupported", "'subject'", '"text": false'):
        to_onnx(mixed)
    spec = {"label": "y", "solver": "logistic", "features": {"text": False}}
    assert to_onnx(halfspace.train(tickets(300, 0), spec))


def encoded(values, dtype):
    return base64.b64encode(np.asarray(values, dtype).tobytes()).decode()


@pytest.mark.parametrize(
    "damage",
    [
        lambda encoder, own, n: own.update(slots=own["slots"][:-8]),
        lambda encoder, own, n: own.update(slots="!"),
        lambda encoder, own, n: own.update(slots=encoded(np.arange(n)[::-1], "<u4")),
        lambda encoder, own, n: own.update(slots=encoded(np.arange(n) + 2**24, "<u4")),
        lambda encoder, own, n: own.update(factors=encoded(np.full(n + 1, np.nan), "<f2")),
        lambda encoder, own, n: own.update(factors=encoded(np.zeros(n + 1), "<f2")),
        lambda encoder, own, n: own.update(words=[7]),
        lambda encoder, own, n: encoder.update(sparse=False),
        lambda encoder, own, n: encoder.update(indexes=[1, 2]),
        lambda encoder, own, n: encoder.pop("blocks"),
        lambda encoder, own, n: encoder["blocks"]["text"]["vocabularies"].update(other=own),
    ],
)
def test_a_damaged_vocabulary_is_refused(routed, damage, tmp_path):
    routed.save(path := tmp_path / "model.json")
    encoder = (file := json.loads(path.read_text()))["encoder"]
    damage(encoder, encoder["blocks"]["text"]["vocabularies"]["message"], routed.encoder.width)
    path.write_text(json.dumps(file))
    with refused("bad_model"):
        halfspace.load(path)


@pytest.mark.parametrize("rows", [12, 400])
def test_a_rare_tag_is_not_kept(rows):
    lists = ["sso;api", "api", "sso;chat", "chat;api", "sso", "api;sso;chat"] * rows
    uses = ["sso;card 4111111111111111", *lists[1:rows]]
    frame = pl.DataFrame({"uses": uses, "y": ["sso" in each for each in uses]})
    (column,) = halfspace.train(frame, label="y", solver="logistic").encoder.columns
    assert (column.kind, column.levels) == ("tags", ("api", "chat", "sso"))
