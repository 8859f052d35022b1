"""The times, the shapes and the markers of a series."""

import numpy as np
import pytest

from sim.errors import InputError
from sim.readers.series import read_series

VALUES = [[1, 2], [3, 4], [5, 6]]


@pytest.fixture
def timed(write):
    """Reads VALUES at the `times`, which bars part."""

    def timed(times, header="time", **keys):
        rows = [f"{time};{a};{b}\n" for time, (a, b) in zip(times.split("|"), VALUES, strict=True)]
        return read_series(write(f"{header};a;b\n{''.join(rows)}"), ["a", "b"], **keys)

    return timed


@pytest.mark.parametrize(
    ("times", "keys"),
    [
        ("3/12/2024 23:00|3/13/2024|3/13/2024 1:00", {}),
        ("3/12/24 11:00 PM|3/13/24 12:00 AM|3/13/24 1:00 AM", {}),
        ("12.03.2024 23:00|13.03.2024 00:00|13.03.2024 01:00", {}),
        ("2024/3/12 23:00|2024/3/13 0:00|2024/3/13 1:00", {}),
        ("12-Mar-24 23:00|13-Mar-24 00:00|13-Mar-24 01:00", {}),
        ("2024-03-12 11:00 PM|2024-03-13 12:00 AM|2024-03-13 01:00 AM", {}),
        ("20240312230000|20240313000000|20240313010000", {}),
        ("2024031223|2024031300|2024031301", {}),
        ("45363.958333|45364|45364.041667", {"time_format": "spreadsheet"}),
        ("23h 12 03 24|00h 13 03 24|01h 13 03 24", {"time_format": "%Hh %d %m %y"}),
        ("2024-03-12;23:00|2024-03-13;00:00|2024-03-13;01:00", {"header": "Date;Time"}),
        ("12/03/2024;23|13/03/2024;0|13/03/2024;1", {"header": "date;hour"}),
        ("2024;3;12;23|2024;3;13;0|2024;3;13;1", {"header": "year;month;day;hour"}),
        ("1;2024-03-12T23:00|2;2024-03-13T00:00|3;2024-03-13T01:00", {"header": "id;valid"}),
    ],
)
def test_dates_as_people_write_them(times, keys, timed):
    series = timed(times, **keys)
    assert (series.values.tolist(), series.dt) == (VALUES, 3600)
    assert series.times(np.array([2])).tolist() == ["2024-03-13T01:00:00"]


@pytest.mark.parametrize(
    ("times", "keys", "dt"),
    [
        ("0|5|10", {"header": "time (min)"}, 300),
        ("0|5|10", {"header": "hour"}, 18_000),
        ("45364|45365|45366", {"time_format": "seconds"}, 1),
        ("45364|45365|45366", {"header": "t [s]"}, 1),
        ("1700000000000|1700000000500|1700000001000", {"time_format": "milliseconds"}, 0.5),
    ],
)
def test_numbers_count_in_their_stated_unit(times, keys, dt, timed):
    series = timed(times, **keys)
    assert (series.dt, series.times(np.arange(3)).tolist()) == (dt, times.split("|"))


def test_the_key_settles_day_and_month(timed):
    series = timed("01/02/2024|02/02/2024|03/02/2024", time_format="day-first")
    assert (series.dt, series.times(np.array([0])).tolist()) == (86_400, ["2024-02-01T00:00:00"])


@pytest.mark.parametrize(
    ("times", "keys", "message"),
    [
        ("01/02/2024|02/02/2024|03/02/2024", {}, "line 2, .*time_format: day-first or time_format: month-first"),
        ("24/03/13|24/03/14|24/03/15", {}, "may start or end with its year"),
        ("13/03/2024|03/14/2024|15/03/2024", {}, "line 3, .*'03/14/2024' cannot be read .* day-first"),
        ("45364|45364.25|45364.5", {}, "time_format: spreadsheet or time_format: seconds"),
        ("1700000000000|1700000001000|1700000002000", {}, "time_format: milliseconds"),
        ("2024-03-01|2024-03-02|Total", {}, "line 4, .*'Total' cannot be read"),
        ("2024-03-01|now|2024-03-03", {}, "line 3, .*'now' cannot be read"),
        ("23:00|00:00|01:00", {}, "line 2, .*cannot be read"),
        ("2024-03-01 01:00 CST|2024-03-01 02:00 CST|2024-03-01 03:00 CST", {}, "line 2, .*cannot be read"),
        ("0|1|2", {"time_format": "hour"}, "did you mean 'hours'"),
        ("0|1|2", {"time_format": "%Q"}, "cannot be used"),
    ],
)
def test_doubtful_times_are_asked_about(times, keys, message, timed):
    with pytest.raises(InputError, match=message):
        timed(times, **keys)


@pytest.mark.parametrize("content", ["a,b\n1,2\n3,4\n5,6\n", "b,a\n2,1\n4,3\n6,5\n", ",a,b\n0,1,2\n1,3,4\n2,5,6\n"])
def test_without_times_each_row_is_a_step(content, write):
    series = read_series(write(content), ["a", "b"])
    assert (series.values.tolist(), series.dt) == (VALUES, 1)


@pytest.mark.parametrize("separator", ",;\t")
def test_without_times_a_row_of_empty_cells_keeps_its_step(separator, write):
    content = "a,b\n1,2\n,\n\n3,4\n,\n5,6\n,\n".replace(",", separator)
    series = read_series(write(content), ["a", "b"])
    gap = [np.nan, np.nan]
    np.testing.assert_array_equal(series.values, [VALUES[0], gap, VALUES[1], gap, VALUES[2]])
    assert series.dt == 1


def test_without_times_a_row_that_may_give_units_is_asked_about(write):
    with pytest.raises(InputError, match=r"line 2, .*may give units"):
        read_series(write("a,b\n-,-\n1,2\n3,4\n"), ["a", "b"])
    assert len(read_series(write("a,b\nNA,NA\n1,2\n-,-\n3,4\n"), ["a", "b"]).values) == 4


@pytest.mark.parametrize(
    ("times", "keys", "days"),
    [
        ("2024-01|2024-02|2024-03", {}, "2024-01-01 2024-02-01 2024-03-01"),
        ("202401|202402|202403", {}, "2024-01-01 2024-02-01 2024-03-01"),
        ("2024;1|2024;2|2024;3", {"header": "year;month"}, "2024-01-01 2024-02-01 2024-03-01"),
        ("Jan 2024|Feb 2024|Mar 2024", {"time_format": "%b %Y"}, "2024-01-01 2024-02-01 2024-03-01"),
        ("2023-01-31|2023-02-28|2023-04-30", {}, "2023-01-31 2023-02-28 2023-03-31 2023-04-30"),
        ("2023-01-16|2023-02-15|2023-03-16", {}, "2023-01-16 2023-02-15 2023-03-16"),
        ("2023-01-01|2023-04-01|2023-10-01", {}, "2023-01-01 2023-04-01 2023-07-01 2023-10-01"),
        ("2023-01-01|2024-01-01|2025-01-01", {}, "2023-01-01 2024-01-01 2025-01-01"),
        ("1700-01-01|1850-01-01|2000-01-01", {}, "1700-01-01 1850-01-01 2000-01-01"),
        ("2023-01-01|2023-01-31|2023-04-01", {}, "2023-01-01 2023-01-31 2023-03-02 2023-04-01"),  # every 30 days
    ],
)
def test_a_step_may_be_calendar_months(times, keys, days, timed):
    series = timed(times, **keys)
    assert series.values[np.isfinite(series.values[:, 0])].tolist() == VALUES
    assert series.times(np.arange(len(series.values))).tolist() == [f"{day}T00:00:00" for day in days.split()]


@pytest.mark.parametrize("stations", [["a", "b"], ["1", "2"]])
@pytest.mark.parametrize("header", ["id,station,date,temp", "id,site,valid,temp", "name,id,day,temp"])
def test_the_stations_of_a_long_table_are_found_beside_an_id(header, stations, write):
    rows = [f"{k + 1},{stations[k % 2]},2024-03-0{k // 2 + 1},{k + 1}\n" for k in range(6)]
    series = read_series(write(f"{header}\n{''.join(rows)}"), stations, "temp")
    assert (series.values.tolist(), series.dt) == (VALUES, 86_400)


def marked(write, marker, **keys):
    rows = [f"{time},{280 + time},{marker if time == 3 else 285}\n" for time in range(12)]
    return read_series(write("time,a,b\n" + "".join(rows)), ["a", "b"], **keys).values[3, 1]


@pytest.mark.parametrize("marker", [-9999, -99, 999.9, 32767, 0])
def test_a_number_that_may_mark_a_gap_is_asked_about(marker, write):
    for keys in ({}, {"no_data": -5}):
        with pytest.raises(InputError, match=rf"line 5, column 'b': .*no_data: \[{marker}\]"):
            marked(write, marker, **keys)
    assert np.isnan(marked(write, marker, no_data=marker))
    assert marked(write, marker, no_data=[]) == marker


def test_an_extreme_reading_is_no_marker(write):
    assert marked(write, 4000) == 4000
