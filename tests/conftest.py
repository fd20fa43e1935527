import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Importing google.auth must never lead to a probe of the cloud metadata address.
os.environ["NO_GCE_CHECK"] = "true"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("REFERENCE_DATA")
    if not folder:
        pytest.fail("Set REFERENCE_DATA to the folder of public data sets.")
    return Path(folder)
