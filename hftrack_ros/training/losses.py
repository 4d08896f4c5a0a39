"""The training losses of both papers, and the shipped models' overlap loss."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hftrack_ros.models.head import decode
from hftrack_ros.models.network import Network
from hftrack_ros.training.batch import Batch

L1_WEIGHT, GIOU_WEIGHT = 5.0, 2.0  # HFTrack eq. 8, WDT eq. 10
POSITIVE_WEIGHT, CONTRAST_WEIGHT = 1.0, 0.5  # WDT eq. 12 and 13


def corners(boxes: Tensor) -> Tensor:
    return torch.cat([boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., :2] + boxes[..., 2:] / 2], -1)


def overlap(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """The IoU and GIoU of boxes given by their corners, one to one. torchvision's makes a GPU wait for the host."""
    low, high = torch.minimum(a, b), torch.maximum(a, b)
    shared, hull = _area(high[..., :2], low[..., 2:]), _area(low[..., :2], high[..., 2:])
    union = _area(a[..., :2], a[..., 2:]) + _area(b[..., :2], b[..., 2:]) - shared + 1e-9
    return shared / union, shared / union - 1 + union / (hull + 1e-9)


def _area(low: Tensor, high: Tensor) -> Tensor:
    w, h = (high - low).clamp(min=0).unbind(-1)
    return w * h


def overlap_loss(maps: Tensor, boxes: Tensor, present: Tensor) -> dict[str, Tensor]:
    """The 3x3 cells around the centre learn the box. The nearest 2x2 learn its IoU as their score, the rest 0.

    Cross-entropy is a proper scoring rule, so the score comes out as the box's expected overlap.
    """
    scores, guesses = decode(maps)
    n = maps.shape[-1]
    cells = torch.arange(n, device=maps.device)
    across, down = ((boxes[:, :2, None] * n).clamp(0, n - 1) - cells).abs().unbind(1)
    distance = torch.maximum(across[:, None], down[:, :, None])
    guesses, truth = corners(guesses), corners(boxes)[:, None, None].expand(guesses.shape)
    ious, gious = overlap(guesses, truth)
    ious = ious.detach() * present[:, None, None]
    score = F.binary_cross_entropy_with_logits(maps[:, 0], ious * (distance < 1), reduction="sum") / (
        4 * len(maps)
    )
    weights = (1.6 - distance).clamp(0, 1) * present[:, None, None]
    errors = GIOU_WEIGHT * (1 - gious) + L1_WEIGHT * (guesses - truth).abs().mean(-1)
    box = (errors * weights).sum() / weights.sum().clamp(min=1)
    best = ious.flatten(1).gather(1, scores.flatten(1).argmax(1, keepdim=True))
    return {"loss": score + box, "score": score, "box": box, "iou": best.sum() / present.sum().clamp(min=1)}


def derangement(count: int, device: torch.device) -> Tensor:
    """A random permutation that moves every sample."""
    order = torch.rand(count, device=device).argsort()
    return torch.empty_like(order).scatter_(0, order, order.roll(1))


class Objective(nn.Module):
    """A batch's loss. Only "loss" is minimised; the other entries are for the log."""

    def __init__(self, network: Network, wave_losses: bool) -> None:
        super().__init__()
        self.network, self.wave_losses = network, wave_losses
        if wave_losses:
            self.log_scale = nn.Parameter(torch.tensor(math.log(1 / 0.07)))

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        network, shape = self.network, batch.templates.shape[:2]
        voxels = None if batch.template_voxels is None else batch.template_voxels.flatten(0, 1)
        templates = batch.templates.flatten(0, 1).contiguous(memory_format=torch.channels_last)
        memory = network.remember(templates, batch.sizes.flatten(0, 1), voxels).unflatten(0, shape)
        frames, query = [], None
        for index in range(batch.searches.shape[1]):
            image = batch.searches[:, index].contiguous(memory_format=torch.channels_last)
            voxels = None if batch.voxels is None else batch.voxels[:, index]
            features, query = network.features(memory, image, voxels, query)
            frames.append(self._frame(features, batch.boxes[:, index], batch.present[:, index]))
        return {name: torch.stack([each[name] for each in frames]).mean() for name in frames[0]}

    def _frame(self, features: Tensor, boxes: Tensor, present: Tensor) -> dict[str, Tensor]:
        wave, head = self.network.wave, self.network.head
        if wave is None or not self.wave_losses or len(features) == 1:
            return overlap_loss(head(wave(features) if wave else features), boxes, present)
        phase, amplitude = wave.extract(features)
        p, a = (derangement(len(features), features.device) for _ in range(2))  # swap in batch
        original, positive = wave.mix(phase, amplitude), wave.mix(phase, amplitude[a])
        negatives = wave.mix(phase[p], amplitude), wave.mix(phase[p], amplitude[a])
        losses = overlap_loss(head(wave.merge(features, original)), boxes, present)  # eq. 10
        swapped = overlap_loss(head(wave.merge(features, positive)), boxes, present)["loss"]  # eq. 11
        own = torch.arange(len(features), device=features.device)
        contrast = self._contrast(
            torch.cat([original, negatives[0]]), torch.cat([positive, negatives[1]]), torch.cat([own, p])
        )
        total = losses["loss"] + POSITIVE_WEIGHT * swapped + CONTRAST_WEIGHT * contrast  # eq. 12, 13
        return {**losses, "loss": total, "contrast": contrast}

    def _contrast(self, rows: Tensor, columns: Tensor, phases: Tensor) -> Tensor:
        rows, columns = (
            F.normalize(each.permute(0, 2, 3, 1).flatten(1)) for each in (rows, columns)
        )  # eq. 6, 7
        logits = (columns @ rows.T).float() * self.log_scale.exp().clamp(max=100)  # eq. 8
        labels = torch.arange(len(rows), device=rows.device)
        # Each row has one more column with its own phase, which is no negative.
        logits = logits.masked_fill((phases == phases[:, None]) & (labels != labels[:, None]), -torch.inf)
        return (F.cross_entropy(logits, labels) + F.cross_entropy(logits.T, labels)) / 2  # eq. 9
