"""The guide's network against transformers' SAM 2.1, and each way of running it against the next."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import torch
from test_cuda_engine import HostTensors, gpu

from hftrack_ros.bench.looks import follow, follow_published, published, sample_crops
from hftrack_ros.core.boxes import Box, iou
from hftrack_ros.core.masks import Mask
from hftrack_ros.engines.guide import cpu, decoder, encoder, memory, onnx_file
from hftrack_ros.engines.guide.base import BOTTOM_RIGHT, FOREGROUND, TOP_LEFT
from hftrack_ros.engines.guide.cuda import TorchStep
from hftrack_ros.engines.guide.engine import SamEngine
from hftrack_ros.engines.guide.layout import Layout
from hftrack_ros.engines.guide.load import load_guide
from hftrack_ros.engines.guide.weights import Weights

SIZE = 224  # the least that holds a whole window of the encoder's last stages
IN_FLOAT = partial(TorchStep, device="cpu", dtype=torch.float32)
CROPS, CORNERS = sample_crops(SIZE, 3)


@pytest.fixture(scope="module")
def plain(guide_weights):
    return SamEngine(Weights(guide_weights), SIZE, IN_FLOAT)


@pytest.fixture(scope="module")
def quantised(guide_weights):
    return SamEngine(Weights(guide_weights), SIZE, cpu.compile_step)


@pytest.fixture(scope="module")
def answers(plain):
    return follow(plain, CROPS, CORNERS)


def overlap(first, second):
    return ((first > 0) & (second > 0)).sum() / ((first > 0) | (second > 0)).sum()


@pytest.mark.parametrize(("size", "clicked"), [(SIZE, False), (448, True)])
def test_float_answers_are_those_of_transformers(guide_weights, plain, size, clicked):
    """It keeps memories in bfloat16, so only the prompt's answer is the same to the last digits."""
    pytest.importorskip("transformers")
    crops, corners = sample_crops(size, 2 if clicked else 4)
    points, kinds = (corners.mean(0)[None], [FOREGROUND]) if clicked else (corners, [TOP_LEFT, BOTTOM_RIGHT])
    theirs = follow_published(published(guide_weights, size), crops, points, kinds)
    engine = plain if size == SIZE else SamEngine(Weights(guide_weights), size, IN_FLOAT)
    for index, (ours, (logits, presence)) in enumerate(
        zip(follow(engine, crops, points, kinds), theirs, strict=True)
    ):
        assert (logits > 0).sum() > 100
        assert np.abs(ours.logits[ours.qualities.argmax()] - logits).max() < (0.2 if index else 0.01)
        assert ours.presence == pytest.approx(presence, abs=0.03)


def test_onnx_graphs_in_float_give_pytorchs_answers(guide_weights, answers):
    engine = SamEngine(Weights(guide_weights), SIZE, partial(cpu.compile_step, kind=cpu.OnnxGraph))
    for ours, theirs in zip(follow(engine, CROPS, CORNERS), answers, strict=True):
        for one, other in zip(ours, theirs, strict=True):
            np.testing.assert_allclose(one, other, atol=5e-3)


def assert_close(found, answers):
    for ours, theirs in zip(found, answers, strict=True):
        best = theirs.qualities.argmax()
        assert overlap(ours.logits[best], theirs.logits[best]) > 0.93
        assert ours.qualities[best] == pytest.approx(theirs.qualities[best], abs=0.05)
        assert ours.presence == pytest.approx(theirs.presence, abs=1.5)
        assert {each.dtype for each in ours[:3]} == {np.dtype(np.float32)}


def test_int8_keeps_the_masks(quantised, answers):
    assert_close(follow(quantised, CROPS, CORNERS), answers)


def test_threads_that_share_an_engine_get_their_own_answers(quantised):
    clips = [CROPS[:2], [crop[::-1] for crop in CROPS[:2]]]
    run = partial(follow, quantised, points=CORNERS)
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(run, clips))
    for one, other in zip(together, map(run, clips), strict=True):
        assert np.array_equal(one[-1].logits, other[-1].logits)


def test_a_black_crop_with_no_pointers_and_too_many_memories_gives_numbers(quantised):
    features = quantised.encode(np.zeros((SIZE, SIZE, 3), np.uint8))
    empty = quantised.memorise(features, np.full((8, 8), -1e4))
    found = quantised.recall(features, [empty] * 2, [empty] * 9, [])
    assert found.logits.shape == (3, SIZE // 4, SIZE // 4)
    assert all(np.isfinite(each).all() for each in found)


def test_the_fast_guide_finds_the_object(guide_ready):
    engine = load_guide("auto", "cpu")
    crops, corners = sample_crops(engine.size, 1)
    _, found = follow(engine, crops * 2, corners)
    mask = Mask(found.logits[found.qualities.argmax()], Box(0, 0, engine.size, engine.size))
    assert iou(np.array(mask.bounds()), np.r_[corners[0], corners[1] - corners[0]]) > 0.85


def test_no_pair_of_products_overflows_a_cpu_without_vnni(guide_weights):
    """The `onnx` package reads the file too, which checks our writer."""
    onnx = pytest.importorskip("onnx")
    graph = cpu.Int8Graph()
    outputs = memory.attend(graph, Weights(guide_weights), Layout(64))
    model = onnx.load_from_string(onnx_file.model(graph.parts, outputs))
    arrays = [onnx.numpy_helper.to_array(each) for each in model.graph.initializer]
    peak = max(np.abs(each.astype(int)).max() for each in arrays if each.dtype == np.int8)
    assert peak == cpu.LIMIT and 2 * 255 * peak < 2**15


@pytest.mark.parametrize("size", [64, 256, 320, 448])
def test_four_tokens_in_a_row_make_one_of_the_next_stride(size):
    layout = Layout(size)
    for stride in 4, 8, 16:
        order, side = layout.order(stride), size // stride
        assert sorted(order) == list(range(side**2))
        assert np.array_equal(
            order // side // 2 * (side // 2) + order % side // 2, layout.order(2 * stride).repeat(4)
        )


@pytest.mark.parametrize("step", [encoder.encode, memory.attend, decoder.decode, memory.memorise])
def test_a_step_in_half_precision_has_static_shapes_and_never_touches_the_host(guide_weights, step):
    runner = TorchStep(step, Weights(guide_weights), Layout(448), "meta")
    inputs = [torch.from_numpy(each).to("meta") for each in runner.batches(*runner.examples(3))]
    with HostTensors() as host:
        assert {each.dtype for each in runner.graph(*inputs)} == {torch.float32}
    assert not host.operators


@gpu
def test_cuda_graphs_keep_the_masks_and_are_all_captured_at_the_start(guide_ready, answers, monkeypatch):
    engine = load_guide("best", "cuda", size=SIZE)
    monkeypatch.delattr("hftrack_ros.engines.guide.cuda.Replay")
    assert_close(follow(engine, CROPS, CORNERS), answers)
