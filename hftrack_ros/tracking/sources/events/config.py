"""Every tuned number of the event source. Durations are in seconds, and distances in target sizes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EventsConfig:
    # Whether a frame shows the target, in grey levels
    black: float = 25.0
    blind_contrast: float = 3.0
    clear_contrast: float = 10.0
    clear_share: float = 0.5  # of the usual sharpness
    # The picture that stands in for a frame
    frame_fade: float = 1.0  # the time constant of a lit frame that is brought forward
    event_fade: float = 0.035  # and of a picture of events alone
    smoothing: float = 0.1  # how far each event draws its pixel towards the neighbours
    leak: float = 0.04  # and towards grey
    frame_share: float = 0.3  # of a poor frame in the picture
    # Motion
    acceleration: float = 10.0  # the velocity's random walk, in sizes a second after one second
    agility: float = 3.0  # what it gains for each size a second of speed
    position_noise: float = 0.04
    coast_time: float = 0.08  # for which a target counts as moving after its last edges
    hidden_time: float = 1.5  # for which it is looked for along its way
    # Matching
    stride: float = 0.2  # how far the target may move in one step
    fill: float = 0.5  # events for each pixel of the box that make a picture
    distance_cost: float = 0.6  # taken from the correlation of a match that is one size from the prediction
    stiffness: float = 4.0  # how strongly a match resists a change of size or shape
    follow_share: float = 0.42  # of the usual correlation, to follow a match
    found_share: float = 0.8  # and to take one after a break
    off_centre: float = 0.35  # edges that begin further from a resting target are another thing's
    least_correlation: float = 0.7  # of a match between frames
    # What is learned in each step
    learn_rate: float = 0.09
    lasting_rate: float = 0.006
    likeness: float = 0.55  # the correlation with the lasting mean that leaves no doubt
    size_rate: float = 0.35
    outline_rate: float = 0.2
