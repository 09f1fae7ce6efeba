"""A type and the dependencies of every claim, by regular expressions."""

import re

# The earliest of these words in a claim's opening names its type.
TYPES = {
    "method": "method",
    "process": "process",
    "use": "use",
    "medium": "medium media storage non-transitory computer-readable program",
    "system": "system",
    "composition": "composition compound formulation antibody polypeptide polymer alloy mixture",
    "apparatus": "apparatus device assembly circuit machine",
}
TYPE_OF_WORD = {word: kind for kind, words in TYPES.items() for word in words.split()}
OPENING_WORDS = 14

NUMBER = re.compile(r"\s*(\d+)")
CANCELLED = re.compile(r"[\d\s.\-\u2013]*[(\[]?\s*(?:[Cc]ancel|CANCEL|[Dd]elete)")
# Without its first letter, which may be a capital: a literal prefix makes the search fast.
REFERENCE = re.compile(r"laims?\s*(\d+)((?:\s*(?:,|-|\u2013|to|through|or|and)+\s*\d+)*)")
FURTHER = re.compile(r"(-|\u2013|to|through)?\s*(\d+)")


def analyse(texts):
    claims, types_of = [], {}
    for index, text in enumerate(texts):
        if CANCELLED.match(text):
            continue
        numbered = NUMBER.match(text)
        number = int(numbered[1]) if numbered else index + 1
        parents = dependencies(text, number)
        types = types_of[number] = (parents and types_of.get(parents[0])) or own_type(text)
        claims.append(
            {"number": number, "index": index, "depends_on": parents, "types": types, "text": text}
        )
    return claims


def dependencies(text, number):
    if not (reference := REFERENCE.search(text)):
        return []
    parents = [int(reference[1])]
    if reference[2]:
        for is_range, end in FURTHER.findall(reference[2]):
            parents += range(parents[-1] + 1, min(int(end) + 1, number)) if is_range else [int(end)]
    return parents


def own_type(text):
    words = text[:200].lower().replace(",", " ").split()[:OPENING_WORDS]
    return [{"type": next((TYPE_OF_WORD[w] for w in words if w in TYPE_OF_WORD), "apparatus")}]
