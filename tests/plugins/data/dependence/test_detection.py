import numpy as np
import pandas as pd
import pytest

from pfcausal import InputError
from pfcausal.data.dependence.options import DependenceOptions
from pfcausal.data.preprocessing import preprocess_table
from pfcausal_bench.data.dependent_rows import (
    ROW_LAYOUTS,
    SERIES_KINDS,
    simulate_autoregression,
    simulate_independent_groups,
    simulate_independent_rows,
    simulate_independent_series,
    simulate_panel,
)

STEPS = np.arange(240)
DAYS = pd.date_range("2020-01-01", periods=240)


def read_table(data, types=None, **options):
    return preprocess_table(data, False, types=types, dependence=DependenceOptions(**options))


@pytest.fixture(scope="module")
def series():
    return simulate_independent_series(0, "ar", 240).table


@pytest.mark.parametrize("kind", SERIES_KINDS)
def test_series_are_detected_along_the_row_order(kind):
    table = read_table(simulate_independent_series(0, kind).table)
    assert table.structure.max_lag >= 1
    assert "time series along the row order" in table.notes[-1]


@pytest.mark.parametrize(
    "columns",
    [
        {"when": DAYS},
        {"when": DAYS.strftime("%d/%m/%Y")},
        {"when": pd.bdate_range("2020-01-01", periods=240).strftime("%m/%d/%y")},
        {"when": pd.date_range("2001-01-01", periods=240, freq="MS").strftime("%d.%m.%Y")},
        {"when": DAYS.strftime("%Y%m%d").astype(int)},
        {"Year": 1700 + STEPS},
        {"quarter": pd.period_range("1950", periods=240, freq="Q").astype(str)},
        {"year": 2000 + STEPS // 12, "month": STEPS % 12 + 1},
        {"Date": DAYS[STEPS // 24].strftime("%d/%m/%Y"), "Time": [f"{s % 24}:00" for s in STEPS]},
    ],
)
def test_time_columns_order_shuffled_rows(series, columns):
    shuffled = series.assign(**columns).sample(frac=1, random_state=0)
    table = read_table(shuffled)
    assert table.time == next(iter(columns))
    assert table.structure.ticks.tolist() == shuffled.index.tolist()
    assert len(table.columns) == 5


def test_index_levels_serve_as_time_and_group(series):
    assert read_table(series.set_index(DAYS).sample(frac=1, random_state=0)).structure.max_lag
    table = read_table(simulate_panel(0, groups=30).table.set_index(["unit", "year"]))
    assert (table.time, table.group) == ("year", "unit")


@pytest.mark.parametrize("identifier", ["text", "integer"])
@pytest.mark.parametrize("group_count", [10, 250])
def test_groups_are_detected_under_any_name(identifier, group_count):
    data = simulate_independent_groups(0, group_count, identifier=identifier, shuffled=True).table
    name = "unit" if identifier == "text" and group_count == 10 else "g"
    table = read_table(data.rename(columns={"unit": name}))
    assert (table.group, table.structure.group_count) == (name, group_count)
    assert table.structure.max_lag == 0


def test_a_measurement_of_each_group_does_not_replace_its_label():
    data = simulate_independent_groups(0, 50).table
    table = read_table(data.assign(baseline=data.groupby("unit")["v0"].transform("first") + 0.5))
    assert table.group == "unit"
    assert [table.names[index] for index in table.constants] == ["baseline"]


def test_few_stacked_series_are_separated_by_their_identifier(series):
    table = read_table(series.assign(subject=STEPS // 80))
    assert (table.group, table.structure.group_count) == ("subject", 3)


@pytest.mark.parametrize("layout", ROW_LAYOUTS)
@pytest.mark.parametrize("kind", ["chain", "binary", "count"])
def test_independent_rows_are_not_taken_for_dependent(kind, layout):
    tables = [simulate_independent_rows(seed, kind, layout).table for seed in range(2)]
    assert [read_table(table).structure for table in tables] == [None] * 2


def test_a_repeating_identifier_without_dependence_is_excluded():
    data = simulate_independent_rows(0, "normal", "identifier", 750).table
    table = read_table(data.rename(columns={"unit": "patient_id"}))
    assert table.notes == ["Column 'patient_id' is excluded: it is an identifier or free text."]


def test_designed_experiments_and_integer_causes_are_not_dependent():
    rng = np.random.default_rng(0)
    dose, age = np.tile(np.arange(6), 100), rng.integers(20, 60, 600)
    for cause in (dose, age, np.sort(age)):
        effects = cause[:, None] / cause.std() + rng.normal(size=(600, 3))
        assert read_table(pd.DataFrame(effects).assign(x=cause)).structure is None


def test_detection_respects_the_switch_and_declared_types(series):
    assert read_table(series, detect=False).structure is None
    data = simulate_independent_groups(0, 25, shuffled=True).table
    assert read_table(data, types={"unit": "nominal"}).structure is None


@pytest.mark.parametrize("max_lag", [1, 4])
def test_the_longest_lag_is_selected(max_lag):
    problem = simulate_autoregression(1, mechanism="linear", max_lag=max_lag)
    assert max(lag for *_, lag in problem.lagged_edges) == max_lag
    assert read_table(problem.table).structure.max_lag == max_lag


def test_rows_without_a_time_are_dropped_and_reported(series):
    table = read_table(series.assign(day=DAYS.where(STEPS != 7)), time="DAY")
    assert 7 not in table.rows
    assert "1 of 240 rows are dropped, because they lack a value in 'day'." in table.notes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "dya"}, "time names 'dya'.*Did you mean 'day'"),
        ({"time": "pair"}, "'pair' has the value 0 more than once.*--group"),
        ({"time": "label"}, "'label' holds neither numbers nor dates"),
        ({"time": "day", "group": "day"}, "both name 'day'"),
        ({"group": "day"}, "Every column is constant within 'day'"),
        ({"group": ["pair", "label"]}, "group must be the name of one column"),
        ({"group": "pair", "max_lag": 2}, "only 0 follow 2 earlier steps.*Lower max_lag"),
        ({"max_lag": 10**9}, "the limit is 2,000"),
        ({"max_lag": 0}, "max_lag must be an integer, 1 or more"),
        ({"detect": "no"}, "detect_dependence must be True or False"),
    ],
)
def test_invalid_options_name_the_cause(series, options, message):
    data = series.assign(day=DAYS, pair=STEPS // 2, label=list("xxyy") * 60)
    with pytest.raises(InputError, match=message):
        read_table(data, **options)
