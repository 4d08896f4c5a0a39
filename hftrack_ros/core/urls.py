"""URLs in messages. Cameras take passwords in the user part, the path and the query, so none is shown."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

_SCHEME = r"[a-z][a-z0-9+.-]+"
# A stream's scheme also counts after one slash, which is what a typing slip or `pathlib.Path` leaves.
_START = re.compile(rf"({_SCHEME}):(?://|\\\\)|\b((?:https?|rtsps?|rtmps?|srt|rtp|udp|tcp)):/", re.IGNORECASE)
_HOST = re.compile(r"(\[[0-9a-f:.]+\]|[\w.-]+)(:\d{1,5})?", re.IGNORECASE)
_NO_USER_NAME = re.compile(r"(\[.*\]|\d+(\.\d+){3}|localhost)(:\d+)?|[\w-]+(\.[\w-]+)+")
_WORD = re.compile(r"\S+?(?=['\")]{0,2}[:,]?(\s|$))")
_withheld: dict[str, str] = {}  # whole URLs, by what is shown of them


def is_url(text: str) -> bool:
    """Whether the text starts with a URL's scheme."""
    return bool(_START.match(text))


def hide_url(text: str) -> str:
    """The text up to its first URL, followed by that URL's scheme, host and port."""
    if not (start := _START.search(text)):
        return text
    authority, *_ = re.split(r"[/?#;&]", rest := text[start.end() :], maxsplit=1)
    host = authority.rpartition("@")[2]
    # With an @ further on, what looks like a host may be the start of a password that holds a slash.
    doubtful = "@" in rest[len(authority) :] and ("@" in authority or not _NO_USER_NAME.fullmatch(host))
    doubtful &= not re.fullmatch(r"\d+(\.\d+){3}(:\d+)?", host)
    shown = host if _HOST.fullmatch(host) and not doubtful else "..."
    return f"{text[: start.start()]}{start[1] or start[2]}://{shown}"


def hide_urls(message: str) -> str:
    """A message with every URL in it cut down. Each ends at a space, or at the punctuation before one."""
    return _WORD.sub(lambda word: hide_url(word[0]), message) if ":/" in message else message


@contextmanager
def withholding_urls(arguments: list[str]) -> Iterator[list[str]]:
    """Yield a command's arguments with each URL cut down, so that no message or library can print it.

    During the block, `whole_url` gives one back to the code that opens the stream.
    """
    shown = [each if os.path.exists(each) else hide_url(each) for each in arguments]
    _withheld.update(zip(shown, arguments, strict=True))
    try:
        yield shown
    finally:
        _withheld.clear()


def whole_url(text: str) -> str:
    """The URL that `withholding_urls` cut down to this text, or else the text itself."""
    return _withheld.get(text, text)
