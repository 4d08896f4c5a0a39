"""The numbers of the motion detector. Pixels are those of its reduced picture, and times are in seconds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MovingConfig:
    picture_pixels: int = 256 * 144

    # What counts as a change
    frame_interval: float = 0.05  # frames that come sooner are skipped
    event_interval: float = 0.019  # events are gathered for this long
    contrast: float = 8.0  # grey levels
    noise_factor: float = 5.0  # times the median change
    misalignment: float = 0.1  # the share of the camera's shift by which two pictures may be out of line
    event_fading: float = 0.025
    event_density: float = 0.25  # events for each pixel

    # What counts as getting somewhere
    travel: float = 0.4  # of the thing's own size,
    least_travel: float = 0.02  # but at least this share of the picture's diagonal,
    most_travel: float = 0.04  # and at most this share
    steps: float = 2.5  # how many equal steps in one direction the path must be worth
    memory: float = 3.0  # travel fades with this time constant, so swaying never adds up
    patience: float = 0.3  # for which a candidate is kept while nothing changes there
