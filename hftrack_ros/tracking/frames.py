"""One frame's step for all targets: predict, measure, associate, correct."""

from weakref import WeakKeyDictionary

import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.camera_motion import CameraMotionConfig, Thumbnail
from hftrack_ros.engines.base import Engine
from hftrack_ros.events.types import Events
from hftrack_ros.tracking.association import associate
from hftrack_ros.tracking.confidence import Confidence
from hftrack_ros.tracking.config import TrackingConfig
from hftrack_ros.tracking.context import Context
from hftrack_ros.tracking.health import Fault, InputHealth
from hftrack_ros.tracking.passes import Passes
from hftrack_ros.tracking.peak import PeakTrack
from hftrack_ros.tracking.settings import Settings
from hftrack_ros.tracking.target import State, Target
from hftrack_ros.tracking.track import Track

FrameTrack = Track | PeakTrack


class FrameTracks:
    """Does once a frame what the tracks share. A frame is not `newest` while a late track catches up."""

    def __init__(self, engine: Engine, confidence: Confidence, config: TrackingConfig) -> None:
        self._engine, self._confidence, self._config = engine, confidence, config
        self._health = InputHealth()
        self._thumbnails: WeakKeyDictionary[FrameTrack, Thumbnail] = WeakKeyDictionary()  # as each last saw
        self.camera_motion: np.ndarray | None = None
        self.faults: list[str] = []

    def start(
        self,
        id: int,
        box: Box,
        stamp: int,
        image: np.ndarray,
        events: Events | None,
        settings: Settings,
        newest: bool,
    ) -> FrameTrack:
        if newest:
            self._check(image, events, stamp, [box])
        context = Context(image, events, Passes(self._engine, image, events).encode_template, settings)
        track: FrameTrack
        if settings.logic == "peak":
            track = PeakTrack(id, box, stamp, context, self._engine.config, self._config)
        else:
            track = Track(id, box, stamp, context, self._engine.config, self._confidence, self._config)
        self._thumbnails[track] = Thumbnail(image, CameraMotionConfig())
        return track

    def update(
        self,
        stamps: dict[FrameTrack, int],
        image: np.ndarray,
        events: Events | None,
        settings: Settings,
        hint: np.ndarray | None,
        newest: bool,
    ) -> list[Target]:
        """Takes each track to its stamp. `hint` is the camera's motion by another sensor."""
        if not stamps:
            return []
        config, tracks = self._config, list(stamps)
        if newest:
            image, events = self._check(image, events, stamps[tracks[0]], [each.box for each in tracks])
        thumbnail = Thumbnail(image, CameraMotionConfig())
        lasts = dict.fromkeys(self._thumbnails[each] for each in tracks)
        measured = {last: thumbnail.motion_from(last, hint) for last in lasts}
        if newest:
            self.camera_motion = measured[self._thumbnails[tracks[0]]]
        passes = Passes(self._engine, image, events)
        searching = sum(each.state is not State.TRACKING for each in tracks)
        context = Context(
            image, events, passes.encode_template, settings, min(config.searchers / max(searching, 1), 1.0)
        )
        for track, stamp in stamps.items():
            moved, self._thumbnails[track] = measured[self._thumbnails[track]], thumbnail
            track.predict(stamp, hint if moved is None else moved, context)
        matches = passes.run({each: each.measure(context) for each in tracks})
        chosen = associate(matches, {each: config.claim * each.confidence for each in tracks}, config)
        targets: dict[FrameTrack, Target] = {}
        for track in [*chosen, *(each for each in tracks if each not in chosen)]:
            taken = [each.box for each in targets.values() if each.state is State.TRACKING]
            targets[track] = track.correct(chosen.get(track), taken, context)
        return [targets[each] for each in tracks]

    def _check(
        self, image: np.ndarray, events: Events | None, stamp: int, boxes: list[Box]
    ) -> tuple[np.ndarray, Events | None]:
        """What to believe of a frame and its events: a frozen frame shows nothing, and noise no motion."""
        frozen, trusted, faults, _ = self._health.check(image, events, stamp, boxes)
        self.faults = list(faults)
        if not trusted:
            events = None if Fault.DISAGREE in self.faults else Events.empty()
        return np.zeros_like(image) if frozen else image, events
