# A DAVIS through dv-ros2. With dv-ros2-wrapper the image topic is /camera/image.
#   ros2 launch hftrack_ros tracker.launch.py params_file:=THIS_FILE image_topic:=/frame events_topic:=/events
/**:
  ros__parameters:
    clock: shared
    # These drivers stamp the start of the exposure. With a long, fixed one, set minus half of it here.
    time_offset: 0.0
