"""Where each token lies in the crop.

Tokens are not kept row by row. They go window by window, then by 32 px cell, then by quarter of a cell, and
so on down. So attending within windows, pooling 2x2 tokens and splitting one into four are all reshapes.
"""

import numpy as np

CELL = 32  # pixels under a token of the encoder's last stage
WINDOW = 7  # cells along a window of its last two stages, as it was trained


class Layout:
    def __init__(self, size: int) -> None:
        if size % CELL:
            raise ValueError(f"a crop's side must be a multiple of {CELL}, not {size}")
        self.size, self.side, cells = size, size // 16, size // CELL
        self.tokens = self.side**2
        self.across = 1 if cells % WINDOW else cells // WINDOW  # one larger window spares the padding
        self.places = np.stack(np.divmod(self.order(16), self.side)[::-1], 1)  # (tokens, 2): column and row

    def order(self, stride: int) -> np.ndarray:
        """For each token of this stride, its index in a map that is stored row by row."""
        axis = [self.across, self.size // CELL // self.across] + [2] * ((CELL // stride).bit_length() - 1)
        indices = np.arange((self.size // stride) ** 2).reshape(axis + axis)
        return indices.transpose(np.arange(2 * len(axis)).reshape(2, -1).T.ravel()).ravel()

    def sine_positions(self, channels: int) -> np.ndarray:
        """DETR's position code for each token, the row's half first."""
        periods = 10000 ** np.linspace(0, 1, channels // 4, endpoint=False)
        angles = (self.places[:, ::-1, None] + 1) * (2 * np.pi / self.side) / periods
        return np.stack([np.sin(angles), np.cos(angles)], -1).reshape(-1, channels).astype(np.float32)

    def rotary_angles(self) -> np.ndarray:
        """(tokens, 128), the column's half first. The first token is not turned."""
        periods = 10000 ** np.linspace(0, 1, 64, endpoint=False)
        return (self.places[..., None] / periods).reshape(-1, 128).astype(np.float32)


def fourier_positions(points: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """The decoder's position code for (n, 2) points that run from 0 to 1 across the crop."""
    angles = 2 * np.pi * (2 * points - 1) @ frequencies
    return np.hstack([np.sin(angles), np.cos(angles)]).astype(np.float32)
