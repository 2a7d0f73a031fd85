"""Which sources and views a model still gets wrong, so that training can spend its time on them."""

import torch
from torch import Tensor

from effort_cli.training.pairs import Source

STEPS = 25  # between one weighing of the sources and the next
WRONG = 0.3  # the probability on the wrong label from which a view is sure of a backward pass
WORST = 1.5  # a loss counts for no more than this, since the highest come from wrong labels
MEMORY = 0.96  # of the tally that outlasts a weighing
PRIOR = 5  # views at the mean loss that each source starts with
FLOOR = 0.3  # the emphasis on a source that is never got wrong


def by_lot(losses: Tensor, lots: Tensor) -> Tensor:
    """Each view's weight, given lots between 0 and 1. Most views that are right get none, and so need no backward pass.

    A gradient is in proportion to the error, and so is the chance of being drawn. Those drawn make up for the rest.
    """
    chances = (-torch.expm1(-losses) / WRONG).clamp(max=1)
    return torch.where(lots < chances, 1 / chances, 0)


class Focus:
    def __init__(self, sources: list[Source]) -> None:
        self._places = {source: place for place, source in enumerate(sources)}
        # [source, 2]: summed losses and views; up to the last weighing, and since.
        self.weighed, self.recent = torch.zeros(2, len(sources), 2)

    def tally(self, sources: list[Source], losses: Tensor) -> Tensor:
        rows = torch.stack([losses.cpu().clamp(max=WORST), torch.ones(len(losses))], 1)
        return torch.zeros_like(self.recent).index_add_(0, torch.tensor([self._places[s] for s in sources]), rows)

    def close_round(self) -> None:
        self.weighed, self.recent = MEMORY * self.weighed + self.recent, torch.zeros_like(self.recent)

    def emphasis(self) -> dict[Source, float]:
        losses, views = self.weighed.T
        if not losses.any():
            return {}
        mean = losses.sum() / views.sum()
        relative = (losses + PRIOR * mean) / (views + PRIOR) / mean
        # Rounded, so that sums taken in another order give the same draws.
        return dict(zip(self._places, (FLOOR + (1 - FLOOR) * relative).round(decimals=1).tolist(), strict=True))
