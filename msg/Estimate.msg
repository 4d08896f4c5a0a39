# One target at the stamp of its EstimateArray: its last measurement, predicted forward to that time.

# The states are those of Target, and this one is always the same as in the last TargetArray.
string TRACKING="tracking"
string UNCERTAIN="uncertain"
string LOST="lost"

uint32 id
string state

# The box's left, top, width and height, in the pixels of the camera's image.
float64 x
float64 y
float64 w
float64 h

# The velocity of the box's centre in the image, in pixels a second. It includes the camera's own motion.
float64 vx
float64 vy

# The 4 x 4 covariance of the centre's x, y, vx and vy, row by row.
float64[16] covariance

# The probability, from 0 to 1, that the box is on the target that was chosen.
float64 confidence

# Seconds since the target was last measured, in a frame or in events. Stop the robot when this grows.
# A box does not count as a measurement if it is lost, if it was only predicted or kept in place because
# nothing could be seen, or if it is uncertain with a confidence under 0.5.
float64 age

# The unit vector towards the target in the camera's optical frame: x right, y down, z forward.
geometry_msgs/Vector3 bearing

# The same vector at the last measurement, in the optical frame as it was `age` seconds ago.
geometry_msgs/Vector3 measured_bearing

# How fast the direction to the target turns, in rad/s about the axes of the optical frame, without the
# camera's own rotation. A camera that turns at this rate keeps its aim. y is positive when the target moves
# to the right, and x when it moves up.
geometry_msgs/Vector3 line_of_sight_rate

# The distance to the target along the bearing, in metres.
float64 range

# A field that is not valid is zero. The two bearings need CameraInfo or the parameter field_of_view, and a
# target that is not lost. The rate also needs the camera's rotation, from an IMU or from the images. The
# range needs a depth image or the parameter target_height, and a measurement in the last frame.
bool bearing_valid
bool rate_valid
bool range_valid

# True if the camera's messages have stopped. The state is then LOST, and the box is the last one known.
bool stale
