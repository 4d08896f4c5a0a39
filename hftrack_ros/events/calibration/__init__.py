"""Find the homography and the time offset between an event camera and a frame camera.

The change in log brightness from one frame to the next is the same picture as the signed sum of the events
between them. `clip` makes both pictures, `matching` finds a first guess from their features, and `fit`
refines all nine numbers at once.
"""
