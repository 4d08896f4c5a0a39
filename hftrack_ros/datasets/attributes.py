"""The columns of each benchmark's attribute files, as its toolkit names them."""

LASOT = (
    "illumination variation", "partial occlusion", "deformation", "motion blur", "camera motion", "rotation",
    "background clutter", "viewpoint change", "scale variation", "full occlusion", "fast motion",
    "out of view", "low resolution", "aspect ratio change",
)  # fmt: skip
VISEVENT = (  # also COESOT's
    "camera motion", "rotation", "deformation", "full occlusion", "low illumination", "out of view",
    "partial occlusion", "viewpoint change", "scale variation", "background clutter", "motion blur",
    "aspect ratio change", "fast motion", "no motion", "illumination variation", "overexposure",
    "background object motion",
)  # fmt: skip
TNL2K = (
    "camera motion", "rotation", "deformation", "full occlusion", "illumination variation", "out of view",
    "partial occlusion", "viewpoint change", "scale variation", "background clutter", "motion blur",
    "aspect ratio change", "low resolution", "fast motion", "adversarial samples", "thermal crossover",
    "modality switch",
)  # fmt: skip
UAV123 = (
    "scale variation", "aspect ratio change", "low resolution", "fast motion", "full occlusion",
    "partial occlusion", "out of view", "background clutter", "illumination variation", "viewpoint change",
    "camera motion", "similar object",
)  # fmt: skip
