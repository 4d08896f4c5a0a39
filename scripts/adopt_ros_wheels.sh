#!/usr/bin/env bash
# Makes the ROS wheels in the active venv a prefix that colcon can build against.
set -euo pipefail

# Their CMake files name the include folders of the machine that built them.
python_include=$(python -c 'import sysconfig; print(sysconfig.get_path("include"))')
numpy_include=$(python -c 'import numpy; print(numpy.get_include())')
find "$VIRTUAL_ENV/share" -name '*Export.cmake' -exec sed -i -E \
  -e "s|/opt/python/[^;\"]*/numpy/_?core/include|$numpy_include|g" \
  -e "s|/opt/python/[^;\"]*/include/python[0-9.]+|$python_include|g" {} +

touch "$VIRTUAL_ENV/local_setup.sh" # colcon warns of a prefix without one
grep -q AMENT_PREFIX_PATH "$VIRTUAL_ENV/bin/activate" || cat >>"$VIRTUAL_ENV/bin/activate" <<'END'
export AMENT_PREFIX_PATH="${AMENT_PREFIX_PATH:+$AMENT_PREFIX_PATH:}$VIRTUAL_ENV"
export CMAKE_PREFIX_PATH="${CMAKE_PREFIX_PATH:+$CMAKE_PREFIX_PATH:}$VIRTUAL_ENV"
END
