# A DAVIS through libcaer_driver. Start the driver with aps_enabled true, or it sends no frames.
#   ros2 launch hftrack_ros tracker.launch.py params_file:=THIS_FILE \
#     image_topic:=/event_camera/image_raw events_topic:=/event_camera/events
/**:
  ros__parameters:
    clock: shared   # frames carry the sensor's time; the event headers carry the host's
    image_bits: 16  # libcaer puts the sensor's 10 bits at the top of each word
