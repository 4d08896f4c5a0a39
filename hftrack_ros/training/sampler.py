"""Batches of clips from labelled videos. A batch follows from the seed and its number, whoever loads it."""

import copy
import logging
from collections.abc import Iterator

import numpy as np
import torch

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.datasets.catalog import open_dataset
from hftrack_ros.datasets.own_layout import Own
from hftrack_ros.datasets.rgb_layouts import Got10k, Still, TrackingNet
from hftrack_ros.datasets.sequence import Sequence
from hftrack_ros.models.config import ModelConfig
from hftrack_ros.tracking.checks import MIN_SIDE
from hftrack_ros.training.batch import Batch
from hftrack_ros.training.config import RecordedData, Validation, Videos
from hftrack_ros.training.synthetic.camera import spoil
from hftrack_ros.training.views import Cutter, LabelledCrop, pick_frames
from hftrack_ros.training.workers import in_workers

QUIET = 0.005  # events per pixel and time bin under which a crop holds only noise
TRIES = 1000  # videos drawn for one clip before a set counts as having no usable box


def _open(videos: Videos, split: str, events: bool) -> list[Sequence]:
    found = open_dataset(videos.path, videos.split or split, videos.names)
    for video in found:
        if isinstance(video, Own):
            video.frame(0)  # unpacks a recording once for all workers, and finds wrong labels before step 1
    if events:
        # Parts of the event benchmarks come without their recordings. Simulated events must not stand in.
        whole = [video for video in found if not video.recorded_events or video.has_events]
        if not whole:
            raise HftrackError(f"{videos.path}: none of its videos has its aedat4 file")
        if len(whole) < len(found):
            logging.getLogger(__name__).warning(
                "%s: %d of %d videos have no aedat4 file and are left out",
                videos.path,
                len(found) - len(whole),
                len(found),
            )
        found = whole
    return found


def _stack(clips: list[list[LabelledCrop]]) -> list[torch.Tensor]:
    """Each field of the views as one tensor, (clips, views, ...)."""
    fields = zip(*(view for clip in clips for view in clip), strict=True)
    return [torch.from_numpy(np.stack(field)).unflatten(0, (len(clips), -1)) for field in fields]


def _degrade(batch: Batch, share: float) -> Batch:
    """Makes some clips' search frames black, dark, blown out or smeared, by torch's generator."""
    clips, device = batch.present.shape, batch.present.device
    kinds = torch.randint(1, 5, (clips[0], 1), device=device) * (
        torch.rand(clips[0], 1, device=device) < share
    )
    kinds = kinds.expand(clips).flatten()
    images, blind = spoil(batch.searches.flatten(0, 1), kinds, kinds == kinds.max())
    blind = blind.view(clips)
    if batch.voxels is not None:
        blind = blind & (batch.voxels.abs().mean((2, 3, 4)) < QUIET)
    return batch._replace(searches=images.unflatten(0, clips), present=batch.present & ~blind)


class Clips:
    """A set is drawn by its share, then one of its videos, then frames that show the target."""

    def __init__(self, data: RecordedData, model: ModelConfig, count: int, frames: int, seed: int) -> None:
        self.data, self.model, self.count, self.frames, self.seed = data, model, count, frames, seed
        split = "val" if isinstance(data, Validation) else "train"
        self.sets = [_open(videos, split, model.uses_events) for videos in data.sets]
        shares = np.array([videos.share for videos in data.sets])
        self.shares = shares / shares.sum()

    def batches(self, draws: range, device: torch.device) -> Iterator[Batch]:
        """These batches on the device, loaded ahead by worker processes."""
        for loaded in in_workers(self.__getitem__, draws, self.data.workers, pin=device.type == "cuda"):
            batch = Batch._make(
                None if each is None else each.to(device, non_blocking=True) for each in loaded
            )
            batch = batch._replace(templates=batch.templates.float(), searches=batch.searches.float())
            yield _degrade(batch, self.data.degraded) if self.data.degraded else batch

    def __getitem__(self, draw: int) -> Batch:
        """A batch with uint8 images."""
        clips = [self._clip(np.random.default_rng([self.seed, draw, i])) for i in range(self.count)]
        templates, template_voxels, template_boxes, _ = _stack([clip[: -self.frames] for clip in clips])
        searches, voxels, boxes, present = _stack([clip[-self.frames :] for clip in clips])
        events = (template_voxels, voxels) if self.model.uses_events else ()
        return Batch(templates, template_boxes[..., 2:].contiguous(), searches, boxes, present, *events)

    def _clip(self, random: np.random.Generator) -> list[LabelledCrop]:
        """The templates, then the search frames."""
        which = random.choice(len(self.sets), p=self.shares)
        for _ in range(TRIES):
            video = self.sets[which][random.integers(len(self.sets[which]))]
            if isinstance(video, Got10k | TrackingNet | Still):
                video = copy.copy(video)  # its labels are freed with it: a whole set's would take gigabytes
            usable = np.flatnonzero(video.truth.present & (video.truth.rows[:, 2:] >= MIN_SIDE).all(1))
            if len(usable):
                break
        else:
            raise HftrackError(f"{self.data.sets[which].path}: found no box of {MIN_SIDE:g} pixels or more")
        if not video.labelled:
            raise HftrackError(f"{video.label_file}: has only the first box, so it cannot be trained on")
        first, recent, *searches = pick_frames(usable, self.frames, self.data, random).tolist()
        if stale := self.data.stale > 0 and random.random() < self.data.stale:
            recent = first
        cutter = Cutter(video, self.data, self.model, random)
        # A recording's first frame often has no events before it.
        templates = [cutter.template(first, silent=stale and random.random() < 0.5)]
        if self.model.templates == 2:
            templates.append(templates[0] if recent == first else cutter.template(recent, recent=True))
        return [*templates, *map(cutter.search, searches)]
