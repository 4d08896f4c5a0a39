"""One step for all targets: check the input, predict, measure, associate, correct and report."""

from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary, WeakSet

import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.camera_motion import Thumbnail
from hftrack_ros.core.masks import Mask
from hftrack_ros.engines.base import Engine
from hftrack_ros.engines.guide.base import GuideEngine
from hftrack_ros.events.cleaning import in_time_order
from hftrack_ros.events.flicker import FlickerFilter
from hftrack_ros.events.types import Events
from hftrack_ros.tracking.association import associate
from hftrack_ros.tracking.checks import visible_part
from hftrack_ros.tracking.confidence import Confidence
from hftrack_ros.tracking.config import TrackingConfig
from hftrack_ros.tracking.context import Context, SharedImage
from hftrack_ros.tracking.health import Fault, Health, InputHealth
from hftrack_ros.tracking.measurement import Observation
from hftrack_ros.tracking.peak import PeakTrack
from hftrack_ros.tracking.settings import Settings
from hftrack_ros.tracking.sources.events.follower import EdgeFollower
from hftrack_ros.tracking.sources.events.picture import EventPicture
from hftrack_ros.tracking.sources.events.source import EventSource
from hftrack_ros.tracking.sources.events.visibility import Visibility
from hftrack_ros.tracking.sources.guide.schedule import GuideSchedule
from hftrack_ros.tracking.sources.matcher.passes import Passes
from hftrack_ros.tracking.target import State, Target
from hftrack_ros.tracking.track import Track

AnyTrack = Track | PeakTrack

_SEARCHERS = 2  # more missing targets than these share the search's budget


class Stepper:
    """Does once a step what the tracks share. A step is not `newest` while a late track catches up."""

    def __init__(
        self,
        engine: Engine,
        guide: GuideEngine | None,
        schedule: GuideSchedule,
        confidence: Confidence,
        config: TrackingConfig,
    ) -> None:
        self._engine, self._guide, self._confidence, self._config = engine, guide, confidence, config
        self._checker = InputHealth(config.health)
        self._schedule = schedule
        self._picture = self._late_picture = EventPicture(config.events)
        self._thumbnails: WeakKeyDictionary[AnyTrack, Thumbnail] = WeakKeyDictionary()  # as each last saw
        self._flicker: FlickerFilter | None = None
        self._relies_on_events = False
        self._followers: WeakSet[EdgeFollower] = WeakSet()
        self.camera_motion: np.ndarray | None = None
        self.health = Health(False, True, [])

    def start(
        self, id: int, box: Box, mask: Mask | None, observation: Observation, settings: Settings, first: bool
    ) -> tuple[AnyTrack, Context]:
        """A new track. It is the `first` if there is no other."""
        config, self._late_picture = self._config, EventPicture(self._config.events)
        if first:
            observation, self._picture = self._check(observation, [box]), self._late_picture
            self._followers = WeakSet()
        image, peak = observation.image, settings.logic == "peak" and observation.image is not None
        uses_events = not peak and (image is None or self._engine.config.uses_events)
        events = EventSource(box, observation, self._followers, config.events) if uses_events else None
        visibility = events.see(observation, box) if events else Visibility.CLEAR
        shown = self._images(observation, self._late_picture, {visibility})[visibility]
        context = Context(observation, shown, Passes(self._engine, observation.events), settings)
        track = (
            PeakTrack(id, box, context, config.motion)
            if peak
            else Track(id, box, mask, context, events, self._guide, config)
        )
        if image is not None:
            self._thumbnails[track] = Thumbnail(image, config.camera)
        return track, context

    def step(
        self, tracks: list[AnyTrack], observation: Observation, settings: Settings, newest: bool, live: bool
    ) -> list[Target]:
        """Takes these tracks to the observation, whose camera motion is that of another sensor, if any."""
        if newest:
            observation = self._check(observation, [each.box for each in tracks])
        observed = self._with_camera_motion(tracks, observation, newest)
        visibilities = {each: each.predict(observed[each]) for each in tracks}
        images = self._images(
            observation, self._picture if newest else self._late_picture, set(visibilities.values())
        )
        passes = Passes(self._engine, observation.events)
        share = min(_SEARCHERS / max(sum(not each.is_sure for each in tracks), 1), 1.0)
        contexts = {
            each: Context(observed[each], images[visibilities[each]], passes, settings, share)
            for each in tracks
        }
        offers = passes.run({each: each.measure(contexts[each]) for each in tracks})
        chosen = associate(offers, {each: each.claim for each in tracks})
        for each in tracks:
            each.correct(chosen.get(each), contexts[each])
        if self._guide and newest:
            self._schedule.serve([each.adviser for each in tracks if each.adviser], live)
        targets: dict[AnyTrack, Target] = {}
        for track in [*chosen, *(each for each in tracks if each not in chosen)]:
            taken = [each.box for each in targets.values() if each.state is State.TRACKING]
            targets[track] = track.report(self._confidence, taken, settings)
        if observation.image is None:  # events show nothing of what has left the sensor
            return [
                replace(targets[each], box=visible_part(each.box, *observation.bounds)) for each in tracks
            ]
        return [targets[each] for each in tracks]

    def _check(self, observation: Observation, boxes: list[Box]) -> Observation:
        """What to believe of a frame and its events: a frozen frame shows nothing, and noise no motion."""
        stamp, bounds, image, events, hint = observation
        # A window with an end has been cut by the pipeline, which has filtered it already.
        if events and events.end is None and (image is None or self._relies_on_events):
            if self._flicker is None or self._flicker.size != bounds:
                self._flicker = FlickerFilter(bounds)
            events = replace(self._flicker.filter(in_time_order(events)), pitch=events.pitch)
            observation = observation._replace(events=events)
        health = self.health = self._checker.check(image, events, stamp, boxes, hint)
        if not health.events_trusted:
            observation = observation._replace(
                events=None if Fault.DISAGREE in health.faults else Events.empty()
            )
        return observation._replace(image=np.zeros_like(image)) if health.frozen else observation

    def _with_camera_motion(
        self, tracks: list[AnyTrack], observation: Observation, newest: bool
    ) -> dict[AnyTrack, Observation]:
        """The observation for each track, with the camera's motion since that track's last frame."""
        if observation.image is None:
            return dict.fromkeys(tracks, observation)
        thumbnail, hint = Thumbnail(observation.image, self._config.camera), observation.camera_motion
        lasts = [self._thumbnails[each] for each in tracks]
        measured = {last: thumbnail.motion_from(last, hint) for last in dict.fromkeys(lasts)}
        self._thumbnails.update(dict.fromkeys(tracks, thumbnail))
        if newest:
            self.camera_motion = measured[lasts[0]]
        return {
            track: observation
            if measured[last] is None
            else observation._replace(camera_motion=measured[last])
            for track, last in zip(tracks, lasts, strict=True)
        }

    def _images(
        self, observation: Observation, picture: EventPicture, visibilities: set[Visibility]
    ) -> dict[Visibility, SharedImage]:
        """What the matcher and the guide look at, for targets of each visibility."""
        picture.add(observation, visibilities == {Visibility.CLEAR})
        self._relies_on_events = visibilities != {Visibility.CLEAR}
        return {
            each: SharedImage(partial(picture.image, each), picture.stands_in(each)) for each in visibilities
        }
