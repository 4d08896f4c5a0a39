"""What a pipeline reports about itself."""

from dataclasses import dataclass

from hftrack_ros.events.clock import CASES
from hftrack_ros.events.types import SECOND
from hftrack_ros.pipeline.observations import Intake
from hftrack_ros.pipeline.options import Options
from hftrack_ros.tracking.health import Fault

_NO_FRAMES = "events arrive but no images: for a camera with no frames, set `events_only: true`"


@dataclass(frozen=True)
class Status:
    """What a pipeline has seen so far. On events alone, each window counts as a frame."""

    # Totals; one that is still zero is absent. In: frames, packets, events. Frames: tracked_frames,
    # skipped_frames, frames_alone, triggered_frames, bad_stamps, time_jumps, resolution_changes. Events:
    # lost_packets, clock_resets, and those dropped as invalid_, stray_, hot_, flicker_, shed_ and
    # unused_events.
    counts: dict[str, int]
    clock: str  # which case applies, in words
    offset: float  # seconds added to event times, `time_offset` included
    drift: float  # parts per million that the host's clock gains on the sensor's
    hot_pixels: int
    flicker: int  # the frequency of the lamps whose events are left out, in hertz; 0 for none
    frames_alone: str  # as in the latest Step
    no_frames: str  # what to set, if only events have arrived and `events_only` is off
    faults: list[Fault]  # what the tracker finds wrong with its input

    @staticmethod
    def of(intake: Intake, options: Options, frames_alone: str, faults: list[Fault]) -> "Status":
        counts, clock = dict(+intake.counts), intake.buffer.clock
        only_events = "packets" in counts and "frames" not in counts
        return Status(
            counts,
            CASES[clock.case] + (", then from trigger edges" if "triggered_frames" in counts else ""),
            clock.choose(clock.offsets) / SECOND + options.time_offset,
            clock.drift * 1e6,
            len(intake.buffer.hot_pixels),
            intake.buffer.flicker.hertz,
            frames_alone,
            _NO_FRAMES if only_events and not options.events_only else "",
            faults,
        )
