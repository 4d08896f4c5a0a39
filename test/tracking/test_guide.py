"""The guide's late answers, against scripted scenes in place of both networks."""

import numpy as np
import pytest
from blobs import BLUE, HEIGHT, RED, SIDE, TWIN, WIDTH, BlobGuide, World, box_at, draw, is_on, states

from hftrack_ros import State

HOME = (300, 150)


def walk(time):
    return {RED: (100 + 60 * time, 150)}


def hand_over(time):
    """A twin covers the target, and then leaves so slowly that the box goes with it."""
    return {RED: HOME, TWIN: (HOME[0] + 40 * max(time - 0.5, 0), HOME[1])} if time > 0.3 else {RED: HOME}


@pytest.mark.parametrize("name", ["fast", "best"])
def test_it_takes_the_box_back_from_a_twin(name):
    assert not is_on(World(hand_over(0)).run(2.5, hand_over)[-1], HOME)
    last = World(hand_over(0), guide=BlobGuide(), guide_name=name).run(2.5, hand_over)[-1]
    assert is_on(last, HOME)


def test_a_late_answer_catches_up_with_a_moving_target():
    def scene(time):
        place = (100 + 150 * time, 150)
        return {RED: place, TWIN: (100 + 150 * min(time, 0.5), 150)} if time > 0.3 else {RED: place}

    world = World(scene(0), guide=BlobGuide())
    assert is_on(world.run(2, scene)[-1], scene(2)[RED])


def test_the_mask_moves_with_the_box_and_ends_with_the_target():
    world = World(walk(0), guide=BlobGuide())
    last = world.run(1, walk)[-1]
    mask, true = last.mask.pixels(0, 0, WIDTH, HEIGHT), (draw(walk(1)) == RED).all(2)
    assert (mask & true).sum() > 0.8 * (mask | true).sum()
    assert world.run(0.5, {})[-1].mask is None


def test_the_extent_that_the_user_drew_is_kept():
    world = World(walk(0), guide=BlobGuide(), guide_name="best")
    world.tracker.init(draw(walk(0)), (100 - 18, 150 - 18, 36, 36), stamp=0)
    guided, alone = world.run(1, walk)[-1], World(walk(0)).run(1, walk)[-1]
    assert guided.box.size > alone.box.size + 0.5 > SIDE - 1  # this matcher knows only the bare square


def test_it_looks_less_often_while_all_is_well_and_best_looks_at_every_frame():
    counts = {}
    for name, things in ("fast", walk), ("best", walk), ("fast", {}):
        world = World(walk(0), guide=(guide := BlobGuide()), guide_name=name)
        world.run(0.6, things)
        counts[name, bool(things)] = guide.looks
    assert 0 < counts["fast", True] < counts["fast", False] < counts["best", True] == 17


def test_offline_the_boxes_repeat_whatever_the_threads_do():
    one, two = (World(hand_over(0), guide=BlobGuide()).run(2, hand_over) for _ in range(2))
    assert one == two


def test_live_no_frame_waits_for_it_and_its_old_answers_stop_counting():
    world = World(walk(0), guide=(guide := BlobGuide()))
    assert world.run(0.5, walk)[-1].cues.guided
    world.tracker.live = True
    guide.free.clear()
    seen = world.run(2, walk)
    guide.free.set()
    assert set(states(seen)) == {"t"} and is_on(seen[-1], walk(2.5)[RED])
    assert not seen[-1].cues.guided and seen[-1].mask is None


def test_several_targets_take_turns():
    things = {RED: (100, 100), BLUE: (400, 250)}
    world = World(things, guide=BlobGuide())
    world.tracker.add(draw(things), box_at(400, 250), stamp=0)
    last = [world.step(things) for _ in range(30)][-1]
    assert all(each.cues.guided and each.state is State.TRACKING for each in last)
    np.testing.assert_allclose([each.mask.bounds().centre for each in last], list(things.values()), atol=2)


def test_a_target_may_be_removed_while_the_guide_looks_for_it():
    things = {RED: (100, 100), BLUE: (400, 250)}
    world = World(things, guide=BlobGuide())
    world.step(things)
    world.tracker.add(draw(things), box_at(400, 250), stamp=world.stamp)
    world.tracker.remove(1)
    assert world.run(0.5, things)[-1].cues.guided
