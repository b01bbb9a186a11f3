"""Tokens, terms and their weights, against plain Python."""

import math
import random
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose

from halfspace.features.text.terms import MOST_CHARACTERS, PIECE_BIT, find_terms
from halfspace.features.text.vocabulary import Vocabulary


def tokens(text):
    return next(find_terms([text], True)).tokens[0]


def slots(text, every_piece=True):
    return next(find_terms([text], every_piece)).slots.tolist()


def spelt_terms(text, every_piece=True):
    words = tokens(text)
    edged, whole = ["^", *words, "$"] if words else [], f" {' '.join(words)} "
    found = {("word", word) for word in words} | {("pair", *pair) for pair in pairwise(edged)}
    found |= {("apart", *pair) for pair in zip(words, words[2:], strict=False)}
    for size in (3, 4, 5) if every_piece else (4,):
        runs = (whole[start : start + size] for start in range(len(whole) - size + 1))
        found |= {("piece", run) for run in runs if size == 5 or " " not in run[1:-1]}
    return found


def random_texts(count, seed):
    rng = random.Random(seed)
    alphabet = "aab cde  f.,'é日本ก\n\0\U0001f600\u200d"
    return ["".join(rng.choices(alphabet, k=rng.randrange(30))) for _ in range(count)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don’t  RESEND it, 'please'!", "don't resend it , ' please ' !"),
        ("Straße ＡＢＣ１ cafe\u0301", "strasse abc1 café"),
        ("ΟΔΟΣ Привет", "οδοσ привет"),
        ("请退款 カメラが", "请 退 款 カメラ が"),
        ("हिन्दी में", "हिन्दी में"),
        ("ok\U0001f44d\ufe0f co\xadop\0x\ty", "ok \U0001f44d coop x y"),
        (" \r\n", ""),
    ],
)
def test_tokens(text, expected):
    assert tokens(text) == expected.split()


def test_the_hashes_that_stored_models_hold_never_change():
    stored = "6b0f93 11d96d 7d425b 01ee1a 30d350 76c17c 3cd74e 79d18c f01f42 "
    stored += "e2f519 99c014 bde784 c13b83 818c78 be2256 dfcdd1 80eb9f"
    assert " ".join(f"{slot:06x}" for slot in slots("Hi 日 a")) == stored


@pytest.mark.parametrize("every_piece", [True, False])
def test_two_texts_share_as_many_slots_as_terms(every_piece):
    for one, other in pairwise(random_texts(300, 0)):
        ours, theirs = slots(one, every_piece), slots(other, every_piece)
        assert len(ours) == len(spelt_terms(one, every_piece))
        shared = spelt_terms(one, every_piece) & spelt_terms(other, every_piece)
        assert len({*ours} & {*theirs}) == len(shared)


def test_features_follow_their_formula():
    texts, y = random_texts(60, 1), np.arange(60) % 3
    vocabulary = Vocabulary.learn(texts, y, 10**6, True)
    counts = Counter((slot, c) for text, c in zip(texts, y, strict=True) for slot in slots(text))
    known = sorted({slot for slot, _ in counts})
    table = np.array([[counts[slot, c] for c in range(3)] for slot in known])
    rows, usual = table.sum(axis=1), table.sum(axis=0) / table.sum()
    shares = (table + 4 * usual) / (rows[:, None] + 4)
    divergences = (shares * np.log(shares / usual)).sum(axis=1)
    factors = (0.2 + divergences / np.average(divergences, weights=rows)) ** 0.4
    factors = dict(zip(known, factors * (1 + np.log(61 / (1 + rows))), strict=True))
    fresh = random_texts(20, 2)
    for text, row in zip(fresh, vocabulary.transform(fresh).toarray(), strict=True):
        own, expected = {s: factors.get(s, 1 + math.log(61)) for s in slots(text)}, 0 * row
        for slot in own.keys() & factors.keys():
            group = [value for s, value in own.items() if (s < PIECE_BIT) == (slot < PIECE_BIT)]
            expected[known.index(slot)] = own[slot] * math.sqrt(8) / np.linalg.norm(group)
        assert_allclose(row, expected, rtol=2e-3)


def test_a_text_has_the_same_features_alone_and_in_any_batch():
    texts = random_texts(5000, 3)
    vocabulary = Vocabulary.learn(texts[:200], np.arange(200) % 2, 500, True)
    whole = vocabulary.transform(texts)
    assert whole.shape == (5000, 500)
    for row in range(0, 5000, 97):
        assert (whole[[row]].toarray() == vocabulary.transform([texts[row]]).toarray()).all()


def test_the_shares_of_a_texts_tokens_sum_to_its_features():
    texts = random_texts(3000, 4)
    vocabulary = Vocabulary.learn(texts[:200], np.arange(200) % 2, 300, True)
    sums = []
    for words, features in vocabulary.shares(texts):
        parts = np.split(features.toarray(), np.cumsum([*map(len, words)])[:-1])
        sums += [part.sum(axis=0) for part in parts]
    assert_allclose(sums, vocabulary.transform(texts).toarray(), atol=1e-6)


def test_a_long_cell_is_read_up_to_the_limit():
    filler = "x " * (MOST_CHARACTERS // 2 - 2)
    assert tokens(filler + "last beyond")[-1] == "last"
