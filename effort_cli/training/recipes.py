"""What to train and how: our recipes for any folder, and the paper's for its benchmarks."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from effort_cli.errors import EffortError
from effort_cli.model.modelfile import Kernel, Method, Network, Task, View


class Recipe(BaseModel, frozen=True, extra="forbid"):
    task: Task
    backbone: str = "clip-l14"
    method: Method = "effort"
    rank: int = Field(default=1, ge=1)
    depth: float = 1.0  # the share of the backbone's blocks to use
    taps: int = 0  # how many blocks the head reads; 0 for the backbone's pooled output
    views: tuple[View, ...]
    kernel: Kernel = "opencv-cubic"

    steps: int = Field(ge=1)
    batch_size: int = Field(ge=2, multiple_of=2)
    learning_rate: float = 2e-4
    singular_rate: float = 1.0  # the learning rate of S, as a multiple; S starts near zero
    head_rate: float = 1.0
    decay: bool = False  # warm up, fall to zero over the second half, and clip gradients
    orthogonality: float = 1e-5  # λ1
    singular_values: float = 1e-4  # λ2
    patches: float = 1.0  # the share of patches that a training view keeps
    focus: bool = False  # draw more from the sources that are still got wrong, and seldom learn from easy views
    head_views: int = 0  # whole views on which the head is fitted again at the end
    checks: int = 4  # checkpoints to choose among on validation data; with none, the last is taken
    seed: int = Field(default=0, ge=0, lt=2**64)

    frames: int = 8  # a training video
    augmentation: Literal["sharing", "paper", "flip"] = "paper"
    twins: int = 0  # real pictures to make VAE twins of
    blends: bool = False  # self-blended faces
    made_up: float = 0.0  # the share of pairs whose fake is a twin or a blend, where there are true fakes too


_OURS: dict[str, Any] = {
    "rank": 4,
    "depth": 2 / 3,
    "taps": 4,
    "kernel": "pillow-bicubic",
    "batch_size": 16,
    "learning_rate": 2.5e-3,
    "singular_rate": 4.0,
    "head_rate": 0.04,
    "decay": True,
    "patches": 0.45,
    "focus": True,
    "augmentation": "sharing",
}
OURS = {
    "general": Recipe(
        task="general",
        views=("squash", "crop"),
        steps=1500,
        head_views=6400,
        made_up=0.12,
        **_OURS,
    ),
    "face": Recipe(task="face", views=("face",), steps=200, head_views=1600, blends=True, made_up=0.5, **_OURS),
}

# Section 4 of the paper, with the step counts of the authors' code: ten epochs of FaceForensics++, 18,000 for pictures.
PAPER = {
    "face": Recipe(task="face", views=("face",), steps=9000, batch_size=32),
    "general": Recipe(task="general", views=("tile",), steps=18_000, batch_size=48, augmentation="flip"),
}
PAPER_EPOCHS = 10
EPOCHS = 4  # a small folder is not worth our recipe's full length
MIN_STEPS = 40
# Adam moves every weight by about its rate, so the rate that suits an adapter would wreck a whole tower.
FULL_RATE = 1e-5
LORA_RATE = 1e-3
FINETUNING = {
    "steps": 60,
    "learning_rate": 3e-4,
    "head_rate": 0.1,
    "head_views": 1000,
    "checks": 0,
    "focus": False,
}


def _checked(fields: dict[str, Any]) -> Recipe:
    if fields["batch_size"] % 2:
        raise EffortError("The batch size must be even: a batch is half real and half fake.")
    return Recipe(**fields)


def _steps(recipe: Recipe, pictures: int, epochs: int, options: dict[str, Any]) -> int:
    return min(recipe.steps, max(epochs * pictures // options.get("batch_size", recipe.batch_size), MIN_STEPS))


def choose_recipe(task: Task, paper: bool, pictures: int, options: dict[str, Any]) -> Recipe:
    """`pictures` counts each video as its frames. `options` are the fields that the user has set."""
    recipe = (PAPER if paper else OURS)[task]
    fitted: dict[str, Any] = {"steps": _steps(recipe, pictures, PAPER_EPOCHS if paper else EPOCHS, options)}
    if rate := {"full": FULL_RATE, "lora": None if paper else LORA_RATE}.get(options.get("method", "")):
        fitted |= {"learning_rate": rate, "head_rate": recipe.head_rate * recipe.learning_rate / rate}
    return _checked(recipe.model_dump() | fitted | options)


def finetuning_recipe(network: Network, options: dict[str, Any]) -> Recipe:
    """Short and gentle, so that the model keeps what it knew."""
    own = network.model_dump(include={"task", "backbone", "method", "views", "kernel"})
    own |= {"rank": max(network.rank, 1), "taps": len(network.taps), "made_up": 0.2 * (network.task == "face")}
    if not network.taps:  # a pooled output is not trained to do without patches
        own["patches"] = 1.0
    if network.method == "full":
        own["learning_rate"] = FULL_RATE / 5
    return _checked(OURS[network.task].model_dump() | FINETUNING | own | options)
