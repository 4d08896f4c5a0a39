"""WDT's wave module: MEPAE and the phase-amplitude mixture."""

import torch
from torch import Tensor, nn

from hftrack_ros.models.config import WaveConfig
from hftrack_ros.models.head import conv_bn_relu


class WaveModule(nn.Module):
    """Splits tokens into phase and amplitude, and mixes them as waves. Subclasses say which tokens mix.

    The output is added to the input through a projection that starts at zero, so a pretrained tracker is
    unchanged at step 0.
    """

    def __init__(self, width: int, tokens: int, exclusive: bool, branches: int) -> None:
        super().__init__()
        self.attention = (
            nn.Sequential(
                nn.Linear(tokens, tokens),
                nn.BatchNorm1d(tokens),
                nn.ReLU(),
                nn.Linear(tokens, tokens),
                nn.Sigmoid(),
            )
            if exclusive
            else None
        )
        self.phase = conv_bn_relu(width, branches * width, 1)
        self.amplitude = nn.Conv2d(width, branches * width, 1, bias=False)
        self.project = nn.Conv2d(width, width, 1)
        for parameter in self.project.parameters():
            nn.init.zeros_(parameter)

    def extract(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """MEPAE: (B, C, n, n) -> phase and amplitude, (B, branches * C, n, n) each."""
        if self.attention is None:
            return self.phase(features), self.amplitude(features)
        pooled = features.mean(1, keepdim=True)
        mask = self.attention(pooled.flatten(1)).view_as(pooled)
        phase = self.phase(mask * features)  # eq. 2
        amplitude = self.amplitude((1 - mask) * features)  # eq. 3
        return phase, amplitude

    def mix(self, phase: Tensor, amplitude: Tensor) -> Tensor:
        """The waves, in the shape of the phase."""
        return self.superpose(amplitude * phase.cos(), amplitude * phase.sin())  # eq. 4

    def superpose(self, real: Tensor, imaginary: Tensor) -> Tensor:
        """Equation 5's weighted sum over tokens."""
        raise NotImplementedError

    def merge(self, features: Tensor, waves: Tensor) -> Tensor:
        """Adds the waves to the features."""
        return features + self.project(waves)

    def forward(self, features: Tensor) -> Tensor:
        """The original wave alone, as at inference."""
        return self.merge(features, self.mix(*self.extract(features)))


class DenseWaves(WaveModule):
    """Equation 5 as printed: every token mixes with every other."""

    def __init__(self, width: int, tokens: int, exclusive: bool) -> None:
        super().__init__(width, tokens, exclusive, branches=1)
        self.real, self.imaginary = (nn.Linear(tokens, tokens, bias=False) for _ in range(2))

    def superpose(self, real: Tensor, imaginary: Tensor) -> Tensor:
        return (self.real(real.flatten(2)) + self.imaginary(imaginary.flatten(2))).view_as(real)  # eq. 5


class BandedWaves(WaveModule):
    """Wave-MLP's mixer, which the paper cites: a branch along rows, one along columns, and a plain one."""

    def __init__(self, width: int, tokens: int, exclusive: bool, taps: int) -> None:
        super().__init__(width, tokens, exclusive, branches=2)
        self.real, self.imaginary = (
            nn.ModuleList(
                nn.Conv2d(width, width, kernel, padding="same", groups=width, bias=False)
                for kernel in ((1, taps), (taps, 1))
            )
            for _ in range(2)
        )
        self.channel = nn.Conv2d(width, width, 1, bias=False)
        self.blend = nn.Sequential(nn.Linear(width, width // 4), nn.GELU(), nn.Linear(width // 4, 3 * width))

    def superpose(self, real: Tensor, imaginary: Tensor) -> Tensor:
        branches = zip(self.real, real.chunk(2, 1), self.imaginary, imaginary.chunk(2, 1), strict=True)
        return torch.cat([w_t(cos) + w_i(sin) for w_t, cos, w_i, sin in branches], 1)  # eq. 5

    def merge(self, features: Tensor, waves: Tensor) -> Tensor:
        rows, columns = waves.chunk(2, 1)
        plain = self.channel(features)
        weights = self.blend((rows + columns + plain).mean((2, 3))).unflatten(1, (3, -1)).softmax(1)
        a, b, c = weights.to(waves.dtype)[..., None, None].unbind(1)
        return super().merge(features, a * rows + b * columns + c * plain)


def build_waves(width: int, tokens: int, config: WaveConfig) -> WaveModule:
    if config.taps is None:
        return DenseWaves(width, tokens, config.exclusive)
    return BandedWaves(width, tokens, config.exclusive, config.taps)
