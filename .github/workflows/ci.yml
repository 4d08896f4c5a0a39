name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  # The recipe of docs/install.md, in the official images.
  colcon:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - {ros: humble, numpy: numpy<2}
          - {ros: jazzy, numpy: numpy<2}
          - {ros: kilted, numpy: numpy<2}
          - {ros: lyrical, numpy: numpy>=2}
    container:
      image: ros:${{ matrix.ros }}
      options: --shm-size=1g
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/hftrack_ros
      - name: Install
        env:
          NUMPY: ${{ matrix.numpy }}
        run: |
          apt-get update
          apt-get install -y --no-install-recommends python3-tk xdotool xvfb
          rosdep update
          rosdep install -y --from-paths src --ignore-src
          python3 -m venv --system-site-packages .venv
          .venv/bin/pip install --no-cache-dir --upgrade pip packaging
          .venv/bin/pip install --no-cache-dir './src/hftrack_ros[camera,eval,hdf5,train,video]' "$NUMPY" \
            -r src/hftrack_ros/requirements/test.txt
      - name: Build and test
        run: |
          # shellcheck source=/dev/null
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          source .venv/bin/activate
          python -m colcon build --base-paths src src/hftrack_ros/interfaces/dvs_msgs
          source install/local_setup.bash
          hftrack download || echo "Going on without the guide."
          # The node tests would skip without these messages, so their absence must fail the job.
          python -c 'import dvs_msgs.msg, event_camera_msgs.msg, hftrack_ros.msg, tf2_msgs.msg, vision_msgs.msg'
          python -m colcon test --event-handlers console_direct+ --return-code-on-test-failure

  # No ROS installed: the wheels from PyPI, with the linters.
  wheels:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/hftrack/guide
          key: guide-${{ hashFiles('hftrack_ros/engines/guide/weights.py') }}
      - run: make demo # This comes first, while .venv has no extra.
      - run: sudo apt-get update && sudo apt-get install -y --no-install-recommends xdotool xvfb
      - run: .ci/run

  # The lowest versions that pyproject.toml allows, on the oldest Python and the other ROS wheels.
  lowest:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.10"
      - run: sudo apt-get update && sudo apt-get install -y --no-install-recommends xdotool xvfb
      - run: make test LOWEST=1 WHEELS=kilted

  docker:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: docker build --tag hftrack_ros --build-arg EXTRAS='[video]' .
      - run: docker run --rm --shm-size=1g hftrack_ros hftrack demo --seconds 2
      - run: docker run --rm hftrack_ros python -c 'import ffmpeg_image_transport_msgs.msg, foxglove_msgs.msg'
