"""The numbers of the motion detector. Pixels are those of its reduced picture, and times are in seconds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MovingConfig:
    # The pictures
    picture_pixels: int = 256 * 144
    interval: float = 0.049  # between two pictures; frames that come sooner are skipped
    event_interval: float = 0.019  # the same for events, once
    busy_events: float = 0.05  # a still camera has given this many for each pixel,
    scene_shift: float = 3.0  # or a moving one has shifted by this many pixels

    # What counts as a change
    contrast: float = 5.0  # grey levels,
    noise_factor: float = 5.0  # or this many times the median change
    misalignment: float = 0.05  # the share of the camera's shift by which two pictures may be out of line
    event_density: float = 0.25  # events for each pixel, above the noise,
    halo: float = 0.08  # and this share of the densest spot nearby;
    event_noise_factor: float = 1.9  # from a moving camera, this many times the median change

    # What counts as getting somewhere
    travel: float = 0.044  # the share of the picture's diagonal,
    own_travel: float = 0.2  # and of the thing's own size
    few: int = 12  # up to this many patches before a still event camera, a large one need go only half as far
    steps: float = 2.5  # how many equal steps in one direction its path must be worth
    parallax: float = 3.0  # times as far as the points around it have drifted apart
    isolation: float = 0.55  # its share of all the change near it
    scene_share: float = 0.25  # what moves as one over this share of the picture is the scene
    memory: float = 8.0  # travel fades with this time constant, so that errors do not add up
    patience: float = 0.3  # for which a patch is kept while nothing changes there
