"""Know people's names and addresses by their form, or by the name of their column."""

import re
from collections.abc import Sequence

_PERSON = re.compile(
    r"(?:(?:full|first|last|sur|user|display|billing|shipping) ?)?name|name on \w+|nombre|nom"
    r"|(?:.* )?(?:by|(?:customer|client|user|patient|person|passenger|employee|member|student"
    r"|author|owner|contact|agent|assignee|reporter|requester|sender|recipient|holder|applicant"
    r"|manager|doctor|rep|guest|driver|candidate|attendee|kunde)s?(?: ?name)?)"
)
_PLACE = re.compile(r"\b(?:address|addr|adresse|street)(?: ?(?:line|full|text|raw)? ?\d?)?$")
_STREET = (
    r"street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|way|court|ct|place|pl|square"
    r"|close|terrace|crescent|highway|hwy|parkway|suite|apt|rue"
)
_ADDRESS = re.compile(
    rf"(?i:(?:^|, )(?:\w+ )?\d+\w?,? (?:\S+ ){{0,4}}(?:{_STREET})\b|\bbox \d)"
    r"|(?i:\b(?:street|road|avenue|lane)(?: \d+\w?)?,)"
    r"|(?i:(?:stra(?:ß|ss)e|str\.|weg|platz|gasse|allee|straat|laan|gatan|vägen) \d)"
    r"|^(?:Calle|Via|Rua|Avenida) .*\d|\b[A-Z]{2},? \d{4,5}\b|\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b"
    r"|^\d+\w?,? (?:[A-Z]\S* ){1,3}[A-Z]\S*,|[市区縣県].*\d+(?:号|號|丁目|番|-\d)"
)
# Common in many lists of people, and seldom words as well.
_GIVEN = """
ahmed aisha alejandro alessandro alex alexander ali alice amanda amit amy ana andrea andreas andrew
angela ann anna anne anthony antonio ashley barbara ben benjamin betty brian carlos carmen carol
catherine charles chris christina christine christopher claire claudia cynthia daniel david deborah
dennis diana diego donald donna dorothy edward elena elizabeth emily emma eric eva fatima francesco
francisco gary george giovanni giulia giuseppe hannah hans hassan helen ivan jacob james jane jason
javier jean jeffrey jennifer jessica joao johannes john jonathan jorge jose joseph joshua juan julia
julie justin karen kate katherine kathleen kenneth kevin kimberly klaus larry laura lauren liam
linda lisa lucas lucia luis manuel marco margaret maria marie martin mary matthew mehmet melissa
michael michelle miguel mike mohamed mohammed monica muhammad nancy natalia nicholas nicole noah
olga oliver olivia omar pablo pamela patricia patrick paul pedro peter pierre priya rachel rahul
rebecca richard robert ronald ryan sabine samantha samuel sandra sara sarah scott sergei sharon
simon sofia sophie stefan stephanie stephen steve steven susan thomas timothy tom wei william
"""
_GIVEN_NAMES = frozenset(_GIVEN.split())


def are_addresses(name: str, values: Sequence[str]) -> bool:
    """`name` is the column's, as words."""
    found = sum(_ADDRESS.search(value) is not None for value in values)
    return bool(_PLACE.search(name)) or found >= 0.6 * len(values)


def are_names(name: str, words: Sequence[Sequence[str]]) -> bool:
    """From the words of each of some short values."""
    found = sum(not _GIVEN_NAMES.isdisjoint(map(str.casefold, each)) for each in words)
    return bool(_PERSON.fullmatch(name)) or 5 * found >= len(words)
