import pytest

from gemsdx.engine import budget


@pytest.mark.parametrize(
    ("line", "folder", "files"),
    [
        ("0::/jobs/7", "jobs", ("memory.max", "memory.current", "inactive_file")),
        (
            "4:memory:/docker/abc",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_a_containers_limit_counts(tmp_path, monkeypatch, line, folder, files):
    (tmp_path / "groups").write_text(f"3:cpu:/\n{line}\n")
    (group := tmp_path / folder).mkdir()
    (group / files[0]).write_text("5000\n")
    (group / files[1]).write_text("3000\n")
    (group / "memory.stat").write_text(f"anon 2500\n{files[2]} 400\n")
    monkeypatch.setattr(budget, "_GROUPS", tmp_path / "groups")
    monkeypatch.setattr(budget, "_MOUNT", tmp_path)
    assert budget.available_memory() == 2400
