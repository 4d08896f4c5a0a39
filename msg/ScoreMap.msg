# The network's scores over the square in which it searched for one target.
uint32 id

# The square, in source pixels. It may reach past the image.
int32 left
int32 top
uint32 side

# n x n scores, row by row.
float32[] scores
