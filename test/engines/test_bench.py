"""That the benchmark measures what it says. How long things take is not tested."""

import json

import numpy as np
import pytest

from hftrack_ros.bench.accuracy import plot
from hftrack_ros.bench.harness import Section, race
from hftrack_ros.bench.packets import EVENT_PACKET, packet
from hftrack_ros.bench.stages import Case, run_case
from hftrack_ros.cli.main import main
from hftrack_ros.engines.load import load_engine
from hftrack_ros.events.decoder import EventDecoder
from hftrack_ros.events.types import MILLISECOND, SECOND


@pytest.mark.parametrize("encoding", ["evt3", "libcaer_cmp"])
def test_generated_packets_hold_the_stated_rate_and_times(encoding):
    decoder, span = EventDecoder(EVENT_PACKET), 4 * MILLISECOND
    for index in range(3):
        found = decoder.decode(packet(encoding, (346, 260), 10e6, span, index))
        assert (found.invalid, found.lost) == (0, 0)
        assert len(found.events) == pytest.approx(40_000, rel=0.04)
        assert set(np.unique((found.events.t - SECOND) // span)) == {index}


def test_a_race_leaves_out_the_first_lap_and_takes_turns():
    ticks = iter(range(100))
    assert race({"a": lambda: next(ticks), "b": lambda: next(ticks)}, 0) == {"a": 2, "b": 3}


@pytest.mark.parametrize(("lost", "state"), [(False, "tracking"), (True, "lost")])
def test_a_case_is_timed_in_the_state_that_it_names(lost, state):
    row = run_case(Case("346x260", 0.1, lost=lost), load_engine("hftrack-small", "cpu"), 1)
    assert row["state"] == state


def test_json_holds_rows_and_goals(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["bench", "events", "--effort", "0", "--json"])
    report = json.loads(capsys.readouterr().out)
    assert set(report) == {"machine", "events"}
    assert report["events"]["rows"][0]["stream"] == "evt3, generated"
    goal = report["events"]["goals"][0]
    assert goal["met"] == (goal["value"] >= goal["at_least"])


@pytest.mark.parametrize(("arguments", "cause"), [(["evnts"], "evnts"), (["--plot", "a.png"], "--videos")])
def test_a_bad_request_is_refused_before_any_work(arguments, cause, capsys):
    with pytest.raises(SystemExit):
        main(["bench", *arguments])
    out, error = capsys.readouterr()
    assert not out and cause in error


def test_a_section_that_cannot_run_says_why_and_the_rest_go_on(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["bench", "guide", "frames", "--json"])
    report = json.loads(capsys.readouterr().out)
    assert report["guide"]["skipped"] == ["the guide needs `hftrack download`"]
    assert report["frames"]["skipped"] == ["it needs --videos"]


def test_the_plot_names_every_tracker(tmp_path):
    rows = [
        {"model": "wdt-small", "ms": 9.0, "success": 60.0},
        {"model": "csrt", "ms": 30.0, "success": 44.0},
    ]
    plot(Section("Accuracy", rows), tmp_path / "plot.svg")
    assert all(row["model"] in (tmp_path / "plot.svg").read_text() for row in rows)
