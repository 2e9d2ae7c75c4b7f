import pytest

import gemsdx
from support import cohort


@pytest.fixture(scope="session")
def result():
    return gemsdx.search(cohort(n=60, genes=120, effect=1.3))
