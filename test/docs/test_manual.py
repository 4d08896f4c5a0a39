"""The manual's links lead somewhere, and the commands, options and parameters that it names exist."""

import ast
import re
import shlex
from pathlib import Path

import pytest
import typer
import yaml

from hftrack_ros.cli.bench import SECTIONS
from hftrack_ros.cli.main import build_app
from hftrack_ros.following.controller import FollowOptions

ROOT = Path(__file__).resolve().parents[2]
MANUAL = [ROOT / "README.md", ROOT / "weights/README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)

# Options and names of other projects, which the recipes mention.
FOREIGN = {
    *("--ipc", "--user", "aps_enabled", "detection_timeout", "desired_distance", "diff_drive_controller"),
    *("fixed_frame", "forward_command_controller", "opennav_following", "px4_msgs", "rmw_fastrtps"),
    "skip_orientation",
}


def each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return FENCE.sub("", page.read_text())


def spans(page):
    """What stands in backticks."""
    return re.findall(r"`([^`]+)`", prose(page))


def blocks(page, language):
    return [text for kind, text in FENCE.findall(page.read_text()) if kind == language]


def arguments_after(program, page):
    """The words that follow a program's name, in each command line and span that has it."""
    lines = [line for text in blocks(page, "bash") for line in text.replace("\\\n", " ").splitlines()]
    found = (re.search(rf"(?:^|\s){re.escape(program)} (.+)", each) for each in (*lines, *spans(page)))
    return [shlex.split(each[1], comments=True) for each in found if each]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.fixture(scope="module")
def options():
    """Each command's options."""
    commands = typer.main.get_command(build_app()).commands
    return {
        name: {"--help", *(word for each in command.params for word in (*each.opts, *each.secondary_opts))}
        for name, command in commands.items()
    }


@pytest.fixture(scope="module")
def launch_arguments():
    """They are read from the source, since the ROS wheels have no `launch`."""
    body = ast.parse((ROOT / "launch/tracker.launch.py").read_text()).body
    values = {each.targets[0].id: each.value for each in body if isinstance(each, ast.Assign)}
    return set(ast.literal_eval(values["ARGUMENTS"]))


@pytest.fixture(scope="module")
def parameters():
    tracker = yaml.safe_load((ROOT / "config/tracker.yaml").read_text())["/**"]["ros__parameters"]
    return {*tracker, *FollowOptions.model_fields}


@pytest.fixture(scope="module")
def source():
    patterns = "hftrack_ros/**/*.py", "msg/*", "srv/*", "launch/*.py", "config/**/*.*", "Dockerfile"
    return "\n".join(file.read_text() for each in patterns for file in ROOT.glob(each))


@each_page([*MANUAL, ROOT / "CHANGELOG.md", ROOT / "interfaces/README.md"])
def test_links_and_anchors_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    readme, *pages = MANUAL
    assert [each for each in pages if f"]({each.relative_to(ROOT)})" not in readme.read_text()] == []


def test_the_pages_that_the_code_names_exist(source):
    named = set(re.findall(r"\b(?:docs|weights)/\w+\.md", source))
    assert named
    assert [each for each in named if not (ROOT / each).exists()] == []


@each_page(MANUAL)
def test_commands_have_the_options_that_they_are_given(page, options):
    for command, *words in arguments_after("hftrack", page):
        assert command in options
        assert {each for each in words if each.startswith("--")} <= options[command], command
        if command == "bench":
            assert set(" ".join(words).partition("--")[0].split()) <= set(SECTIONS)


@each_page(MANUAL)
def test_options_named_on_their_own_exist(page, options):
    named = {word for each in spans(page) if each.startswith("--") for word in re.findall(r"--[\w-]+", each)}
    assert named - FOREIGN <= set().union(*options.values())


@each_page(MANUAL)
def test_launch_arguments_exist(page, launch_arguments):
    given = [word for words in arguments_after("tracker.launch.py", page) for word in words]
    named = {found[1] for each in (*given, *spans(page)) if (found := re.match(r"(\w+):=", each))}
    assert named <= launch_arguments


def test_the_table_of_launch_arguments_is_complete(launch_arguments):
    table = prose(ROOT / "docs/interface.md").partition("| launch argument |")[2].partition("\n\n")[0]
    first_cells = " ".join(re.findall(r"^\|(.+?)\|", table, re.MULTILINE))
    assert set(re.findall(r"`(\w+)`", first_cells)) == launch_arguments


@each_page(MANUAL)
def test_parameters_that_are_given_a_value_exist(page, parameters):
    named = {found[1] for each in spans(page) if (found := re.fullmatch(r"(\w+): [\w.]+", each))}
    for text in blocks(page, "yaml"):
        named |= set(yaml.safe_load(text)["/**"]["ros__parameters"])
    assert named - {"keep_others"} <= parameters  # that one is a field of SetTarget


@each_page([each for each in MANUAL if each.parent.name != "weights"])  # the model card names data sets
def test_other_names_occur_in_the_source(page, source):
    named = set(re.findall(r"`(?:~/)?([a-z]+(?:_[a-z0-9]+)+)`", prose(page)))
    assert named - FOREIGN - set(re.findall(r"\w+", source)) == set()
