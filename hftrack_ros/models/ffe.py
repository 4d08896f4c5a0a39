"""HFTrack's frequency-based feature enhancement."""

import math

import torch
from torch import Tensor, nn

_FLOOR = 1e-8  # squared amplitude under which a bin has no phase; keeps gradients finite


def _full_precision(like: Tensor) -> torch.autocast:
    return torch.autocast("cuda" if like.is_cuda else "cpu", enabled=False)


class Fourier(nn.Module):
    """The orthonormal 2-D DFT of an n x n map as matrix products, which every runtime can run."""

    cos: Tensor
    sin: Tensor

    def __init__(self, n: int) -> None:
        super().__init__()
        products = torch.outer(torch.arange(n), torch.arange(n))
        turns = (products[:, None, :, None] + products[None, :, None, :]).reshape(n * n, n * n) % n
        angles = turns.double() * (2 * math.pi / n)
        # Exact zeros keep the phase of the purely real bins from flipping between pi and -pi.
        sin = torch.where(2 * turns % n == 0, 0.0, angles.sin())
        self.register_buffer("cos", (angles.cos() / n).float(), persistent=False)
        self.register_buffer("sin", (sin / n).float(), persistent=False)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """(B, C, n, n) -> amplitude and phase of the same shape, in float32."""
        with _full_precision(features):
            flat = features.float().flatten(2)
            real, imaginary = flat @ self.cos, -(flat @ self.sin)
            power = real * real + imaginary * imaginary
            amplitude = (power + _FLOOR).sqrt()
            # atan2 by its half-angle form, from the side on which it is well conditioned.
            angle = 2 * torch.atan(imaginary / (amplitude + real.abs()))
            mirrored = torch.where(imaginary < 0, -math.pi, math.pi) - angle
            phase = torch.where((real < 0) & (power > _FLOOR), mirrored, angle)
            return amplitude.view(features.shape), phase.view(features.shape)

    def inverse(self, amplitude: Tensor, phase: Tensor) -> Tensor:
        """The real part of the inverse transform."""
        with _full_precision(amplitude):
            size, angle = amplitude.float().flatten(2), phase.float().flatten(2)
            return ((size * angle.cos()) @ self.cos - (size * angle.sin()) @ self.sin).view(amplitude.shape)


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
