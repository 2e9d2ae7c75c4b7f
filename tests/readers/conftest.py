import pytest

import gemsdx


@pytest.fixture
def write(tmp_path):
    """Save text, with | for a tab, or bytes."""

    def save(content, name="table.txt"):
        path = tmp_path / name
        is_text = isinstance(content, str)
        path.write_bytes(content.replace("|", "\t").encode() if is_text else content)
        return path

    return save


@pytest.fixture
def load(write):
    def read(content, *args, **options):
        return gemsdx.read(write(content), *args, **options)

    return read
