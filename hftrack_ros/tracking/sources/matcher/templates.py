"""What a target looks like: the network's templates, and its colours."""

from collections.abc import Callable

import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.tracking.config import MatcherConfig
from hftrack_ros.tracking.context import Context
from hftrack_ros.tracking.sources.matcher import colour


class Templates:
    """The first look stays for good, and a recent one follows the target."""

    def __init__(self, box: Box, context: Context, config: MatcherConfig) -> None:
        self._config = config
        self.shunned: np.ndarray | None = None  # the colours of what the user has said is not the target
        self.restart(box, context)

    def restart(self, box: Box, context: Context) -> None:
        """Takes this box as the first look."""
        self.first_alone = [
            context.passes.encode_template(context.image.pixels, box)
        ] * context.passes.model.templates
        self.encoded = self.first_alone
        self.first_colours = self.colours = colour.describe(context.image.pixels, box)
        self._first_scene = self._scene = context.image.scene  # the colours of each look's whole frame
        self.pixels = colour.sample(context.image.pixels, box)

    def renew(self, box: Box, context: Context) -> None:
        if len(self.encoded) > 1:
            self.encoded = [
                self.encoded[0],
                context.passes.encode_template(context.image.pixels, box, self.encoded[0]),
            ]
        if not context.image.from_events:
            seen = colour.describe(context.image.pixels, box)
            self.colours = colour.blend(self.colours, seen, self._config.colour_rate)
            self.pixels, self._scene = colour.sample(context.image.pixels, box), context.image.scene

    def distances(
        self, colours: np.ndarray, measure: Callable[[np.ndarray, np.ndarray], float]
    ) -> tuple[float, float]:
        """From the recent colours, and from the first."""
        return measure(colours, self.colours), measure(colours, self.first_colours)

    def scene_changes(self, scene: np.ndarray) -> tuple[float, float]:
        """The same for a whole frame's colours."""
        return colour.distance(scene, self._scene), colour.distance(scene, self._first_scene)

    def shuns(self, colours: np.ndarray) -> bool:
        """Whether these colours are clearly those of the shunned object, and not the target's."""
        if self.shunned is None:
            return False
        return colour.distance(colours, self.shunned) < colour.distance(colours, self.colours) / 2
