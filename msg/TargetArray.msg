# Every target in one frame. The header is the image's.
std_msgs/Header header
Target[] targets
