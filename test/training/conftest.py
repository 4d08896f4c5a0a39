"""Footage for the training tests."""

import cv2
import numpy as np
import pytest


@pytest.fixture
def film(tmp_path):
    """Writes a labelled video of an orange box that moves to the right, and returns its folder."""

    def write(name="video", size=(20, 12), hidden=(), images="frames"):
        folder, (w, h), lines = tmp_path / name, size, []
        (folder / images).mkdir(parents=True)
        for index in range(16):
            image, x = np.full((120, 160, 3), 30, np.uint8), 40 + 4 * index
            if index not in hidden:
                image[50 : 50 + h, x : x + w] = 120, 160, 200
            cv2.imwrite(str(folder / images / f"{index}.png"), image)
            lines.append("0,0,0,0\n" if index in hidden else f"{x},50,{w},{h}\n")
        (folder / "groundtruth.txt").write_text("".join(lines))
        return folder

    return write
