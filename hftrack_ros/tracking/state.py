"""What to call a track, as a pure function of the evidence."""

from typing import NamedTuple

from hftrack_ros.tracking.config import FRAME, TICK
from hftrack_ros.tracking.settings import Settings
from hftrack_ros.tracking.target import State

_CONFIRM_TIME = 2 * FRAME  # of convincing steps in a row, to come back to tracking
_UNLIKELY = 0.2  # a confidence under it counts as not having seen the target


class Verdict(NamedTuple):
    """A state, and for how many seconds the steps have been convincing, or without the target."""

    state: State = State.TRACKING
    convincing: float = 0.0
    unseen: float = 0.0


def judge(
    last: Verdict,
    score: float,
    confidence: float,
    held: bool,
    seconds: float,
    settings: Settings,
    events_alone: bool = False,
) -> Verdict:
    """The verdict after a step that came `seconds` later. A `held` target could not have been seen."""
    tracked, lost = last.state is State.TRACKING, last.state is State.LOST
    if held:
        return Verdict(State.LOST if lost else State.UNCERTAIN, unseen=last.unseen)
    if score < settings.lost_score or confidence < min(_UNLIKELY, settings.tracking_confidence):
        unseen = last.unseen + seconds
        lost = lost or unseen + TICK >= settings.lost_frames * FRAME
        return Verdict(State.LOST if lost else State.UNCERTAIN, unseen=unseen)
    needed = settings.tracking_score if tracked else settings.found_score
    if confidence < settings.tracking_confidence or score < needed:
        return Verdict(State.LOST if lost and (confidence < 0.5 or score < needed) else State.UNCERTAIN)
    confirm_time = min(2 * seconds, _CONFIRM_TIME) if events_alone else _CONFIRM_TIME
    convincing = last.convincing + seconds
    return Verdict(State.TRACKING if tracked or convincing + TICK >= confirm_time else last.state, convincing)
