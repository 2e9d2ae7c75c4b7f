import pytest

from gemsdx import GemsError, Plan, Study
from support import ROOT, cohort

TEXT = (ROOT / "benchmarks" / "study.toml").read_text()


def test_a_left_out_section_is_the_default_studys():
    study = Study.from_toml('[[classifiers]]\nname = "svm-dag"')
    assert (study.normalizers, study.selectors) == (Study().normalizers, Study().selectors)
    assert Study.load("default") == Study()


@pytest.mark.parametrize(("outer", "inner"), [(10, 9), (5, 4), ("LOO", 10), (2, 10)])
def test_the_inner_folds_follow_the_outer(outer, inner):
    assert Study(design={"outer": outer}).design.inner == inner


def test_sizes_are_clipped_and_duplicates_dropped():
    svm = {"name": "svm-ovr", "kernel": ["linear", "poly"], "C": [1, 1.0], "degree": [1, 2]}
    plan = Plan(cohort(genes=60), Study.from_toml(TEXT).replace(classifiers=[svm, svm]))
    assert plan.study.selectors[1].params == {"genes": [25, 50, 60]}
    assert plan.size == 4 * 3


@pytest.mark.parametrize("preset", Study.presets())
def test_the_resolved_study_saves_loads_and_resolves_to_itself(preset):
    plan = Plan(cohort(), Study.load(preset))
    again = Plan(cohort(), Study.from_toml(plan.study.to_toml()))
    assert (again.size, again.study) == (plan.size, plan.study)


def test_a_file_as_people_type_it(tmp_path):
    typed = TEXT.replace("svm-ovr", " SVM-OVR").replace("C =", "c =").replace('"poly"', '"Poly"')
    path = tmp_path / "study.toml"
    path.write_text(typed.replace('"both"', '"Both"'), encoding="utf-8-sig", newline="\r\n")
    assert Plan(cohort(), Study.load(path)).study == Plan(cohort(), Study.from_toml(TEXT)).study


def test_a_chains_parameters_reach_their_link():
    for setting in ("high = [1, 2]", "minmax.high = [1, 2]"):
        study = Study.from_toml(f'[[normalizers]]\nname = "log + minmax"\n{setting}')
        [entry] = Plan(cohort(), study).study.normalizers
        assert (entry.name, entry.params) == ("log+minmax", {"minmax.high": [1, 2]})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"svm-ovr"', '"svm-over"', "Unknown classifier 'svm-over'. Did you mean 'svm-ovr'"),
        ('"minmax"', '"log+minimax"', "Unknown normalizer 'minimax'"),
        ('"accuracy"', '"acuracy"', "Did you mean 'accuracy'"),
        ('"accuracy"', '"sensitivity"', "for each class"),
        ("degree =", "degre =", "no parameter 'degre'. Did you mean 'degree'"),
        ('"minmax"', '"minmax"\nhight = 2', "no parameter 'hight'. Did you mean 'high'"),
        ('"poly"', '"sigmoid"', "kernel = 'sigmoid'.*'linear', 'poly' or 'rbf'"),
        ("1e-4", "-1", "C = -1.*greater than 0"),
        ("25,", "0,", "genes must be at least 1"),
        ("[1, 2, 3]", "[]", "empty list for 'degree'"),
        ("[1, 2, 3]", f"1\ngamma = {list(range(1, 300))}\ncoef0 = {list(range(300))}", "limit is"),
        ("outer = 10", "outer = 1", "`outer=` must be at least 2"),
        ("outer = 10", "outter = 10", "Did you mean 'outer'"),
        ("[[classifiers]]", "[[classifier]]", "Did you mean 'classifiers'"),
        ('name = "bw"', "", "Entry 2 of `selectors=` needs a name"),
        ("seed = 0", "seed = ", "not valid TOML.*line 4"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named_with_its_remedy(old, new, message):
    with pytest.raises(GemsError, match=message):
        Plan(cohort(), Study.from_toml(TEXT.replace(old, new)))


def test_an_unknown_preset_lists_the_known():
    with pytest.raises(GemsError, match="Did you mean 'gems2005'"):
        Study.load("gems2050")


@pytest.mark.parametrize("outer", [5, 5.0, "5", " 5 "])
def test_inner_folds_follow_however_the_outer_count_is_written(outer):
    design = Study(design={"outer": outer}).design
    assert (design.outer, design.inner) == (5, 4)


def test_an_empty_study_file_is_not_taken_for_the_default(tmp_path):
    (path := tmp_path / "study.toml").write_text("# to do\n")
    with pytest.raises(GemsError, match="is empty"):
        Study.load(path)


def test_what_is_left_out_follows_the_data_and_what_is_given_stays():
    study = Study(selectors="none").replace(seed=3)
    assert study.suited("classes", cohorts=True).design.outer == "cohort"
    assert study.replace(outer=5).suited("classes", cohorts=True).design.outer == 5
    survival = study.suited("survival")
    assert (survival.metric, survival.selectors, survival.seed) == ("c-index", study.selectors, 3)
