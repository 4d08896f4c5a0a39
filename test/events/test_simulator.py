import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import arrays

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.cleaning import in_time_order
from hftrack_ros.events.simulator import Sensor, Simulator

IDEAL = Sensor(mismatch=0, noise_hz=0, hot_share=0)
MS = 10**6


def net_counts(events, shape):
    counts = np.zeros(shape)
    np.add.at(counts, (events.y, events.x), 2 * events.p - 1)
    return counts


@settings(max_examples=40, deadline=None, derandomize=True)
@given(arrays(np.uint8, (5, 4, 7)))
def test_events_add_up_to_the_change_in_log_intensity(frames):
    simulator, total = Simulator(IDEAL), np.zeros((4, 7))
    for index, frame in enumerate(frames):
        events = simulator.step(frame, index * 10 * MS)
        assert ((events.start <= events.t) & (events.t < events.end)).all()
        total += net_counts(events, total.shape)
        change = np.log((frame + 10.0) / (frames[0] + 10.0))
        assert (abs(change - 0.2 * total) < 0.2001).all()


def test_crossings_are_timed_along_the_ramp():
    simulator = Simulator(IDEAL)
    assert not len(simulator.step(np.full((1, 1), 40, np.uint8), 5 * MS))
    events = simulator.step(np.full((1, 1), 90, np.uint8), 15 * MS)  # the light doubles
    assert events.p.tolist() == [1, 1, 1]
    assert events.t == pytest.approx(5 * MS + np.array([0.2, 0.4, 0.6]) / np.log(2) * 10 * MS, abs=1000)


def test_a_still_scene_gives_noise_and_hot_pixels_at_their_rates():
    simulator = Simulator(Sensor(noise_hz=2, hot_share=0.001, hot_hz=500))
    image = np.full((100, 100, 3), 128, np.uint8)
    simulator.step(image, 0)
    events = simulator.step(image, 1000 * MS)
    counts = np.bincount(events.y.astype(int) * 100 + events.x, minlength=10_000)
    assert (counts > 400).sum() == 10
    assert counts[counts < 400].mean() == pytest.approx(2, rel=0.05)


def test_the_seed_decides_the_events():
    frames = np.random.default_rng(0).integers(256, size=(2, 40, 50), dtype=np.uint8)

    def times(seed):
        simulator = Simulator(seed=seed)
        simulator.step(frames[0], 0)
        return in_time_order(simulator.step(frames[1], 33 * MS)).t

    assert np.array_equal(times(1), times(1))
    assert not np.array_equal(times(1), times(2))
    assert (np.diff(times(1)) >= 0).all()


def test_flow_makes_an_edge_sweep_over_the_pixels_in_turn():
    y, x = np.indices((96, 96))
    texture = 25 * np.sin(y / 3) + 10 * np.sin(x / 9)

    def slope(substeps):
        simulator = Simulator(IDEAL, substeps=substeps)
        for index, edge in enumerate((44, 52)):
            frame = np.roll(texture + np.where(x < 44, 200, 45), edge - 44, axis=1).astype(np.uint8)
            events = simulator.step(frame, index * 8 * MS)
        events = events[(events.x >= 44) & (events.x < 52)]
        return np.polyfit(events.x, events.t / MS, 1)[0]

    assert abs(slope(1)) < 0.1
    assert slope(8) == pytest.approx(1, abs=0.3)  # a millisecond a pixel


def test_a_new_size_or_a_jump_back_starts_afresh():
    simulator = Simulator(IDEAL)
    simulator.step(np.zeros((4, 4), np.uint8), 10 * MS)
    assert not len(simulator.step(np.full((4, 4), 255, np.uint8), 0))
    assert not len(simulator.step(np.zeros((8, 8), np.uint8), MS))
    assert len(simulator.step(np.full((8, 8), 255, np.uint8), 2 * MS)) == 64 * 16


@pytest.mark.parametrize("threshold", [0, -1, float("nan")])
def test_a_senseless_threshold_is_refused(threshold):
    with pytest.raises(HftrackError, match="threshold"):
        Sensor(threshold=threshold)
