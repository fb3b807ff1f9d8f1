"""Settings for the whole suite."""

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("oracles")

# The same examples on every run, and no deadline, because a first call may compile.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
settings.load_profile("seeded")
