"""Gets the guide's weights. This is the only code in the package that uses the network."""

import os
import shutil
from pathlib import Path

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.files import output_path
from hftrack_ros.engines.guide.weights import REPOSITORY, REVISION, is_intact


def download(target: Path) -> None:
    """Fetches the weights from Hugging Face. `target` appears only once they are whole and checked."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download

    with output_path(target) as scratch:
        try:
            fetched = hf_hub_download(
                REPOSITORY,
                "model.safetensors",
                revision=REVISION,
                local_dir=scratch.parent / "hub",
                token=False,
                force_download=True,
            )
        except Exception as error:  # the hub's errors share no base class with those of its HTTP library
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise HftrackError(
                f"cannot download {REPOSITORY} ({cause}). With no network, run `hftrack download --out FILE`"
                " on another machine, and `hftrack download --from FILE` here"
            ) from error
        if not is_intact(Path(fetched)):
            raise HftrackError(f"the download of {REPOSITORY} does not match its checksum: try again")
        os.replace(fetched, scratch)


def copy_weights(source: Path, target: Path) -> None:
    if not is_intact(source):
        raise HftrackError(f"{source} is damaged, or is not a file from `hftrack download --out`")
    with output_path(target, [source]) as scratch:
        shutil.copyfile(source, scratch)
