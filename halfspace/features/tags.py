"""Lists of tags, such as `sso;api`: a flag for each tag, in whatever order they come."""

from collections import Counter
from itertools import accumulate
from typing import Self

import numpy as np

from halfspace.arrays import Matrix
from halfspace.features.block import Cells, Extent, Graph, TrainingRows, no_text_in_onnx
from halfspace.features.by_column import ByColumn
from halfspace.features.encoder import Encoder
from halfspace.features.selection import Selection
from halfspace.features.used_columns import UsedColumn
from halfspace.tables.values.tags import split_tags

_FEWEST_ROWS = 5  # A rarer tag tells little, and may be a private remark.


class Tags(ByColumn):
    kinds = ("tags",)

    @classmethod
    def size(cls, selection: Selection) -> Extent:
        return Extent(sum(selection.tags.values()))

    @classmethod
    def fit(cls, encoder: Encoder, data: TrainingRows) -> Self | None:
        most, learnt = data.selection.tags, []
        totals = [Counter[str]() for _ in most]
        for table, rows, _ in data.parts([*most]):
            for column, counts in zip(table.find([*most]), totals, strict=True):
                for text, count in column.counts(rows).items():
                    for tag in split_tags(text):
                        counts[tag] += count
        fewest = min(_FEWEST_ROWS, 2 + len(data.y) // 100)
        for name, counts in zip(most, totals, strict=True):
            kept = sorted(tag for tag, rows in counts.most_common(most[name]) if rows >= fewest)
            learnt.append(UsedColumn(name, "tags", levels=(*kept,)))
        return cls(learnt) if learnt else None

    def transform(self, cells: Cells) -> Matrix:
        starts = [*accumulate(self.widths().values(), initial=0)]
        flags = np.zeros((len(cells.rows), starts[-1]))
        for column, start in zip(self.columns, starts, strict=False):
            known, lists = column.spellings.exact, dict[str, int]()
            which = [lists.setdefault(text, len(lists)) for text in cells.texts(column)]
            own, unseen = np.zeros((len(lists), column.width)), []
            for place, text in enumerate(lists):
                for tag in split_tags(text):
                    if tag in known:
                        own[place, known[tag]] = 1.0
                    else:
                        unseen.append(tag)
            flags[:, start : start + column.width] = own[which]
            if unseen:
                cells.note(column, column.unseen_note(unseen))
        return flags

    def onnx(self, graph: Graph) -> str:
        raise no_text_in_onnx(self.columns[0])


BLOCK = Tags
