import json
import resource
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hftrack_ros.cli.main import main
from hftrack_ros.core.boxes import iou
from hftrack_ros.datasets.labels import Truth
from hftrack_ros.evaluation.metrics import interval, resampled_means
from hftrack_ros.evaluation.protocols import PROTOCOLS, Scores
from hftrack_ros.evaluation.results import Result
from hftrack_ros.evaluation.states import state_figures

BOX, FAR, GONE = [10, 10, 20, 20], [200, 200, 20, 20], [0, 0, 0, 0]
BEST = 100 * 20 / 21  # no IoU is above 1


def summary(protocol, *videos, size=None):
    """Each video is its results, its truth and the frames that are flagged absent."""
    boxes = {index: np.array(video[0], float) for index, video in enumerate(videos)}
    truths = {
        index: Truth(np.array(rows, float), np.isin(np.arange(len(rows)), hidden), size=size)
        for index, (_, rows, hidden) in enumerate(videos)
    }
    return Scores(PROTOCOLS[protocol], boxes, truths).summary()


def headline(figures):
    return [figures[name] for name in ("success", "precision", "norm_precision")]


def score(capsys, *args, status=0):
    """The printed figures, or the lines of a refusal."""
    with pytest.raises(SystemExit, match=str(status)):
        main(["score", *map(str, args), "--json"])
    printed = capsys.readouterr()
    return printed.err.splitlines() if status else json.loads(printed.out)


@pytest.mark.parametrize(
    ("protocol", "expected"),
    [
        ("visevent", [53.48, 71.81, 66.42]),
        ("plain", [59.23, 77.84, 71.09]),
        ("pytracking", [54.41, 71.15, 75.88]),
    ],
)
def test_ceutracks_published_boxes_give_its_published_row(shared, capsys, protocol, expected):
    folder = shared / "data" / "scores"
    files = folder / "ceutrack_visevent_dataset_tracking_results.zip", folder / "visevent_toolkit_annos.zip"
    figures = score(capsys, *files, "--protocol", protocol, "--list", folder / "visevent_test_172.txt")
    assert headline(figures) == pytest.approx(expected, abs=0.011 if protocol == "pytracking" else 0.005)
    assert figures["frames"] == 106_836


@settings(max_examples=60, deadline=None, derandomize=True)
@given(*[st.tuples(*[st.integers(0, 9)] * 4)] * 2)
def test_iou_counts_pixels(a, b):
    first, second = ({(x + i, y + j) for i in range(w) for j in range(h)} for x, y, w, h in (a, b))
    assert iou(np.array(a), np.array(b)) == pytest.approx(len(first & second) / max(1, len(first | second)))


@pytest.mark.parametrize(
    ("protocol", "expected"),
    [
        ("plain", [BEST, 100, 100]),
        ("otb", [BEST, 100, 100]),
        ("lasot", [BEST / 2, 50, 50]),
        ("fe108", [BEST / 2, 50, 100]),
        ("uav123", [BEST / 2, 100, 100]),
    ],
)
def test_what_an_absent_frame_counts_for(protocol, expected):
    assert headline(summary(protocol, ([BOX, BOX], [BOX, GONE], [1]))) == pytest.approx(expected)


def test_the_toolkits_pass_precision_where_the_truth_touches_the_edge():
    figures = summary("visevent", ([FAR, FAR], [BOX, [0, 10, 20, 20]], []))
    assert headline(figures) == pytest.approx([BEST / 2, 100, 100])


def test_the_toolkits_repeat_invalid_results_and_drop_all_zero_curves():
    held = [BOX, BOX, [np.nan] * 4, [10, 10, -1, 20]], [BOX] * 4, []
    assert summary("coesot", held, ([FAR, FAR], [GONE, BOX], [0]))["success"] == pytest.approx(BEST)


def test_got10k_pools_clipped_frames_after_the_first():
    wide = [BOX, [10, 10, 90, 20], FAR], [BOX, [10, 10, 40, 20], BOX], [2]
    shifted = [BOX] + [[15, 10, 20, 20]] * 3, [BOX] * 4, []  # IoU 0.6
    figures = summary("got10k", wide, shifted, size=(50, 50))
    assert [figures[name] for name in ("ao", "sr50", "sr75")] == pytest.approx([70, 100, 25])


def test_trackingnet_rounds_and_takes_areas():
    figures = summary("trackingnet", ([FAR, [10.4, 9.6, 20, 20], [35, 10, 20, 20]], [BOX] * 3, []))
    assert headline(figures) == pytest.approx([97.5 * 2 / 3, (200 + 52.5) / 3, 200 / 3])


def test_resamples_are_paired():
    values, ones = np.random.default_rng(1).normal(50, 20, 25), np.ones(25)
    videos = list(map(str, range(25)))
    resampled = resampled_means(values, ones, videos)
    low, high = interval(resampled, videos)
    assert high - low == pytest.approx(2 * 1.96 * values.std() / 5, rel=0.1)
    assert interval(resampled_means(values + 2, ones, videos) - resampled, videos) == pytest.approx([2, 2])
    copies = resampled_means(np.tile(values, 4), np.ones(100), videos * 4)
    assert copies == pytest.approx(resampled)  # more tracks of the same videos add no certainty
    assert interval(resampled, ["one"] * 25) is None


def test_state_figures():
    spans = [  # frames, truth, box, state
        (4, BOX, BOX, "tracking"),
        (1, GONE, BOX, "tracking"),
        (3, GONE, BOX, "lost"),
        (14, BOX, BOX, "lost"),
        (1, BOX, BOX, "tracking"),  # just in time
        (1, GONE, BOX, "uncertain"),
        (15, BOX, FAR, "tracking"),
        (1, BOX, BOX, "tracking"),  # too late
    ]
    counts, *columns = zip(*spans, strict=True)
    rows, boxes, states = (np.repeat(column, counts, axis=0) for column in columns)
    figures = state_figures([(Result(boxes, states, np.zeros(40)), Truth.of(rows))])
    assert {name: (figure["count"], figure["of"]) for name, figure in figures.items()} == {
        "absent_tracking": (1, 5),
        "found_again": (1, 2),
        "found_in_a_second": (2, 2),
        "correct_lost": (14, 20),
        "off_target_tracking": (15, 15),
        "wrong_tracking": (15, 15),
    }


@pytest.fixture
def toolkit(tmp_path):
    """LaSOT's annos, and results with a surplus row for one video."""
    line = "10,10,20,20\n"
    files = {"results/[red]a.txt": line * 3, "results/b.txt": line + "90,90,5,5\n"}
    for name, flag in ("[red]a", 1), ("b", 0):
        files |= {f"annos/{name}.txt": line * 2, f"annos/absent/{name}.txt": "0\n0\n"}
        files[f"annos/att/{name}.txt"] = f"{flag}" + ",0" * 13
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path / "results", tmp_path / "annos"


def test_score_reports_attributes_plots_and_cut_rows(toolkit, tmp_path, capsys, caplog):
    figures = score(capsys, *toolkit, "--protocol", "LaSOT", "--plot", tmp_path / "curves.svg")
    assert figures["success"] == pytest.approx(0.75 * BEST)
    assert figures["attributes"]["illumination variation"]["success"] == pytest.approx(BEST)
    assert "[71.4] results" in (tmp_path / "curves.svg").read_text()
    assert "[red]a.txt: has 3 boxes for 2 frames" in caplog.text


def test_naming_the_boxes_folder_still_finds_the_flags_beside_it(tmp_path, capsys):
    for name, text in (
        ("gt_rect/a.txt", "1,1,9,9\n" * 2),
        ("absent/a.TXT", "0\n1\n"),
        ("out/a.TXT", "1 1 9 9\n" * 2),
    ):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    assert score(capsys, tmp_path / "out", tmp_path / "gt_rect", "--protocol", "visevent")["precision"] == 50


@pytest.mark.parametrize("name", ["curves", "curves.pgf"])
def test_a_plot_needs_a_format_that_can_be_drawn(toolkit, tmp_path, capsys, name):
    assert (
        "must end in"
        in score(capsys, *toolkit, "--protocol", "lasot", "--plot", tmp_path / name, status=1)[-1]
    )


def test_a_full_disk_keeps_the_earlier_plot(toolkit, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", True)  # or the limit would cut .pyc files short
    (plot := tmp_path / "curves.pdf").write_text("good")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (8192, limits[1]))
    try:
        lines = score(capsys, *toolkit, "--protocol", "lasot", "--plot", plot, status=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "too large" in lines[-1] and plot.read_text() == "good"


def test_a_damaged_zip_is_named(toolkit, tmp_path, capsys):
    with zipfile.ZipFile(path := tmp_path / "results.zip", "w") as archive:
        for file in toolkit[0].iterdir():
            archive.write(file, file.name)
    path.write_bytes(path.read_bytes().replace(b"90,90", b"91,90"))
    assert "b.txt: cannot be unzipped" in score(capsys, path, toolkit[1], "--protocol", "lasot", status=1)[-1]


@pytest.mark.parametrize(
    ("protocol", "remove", "message"),
    [
        ("plain", "", "[red]a.txt: has 3 boxes for 2 frames"),
        ("lasot", "b.txt", "has no b.txt"),
        ("vot", "", "unknown protocol 'vot'"),
    ],
)
def test_score_refuses_in_one_line(toolkit, capsys, protocol, remove, message):
    if remove:
        (toolkit[0] / remove).unlink()
    (line,) = score(capsys, *toolkit, "--protocol", protocol, status=1)
    assert message in line
