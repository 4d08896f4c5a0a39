# Every parameter of tracker_node, at its default. Copy this file, keep what you change, and pass it as
# params_file:=FILE to the launch file or as --params FILE to `hftrack track`.
# ROS refuses a list that mixes 1 and 1.5: write 1.0 there.
/**:
  ros__parameters:
    # ---- Start-up
    # A shipped model's name or a model file.
    model: "hftrack-small"
    # The segmentation network that keeps each target's identity, outlines it and lets one click choose it.
    # fast runs in real time on a second core. best sees every frame, and needs a GPU to keep up. auto is fast
    # once `hftrack download` has been run, and none until then.
    guide: "auto"
    # auto takes a GPU if there is one.
    device: "auto"
    # CPU threads for the network; more help only on idle cores.
    threads: 1
    # A target's x, y, w, h in the first frame, and four more for each further target. With w and h of 0, it
    # is the object at x, y. Four zeros start no target.
    initial_box: [0.0, 0.0, 0.0, 0.0]
    # Configure and activate without a lifecycle manager.
    autostart: true
    # QoS of the image and event subscriptions. match follows each publisher.
    reliability: "match"
    # The optical frame in the outputs, if the driver names none.
    frame_id: "camera"
    # The IMU's roll, pitch and yaw in radians; zeros for x along the optical axis, z up.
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
    # Seconds that a live frame waits for its events before it goes on.
    event_timeout: 0.1
    # When tracking falls behind a live camera, take the newest frame and skip the others.
    skip_frames: true
    # Seconds of frames on which a target can still be set. Older ones are kept small.
    frame_history: 2.0
    # Start a target on each thing that moves against the scene.
    start_on_motion: false
    # start_on_motion adds targets only while there are fewer than this.
    motion_targets: 16
    # Bits that the camera uses of a 16-bit pixel; 0 follows the images' own range.
    image_bits: 0
    # Larger images are refused before they are decoded.
    max_megapixels: 16.0

    # ---- Outputs and detections; these may change while the node runs
    # Seconds without a new box after which targets are reported lost.
    image_timeout: 0.5
    # Messages a second on ~/estimates, while someone subscribes.
    estimate_rate: 200.0
    # Degrees from left to right, for bearings with no calibration; 0 for none.
    field_of_view: 0.0
    # The target's real height in metres, for a range where depth gives none; 0 for none.
    target_height: 0.0
    # With the guide, one click chooses the object under it. If false, it is a box's corner.
    one_click: true
    # Start targets on detections of this class_id; empty for none.
    detection_class: ""
    # The least score of such a detection.
    detection_score: 0.5
    # Which detection to take: surest has the highest score, and nearest has the tallest box.
    detection_choice: "surest"
    # Start them while there are fewer targets than this.
    detection_targets: 1
    # Seconds that such a target may be lost before another replaces it.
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
