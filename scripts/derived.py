"""Test files made from other test files: handled, wrapped or spliced. None of this is used in training."""

import io
import random
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

import av
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

from effort_cli.media.perturbations import Perturbation
from effort_cli.media.reader import open_media

RATE = 8  # frames a second, of a spliced clip
SIZE = (640, 360)
INSERTED_SECONDS = 4


def _saved(picture: Image.Image, quality: int) -> Image.Image:
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=quality)
    return Image.open(buffer)


def _lettered(picture: Image.Image) -> Image.Image:
    picture = ImageOps.fit(picture, (1280, 720))
    font = ImageFont.load_default(110)
    ImageDraw.Draw(picture).text(
        (60, 420), "YOU WON'T\nBELIEVE THIS", "yellow", font, stroke_width=8, stroke_fill="black"
    )
    return _saved(picture, 80)


def _filtered(picture: Image.Image) -> Image.Image:
    vivid = ImageEnhance.Color(ImageEnhance.Contrast(picture).enhance(1.5)).enhance(1.4)
    return _saved(vivid.filter(ImageFilter.SHARPEN), 75)


shared = Perturbation("shared").apply
HANDLING: dict[str, Callable[[Image.Image], Image.Image]] = {
    "JPEG 40": lambda picture: _saved(picture, 40),
    "474 px thumbnail": lambda picture: _saved(ImageOps.contain(picture, (474, 474)), 75),
    "lettering": _lettered,
    "contrast and sharpening": _filtered,
    "quarter turn": lambda picture: _saved(picture.rotate(90, expand=True), 85),
}


def _footage(path: Path, seconds: float) -> list[Image.Image]:
    """Its start, behind bars if it has another shape. A clip that is too short runs to and fro."""
    count = round(seconds * RATE)
    with open_media(path) as media:
        frames = [ImageOps.pad(picture, SIZE) for _, picture in islice(media.frames(1, 1 / RATE), count)]
    return list(islice(cycle(frames + frames[::-1]), count))


def _montage(reals: Sequence[Path], seconds: int, rng: random.Random) -> Iterator[Image.Image]:
    """One to eight clips in a row."""
    clips = rng.sample(reals, rng.randint(1, min(8, seconds // 6)))
    for clip in clips:
        footage = _footage(clip, min(seconds / len(clips), 5))
        yield from islice(cycle(footage + footage[::-1]), round(seconds * RATE / len(clips)))


def write_spliced(path: Path, reals: Sequence[Path], insert: Path | None, rng: random.Random) -> float:
    """Write 20 s to two minutes of real footage, with four seconds of `insert` in it. Returns where those start."""
    seconds = rng.choice([20, 30, 60, 116])
    frames, at = list(_montage(reals, seconds, rng)), rng.randrange(seconds * RATE - 8)
    frames[at:at] = _footage(insert, INSERTED_SECONDS) if insert else []
    with av.open(path, "w") as container:
        options = {"crf": "23", "preset": "veryfast"}
        stream = container.add_stream("libx264", RATE, options, width=SIZE[0], height=SIZE[1])
        for picture in frames:
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode(None))
    return at / RATE
