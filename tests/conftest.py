import pytest
from hypothesis import settings

import gemsdx  # noqa: F401  (turns telemetry off before any test imports MLflow)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _private_workspace(tmp_path_factory):
    """No test may touch the user's own workspace or tracking server."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GEMS_HOME", str(tmp_path_factory.mktemp("home")))
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        yield
