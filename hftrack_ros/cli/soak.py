"""`hftrack soak`: whether the node's latency and memory stay flat."""

from itertools import pairwise
from typing import Annotated

import typer

from hftrack_ros.core.errors import HftrackError


def run(
    minutes: Annotated[float, typer.Option(min=0.05, max=1440, help="How long to run.")] = 20.0,
    model: Annotated[
        str, typer.Option(metavar="NAME_OR_FILE", help="The model to track with.")
    ] = "hftrack-small",
    event_budget: Annotated[
        float | None,
        typer.Option(min=0.01, max=100, help="Million events a second.", show_default="the node's default"),
    ] = None,
    guide: Annotated[
        str, typer.Option(help="fast, best, none, or auto for fast once it is downloaded.")
    ] = "auto",
    estimate_rate: Annotated[
        float, typer.Option(min=0, max=2000, metavar="HZ", help="Messages a second on ~/estimates.")
    ] = 200.0,
) -> None:
    """Run tracker_node with estimates, under bursts of ten times its event budget and a rival process."""
    import numpy as np

    from hftrack_ros.bench.soak import soak
    from hftrack_ros.engines.guide.load import resolve_guide
    from hftrack_ros.pipeline.options import Options

    budget, guide = event_budget or Options().event_budget, resolve_guide(guide)
    print(
        f"{minutes:g} minutes of simulated events, with bursts of {10 * budget:g} million a second;"
        f" guide {guide}",
        flush=True,
    )
    parameters = {"model": model, "guide": guide, "event_budget": budget, "estimate_rate": estimate_rate}
    result = soak(60 * minutes, parameters)
    if not result.states:
        raise HftrackError("the tracker gave no answer")

    print(f"{'minutes':>13} {'frames':>7} {'median ms':>10} {'99% ms':>8} {'worst ms':>9} {'most MB':>8}")
    edges = np.linspace(0, 60 * minutes, 5)
    for start, end in (*pairwise(edges), (0, edges[-1])):
        latency, memory = (
            table[(start <= table[:, 0]) & (table[:, 0] < end), 1]
            for table in (result.latencies, result.memory)
        )
        median, slow, worst = 1000 * np.percentile(latency if len(latency) else [np.nan], [50, 99, 100])
        span, megabytes = f"{start / 60:.3g} to {end / 60:.3g}", memory.max(initial=0) / 1e6
        print(f"{span:>13} {len(latency):7} {median:10.1f} {slow:8.1f} {worst:9.1f} {megabytes:8.0f}")
    tracking = 100 * result.states.count("tracking") / len(result.states)
    print(f"{len(result.latencies)} of {result.sent} frames answered; {tracking:.1f} % say tracking")
    print(f"{result.estimates / (60 * minutes):.0f} estimates a second")
    shown = ("events", "shed_events", "lost_packets", "frames_alone", "worker_failures")
    print(", ".join(f"{name} {result.counts[name]}" for name in shown if name in result.counts))
