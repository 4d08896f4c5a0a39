# One frame as the tracker saw it, for overlay_node to draw. The header is the image's.
std_msgs/Header header

# The encoding is bgr8 or mono8.
sensor_msgs/Image image

# The frame's events, thinned evenly if there are many, in the image's pixels.
# Times are seconds after the image's stamp.
# Polarity 1 is ON.
float32[] event_time
uint16[] event_x
uint16[] event_y
uint8[] event_polarity

Target[] targets
ScoreMap[] score_maps

# The frames that are tracked each second, and the seconds from this frame's arrival to its boxes.
float32 rate
float32 latency

# What the operator should know or do next; empty if nothing.
string hint
