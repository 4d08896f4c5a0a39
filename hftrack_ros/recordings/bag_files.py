"""Which files make up a bag, and which of its parts are missing."""

import re
import sys
from contextlib import suppress
from pathlib import Path

import yaml
from natsort import natsorted

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ZSTD = b"\x28\xb5\x2f\xfd"
ROS1, MCAP, SQLITE = b"#ROSBAG", b"\x89MCAP0\r", b"SQLite "
_SUFFIXES = (".bag", ".db3", ".mcap", ".db3.zstd", ".mcap.zstd")
_PART = re.compile(r"(.*)_(0|[1-9]\d{0,3})(\.bag|\.db3|\.mcap)", re.IGNORECASE)
_DATE = re.compile(r"\d{4}(-\d\d){5}")  # ROS 1 puts each part's own in its name


def is_bag(path: Path) -> bool:
    """Whether this is a folder with a bag's files, or a file that starts like one."""
    if path.is_dir():
        return bool(storage_files(path))
    return read_magic(path)[0] in (ROS1, MCAP, SQLITE)


def read_magic(path: Path) -> tuple[bytes, bool]:
    """The first bytes of a file's content, and whether the whole file is compressed with zstd."""
    with path.open("rb") as file:
        magic = file.read(7)
    if compressed := magic.startswith(ZSTD):
        with suppress(EOFError, zstd.ZstdError), zstd.open(path) as file:
            magic = file.read(7)
    return magic, compressed


def storage_files(folder: Path) -> list[Path]:
    """The parts of a split bag, in order. They go by name, as a crashed recorder leaves no metadata."""
    files = {f for f in folder.iterdir() if f.name.lower().endswith(_SUFFIXES) and f.is_file()}
    # A compressed part may be there unpacked too.
    return natsorted(f for f in files if f.name[0] != "." and f.with_suffix("") not in files)


def belongs_to_bag(path: Path, bag: Path) -> bool:
    """Whether this file is, or would be, a part of the bag. Both paths are absolute.

    One file of a bag's folder stands for all of it here, so that its other parts are safe too.
    """
    if bag.is_dir():
        named = path.name == "metadata.yaml" or path.name.lower().removesuffix("-wal").endswith(_SUFFIXES)
        return (named and path.parent == bag) or path in map(Path.resolve, storage_files(bag))
    metadata = bag.with_name("metadata.yaml")
    parts = find_parts(bag.parent)[0] if metadata.is_file() else []
    return path == Path(f"{bag}-wal") or (bag in parts and path in (metadata, *parts))


def find_parts(path: Path) -> tuple[list[Path], list[str]]:
    """A bag's files in order, and the names of those that its metadata or their numbers say are missing."""
    if not path.is_dir():
        return [path], []
    files = {file.name.removesuffix(".zstd"): file for file in storage_files(path)}
    listed: list[str] = []
    with suppress(OSError, yaml.YAMLError, LookupError, TypeError):
        metadata = yaml.safe_load((path / "metadata.yaml").read_bytes())["rosbag2_bagfile_information"]
        listed = [Path(name).name.removesuffix(".zstd") for name in metadata["relative_file_paths"]]
    if not set(listed) & set(files):
        return list(files.values()), _gaps(list(files), path.resolve().name)
    last = _PART.fullmatch(listed[-1])
    while last and (following := f"{last[1]}_{int(last[2]) + 1}{last[3]}") in files:  # written after the list
        listed.append(following)
        last = _PART.fullmatch(following)
    return [files[name] for name in listed if name in files], [name for name in listed if name not in files]


def _gaps(names: list[str], folder: str) -> list[str]:
    parts = [part for name in names if (part := _PART.fullmatch(_DATE.sub("*", name)))]
    if len(parts) < len(names) or len({part[1] for part in parts}) != 1:
        return []
    numbers, (stem, _, suffix) = {int(part[2]) for part in parts}, parts[0].groups()
    # ROS 2 names the parts after their folder and counts from 0. ROS 1 may be told to delete the oldest.
    from_zero = suffix.lower() != ".bag" and (len(parts) > 1 or stem == folder)
    expected = range(0 if from_zero else min(numbers), max(numbers))
    return [f"{stem}_{number}{suffix}" for number in expected if number not in numbers]
