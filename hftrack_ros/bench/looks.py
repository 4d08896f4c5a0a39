"""Drives the guide's network, and transformers' SAM 2.1, over a few pictures without the tracker."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from hftrack_ros.engines.export.scenes import leaves
from hftrack_ros.engines.guide.base import BOTTOM_RIGHT, TOP_LEFT, GuideEngine, Segments
from hftrack_ros.engines.guide.encoder import DEVIATION, MEAN

BOX = TOP_LEFT, BOTTOM_RIGHT


def sample_crops(size: int, count: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Pictures of a ball that rolls to the right, and the corners of its first box."""
    ground, radius = cv2.resize(leaves(np.random.default_rng(0)) // 3 + 70, (size, size)), size // 7
    centres = [(size // 2 + index * size // 40, size // 2) for index in range(count)]
    crops = [cv2.circle(ground.copy(), each, radius, (30, 90, 230), -1, cv2.LINE_AA) for each in centres]
    return crops, np.add(centres[0], [[-radius], [radius]]).astype(np.float32)


def follow(
    engine: GuideEngine, crops: Sequence[np.ndarray], points: np.ndarray, kinds: Sequence[int] = BOX
) -> list[Segments]:
    """Prompts on the first crop, and remembers the best mask of each, as SAM 2.1 itself does."""
    answers: list[Segments] = []
    memories: list[object] = []
    pointers: list[np.ndarray] = []
    for crop in crops:
        features = engine.encode(crop)
        if answers:
            found = engine.recall(features, memories[-1:], memories[:-1], pointers)
        else:
            found = engine.prompt(features, points, kinds)
        best = found.qualities.argmax()
        memories.insert(0, engine.memorise(features, found.logits[best], prompted=not answers))
        pointers.insert(0, found.pointers[best])
        answers.append(found)
    return answers


def published(weights: Path, size: int) -> Any:
    """transformers' own model, for square pictures of this side. It was published for 1024."""
    from safetensors.torch import load_file
    from transformers import Sam2VideoConfig, Sam2VideoModel

    config: Any = Sam2VideoConfig(image_size=size, memory_attention_rope_feat_sizes=[size // 16] * 2)
    config.prompt_encoder_config.image_size = size
    config.vision_config.backbone_feature_sizes = [[size // stride] * 2 for stride in (4, 8, 16)]
    model = Sam2VideoModel(config).eval().requires_grad_(False)
    model.load_state_dict(load_file(weights))
    return model


def follow_published(
    model: Any, crops: Sequence[np.ndarray], points: np.ndarray, kinds: Sequence[int] = BOX
) -> Iterator[tuple[np.ndarray, float]]:
    """The logits and the presence that transformers' model gives for each crop."""
    import torch
    from transformers import Sam2VideoInferenceSession

    session = Sam2VideoInferenceSession(dtype=torch.float32)
    prompt = {"point_coords": torch.tensor(points)[None, None], "point_labels": torch.tensor([[kinds]])}
    session.add_point_inputs(session.obj_id_to_idx(1), 0, prompt)
    session.obj_with_new_inputs = [1]
    for crop in crops:
        found = model(session, frame=torch.from_numpy((crop - MEAN) / DEVIATION).flip(2).permute(2, 0, 1))
        yield found.pred_masks.squeeze().numpy(), found.object_score_logits.item()
