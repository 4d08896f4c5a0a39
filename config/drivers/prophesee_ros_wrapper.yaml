# A ROS 1 bag with prophesee_ros_wrapper's cd_events_buffer, beside a frame camera.
#   hftrack calibrate BAG --params THIS_FILE --out rig.yaml
#   hftrack track BAG --params rig.yaml --box X,Y,W,H
/**:
  ros__parameters:
    clock: host  # its headers only repeat the drifting event times, so the recorded arrival times serve
