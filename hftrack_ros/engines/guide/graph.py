"""The operations in which the guide's network is written once, for ONNX Runtime and for PyTorch."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from hftrack_ros.engines.guide.weights import Weights

Value = str  # names a tensor of a graph; most are (tokens, channels)


class Dense(NamedTuple):
    """A linear layer's weights."""

    name: str
    matrix: np.ndarray  # (outputs, inputs)
    bias: np.ndarray

    @staticmethod
    def read(weights: Weights) -> "Dense":
        """Also reads a 1x1 convolution."""
        matrix = weights["weight"]
        return Dense(weights.prefix, matrix.reshape(len(matrix), -1), weights["bias"])

    def then(self, other: "Dense") -> "Dense":
        """This layer and the next as one."""
        return Dense(self.name, other.matrix @ self.matrix, other(self.bias))

    def split(self, count: int) -> list["Dense"]:
        parts = zip(np.split(self.matrix, count), np.split(self.bias, count), strict=True)
        return [Dense(f"{self.name}{index}.", *part) for index, part in enumerate(parts)]

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self.matrix.T + self.bias


class Heads(NamedTuple):
    """The shape of an attention."""

    number: int
    width: int  # of one head's queries and keys
    value_width: int
    windows: int = 1
    exact: bool = False  # never quantised
    remembered: bool = False  # its keys are the step's inputs of free length


class StepGraph(ABC):
    """Records one step of the network. `op` takes ONNX's operator names, and arrays as constants."""

    @abstractmethod
    def input(self, dtype: type, *shape: int | None) -> Value:
        """The step's next argument. None stands for a length that may change from call to call."""

    @abstractmethod
    def op(self, kind: str, *inputs: Value | np.ndarray, **attributes: Any) -> Value: ...

    @abstractmethod
    def linear(self, x: Value, layer: Dense, exact: bool = False) -> Value:
        """An exact layer is never quantised."""

    @abstractmethod
    def attention(self, query: Value, key: Value, value: Value, heads: Heads) -> Value:
        """Each window's tokens follow one another."""

    @abstractmethod
    def rotate(self, x: Value, places: Value | np.ndarray, angles: np.ndarray) -> Value:
        """Turns each pair of neighbouring channels by its angle at the token's place."""

    def add(self, first: Value, second: Value | np.ndarray) -> Value:
        return self.op("Add", first, second)

    def reshape(self, x: Value, *shape: int) -> Value:
        return self.op("Reshape", x, np.array(shape))

    def transpose(self, x: Value, *order: int) -> Value:
        return self.op("Transpose", x, perm=order)

    def rows(self, x: Value, indices: Any) -> Value:
        return self.op("Gather", x, np.array(indices), axis=0)

    def norm(self, x: Value, weights: Weights, epsilon: float = 1e-5) -> Value:
        return self.op("LayerNormalization", x, weights["weight"], weights["bias"], epsilon=epsilon)
