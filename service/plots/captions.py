"""Users' names, made safe to draw and cut so that they can still be told apart."""

from collections import defaultdict
from collections.abc import Iterable
from os.path import commonprefix


def caption(text: str, most: int = 34) -> str:
    return captions([text], most)[0]


def captions(names: Iterable[str], most: int = 34) -> list[str]:
    """Control characters would break an SVG, and a legend hides what starts with `_`."""
    texts = ["".join(c if c.isprintable() else " " for c in name) for name in names]
    short = _told_apart(texts, most)
    return [" " + text if text.startswith("_") else text for text in short]


def _told_apart(texts: list[str], most: int) -> list[str]:
    """Those that would be cut alike lose the middle of what they share, and not their ends."""
    short = [text if len(text) <= most else text[: most - 1] + "…" for text in texts]
    alike = defaultdict[str, list[int]](list)
    for place, text in enumerate(short):
        alike[text].append(place)
    for places in alike.values():
        if len(group := [texts[place] for place in places]) == 1 or len({*group}) == 1:
            continue
        head, shared = max(1, most // 3), len(commonprefix(group))  # noqa: RUF071
        # As much of the end as fits, unless the difference comes before that.
        start = max(head, min(shared - min(3, most // 6), max(map(len, group)) - (most - head - 1)))
        rests = [text[start:] for text in group]
        if start > head:
            rests = _told_apart(rests, max(most - head - 1, 8))
        for place, rest in zip(places, rests, strict=True):
            short[place] = f"{texts[place][:head]}{'…' * (start > head)}{rest}"
    return short
