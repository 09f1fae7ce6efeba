"""BERT's forward pass, with low-rank adapters and with the rules that carry relevance through it.

A library's model would hide the three places where relevance differs from the gradient. There, the
attention weights, the norm's divisor and GELU's gate are held constant. The network is then linear
in its input, and input times gradient is layer-wise relevance with nothing lost but to the biases.
"""

import re
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_OUR_NAMES = {
    "attention.output.dense": "merge",
    "attention.output.LayerNorm": "attention_norm",
    "intermediate.dense": "expand",
    "output.dense": "contract",
    "output.LayerNorm": "output_norm",
}


class AdaptedLinear(nn.Linear):
    """A frozen layer plus a trained change of low rank."""

    def __init__(self, inputs: int, outputs: int, rank: int) -> None:
        super().__init__(inputs, outputs)
        self.requires_grad_(False)
        self.down = nn.Parameter(torch.randn(rank, inputs) / inputs**0.5)
        self.up = nn.Parameter(torch.zeros(outputs, rank))
        self.merged = False

    def reset_parameters(self) -> None:
        """The pretrained weights take their place."""

    def forward(self, values: Tensor) -> Tensor:
        result = super().forward(values)
        if self.merged:
            return result
        return result + functional.linear(functional.linear(values, self.down), self.up)

    def merge(self) -> None:
        self.weight.data = self.weight.float() + self.up.detach() @ self.down.detach()
        self.merged = True


class Norm(nn.LayerNorm):
    def forward(self, values: Tensor, for_relevance: bool = False) -> Tensor:
        if not for_relevance:
            return super().forward(values)
        centred = values - values.mean(-1, keepdim=True)
        scale = (centred.detach().square().mean(-1, keepdim=True) + self.eps).rsqrt()
        return torch.addcmul(self.bias, centred, scale * self.weight)


class Layer(nn.Module):
    def __init__(self, config: dict[str, Any], rank: int) -> None:
        super().__init__()
        width, inner = config["hidden_size"], config["intermediate_size"]
        self.heads = config["num_attention_heads"]
        self.project = AdaptedLinear(width, 3 * width, rank)
        self.merge = AdaptedLinear(width, width, rank)
        self.attention_norm = Norm(width, config["layer_norm_eps"])
        self.expand = AdaptedLinear(width, inner, rank)
        self.contract = AdaptedLinear(inner, width, rank)
        self.output_norm = Norm(width, config["layer_norm_eps"])

    def forward(self, hidden: Tensor, padding: Tensor, for_relevance: bool) -> Tensor:
        projected = self.project(hidden).unflatten(-1, (3, self.heads, -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4)
        if for_relevance:
            query, key = query.detach(), key.detach()
        attention = (query * query.shape[-1] ** -0.5 @ key.mT + padding).softmax(-1)
        attended = (attention @ value).transpose(1, 2).flatten(2)
        hidden = self.attention_norm(hidden + self.merge(attended), for_relevance)

        inner = self.expand(hidden)
        inner = (
            inner * torch.special.ndtr(inner.detach()) if for_relevance else functional.gelu(inner)
        )
        output: Tensor = self.output_norm(hidden + self.contract(inner), for_relevance)
        return output


class Transformer(nn.Module):
    pieces: Tensor
    positions: Tensor

    def __init__(self, config: dict[str, Any], tensors: dict[str, Tensor], rank: int) -> None:
        super().__init__()
        given = {_our_name(name): tensor.float() for name, tensor in tensors.items()}
        self.register_buffer("pieces", given["word_embeddings.weight"])
        first_segment = given["token_type_embeddings.weight"][0]
        self.register_buffer("positions", given["position_embeddings.weight"] + first_segment)
        self.norm = Norm(config["hidden_size"], config["layer_norm_eps"])
        self.layers = nn.ModuleList(Layer(config, rank) for _ in range(config["num_hidden_layers"]))
        for name, parameter in self.named_parameters():
            if re.search(r"project\.(weight|bias)", name):
                parts = (name.replace("project", each) for each in ("query", "key", "value"))
                parameter.data = torch.cat([given[part] for part in parts])
            elif not name.endswith((".down", ".up")):
                parameter.data = given[name].clone()

    def merge_adapters(self) -> None:
        for module in self.modules():
            if isinstance(module, AdaptedLinear):
                module.merge()

    def embed(self, pieces: Tensor) -> Tensor:
        return self.pieces[pieces] + self.positions[: pieces.shape[1]]

    def forward(self, embedded: Tensor, present: Tensor, for_relevance: bool = False) -> Tensor:
        padding = torch.where(present, 0, -torch.inf)[:, None, None, :]
        hidden: Tensor = self.norm(embedded, for_relevance)
        for layer in self.layers:
            hidden = layer(hidden, padding, for_relevance)
        return hidden


def _our_name(name: str) -> str:
    name = name.removeprefix("bert.").replace("embeddings.LayerNorm", "norm")
    name = name.removeprefix("embeddings.").replace("encoder.layer.", "layers.")
    for theirs, ours in _OUR_NAMES.items():
        name = name.replace(theirs, ours)
    return (
        name.replace("attention.self.", "").replace(".gamma", ".weight").replace(".beta", ".bias")
    )
