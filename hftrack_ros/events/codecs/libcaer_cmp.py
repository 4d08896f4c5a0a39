"""libcaer_driver's compressed encoding. It is like EVT 3.0, but masks run down a column and the time
starts again from the message's time base.
"""

from hftrack_ros.events.codecs.masks import Dialect, Role

TIME_HIGH, TIME_LOW, ADDR_X, ADDR_Y, VECT_BASE_Y, VECT_8 = range(6)

DIALECT = Dialect(
    {
        TIME_HIGH: Role.TIME_HIGH,
        TIME_LOW: Role.TIME_LOW,
        ADDR_X: Role.LINE,
        ADDR_Y: Role.SINGLE,
        VECT_BASE_Y: Role.BASE,
        VECT_8: Role.MASK_8,
    },
    lines_are_rows=False,
    carries_on=False,
)
