"""Event decoders and the voxel grid, beside a memory copy and rclpy."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np

from hftrack_ros.bench.footage import SIZES, Footage
from hftrack_ros.bench.harness import Plan, Section, race, timed
from hftrack_ros.bench.packets import EVENT_PACKET, packet
from hftrack_ros.events.codecs import event_array
from hftrack_ros.events.decoder import EventDecoder, is_event_type
from hftrack_ros.events.types import MILLISECOND, Events
from hftrack_ros.events.voxels import voxel_grid
from hftrack_ros.recordings.base import EVENT_ARRAY
from hftrack_ros.recordings.reader import open_recording

GRID = 112  # hftrack-small's


def measure(plan: Plan) -> Section:
    section = Section("Events: millions a second on one core; the grid covers a search window")
    size = SIZES["720p"]
    for encoding in "evt3", "libcaer_cmp":
        stream = [packet(encoding, size, 50e6, 4 * MILLISECOND, index) for index in range(8)]
        rate = _throughput(section, f"{encoding}, generated", EVENT_PACKET, stream, plan)
        section.at_least(f"{encoding}: millions of events a second, decoded and voxelised", rate, 50)
    array = event_array.encode(Footage().events(3e6), size, 0)
    _throughput(section, "EventArray, generated", EVENT_ARRAY, [array], plan)
    for path in plan.recordings:
        _recorded(section, path, plan)
    _against_rclpy(section, array, plan)
    share = _gil_share(packet("evt3", size, 50e6, 100 * MILLISECOND, 0))
    section.at_most("evt3: longest hold on the GIL, in percent of the work", 100 * share, 25)
    return section


def _decode(msgtype: str, messages: list[bytes], voxels: bool) -> None:
    """Voxels are made once for as many messages as a frame has, and joining them counts."""
    decoder = EventDecoder(msgtype)
    for first in range(0, len(messages), 8):
        packets = [decoder.decode(message) for message in messages[first : first + 8]]
        if voxels:
            width, height = packets[0].size
            window = width // 3, height // 4, 4 * height // 9
            voxel_grid(Events.join([each.events for each in packets]), window, GRID)


def _throughput(section: Section, name: str, msgtype: str, messages: list[bytes], plan: Plan) -> float:
    decoder = EventDecoder(msgtype)
    count = sum(len(decoder.decode(message).events) for message in messages)
    source, target = np.ones((2, 13 * count), np.uint8)  # as many bytes as the decoded events have
    laps = {
        "decode": partial(timed, _decode, msgtype, messages, False),
        "decode_and_grid": partial(timed, _decode, msgtype, messages, True),
        "memory_copy": partial(timed, np.copyto, target, source),
    }
    rates = {key: count / seconds / 1e6 for key, seconds in race(dict(laps), plan.effort).items()}
    over_copy = rates["memory_copy"] / rates["decode_and_grid"]
    section.add(stream=name, per_message=round(count / len(messages)), **rates, time_over_copy=over_copy)
    return rates["decode_and_grid"]


def _recorded(section: Section, path: Path, plan: Plan) -> None:
    """The first 50 MB of the recording's first event topic."""
    chosen, messages, size = None, [], 0
    for message in open_recording(path).messages():
        if is_event_type(message.msgtype) and (chosen := chosen or message).topic == message.topic:
            messages.append(bytes(message.data))
            if (size := size + len(message.data)) > 50e6:
                break
    if chosen is None:
        section.skipped.append(f"{path} has no events")
    else:
        _throughput(section, f"{path.name}, recorded", chosen.msgtype, messages, plan)


def _against_rclpy(section: Section, message: bytes, plan: Plan) -> None:
    try:
        deserialize = import_module("rclpy.serialization").deserialize_message
        kind = import_module("dvs_msgs.msg").EventArray
    except ImportError:
        section.skipped.append("rclpy's decoding needs a sourced ROS with dvs_msgs")
        return
    decoder = EventDecoder(EVENT_ARRAY)
    times = race(
        {
            "rclpy": partial(timed, deserialize, message, kind),
            "ours": lambda: sum(timed(decoder.decode, message) for _ in range(20)) / 20,
        },
        3 * plan.effort,
    )
    count = len(decoder.decode(message).events)
    section.add(stream="EventArray, by rclpy", decode=count / times["rclpy"] / 1e6)
    section.at_least("EventArray: decoding rate over rclpy's", times["rclpy"] / times["ours"], 500)


def _gil_share(message: bytes) -> float:
    """How long another thread must wait at worst while one huge message is decoded and voxelised."""
    shares = []
    with ThreadPoolExecutor(1) as pool:
        for _ in range(5):
            work, waits = pool.submit(timed, _decode, EVENT_PACKET, [message], True), [0.0]
            while not work.done():
                waits.append(timed(time.sleep, 2e-4))
            shares.append(max(waits) / work.result() if len(waits) > 1 else 1.0)
    return float(np.median(shares))
