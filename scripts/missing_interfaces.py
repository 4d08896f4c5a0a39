"""Print the stand-in message packages under interfaces/ that ROS has no real package for."""

from pathlib import Path

from ament_index_python import get_packages_with_prefixes

ours = Path("install").resolve()
real = {
    name
    for name, prefix in get_packages_with_prefixes().items()
    if ours not in Path(prefix).resolve().parents
}
print(*(file.parent for file in Path("interfaces").glob("*/package.xml") if file.parent.name not in real))
