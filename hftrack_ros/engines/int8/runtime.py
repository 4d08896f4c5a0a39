"""The only place that imports ONNX Runtime, because its telemetry must be off before it loads."""

import os
from typing import TypeAlias

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime as ort

ort.disable_telemetry_events()  # for a program that had imported it already

VERSION: str = ort.__version__
Session: TypeAlias = ort.InferenceSession


def open_session(model: bytes, threads: int = 1, plan_memory: bool = True) -> Session:
    """A plan of the memory saves a small graph some time, and costs a large one tens of MB."""
    options = ort.SessionOptions()
    options.enable_mem_pattern = plan_memory
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    # A spinning thread fights the rest of the robot for its core.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # This fusion takes five times as long as the sum and the norm apart.
    session = Session(model, options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"])
    session._model_bytes = None  # a second copy of the weights, kept only for a change of provider
    return session


def fold_constants(source: str, target: str) -> None:
    """Writes the model with its shape arithmetic worked out, in standard operators."""
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = target
    keep = ["MatMulAddFusion", "TransposeOptimizer"]
    Session(source, options, ["CPUExecutionProvider"], disabled_optimizers=keep)
