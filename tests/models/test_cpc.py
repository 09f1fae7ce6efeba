import pytest

from patentstream_models.cpc import main_class
from patentstream_models.ensemble import Answer
from patentstream_models.filing import FilingFacts


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        (["H04L47/10", "G06F"], "H04L47/10"),
        (["G"], "G"),
        (["Y02E10/50", "C12R2001/19", "C12N1/20"], "C12N1/20"),
        (["HELLO", "EMPTY", "A1"], None),
    ],
)
def test_the_main_class_is_the_first_code_that_can_be_one(codes, expected):
    assert main_class(FilingFacts(cpc=codes), Answer(version="")) == expected
