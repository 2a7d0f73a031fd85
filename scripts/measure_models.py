"""Scan the test files with the shipped models at default settings, and write what came out to results/.

usage: python scripts/measure_models.py WORK [SET]...

WORK is that of rebuild_models.py. Score these files for a release only: nothing may be chosen by them.
"""

import csv
import random
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import derived
from layouts import KINDS
from PIL import Image

from effort_cli.cli.display import Display
from effort_cli.datasets.samples import Sample
from effort_cli.evaluation.calibrate import Calibrator
from effort_cli.media.reader import read_picture
from effort_cli.model.catalogue import load_model, stored_path
from effort_cli.scanning.results import FileResult
from effort_cli.scanning.scan import Scan, find_files
from effort_cli.scanning.settings import Settings

LABELS = ("real", "fake")
RESULTS = Path(__file__).parents[1] / "results"
AS_THEY_ARE = ("stills", "clips", "layouts", "edits", "celeb-df", "web-swaps", "face-stills", "people")
QUOTED = ("stills", "clips", "celeb-df")  # by reports
SHARED, UNCLEARED, HANDLED, WRAPPED = 100, 100, 12, 10  # files of each class; the last two for each kind
SPLICED = {"clips": 10, "celeb-df": 4}
MONTAGES = 6
FAKE_CLIPS = 20  # each takes as long as thirty stills
PLACED_WITHIN = 1.5  # seconds


@dataclass(frozen=True)
class Case:
    path: Path
    label: str
    kind: str
    inserted_at: float | None = None


def _placed(case: Case, result: FileResult) -> bool:
    assert case.inserted_at is not None
    start, end = case.inserted_at, case.inserted_at + derived.INSERTED_SECONDS
    errors = (max(abs(s.start - start), abs(s.end - end)) for s in result.segments if s.flagged)
    return min(errors, default=float("inf")) <= PLACED_WITHIN


class Measures:
    def __init__(self, work: Path) -> None:
        self.test, self.made = work / "3" / "test", work / "3" / "made"
        self.made.mkdir(exist_ok=True)

    def files(self, name: str, label: str, flagged: bool = False) -> list[Path]:
        """In a fixed random order. `flagged` keeps those that were flagged as they are."""
        paths = sorted((self.test / name / label).glob("*/*"))
        if flagged:
            with (RESULTS / f"{name}.csv").open(newline="") as file:
                names = {row["file"] for row in csv.DictReader(file) if row["verdict"] == "likely-fake"}
            paths = [path for path in paths if path.stem[:12] in names]
        return random.Random(0).sample(paths, len(paths))

    def as_they_are(self, name: str) -> Iterator[Case]:
        for label in LABELS:
            limit = FAKE_CLIPS if (name, label) == ("clips", "fake") else None
            yield from (Case(path, label, path.parent.name) for path in self.files(name, label)[:limit])

    def record(self) -> None:
        """Put the rates in the shipped general model, for reports to quote."""
        cases = [case for name in QUOTED for case in self.as_they_are(name)]
        samples = [Sample((case.path,), LABELS.index(case.label), case.kind) for case in cases]
        model = Calibrator(Display()).measure(load_model("general"), [load_model("face")], samples)
        model.save(stored_path("general"))

    def _changed(
        self, changes: dict[str, Callable[[Image.Image], Image.Image]], count: int, flagged: bool
    ) -> Iterator[Case]:
        for label in LABELS:
            originals = self.files("stills", label, flagged and label == "fake")
            for number, (kind, change) in enumerate(changes.items()):
                for index in range(number * count, (number + 1) * count):
                    original = originals[index % len(originals)]
                    path = self.made / f"{original.stem}-{kind}.png"
                    change(read_picture(original)).save(path, compress_level=1)
                    yield Case(path, label, kind)

    def uncleared(self) -> Iterator[Case]:
        """Stills that are scanned again with no first pass."""
        rng = random.Random(3)
        for label in LABELS:
            paths = rng.sample(sorted(self.files("stills", label), key=str), UNCLEARED)
            yield from (Case(path, label, path.parent.name) for path in paths)

    def shared(self) -> Iterator[Case]:
        return self._changed({"shared": derived.shared}, SHARED, flagged=False)

    def handled(self) -> Iterator[Case]:
        return self._changed(derived.HANDLING, HANDLED, flagged=True)

    def wrapped(self) -> Iterator[Case]:
        rng, reals = random.Random(1), self.files("stills", "real")

        def wrapper(kind: str) -> Callable[[Image.Image], Image.Image]:
            return lambda picture: KINDS[kind](picture, [read_picture(p) for p in rng.sample(reals, 9)], rng).image

        return self._changed({kind: wrapper(kind) for kind in KINDS}, WRAPPED, flagged=True)

    def spliced(self) -> Iterator[Case]:
        rng, reals = random.Random(2), self.files("clips", "real")
        for name, count in SPLICED.items():
            for insert in self.files(name, "fake", flagged=True)[:count]:
                path = self.made / f"{insert.stem}.mp4"
                yield Case(path, "fake", name, derived.write_spliced(path, reals, insert, rng))
        for number in range(MONTAGES):
            derived.write_spliced(path := self.made / f"montage-{number}.mp4", reals, None, rng)
            yield Case(path, "real", "montage")

    def write(self, name: str) -> None:
        cases = list(self.as_they_are(name) if name in AS_THEY_ARE else getattr(self, name)())
        with Scan(find_files([case.path for case in cases]), Settings()) as scan:
            scan.plan = replace(scan.plan, first_pass=name != "uncleared")
            results = {Path(result.path): result for result in scan.results()}
        with (RESULTS / f"{name}.csv").open("w", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(["label", "kind", "file", "score", "verdict", "regions", "placed"])
            for case in sorted(cases, key=lambda case: (case.label, case.kind, case.path)):
                result = results[case.path]
                placed = "" if case.inserted_at is None else int(_placed(case, result))
                score = "" if result.score is None else f"{result.score:.4f}"
                writer.writerow(
                    [case.label, case.kind, case.path.stem[:12], score, result.outcome, len(result.regions), placed]
                )


if __name__ == "__main__":
    sets = (*AS_THEY_ARE, "uncleared", "shared", "handled", "wrapped", "spliced")
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(sets):
        sys.exit(__doc__)
    RESULTS.mkdir(exist_ok=True)
    measures = Measures(Path(sys.argv[1]).absolute())
    for chosen in sys.argv[2:] or sets:
        measures.write(chosen)
    if not sys.argv[2:]:
        measures.record()
