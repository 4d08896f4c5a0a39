# How well each place matches one target, in the square of the image that the network searched.
uint32 id

# The square, in the pixels of the camera's image. It may reach past the image's border.
int32 left
int32 top
uint32 side

# n x n scores, row by row.
float32[] scores
