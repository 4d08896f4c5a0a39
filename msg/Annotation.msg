# A target or a detection, as overlay_node draws it.

# A target's id. It is 0 for a detection.
uint32 id
# A target's state, or a detection's class.
string label
# From 0 to 1: the probability that a target's box is on the right object, or a detection's score.
float32 confidence

# The box as x, y, w, h, in the image's pixels from the top left.
float64[4] box

# A target's mask is a small grid, given row by row, that is stretched over mask_area (x, y, w, h).
# The object is where the values are positive. The grid is empty if there is no mask.
int8[] mask
uint16 mask_columns
float64[4] mask_area
