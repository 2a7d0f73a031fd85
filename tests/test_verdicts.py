import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from looks import frame, measurement
from scipy.stats import norm

from effort_cli.model.calibration import Calibration, Measured
from effort_cli.scanning.closer import closer_times
from effort_cli.scanning.verdicts import judge

REALS = Calibration.fit(norm.ppf(np.arange(1, 20_001) / 20_001), 0.02, 20_000)
CALIBRATED = {task: {"still": REALS, "video": REALS} for task in ("general", "face")}
LOGITS = st.floats(-30, 30)


def verdict(*frames, calibrations=CALIBRATED, threshold=None, tolerance=0, measured=None, **facts):
    return judge("file", None, measurement(*frames, **facts), calibrations, threshold, tolerance, measured)


@pytest.mark.parametrize(
    ("faces", "pages", "regions", "stated"),
    [(0, 1, 0, 0.02), (1, 1, 0, 0.02), (12, 1, 0, 0.02), (0, 10, 0, 0.02), (0, 1, 1, 0.04), (0, 1, 15, 0.05)],
)
def test_real_files_are_flagged_at_the_stated_rate_however_much_is_in_them(faces, pages, regions, stated):
    rng = np.random.default_rng(1)

    def page(number):
        return frame(rng.normal(), rng.normal(size=faces), number, regions=rng.normal(size=regions))

    results = [verdict(*map(page, range(pages)), form="pages") for _ in range(1500)]
    assert stated / 3 < np.mean([result.verdict == "likely-fake" for result in results]) < stated * 1.35
    assert {result.false_alarm_rate for result in results} == {stated}


@pytest.mark.parametrize("shots", [1, 2, 3, 8])
def test_cuts_do_not_raise_the_rate_at_which_real_clips_are_flagged(shots):
    rng = np.random.default_rng(2)

    def montage():
        logits = rng.normal(size=shots).repeat(4)
        return [frame(logit, time=time, after_cut=time > 0 and time % 4 == 0) for time, logit in enumerate(logits)]

    results = [verdict(*montage(), form="video", duration=4 * shots) for _ in range(1000)]
    assert 0.02 / 3 < np.mean([result.verdict == "likely-fake" for result in results]) < 0.03
    assert {result.false_alarm_rate for result in results} == {0.02}


@given(LOGITS, st.floats(0.01, 5))
def test_the_score_always_rises_and_crosses_a_half_at_the_threshold(logit, more):
    lower, higher = verdict(frame(logit / 3)), verdict(frame(logit / 3 + more))
    assert 0 < lower.score < higher.score < 1
    assert (lower.score >= 0.5) == (lower.verdict == "likely-fake") == (logit / 3 >= REALS.logit_at(0.02))


def test_one_swapped_face_or_shot_is_enough():
    group = verdict(frame(-1, [-1, 0, 6, -2]))
    assert (group.verdict, [face.flagged for face in group.faces]) == ("likely-fake", [False, False, True, False])
    assert group.reasons == ("face 3 (top) looks swapped or altered",)
    shots = [frame(-1, [6 if 8 <= time < 12 else -1], time, after_cut=time % 4 == 0) for time in range(32)]
    clip = verdict(*shots, form="video", duration=32)
    assert clip.reasons == ("face 3 (top left) looks swapped or altered from 0:08 to 0:12",)
    assert [item.time for item in clip.frames if item.score > 0.5] == [8, 9, 10, 11]


def test_one_picture_among_others_is_enough_and_is_named():
    collage = verdict(frame(-1, regions=[5, -1, 0]))
    assert [region.flagged for region in collage.regions] == [False, True, False, False]
    assert collage.reasons == ("region 2 (top left) looks AI-generated",)
    assert collage.score == collage.regions[1].score and collage.synthetic.flagged


@pytest.mark.parametrize("starts", [[0], [7.3], [26], [3, 20.5]])
@pytest.mark.parametrize("of_face", [False, True])
def test_four_fake_seconds_are_found_and_placed(starts, of_face):
    times = np.arange(32) * 30 / 32 + 0.47
    logits = [5 if any(start <= time < start + 4 for start in starts) else -2 for time in times]
    frames = [frame(-2, [x], t) if of_face else frame(x, time=t) for x, t in zip(logits, times, strict=True)]
    clip = verdict(*frames, form="video", duration=30)
    placed = [(segment.start, segment.end) for segment in clip.segments if segment.flagged]
    assert clip.verdict == "likely-fake" and " from 0:" in clip.reasons[0]
    assert np.array(placed) == pytest.approx(np.array([(start, start + 4) for start in starts]), abs=0.5)
    assert all((segment.face == 0) == of_face for segment in clip.segments if segment.flagged)


@given(st.integers(0, 31), st.sampled_from([0.1, 1.0]))
def test_no_single_frame_vetoes_or_accuses(odd, gap):
    def clip(usual, exception):
        frames = (frame(-2, [exception if n == odd else usual], n * gap) for n in range(32))
        return verdict(*frames, form="video", duration=32 * gap)

    assert clip(4, -30).reasons == ("the face looks swapped or altered",)
    assert clip(-2, 30).reasons == (f"no signs in 32 frames, up to {gap:.2f} s apart",)


def test_a_face_in_one_frame_of_many_raises_a_doubt_and_no_more():
    clip = verdict(*(frame(-2, [9] * (time == 5), time) for time in range(10)), form="video", duration=10)
    assert (clip.verdict, clip.score < 0.5) == ("inconclusive", True) and "too few frames" in clip.reasons[0]


def test_frames_far_apart_get_a_closer_look_around_a_suspicious_one():
    sparse = [frame(3 if n == 10 else -3, time=n * 3.75) for n in range(32)]
    assert closer_times(sparse, 120) == pytest.approx([37.5 + n * 0.9375 for n in (-3, -2, -1, 1, 2, 3)])
    assert closer_times([frame(-3, time=n * 3.75) for n in range(32)], 120) == []
    assert closer_times([frame(3, time=n) for n in range(32)], 32) == []


def test_what_was_not_examined_rules_out_no_signs():
    assert "7 of its regions were not examined" in verdict(frame(-3, regions=[-3], left_out=7)).reasons[0]
    assert verdict(frame(-3, regions=[-3], region_flaw="too small")).verdict == "inconclusive"


def test_no_threshold_lies_past_the_highest_real_score():
    few = {"general": {"still": REALS}, "face": {"still": Calibration.fit(np.linspace(-3, 3, 99), 0.02, 99)}}
    result = verdict(frame(-3, [3.01]), calibrations=few)
    assert (result.verdict, result.false_alarm_rate) == ("likely-fake", pytest.approx(0.015 + 0.01))
    assert verdict(frame(-3, [30]), calibrations=few).rarity == result.rarity


def test_the_measured_rate_is_quoted_and_a_near_thing_is_borderline():
    measured = Measured(reals=1000, reals_flagged=38, fakes=0, fakes_flagged=0)
    assert verdict(frame(0), measured=measured).false_alarm_rate == 0.038
    assert [verdict(frame(x), tolerance=0.2).borderline for x in (0, 2.0, 2.1, 3)] == [False, True, True, False]


@given(LOGITS, LOGITS)
def test_what_cannot_be_judged_is_never_flagged(logit, face):
    flawed = verdict(frame(logit, [face], flaw="too small"))
    assert (flawed.verdict, flawed.reasons) == ("inconclusive", ("too small",))
    small_face = verdict(frame(-2, [face], face_flaw="too small"))
    assert (small_face.score, small_face.faces[0].counted) == (verdict(frame(-2)).score, False)


def test_an_uncalibrated_model_ranks_but_needs_a_threshold_to_judge():
    bare = {"general": {}, "face": {}}
    result = verdict(frame(3), calibrations=bare)
    assert (result.verdict, result.score) == ("inconclusive", result.synthetic.score)
    assert "uncalibrated" in result.reasons[0]
    assert [verdict(frame(x), calibrations=bare, threshold=0.5).verdict for x in (0.1, -0.1)] == [
        "likely-fake",
        "no-signs",
    ]
    assert verdict(frame(-3, [-3]), calibrations=CALIBRATED | {"face": {}}).verdict == "inconclusive"


@given(LOGITS, st.sampled_from(["absent", "remote", "invalid", "untrusted", "trusted"]))
def test_provenance_never_moves_a_score_or_lowers_a_verdict(logit, state):
    plain, signed = verdict(frame(logit)), verdict(frame(logit), c2pa=state)
    declared = verdict(frame(logit), c2pa=state, declares_ai=True, declared_by=("C2PA",))
    assert plain.score == signed.score == declared.score
    assert signed.verdict == plain.verdict
    assert declared.verdict == ("likely-fake" if plain.verdict == "likely-fake" else "declared-ai")
