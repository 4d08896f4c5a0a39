"""The pip package. Like colcon's CMakeLists.txt, it puts the weights and configs beside the code."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=["hftrack_ros*"]), "hftrack_ros.weights", "hftrack_ros.recipes"],
    package_dir={
        "hftrack_ros": "hftrack_ros",
        "hftrack_ros.weights": "weights",
        "hftrack_ros.recipes": "config/training",
    },
    package_data={
        "hftrack_ros.weights": ["*.safetensors", "*.hftrack", "*.json", "README.md"],
        "hftrack_ros.recipes": ["*.yaml"],
    },
)
