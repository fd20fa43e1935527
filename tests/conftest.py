import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.loopback import sitecustomize as socket_guard

os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(Path(socket_guard.__file__).parent), os.environ.get("PYTHONPATH")])
)
# Importing google.auth must never lead to a probe of the cloud metadata address.
os.environ["NO_GCE_CHECK"] = "true"
# Nor may a test find the developer's own credentials.
os.environ.pop("GOOGLE_APPLICATION_CREDENTIALS", None)
os.environ["CLOUDSDK_CONFIG"] = os.devnull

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


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skip is a failure, so that a missing tool cannot pass for a green run."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def small_values_count_as_large(monkeypatch):
    """So that a step which discards a parcel too early fails on the tests' small inputs too."""
    monkeypatch.setattr("transforms.blocks.parcels._SMALL_BYTES", 64)
