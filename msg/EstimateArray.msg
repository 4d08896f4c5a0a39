# Every target at the time of the header's stamp, which is on the same clock as the camera's stamps.
std_msgs/Header header

# Where the camera's own rotation comes from. An IMU is used only while it agrees with the images.
string IMU="imu"
string IMAGES="images"
string UNKNOWN="unknown"
string rotation_source

# The camera's angular velocity in rad/s, about the axes of its optical frame, and how many seconds before
# the header's stamp it was measured.
geometry_msgs/Vector3 camera_rate
float64 camera_rate_age

Estimate[] estimates
