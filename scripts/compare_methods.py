"""The paper's claim: each way to fine-tune CLIP B/16 on one narrow source, tested on other generators.

usage: python scripts/compare_methods.py WORK [SEED] > results/methods.csv

WORK is that of rebuild_models.py.
"""

import csv
import sys
from contextlib import closing
from functools import partial
from itertools import batched, zip_longest
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from PIL import Image

from effort_cli.datasets.discovery import read_data
from effort_cli.evaluation import metrics
from effort_cli.evaluation.analysis import effective_rank
from effort_cli.media.kinds import has_video_suffix
from effort_cli.media.reader import read_picture
from effort_cli.media.views import Preprocessing, cut
from effort_cli.model.engine import Engine
from effort_cli.model.hardware import choose_device, choose_precision, training_precision
from effort_cli.model.modelfile import Model
from effort_cli.scanning.scorer import preprocessing
from effort_cli.training.head import pair_features, refit_head
from effort_cli.training.loop import Loop
from effort_cli.training.network import Trainable, untrained
from effort_cli.training.pairs import Pairs
from effort_cli.training.recipes import FULL_RATE, LORA_RATE, PAPER, Recipe
from effort_cli.training.staging import Extraction, stage

NARROW = {"real": ("imagenet",), "fake": ("sd1", "ldm")}
FILES = {"train": 400, "val": 300}  # of each class
HEAD_RATE = 2.5e-3
LAST_STEPS = 20
BATCH = 16
# The paper's network and augmentation, with rates that suit a short run.
BASE = PAPER["general"].model_copy(
    update={"backbone": "clip-b16", "views": ("whole",), "kernel": "pillow-bicubic"}
    | {"steps": 100, "batch_size": BATCH, "decay": True, "learning_rate": 2.5e-3, "singular_rate": 4.0}
)
VARIANTS: dict[str, dict[str, Any]] = {  # the others are held against the first
    "Effort": {},
    "Full fine-tuning at 1e-5": {"method": "full", "learning_rate": FULL_RATE},
    "LoRA": {"method": "lora", "learning_rate": LORA_RATE},
    "Linear probe": {"method": "linear"},
    "Effort, no constraints": {"orthogonality": 0, "singular_values": 0},
    "Effort, both λ at 1": {"orthogonality": 1, "singular_values": 1},
}
COLUMNS = ("method", "loss", "auc", "lead_low", "lead_high", "real_accuracy", "fake_accuracy", "rank", "change")


def gathered(work: Path, how: Preprocessing) -> Path:
    """The narrow source, and stills of all the others in turn. All get one size and format, lest those tell."""
    out = work / "3" / "methods"
    for label, narrow in NARROW.items():
        sources = sorted((work / "3" / "general" / "train" / label).iterdir())
        for split, count in FILES.items():
            chosen = [sorted(source.iterdir()) for source in sources if (source.name in narrow) == (split == "train")]
            stills = [path for turn in zip_longest(*chosen) for path in turn if path and not has_video_suffix(path)]
            (folder := out / split / label).mkdir(parents=True, exist_ok=True)
            for path in stills[:count]:
                if not (copy := folder / f"{path.stem}.jpg").exists():
                    Image.fromarray(cut(read_picture(path), "whole", how)).save(copy, quality=95)
    return out


def trained(recipe: Recipe, pairs: Pairs, device: torch.device) -> tuple[Model, float, float]:
    """The model, its last loss on the training source, and how far its attention weights have moved."""
    model = untrained(recipe, "")
    if recipe.method != "linear":
        network = Trainable(model, device, training_precision(None, device))
        steps = list(Loop(network, pairs, recipe).run(recipe.steps))[-LAST_STEPS:]
        return network.export(), fmean((step.real_loss + step.fake_loss) / 2 for step in steps), steps[-1].change
    with closing(Engine([model], device, choose_precision(None, device))) as engine:
        by_label = pair_features(engine, pairs, range(FILES["train"]))
    model = refit_head(model, by_label)  # to its optimum, so that it is a fair baseline
    logits = torch.nn.functional.linear(by_label, **model.section("head."))
    return model, float(-logits.log_softmax(-1).diagonal(dim1=1, dim2=2).mean()), 0.0


def main(work: Path, seed: int) -> None:
    how, device = preprocessing(untrained(BASE, "")), choose_device(None)
    dataset = read_data(gathered(work, how), training=True)
    items = [item for item in stage(dataset.split("train"), Extraction(False, 1, True), print) if item]
    views = [cut(read_picture(sample.files[0]), "whole", how) for sample in dataset.split("val")]
    labels = [sample.label for sample in dataset.split("val")]
    out = csv.writer(sys.stdout, lineterminator="\n")
    out.writerow(COLUMNS)
    first = None
    for name, changes in VARIANTS.items():
        fields = BASE.model_dump() | changes | {"seed": seed}
        recipe = Recipe(**fields | {"head_rate": HEAD_RATE / fields["learning_rate"]})
        model, loss, change = trained(recipe, Pairs(items, [], recipe, how, print), device)
        with closing(Engine([model], device, choose_precision(None, device))) as engine:
            features = torch.cat(list(engine.pool.map(partial(engine.features, 0), batched(views, 4, strict=False))))
        answers = metrics.by_class(labels, engine.logits(0, features).diff()[:, 0].numpy())
        found, bounds = metrics.figures(answers, 0), metrics.bounds(answers, 0)
        lead = (bounds - first).interval("auc") if first else (0, 0)
        first = first or bounds
        figures = loss, found["auc"], *lead, found["real_accuracy"], found["fake_accuracy"]
        out.writerow([name, *(f"{x:.4f}" for x in figures), effective_rank(features.numpy()), f"{change:.2f}"])
        sys.stdout.flush()


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3) or not all(seed.isdigit() for seed in sys.argv[2:]):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0)
