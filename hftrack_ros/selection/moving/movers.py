"""Follows the changed patches from picture to picture, and adds up how far each has got."""

import math
from dataclasses import dataclass

import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.camera_motion import warp
from hftrack_ros.selection.moving.changes import Change
from hftrack_ros.selection.moving.config import MovingConfig
from hftrack_ros.selection.moving.flow import measure_shifts, middle
from hftrack_ros.selection.moving.patches import MOST_PATCHES, find_patches

_REACH, _LEAP = 0.6, 4.0  # in its own lengths: how far from its prediction a patch may be, and a new one
_GROWTH = math.log(2)
_SHRINKING = 0.98  # in one step, as a thing may that moves away
_FADED = 1.25  # a box that was more than this much larger held something else too


@dataclass
class Mover:
    """A changed patch with its history. Vectors in the picture are complex numbers, x + iy."""

    box: Box
    area: int  # changed pixels
    steps: int = 0
    unseen: float = 0.0  # seconds
    velocity: complex = 0j
    fullest: Box | None = None  # a recent, larger box, moved along with it
    # Sums over its steps, against the scene
    path: complex = 0j  # of the shifts of its box
    flow: complex = 0j  # of the shifts of its content
    squares: float = 0.0  # of the squares of those
    ring: np.ndarray | complex = 0j  # of the shifts of each point around it

    @property
    def travel(self) -> float:
        """How far its content has got, if its box has roughly gone along. Ripples stay in their box."""
        flow = abs(self.flow)
        return flow and min(flow, (self.path * self.flow.conjugate()).real / flow + self.box.size / 4)

    def blended(self, velocity: complex) -> complex:
        """Its mean velocity over the last few steps, with one more."""
        return self.velocity + (velocity - self.velocity) / min(self.steps + 1, 4)


def follow(
    last: list[Mover], change: Change, taken: list[Box], seconds: float, config: MovingConfig
) -> list[Mover]:
    """The patches of this picture, and then those that have lately come to rest."""
    for each in last:
        x, y = warp(change.camera_motion, *each.box.centre)
        each.box, each.unseen = Box.at(x, y, each.box.w, each.box.h), each.unseen + seconds
    movers = [Mover(*each) for each in find_patches(change.weight, taken)]
    if pairs := _pair(movers, last, seconds):
        moves = [complex(*mover.box.centre) - complex(*parent.box.centre) for mover, parent in pairs]
        guesses = [
            parent.blended(move / parent.unseen) * seconds
            for (_, parent), move in zip(pairs, moves, strict=True)
        ]
        shifts, rings = measure_shifts(change, [mover.box for mover, _ in pairs], guesses)
        kept, scenes = math.exp(-seconds / config.memory), middle(rings).tolist()
        for (mover, parent), move, shift, ring, scene in zip(
            pairs, moves, shifts, rings, scenes, strict=True
        ):
            if (
                abs(move - shift - parent.velocity * (parent.unseen - seconds))
                > _REACH * max(mover.box[2:]) + 1
            ):
                continue  # the box has leapt, but not its content
            # Flow may slide along a straight edge, while the box stays.
            longest = abs(move) + abs(parent.velocity) * seconds + mover.box.size / 10
            shift *= longest / max(abs(shift), longest)
            mover.steps, mover.velocity = parent.steps + 1, parent.blended(shift / seconds)
            x, y, w, h = parent.fullest or parent.box
            if mover.box.size < _SHRINKING * math.sqrt(w * h) < _FADED * mover.box.size:
                mover.fullest = Box.at(
                    x + w / 2 + shift.real, y + h / 2 + shift.imag, w * _SHRINKING, h * _SHRINKING
                )
            mover.path = kept * parent.path + move - scene
            mover.flow = kept * parent.flow + shift - scene
            mover.squares = kept * parent.squares + abs(shift - scene) ** 2
            mover.ring = kept * parent.ring + ring - scene
            parent.unseen = math.inf
    return movers + [each for each in last if each.unseen < config.patience][:MOST_PATCHES]


def _pair(movers: list[Mover], last: list[Mover], seconds: float) -> list[tuple[Mover, Mover]]:
    """Each patch with the one that it was, the most alike first."""
    if not movers or not last:
        return []
    centres = np.array([complex(*each.box.centre) for each in movers])[:, None]
    lengths = np.array([max(each.box[2:]) for each in movers])[:, None]
    predicted = np.array([complex(*each.box.centre) + each.velocity * each.unseen for each in last])
    old_lengths = np.array([max(each.box[2:]) for each in last])
    reach = [_REACH if each.steps or each.unseen > seconds else _LEAP for each in last]
    distance = np.abs(centres - predicted) / (np.maximum(lengths, old_lengths) + 3)
    growth = np.abs(np.log(lengths / old_lengths))
    rows, columns = np.nonzero((distance < reach) & (growth < _GROWTH))
    order = np.argsort((distance + growth)[rows, columns])
    pairs: dict[int, int] = {}
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in pairs and column not in pairs.values():
            pairs[row] = column
    return [(movers[row], last[column]) for row, column in pairs.items()]
