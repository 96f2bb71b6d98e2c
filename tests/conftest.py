import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=30, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which the repository does not hold."""
    if not os.environ.get("WHEREDIFF_DATA"):
        pytest.skip("WHEREDIFF_DATA is not set")
    return Path(os.environ["WHEREDIFF_DATA"])
