from dataclasses import replace

import numpy as np
import pytest
from packing import SIZE, random_events, rows

from hftrack_ros.events.alignment import Aligner
from hftrack_ros.events.cleaning import HotPixels, thin
from hftrack_ros.events.options import EventOptions
from hftrack_ros.events.types import MILLISECOND as MS
from hftrack_ros.events.types import SECOND, Events, Frame, Packet

NOW = 1_700_000_000 * SECOND
IMAGE = np.zeros(SIZE[::-1], np.uint8)


def frames(count, start=NOW + 50 * MS):
    return [Frame(IMAGE, start + 40 * MS * i) for i in range(count)]


def packets(events, count):
    return [Packet(events[part], SIZE) for part in np.array_split(np.arange(len(events)), count)]


def interleave(first, second, seed, most_ahead=3):
    """Each list keeps its order, and neither gets far ahead of the other."""
    random = np.random.default_rng(seed)
    places = [
        np.sort(np.linspace(0, len(first), len(each)) + random.random(len(each))) for each in (first, second)
    ]
    places[1] += random.uniform(-most_ahead, most_ahead)
    return [(first + second)[i] for i in np.argsort(np.concatenate(places), kind="stable")]


def align(items, live=False, **options):
    aligner = Aligner(EventOptions(**options), live=live)
    for item in items:
        aligner.push_frame(item, 0) if isinstance(item, Frame) else aligner.push_packet(item)
    aligner.flush()
    return aligner.pop(0, 1), aligner.counts


def between(events, start, end):
    return rows(events[(start <= events.t) & (events.t < end)])


@pytest.mark.parametrize("seed", range(20))
def test_windows_are_half_open_whatever_the_packets_and_their_order_among_frames(seed):
    events = random_events(3000, seed, NOW, 500 * MS)
    events.t[:] = events.t // MS * MS  # many fall exactly on a stamp
    aligned, _ = align(interleave(frames(11), packets(events, [1, 7, 50, 400][seed % 4]), seed))
    assert [each.index for each in aligned] == list(range(11))
    for each in aligned:
        assert rows(each.window.events()) == between(events, each.frame.stamp - 40 * MS, each.frame.stamp)


def test_a_packet_with_the_frames_stamp_releases_it_at_once():
    aligner = Aligner(EventOptions())
    for count, frame in enumerate(frames(4)):
        aligner.push_packet(Packet(random_events(50, 0, frame.stamp - 40 * MS, 30 * MS), SIZE, frame.stamp))
        aligner.push_frame(frame, 0)
        assert [len(each.window) for each in aligner.pop(0, 1)] == [[], [50, 50], [50], [50]][count]


def test_a_header_that_is_ahead_of_its_events_does_not_end_a_window():
    events, items = random_events(3000, 0, NOW - 10 * MS, 440 * MS), []
    for frame in frames(10):
        late = frame.stamp - 20 * MS
        items += [Packet(events[(late - 40 * MS <= events.t) & (events.t < late)], SIZE, frame.stamp), frame]
    for each in align(items)[0][1:-1]:
        assert rows(each.window.events()) == between(events, each.window.start, each.window.end)


def test_events_in_any_order_within_a_packet():
    events = random_events(3000, 0, NOW, 500 * MS)
    shuffled = [replace(p, events=p.events[np.argsort(p.events.x)]) for p in packets(events, 12)]
    for each in align(interleave(frames(11), shuffled, 0))[0]:
        assert sorted(rows(each.window.events())) == sorted(
            between(events, each.window.start, each.window.end)
        )


@pytest.mark.parametrize("away", [-SECOND, SECOND, -NOW, 10**17])
def test_strays_are_dropped_and_counted(away):
    events = random_events(5000, 0, NOW, 500 * MS)
    stream = packets(events, 50)
    stray = Events([NOW + away], [1], [1], [1])
    stream[10] = Packet(Events.join([stream[10].events[:40], stray, stream[10].events[40:]]), SIZE)
    stream[20] = Packet(Events.join([stream[20].events, stray]), SIZE)
    stream.insert(30, Packet(stray, SIZE))
    aligned, counts = align(interleave(frames(11), stream, 1, 0))
    assert (counts["stray_events"], counts["clock_resets"]) == (3, 0)
    assert all(rows(e.window.events()) == between(events, e.window.start, e.window.end) for e in aligned)


def test_a_few_events_after_a_still_scene_are_kept():
    events = Events.join([random_events(6, 0, NOW + 20 * MS), random_events(6, 1, NOW + 1500 * MS)])
    aligned, _ = align(interleave(frames(40), packets(events, 4), 0, 0), clock="shared")
    assert sum(len(each.window) for each in aligned) == 12


@pytest.mark.parametrize("seed", range(12))
def test_each_loop_gets_the_same_windows_whichever_stream_jumps_first(seed):
    events = random_events(3000, seed, NOW, 500 * MS)
    items = interleave(frames(10) * 3, packets(events, [12, 100][seed % 2]) * 3, seed, 2)
    aligned, counts = align(items, live=True)
    assert [each.index for each in aligned] == list(range(10)) * 3 and counts["time_jumps"] == 2
    for each in aligned:
        if each.index < 8:  # when the frames jump, those still waiting for events go without
            assert rows(each.window.events()) == between(events, each.frame.stamp - 40 * MS, each.frame.stamp)


def test_a_clock_that_is_set_is_not_a_loop():
    reset = frames(5) + frames(5, 2 * SECOND) + frames(5)
    assert [each.index for each in align(reset, live=True)[0]] == list(range(15))
    stepped = frames(100) + frames(5, NOW + 3 * SECOND)
    assert [each.index for each in align(stepped, live=True)[0]] == list(range(105))
    assert [each.index for each in align(frames(9) + frames(9, NOW))[0]] == list(range(18))
    assert [each.index for each in align(frames(9) * 2)[0]] == list(range(9)) * 2


def test_zero_repeated_and_wild_stamps_do_not_restart():
    stream = frames(12)
    for at, stamp in (3, 0), (5, stream[4].stamp), (8, 2 * NOW):
        stream[at] = Frame(IMAGE, stamp)
    aligned, counts = align(
        interleave(stream, packets(random_events(3000, 0, NOW, 500 * MS), 50), 0, 0), True
    )
    assert [each.index for each in aligned] == list(range(12)) and counts["bad_stamps"] == 2
    assert [at for at, each in enumerate(aligned) if not each.window] == [3, 5, 8]


def test_only_the_first_frames_of_a_silence_wait():
    aligner, stream = Aligner(EventOptions(), live=True), frames(6)
    aligner.push_packet(Packet(random_events(900, 0, NOW, 100 * MS), SIZE))
    for frame in stream[:3]:
        aligner.push_frame(frame, 0.0)
    assert [each.complete for each in aligner.pop(0.09, 0.1)] == [True, True]
    assert [each.complete for each in aligner.pop(0.1, 0.1)] == [False]
    for now, at_once in (3, 0), (4, 0), (5, 1):
        aligner.push_frame(stream[now], now)
        assert len(aligner.pop(now, 0.1)) == at_once and len(aligner.pop(now + 0.2, 0.1)) == 1 - at_once


def test_the_budget_sheds_evenly_in_space_and_time():
    events = random_events(400_000, 0, NOW, 100 * MS)
    aligned, counts = align(packets(events, 25) + frames(2), event_budget=1)
    kept = aligned[1].window.events()
    assert len(kept) == pytest.approx(40_000, rel=0.01)
    assert counts["shed_events"] == pytest.approx(300_000, rel=0.01)
    for values in kept.t - kept.start, kept.x, kept.y:
        assert np.histogram(values, 10)[0] == pytest.approx(4000, rel=0.08)


def test_thinning_does_not_alias_with_readout_order():
    index = np.arange(80_000)
    assert np.bincount(thin(Events(index, index % 8, 0 * index, 0 * index), 10_000).x) == pytest.approx(
        1250, 0.1
    )


def test_hot_pixels_stay_masked_and_a_flickering_lamp_is_kept():
    hot, t = HotPixels(SIZE, 100), np.arange(200) * MS // 2
    lamp = [(x, y) for x in range(50, 53) for y in range(50, 53)]

    def kept(step, pixels):
        events = Events.join(
            [Events(NOW + step * 100 * MS + t, 0 * t + x, 0 * t + y, t % 2) for x, y in pixels]
        )
        left = hot.filter(events[np.argsort(events.t)])
        return set(zip(left.x.tolist(), left.y.tolist(), strict=True))

    broken = [(0, 0), (345, 259), (9, 9), (10, 9)]
    assert [kept(step, lamp + broken) for step in range(7)][-1] == set(lamp)
    for step in range(7, 50):
        kept(step, lamp)
    assert kept(50, lamp + broken[:1]) == set(lamp)
    for step in range(51, 200):
        kept(step, lamp)
    assert len(hot) == 0
