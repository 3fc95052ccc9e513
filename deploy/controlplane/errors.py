"""The one failure that callers of the launcher report to the user."""


class LaunchError(Exception):
    """A binary could not be obtained, or did not start."""
