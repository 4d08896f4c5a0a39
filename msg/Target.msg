# One target in one frame.

# The box can be trusted.
string TRACKING="tracking"
# The box may be wrong, or may only be a prediction. Do not drive towards it.
string UNCERTAIN="uncertain"
# The box is a guess. Don't steer by it.
string LOST="lost"

# Ids count from 1. A target keeps its id while it is lost and when it is found again.
uint32 id

# The box's left, top, width and height, in the pixels of the camera's image.
float64 x
float64 y
float64 w
float64 h

# How well the box matches the target in this frame, from 0 to 1.
float64 score
string state

# The box centre's velocity in the image, in pixels a second.
float64 vx
float64 vy

# The unit vector towards the box centre in the camera's optical frame: x right, y down, z forward.
# It is zero and not valid if the target is lost, or if there is neither CameraInfo nor field_of_view.
geometry_msgs/Vector3 bearing
bool bearing_valid

# True if this message only repeats the last frame's, because the images or the tracker have stopped.
# The state is then LOST, and the box and header are those of the last frame.
bool stale
