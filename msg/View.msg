# One frame as the tracker saw it: all that overlay_node needs. The header is the image's.
std_msgs/Header header

# bgr8 or mono8.
sensor_msgs/Image image

# An even sample of the frame's events, in image pixels. Times are seconds after the image's stamp.
# Polarity 1 is ON.
float32[] event_time
uint16[] event_x
uint16[] event_y
uint8[] event_polarity

Target[] targets
ScoreMap[] score_maps

# Frames processed a second, and the seconds from this frame's arrival to its boxes.
float32 rate
float32 latency

# What the operator should know or do next; empty if nothing.
string hint
