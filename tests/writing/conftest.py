import uuid

import pytest


@pytest.fixture(params=["local", "object store"])
def folder(request, tmp_path):
    """An output folder that does not exist yet."""
    if request.param == "local":
        return str(tmp_path / "new [1]" / "out")
    return f"objects://bucket/{uuid.uuid4().hex}"
