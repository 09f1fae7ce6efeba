"""Regular English plurals, in both directions. All words are in lower case."""

from patentstream_models.columns.kernels import kernel_helper

_E, _I, _S = b"eis"


def plural(noun: str) -> str:
    if len(noun) < 3:
        return noun  # "a" is not the singular of "as"
    if noun.endswith(("s", "x", "z", "ch", "sh")):
        return noun + "es"
    return noun[:-1] + "ies" if noun[-1] == "y" and noun[-2] not in "aeiou" else noun + "s"


def singular_and_plural(word: str) -> list[str]:
    """The word, its plural, and each singular that it could be the plural of."""
    singulars = [word[:-1], word[:-2], word[:-3] + "y"]
    forms = [word, plural(word), *(s for s in singulars if len(s) > 2 and plural(s) == word)]
    return list(dict.fromkeys(forms))


@kernel_helper
def plural_ending(letters: int, third_last: int, second_last: int, last: int) -> tuple[int, bool]:
    """How many letters to take off a word to get its stem, and whether "y" takes their place.

    The models' vocabularies hold stems made by this rule, so a change needs new weights.
    """
    if last != _S:
        return 0, False
    if letters > 4 and third_last == _I and second_last == _E:
        return 3, True
    return int(letters > 3 and second_last != _S), False
