from functools import cache

import pytest

from patentstream_models.classifier.loading import load_classifier
from patentstream_models.repository.selection import Selection
from tests.support import need_encoder


@pytest.fixture(scope="session")
def shipped():
    @cache
    def load(name):
        if name == "accurate":
            need_encoder()
        return load_classifier(Selection(classifier=name))

    return load


@pytest.fixture(params=["fast", "accurate"])
def classifier(request, shipped):
    return shipped(request.param)
