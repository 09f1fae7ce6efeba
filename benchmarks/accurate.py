"""The encoder of `accurate`, with explanations, against stock transformers and Captum.

Both get the same weights, the same word pieces and the same batches, sorted by length, on one
thread. Needs the `benchmark` extra.
"""

import time
from collections import defaultdict
from functools import partial
from statistics import median

import click
import numpy as np
import torch
from captum.attr import InputXGradient
from torch.nn.utils.rnn import pad_sequence
from transformers import BertModel, logging

from patentstream_models.classifier.accurate.network import AccurateNetwork
from patentstream_models.classifier.accurate.precision import FULL, has_bfloat16
from patentstream_models.classifier.accurate.pretrained import load_pretrained
from patentstream_models.classifier.accurate.reader import WordPieceReader
from patentstream_models.classifier.features import read
from patentstream_models.classifier.loading import load_classifier
from patentstream_models.events.filing import Filing
from patentstream_models.process_tuning import settle_for_serving
from patentstream_models.repository import store
from patentstream_models.repository.selection import Selection
from tests.support import need_encoder, real_rows

OURS, OURS_IN_FULL = "Ours, as served here", "Ours, float32"
PEER = "transformers and Captum, {}".format


class Peer:
    """At its best: merged adapters, frozen parameters, SDPA, and no second forward pass."""

    def __init__(self, encoder, numbers):
        self.encoder, self.numbers = encoder, numbers
        self.bert = BertModel.from_pretrained(need_encoder(), attn_implementation="sdpa")
        self.bert.requires_grad_(False).pooler = None
        copy(encoder.transformer.norm, self.bert.embeddings.LayerNorm)
        for ours, theirs in zip(encoder.transformer.layers, self.bert.encoder.layer, strict=True):
            attention = theirs.attention
            copy(ours.project, attention.self.query, attention.self.key, attention.self.value)
            copy(ours.merge, attention.output.dense)
            copy(ours.attention_norm, attention.output.LayerNorm)
            copy(ours.expand, theirs.intermediate.dense)
            copy(ours.contract, theirs.output.dense)
            copy(ours.output_norm, theirs.output.LayerNorm)
        self.bert.to(numbers)

    def __call__(self, embedded, contrast):
        real = embedded.weight[:, 0] > 0
        lengths = embedded.row[real].bincount().tolist()
        values, weight = (
            pad_sequence(each[real].split(lengths), batch_first=True)
            for each in (self.encoder.without_positions(embedded).to(self.numbers), embedded.weight)
        )
        present, outputs = weight[..., 0] > 0, []

        def lead(values):
            hidden = self.bert(inputs_embeds=values, attention_mask=present).last_hidden_state
            total = (hidden * weight).sum(1)
            logits = self.encoder.head(total * total.square().mean(1, keepdim=True).rsqrt())
            outputs.append(logits.detach())
            return (logits * contrast(logits.detach())).sum(1)

        shares = InputXGradient(lead).attribute(values.requires_grad_())
        return outputs[0], shares.detach().sum(-1, dtype=torch.float32)[present]


def copy(source, *parts):
    for name in "weight", "bias":
        for part, values in zip(parts, getattr(source, name).chunk(len(parts)), strict=True):
            getattr(part, name).copy_(values)


def explain_all(encoder, all_pieces, contrast, explain):
    """The outputs and the relevance of every word piece, in the order of the batches."""
    outputs, relevance = [], []
    for _, pieces in all_pieces.batches(encoder.tokens_per_batch):
        embedded = encoder.embed(pieces)
        of_batch, per_token = explain(embedded, contrast)
        outputs.append(of_batch)
        relevance.append(per_token[embedded.inside])
    return torch.cat(outputs).numpy(), torch.cat(relevance).numpy()


def check(what, found, expected, within):
    errors = [
        np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(found, expected, strict=True)
    ]
    print(f"{what}: outputs differ by {errors[0]:.2%}, relevance by {errors[1]:.2%}")
    assert all(np.less(errors, within)), "the contenders disagree"


@click.command()
@click.option("--filings", default=64, show_default=True)
@click.option("--rounds", default=7, show_default=True)
def main(filings, rounds):
    torch.set_num_threads(1)
    logging.disable_progress_bar()
    rows = real_rows("applications-2023/train")[:filings]
    classifier = load_classifier(Selection(classifier="accurate"))
    served = classifier.uncalibrated.network.encoder
    weights = store.load("classifier-accurate")
    pretrained = load_pretrained(weights.encoder, None)
    full = AccurateNetwork(weights, pretrained, precision=FULL).encoder
    words = read([Filing(**row) for row in rows])
    pieces = WordPieceReader(pretrained.tokenizer, weights.config["ignored"])(words)
    explain = partial(explain_all, full, pieces, classifier.contrast)
    contenders = {OURS: served.relevance}
    if has_bfloat16(full.device):
        contenders[PEER("bfloat16")] = Peer(full, torch.bfloat16)
    contenders |= {OURS_IN_FULL: full.relevance, PEER("float32"): Peer(full, torch.float32)}
    settle_for_serving()

    # This round also compiles the kernels, so it is not timed.
    found = {name: explain(each) for name, each in contenders.items()}
    by_gradient, by_peer = explain(full.gradient_times_input), found[PEER("float32")]
    check("Our gradient times input against Captum's", by_gradient, by_peer, (1e-4, 1e-3))
    check("Ours as served against float32", found[OURS], found[OURS_IN_FULL], (0.02, 0.1))
    if PEER("bfloat16") in found:
        check("The peer's bfloat16 against float32", found[PEER("bfloat16")], by_peer, (0.02, 0.2))

    rates = defaultdict(list)
    for _ in range(rounds):
        for name, contender in contenders.items():
            began = time.process_time()
            explain(contender)
            rates[name].append(len(rows) / (time.process_time() - began))
    print("\n| | Filings per CPU-second | Ours as served is faster by |\n|---|---|---|")
    for name, each in rates.items():
        # Within each round, so that a machine which drifts favours nobody.
        lead = median(np.divide(rates[OURS], each))
        print(f"| {name} | {median(each):.1f} | {lead:.2f} |")


if __name__ == "__main__":
    main()
