import numpy as np
import pytest

import gemsdx
from gemsdx.engine.executors import Threads
from gemsdx.engine.resume import Resumable
from support import cohort

STUDY = gemsdx.Study(design={"outer": 5}, classifiers={"name": "svm-ovr", "max_iter": 3})


def interrupted(folder, patience=0):
    def stop(done, total):
        if done == 6:
            raise KeyboardInterrupt

    executor = Resumable(Threads(), folder, patience)
    with pytest.raises(KeyboardInterrupt):
        gemsdx.search(cohort(), STUDY, executor=executor, progress=stop)


def test_an_interrupted_search_does_only_what_is_left(tmp_path):
    interrupted(tmp_path)
    next(tmp_path.glob("*/2.npz")).write_bytes(b"PK\x03\x04 cut short")
    asked = []

    def counting(function, plan, tasks):
        asked.append(len(tasks))
        return Threads()(function, plan, tasks)

    executor = Resumable(counting, tmp_path)
    resumed, whole = (
        gemsdx.search(cohort(), STUDY, executor=executor),
        gemsdx.search(cohort(), STUDY),
    )
    assert (executor.resumed, asked) == (6, [15 - 6])
    assert (resumed.metrics, resumed.warnings) == (whole.metrics, whole.warnings)
    np.testing.assert_array_equal(resumed.folds[0].scores, whole.folds[0].scores)
    executor.clear()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("data", "study"), [(cohort(seed=1), STUDY), (cohort(), STUDY.replace(seed=1))]
)
def test_other_data_or_another_study_starts_afresh(tmp_path, data, study):
    interrupted(tmp_path)
    executor = Resumable(Threads(), tmp_path)
    gemsdx.search(data, study, executor=executor)
    assert executor.resumed == 0


def test_run_resumes_by_itself_and_tidies_up(tmp_path, monkeypatch):
    monkeypatch.setenv("GEMS_HOME", str(tmp_path))
    interrupted(tmp_path / "unfinished")
    assert gemsdx.run(cohort(), STUDY).notes == ["Took 6 training sets from an interrupted run."]
    assert list((tmp_path / "unfinished").iterdir()) == []


def test_a_short_search_writes_nothing(tmp_path):
    interrupted(tmp_path, patience=3600)
    assert list(tmp_path.iterdir()) == []
