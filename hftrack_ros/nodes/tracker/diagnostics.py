"""What the tracker reports on /diagnostics, with the reason for any silence."""

import time
from collections import Counter
from statistics import fmean, median

from diagnostic_msgs.msg import DiagnosticStatus

from hftrack_ros.events.types import MILLISECOND
from hftrack_ros.following.guidance import OLDEST, is_evidence
from hftrack_ros.nodes.faults import ERROR, OK, WARN, status
from hftrack_ros.nodes.tracker import blindness
from hftrack_ros.nodes.tracker.run import Run
from hftrack_ros.pipeline.status import Status
from hftrack_ros.pipeline.step import Step
from hftrack_ros.tracking.health import Fault
from hftrack_ros.tracking.target import State

# Counts of the pipeline that deserve a warning when they rise.
_WARNINGS = {
    "bad_stamps": "an image's stamp is zero, repeated or out of order",
    "resolution_changes": "the images changed size",
    "time_jumps": "time jumped back, as when a bag loops",
    "image_restarts": "the images have a new publisher",
    "event_restarts": "the events have a new publisher",
    "lost_packets": "event messages were lost on the way",
    "invalid_events": "events lay outside the sensor or could not be read",
    "clock_resets": "the event sensor's clock was reset",
    "shed_events": "more events came than event_budget allows, so some were left out",
}
_COUNTS = {
    "images": ("bad_images", "bad_stamps", "resolution_changes", "time_jumps", "image_restarts", "frames"),
    "events": (
        "bad_event_messages", "lost_packets", "invalid_events", "clock_resets", "shed_events",
        "event_restarts", "stray_events", "hot_events", "flicker_events", "frames_alone",
        "packets", "events",
    ),
    "tracking": ("worker_failures", "refused_boxes", "bad_detections", "skipped_frames", "tracked_frames"),
    "rotation": ("bad_imu_messages",),
    "range": ("bad_depth_images",),
}  # fmt: skip
_REPEATED_EVENTS = 5  # messages


class Diagnostics:
    """Rates and latencies are those since the previous report; counts are totals."""

    def __init__(self, run: Run) -> None:
        self._run, self._host, self._cameras, self._faults = run, run.host, run.cameras, run.host.faults
        self._counts, self._then = Counter(run.pipeline.status().counts), time.monotonic()
        self._rates: dict[str, float] = {}

    @property
    def guide(self) -> str:
        """Which guide is in use, or how to get one."""
        if (name := self._run.tracker.guide_name) != "none":
            return f"the {name} guide is in use"
        if self._host.start.guide == "none":
            return "no guide is in use, as the parameter guide says"
        return "no guide is in use: run `hftrack download` and restart, to keep targets better and get masks"

    def report(self) -> list[DiagnosticStatus]:
        cameras, seen, now = self._cameras, self._run.pipeline.status(), time.monotonic()
        counts = Counter(seen.counts)
        counts["image_restarts"], counts["event_restarts"] = cameras.image.restarts, cameras.events.restarts
        risen, seconds = counts - self._counts, now - self._then
        self._counts, self._then = counts, now
        self._rates = {
            kind: risen[kind] / seconds for kind in ("frames", "tracked_frames", "packets", "events")
        }
        for kind in _WARNINGS.keys() & risen.keys():
            self._faults.warn(kind, _WARNINGS[kind], risen[kind])

        report = [self._tracking(seen), self._bearing(), self._rotation(), self._range()]
        report.append(status("guide", OK, self.guide, guide=self._run.tracker.guide_name))
        if cameras.image.on:
            report.insert(0, self._images(seen))
        if cameras.events.on:
            report.append(self._events(seen))
        if costs := self._host.estimates.take_costs():
            report.append(
                status("estimates", OK, "ok", rate_hz=len(costs) / seconds, cpu_ms=1e3 * fmean(costs))
            )
        return report

    def _part(
        self, name: str, level: bytes, problem: str, fine: str = "ok", **values: object
    ) -> DiagnosticStatus:
        kinds = _COUNTS.get(name, ())
        if name == "events" and not self._cameras.image.on:  # the windows of events then count as the images
            kinds += ("resolution_changes", "time_jumps")
        self._faults.explain(name, problem)
        warning = "; ".join(filter(None, map(self._faults.recent, kinds)))
        totals = {kind: self._counts[kind] or self._faults.counts[kind] for kind in kinds}
        text = "; ".join(filter(None, (problem, warning))) or fine
        return status(name, level if problem else WARN if warning else OK, text, **values, **totals)

    def _silence(self, seen: Status) -> str:
        """Why the input that boxes come from gives nothing."""
        cameras = self._cameras
        silence = cameras.source.silence()
        if not silence:
            return "the video has sent no key frame yet" if cameras.awaits_key_frame else ""
        if cameras.uses_events or cameras.image.received:
            return "; ".join(filter(None, (silence, seen.no_frames)))
        if self._host.node.count_publishers(cameras.events.topic):
            return (
                f"{silence}; for a camera with no frames, set `events_only: true` and `model: hftrack-small`"
            )
        return silence

    def _unseen_step(self) -> Step | None:
        """The last step, if it is fresh and has targets, but evidence of none."""
        step = self._run.step if self._host.outputs.last else None
        return step if step and step.targets and not any(map(is_evidence, step.targets)) else None

    def _lateness(self, what: str) -> str:
        delay = self._run.present.image_delay if self._host.outputs.last else 0.0
        return f"the {what} arrive {delay:.1f} s after their stamps, too late to steer by" * (delay > OLDEST)

    def _images(self, seen: Status) -> DiagnosticStatus:
        level, problem = ERROR, self._silence(seen) or (Fault.FROZEN if Fault.FROZEN in seen.faults else "")
        if not problem:
            step = self._unseen_step()
            level, problem = (
                WARN,
                self._lateness("images") or (blindness.of_image(step.frame.image) if step else ""),
            )
        repeats = self._run.tracker.health.repeats
        return self._part("images", level, str(problem), rate_hz=self._rates["frames"], repeats=repeats)

    def _tracking(self, seen: Status) -> DiagnosticStatus:
        outputs = self._host.outputs
        latencies, network = zip(*(outputs.take_latencies() or [(0.0, 0.0)]), strict=True)
        last = outputs.last
        if last is None:
            level, problem = ERROR, "no boxes: " + (self._silence(seen) or "no new frame has been tracked")
        elif last.targets:
            lost = (f"target {each.id} is lost" for each in last.targets if each.state == State.LOST)
            level, problem = WARN, "; ".join((*seen.faults, *lost))
        elif self._host.live().detection_class:
            silence = self._run.selector.detector.silence()
            level, problem = WARN, "no target set: " + (silence or "no detection of detection_class yet")
        else:
            level, problem = WARN, "no target set: call set_target, or click in the overlay"
        return self._part(
            "tracking",
            level,
            problem,
            targets=", ".join(f"{each.id} {each.state}" for each in (last.targets if last else ())),
            rate_hz=self._rates["tracked_frames"],
            latency_ms=1000 * median(latencies),
            network_ms=1000 * median([each for each in network if each] or [0.0]),
            worst_latency_ms=1000 * max(latencies),
        )

    def _events(self, seen: Status) -> DiagnosticStatus:
        cameras = self._cameras
        level, problem = ERROR, cameras.events.silence()
        if cameras.image.on:
            alone = problem or seen.frames_alone
            level, problem = WARN, alone and f"tracking on frames alone: {alone}"
        if not problem:
            level, problem = WARN, self._event_fault(seen)
        return self._part(
            "events",
            level,
            problem,
            f"a lamp flickers at {seen.flicker} Hz, and its events are left out" if seen.flicker else "ok",
            rate_hz=self._rates["packets"],
            events_per_second=round(self._rates["events"]),
            clock=seen.clock,
            clock_offset_ms=1000 * seen.offset,
            clock_drift_ppm=seen.drift,
            hot_pixels=seen.hot_pixels,
            flicker_hz=seen.flicker,
        )

    def _event_fault(self, seen: Status) -> str:
        """What is wrong with events that do arrive."""
        alone = not self._cameras.image.on
        if self._cameras.event_repeats >= _REPEATED_EVENTS:
            return "the event camera is frozen: it repeats one message"
        if found := [each for each in seen.faults if each is not Fault.FROZEN]:
            return "; ".join(found)
        if alone and (late := self._lateness("events")):
            return late
        step = self._unseen_step() if alone else self._host.outputs.last and self._run.step
        return blindness.of_events(step, alone) if step else ""

    def _bearing(self) -> DiagnosticStatus:
        """Many rigs have no calibration, so only one that cannot be used is a warning."""
        info, fault = self._cameras.info, self._cameras.no_bearing
        if self._host.live().field_of_view and (fault or not info.received):
            return self._part("bearing", OK, "", "from field_of_view")
        fine = "ok" if info.received else f"no bearings: {info.silence()}; or set field_of_view"
        return self._part("bearing", WARN, fault and f"no bearings: {fault}", fine)

    def _rotation(self) -> DiagnosticStatus:
        sensors, filter, step = self._run.sensors, self._run.filter, self._run.step
        problem = sensors.imu.silence()
        if not problem and not filter.imu_check.agrees:
            problem = (
                f"{sensors.imu.topic} disagrees with the images and is not used; it is taken to be mounted "
                f"{sensors.mounted}. Check that, its units (rad/s), and that it turns with the camera"
            )
        elif not problem and step and self._host.outputs.last and not filter.has_imu:
            problem = f"{sensors.imu.topic} is late, unreadable, or on another clock than the images"
        used = f"from the IMU's {sensors.attitude.source or 'data'}, mounted {sensors.mounted}"
        text = f"from the images: {problem}" if problem else used
        delay = filter.delay.nanoseconds / MILLISECOND
        wrong = sensors.imu.received and (problem or sensors.lacks_transform)
        return self._part("rotation", WARN, text if wrong else "", text, image_delay_ms=delay)

    def _range(self) -> DiagnosticStatus:
        sensors, ranges = self._run.sensors, self._run.ranges
        problem = sensors.depth.silence() or sensors.ranger.problem
        fine = f"no depth: {problem}" if problem else "from depth"
        if problem and self._host.live().target_height:
            fine = "from target_height"
        return self._part(
            "range",
            WARN,
            f"no depth: {problem}" if problem and sensors.depth.received else "",
            fine,
            metres=", ".join(f"{id} {metres:.2f}" for id, metres in ranges.items()),
        )
