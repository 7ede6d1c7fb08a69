"""What was written against any release still compiles without a warning, and still works."""

import pytest
from releases import SERVER_SOURCE, SOURCES, short_name


@pytest.mark.parametrize(
    "source", [source for source in SOURCES if source.name != SERVER_SOURCE], ids=short_name
)
def test_a_frozen_program_passes(built, launch, place, source):
    launch(built(source), cwd=place).expect_exit(0)
