"""Known answers, for checking an installation."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import av
import imagecodecs
import matplotlib
import numpy as np
from PIL import Image, PngImagePlugin

from effort_cli.errors import UnreadableError
from effort_cli.media.reader import read_picture
from effort_cli.model.catalogue import WEIGHTS
from effort_cli.scanning.results import FileResult
from effort_cli.scanning.scan import Scan, find_files
from effort_cli.scanning.settings import Settings

ANSWERS = WEIGHTS / "selftest.json"
PORTRAIT = Path(matplotlib.get_data_path()) / "sample_data" / "grace_hopper.jpg"
FORMATS = ("jpg", "webp", "avif", "heic", "jxl", "tiff", "gif")
# Between machines, landmarks and sums differ in their last digits.
EXACT, FAST = 0.005, 0.05


def write_scored(folder: Path) -> None:
    portrait = read_picture(PORTRAIT)
    portrait.save(folder / "portrait.png")
    y, x = np.mgrid[:384, :512]
    waves = np.stack([np.sin(x / 9 + y / 31), np.cos(np.hypot(x - 200, y - 150) / 7), np.sin(x * y / 4000)], -1)
    declared = PngImagePlugin.PngInfo()
    declared.add_text("parameters", "waves\nSteps: 20, Sampler: Euler, CFG scale: 7")
    Image.fromarray((127 + 120 * waves).round().astype(np.uint8)).save(folder / "waves.png", pnginfo=declared)
    with av.open(folder / "clip.mkv", "w") as container:
        stream = container.add_stream("ffv1", 2, width=448, height=448, pix_fmt="bgr0")
        for shift in (0, 16):
            container.mux(stream.encode(av.VideoFrame.from_image(portrait.crop((shift, 0, shift + 448, 448)))))  # type: ignore[attr-defined]
        container.mux(stream.encode(None))  # type: ignore[attr-defined]


def _answer(result: FileResult) -> dict[str, Any]:
    scores = [result.score, result.synthetic and result.synthetic.score, *(face.score for face in result.faces)]
    return {"declares_ai": bool(result.provenance and result.provenance.declares_ai), "scores": scores}


def answers(folder: Path, device: str | None, precision: str | None) -> dict[str, dict[str, Any]]:
    with Scan(find_files([folder]), Settings(device=device, precision=precision, fresh=True)) as scan:
        scan.plan = replace(scan.plan, first_pass=False)  # the known answers are the full network's
        return {Path(result.path).name: _answer(result) for result in scan.results()}


def _matches(found: dict[str, Any], known: dict[str, Any], within: float) -> bool:
    alike = found["declares_ai"] == known["declares_ai"] and len(found["scores"]) == len(known["scores"])
    return alike and None not in found["scores"] and bool(np.allclose(found["scores"], known["scores"], 0, within))


def reads_back(picture: Image.Image, path: Path) -> bool:
    if path.suffix == ".jxl":
        path.write_bytes(imagecodecs.jpegxl_encode(np.asarray(picture)))
    else:
        picture.save(path)
    try:
        return bool(np.abs(np.asarray(read_picture(path), float) - np.asarray(picture)).mean() < 8)
    except UnreadableError:
        return False


def run_selftest(device: str | None) -> Iterator[tuple[str, bool]]:
    known = json.loads(ANSWERS.read_text())
    with tempfile.TemporaryDirectory() as name:
        folder, portrait = Path(name), read_picture(PORTRAIT).reduce(2)
        write_scored(folder)
        for precision, within in (("fp32", EXACT), (None, FAST)):
            for file, found in answers(folder, device, precision).items():
                yield f"scores {file} at {precision or 'the default precision'}", _matches(found, known[file], within)
        for suffix in FORMATS:
            yield f"reads {suffix}", reads_back(portrait, folder / f"format.{suffix}")


def write_answers() -> None:
    """Pin the answers of the shipped models as they now are."""
    with tempfile.TemporaryDirectory() as name:
        write_scored(Path(name))
        ANSWERS.write_text(json.dumps(answers(Path(name), "cpu", "fp32"), indent=1) + "\n")
