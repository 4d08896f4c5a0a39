# A ROS 1 bag of a DAVIS through rpg_dvs_ros, with /dvs/image_raw and /dvs/events.
#   hftrack track BAG --params THIS_FILE --box X,Y,W,H
/**:
  ros__parameters:
    clock: shared
    event_timeout: 0.15  # events come only 30 times a second, so a played frame may wait longer
