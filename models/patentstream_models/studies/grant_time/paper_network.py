"""The paper's network: dense layers, one output, and the squared error of days."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from patentstream_models.columns.types import Doubles
from patentstream_models.studies.grant_time.splits import Splits
from patentstream_models.training.grant_time.scores import errors

BATCH_SIZE = 128
# The paper's 0.0005 suits its thousands of steps an epoch. Here there are about a dozen.
LEARNING_RATE = 0.002
_MAX_EPOCHS = 200
_PATIENCE_EPOCHS = 15
_ACTIVATIONS = {"sigmoid": nn.Sigmoid, "relu": nn.ReLU, "none": nn.Identity}
_CRITERION = "root_mean_square_error_days"


class Shape(NamedTuple):
    hidden_layers: int
    width: int
    activation: str


PAPER_SHAPE = Shape(2, 128, "sigmoid")
SHAPES = (
    Shape(0, 0, "none"),
    Shape(1, 128, "sigmoid"),
    PAPER_SHAPE,
    Shape(2, 512, "sigmoid"),
    Shape(2, 128, "relu"),
    Shape(2, 512, "relu"),
)

TrainingCurve = dict[str, list[dict[str, float]]]
"""For the training and the validation rows, the errors after each epoch."""


class Fitted(NamedTuple):
    estimate: Doubles
    """The days for the test rows, from the epoch with the lowest validation error."""
    curve: TrainingCurve


def fit_network(shape: Shape, data: Splits) -> Fitted:
    torch.manual_seed(0)
    network = _network(shape, len(data.names))
    optimiser = torch.optim.Adam(network.parameters(), lr=LEARNING_RATE)
    centre, spread = data.training.days.mean(), data.training.days.std() or 1.0
    inputs = torch.tensor(data.training.features).float()
    targets = torch.tensor((data.training.days - centre) / spread).float()

    def estimate(features: Doubles) -> Doubles:
        with torch.no_grad():
            scaled = network(torch.tensor(features).float())[:, 0].double().numpy()
        days: Doubles = scaled * spread + centre
        return days

    curve: TrainingCurve = {"training": [], "validation": []}
    best_epoch, best = 0, estimate(data.test.features)
    for epoch in range(_MAX_EPOCHS):
        for rows in torch.randperm(len(inputs)).split(BATCH_SIZE):
            optimiser.zero_grad()
            functional.mse_loss(network(inputs[rows])[:, 0], targets[rows]).backward()
            optimiser.step()
        for name, split in (("training", data.training), ("validation", data.validation)):
            curve[name].append(errors(split.days, estimate(split.features)))
        validation = curve["validation"]
        if validation[epoch][_CRITERION] <= validation[best_epoch][_CRITERION]:
            best_epoch, best = epoch, estimate(data.test.features)
        elif epoch - best_epoch >= _PATIENCE_EPOCHS:
            break
    return Fitted(best, curve)


def _network(shape: Shape, inputs: int) -> nn.Sequential:
    widths = [inputs, *[shape.width] * shape.hidden_layers]
    hidden = [
        layer
        for size in pairwise(widths)
        for layer in (nn.Linear(*size), _ACTIVATIONS[shape.activation]())
    ]
    return nn.Sequential(*hidden, nn.Linear(widths[-1], 1))
