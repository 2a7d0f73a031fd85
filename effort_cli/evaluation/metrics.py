"""Error rates, ROC curves and their 95% intervals.

An ordinary bootstrap of files that were all judged rightly never draws a mistake, and so claims certainty. Here the
files get random weights (Rubin's Bayesian bootstrap), and each class gets one more file, of half the usual weight,
that stands for those not met: judged as badly as can be for the lower bound, and as well for the upper.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

DRAWS = 1000
UNMET_WEIGHT = 0.5  # as in Jeffreys's interval for a share
WEIGHTS_AT_ONCE = 1_000_000  # bounds the memory
ROC_POINTS = 200
Z = 1.959964
Interval = tuple[float, float]
Numbers = Sequence[float] | np.ndarray
Draws = dict[str, np.ndarray]  # by figure, its value under each set of weights


@dataclass(frozen=True)
class Answers:
    """What one model made of the files of one class."""

    ranks: np.ndarray  # ordered like scores
    flagged: np.ndarray

    def __len__(self) -> int:
        return len(self.ranks)

    def with_unmet(self, flagged: bool) -> Answers:
        return Answers(np.append(self.ranks, np.inf if flagged else -np.inf), np.append(self.flagged, flagged))


class Classes[T](NamedTuple):
    real: T
    fake: T


class Bounds(NamedTuple):
    worst: Draws
    best: Draws

    def __sub__(self, other: Bounds) -> Bounds:
        return Bounds(
            {name: draws - other.best[name] for name, draws in self.worst.items()},
            {name: draws - other.worst[name] for name, draws in self.best.items()},
        )

    def interval(self, name: str) -> Interval:
        return float(np.quantile(self.worst[name], 0.025)), float(np.quantile(self.best[name], 0.975))


@dataclass(frozen=True)
class Roc:
    false_alarm_rate: list[float]
    detection: list[float]


def _shares_above(ranks: np.ndarray, weights: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[draw, cut]: the weight of the files above each cut, and of those at or above it."""
    order = np.argsort(-ranks)
    totals = np.zeros((len(weights), len(ranks) + 1))
    weights.take(order, 1).cumsum(1, out=totals[:, 1:])
    above, reached = ((-ranks[order]).searchsorted(-cuts, side) for side in ("left", "right"))
    return totals.take(above, 1), totals.take(reached, 1)


def _mean(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """In each draw. BLAS would start its threads for every row, which takes many times as long as the sum."""
    return np.einsum("...f,...f->...", weights, values)


def _weighted(answers: Classes[Answers], weights: Classes[np.ndarray], fake_share: float, rate: float) -> Draws:
    """Every figure that the classes present allow. A class's weights are [draw, file], and add up to 1 in a draw."""
    (real, fake), figures = answers, {}
    reals_right, fakes_right = _mean(weights.real, ~real.flagged), _mean(weights.fake, fake.flagged)
    figures["accuracy"] = (1 - fake_share) * reals_right + fake_share * fakes_right
    if fake_share < 1:
        figures["real_accuracy"] = reals_right
    if fake_share > 0:
        figures["fake_accuracy"] = fakes_right
    if 0 < fake_share < 1:
        # With the threshold at each fake in turn:
        reals_above, false_alarms = _shares_above(real.ranks, weights.real, fake.ranks)
        found = fake_share * _shares_above(fake.ranks, weights.fake, fake.ranks)[1]
        figures["auc"] = _mean(weights.fake, 1 - (reals_above + false_alarms) / 2)
        figures["ap"] = _mean(weights.fake, found / (found + (1 - fake_share) * false_alarms))
        figures["detection"] = _mean(weights.fake, false_alarms <= rate + 1e-12)
    return {name: values.round(12) for name, values in figures.items()}  # or all could add up to just over 1


def _fake_share(answers: Classes[Answers]) -> float:
    return len(answers.fake) / (len(answers.real) + len(answers.fake))


def _even_weights(files: int) -> np.ndarray:
    return np.ones((1, files)) / max(files, 1)


def figures(answers: Classes[Answers], rate: float) -> dict[str, float]:
    """`detection` is the share of fakes above the lowest threshold that flags at most `rate` of these reals."""
    weights = Classes(_even_weights(len(answers.real)), _even_weights(len(answers.fake)))
    return {name: float(value[0]) for name, value in _weighted(answers, weights, _fake_share(answers), rate).items()}


def by_class(labels: Numbers, scores: Numbers) -> Classes[Answers]:
    """A score above 0 counts as flagged, as a logit does."""
    real, fake = (np.asarray(scores, float)[np.asarray(labels) == label] for label in (0, 1))
    return Classes(Answers(real, real > 0), Answers(fake, fake > 0))


def auc(labels: Numbers, scores: Numbers) -> float | None:
    answers = by_class(labels, scores)
    return figures(answers, 0)["auc"] if len(answers.real) and len(answers.fake) else None


def _random_weights(reals: int, fakes: int) -> Iterator[Classes[np.ndarray]]:
    """The same for the same numbers of files, which is what pairs one model's draws with another's."""
    rng = np.random.default_rng(0)

    def draw(draws: int, files: int) -> np.ndarray:
        weights = np.hstack([rng.standard_exponential((draws, files)), rng.standard_gamma(UNMET_WEIGHT, (draws, 1))])
        return weights / weights.sum(1, keepdims=True)

    step = max(WEIGHTS_AT_ONCE // (reals + fakes), 1)
    for done in range(0, DRAWS, step):
        draws = min(step, DRAWS - done)
        yield Classes(draw(draws, reals), draw(draws, fakes))


def bounds(answers: Classes[Answers], rate: float) -> Bounds:
    """Those of two models on the same files, in the same order, can be subtracted."""
    worst = Classes(answers.real.with_unmet(flagged=True), answers.fake.with_unmet(flagged=False))
    best = Classes(answers.real.with_unmet(flagged=False), answers.fake.with_unmet(flagged=True))
    parts = [
        Bounds(*(_weighted(case, weights, _fake_share(answers), rate) for case in (worst, best)))
        for weights in _random_weights(len(answers.real), len(answers.fake))
    ]
    return Bounds(
        {name: np.concatenate([part.worst[name] for part in parts]) for name in parts[0].worst},
        {name: np.concatenate([part.best[name] for part in parts]) for name in parts[0].best},
    )


def share_interval(share: float, total: int) -> Interval:
    """Wilson's."""
    centre, reach = share * total + Z**2 / 2, Z * (total * share * (1 - share) + Z**2 / 4) ** 0.5
    return max((centre - reach) / (total + Z**2), 0), min((centre + reach) / (total + Z**2), 1)


def roc(answers: Classes[Answers]) -> Roc:
    """A point for each distinct score; of many, a selection that is densest where false alarms are few."""
    cuts = np.unique(np.concatenate([answers.real.ranks, answers.fake.ranks, [np.inf]]))[::-1]
    false_alarms, found = (
        _shares_above(part.ranks, np.ones((1, len(part))), cuts)[1][0] / len(part) for part in answers
    )
    if len(cuts) > ROC_POINTS:
        half = ROC_POINTS // 2
        rates = np.append(np.linspace(0, 1, half), np.geomspace(1 / len(answers.real), 1, half))
        kept = np.unique([0, *(false_alarms.searchsorted(rates, "right") - 1)])
        false_alarms, found = false_alarms[kept], found[kept]
    return Roc(false_alarms.round(6).tolist(), found.round(6).tolist())
