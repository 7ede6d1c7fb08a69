"""The failures that reach the user as one line."""


class Failure(Exception):
    """Its message names the cause and, where there is one, the remedy."""


class ReportedFailure(Failure):
    """A child process has already written the line."""
