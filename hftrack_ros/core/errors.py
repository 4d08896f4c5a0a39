"""The one error class for input that the user can fix."""

from hftrack_ros.core.urls import hide_urls


class HftrackError(Exception):
    """Bad input. The message is one line that names the input and the cause."""

    def __str__(self) -> str:
        """A URL may come from a parameter file or a library's error, so it is cut down here too."""
        return hide_urls(super().__str__())
