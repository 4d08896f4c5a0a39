"""What can be checked without a GPU comes first."""

import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from hftrack_ros.bench.networks import agreement, answer, made_up, without_elimination
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.engines.cuda.engine import MAX_BATCH, CudaEngine
from hftrack_ros.engines.cuda.half import to_half
from hftrack_ros.engines.export.scenes import scenes
from hftrack_ros.engines.load import load_engine
from hftrack_ros.engines.plain import PlainEngine
from hftrack_ros.engines.steps import EncodeTemplate, Search

NAMES = ["hftrack-small", "hftrack-base", "wdt-vit", "wdt-hivit"]


def gpu(test):
    return pytest.mark.gpu(pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")(test))


class HostTensors(TorchDispatchMode):
    """Notes each operator that reads or makes a tensor outside the device."""

    def __init__(self):
        super().__init__()
        self.operators = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **(kwargs or {}))
        if any(isinstance(each, torch.Tensor) and not each.is_meta for each in (*args, result)):
            self.operators.append(operator)
        return result


@pytest.mark.parametrize("name", NAMES)
def test_a_step_has_static_shapes_and_never_touches_the_host(name, reduced):
    """Meta tensors have no values, so reading one back, or a shape that depends on one, raises."""
    config, network = reduced[name], made_up(reduced[name])
    to_half(network)
    network.to("meta")
    template, sizes, search = next(scenes(config, 1))
    first, later = (
        [torch.tensor(each).to("meta") for each in arrays if each is not None]
        for arrays in (
            (template.crops, sizes, template.voxels),
            (search.crops, np.zeros((1, 1, config.query_width), np.float16), search.voxels),
        )
    )
    with torch.no_grad(), HostTensors() as host:
        template = torch.stack([EncodeTemplate(network)(*first)] * config.templates, 1)
        _, boxes, _ = Search(network)(template, *later)
    assert boxes.shape == (1, config.grid, config.grid, 4)
    assert not host.operators


@pytest.mark.parametrize("name", NAMES)
def test_half_precision_keeps_the_boxes(name, reduced):
    network = made_up(reduced[name])
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):  # so that folding has something to fold
            module.running_mean.copy_(torch.linspace(-0.3, 0.3, module.num_features))
            module.running_var.copy_(torch.linspace(0.6, 1.5, module.num_features))
    half = copy.deepcopy(network)
    to_half(half)
    assert {each.dtype for each in half.parameters()} == {torch.float16}
    assert agreement(PlainEngine(half), PlainEngine(network), 1) > 0.99


@pytest.mark.parametrize("name", ["hftrack-small", "wdt-vit"])
def test_every_batch_size_is_captured_before_the_first_frame(name, reduced, monkeypatch):
    """The graphs are stood in for by a list of what was asked to be captured."""
    config, captured = reduced[name], []

    def replay(step, examples, stream, pool):
        captured.append((type(step), len(examples[0]), len(examples)))
        return lambda batches: [np.zeros((len(batches[0]), 1))] * 3

    monkeypatch.setattr("hftrack_ros.engines.cuda.engine.Replay", replay)
    for needs_a_gpu in "synchronize", "Stream", "graph_pool_handle":
        monkeypatch.setattr(torch.cuda, needs_a_gpu, lambda: None)
    monkeypatch.setattr(torch.nn.Module, "cuda", lambda network: network)
    CudaEngine(made_up(config))
    arguments = {3, 3 + config.uses_events}
    searches = {(Search, count, given) for count in range(1, MAX_BATCH + 1) for given in arguments}
    assert set(captured) == searches | {(EncodeTemplate, 1, 2 + config.uses_events)}


@gpu
@pytest.mark.parametrize("name", NAMES)
def test_graphs_agree_with_float32(name, reduced):
    """With random weights and 64 tokens, a near tie in elimination that falls the other way moves the box."""
    for change, least in (without_elimination, 0.99), (copy.deepcopy, 0.95):
        network = change(made_up(reduced[name]))
        plain, engine = PlainEngine(copy.deepcopy(network).cuda()), CudaEngine(network)
        assert agreement(engine, plain, 24) > least
        assert agreement(engine, plain, 24, events=False) > least


@gpu
def test_a_batch_of_any_size_gives_each_target_its_own_answer_with_no_new_capture(monkeypatch):
    engine = load_engine("hftrack-small")
    monkeypatch.delattr("hftrack_ros.engines.cuda.engine.Replay")
    assert isinstance(engine, CudaEngine)
    templates, sizes, searches = zip(*scenes(engine.config, MAX_BATCH + 2), strict=True)
    templates = [
        [engine.encode_template(each.crops[0], size[0], each.voxels[0])] * 2
        for each, size in zip(templates, sizes, strict=True)
    ]
    given = (
        templates,
        *map(np.concatenate, zip(*searches, strict=True)),
        np.zeros((len(templates), 1, engine.config.query_width), np.float32),
    )
    together = engine.search(*given)
    alone = [engine.search(*(each[i : i + 1] for each in given)) for i in range(len(templates))]
    for whole, parts in zip(together, zip(*alone, strict=True), strict=True):
        assert whole.dtype == np.float32
        assert np.abs(whole - np.concatenate(parts)).mean() < 0.01


@gpu
def test_replays_repeat_exactly_on_any_thread(reduced):
    engine = CudaEngine(made_up(reduced["hftrack-base"]))
    one, other = scenes(engine.config, 2)
    with ThreadPoolExecutor(1) as worker:
        first = worker.submit(answer, engine, one).result()
    assert not np.array_equal(answer(engine, other).boxes, first.boxes)
    assert np.array_equal(answer(engine, one).boxes, first.boxes)


@gpu
def test_an_overflow_is_an_error_and_no_box(reduced):
    network = made_up(reduced["wdt-vit"])
    network.encoder.search_position.data.fill_(1e6)
    with pytest.raises(HftrackError, match="overflows"):
        answer(CudaEngine(network), next(scenes(network.config, 1)))
