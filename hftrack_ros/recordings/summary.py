"""What a recording holds, from one pass through it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from hftrack_ros.events.alignment import Aligner
from hftrack_ros.events.clock import CASES
from hftrack_ros.events.options import EventOptions
from hftrack_ros.events.types import SECOND, Frame, Packet
from hftrack_ros.recordings.base import DamagedRecording


def summarise(items: Iterable[Frame | Packet]) -> dict[str, Any]:
    """Counts, sizes, stamps in nanoseconds, and how the clocks relate. What does not apply is None."""
    aligner, on, triggers, damage = Aligner(EventOptions()), 0, 0, None
    frame: Frame | None = None
    sensor = first_stamp = first_event = last_event = None
    try:
        for item in items:
            if isinstance(item, Frame):
                frame, first_stamp = item, item.stamp if first_stamp is None else first_stamp
                aligner.push_frame(item, 0.0)
            else:
                sensor, events = item.size, item.events
                on, triggers = on + int(np.count_nonzero(events.p)), triggers + len(item.triggers)
                if len(events):
                    first_event = int(events.t.min()) if first_event is None else first_event
                    last_event = int(events.t.max())
                aligner.push_packet(item)
            aligner.pop(0.0, 0.0)
    except DamagedRecording as error:
        damage = str(error)
    counts, clock = aligner.counts, aligner.buffer.clock
    has_rate = counts["frames"] - counts["bad_stamps"] > 1
    both = frame is not None and sensor is not None
    # As for `--end`, the frames count where there are any. The last of them lasts for a period.
    if frame:
        duration = frame.stamp - (first_stamp or 0) + aligner.period * has_rate
    else:
        duration = (last_event or 0) - (first_event or 0)
    return {
        "duration": round(duration / SECOND, 6),
        "frames": counts["frames"],
        "frame_size": frame and list(frame.size),
        "frame_rate": round(SECOND / aligner.period, 3) if has_rate else None,
        "first_frame": first_stamp,
        "last_frame": frame and frame.stamp,
        "events": counts["events"],
        "on": on,
        "off": counts["events"] - on,
        "sensor_size": sensor and list(sensor),
        "first_event": first_event,
        "last_event": last_event,
        "triggers": triggers,
        "hot_pixels": len(aligner.buffer.hot_pixels),
        **{name: counts[name] for name in ("lost_packets", "invalid_events", "stray_events", "clock_resets")},
        "clock": CASES[clock.case] if both else None,
        "clock_offset": clock.choose(clock.offsets) / SECOND if both else None,
        "clock_drift_ppm": round(clock.drift * 1e6, 1) if both else None,
        "damage": damage,
    }
