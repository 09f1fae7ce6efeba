"""The trainers' two optimiser loops: gradient descent for networks, and L-BFGS for calibration."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from patentstream_models.training.common import Track


def optimise(
    optimisers: Sequence[torch.optim.Optimizer],
    loss_at: Callable[[int], Tensor],
    steps: int,
    track: Track,
    warm_up: float = 0.0,
) -> None:
    """Gradient descent. Learning rates rise over the `warm_up` share of steps, and fall to zero."""

    def rate(step: int) -> float:
        return min((step + 1) / (warm_up * steps + 1), 1 - step / steps)

    schedules = [torch.optim.lr_scheduler.LambdaLR(each, rate) for each in optimisers]
    with torch.sparse.check_sparse_tensor_invariants(enable=False):
        for step in track(range(steps)):
            loss_at(step).backward()
            for optimiser, schedule in zip(optimisers, schedules, strict=True):
                optimiser.step()
                optimiser.zero_grad()
                schedule.step()


def minimise(loss: Callable[[Tensor], Tensor], start: list[float]) -> list[float]:
    """Minimises a smooth loss by L-BFGS. An L2 penalty towards `start` keeps the result finite."""
    first = torch.tensor(start)
    parameters = first.clone().requires_grad_()
    optimiser = torch.optim.LBFGS([parameters], max_iter=50, line_search_fn="strong_wolfe")

    def step() -> Tensor:
        optimiser.zero_grad()
        total = loss(parameters) + 0.5 * (parameters - first).square().sum()
        total.backward()
        return total

    optimiser.step(step)
    return [round(each, 4) for each in parameters.tolist()]
