"""BERT with LoRA, and its backward pass for layer-wise relevance propagation (LRP).

The backward pass treats the attention weights, the layer norm's divisor and GELU's gate as
constants. The network is then linear, so gradient times input conserves relevance, except what the
biases absorb. Only those constants need saving, which is why it does not use autograd.

The tokens of all rows are concatenated. Only attention needs to know where a row ends.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from patentstream_models.classifier.accurate.precision import FloatProduct, Int8Product, Precision

_RENAMED = {  # from the names of Hugging Face's BERT
    "attention.output.dense": "merge",
    "attention.output.LayerNorm": "attention_norm",
    "intermediate.dense": "expand",
    "output.dense": "contract",
    "output.LayerNorm": "output_norm",
}


class LengthGroup(NamedTuple):
    """Consecutive rows of the same length, whose attention is computed in one call."""

    rows: int
    length: int
    padding: Tensor | None = None
    """A mask of rows by positions, if shorter rows were padded to that length."""


Saved = list[Tensor]
"""A stack of the constants that the forward pass saves and the backward pass pops."""


class LoraLinear(nn.Linear):
    """A frozen linear layer plus a trained low-rank update, `up @ down` (LoRA)."""

    backward: nn.Module

    def __init__(self, inputs: int, outputs: int, rank: int) -> None:
        super().__init__(inputs, outputs)
        self.requires_grad_(False)
        self.down = nn.Parameter(torch.randn(rank, inputs) / inputs**0.5)
        self.up = nn.Parameter(torch.zeros(outputs, rank))
        self.merged = False

    def reset_parameters(self) -> None:
        """Skips the random initialisation, since pretrained weights are loaded."""

    def forward(self, values: Tensor) -> Tensor:
        if self.merged:
            return super().forward(values.to(self.weight.dtype))
        change = functional.linear(functional.linear(values, self.down), self.up)
        return super().forward(values) + change

    def merge_lora(self, precision: Precision, returning: slice = slice(None)) -> None:
        """Folds LoRA into the weights. Relevance flows back only through `returning` outputs."""
        weight = self.weight.data + self.up.data @ self.down.data
        self.weight.data = weight.to(precision.dtype)
        self.bias.data = self.bias.data.to(precision.dtype)
        self.merged = True
        if precision.int8_backward:
            self.backward = Int8Product(weight[returning].T, precision.dtype)
        else:
            self.backward = FloatProduct(self.weight.data[returning].T)


class Norm(nn.LayerNorm):
    def forward(self, values: Tensor, saved: Saved | None = None) -> Tensor:
        normed, _, scale = torch.native_layer_norm(
            values, self.normalized_shape, self.weight, self.bias, self.eps
        )
        if saved is not None:
            saved.append(scale)
        return normed

    def backward(self, gradient: Tensor, saved: Saved) -> Tensor:
        gradient = gradient * self.weight.to(gradient.dtype)
        return gradient.sub_(gradient.mean(-1, keepdim=True)).mul_(saved.pop().to(gradient.dtype))


class BertLayer(nn.Module):
    def __init__(self, config: dict[str, Any], rank: int) -> None:
        super().__init__()
        width, inner = config["hidden_size"], config["intermediate_size"]
        self.heads = config["num_attention_heads"]
        self.project = LoraLinear(width, 3 * width, rank)  # to query, key and value
        self.merge = LoraLinear(width, width, rank)  # merges the heads: the output projection
        self.attention_norm = Norm(width, config["layer_norm_eps"])
        self.expand = LoraLinear(width, inner, rank)
        self.contract = LoraLinear(inner, width, rank)
        self.output_norm = Norm(width, config["layer_norm_eps"])

    def merge_lora(self, precision: Precision) -> None:
        values = slice(2 * self.project.in_features, None)
        self.project.merge_lora(precision, returning=values)
        for linear in self.merge, self.expand, self.contract:
            linear.merge_lora(precision)

    def forward(self, hidden: Tensor, groups: Sequence[LengthGroup], saved: Saved | None) -> Tensor:
        attended = []
        for group, projected in zip(groups, _split(self.project(hidden), groups), strict=True):
            by_head = projected.unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
            query, key, value = by_head.contiguous()
            scores = query * query.shape[-1] ** -0.5 @ key.mT
            if group.padding is not None:
                scores.masked_fill_(group.padding[:, None, None], -torch.inf)
            attention = scores.softmax(-1)
            attended.append(attention @ value)
            if saved is not None:
                saved.append(attention)
        hidden = self.attention_norm(hidden + self.merge(_joined(attended)), saved)

        inner = self.expand(hidden)
        active = functional.gelu(inner)
        if saved is not None:
            # GELU's gate is gelu(x) / x, or 0.5 at zero. That is three times as fast as `ndtr(x)`.
            saved.append(torch.div(active, inner, out=inner).nan_to_num_(0.5))
        output: Tensor = self.output_norm(hidden + self.contract(active), saved)
        return output

    def backward(self, gradient: Tensor, groups: Sequence[LengthGroup], saved: Saved) -> Tensor:
        gradient = self.output_norm.backward(gradient, saved)
        gradient += self.expand.backward(self.contract.backward(gradient).mul_(saved.pop()))
        gradient = self.attention_norm.backward(gradient, saved)
        of_values = [
            saved.pop().mT @ each.unflatten(-1, (self.heads, -1)).transpose(1, 2).contiguous()
            for each in reversed(_split(self.merge.backward(gradient), groups))
        ]
        return gradient.add_(self.project.backward(_joined(of_values[::-1])))


class Transformer(nn.Module):
    tokens: Tensor
    positions: Tensor

    def __init__(self, config: dict[str, Any], tensors: dict[str, Tensor], rank: int) -> None:
        super().__init__()
        given = {_our_name(name): tensor.float() for name, tensor in tensors.items()}
        self.register_buffer("tokens", given["word_embeddings.weight"])
        first_segment = given["token_type_embeddings.weight"][0]
        self.register_buffer("positions", given["position_embeddings.weight"] + first_segment)
        self.norm = Norm(config["hidden_size"], config["layer_norm_eps"])
        self._layers = [BertLayer(config, rank) for _ in range(config["num_hidden_layers"])]
        self.layers = nn.ModuleList(self._layers)
        for name, parameter in self.named_parameters():
            if re.search(r"project\.(weight|bias)", name):
                parts = (name.replace("project", each) for each in ("query", "key", "value"))
                parameter.data = torch.cat([given[part] for part in parts])
            elif not name.endswith((".down", ".up")):
                parameter.data = given[name].clone()

    def merge_lora(self, precision: Precision) -> None:
        for layer in self._layers:
            layer.merge_lora(precision)

    def embed(self, tokens: Tensor, places: Tensor) -> Tensor:
        return self.tokens.index_select(0, tokens) + self.positions.index_select(0, places)

    def forward(
        self, embedded: Tensor, groups: Sequence[LengthGroup], saved: Saved | None = None
    ) -> Tensor:
        hidden: Tensor = self.norm(embedded, saved)
        for layer in self._layers:
            hidden = layer(hidden, groups, saved)
        return hidden

    def backward(self, gradient: Tensor, groups: Sequence[LengthGroup], saved: Saved) -> Tensor:
        """From the output's gradient to the input's. Call `merge_lora` first."""
        gradient = gradient.to(self._layers[0].project.weight.dtype)
        for layer in reversed(self._layers):
            gradient = layer.backward(gradient, groups, saved)
        return self.norm.backward(gradient.float(), saved)


def _split(tokens: Tensor, groups: Sequence[LengthGroup]) -> list[Tensor]:
    """For each group, a view of its tokens by row and position."""
    parts = tokens.split([group.rows * group.length for group in groups])
    return [part.unflatten(0, group[:2]) for part, group in zip(parts, groups, strict=True)]


def _joined(by_head: Sequence[Tensor]) -> Tensor:
    """Concatenates all tokens again, from each group's values by row, head and position."""
    return torch.cat([each.transpose(1, 2).flatten(0, 1) for each in by_head]).flatten(1)


def _our_name(name: str) -> str:
    name = name.removeprefix("bert.").replace("embeddings.LayerNorm", "norm")
    name = name.removeprefix("embeddings.").replace("encoder.layer.", "layers.")
    for theirs, ours in _RENAMED.items():
        name = name.replace(theirs, ours)
    return (
        name.replace("attention.self.", "").replace(".gamma", ".weight").replace(".beta", ".bias")
    )
