"""An evaluation from start to end: who runs, what is already done, and where the results go."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from hftrack_ros.core.config import first_fault
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.files import output_path
from hftrack_ros.datasets.labels import Truth
from hftrack_ros.datasets.sequence import Sequence
from hftrack_ros.engines.guide.load import resolve_guide
from hftrack_ros.evaluation.conditions import CONDITIONS
from hftrack_ros.evaluation.identities import identity_figures
from hftrack_ros.evaluation.peers import PEERS, open_peer
from hftrack_ros.evaluation.plots import plot_curves
from hftrack_ros.evaluation.protocols import PROTOCOLS, Scores
from hftrack_ros.evaluation.replay import by_video, other_videos
from hftrack_ros.evaluation.report import suite_rows
from hftrack_ros.evaluation.results import SIDE_FILES, Result, write_submission
from hftrack_ros.evaluation.runner import Job, Setup, TrackerSpec, run_jobs
from hftrack_ros.events.types import SECOND
from hftrack_ros.models.files import locate, read_header
from hftrack_ros.tracking.confidence import load_confidence
from hftrack_ros.tracking.config import TrackingConfig
from hftrack_ros.tracking.settings import Settings


def changed(spec: TrackerSpec, pairs: list[str]) -> TrackerSpec:
    """A spec with `name=value` texts applied: a setting, the guide, or a tuned number as `section.name`."""
    settings, config, guide = spec.settings.model_dump(), asdict(spec.config), spec.guide
    for name, _, value in (pair.partition("=") for pair in pairs):
        section, dotted, key = name.partition(".")
        if dotted and key not in config.get(section, ()):
            raise HftrackError(
                f"--set {name}: unknown key; the numbers are in hftrack_ros/tracking/config.py"
            )
        if name == "guide":
            guide = resolve_guide(value)
        else:
            (config[section] if dotted else settings)[key or name] = value
    try:
        numbers = TypeAdapter(TrackingConfig).validate_python(config)
        return replace(spec, settings=Settings.model_validate(settings), config=numbers, guide=guide)
    except ValidationError as error:
        raise HftrackError(f"--set {first_fault(error)}") from error


def tracker_specs(
    models: list[str],
    pairs: list[str],
    device: str,
    peers: Path | None,
    blank: bool,
    variants: Iterable[str] = (),
) -> list[TrackerSpec]:
    """A spec for each model or peer, under the `name=value` `pairs`.

    Each model also runs under each of the `variants`, and with `blank` an event model runs with no events.
    """
    specs = []
    for model in dict.fromkeys(models):
        if model in PEERS:
            open_peer(model, peers)  # fails now if it cannot run
            specs.append(TrackerSpec(model, model, peers=peers))
            continue
        path = locate(model)
        label = path.stem
        while label in (*PEERS, *(each.label for each in specs)):  # two runs' best.safetensors
            label += "+"
        spec = changed(TrackerSpec(label, model, read_header(path)[0].uses_events, device=device), pairs)
        specs.append(spec)
        specs += [
            replace(changed(spec, each.split(",")), label=f"{label},{each}")
            for each in dict.fromkeys(variants)
        ]
        if blank and spec.uses_events:
            specs.append(replace(spec, label=f"{label}-no-events", uses_events=False))
    return specs


class Suite:
    """Every tracker under every condition on every video. With `out`, finished videos are kept and reused."""

    def __init__(
        self,
        sequences: list[Sequence],
        specs: list[TrackerSpec],
        conditions: list[str],
        out: Path | None = None,
    ) -> None:
        self.sequences, self.specs, self.conditions, self._out = sequences, specs, conditions, out
        self._others = other_videos(sequences)
        if specs[0].together and (conditions != ["clean"] or any(spec.model in PEERS for spec in specs)):
            raise HftrackError("--together takes no peer, and no condition but clean")
        needs_events, all_events = (which(spec.uses_events for spec in specs) for which in (any, all))
        if not all_events and not all(CONDITIONS[name].shows_frames for name in conditions):
            raise HftrackError("the events condition takes event models alone, such as hftrack-small")
        for sequence in sequences:
            if not sequence.has_events and sequence.recorded_events and needs_events:
                raise HftrackError(
                    f"{sequence.folder}: has no aedat4; pick the videos that have one with --list"
                )
            if not sequence.footage.has_frames and (conditions != ["clean"] or not all_events):
                raise HftrackError(f"{sequence.folder}: has no frames; run it clean, with event models alone")
            if not sequence.labelled and (conditions != ["clean"] or out is None):
                raise HftrackError(
                    f"{sequence.label_file}: has only the first box; run it clean, with --out to submit"
                )
        self._labelled = all(sequence.labelled for sequence in sequences)
        self.truths = {
            name: {each.name: self._truth(each, name) for each in sequences} for name in conditions
        }
        self.simulated = needs_events and not all(sequence.has_events for sequence in sequences)
        self.results: dict[Setup, dict[str, Result]] = {
            Setup(spec, condition): {} for condition in conditions for spec in specs
        }

    def _truth(self, sequence: Sequence, condition: str) -> Truth:
        truth = CONDITIONS[condition](sequence, self._others[sequence.video]).truth
        return replace(truth, rate=SECOND / sequence.period) if truth.absent.any() else truth

    def run(self, workers: int = 1, advance: Callable[[int], None] = lambda frames: None) -> None:
        """Fill `results`. `advance` hears of the frames of each video that is done."""
        if self._out:
            self._resume(self._out)
        jobs = []
        for video, tracks in by_video(self.sequences).items():
            names = {each.name for each in tracks}
            setups = [setup for setup, done in self.results.items() if not names <= done.keys()]
            runs = [(each, setup) for each in tracks for setup in setups]
            jobs += [Job(runs, self._others[video])] if runs else []
            advance(0 if runs else sum(map(len, tracks)))
        for job, results in run_jobs(jobs, workers):
            for (sequence, setup), result in zip(job.runs, results, strict=True):
                self.results[setup][sequence.name] = result
                if self._out:
                    result.save(self._out / setup.spec.label / setup.condition, sequence.name)
            advance(sum(map(len, {each for each, _ in job.runs})))

    def report(self, protocol: str) -> dict[str, Any]:
        """Score what ran. With `out`, also write the report, a plot for each condition and any submission."""
        results = {(setup.spec.label, setup.condition): done for setup, done in self.results.items()}
        scores: dict[str, dict[str, Scores]] = {}
        for (label, condition), done in results.items() if self._labelled else ():
            boxes = {name: result.boxes for name, result in done.items()}
            scores.setdefault(condition, {})[label] = Scores(
                PROTOCOLS[protocol], boxes, self.truths[condition]
            )
        videos, tracks = len(self._others), len(self.sequences)
        title = f"{tracks} tracks of " * (tracks > videos) + f"{videos} video(s), {protocol} protocol"
        title += ", simulated events" * self.simulated
        report: dict[str, Any] = {"title": title, "protocol": protocol, "simulated_events": self.simulated}
        report |= {"results": suite_rows(scores, results), "submissions": []}
        for row in report["results"] if self.specs[0].together else ():
            row |= identity_figures(self.sequences, results[row["model"], row["condition"]])
        if not self._out:
            return report
        for spec in self.specs if not self._labelled else ():
            path = self._out / spec.label / "submission.zip"
            write_submission(path, self.sequences[0].benchmark, results[spec.label, "clean"])
            report["submissions"].append(str(path))
        with output_path(self._out / "report.json") as scratch:
            scratch.write_text(json.dumps(report, indent=2) + "\n")
        for condition, trackers in scores.items():
            plot_curves(self._out / f"{condition}.png", f"{condition}: {title}", trackers)
        return report

    def _resume(self, out: Path) -> None:
        if any(each.folder.resolve() in (out.resolve(), *out.resolve().parents) for each in self.sequences):
            raise HftrackError(f"{out}: lies inside a video's folder; give an --out beside the data")
        _claim_videos(out / "videos.json", self.sequences)
        for spec in self.specs:
            _claim(out / spec.label, _identity(spec))
        for setup, done in self.results.items():
            for sequence in self.sequences:
                frames = len(self.truths[setup.condition][sequence.name] if sequence.labelled else sequence)
                if result := Result.load(out / setup.spec.label / setup.condition, sequence.name, frames):
                    done[sequence.name] = result


def _identity(spec: TrackerSpec) -> dict[str, object]:
    """What must be the same for saved results to be reused."""
    if spec.model in PEERS:
        return {"peer": spec.model}
    return {
        "weights": hashlib.sha256(locate(spec.model).read_bytes()).hexdigest(),
        "confidence": load_confidence(spec.model).model_dump(mode="json"),
        "settings": spec.settings.model_dump(mode="json"),
        "config": asdict(spec.config),
        "guide": spec.guide,
        "device": spec.device,
        "together": spec.together,
        "code": _code_digest(),
    }


def _code_digest() -> str:
    package = Path(__file__).parents[1]
    files = sorted(
        file
        for part in ("tracking", "models", "engines", "events")
        for file in (package / part).rglob("*.py")
    )
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _claim(folder: Path, identity: dict[str, object]) -> None:
    """Mark a results folder as this tracker's, or refuse one that holds another's."""
    note, text = folder / "tracker.json", json.dumps(identity, indent=2) + "\n"
    if not any(folder.glob("*/*.txt")):
        with output_path(note) as scratch:
            scratch.write_text(text)
    elif not note.is_file() or note.read_text() != text:
        raise HftrackError(
            f"{folder}: holds results of other weights, settings or software; give a new --out"
        )


def _claim_videos(note: Path, sequences: list[Sequence]) -> None:
    """Note each video's place and first box, so that a namesake never inherits its results."""
    try:
        known = dict(json.loads(note.read_bytes())) if note.is_file() else {}
    except (ValueError, TypeError) as error:
        raise HftrackError(f"{note}: was not written by hftrack eval; give a new --out") from error
    for sequence in sequences:
        mark = [str(sequence.label_file), *sequence.boxes[sequence.start].tolist()]
        if known.setdefault(sequence.name, mark) != mark:
            raise HftrackError(f"{note.parent}: holds results for another {sequence.name}; give a new --out")
    for name in known:
        if clash := next((name + suffix for suffix in SIDE_FILES if name + suffix in known), None):
            raise HftrackError(f"the videos {name} and {clash} would both write {clash}.txt; rename one")
    with output_path(note) as scratch:
        scratch.write_text(json.dumps(known) + "\n")
