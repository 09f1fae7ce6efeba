"""The names of the four models."""

CLASSIFIER, VALUE, CLAIM_TYPE, GRANT_TIME = MODELS = (
    "classifier",
    "value",
    "claim_type",
    "grant_time",
)
READS_CLASSES = (VALUE, GRANT_TIME)
"""These also read a filing's facts, and the classifier's answer. The others read its text alone."""
