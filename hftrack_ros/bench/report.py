"""Describes the machine, and prints sections."""

import os
import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import cv2

from hftrack_ros.bench.harness import Section
from hftrack_ros.evaluation.report import print_table


def machine() -> dict[str, object]:
    """What the figures depend on. A load near the number of cores means that they are too slow."""
    facts: dict[str, object] = {"cpu": platform.machine(), "cores": os.cpu_count()}
    with suppress(OSError):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        info = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
        flags = info.get("flags", info.get("Features", "")).split()
        facts["cpu"] = info.get("model name", facts["cpu"])
        facts["int8_dot_product"] = bool({"avx512_vnni", "avx_vnni", "asimddp"}.intersection(flags))
    facts |= {
        "load": round(os.getloadavg()[0], 1),
        "python": platform.python_version(),
        "opencv": cv2.__version__,
    }
    for package in "numpy", "torch", "onnxruntime":
        with suppress(PackageNotFoundError):
            facts[package] = version(package)
    return facts


def show(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def print_section(section: Section) -> None:
    columns = list(dict.fromkeys(key for row in section.rows for key in row))
    lines = [[show(row.get(key, "")) for key in columns] for row in section.rows]
    print_table(section.title, [key.replace("_", " ") for key in columns], lines, 1)
    for goal in section.goals:
        bound = f"at most {goal['at_most']}" if "at_most" in goal else f"at least {goal['at_least']}"
        print(f"  {'met   ' if goal['met'] else 'MISSED'} {goal['name']}: {show(goal['value'])} ({bound})")
    for reason in section.skipped:
        print(f"  skipped: {reason}")
    print(flush=True)
