from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import labelled_folder, scene

from effort_cli.datasets.discovery import read_data
from effort_cli.datasets.samples import FAKE, REAL
from effort_cli.errors import EffortError
from effort_cli.model.modelfile import read_model
from effort_cli.scanning.scorer import preprocessing
from effort_cli.training.focus import Focus, by_lot
from effort_cli.training.loop import Loop
from effort_cli.training.network import Trainable
from effort_cli.training.pairs import Pairs, Pool
from effort_cli.training.recipes import OURS
from effort_cli.training.staging import Staged
from effort_cli.training.state import State, state_path


@pytest.fixture
def items(tmp_path):
    samples = read_data(labelled_folder(tmp_path / "data", 6), training=True).samples
    return [Staged(sample, "", "PNG", 192, sample.files) for sample in samples]


@pytest.mark.parametrize("red", [FAKE, REAL])
def test_the_adapter_alone_learns_either_answer_under_a_fixed_head(items, model_files, red):
    items = [replace(i, sample=replace(i.sample, label=red if i.sample.label else 1 - red)) for i in items]
    start = read_model(model_files["general"])
    changes = {"head_rate": 0, "steps": 30, "batch_size": 4, "learning_rate": 0.02, "augmentation": "flip"}
    recipe, network = OURS["general"].model_copy(update=changes), Trainable(start, torch.device("cpu"), "fp32")
    list(Loop(network, Pairs(items, [], recipe, preprocessing(start), print), recipe).run(recipe.steps))
    views = [np.asarray(scene(50 + seed, (224, 224), fake)) for fake in (False, True) for seed in range(4)]
    blues, reds = network(torch.from_numpy(np.stack(views))).diff().detach().view(2, 4) * (1 if red == FAKE else -1)
    assert blues.max() < reds.min()
    torch.testing.assert_close(network.export().tensors["head.weight"], start.tensors["head.weight"])


def test_a_source_that_is_still_wrong_is_drawn_more(items):
    fakes = [i for i in items if i.sample.label == FAKE]
    fakes = [replace(i, sample=replace(i.sample, source=["easy", "hard"][n % 2])) for n, i in enumerate(fakes)]
    focus, pool = Focus([(FAKE, "easy"), (FAKE, "hard")]), Pool(fakes, 0)
    focus.recent += focus.tally([(FAKE, "easy"), (FAKE, "hard")] * 200, torch.tensor([0.0, 1.0] * 200))
    focus.close_round()
    pool.weigh(focus.emphasis())
    assert np.mean([pool.draw(n).sample.source == "hard" for n in range(1000)]) == pytest.approx(0.85, abs=0.02)


@pytest.mark.parametrize(("error", "drawn"), [(0, 0), (0.03, 0.1), (0.15, 0.5), (0.3, 1), (0.99, 1)])
def test_easy_views_are_seldom_drawn_and_keep_their_weight_on_average(error, drawn):
    weights = by_lot(-torch.full((1000,), 1.0 - error).log(), (torch.arange(1000) + 0.5) / 1000)
    assert (weights > 0).float().mean() == pytest.approx(drawn)
    assert weights.mean() == pytest.approx(float(error > 0), abs=1e-3)


@pytest.mark.parametrize("kept", [0, 0.001, 0.3, 0.9, 0.999])
def test_a_cut_off_state_names_itself_and_the_remedy(tmp_path, kept):
    state = State(tmp_path / "model")
    state.progress.head_features.append(torch.zeros(9000))
    state.save()
    whole = state_path(tmp_path / "model").read_bytes()
    state_path(tmp_path / "model").write_bytes(whole[: int(kept * len(whole))])
    with pytest.raises(EffortError, match=r"model\.state is damaged or cut off\. Add --fresh"):
        State(tmp_path / "model")
