"""The guide's weights: one file as its authors published it, kept in the user's cache."""

import hashlib
import os
from pathlib import Path

import numpy as np
from safetensors import safe_open

REPOSITORY, REVISION = "facebook/sam2.1-hiera-tiny", "de431c4043854a71d8101e17995dfe596bf101a5"
SIZE, SHA256 = 155_908_064, "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7"
FOLDER_VARIABLE = "HFTRACK_GUIDE_DIR"


def weights_path() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "hftrack" / "guide"
    return Path(os.environ.get(FOLDER_VARIABLE) or cache).expanduser() / "sam2.1-hiera-tiny.safetensors"


def is_intact(path: Path) -> bool:
    """Whether the file holds exactly the published weights."""
    if not path.is_file() or path.stat().st_size != SIZE:
        return False
    total = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            total.update(block)
    return total.hexdigest() == SHA256


class Weights:
    """The tensors under one prefix. `weights / "a"` goes a level down, and `weights["b"]` reads a tensor."""

    def __init__(self, path: Path, prefix: str = "") -> None:
        self.path, self.prefix = path, prefix

    def __truediv__(self, name: object) -> "Weights":
        return Weights(self.path, f"{self.prefix}{name}.")

    def __getitem__(self, name: str) -> np.ndarray:
        # A file that stayed open would keep every page that was read in this process's memory.
        with safe_open(self.path, "numpy") as file:
            return file.get_tensor(self.prefix + name)
