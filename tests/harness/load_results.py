"""Reads how a run of `pinshard load` ended."""

import json

PROGRESS_LINE = r"connecting: [\d,]+ of |\d+ s of [\d.]+ s: "


def report_of(load, exit_code=0):
    return json.loads(load.expect_exit(exit_code).output)


def complaint_of(load):
    """The one line, progress apart, of a run that failed."""
    return load.expect_complaint(1, ignoring=PROGRESS_LINE)
