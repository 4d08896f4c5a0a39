# What overlay_node draws over the View that has the same stamp.
std_msgs/Header header

Annotation[] targets
# The detections that a click can choose.
Annotation[] detections

# The x and y of a first corner that waits for the second. It is empty if none does.
float64[] corner
# What the operator can do next. It may be empty.
string hint

# True if this message reports a click or a service call, and not a new frame.
bool chosen
