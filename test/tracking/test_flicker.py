"""Lamps that flicker with the mains."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from event_scenes import SIZE, noise, path, record, scene, with_lamp

from hftrack_ros.events.buffer import EventBuffer
from hftrack_ros.events.options import EventOptions
from hftrack_ros.events.types import MILLISECOND, SECOND, Packet


@pytest.fixture(scope="module")
def moving():
    return record(scene(path((0, 30, 40, 30), (0.4, 160, 80, 30))), 0.4)


def cleaned(events):
    """The buffer after packets of 3 ms, and the events that it has kept from 0.1 s on."""
    buffer = EventBuffer(EventOptions(clock="shared"), Counter())
    for part in np.split(np.arange(len(events)), events.t.searchsorted(range(0, SECOND, 3 * MILLISECOND))):
        if len(part):
            buffer.push(Packet(events[part], SIZE))
    return buffer, buffer.log.read(SECOND // 10, SECOND).events()


@pytest.mark.parametrize(("hertz", "mains"), [(100, 100), (100.1, 100), (120, 120), (200, 100), (360, 120)])
def test_a_lamp_is_named_and_its_events_are_dropped(moving, hertz, mains):
    lit = with_lamp(moving, SIZE, 0.2, hertz)
    buffer, kept = cleaned(lit)
    real = np.isin(
        kept.t * 2**16 + kept.y * SIZE[0] + kept.x, moving.t * 2**16 + moving.y * SIZE[0] + moving.x
    )
    assert buffer.flicker.hertz == mains
    assert (~real).sum() < 0.15 * (len(lit) - len(moving))
    assert real.sum() > 0.4 * (moving.t >= SECOND // 10).sum()


@pytest.mark.parametrize("tick", [1, MILLISECOND, 5 * MILLISECOND, 10 * MILLISECOND])
def test_motion_and_noise_are_kept_however_coarse_their_times(moving, tick):
    dense = noise(np.random.default_rng(0), 0, SECOND // 2, 30)
    for events in moving, dense[dense.t.argsort()]:
        coarse = replace(events, t=events.t // tick * tick)
        buffer, kept = cleaned(coarse)
        assert buffer.flicker.hertz == 0
        assert len(kept) > 0.98 * (coarse.t >= SECOND // 10).sum()
