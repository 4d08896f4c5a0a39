# A DVXplorer through libcaer_driver, beside a frame camera that stamps with the host's clock.
# Add this rig's homography and time offset, then launch with the result:
#   hftrack calibrate BAG --params THIS_FILE --out rig.yaml
#   ros2 launch hftrack_ros tracker.launch.py params_file:=rig.yaml \
#     image_topic:=YOUR_CAMERA events_topic:=/event_camera/events
/**:
  ros__parameters:
    clock: host  # event times look like the host's, but are anchored to it only once
