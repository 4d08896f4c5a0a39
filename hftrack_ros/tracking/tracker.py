"""The tracker that Python programs, the command line and the node all use."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from pathlib import Path

import numpy as np

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.masks import Mask
from hftrack_ros.engines.base import Engine
from hftrack_ros.engines.guide.base import GuideEngine
from hftrack_ros.engines.guide.load import load_guide, resolve_guide
from hftrack_ros.engines.load import load_engine
from hftrack_ros.events.types import SECOND, Events, as_events
from hftrack_ros.selection.click import choose
from hftrack_ros.tracking.checks import MAX_SIDE, as_point, check_box, check_image, check_stamp
from hftrack_ros.tracking.confidence import Confidence, load_confidence
from hftrack_ros.tracking.config import FRAME, TrackingConfig
from hftrack_ros.tracking.health import Fault, Health
from hftrack_ros.tracking.measurement import Observation
from hftrack_ros.tracking.settings import Settings
from hftrack_ros.tracking.sources.guide.schedule import GuideSchedule
from hftrack_ros.tracking.steps import AnyTrack, Stepper
from hftrack_ros.tracking.target import State, Target
from hftrack_ros.tracking.track import Track

Image = np.ndarray | None
AnyEvents = Events | np.ndarray | None

_STEP = round(FRAME * SECOND)


class Tracker:
    """Follows one or more targets. Images are OpenCV's BGR or grey arrays; boxes are x, y, w, h.

    `events` are those since the previous image, in the image's pixels. Without them an event model tracks on
    frames alone; a frames-only model ignores them. A target that starts with None for its image is tracked on
    events alone. `stamp` is in nanoseconds, as the events' `t`. Without it, frames are 1/30 s apart.
    In place of a box, a point x, y or a box with w = h = 0 starts on the object there, which needs the guide.
    """

    def __init__(
        self,
        engine: Engine,
        settings: Settings | None = None,
        confidence: Confidence | None = None,
        config: TrackingConfig | None = None,
        guide_engine: GuideEngine | None = None,
        guide_name: str = "fast",
        guide_worker: Executor | None = None,
    ) -> None:
        self.engine, self.settings = engine, settings or Settings()
        self.guide_engine, self.guide_name = guide_engine, guide_name if guide_engine else "none"
        self.sensor_size: tuple[int, int] | None = None  # bounds the boxes where there are no images
        # Live, no frame waits for the guide. Otherwise its answers come after a fixed lag, and so repeat.
        self.live = False
        config = config or TrackingConfig()
        schedule = GuideSchedule(guide_name == "best", guide_worker, config.guide)
        self._stepper = Stepper(engine, guide_engine, schedule, confidence or Confidence(), config)
        self._on_events_alone = False
        self._tracks: dict[int, AnyTrack] = {}
        self._last_id = 0

    @classmethod
    def load(
        cls, model: str | Path, device: str = "auto", threads: int = 1, guide: str = "auto"
    ) -> "Tracker":
        """A tracker for a shipped model's name or a model file, on `auto`, `cpu` or `cuda`.

        `guide` is `fast`, `best` or `none`. The default is `fast` once `hftrack download` has been run.
        """
        engine, guide = load_engine(model, device, threads), resolve_guide(guide)
        return cls(engine, None, load_confidence(model), None, load_guide(guide, device, threads), guide)

    @property
    def uses_events(self) -> bool:
        return self.engine.config.uses_events

    @property
    def ids(self) -> list[int]:
        return list(self._tracks)

    @property
    def camera_motion(self) -> np.ndarray | None:
        """The 3x3 matrix from the pixels of the frame before the last to the last one's, if they show it."""
        return self._stepper.camera_motion

    @property
    def faults(self) -> list[Fault]:
        """What is wrong with the input. Each fault equals its own words."""
        return self.health.faults

    @property
    def health(self) -> Health:
        """What was believed of the newest frame and its events."""
        return self._stepper.health if self._tracks else Health(False, True, [])

    def init(
        self, image: Image, box: Sequence[float], events: AnyEvents = None, stamp: int | None = None
    ) -> Target:
        """Starts on one target and drops all others."""
        track, target = self._start(1, image, box, events, stamp, None, [])
        self._tracks, self._last_id = {1: track}, 1
        return target

    def add(
        self,
        image: Image,
        box: Sequence[float],
        events: AnyEvents = None,
        stamp: int | None = None,
        mask: Mask | None = None,
        id: int | None = None,
    ) -> Target:
        """Starts on one more target under a new id, or afresh in the place of the target `id`.

        A `mask` says which pixels of the box are the target's, where that is known.
        """
        id = self._last_id + 1 if id is None else self._known(id).id
        others = [each for each in self._tracks.values() if each.id != id]
        self._tracks[id], target = self._start(id, image, box, events, stamp, mask, others)
        self._last_id = max(self._last_id, id)
        return target

    def correct(
        self,
        id: int,
        image: Image,
        box: Sequence[float],
        events: AnyEvents = None,
        stamp: int | None = None,
        mask: Mask | None = None,
    ) -> Target:
        """Says where a target really is. It keeps its id, and shuns the object that it was wrongly on."""
        wrong = self._known(id)
        others = [each for each in self._tracks.values() if each is not wrong]
        self._tracks[id], target = self._start(id, image, box, events, stamp, mask, others, wrong)
        return target

    def remove(self, id: int) -> None:
        del self._tracks[self._known(id).id]

    def clear(self) -> None:
        """Drops every target. Ids start from 1 again."""
        self._tracks, self._last_id = {}, 0

    def update(self, image: Image, events: AnyEvents = None, stamp: int | None = None) -> Target:
        """Finds the one target in the next image."""
        if not self._tracks:
            raise HftrackError("there is no target: call init() first")
        if len(self._tracks) > 1:
            raise HftrackError("there are several targets: call update_all()")
        return self.update_all(image, events, stamp=stamp)[0]

    def update_all(
        self,
        image: Image,
        events: AnyEvents = None,
        ids: Iterable[int] | None = None,
        stamp: int | None = None,
        camera_motion: np.ndarray | None = None,
    ) -> list[Target]:
        """Finds every target, or those of `ids`, in the next image, in one batch.

        `camera_motion` is a 3x3 matrix from the last image's pixels to this one's, as an IMU gives it.
        """
        tracks = [self._known(id) for id in (self._tracks if ids is None else ids)]
        observation = self._observe(image, events, stamp, tracks, _STEP)
        if not tracks:
            return []
        for track in tracks:
            if track.stamp >= observation.stamp:  # a stamp that is no later counts as one frame later
                track.stamp = observation.stamp - _STEP
        newest = len(tracks) == len(self._tracks)
        observation = observation._replace(camera_motion=camera_motion)
        return self._stepper.step(tracks, observation, self.settings, newest, self.live)

    def shift_clock(self, nanoseconds: int) -> None:
        """Moves every target to a clock that has been set by this much."""
        for track in self._tracks.values():
            track.stamp += nanoseconds

    def warm_up(self, events: bool = True) -> None:
        """Runs every path once, or those for frames alone, so that the first real frame is not slow."""
        noise = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
        some = Events(*np.indices((1, 64, 64, 1)).reshape(4, -1)) if events and self.uses_events else None
        spare = Tracker(self.engine, guide_engine=self.guide_engine, guide_name="best")
        spare.sensor_size = 64, 64
        for images in [(noise, noise, noise, 0 * noise), *([(None, None)] if some else [])]:
            spare.init(images[0], (24, 24, 16, 16), some)
            for image in images[1:]:
                spare.update(image, some)

    def _known(self, id: int) -> AnyTrack:
        if id not in self._tracks:
            raise HftrackError(f"there is no target {id}")
        return self._tracks[id]

    def _observe(
        self, image: Image, events: AnyEvents, stamp: int | None, tracks: list[AnyTrack], step: int
    ) -> Observation:
        """The checked input. Without a stamp it comes `step` nanoseconds after the tracks' last."""
        window = as_events(events) if events is not None and (image is None or self.uses_events) else None
        alone, stamp = image is None and window is not None, check_stamp(stamp)
        if tracks and alone != self._on_events_alone:
            began, needed = ("an image", "an image") if alone else ("events alone", "None for the image")
            raise HftrackError(f"this tracker's targets were started on {began}, so it needs {needed}")
        if window is not None and alone:
            bounds = self.sensor_size or (MAX_SIDE, MAX_SIDE)
            stamp = _end_of(window) if stamp is None else stamp
        else:
            image = check_image(image)
            bounds = image.shape[1], image.shape[0]
        if stamp is None:
            stamp = max((each.stamp for each in tracks), default=0) + step
        return Observation(stamp, bounds, image, window)

    def _start(
        self,
        id: int,
        image: Image,
        box: Sequence[float],
        events: AnyEvents,
        stamp: int | None,
        mask: Mask | None,
        others: list[AnyTrack],
        wrong: AnyTrack | None = None,
    ) -> tuple[AnyTrack, Target]:
        observation = self._observe(image, events, stamp, [*others, wrong] if wrong else others, 0)
        if point := as_point(box):
            mask = choose(self.guide_engine, observation.image, point, observation.events, self.sensor_size)
            box = mask.bounds() or box
        checked = check_box(box, *observation.bounds)
        track, context = self._stepper.start(id, checked, mask, observation, self.settings, not others)
        if isinstance(track, Track) and isinstance(wrong, Track):
            track.take_over(wrong, context)
        self._on_events_alone = observation.image is None
        seen = not context.image.from_events  # events may yet have to show that something is there
        state, motion = State.TRACKING if seen else State.UNCERTAIN, track.motion
        return track, Target(
            id, checked, float(seen), state, motion=motion, confidence=float(seen), mask=mask
        )


def _end_of(events: Events) -> int | None:
    return int(events.t.max()) + 1 if events.end is None and events else events.end
