"""Answers a dynamic batch in one call. Triton gathers the requests, but does not merge them."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from patentstream_models.errors import ModelFailureError, PatentstreamError
from patentstream_models.networks import Signature, Tensors
from patentstream_models.serving.failures import OutageError

Reply = Tensors | PatentstreamError
AnswerTogether = Callable[[Sequence[Tensors]], Iterable[Tensors]]


def answer_each(requests: Sequence[Tensors], answer_together: AnswerTogether) -> list[Reply]:
    """If the merged call fails, retries each request alone, so that a bad one fails no other."""
    try:
        return list(answer_together(requests)) if requests else []
    except OutageError as outage:
        return [outage] * len(requests)
    except ModelFailureError as failure:
        if len(requests) == 1:
            return [failure]
    return [copied(answer_each([request], answer_together)[0]) for request in requests]


def copied(reply: Reply) -> Reply:
    """A child's reply lies in memory that its next reply overwrites."""
    if isinstance(reply, PatentstreamError):
        return reply
    return {name: tensor.copy() for name, tensor in reply.items()}


def merge_rows(requests: Sequence[Tensors]) -> Tensors:
    """Concatenates the inputs of a network. `networks.Signature` says why that is possible."""
    if len(requests) == 1:
        return requests[0]
    return {name: np.concatenate([each[name] for each in requests]) for name in requests[0]}


def split_rows(
    merged: Tensors, requests: Sequence[Tensors], signature: Signature
) -> Iterator[Tensors]:
    """Each request's share of the outputs for `merge_rows(requests)`."""
    ends = dict.fromkeys(merged, 0)
    for request in requests:
        share = {}
        for name, start in ends.items():
            ends[name] += len(request[signature.outputs[name].rows_of])
            share[name] = merged[name][start : ends[name]]
        yield share
