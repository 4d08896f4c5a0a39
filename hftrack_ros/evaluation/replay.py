"""What a tracker is shown: sequences under conditions, on one decode and one simulation of each video."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hftrack_ros.datasets.footage import Sample
from hftrack_ros.datasets.sequence import Sequence
from hftrack_ros.evaluation.conditions import CONDITIONS, Condition, Others, seed_of
from hftrack_ros.events.simulator import Simulator
from hftrack_ros.events.types import Events


class Showing(NamedTuple):
    """One frame of one sequence under one condition. Its image and events may be shared: leave them alone."""

    sequence: Sequence
    condition: str
    number: int  # its row in the condition's truth
    stamp: int  # nanoseconds
    image: np.ndarray | None  # None in a recording with no frames
    size: tuple[int, int]  # of the image, or of the sensor
    events: Events | None
    box: np.ndarray  # the true x, y, w, h; NaN if the target is absent or the frame has no label
    absent: bool
    first: bool  # start the tracker here, on `box`
    last: bool


def replay(
    sequences: list[Sequence], conditions: Iterable[str] = ("clean",), events: bool = False
) -> Iterator[Showing]:
    """Every view, video by video. Those of one video are interleaved, so keep a tracker for each sequence
    and condition. With `events`, footage that has none gets simulated ones.
    """
    others, names = other_videos(sequences), list(conditions)
    for video, tracks in by_video(sequences).items():
        shown = [(each, name) for each in tracks for name in names]
        yield from replay_video(shown, others[video], names if events else ())


def by_video(sequences: list[Sequence]) -> dict[str, list[Sequence]]:
    """The sequences of each source video."""
    videos: dict[str, list[Sequence]] = {}
    for sequence in sequences:
        videos.setdefault(sequence.video, []).append(sequence)
    return videos


def other_videos(sequences: list[Sequence]) -> dict[str, Others]:
    """For each video, what is cut in while its target is away."""
    videos = list({each.video: each.whole for each in sequences}.values())
    others = {}
    for index, video in enumerate(videos):
        neighbours = videos[(index + 1) % len(videos)], videos[index - 1]
        like = max(neighbours, key=lambda each: _shared_letters(video.name, each.name))
        others[video.name] = Others(videos[(index + len(videos) // 2) % len(videos)], like)
    return others


def _shared_letters(name: str, other: str) -> int:
    return next((at for at, (a, b) in enumerate(zip(name, other, strict=False)) if a != b), len(name))


def replay_video(
    shown: list[tuple[Sequence, str]], others: Others, with_events: Collection[str]
) -> Iterator[Showing]:
    """Sequences of one video, each under a condition. The conditions `with_events` get events."""
    whole = shown[0][0].whole
    players = [
        _Player(each, name, CONDITIONS[name](each, others), name in with_events) for each, name in shown
    ]
    end = max(player.end for player in players)
    simulator = Simulator(seed=seed_of(whole)) if with_events and not whole.has_events else None
    for index, seen in enumerate(whole.samples(events=bool(with_events))):
        if simulator:
            seen = seen._replace(events=simulator.step(seen.image, seen.stamp))
        for player in players:
            yield from player.views(index, seen)
        if index + 1 == end < len(whole):  # a video that is read to its end also has its length checked
            break


class _Player:
    """One pass over one sequence under one condition."""

    def __init__(self, sequence: Sequence, name: str, condition: Condition, events: bool) -> None:
        self._sequence, self._name, self._condition = sequence, name, condition
        self._sources = condition.sources + sequence.first
        self._number, self._stamp, self._delay = condition.start, 0, 0
        # Where a condition edits the scene itself, its events come from the edited frames.
        self._edits = Simulator(seed=seed_of(sequence)) if events else None
        self.end = int(self._sources[-1]) + 1

    def views(self, index: int, seen: Sample) -> Iterator[Showing]:
        """Those that are made of this frame of the video."""
        condition, sources, truth = self._condition, self._sources, self._condition.truth
        while (number := self._number) < len(sources) and sources[number] == index:
            first, self._number = number == condition.start, number + 1
            if not first and sources[number - 1] != index - 1:
                self._delay = self._stamp + self._sequence.period - seen.stamp
            self._stamp, image = seen.stamp + self._delay, condition.apply(number, seen.image)
            labelled = number < len(truth)
            yield Showing(
                *(self._sequence, self._name, number, self._stamp),
                image if self._sequence.footage.has_frames and condition.shows_frames else None,
                (image.shape[1], image.shape[0]),
                self._events(number, image, seen.events),
                truth.boxes[number] if labelled else np.full(4, np.nan),
                labelled and bool(truth.absent[number]),
                first,
                number + 1 == len(sources),
            )

    def _events(self, number: int, image: np.ndarray, recorded: Events | None) -> Events | None:
        hides, delay = self._condition.hides, self._delay
        if self._edits is None:
            return None
        if hides(number) or hides(number - 1):
            return self._edits.step(image, self._stamp)
        if hides(number + 1):
            self._edits.restart(image, self._stamp)
        if not delay or not recorded:
            return recorded
        start, end = (each if each is None else each + delay for each in (recorded.start, recorded.end))
        return replace(recorded, t=recorded.t + delay, start=start, end=end)
