# Every parameter of tracker_node, at its default. Copy this file, keep what you change, and pass it as
# params_file:=FILE to the launch file or as --params FILE to `hftrack track`.
# ROS refuses a list that mixes 1 and 1.5: write 1.0 there.
/**:
  ros__parameters:
    # ---- Start-up
    # The name of a shipped model, or the path of a model file.
    model: "hftrack-small"
    # The segmentation network that keeps each target's identity, outlines it and lets one click choose it.
    # fast runs in real time on a second core. best sees every frame, and needs a GPU to keep up. auto is fast
    # once `hftrack download` has been run, and none until then.
    guide: "auto"
    # Where the networks run: cpu, cuda, or auto for a GPU if there is one.
    device: "auto"
    # How many CPU threads each network uses. More help only if cores are idle.
    threads: 1
    # A target's x, y, w, h in the first frame, and four more for each further target. With w and h of 0, it
    # is the object at x, y. Four zeros start no target.
    initial_box: [0.0, 0.0, 0.0, 0.0]
    # Whether the node configures and activates itself, with no lifecycle manager.
    autostart: true
    # The QoS of the image and event subscriptions. match takes each publisher's own.
    reliability: "match"
    # The frame_id of the outputs, if the camera's driver leaves it empty.
    frame_id: "camera"
    # The IMU's roll, pitch and yaw in radians, in a frame with x along the optical axis and z up. With zeros
    # the mounting comes from /tf_static, and only without a transform is it that frame.
    imu_mounting: [0.0, 0.0, 0.0]

    # ---- Cameras and time; see docs/cameras.md
    # How event time relates to frame stamps. shared: one clock, as in a DAVIS. host: estimate offset and
    # drift to the host's clock. trigger: the same, then end each window at the frame's trigger edge. auto:
    # shared or host, whichever fits.
    clock: "auto"
    # Seconds added to event times. It is positive if frames are stamped late.
    time_offset: 0.0
    # From event pixels to image pixels, row by row. The identity stands for none.
    homography: [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]
    # Width and height of the images that the homography is for; zeros for any.
    homography_image_size: [0, 0]
    # The event camera's calibration file, as camera_calibration saves it.
    event_calibration: ""
    # The frame camera's calibration file. The two together replace a homography.
    image_calibration: ""
    # Events a second above which a pixel with quiet neighbours is masked; 0 masks none.
    hot_pixel_rate: 100.0
    # Million events a second, past which events are shed evenly.
    event_budget: 20.0
    # Track on events alone, for a camera with no frames. Images are ignored.
    events_only: false
    # With events_only, the seconds after which a window of events is tracked.
    window_time: 0.01
    # With events_only, a window ends sooner if it holds this many; 0 is one to four pixels.
    window_events: 0
    # A live frame waits this many seconds for its events, and is then tracked without them.
    event_timeout: 0.1
    # When tracking falls behind a live camera, take the newest frame and skip the others.
    skip_frames: true
    # A click or a service call may refer to a frame that is up to this many seconds old.
    frame_history: 2.0
    # Start a target on each thing that moves against the scene.
    start_on_motion: false
    # start_on_motion adds targets only while there are fewer than this.
    motion_targets: 16
    # How many bits of a 16-bit pixel the camera uses. With 0, it is judged from the images.
    image_bits: 0
    # Images with more megapixels than this are refused before they are decoded.
    max_megapixels: 16.0

    # ---- Outputs and detections; these may change while the node runs
    # If no frame is tracked for this many seconds, every target is reported lost.
    image_timeout: 0.5
    # How many messages a second ~/estimates carries while it has a subscriber.
    estimate_rate: 200.0
    # The horizontal field of view in degrees, for bearings without CameraInfo. 0 is unknown.
    field_of_view: 0.0
    # The target's real height in metres, for a range without depth. 0 is unknown.
    target_height: 0.0
    # With the guide, one click chooses the object under it. If this is false, clicks are always the corners
    # of a box.
    one_click: true
    # Metres; a depth image that puts a target nearer gives no range.
    min_depth: 0.1
    # Metres; a depth image that puts a target further gives no range.
    max_depth: 100.0
    # Start targets on detections of this class: the class_id in vision_msgs, or the class_name in yolo_msgs.
    # If it is empty, detections start none.
    detection_class: ""
    # A detection with a lower score than this starts no target.
    detection_score: 0.5
    # Which detection to take: surest has the highest score, and nearest has the tallest box.
    detection_choice: "surest"
    # Detections start targets only while there are fewer than this.
    detection_targets: 1
    # A target that a detection started is replaced by another after it has been lost for this many seconds.
    detection_patience: 3.0

    # ---- Thresholds; these may change while the node runs
    # Least probability that the box is on the target, for it to be tracking.
    tracking_confidence: 0.8
    # Least score that keeps a target tracked.
    tracking_score: 0.25
    # Least score that takes a target back to tracking.
    found_score: 0.4
    # Under this score the target counts as not seen.
    lost_score: 0.2
    # Time unseen after which the target is lost, in frames of 1/30 s.
    lost_frames: 3
    # peak only follows the best score, as OSTrack does. It applies to new targets.
    logic: "full"
