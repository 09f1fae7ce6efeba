"""The commands that train and score models. Each model has its own options, in a file here."""

import click

from patentstream.cli.models import claim_type, classifier, grant_time, value

train, evaluate = click.Group("train"), click.Group("evaluate")

for _name, _module in {
    "classifier": classifier,
    "value": value,
    "claim-type": claim_type,
    "grant-time": grant_time,
}.items():
    train.add_command(_module.train, _name)
    evaluate.add_command(_module.evaluate, _name)
