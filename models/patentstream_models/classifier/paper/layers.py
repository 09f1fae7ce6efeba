"""Layers with a rule for relevance propagation. Each takes documents by steps by features."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from patentstream_models.classifier.paper.epsilon_rule import through_linear, through_sum


class Steps(NamedTuple):
    values: Tensor
    """Padded with zeros past each document's length."""
    lengths: Tensor

    @property
    def present(self) -> Tensor:
        steps = _places(self.values)
        return (steps < self.lengths[:, None])[..., None].expand_as(self.values)


class LrpLayer(nn.Module):
    def relevance(self, inputs: Steps, of_outputs: Tensor) -> Tensor:
        """The relevance of the inputs, in their shape."""
        raise NotImplementedError


class Conv(LrpLayer):
    """With a width of 1 it is a dense layer. Relevance passes through a ReLU unchanged."""

    def __init__(self, inputs: int, outputs: int, width: int = 1, relu: bool = True) -> None:
        super().__init__()
        self.linear = nn.Linear(width * inputs, outputs)
        self._width = width
        self._relu = relu

    def forward(self, inputs: Steps) -> Steps:
        values = self.linear(self._windows(inputs.values))
        values = values.relu() if self._relu else values
        return Steps(values * inputs.present[..., :1], inputs.lengths)

    def relevance(self, inputs: Steps, of_outputs: Tensor) -> Tensor:
        windows, present = self._windows(inputs.values), self._windows(inputs.present)
        of_windows = through_linear(
            windows, present, self.linear.weight, self.linear.bias, of_outputs
        )
        # Each input lies in several windows. Padding, which `roll` wraps around, has no relevance.
        parts = of_windows.chunk(self._width, -1)
        return torch.stack([p.roll(at - self._width // 2, 1) for at, p in enumerate(parts)]).sum(0)

    def _windows(self, values: Tensor) -> Tensor:
        margin, steps = self._width // 2, values.shape[1]
        padded = functional.pad(values, (0, 0, margin, margin))
        return torch.cat([padded[:, at : at + steps] for at in range(self._width)], -1)


class Average(LrpLayer):
    """Average pooling over disjoint windows or, without a width, over the whole document."""

    def __init__(self, width: int | None = None) -> None:
        super().__init__()
        self._width = width

    def forward(self, inputs: Steps) -> Steps:
        terms, present = self._terms(inputs)
        return Steps(terms.sum(2), present[:, :, 0, 0].sum(1))

    def relevance(self, inputs: Steps, of_outputs: Tensor) -> Tensor:
        of_terms = through_sum(*self._terms(inputs), 2, of_outputs)
        return of_terms.flatten(1, 2)[:, : inputs.values.shape[1]]

    def _terms(self, inputs: Steps) -> tuple[Tensor, Tensor]:
        steps = inputs.values.shape[1]
        width = self._width or steps
        values, present = (
            functional.pad(each, (0, 0, 0, -steps % width)).unflatten(1, (-1, width))
            for each in (inputs.values, inputs.present[..., :1])
        )
        return values / present.sum(2, keepdim=True).clamp(min=1), present


class BiLstm(LrpLayer):
    """A bidirectional LSTM. With `summarise`, it gives only the last state of each direction.

    It is made of two LSTMs, because torch's bidirectional one would start in the padding.
    """

    def __init__(self, inputs: int, units: int, summarise: bool = False) -> None:
        super().__init__()
        self.onward = nn.LSTM(inputs, units, batch_first=True)
        self.backward = nn.LSTM(inputs, units, batch_first=True)
        self._summarise = summarise
        for lstm in self.onward, self.backward:
            nn.init.ones_(lstm.all_weights[0][2][units : 2 * units])  # the forget gate, as in Keras

    def forward(self, inputs: Steps) -> Steps:
        onward = self.onward(inputs.values)[0]
        backward = self.backward(_reversed(inputs.values, inputs.lengths))[0]
        if self._summarise:
            last = (torch.cat([onward, backward], -1) * _is_last(inputs)).sum(1, keepdim=True)
            return Steps(last, torch.ones_like(inputs.lengths))
        both = torch.cat([onward, _reversed(backward, inputs.lengths)], -1)
        return Steps(both * inputs.present[..., :1], inputs.lengths)

    def relevance(self, inputs: Steps, of_outputs: Tensor) -> Tensor:
        lengths = inputs.lengths
        if self._summarise:
            onward, backward = (of_outputs * _is_last(inputs)).chunk(2, -1)
        else:
            onward, backward = of_outputs.chunk(2, -1)
            backward = _reversed(backward, lengths)
        of_reversed = _through_lstm(self.backward, _reversed(inputs.values, lengths), backward)
        return _through_lstm(self.onward, inputs.values, onward) + _reversed(of_reversed, lengths)


def _through_lstm(lstm: nn.LSTM, values: Tensor, of_states: Tensor) -> Tensor:
    """LRP through an LSTM. Where a gate multiplies a signal, the signal takes all relevance."""
    documents, steps, features = values.shape
    input_weight, state_weight, input_bias, state_bias = lstm.all_weights[0]
    weight, bias = torch.cat([input_weight, state_weight], 1), input_bias + state_bias
    inputs = torch.cat([values, functional.pad(lstm(values)[0], (0, 0, 1, -1))], -1)
    input_gate, forget_gate, signal, _ = (inputs @ weight.T + bias).chunk(4, -1)
    signal_weight, signal_bias = weight.chunk(4)[2], bias.chunk(4)[2]

    # A cell state is the sum of two terms: forget gate * last cell, and input gate * signal.
    terms = torch.stack([forget_gate.sigmoid(), input_gate.sigmoid() * signal.tanh()], 2)
    cell = values.new_zeros(documents, lstm.hidden_size)
    for step in range(steps):
        terms[:, step, 0] *= cell
        cell = terms[:, step].sum(1)

    of_values = torch.zeros_like(values)
    of_cell = of_state = torch.zeros_like(cell)
    term, feature = _places(terms, 2)[:, None], _places(inputs, 2)
    for step in reversed(range(steps)):
        of_cell = of_cell + of_state + of_states[:, step]
        exists = term >= (0 if step else 1)
        of_cell, of_signal = through_sum(terms[:, step], exists, -2, of_cell).unbind(1)
        present = feature < (inputs.shape[-1] if step else features)
        of_inputs = through_linear(inputs[:, step], present, signal_weight, signal_bias, of_signal)
        of_values[:, step], of_state = of_inputs[:, :features], of_inputs[:, features:]
    return of_values


def _reversed(values: Tensor, lengths: Tensor) -> Tensor:
    """Each document backwards, with its padding still at the end."""
    steps = _places(values)
    source = (lengths[:, None] - 1 - steps) % len(steps)
    return values.gather(1, source[..., None].expand_as(values))


def _is_last(inputs: Steps) -> Tensor:
    return (_places(inputs.values) == inputs.lengths[:, None] - 1)[..., None]


def _places(values: Tensor, dim: int = 1) -> Tensor:
    return torch.arange(values.shape[dim], device=values.device)
