"""The words that a model spells out, and those that tell each class."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
from msgspec import UNSET, UnsetType

from halfspace.arrays import Floats
from halfspace.features.encoder import Encoder
from halfspace.features.text.block import Text
from halfspace.features.text.terms import END, find_terms, is_ideograph, is_word
from halfspace.model.model import Model
from halfspace.model.report import Word
from halfspace.model.words import tag_contributions, towards
from halfspace.tables.values.cells import cell_text
from halfspace.training import splits
from halfspace.training.examples import Examples

_FEWEST_TEXTS = 5  # A rarer word may be someone's name or address.
_MOST_ROWS, _MOST_CHARACTERS = 20_000, 600_000
_PRIVATE = r"\d{4}|\S{41}"  # as the numbers of orders, cards and phones are
_LISTED = 10  # for each class


def with_common_words(encoder: Encoder, examples: Examples) -> Encoder:
    """Add to each vocabulary the words and pairs that several texts have, commonest first."""
    if not (block := encoder.block(Text)):
        return encoder
    some = splits.balanced_sample(examples.y, _MOST_ROWS)[0]
    rows, named = np.random.default_rng(0).permutation(examples.rows[some]), {}
    for name, vocabulary in block.vocabularies.items():
        texts = examples.table.find([name])[0].texts(rows)
        # However long the texts are, enough of them are read to show what recurs.
        count = int(np.searchsorted(np.cumsum([*map(len, texts)]), _MOST_CHARACTERS))
        batches = find_terms(texts[: max(count, 40 * _FEWEST_TEXTS)], False)
        named[name] = replace(vocabulary, words=_common("".join(each.spelt for each in batches)))
    return Text(named).save(encoder)


def _common(spelt: str) -> list[str]:
    texts = pl.Series("word", spelt.split(END)).unique().str.strip_chars(" ").str.split(" ")
    words = texts.to_frame().with_row_index().explode("word").drop_nulls()
    following = pl.col("word") + " " + pl.col("word").shift(-1)
    is_pair = pl.col("index") == pl.col("index").shift(-1)
    pairs = words.with_columns(following, is_pair=is_pair).filter("is_pair").drop("is_pair")
    counts = pl.concat([words, pairs]).unique()["word"].value_counts()
    kept = counts.filter(pl.col("count") >= _FEWEST_TEXTS, ~pl.col("word").str.contains(_PRIVATE))
    return kept.sort(-pl.col("count").cast(int), "word")["word"].to_list()


def telling_words(model: Model) -> dict[str, list[Word]] | UnsetType:
    """For each class, the words and tags that point to it most, the commoner preferred."""
    if not model.encoder.worded:
        return UNSET
    found = [*_from_text(model), *_from_tags(model)]
    words = [(column, word) for column, some, _ in found for word in some]
    weights = towards(model.discriminant, np.concatenate([scores for _, _, scores in found]))
    ranks = np.concatenate([np.arange(len(some)) for _, some, _ in found])
    merits = weights / np.log(ranks + 100)[:, None] ** 2
    by_class = {}
    for own, name in enumerate(model.classes):
        best, leads = np.argsort(-merits[:, own], kind="stable")[:_LISTED], weights[:, own].tolist()
        chosen: list[int] = [n for n in best.tolist() if leads[n] > 0]
        by_class[cell_text(name)] = [Word(*words[n], leads[n]) for n in chosen]
    return by_class


def _from_text(model: Model) -> Iterator[tuple[str, list[str], Floats]]:
    """Each common word's scores as a text by itself. An ideograph says little alone."""
    for name, vocabulary, weights in model.vocabularies:
        words = [
            "".join(tokens)
            for tokens in map(str.split, vocabulary.words)
            if [*map(is_ideograph, tokens)] in ([False], [True, True]) and is_word(tokens[0])
        ]
        yield name, words, vocabulary.transform(words) @ weights.T


def _from_tags(model: Model) -> Iterator[tuple[str, list[str], Floats]]:
    """Each tag's mean contribution, in the sample's rows that have it."""
    assert model.sample
    for column, flags, parts in tag_contributions(model, model.sample.plain):
        counts = flags.sum(axis=0)
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        means = np.einsum("nt,nkt->tk", flags, parts)[order] / counts[order, None]
        yield column.name, [column.levels[n] for n in order], means
