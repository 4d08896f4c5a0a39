"""WDT's wave module: MEPAE and the phase-amplitude mixture."""

import torch
from torch import Tensor, nn

from hftrack_ros.models.config import WaveConfig
from hftrack_ros.models.head import conv_bn_relu


class WaveModule(nn.Module):
    """Splits tokens into phase and amplitude, and mixes them as waves along rows and columns.

    The mixer is Wave-MLP's. The output is added to the input through a projection that starts at zero,
    so a pretrained tracker is unchanged at step 0.
    """

    def __init__(self, width: int, tokens: int, config: WaveConfig) -> None:
        super().__init__()
        self.attention = nn.Sequential(
            nn.Linear(tokens, tokens),
            nn.BatchNorm1d(tokens),
            nn.ReLU(),
            nn.Linear(tokens, tokens),
            nn.Sigmoid(),
        )
        # Each has 2C channels: the row branch, then the column branch.
        self.phase = conv_bn_relu(width, 2 * width, 1)
        self.amplitude = nn.Conv2d(width, 2 * width, 1, bias=False)
        self.real, self.imaginary = (
            nn.ModuleList(
                nn.Conv2d(width, width, kernel, padding="same", groups=width, bias=False)
                for kernel in ((1, config.taps), (config.taps, 1))
            )
            for _ in range(2)
        )
        self.channel = nn.Conv2d(width, width, 1, bias=False)
        self.blend = nn.Sequential(nn.Linear(width, width // 4), nn.GELU(), nn.Linear(width // 4, 3 * width))
        self.project = nn.Conv2d(width, width, 1)
        for parameter in self.project.parameters():
            nn.init.zeros_(parameter)

    def extract(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """MEPAE: (B, C, n, n) -> phase and amplitude, (B, 2C, n, n) each."""
        pooled = features.mean(1, keepdim=True)
        mask = self.attention(pooled.flatten(1)).view_as(pooled)
        phase = self.phase(mask * features)  # eq. 2
        amplitude = self.amplitude((1 - mask) * features)  # eq. 3
        return phase, amplitude

    def mix(self, phase: Tensor, amplitude: Tensor) -> Tensor:
        """The waves of both branches, (B, 2C, n, n)."""
        real, imaginary = (
            (amplitude * phase.cos()).chunk(2, 1),
            (amplitude * phase.sin()).chunk(2, 1),
        )  # eq. 4
        return torch.cat(
            [self.real[i](real[i]) + self.imaginary[i](imaginary[i]) for i in range(2)], 1
        )  # eq. 5

    def merge(self, features: Tensor, waves: Tensor) -> Tensor:
        """Blends the waves with a plain branch, and adds them to the features."""
        rows, columns = waves.chunk(2, 1)
        plain = self.channel(features)
        weights = self.blend((rows + columns + plain).mean((2, 3))).unflatten(1, (3, -1)).softmax(1)
        a, b, c = weights.to(waves.dtype)[..., None, None].unbind(1)
        return features + self.project(a * rows + b * columns + c * plain)

    def forward(self, features: Tensor) -> Tensor:
        """The original wave alone, as at inference."""
        return self.merge(features, self.mix(*self.extract(features)))
