"""The optimisation steps. The outcome depends on the recipe alone, not on how the work is divided."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from effort_cli import ranks
from effort_cli.errors import EffortError
from effort_cli.model.hardware import count_lanes, lanes
from effort_cli.training import focus
from effort_cli.training.network import Trainable
from effort_cli.training.pairs import Pairs, Source
from effort_cli.training.recipes import Recipe
from effort_cli.workers import cores, in_order

WARM_UP = 10  # steps
STANDARDISING_PAIRS = 32
LOTS = 2**31  # sets their random numbers apart from those that make a pair
ROOM_FOR_A_PAIR = 2 * 2**30  # bytes of a graphics card; a pair through all of ViT-L/14 keeps 0.8 GB for its backward


@dataclass(frozen=True)
class Step:
    step: int
    real_loss: float
    fake_loss: float
    orthogonality: float
    singular_values: float
    change: float


@dataclass(frozen=True)
class Pass:
    pixels: Tensor
    keep: Tensor | None  # the patches to use
    labels: Tensor
    sources: list[Source]
    lots: Tensor  # for a backward pass


def pairs_a_pass(device: torch.device) -> int:
    """Gradients add up over passes. A card that gets small ones spends its time waiting for work."""
    if device.type == "cuda":
        return max(torch.cuda.get_device_properties(device).total_memory // ROOM_FOR_A_PAIR, 1)
    return 2 if device.type == "mps" else 1


class Loop:
    def __init__(self, network: Trainable, pairs: Pairs, recipe: Recipe) -> None:
        self.network, self.pairs, self.recipe, self.step = network, pairs, recipe, 0
        self.device = network.centre.device
        self.parameters = list(network.parameters())
        multiples = {"adapter.S": recipe.singular_rate, "head_weight": recipe.head_rate}
        groups = [{"params": [p], "multiple": multiples.get(name, 1)} for name, p in network.named_parameters()]
        self.optimiser = torch.optim.Adam(groups)
        self.focus = focus.Focus(pairs.sources)

    def state(self) -> dict[str, Any]:
        state = {"step": self.step, "network": self.network.state_dict(), "optimiser": self.optimiser.state_dict()}
        return state | ({"focus": (self.focus.weighed, self.focus.recent)} if self.recipe.focus else {})

    def restore(self, state: dict[str, Any]) -> None:
        self.step = state["step"]
        self.network.load_state_dict(state["network"])
        self.optimiser.load_state_dict(state["optimiser"])
        if self.recipe.focus:
            self.focus.weighed, self.focus.recent = state["focus"]

    def _inputs(self, numbers: Sequence[int]) -> Pass:
        examples = [example for number in numbers for example in self.pairs[number]]
        pixels = torch.from_numpy(np.stack([example.pixels for example in examples]))
        labels = torch.tensor([example.label for example in examples])
        sources = [(example.label, example.source) for example in examples]
        lots = [np.random.default_rng([self.recipe.seed, number, LOTS]).random(2, np.float32) for number in numbers]
        return Pass(pixels, self._patches(numbers), labels, sources, torch.from_numpy(np.concatenate(lots)))

    def _patches(self, numbers: Sequence[int]) -> Tensor | None:
        patches = self.network.start.backbone.patches
        if self.recipe.patches == 1 or not patches:
            return None
        orders = [np.random.default_rng([self.recipe.seed, number]).permutation(patches) for number in numbers]
        return torch.from_numpy(np.repeat(orders, 2, axis=0)[:, : round(self.recipe.patches * patches)])

    def _on_device(self, inputs: Pass, views: slice = slice(None)) -> tuple[Tensor, Tensor | None]:
        return inputs.pixels[views].to(self.device), None if inputs.keep is None else inputs.keep[views].to(self.device)

    def _passes(self, step: int) -> list[Sequence[int]]:
        count, size = self.recipe.batch_size // 2, pairs_a_pass(self.device)
        own = ranks.share(range(step * count, (step + 1) * count))
        return [own[start : start + size] for start in range(0, len(own), size)]

    def _gradients(self, inputs: Pass) -> tuple[Tensor, ...]:
        """The pass's tally by source, its share of the real and the fake loss, then of each parameter's gradient."""
        # Views that go through one by one can be left out of the backward pass. That pays on a CPU alone.
        size = 1 if self.recipe.focus and self.device.type == "cpu" else len(inputs.labels)
        parts = [self._losses(inputs, slice(start, start + size)) for start in range(0, len(inputs.labels), size)]
        losses = torch.cat(parts).detach().cpu()
        by_class = torch.zeros(2).index_add_(0, inputs.labels, losses) * 2 / self.recipe.batch_size
        sums = self.focus.tally(inputs.sources, losses), by_class
        weights = focus.by_lot(losses, inputs.lots) if self.recipe.focus else torch.ones_like(losses)
        drawn = [part @ w.to(self.device) for part, w in zip(parts, weights.split(size), strict=True) if w.any()]
        if not drawn:
            return *sums, *map(torch.zeros_like, self.parameters)
        loss = torch.stack(drawn).sum() / self.recipe.batch_size
        return *sums, *torch.autograd.grad(loss, self.parameters, materialize_grads=True)

    def _losses(self, inputs: Pass, views: slice) -> Tensor:
        logits = self.network(*self._on_device(inputs, views))
        return F.cross_entropy(logits, inputs.labels[views].to(self.device), reduction="none")

    @torch.no_grad()
    def _features(self, number: int) -> Tensor:
        return self.network.features(*self._on_device(self._inputs(range(number, number + 1))))

    def _rate(self) -> float:
        if not self.recipe.decay:
            return self.recipe.learning_rate
        return self.recipe.learning_rate * min((self.step + 1) / WARM_UP, 1, 2 * (1 - self.step / self.recipe.steps))

    def run(self, until: int) -> Iterator[Step]:
        count = 1 if self.recipe.method == "full" else count_lanes(self.device)  # each lane holds a set of gradients
        with lanes(count) as pool:
            spread = pool.map if count > 1 else map
            if self.step == 0 and self.recipe.taps:
                self.network.standardise(torch.cat(list(spread(self._features, range(STANDARDISING_PAIRS)))))
            while self.step < until:
                # Pairs are made ahead only up to the next weighing, which changes what is drawn.
                steps = range(self.step, min((self.step // focus.STEPS + 1) * focus.STEPS, until))
                if self.recipe.focus:
                    self.pairs.weigh(self.focus.emphasis())
                passes = (numbers for step in steps for numbers in self._passes(step))
                inputs = in_order(self._inputs, passes, cores(), self.recipe.batch_size)
                for step in steps:
                    yield self._step(spread(self._gradients, [next(inputs) for _ in self._passes(step)]))
        self.pairs.weigh({})

    def _step(self, passes: Iterable[tuple[Tensor, ...]]) -> Step:
        network, recipe = self.network, self.recipe
        totals = [torch.zeros_like(self.focus.recent), torch.zeros(2), *map(torch.zeros_like, self.parameters)]
        for parts in passes:
            torch._foreach_add_(totals, parts)
        ranks.add_up(totals)
        tally, losses, *gradients = totals
        if not losses.isfinite().all():
            raise EffortError("The loss is no longer a number. Start again with a lower --learning-rate.")
        for parameter, gradient in zip(self.parameters, gradients, strict=True):
            parameter.grad = gradient
        constraints = network.constraints()
        if constraints.requires_grad:
            strengths = torch.tensor([recipe.orthogonality, recipe.singular_values], device=self.device)
            (strengths @ constraints).backward()
        if recipe.decay:
            torch.nn.utils.clip_grad_norm_(self.parameters, 1)
        for group in self.optimiser.param_groups:
            group["lr"] = group["multiple"] * self._rate()
        self.optimiser.step()
        self.step += 1
        self.focus.recent = self.focus.recent + tally
        if self.step % focus.STEPS == 0:
            self.focus.close_round()
        return Step(self.step, *losses.tolist(), *constraints.tolist(), network.change())  # type: ignore[call-arg]
