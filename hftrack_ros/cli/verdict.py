"""How `hftrack train` ends: it compares the trained model with its start, and leaves the better one ready."""

from pathlib import Path

from hftrack_ros.cli.common import progress_bar
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.datasets.catalog import open_tracks
from hftrack_ros.evaluation.fine_tuning import Assessment, assess, conditions_for, sample_tracks
from hftrack_ros.models.files import fingerprint, read_header, write_confidence
from hftrack_ros.tracking.confidence import load_confidence
from hftrack_ros.training.config import TrainConfig, Validation
from hftrack_ros.training.store import BEST, MODEL, REJECTED, Progress


def conclude(config: TrainConfig, progress: Progress) -> None:
    """Prints the verdict. Afterwards the best file is the starting model, unless training has beaten that."""
    folder, start = config.out.expanduser(), config.starting_model
    best, rejected = folder / BEST, folder / REJECTED
    inherited = "the starting model's confidence" if start else "the default confidence"
    if config.validation is None:
        print(
            f"Verdict: none, because the config has no validation. {folder / MODEL} is untested, and has "
            f"{inherited}. Run `hftrack eval` and `hftrack fit-confidence` on it before you use it."
        )
        return
    if progress.first_iou is not None:
        print(
            f"IoU on validation crops: {progress.first_iou:.3f} at the start, "
            f"{progress.best_iou:.3f} at best, {progress.last_iou:.3f} at the end."
        )
    is_start = start is not None and (not _step(best) or fingerprint(best) == fingerprint(start))
    trained = rejected if is_start else best  # the same command judges a finished run again
    if start and not trained.exists():
        _keep_start(start, best, "no step did better on the validation crops")
        return
    try:
        before, after = _compare(start, trained, config.validation)
    except HftrackError as error:
        raise HftrackError(f"the run is saved, but {best} could not be tested: {error}") from error
    if start and before and not after.beats(before):
        write_confidence(trained, rejected, after.confidence.model_dump_json())
        _keep_start(start, best, f"step {_step(rejected)}, now in {rejected}, tracks no better")
        return
    write_confidence(trained, best, after.confidence.model_dump_json())
    outcome = "BETTER than the starting model" if start else "trained, with no starting model to compare with"
    if after.fitted:
        confidence = "a confidence that was fitted to the validation videos"
    else:
        confidence = f"{inherited}, since the validation videos gave no better fit"
    print(f"Verdict: {outcome}.\nUse {best}: it holds step {_step(best)}, with {confidence}.")


def _compare(
    start: Path | None, trained: Path, validation: Validation
) -> tuple[Assessment | None, Assessment]:
    """Tracks the validation videos with both models, and prints their figures."""
    uses_events = read_header(trained)[0].uses_events
    found = [
        track
        for each in validation.sets
        for track in open_tracks(each.path, each.split or "val", each.names)
        if track.has_events or not (uses_events and track.recorded_events)  # as in training
    ]
    tracks, conditions = sample_tracks(found), conditions_for(uses_events)
    print(
        f"Tracking {len(tracks)} of {len(found)} validation tracks ({', '.join(conditions)}), with no guide:"
    )
    with progress_bar("Tracking", (1 + bool(start)) * len(conditions) * sum(map(len, tracks))) as advance:
        before = assess(start, tracks, conditions, False, advance) if start else None
        after = assess(trained, tracks, conditions, True, advance)
    for label, each in ("starting model", before), (f"step {_step(trained)}", after):
        if each:
            print(f"  {label:<15} mean IoU {each.overlap:4.1f}%, wrong `tracking` frames {each.wrong:.1f}%")
    return before, after


def _keep_start(start: Path, best: Path, reason: str) -> None:
    write_confidence(start, best, load_confidence(start).model_dump_json())
    print(
        f"Verdict: NOT BETTER than the starting model: {reason}.\n"
        f"{best} is a copy of the starting model, with its confidence. "
        "Check the labels, add recordings or lower lr, and train again into a new out."
    )


def _step(model: Path) -> int:
    return int(read_header(model)[1].get("step", 0))
