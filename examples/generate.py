"""Write the manual's small tables beside this file."""

from pathlib import Path

import numpy as np

rng = np.random.default_rng(7)


def write(name: str, *clusters: tuple[str, float, float, float, int]) -> None:
    """Each cluster is a class, a centre, a spread and a number of rows."""
    lines = ["x1,x2,class"]
    for label, x1, x2, spread, rows in clusters:
        lines += [f"{a:.2f},{b:.2f},{label}" for a, b in rng.normal((x1, x2), spread, (rows, 2))]
    Path(__file__).with_name(f"{name}.csv").write_text("\n".join(lines) + "\n")


write("separable", ("a", 2, 3, 0.8, 15), ("b", 5, 1.5, 0.8, 15))
write("lopsided", ("a", 0, 0, 0.5, 16), ("b", 3, 0, 0.5, 10), ("b", 22, 0, 1, 6))
write("xor", *(("ab"[x1 != x2], x1, x2, 0.15, 10) for x1 in (0, 1) for x2 in (0, 1)))
write("three", *((name, 3 * n, 2.5 * n, 0.8, 20) for n, name in enumerate("abc")))
write(
    "five",
    ("a", 0, 0, 0.7, 30),
    *((name, 4 * np.cos(1.57 * n), 4 * np.sin(1.57 * n), 1, 30) for n, name in enumerate("bcde")),
)


# Support messages: a greeting, a team's complaint about one of its things, and an ending.
TEAMS = {
    "billing": (
        "invoice|receipt|last payment|subscription|annual plan|credit card",
        "I was charged twice for the {}|Please refund the {}|The VAT on my {} is wrong"
        "|Can I get a discount on the {}?|Why has the price of the {} gone up?",
    ),
    "shipping": (
        "parcel|package|order|delivery|replacement|box",
        "My {} has not arrived|The courier left the {} in the rain|Where is my {}?"
        "|Can you send the {} to a new address?|Tracking says that the {} is delayed",
    ),
    "technical": (
        "app|website|dashboard|export|login page|API",
        "The {} crashes when I open it|I get an error in the {}|The {} will not load"
        "|My password does not work on the {}|Since the update the {} is very slow",
    ),
}
VAGUE = "I have a problem with the {}|Something is wrong with my {}|Who can I ask about the {}?"


def pick(choices: str) -> str:
    return str(rng.choice(choices.split("|")))


lines = ["message,team"]
for team in rng.choice([*TEAMS], 300):
    # Some complaints are vague, and some are about another team's things.
    things = TEAMS[team if rng.random() < 0.85 else rng.choice([*TEAMS])][0]
    complaint = pick(TEAMS[team][1] if rng.random() < 0.8 else VAGUE).format(pick(things))
    ending = "." * (complaint[-1] != "?") + pick("|| Thanks.| Please help.| It is urgent.")
    lines.append(f'"{pick("||Hello. |Hi there! |Good morning. ")}{complaint}{ending}",{team}')
Path(__file__).with_name("support.csv").write_text("\n".join(lines) + "\n")
