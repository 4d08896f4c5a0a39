"""Prophesee's EVT 3.0: 16-bit words that set the time and the row, and emit columns one by one or by mask.

The words carry on from one message to the next, and the time is a 24-bit count of microseconds.
"""

from hftrack_ros.events.codecs.masks import Dialect, Role

ADDR_Y, ADDR_X, VECT_BASE_X, VECT_12, VECT_8 = 0x0, 0x2, 0x3, 0x4, 0x5
TIME_LOW, CONTINUED_4, TIME_HIGH, EXT_TRIGGER, OTHERS, CONTINUED_12 = 0x6, 0x7, 0x8, 0xA, 0xE, 0xF
IMU = 0xD
PADDING = 0x9  # reserved by Prophesee; Lucid's cameras fill their buffers with it

DIALECT = Dialect(
    {
        ADDR_Y: Role.LINE,
        ADDR_X: Role.SINGLE,
        VECT_BASE_X: Role.BASE,
        VECT_12: Role.MASK_12,
        VECT_8: Role.MASK_8,
        TIME_LOW: Role.TIME_LOW,
        TIME_HIGH: Role.TIME_HIGH,
        EXT_TRIGGER: Role.TRIGGER,
        **dict.fromkeys((CONTINUED_4, PADDING, IMU, OTHERS, CONTINUED_12), Role.SKIP),
    },
    lines_are_rows=True,
    carries_on=True,
)
