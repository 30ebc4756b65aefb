import pytest
from hypothesis import HealthCheck, settings

import statkern as stk
from statkern._kernels import TIER
from statkern._kernels.runtime.cpu import usable_tiers

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    if usable_tiers()[-1] != TIER:
        items[:] = [item for item in items if not item.get_closest_marker("any_tier")]


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"SIMD tier: {TIER}")


@pytest.fixture(autouse=True)
def _restore_thread_count():
    before = stk.get_num_threads()
    yield
    stk.set_num_threads(before)
