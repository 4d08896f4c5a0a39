"""The probability that a box is on the target that was first given. It is an output: no box depends on it."""

import json
import math
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import ValidationError, field_validator

from hftrack_ros.core.config import Strict, first_fault
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.models.files import SHIPPED, locate, read_confidence
from hftrack_ros.tracking.cues import SIGNS, Cues

Part = Literal[
    "frames", "found", "events", "edges", "guided_frames", "guided_found", "guided_events", "guided_edges"
]

_RECENT_BREAK = 0.5  # the sum of the cues `gap` and `leap` from which a target counts as just found again


class Logistic(Strict):
    bias: float
    weights: dict[str, float]  # by the cue's name; a cue that is left out has no say

    @field_validator("weights")
    @classmethod
    def _known(cls, weights: dict[str, float]) -> dict[str, float]:
        if unknown := weights.keys() - SIGNS.keys():
            raise ValueError(f"there is no cue {min(unknown)}")
        return weights

    def probability(self, cues: Cues) -> float:
        logit = self.bias + sum(weight * getattr(cues, name) for name, weight in self.weights.items())
        return 0.5 + 0.5 * math.tanh(logit / 2)


class Confidence(Strict):
    """`hftrack fit-confidence` stores one in a model file. For a part that it lacks, the default serves."""

    format: Literal[2] = 2
    parts: dict[Part, Logistic] = {}  # noqa: RUF012 (pydantic copies it)

    def of(self, cues: Cues | None) -> float:
        """Zero where nothing was seen."""
        if cues is None:
            return 0.0
        part = part_for(cues)
        fitted = (self.parts.get(part) or _default().parts[part]).probability(cues)
        return min(fitted, 1 - cues.stranger**3)  # however good it looks, a known stranger is not the target


def part_for(cues: Cues) -> Part:
    """Steady tracking, a target that was just found again and each use of events have their own weights."""
    if cues.by_edges:
        return "guided_edges" if cues.guided else "edges"
    if cues.with_events:
        return "guided_events" if cues.guided else "events"
    if cues.gap + cues.leap > _RECENT_BREAK:
        return "guided_found" if cues.guided else "found"
    return "guided_frames" if cues.guided else "frames"


@cache
def _default() -> Confidence:
    """The one that was fitted for the shipped models."""
    return Confidence.model_validate_json(locate(SHIPPED[0]).with_name("confidence.json").read_bytes())


def load_confidence(model: str | Path) -> Confidence:
    """The one that is stored with a model. The default replaces one of format 1, whose cues are gone."""
    path = locate(model)
    try:
        stored = json.loads(read_confidence(path) or "{}")
        if isinstance(stored, dict) and stored.get("format") == 1:
            return Confidence()
        return Confidence.model_validate(stored)
    except ValueError as error:
        cause = first_fault(error) if isinstance(error, ValidationError) else "it is not JSON"
        raise HftrackError(f"{path} has a bad confidence model: {cause}") from error
