# The plain install on the official ROS image. docs/install.md says how to run it.
ARG ROS=jazzy
FROM ros:${ROS}
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /opt/hftrack

# Such as "[camera,video]".
ARG EXTRAS=""
COPY package.xml src/hftrack_ros/
# With the video extra, the nodes can subscribe to H.264 and H.265, which needs the message types too.
RUN apt-get update \
    && rosdep update --rosdistro "$ROS_DISTRO" \
    && rosdep install -y --from-paths src --ignore-src \
    && case "$EXTRAS" in *video*) apt-get install -y --no-install-recommends \
        "ros-$ROS_DISTRO-ffmpeg-image-transport-msgs" "ros-$ROS_DISTRO-foxglove-msgs" ;; esac \
    && rm -rf /var/lib/apt/lists/*

RUN python3 -m venv --system-site-packages .venv && touch .venv/COLCON_IGNORE
ENV PATH=/opt/hftrack/.venv/bin:$PATH

COPY . src/hftrack_ros/
# Up to Kilted, ROS is built with NumPy 1.
RUN case "$ROS_DISTRO" in humble | jazzy | kilted) numpy="numpy<2" ;; *) numpy="numpy>=2" ;; esac \
    && pip install --no-cache-dir --upgrade pip packaging \
    && pip install --no-cache-dir "./src/hftrack_ros$EXTRAS" "$numpy" \
    && source "/opt/ros/$ROS_DISTRO/setup.bash" \
    && python -m colcon build --base-paths src src/hftrack_ros/interfaces/dvs_msgs \
        --cmake-args -DBUILD_TESTING=OFF \
    && rm -rf build log src

# The guide lies outside root's home folder, so that the container finds it under any user.
ENV HFTRACK_GUIDE_DIR=/opt/hftrack/guide
RUN (hftrack download && chmod -R a+rX "$HFTRACK_GUIDE_DIR") || echo "Going on without the guide."

# The image's own entry point sources ROS; the shell after it adds the package.
ENTRYPOINT ["/ros_entrypoint.sh", "bash", "-c", "source /opt/hftrack/install/local_setup.bash && exec \"$@\"", "--"]
CMD ["ros2", "launch", "hftrack_ros", "tracker.launch.py"]
