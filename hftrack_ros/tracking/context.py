"""What a track is given for one step."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hftrack_ros.tracking.measurement import Observation
from hftrack_ros.tracking.settings import Settings
from hftrack_ros.tracking.sources.matcher.colour import describe_scene
from hftrack_ros.tracking.sources.matcher.passes import Passes


@dataclass
class SharedImage:
    """The frame, or the picture that events make in its place, with the work on it that tracks share."""

    draw: Callable[[], np.ndarray]  # on events alone, only a step that the guide looks at is drawn
    from_events: bool = False

    @cached_property
    def pixels(self) -> np.ndarray:
        return self.draw()

    @cached_property
    def scene(self) -> np.ndarray:
        """The colours of the whole image."""
        return describe_scene(self.pixels)

    @cached_property
    def kept(self) -> np.ndarray:
        """The pixels in an array that may be kept. The caller may reuse that of a frame."""
        return self.pixels if self.from_events else self.pixels.copy()


@dataclass
class Context:
    observation: Observation
    image: SharedImage
    passes: Passes
    settings: Settings
    search_share: float = 1.0  # of the search's budget, for each track that needs it

    def keep(self) -> "Context":
        """The same step, to be looked at again later."""
        if self.image.from_events:
            return self
        pixels = self.image.kept
        return replace(self, image=SharedImage(lambda: pixels))
