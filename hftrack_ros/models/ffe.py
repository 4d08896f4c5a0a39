"""HFTrack's frequency-based feature enhancement."""

import math

import torch
from torch import Tensor, nn

_FLOOR = 1e-8  # squared amplitude under which a bin has no phase; keeps gradients finite


def _full_precision(like: Tensor) -> torch.autocast:
    return torch.autocast("cuda" if like.is_cuda else "cpu", enabled=False)


def _apply(matrix: Tensor, stack: Tensor) -> Tensor:
    """`matrix @ stack`. Without the expansion torch transposes and copies the stack."""
    return matrix.expand(*stack.shape[:-2], *matrix.shape) @ stack


class Fourier(nn.Module):
    """The orthonormal 2-D DFT of an n x n map as two matrix products, which every runtime can run.

    Channels go last, and a real and an imaginary part lie side by side, so nothing is moved in between.
    """

    down: Tensor
    across: Tensor

    def __init__(self, n: int) -> None:
        super().__init__()
        turns = torch.outer(torch.arange(n), torch.arange(n)) % n
        angles = turns.double() * (2 * math.pi / n)
        # Exact zeros keep the phase of the purely real bins from flipping between pi and -pi.
        cos, sin = angles.cos(), torch.where(2 * turns % n == 0, 0.0, angles.sin())
        down = torch.stack([cos, -sin], 1).flatten(0, 1)  # real rows -> (frequency, part)
        across = torch.cat([torch.cat([cos, sin], 1), torch.cat([-sin, cos], 1)])  # complex -> complex
        self.register_buffer("down", (down / n).float(), persistent=False)
        self.register_buffer("across", across.float(), persistent=False)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """(B, C, n, n) -> amplitude and phase of the same shape, in float32."""
        batch, width, n, _ = features.shape
        with _full_precision(features):
            rows = _apply(self.down, features.permute(0, 2, 3, 1).float().flatten(2))
            real, imaginary = _apply(self.across, rows.view(batch, n, 2 * n, width)).chunk(2, 2)
            power = real * real + imaginary * imaginary
            amplitude = (power + _FLOOR).sqrt()
            # atan2 by its half-angle form, from the side on which it is well conditioned.
            half = torch.atan(imaginary / (amplitude + real.abs()))
            left = ((real < 0) & (power > _FLOOR)).float()
            phase = 2 * half + left * (math.pi - 2 * math.pi * (imaginary < 0).float() - 4 * half)
            return amplitude.permute(0, 3, 1, 2), phase.permute(0, 3, 1, 2)

    def inverse(self, amplitude: Tensor, phase: Tensor) -> Tensor:
        """The real part of the inverse transform."""
        batch, width, n, _ = amplitude.shape
        with _full_precision(amplitude):
            size, angle = (each.permute(0, 2, 3, 1).float() for each in (amplitude, phase))
            rows = _apply(self.across.T, torch.cat([size * angle.cos(), size * angle.sin()], 2))
            maps = _apply(self.down.T, rows.view(batch, 2 * n, n * width))
            return maps.view(batch, n, n, width).permute(0, 3, 1, 2)


class FrequencyEnhancement(nn.Module):
    """Filters the frame's spectrum with the events'. It starts as the identity."""

    def __init__(self, width: int, hidden: int, grid: int) -> None:
        super().__init__()
        self.fourier = Fourier(grid)
        self.filter, self.phase = (
            nn.Sequential(nn.Conv2d(2 * width, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, width, 1))
            for _ in range(2)
        )
        self.project = nn.Conv2d(width, width, 1)
        for parameter in self.project.parameters():
            nn.init.zeros_(parameter)

    def forward(self, frame: Tensor, events: Tensor) -> Tensor:
        """Frame and event features, (B, C, n, n) each -> enhanced features."""
        amplitudes, phases = self.fourier(torch.cat([frame, events], 1))  # eq. 1
        gain = self.filter(amplitudes).sigmoid()  # eq. 2
        of_frame, of_events = amplitudes.chunk(2, 1)
        amplitude = gain * (of_frame + of_events)  # eq. 3
        phase = self.phase(phases)  # eq. 4
        return self.project(self.fourier.inverse(amplitude, phase)) + frame  # eq. 5
