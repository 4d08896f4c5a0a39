"""Runs the guide's steps in PyTorch: from CUDA graphs in half precision, or on any device as they are."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hftrack_ros.engines.cuda.replay import Replay
from hftrack_ros.engines.guide.base import MOST_MEMORIES
from hftrack_ros.engines.guide.engine import Definition
from hftrack_ros.engines.guide.graph import Dense, Heads, StepGraph, Value
from hftrack_ros.engines.guide.layout import Layout
from hftrack_ros.engines.guide.weights import Weights

POINTER_TOKENS = 64  # room for all that the pointers give
ANCHORS, PROMPT_TOKENS = 3, (2, 3, 4)  # captured ahead; more are captured when they first come

_OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Add": torch.add,
    "Cast": lambda x, to: x.float(),
    "Concat": lambda *parts, axis: torch.cat([each.float() for each in parts], axis),
    "Conv": lambda x, kernel, bias, strides, pads, group=1: functional.conv2d(
        x.float(), kernel, bias, strides, pads[0], groups=group
    ),
    "Gather": lambda x, indices, axis: x.index_select(axis, indices),
    "Gelu": functional.gelu,
    "LayerNormalization": lambda x, scale, bias, epsilon: functional.layer_norm(
        x.float(), scale.shape, scale, bias, epsilon
    ),
    "MatMul": lambda first, second: first.float() @ second.float(),
    "ReduceMax": lambda x, axes, keepdims: x.amax(axes, bool(keepdims)),
    "Relu": torch.relu,
    "Sigmoid": torch.sigmoid,
    "Transpose": lambda x, perm: x.permute(perm),
}


class TorchGraph(StepGraph):
    """One step as a list of calls. Linear layers and attentions run in `dtype`."""

    def __init__(
        self, step: Definition, weights: Weights, layout: Layout, device: str, dtype: torch.dtype
    ) -> None:
        self.device, self.dtype = device, dtype
        self.inputs: dict[Value, tuple[type, tuple[int | None, ...]]] = {}
        self.padding: Value | None = None  # the last input, if there is one: which remembered tokens are real
        self._constants: dict[Value, Tensor] = {}
        self._calls: dict[Value, tuple[Callable[..., Tensor], list[Value]]] = {}
        self._outputs = step(self, weights, layout)
        self._last_reader = {name: output for output, (_, names) in self._calls.items() for name in names}

    def __call__(self, *inputs: Tensor) -> list[Tensor]:
        """Each input has a batch axis of one."""
        values = self._constants | {name: batch[0] for name, batch in zip(self.inputs, inputs, strict=True)}
        for output, (function, names) in self._calls.items():
            values[output] = function(*(values[name] for name in names))
            for name in {*names} - {*self._outputs}:
                if self._last_reader[name] == output:
                    del values[name]
        return [values[name].float() for name in self._outputs]

    def input(self, dtype: type, *shape: int | None) -> Value:
        self.inputs[name := f"input{len(self.inputs)}"] = dtype, shape
        return name

    def op(self, kind: str, *inputs: Value | np.ndarray, **attributes: Any) -> Value:
        return self._call(partial(_OPERATORS[kind], **attributes), *inputs)

    def reshape(self, x: Value, *shape: int) -> Value:
        return self._call(lambda tensor: tensor.reshape(shape), x)

    def linear(self, x: Value, layer: Dense, exact: bool = False) -> Value:
        matrix, bias = (self._tensor(each).to(self.dtype) for each in (layer.matrix, layer.bias))
        return self._call(lambda tokens: functional.linear(tokens.to(self.dtype), matrix, bias), x)

    def attention(self, query: Value, key: Value, value: Value, heads: Heads) -> Value:
        def split(x: Tensor) -> Tensor:
            return (
                x.to(self.dtype)
                .reshape(heads.windows, -1, heads.number, x.shape[1] // heads.number)
                .transpose(1, 2)
            )

        def attend(query: Tensor, key: Tensor, value: Tensor, real: Tensor | None = None) -> Tensor:
            mask = None if real is None else real.view(1, 1, 1, -1)
            mixed = functional.scaled_dot_product_attention(split(query), split(key), split(value), mask)
            return mixed.transpose(1, 2).reshape(-1, value.shape[1])

        if not heads.remembered:
            return self._call(attend, query, key, value)
        self.padding = self.padding or self.input(np.bool_, None)
        return self._call(attend, query, key, value, self.padding)

    def rotate(self, x: Value, places: Value | np.ndarray, angles: np.ndarray) -> Value:
        def turn(tokens: Tensor, places: Tensor, cosines: Tensor, sines: Tensor) -> Tensor:
            swapped = tokens.unflatten(1, (-1, 2)).flip(2).flatten(1)
            return torch.addcmul(
                tokens * cosines.index_select(0, places), swapped, sines.index_select(0, places)
            )

        sines = np.stack([-np.sin(angles), np.sin(angles)], 2).reshape(len(angles), -1)
        return self._call(turn, x, places, np.cos(angles).repeat(2, 1), sines)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array.copy()).to(self.device)

    def _call(self, function: Callable[..., Tensor], *inputs: Value | np.ndarray) -> Value:
        output = f"value{len(self._calls)}"
        names = [each if isinstance(each, str) else f"{output}.{i}" for i, each in enumerate(inputs)]
        for name, each in zip(names, inputs, strict=True):
            if isinstance(each, np.ndarray):
                self._constants[name] = self._tensor(each)
        self._calls[output] = function, names
        return output


class TorchStep:
    """A `Runner`. A CUDA graph has fixed shapes, so remembered tokens are padded to a few lengths."""

    def __init__(
        self,
        step: Definition,
        weights: Weights,
        layout: Layout,
        device: str = "cuda",
        dtype: torch.dtype = torch.float16,
    ) -> None:
        self.graph, self._tokens = TorchGraph(step, weights, layout, device, dtype), layout.tokens
        self._replays: dict[int, Replay] = {}
        self._lock = threading.Lock()  # the replays share their memory
        if device == "cuda":
            torch.cuda.synchronize()
            self._stream, self._pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()
            memories = range(ANCHORS + MOST_MEMORIES, 0, -1)
            for length in (
                [count * self._tokens for count in memories] if self.graph.padding else PROMPT_TOKENS
            ):
                self(*self.examples(length))

    def examples(self, length: int) -> list[np.ndarray]:
        """Zeros for each argument, with this length wherever it is free."""
        given = [each for name, each in self.graph.inputs.items() if name != self.graph.padding]
        return [np.zeros([side or length for side in shape], dtype) for dtype, shape in given]

    def batches(self, *inputs: np.ndarray) -> list[np.ndarray]:
        """The graph's arguments."""
        if self.graph.padding:
            features, *remembered = *inputs, np.ones(len(inputs[-1]), bool)
            missing = (POINTER_TOKENS - len(inputs[-1])) % self._tokens
            inputs = features, *(np.pad(each, [(0, missing), (0, 0)][: each.ndim]) for each in remembered)
        return [each[None] for each in inputs]

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        batches = self.batches(*inputs)
        if self.graph.device != "cuda":
            return [each.numpy() for each in self.graph(*map(torch.from_numpy, batches))]
        with self._lock:
            if (length := batches[-1].shape[1]) not in self._replays:
                self._replays[length] = Replay(self.graph, batches, self._stream, self._pool)
            return self._replays[length](batches)
