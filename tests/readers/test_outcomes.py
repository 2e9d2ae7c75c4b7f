"""Times and events, measurements, clinical inputs and qPCR cycles."""

import numpy as np
import pytest

from gemsdx import Dataset, GemsError


def table(**columns):
    rows = zip(*(cells.split(",") for cells in columns.values()), strict=True)
    body = "".join(f"s{i}|{'|'.join(row)}|{i}.5\n" for i, row in enumerate(rows))
    return f"sample|{'|'.join(columns)}|G1\n{body}"


@pytest.mark.parametrize(
    "coding",
    [
        "1,0",
        "1.0,0.0",
        "TRUE,FALSE",
        "Dead,Alive",
        "1:DECEASED,0:LIVING",
        "yes,no",
        "Relapse,Censored",
    ],
)
def test_events_as_people_write_them(load, coding):
    data = load(table(t="0,5.5,7,NA,9", e=f"{coding},{coding},"), time="t", event="e")
    assert (data.y.tolist(), data.events.tolist()) == ([0, 5.5, 7], [True, False, True])
    assert (data.outcome, data.genes, data.columns, data.blockers) == ("survival", ["G1"], {}, [])


@pytest.mark.parametrize(
    ("name", "coding"),
    [
        ("status", "2,1"),
        ("e", "1,2"),
        ("e", "1,-1"),
        ("censored", "0,1"),
        ("alive", "no,yes"),
        ("e", "D,A"),
    ],
)
def test_a_coding_that_reads_both_ways_asks(load, name, coding):
    text = table(t="1,2", **{name: coding})
    with pytest.raises(GemsError, match=r"both ways.*event_value"):
        load(text, time="t", event=name)
    said = load(text, time="t", event=name, event_value=coding.split(",")[0])
    assert said.events.tolist() == [True, False]


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        ("1,-2", {}, "'s1' has the time -2"),
        ("1,>60", {}, "'s1' has '>60'"),
        ("1,2", {"event": None}, "needs both"),
        ("1,2", {"target": "e"}, "not both"),
        ("1,2", {"event_value": "dead"}, "has no 'dead'"),
        ("1,2", {"clinical": "t"}, "no other job"),
        ("1,", {}, "every patient without the event"),
    ],
)
def test_bad_survival(load, times, options, message):
    with pytest.raises(GemsError, match=message):
        load(table(t=times, e="1,0"), **{"time": "t", "event": "e"} | options)


def test_gdcs_two_columns_of_times(load):
    text = table(days_to_death="90,'--", days_to_last_follow_up="30,400", vital_status="Dead,Alive")
    data = load(text, time="days_to_death,days_to_last_follow_up", event="vital_status")
    assert data.y.tolist() == [90, 400]


@pytest.mark.parametrize(
    ("name", "values"),
    [("event", "0,1,0,1"), ("OS_STATUS", "1,2,1,2"), ("fate", "Dead,Alive,Dead,Alive")],
)
def test_an_event_beside_a_time_is_not_taken_for_a_diagnosis(load, name, values):
    text = table(OS_MONTHS="3,40,7,9", **{name: values})
    assert "looks like an event" in load(text, name, exclude="OS_MONTHS").blockers[0]
    assert not load(text, name, exclude="OS_MONTHS", outcome="classes").blockers
    assert not load(table(**{name: values}), name).blockers
    assert not load(
        table(time="3,40,7,9", ER_status="0,1,0,1"), "ER_status", exclude="time"
    ).blockers


@pytest.mark.parametrize(
    ("values", "asked", "outcome", "asks"),
    [
        ("0,1,0,1", None, "classes", False),
        ("0.5,1.5,0.5,1.5", None, "classes", False),
        ("0.5,1.5,0.5,2", None, "continuous", False),
        ("41,57,41,63", None, "classes", True),
        ("41,57,41,63", "continuous", "continuous", False),
        ("0,1,0,1", "continuous", "continuous", False),
    ],
)
def test_what_a_numeric_target_is(load, values, asked, outcome, asks):
    data = load(table(v=values), "v", outcome=asked)
    assert (data.outcome, bool(data.blockers)) == (outcome, asks)
    assert [float(value) for value in data.y] == [*map(float, values.split(","))]


def test_measurements_from_sheets(load, write):
    values = "gene|a|b|c\nG1|1|2|3\n"
    data = load(values, labels=write("id;ic50\na;0,5\nb;NA\nc;-12,25\n", "s.csv"))
    assert (data.outcome, data.y.tolist()) == ("continuous", [0.5, -12.25])
    assert load(values, labels=write("#numeric\n#dose\n1.5 2 3\n", "a.cls")).y.tolist() == [
        1.5,
        2,
        3,
    ]
    twice = table(v="0.5,0.5,1.5,1.5", patient="p,p,q,q")
    assert load(twice, "v", groups="patient").outcome == "continuous"
    with pytest.raises(GemsError, match=r"'s6' has '<0\.1'"):
        load(table(v="1.5,2,3,4,5,6,<0.1"), "v")


def test_clinical_inputs_keep_their_type(load):
    data = load(table(dx="a,b,a", psa="4.5,,unknown", stage="II,NA,III"), clinical="psa,stage")
    np.testing.assert_array_equal(data.columns["psa"], [4.5, np.nan, np.nan])
    assert (data.genes, data.columns["stage"].tolist()) == (["G1"], ["II", "", "III"])


@pytest.mark.parametrize("word", ["Undetermined", "No Ct", "43.2", "999"])
def test_cycles_become_expression(load, word):
    data = load(f"sample|A|B|C\nx|25|{word}|{word}\ny|30.5||{word}\n", ct=True)
    np.testing.assert_array_equal(data.X, [[15, 0, 0], [9.5, np.nan, 0]])
    assert data.provenance.reading["ct"]


@pytest.mark.parametrize(
    ("row", "ct", "message"),
    [
        ("25|Undetermined", False, "`ct=True`"),
        ("25|0", True, "cycles of 0"),
        ("250|1300", True, "do not look like"),
    ],
)
def test_bad_cycles(load, row, ct, message):
    with pytest.raises(GemsError, match=message):
        load(f"sample|A|B\nx|{row}\ny|22|31\n", ct=ct)


def test_every_part_is_carried_and_digested():
    X, columns = np.arange(8.0).reshape(4, 2), {"age": [1, 2, 3, 4]}
    data = Dataset(
        X, [5, 6, 7, 8], events=[1, 0, 1, 1], cohorts=list("aabb"), columns=columns, clinical="age"
    )
    part = data.take([3, 1])
    assert (part.events.tolist(), part.cohorts.tolist(), part.clinical) == (
        [True, False],
        ["b", "a"],
        ["age"],
    )
    changes = [
        {},
        {"events": [1, 1, 1, 0]},
        {"cohorts": None},
        {"clinical": []},
        {"columns": {"age": [1, 2, 3, 5]}},
    ]
    assert len({data.replace(**change).digest for change in changes}) == len(changes)
    with pytest.raises(GemsError, match="needs diagnoses"):
        _ = data.classes
    with pytest.raises(GemsError, match="events holds 1, 2"):
        data.replace(events=[1, 2, 1, 2])
