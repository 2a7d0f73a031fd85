"""The things in a file that are judged: its regions and its faces, each as a whole and, in a video, by stretches."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import fmean

from effort_cli.scanning.cutting import Role
from effort_cli.scanning.measurement import TASKS, Look, Measurement

STRETCH_SECONDS = 2.9  # so that one lies well within any four seconds
STRETCH_FRAMES = 3  # the fewest whose pooled score no single frame can make or break
# Each further region, face or shot is one more chance of a false alarm, and is paid for with a higher threshold.
# But a picture would be lost by merely standing among others, so this many pictures go unpaid for.
ALLOWANCE = 2.5


@dataclass(frozen=True)
class Reading:
    """Some looks at one thing, pooled."""

    looks: Sequence[Look]
    logit: float
    chances: float  # how many like it the file offers, beyond the allowance


@dataclass(frozen=True)
class Subject:
    role: Role
    looks: Sequence[Look]
    flaw: str | None  # why it does not count
    brief: bool  # seen in too few frames to be flagged
    whole: Reading
    stretches: Sequence[Reading]

    @property
    def readings(self) -> tuple[Reading, ...]:
        return self.whole, *self.stretches


@dataclass(frozen=True)
class Subjects:
    """All that one model judges in one file."""

    items: list[Subject]
    allowance: float  # by this factor a real file like this one is likelier to be flagged than a single picture

    @property
    def counted(self) -> list[Subject]:
        return [subject for subject in self.items if not subject.flaw]


def pooled(logits: Iterable[float]) -> float:
    """The mean of the middle half: no frame can veto the rest, and none can accuse alone."""
    ordered = sorted(logits)
    trim = (len(ordered) + 1) // 4
    return fmean(ordered[trim : len(ordered) - trim])


def common_flaw(flaws: Sequence[str | None]) -> str | None:
    """Why a video or a track cannot be judged, if three quarters of its frames cannot."""
    found = [flaw for flaw in flaws if flaw]
    return found[0] if 4 * len(found) > 3 * len(flaws) else None


def _stretches(looks: Sequence[Look], chances: float) -> list[Reading]:
    times, readings = [look.time for look in looks], []
    if times[-1] - times[0] <= STRETCH_SECONDS:
        return []
    for first, start in enumerate(times):
        inside = looks[first : bisect_right(times, start + STRETCH_SECONDS)]
        if len(inside) >= STRETCH_FRAMES:
            readings.append(Reading(inside, pooled(look.logit for look in inside), chances))
        if inside[-1] is looks[-1]:
            break
    return readings


class _Timeline:
    def __init__(self, measurement: Measurement) -> None:
        moments = measurement.moments
        self.moving = measurement.material == "video"
        self._times = [moment.time for moment in moments]
        self._shots = list(accumulate(int(moment.after_cut) for moment in moments))
        self._closer = {moment.time for moment in moments if moment.closer}
        # If no picture can be judged, then neither can anything in it.
        flaws = [moment.flaw for moment in moments]
        self._flaw = common_flaw(flaws) if self.moving or all(flaws) else None

    def flaw(self, track: Sequence[Look]) -> str | None:
        return self._flaw or common_flaw([look.flaw for look in track])

    def is_brief(self, track: Sequence[Look]) -> bool:
        return self.moving and len(track) < min(STRETCH_FRAMES, len(self._times))

    def sampled(self, looks: Sequence[Look]) -> Sequence[Look]:
        """A closer look is taken where scores are high, and would weigh too much in the whole."""
        evenly = [look for look in looks if look.time not in self._closer]
        return evenly if len(evenly) >= STRETCH_FRAMES else looks

    def shots(self, track: Sequence[Look]) -> float:
        """Stretches of one shot score alike, so it is shots that count as chances."""
        first, last = (self._shots[bisect_left(self._times, look.time)] for look in (track[0], track[-1]))
        return max(min(last - first + 1, (track[-1].time - track[0].time) / STRETCH_SECONDS), 1)


def find_subjects(measurement: Measurement, task: str) -> Subjects:
    timeline = _Timeline(measurement)
    tracks = [track for role in TASKS if TASKS[role] == task for track in measurement.tracks(role)]
    # A region that shows in one frame or two is a slip of the finder.
    tracks = [track for track in tracks if track[0].role != "region" or not timeline.is_brief(track)]
    flaws = [timeline.flaw(track) for track in tracks]
    counted = [track for track, flaw in zip(tracks, flaws, strict=True) if not flaw]
    rivals = [track for track in counted if not timeline.is_brief(track)]
    shots = max(sum(map(timeline.shots, rivals)), 1)
    pages = 1 if timeline.moving else len({track[0].time for track in counted}) or 1
    allowance = min(max(len(rivals), 1) / pages, ALLOWANCE) if task == "general" else 1

    items = []
    for track, flaw in zip(tracks, flaws, strict=True):
        usable = track if flaw else [look for look in track if not look.flaw]
        logit = pooled(look.logit for look in timeline.sampled(usable))
        whole = Reading(usable, logit, max(len(rivals) / allowance, 1))
        stretches = _stretches(usable, shots / allowance) if timeline.moving and not flaw else []
        items.append(Subject(track[0].role, track, flaw, timeline.is_brief(usable), whole, stretches))
    return Subjects(items, allowance)
