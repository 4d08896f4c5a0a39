"""OSTrack's centre head: a score, an offset and a size for each cell."""

from itertools import pairwise

import torch
from torch import Tensor, nn


def conv_bn_relu(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class CentreHead(nn.Module):
    """Three separate towers of 3x3 convolutions."""

    def __init__(self, width: int, widths: tuple[int, ...]) -> None:
        super().__init__()

        def tower(outputs: int) -> nn.Sequential:
            layers = (conv_bn_relu(a, b) for a, b in pairwise((width, *widths)))
            return nn.Sequential(*layers, nn.Conv2d(widths[-1], outputs, 1))

        self.score, self.offset, self.size = tower(1), tower(2), tower(2)
        nn.init.constant_(self.score.get_parameter(f"{len(widths)}.bias"), -3.5)  # most cells are empty
        nn.init.constant_(self.size.get_parameter(f"{len(widths)}.bias"), -1.1)  # a quarter of the crop

    def forward(self, features: Tensor) -> Tensor:
        """(B, C, n, n) -> (B, 5, n, n): the score's logit, offset x and y, the logits of w and h."""
        return torch.cat([self.score(features), self.offset(features), self.size(features)], 1).float()


def decode(maps: Tensor) -> tuple[Tensor, Tensor]:
    """Scores (B, n, n) and each cell's box (B, n, n, 4) as centre x, y, w, h in fractions of the crop."""
    n = maps.shape[-1]
    cells = torch.arange(n, device=maps.device, dtype=maps.dtype)
    x, y = (cells + maps[:, 1]) / n, (cells[:, None] + maps[:, 2]) / n
    return maps[:, 0].sigmoid(), torch.stack([x, y, maps[:, 3].sigmoid(), maps[:, 4].sigmoid()], -1)
