"""Where to look for a target that is not where it was."""

import numpy as np

PITCH = 0.75  # of a tile's side; neighbours overlap so that a target on a seam is whole in one of them


class Sweep:
    """Hands out the tiles of an image, one at a time. Near ones come first and come round again sooner."""

    def __init__(self, origin: tuple[float, float], side: float, bounds: tuple[int, int]) -> None:
        self.side, self.bounds = side, bounds
        lines = []
        for start, length in zip(origin, bounds, strict=True):
            # The lattice goes through the origin; tiles at the border are pulled into the image.
            margin = min(PITCH * side, length) / 2
            step = PITCH * side
            lines.append(
                np.unique(np.arange(start % step - step, length + step, step).clip(margin, length - margin))
            )
        self._tiles = np.stack(np.meshgrid(*lines), -1).reshape(-1, 2)
        self._distances = np.linalg.norm(self._tiles - origin, axis=1)
        self._waited = np.full(len(self._tiles), 30.0)

    def next(self, reach: float) -> tuple[float, float]:
        """The centre of the most overdue tile within `reach` tile sides of the origin."""
        self._waited += 1
        within = self._distances <= max(reach * self.side, self._distances.min())
        tile = (within * self._waited / (self._distances + self.side)).argmax()
        self._waited[tile] = 0
        x, y = self._tiles[tile].tolist()
        return x, y
