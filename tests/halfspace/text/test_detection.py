"""Which columns are read as text or as tags, and which stay out."""

import uuid
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from tests.halfspace.support import parquet, plan_for, read, refused
from tests.tables import messages

rng = np.random.default_rng(0)
ROWS = 400
FIRST = "Ann Bo Cyril Dana Eli Fay Gus Hana Ivo Jo Kai Lea Max Nia Oz Pia Quin Ray Sue Tom".split()
LAST = [f"{name}{ending}" for name in FIRST for ending in ("son", "ley")]
TAGS = "sso api chat audit export mobile phone email".split()
COMMON = "Mary John Priya Omar Linda Pedro Yusuf Ingrid".split()
CITIES = "Chicago Houston Phoenix Seattle Portland Atlanta".split()


def pick(choices):
    return str(rng.choice(choices.split("|") if isinstance(choices, str) else choices))


def some_tags():
    return rng.choice(TAGS, rng.integers(1, 5), replace=False).tolist()


def misspelt(word):
    at = rng.integers(1, len(word))
    return word[:at] + pick([*"abcdefghijklmnop"]) + word[at + 1 :] if rng.random() < 0.3 else word


def moment():
    return datetime.fromtimestamp(rng.integers(1.6e9, 1.7e9), UTC)


def title():
    rank, field = pick("Senior|Sr.|Junior|Lead|Staff|Trainee"), pick("Data|Sales|Civil|Tax|Fleet")
    return f"{rank} {field} {pick('Engineer|Analyst|Manager')}{pick('| II| III')}"


CASES = {
    "prose": ("note", lambda: messages(1, rng)[0]["message"], "text"),
    "short phrases": ("query", lambda: " ".join(rng.choice(LAST, 3)).lower(), "text"),
    "Chinese": ("内容", lambda: "".join(rng.choice([*"请退款订单没有到货很慢"], 12)), "text"),
    "Thai": ("note", lambda: "".join(rng.choice([*"กขคงจฉชซดตถทนบปผ"], 30)), "text"),
    "emails' bodies": ("email", lambda: messages(1, rng)[0]["message"], "text"),
    "job titles": ("title", title, "text"),
    "shops": ("payee", lambda: f"{pick(FIRST).upper()} STORE {rng.integers(9999)}", "text"),
    "misspellings": ("city", lambda: misspelt(pick(CITIES)), "text"),
    "tags": ("uses", lambda: ";".join(some_tags()), "tags"),
    "sorted tags": ("uses", lambda: ", ".join(sorted(some_tags())), "tags"),
    "tags as JSON": ("uses", lambda: str(some_tags()).replace("'", '"'), "tags"),
    "many tags": ("uses", lambda: "|".join(pick(TAGS) + pick(LAST) for _ in "1234"), "text"),
    "levels": ("city", lambda: pick(CITIES), "category"),
    "answers": ("q", lambda: pick("Yes, I do it often|No, I never do|Yes, at times"), "category"),
    "fields": ("place", lambda: f"{pick(CITIES)}, {pick('North|South')}", "category"),
    "pairs in an order": ("route", lambda: f"{pick(CITIES)}|{pick(CITIES)}", "category"),
    "scores": ("sets", lambda: ";".join(pick("1|2|3") for _ in "123"), "category"),
    "logs": ("log", lambda: f"level=warn svc={pick(TAGS)} t={rng.integers(10**6)}", "text"),
    "long dates": ("when", lambda: f"{moment():%A, %B %d, %Y at %I:%M %p}", "date"),
    "JavaScript": ("when", lambda: f"{moment():%a %b %d %Y %X} GMT+0100 (West Africa)", "date"),
    "French dates": ("quand", lambda: f"{moment():lundi %d février %Y à %H:%M}", None),
    "common names": ("x1", lambda: f"{pick(COMMON)} {pick(FIRST)} {pick(LAST)}", None),
    "senders": ("x1", lambda: f"{pick(COMMON)} {pick(LAST)} <{rng.integers(99)}@a.org>", None),
    "lists of emails": ("cc", lambda: ";".join(f"{pick(LAST)}@a.org" for _ in some_tags()), None),
    "lists of people": ("x1", lambda: ";".join(rng.choice(COMMON, rng.integers(2, 7))), None),
    "labels": (
        "to",
        lambda: f"{pick(FIRST)} {pick(LAST)}, {rng.integers(99)} Mill Lane, Hull",
        None,
    ),
    "hashes": ("digest", lambda: rng.bytes(20).hex(), None),
    "uuids": ("ref", lambda: str(uuid.UUID(bytes=rng.bytes(16))), None),
    "accounts": ("iban", lambda: "DE89 " + " ".join(map(str, rng.integers(1000, 9999, 4))), None),
    "numbered": ("ref", lambda: f"Order number {rng.integers(10**6)}", None),
    "emails": ("to", lambda: f"{pick(FIRST)}.{pick(LAST)}{rng.integers(99)}@example.com", None),
    "links": ("page", lambda: f"https://example.com/{pick(TAGS)}/{rng.integers(10**6)}", None),
    "names": ("Name", lambda: f"{pick(LAST)}, Mr. {pick(FIRST)} {pick(FIRST)}", None),
    "streets": ("where", lambda: f"{rng.integers(999)} {pick(LAST)} Road, {pick(CITIES)}", None),
    "German streets": ("wo", lambda: f"{pick(LAST)}straße {rng.integers(99)}, Bad Alt Ort", None),
    "addresses": ("home_address", lambda: " ".join(rng.choice(LAST, 5)), None),
}
VALUES = {case: [make() for _ in range(ROWS)] for case, (_, make, _) in CASES.items()}


def table_of(case):
    columns = {CASES[case][0]: VALUES[case], "x": np.arange(ROWS) % 7, "y": np.arange(ROWS) % 2}
    return read(parquet(pl.DataFrame(columns)))


def kind(plan, name):
    return next((each.type for each in plan.used if each.name == name), None)


@pytest.mark.parametrize("case", CASES)
def test_a_column_is_read_as_what_it_holds(case):
    (name, _, expected), table = CASES[case], table_of(case)
    plan, described = plan_for(table), table.profile.describe()["columns"][0]
    assert kind(plan, name) == expected
    assert [each.reason for each in plan.ignored] == ["identifier"] * (not expected)
    assert described.get("text", False) == (expected in ("text", "tags"))


def test_the_spec_overrules_what_is_seen():
    assert kind(plan_for(table_of("streets"), text=("WHERE",)), "where") == "text"
    assert kind(plan_for(table_of("levels"), text=("x",)), "x") == "text"
    assert kind(plan_for(table_of("prose"), categorical=("note",)), "note") == "category"
    assert kind(plan_for(table_of("prose"), keep=("note",)), "note") == "text"
    assert kind(plan_for(table_of("misspellings"), text=False), "city") == "category"
    plan = plan_for(table_of("prose"), text=False)
    assert [(each.name, each.reason) for each in plan.ignored] == [("note", "free text")]
    assert [each.name for each in plan.inputs] == ["note", "x"]


def test_a_spec_that_contradicts_itself_is_refused():
    with refused("conflicting_features", "features.text", "'note'"):
        plan_for(table_of("prose"), text=("note",), drop=("note",))
    with refused("unknown_column", "features.text", "'note'"):
        plan_for(table_of("prose"), text=("nte",))
    with refused("conflicting_features", "LIBSVM"):
        plan_for("1 1:2 / 0 2:1", label=None, text=("1",))
