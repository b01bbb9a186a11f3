"""SQL expressions that SQLite, DuckDB and PostgreSQL all read alike, laid out as one statement."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from string import Formatter
from typing import Any

from halfspace.errors import HalfspaceError

TABLE = "rows_to_score"
SHORTEN = 'Shorten it with "solver": {"name": "logistic", "l1": 10}'

_WORTH_A_NAME, _NEEDS_A_NAME = 24, 2000  # characters
_MOST_NAMED = 1600  # PostgreSQL allows 1,664 columns.
_LONGEST_SUM = 40  # SQLite limits the depth of an expression.
# Without this, a database copies a named expression into each place that uses it.
_FENCE = "LIMIT 1000000000000000 OFFSET 0"


@dataclass(frozen=True, eq=False)
class Term:
    """A template with its operands in braces, as `str.format` takes it."""

    template: str
    operands: Sequence[Term] = ()
    is_input: bool = False  # whether it reads the table itself


def term(template: str, *operands: Any) -> Term:
    return Term(template, [each if isinstance(each, Term) else literal(each) for each in operands])


def literal(value: Any) -> Term:
    if isinstance(value, str):
        return Term(_escaped(_quoted(value, "'")))
    if isinstance(value, bool):
        return Term("TRUE" if value else "FALSE")
    # DuckDB reads a number as a decimal of limited size unless it has an exponent.
    text = repr(value) + "e0" * (isinstance(value, float) and "e" not in repr(value))
    return Term(f"({text})" if text.startswith("-") else text)


def column(name: str) -> Term:
    """With its table, or SQLite would take the name of a missing column for a text."""
    return Term(_escaped(f"{TABLE}.{identifier(name)}"), is_input=True)


def identifier(name: str) -> str:
    return _quoted(name, '"')


def total(terms: Sequence[Term]) -> Term:
    if len(terms) <= _LONGEST_SUM:
        return Term("(" + "\n    + ".join(["{}"] * len(terms)) + ")", terms)
    return total([total(terms[n : n + _LONGEST_SUM]) for n in range(0, len(terms), _LONGEST_SUM)])


def no_sql(reason: str, remedy: str) -> HalfspaceError:
    return HalfspaceError("sql_unsupported", f"This model has no SQL form: {reason}. {remedy}.")


def select(outputs: Sequence[tuple[str, Term]], reading: Term) -> str:
    """Long expressions that are used twice are named, each in a step after those that it uses.

    Those within `reading` always are, since they nest deeply and few outlast the first steps.
    """
    order, early = _in_order([each for _, each in outputs]), {*_in_order([reading])}
    uses = Counter(each for _, each in outputs)
    for own in order:
        fields = (name for _, name, _, _ in Formatter().parse(own.template) if name is not None)
        uses.update(own.operands[int(name or place)] for place, name in enumerate(fields))
    # Each term's text, and the names in it.
    texts: dict[Term, tuple[str, frozenset[int]]] = {}
    named: list[tuple[int, str, frozenset[int]]] = []  # the step, the text and the names in it
    room = _MOST_NAMED - 3 * sum(each.is_input for each in order)
    for own in order:
        text = own.template.format(*(texts[each][0] for each in own.operands))
        names = frozenset().union(*(texts[each][1] for each in own.operands))
        is_shared = uses[own] > 1 and len(text) > _WORTH_A_NAME and names
        if own.is_input or (is_shared and (own in early or room > 0 or len(text) > _NEEDS_A_NAME)):
            named.append((1 + max((named[n][0] for n in names), default=0), text, names))
            text, names = f"v{len(named) - 1}", frozenset([len(named) - 1])
            room -= not (own.is_input or own in early)
        texts[own] = text, names
    last = ",\n  ".join(f"{texts[each][0]} AS {identifier(name)}" for name, each in outputs)
    needed = frozenset().union(*(texts[each][1] for _, each in outputs))
    count, steps = max((step for step, _, _ in named), default=1), []
    for step in range(count, 0, -1):
        own_names = {n for n in needed if named[n][0] == step}
        items = [f"{named[n][1]} AS v{n}" if n in own_names else f"v{n}" for n in sorted(needed)]
        if len(items) > _MOST_NAMED:
            raise no_sql("it reads more columns than PostgreSQL can carry", SHORTEN)
        source = f"step{step - 1}" if step > 1 else TABLE
        listed = ",\n  ".join(items or ["1 AS one"])
        steps.append(f"step{step} AS (SELECT\n  {listed}\nFROM {source} {_FENCE})")
        needed = (needed - own_names).union(*(named[n][2] for n in own_names))
    chain = ",\n".join(reversed(steps))
    return f"SELECT * FROM (WITH\n{chain}\nSELECT\n  {last}\nFROM step{count}) AS scored\n"


def _in_order(pending: list[Term]) -> list[Term]:
    """These and all that are in them, each after its operands."""
    graph = {}
    while pending:
        if (own := pending.pop()) not in graph:
            graph[own] = own.operands
            pending += own.operands
    return [*TopologicalSorter(graph).static_order()]


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise no_sql("a name or a level has a NUL character", "Remove it, and train again")
    return mark + text.replace(mark, 2 * mark) + mark


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
