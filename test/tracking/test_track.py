"""The target logic, against scripted scenes in place of a network."""

import numpy as np
import pytest
from blobs import BLUE, GROUND, RED, TWIN, BlobGuide, World, box_at, draw, ground, is_on, states

from hftrack_ros import HftrackError, Settings, State
from hftrack_ros.tracking.sources.matcher.sweep import Sweep

HOME = (300, 150)


@pytest.fixture
def world():
    world = World({RED: HOME})
    assert states(world.run(0.4, {RED: HOME})) == "t" * 12
    return world


@pytest.mark.parametrize("rate", [10, 30, 120])
@pytest.mark.parametrize("dropped", [0, 0.3])
def test_the_velocity_is_right_at_any_frame_rate(rate, dropped):
    world, random, seen = World({RED: (100, 100)}, rate), np.random.default_rng(rate), []
    while world.stamp < 1.2e9:
        frames = 1 + (random.random() < dropped)
        time = (world.stamp + frames * world.period) / 1e9
        seen += world.step({RED: (100 + 120 * time, 100 + 45 * time)}, frames=frames)
    assert set(states(seen)) == {"t"}
    np.testing.assert_allclose(
        np.mean([each.velocity for each in seen[len(seen) // 2 :]], 0), (120, 45), atol=4
    )
    np.testing.assert_allclose(seen[-1].velocity, (120, 45), atol=12)


@pytest.mark.parametrize(("rate", "frames"), [(10, 1), (30, 1), (120, 1), (120, 3)])
def test_timers_last_the_same_seconds_at_any_frame_rate(rate, frames):
    world = World({RED: HOME}, rate, Settings(lost_frames=15))
    world.run(2.05, {RED: HOME})
    assert world.engine.encoded - 1 == (6 if rate > 10 else 4)  # at 10 Hz, no more than every fifth frame
    gone = world.stamp
    while world.step({}, frames=frames)[0].state is not State.LOST:
        assert world.stamp - gone < 0.499e9
    assert world.stamp - gone == pytest.approx(0.5e9, abs=1e6)
    back = world.stamp
    while world.step({RED: HOME}, frames=frames)[0].state is not State.TRACKING:
        assert world.stamp - back < 0.066e9
    assert world.stamp - back >= 0.066e9


def test_a_stamp_in_seconds_is_refused(world):
    with pytest.raises(HftrackError, match="nanoseconds"):
        world.tracker.update(GROUND, stamp=0.5)


def test_a_stamp_that_goes_back_counts_as_one_frame(world):
    world.stamp -= 10**10
    seen = world.run(0.5, lambda time: {RED: (300 + 60 * (time + 9.6), 150)})
    assert set(states(seen)) == {"t"} and seen[-1].velocity[0] == pytest.approx(60, abs=8)


def test_a_vanished_target_is_doubted_then_lost_and_teaches_nothing(world):
    encoded, passes = world.engine.encoded, world.engine.passes
    gone = world.run(4, {})
    assert states(gone) == "uu" + "l" * 118
    assert is_on(gone[-1], HOME) and gone[-1].velocity == (0, 0)
    assert world.engine.encoded == encoded
    assert world.engine.passes - passes <= 120 + 4 * 60 + 6  # one a frame, and the search's budget


def test_with_a_guide_nothing_is_learned_at_the_border_until_the_target_has_stayed_there():
    def scene(time):
        return {RED: (max(60 - 90 * time, 15), 150)}

    world = World(scene(0), guide=BlobGuide())
    world.run(0.6, scene)
    encoded = world.engine.encoded
    assert set(states(world.run(2.5, scene))) == {"t"} and world.engine.encoded == encoded
    world.run(1, scene)
    assert world.engine.encoded > encoded


@pytest.mark.parametrize("x", [330, 350])
def test_what_the_box_landed_on_in_one_corrupt_frame_is_not_held_against_the_target(world, x):
    assert is_on(world.step({TWIN: (x, 150)})[0], (x, 150))
    back = world.run(0.2, {RED: HOME})
    assert states(back) == "t" * 6 and all(is_on(each, HOME) and each.cues.leap == 0 for each in back)


def test_one_good_frame_does_not_bring_it_back(world):
    world.run(0.2, {})
    there = {RED: HOME}
    assert states(world.step(there) + world.step({}) + world.run(0.1, there)) == "llltt"


def test_a_score_that_would_keep_a_target_does_not_take_it_back(world):
    world.tracker.settings = Settings(found_score=0.8)
    world.engine.scores[RED] = 0.75
    assert states(world.run(0.1, {RED: HOME}) + world.run(0.1, {})) == "tttuul"
    assert "t" not in states(world.run(1, {RED: HOME}))


def test_what_is_too_weak_at_first_is_too_weak_after_any_time(world):
    world.run(0.5, {})
    world.engine.scores[BLUE] = 0.6
    assert set(states(world.run(20, {BLUE: (420, 150)}))) == {"l"}


@pytest.mark.parametrize("place", [(30, 30), (610, 330), (500, 150)])
def test_it_is_found_anywhere_under_its_old_id(world, place):
    world.run(0.7, {})
    back = world.run(0.5, {RED: place})[-1]
    assert (back.id, back.state) == (1, State.TRACKING) and is_on(back, place)


def test_a_lookalike_that_was_there_before_is_not_taken():
    twin = {TWIN: (380, 150)}
    world = World({RED: HOME} | twin)
    world.run(0.4, {RED: HOME} | twin)
    assert "t" not in states(world.run(2, twin))
    assert is_on(world.run(0.3, {RED: HOME} | twin)[-1], HOME)


@pytest.mark.parametrize(("rate", "speed"), [(10, 0), (10, -50), (30, -50)])
def test_the_box_does_not_leave_with_a_twin_that_passes_in_front(rate, speed):
    def scene(time):
        return {RED: (200 + 50 * time, 150), TWIN: (300 + speed * (time - 2), 152)}

    world = World(scene(0), rate)
    last = world.run(4, scene)[-1]
    assert is_on(last, scene(4)[RED])


def walk_out(time):
    return {RED: (560 + 90 * time, 150)}


def test_what_turns_up_in_the_middle_is_not_what_left_by_the_border():
    world = World(walk_out(0))
    assert states(world.run(1.5, walk_out))[-1] == "l"
    assert "t" not in states(world.run(3, {TWIN: (300, 200)}))


def test_what_left_by_the_border_is_confirmed_when_it_comes_back_by_it():
    world = World(walk_out(0))
    world.run(1.5, walk_out)
    back = world.run(1.3, lambda time: {RED: (660 - 90 * (time - 1.5), 150)})
    assert back[-1].state is State.TRACKING and is_on(back[-1], (543, 150))


def test_a_twin_that_walked_elsewhere_meanwhile_is_not_taken():
    def scene(time):
        return ({RED: HOME} if time < 0.5 else {}) | {TWIN: (100 + 60 * time, 280)}

    world = World(scene(0))
    assert "t" not in states(world.run(4, scene)[16:])


def test_a_correction_keeps_the_id_and_shuns_the_object_that_the_box_was_on():
    both = {RED: HOME, BLUE: (420, 150)}
    world = World(both)
    world.run(0.2, both)
    assert world.tracker.correct(1, draw(both), box_at(420, 150), stamp=world.stamp).id == 1
    assert is_on(world.run(0.5, both)[-1], (420, 150))
    alone = world.run(2, {RED: (200, 250)})
    assert "t" not in states(alone) and not is_on(alone[-1], (200, 250))


def test_a_target_that_turns_back_beside_a_twin_is_kept():
    def scene(time):
        return {RED: (300 - 40 * abs(time - 2), 150), TWIN: (338, 150)}

    assert is_on(World(scene(0)).run(4, scene)[-1], scene(4)[RED])


def test_a_jerk_of_the_camera_is_not_the_targets_motion():
    wide = ground(1, 900)
    world = World({RED: HOME}, background=wide[:, :640])
    world.step({RED: HOME}, wide[:, :640])
    (after,) = world.step({RED: (HOME[0] - 120, HOME[1])}, wide[:, 120:760])
    assert after.state is State.TRACKING and world.engine.passes <= 2
    np.testing.assert_allclose(world.tracker.camera_motion @ (*HOME, 1), (180, 150, 1), atol=1)


def test_an_imu_places_the_crop_where_the_images_cannot():
    plain = np.full_like(GROUND, 120)
    world = World({RED: HOME}, background=plain)
    turned = np.array([[1, 0, 200.0], [0, 1, 0], [0, 0, 1]])
    (after,) = world.step({RED: (500, 150)}, plain, camera_motion=turned)
    assert after.state is State.TRACKING and is_on(after, (500, 150)) and world.engine.passes == 1
    assert world.tracker.camera_motion is None


def test_one_object_has_one_id():
    world = World({RED: HOME, TWIN: (345, 150)})
    world.tracker.add(draw({RED: HOME, TWIN: (345, 150)}), box_at(345, 150))
    for _ in range(40):
        first, second = world.step({RED: HOME})
        assert first.state is State.TRACKING and second.state is not State.TRACKING
    first, second = [world.step({RED: HOME, TWIN: (345, 150)}) for _ in range(10)][-1]
    assert is_on(first, HOME) and is_on(second, (345, 150)) and second.state is State.TRACKING


def test_the_threshold_moves_states_and_no_box():
    def scene(time):
        return {} if 0.5 < time < 0.8 else {RED: (200 + 50 * time, 150)}

    usual, strict = (
        World(scene(0), settings=each).run(1.5, scene) for each in (None, Settings(tracking_confidence=1))
    )
    assert [each.box for each in usual] == [each.box for each in strict]
    assert "t" in states(usual) and "t" not in states(strict)


def test_the_peak_logic_follows_the_best_score_and_never_searches():
    world = World({RED: HOME}, settings=Settings(logic="peak"))
    seen = world.run(1, lambda time: {RED: (300 + 90 * time, 150)})
    assert set(states(seen)) == {"t"} and is_on(seen[-1], (390, 150))
    assert states(world.run(1, {RED: (40, 320)}))[-1] == "l"
    assert (world.engine.passes, world.engine.encoded) == (60, 1)


@pytest.mark.parametrize("seed", range(20))
def test_a_sweep_comes_to_cover_the_whole_image(seed):
    random = np.random.default_rng(seed)
    bounds, side = random.integers(20, 900, 2), random.uniform(150, 500)
    sweep = Sweep(random.uniform(0, bounds), side, tuple(bounds))
    tiles = np.array([sweep.next(100) for _ in range(500)])
    points = random.uniform(0, bounds, (200, 1, 2))
    assert (np.abs(points - tiles).max(2).min(1) < side / 2).all()
