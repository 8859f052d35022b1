"""MATPOWER files and the per-bus table."""

from dataclasses import asdict

import numpy as np
import pytest

import sim
from sim.errors import InputError
from sim.readers.power.cases import read_case
from sim.worlds.grid.flow import dispatch, steady_angles
from tests.support import SHARED, job_of, needs_shared
from tests.worlds.grids import grid_scenario

POWER = SHARED / "data" / "power"
CASE = """function mpc = tiny
mpc.version = '2';
mpc.baseMVA = 100;
mpc.bus = [
    10  3  0   0  0  0  1  1  0  20;
    20  1  90  0  2  0  1  1  0  20;
    35  2  30  0  0  0  1  1  0  20;
    40  4  50  0  0  0  1  1  0  20;
];
mpc.gen = [
    10  40  0  0  0  1  100  1  100;
    10  20  0  0  0  1  50   1  Inf;
    35  60  0  0  0  1  100  1  150;
    35  99  0  0  0  1  100  0  150;
];
mpc.branch = [
    10  20  0  0.1  0  0  0  0  0  0  1;
    20  10  0  0.2  0  0  0  0  0  0  1;
    20  35  0  0.1  0  0  0  0  2  3  1;
    10  35  0  0.1  0  0  0  0  0  0  0;
    35  40  0  0.1  0  0  0  0  0  0  1;
];
mpc.bus_name = {'50% [north'; 'it''s; here'};
"""
FEEDER = """[PQ, PV, REF, NONE, BUS_I, BUS_TYPE, PD, QD, GS, BS, BUS_AREA, VM, ...
    VA, BASE_KV] = idx_bus;
Vbase = mpc.bus(1, BASE_KV) * 1e3;
Sbase = mpc.baseMVA * 1e6;
mpc.branch(:, [BR_R BR_X]) = mpc.branch(:, [BR_R BR_X]) / (Vbase^2 / Sbase);
mpc.bus(:, [PD, QD]) = mpc.bus(:, [PD, QD]) / 1e3;
"""


@pytest.fixture
def write(tmp_path):
    def written(text, name="tiny.m"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return written


def test_a_case_keeps_what_is_in_service(write):
    case = read_case(write(CASE))
    assert (case.labels, case.ends.tolist()) == (["10", "20", "35"], [[0, 1], [1, 0], [1, 2]])
    np.testing.assert_allclose([case.load, case.generation, case.rating], [[0, 92, 30], [60, 0, 60], [150, 0, 150]])
    np.testing.assert_allclose([case.susceptance, np.degrees(case.shift)], [[1000, 500, 500], [0, 0, 3]])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CASE.replace("\n", "\r\n"),
        CASE.replace("mpc.version = '2';", "").replace("mpc.bus_name", "%").replace("mpc.", ""),
        CASE.replace(";\n    ", "; ").replace("[\n", "["),
        CASE.replace(";\n", "\n"),
        CASE.replace("0  0", "0, 0"),
        CASE.replace("0.2  0", "2e-1 ... the rest follows\n 0"),
        CASE.replace("];", "% 1 2 3; ]\n];") + "%{\nmpc.baseMVA = 1;\n%}\nmpc.gencost(:, 5) = 0;\nend\n",
        CASE.replace("= 100;", "= 300 / 3;").replace("0.2", "1/5").replace("90", "-45*-sqrt(4)"),
        CASE + "option = 0;\n",
    ],
    ids=["windows", "version 1", "one line", "no semicolons", "commas", "continued", "comments", "fractions", "flag"],
)
def test_other_spellings_give_the_same_case(write, text):
    np.testing.assert_equal(asdict(read_case(write(text))), asdict(read_case(write(CASE))))


def test_each_island_is_balanced_on_its_own(write):
    path = write(CASE.replace("2  3  1", "2  3  0").replace("40  4", "40  1"))
    case = read_case(path)
    assert (case.island.tolist(), case.references.tolist()) == ([0, 0, 1, 1], [0, 2])
    for balance in ("shared", "reference"):
        np.testing.assert_allclose(dispatch(case, balance), [92, -92, 50, -50])
    angles = steady_angles(case, dispatch(case, "shared"))
    np.testing.assert_allclose(angles, [0, -np.arcsin(92 / 1500), 0, -np.arcsin(50 / 1000)])
    result = sim.run(grid_scenario("expert", case=path, steps=20, load_steps={"within": 0.2}))
    assert 0 < result.metrics["frequency_rms"] < 0.1
    assert result.summary["files_read"] == ["tiny.m: 4 buses, 3 lines; load: 172 MW; islands: 2; reference: bus 10, 35"]


def test_an_island_with_no_generator_and_no_load_is_left_out(write):
    case = read_case(write(CASE.replace("40  4  50", "40  1  0").replace("35  40", "40  40")))
    assert case.labels == ["10", "20", "35"]


def test_a_slack_whose_generators_are_off_is_not_the_reference(write):
    case = read_case(write(CASE.replace("100  1  100", "100  0  100").replace("50   1", "50   0")))
    assert [case.labels[bus] for bus in case.references] == ["35"]
    np.testing.assert_allclose(dispatch(case, "reference"), [0, -92, 92])


def test_a_tie_of_almost_no_reactance_holds_its_buses_together(write):
    case = read_case(write(CASE.replace("0.2", "1e-10")))
    angles = steady_angles(case, dispatch(case, "shared"))
    assert abs(angles[0] - angles[1]) < 1e-6


def test_a_feeder_in_ohms_and_kilowatts_is_converted(write):
    case = read_case(write(CASE + FEEDER))
    np.testing.assert_allclose(case.load, [0, 2.09, 0.03])
    np.testing.assert_allclose(case.susceptance, 20**2 / np.array([0.1, 0.2, 0.2]))  # kV² / Ω = MW


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CASE + "mpc.bus(:, 3) = 2 * mpc.bus(:, 3);", "line 24: .* is MATLAB code"),
        (CASE + "mpc = scale_load(2, mpc);", "line 24: .* is MATLAB code"),
        (CASE + FEEDER.replace("1e6", "1e5"), "line 27: .* is MATLAB code"),
        (CASE.replace("= 100;", "= 50 + 50;"), r"line 3: baseMVA: '\+' is not a number"),
        (CASE.replace("= 100;", "= 0;"), "line 3: baseMVA must be one positive number"),
        (CASE.replace("0.2", "1/x"), "line 18: branch: '1/x' is not a number"),
        (CASE.replace("0.2", "1/0"), "line 18: branch: x is nan"),
        (CASE + "k = 0.9;\nmpc.bus(:, 3) = mpc.bus(:, 3) * k;", "line 25: .* is MATLAB code"),
        (CASE.replace("0.2", "NaN"), "line 18: branch: x is nan"),
        (CASE.replace("0.2", "0"), "line 18: the line from 20 to 10 has no reactance"),
        (CASE.replace("0.2", "-0.1"), "reactances cancel"),
        (CASE.replace("0.2  0", "0.2"), "line 18: branch: 10 numbers, and line 17 has 11"),
        (CASE.replace("20  10", "21  10"), "line 18: there is no bus 21"),
        (CASE.replace("40  4", "35  4"), "line 8: bus 35 is listed twice"),
        (CASE.replace("40  4", "40  1").replace("35  40", "40  40"), "line 8: no line in service joins bus 40"),
        (CASE.replace("90", "9000"), "no steady state: the line from 20 to 35"),
        (CASE.replace("mpc.gen", "mpc.generators"), "it does not set mpc.gen"),
        (CASE[:150], "line 4: a bracket is never closed"),
    ],
    ids=range(18),
)
def test_a_bad_case_is_refused_with_its_cause(write, text, message):
    with pytest.raises(InputError, match=f"tiny.m.*{message}"):
        sim.check(grid_scenario(case=write(text)))


@needs_shared
@pytest.mark.parametrize("path", sorted(POWER.glob("*.m")), ids=lambda path: path.stem)
def test_every_real_case_runs(path):
    metrics = sim.run(grid_scenario("gnn", case=path, steps=40, load_steps={"within": 0.5})).metrics
    assert metrics["lost_synchrony"] == 0 and 0 < metrics["frequency_rms"] < 0.05


@needs_shared
def test_the_real_feeder_has_its_published_load():
    case = read_case(POWER / "case33bw.m")
    assert (case.load.sum(), len(case.ends)) == (pytest.approx(3.715), 32)
    assert case.susceptance[0] == pytest.approx(12.66**2 / 0.047)


@pytest.mark.parametrize(
    "text",
    [
        "bus,inertia,damping,limit,controllable\n35,4.5,,,no\n20,,7,,yes\n10,,,12,\n",
        "My buses\n\nName;Bus;Inertia (s);Damping [MW/Hz];Limit (MW);Controllable\n"
        "a;35,0;4,5;NA;;FALSE\nb;20;;7;;1\nc;10;;;12;\n;;;;;\n",
    ],
)
def test_the_table_overrides_only_what_it_fills_in(write, text):
    buses = job_of(grid_scenario(case=write(CASE), buses=write(text, "buses.csv"), frequency=50)).world.buses
    np.testing.assert_allclose(buses.inertia, [2 * 5 * 150 / 50, 0, 2 * 4.5 * 100 / 50])
    np.testing.assert_allclose(buses.damping, [10 * 150 / 50, 7, (10 * 150 + 1.5 * 30) / 50])
    np.testing.assert_allclose(buses.limit, [12, 0.2 * 92, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("10,5\n20,3\n", "no column is called bus"),
        ("bus,intertia\n10,5\n", "did you mean 'inertia'"),
        ("bus,limit (kW)\n10,5\n", "must be in MW"),
        ("bus,limit\n10,5\n11,5\n", "line 3, column 'bus': the case has no bus '11'"),
        ("bus,limit\n10,5\n10.0,6\n", "already has a row, on line 2"),
        ("bus,damping\n10,-5\n", "line 2, column 'damping': -5 is not between"),
        ("bus,limit\n10,Inf\n", "must be finite"),
        ("bus,controllable\n10,maybe\n", "'maybe' is neither yes nor no"),
        ("bus,inertia\n10,0\n35,0\n", "no bus is left with any inertia"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(write, text, message):
    with pytest.raises(InputError, match=f"buses.csv.*{message}"):
        sim.check(grid_scenario(case=write(CASE), buses=write(text, "buses.csv")))
