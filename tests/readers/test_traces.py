"""Link traces."""

import pytest

from sim.errors import InputError
from sim.readers.traces import read_trace

HEADER = "time,sender,receiver,delivery\n"
K7 = """{"interframe_duration": 100}
datetime,src,dst,channel,mean_rssi,pdr,tx_count
2018-01-11T16:00:00.0,a,b,11,-70,1.0,100
2018-01-11T16:00:08.0,a,c,11,-90,0.5,100
2018-01-11T16:01:00.0,a,b,12,-70,0.5,100
2018-01-11T16:02:00.0,a,c,11,-70,0.25,100
"""


def rows(trace):
    columns = zip(trace.sender, trace.receiver, trace.time, trace.delivery, strict=True)
    return [(trace.labels[sender] + trace.labels[receiver], time, p) for sender, receiver, time, p in columns]


@pytest.mark.parametrize(
    "content",
    [
        HEADER + "130,a,b,0\n100.5,b,a,0.5\n100,a,b,1\n100,a,b,1\n",
        HEADER.replace("time", "time (ms)") + "30000,a,b,0\n500,b,a,0.5\n0,a,b,1\n",
        "130 a b 0\n100.5 b a 0.5\n100 a b 1\n",
        "PDR;Src;Dst;Time (s)\n0;a;b;130\n0,5;b;a;100,5\n1;a;b;100\n",
        HEADER + "2024-03-01T13:00:30+01:00,a,b,0\n2024-03-01 12:00:00.5,b,a,0.5\n2024-03-01T12:00:00Z,a,b,1\n",
    ],
)
def test_a_plain_trace(content, write):
    assert rows(read_trace(write(content))) == [("ab", 0, 1), ("ab", 30, 0), ("ba", 0.5, 0.5)]


def test_k7_gets_its_zeros_back(write):
    expected = [("ab", 0, 1), ("ab", 120, 0), ("ac", 0, 0.5), ("ac", 120, 0.25)]
    assert rows(read_trace(write(K7), channel=11)) == expected


def test_k7_averages_the_latest_burst_on_each_channel(write):
    expected = [("ab", 0, 1), ("ab", 60, 0.75), ("ab", 120, 0.25), ("ac", 0, 0.5), ("ac", 60, 0.25), ("ac", 120, 0.125)]
    assert rows(read_trace(write(K7))) == expected


def test_a_trace_as_a_graph(read, links):
    assert links(read(K7, "site.k7")) == {("a", "b"): 1, ("a", "c"): 1}
    graph = read(HEADER + "0,a,b,0.5\n1,a,b,0.25\n0,b,c,0\n")
    assert (graph.labels, links(graph)) == (["a", "b", "c"], {("a", "b"): 1})


@pytest.mark.parametrize(
    ("content", "channel", "message"),
    [
        (HEADER + "0,a,b,1\n1,a,b,87\n", None, "line 3, column 'delivery': 87 is not a probability"),
        (HEADER + "0,a,b,1\n0,a,b,0\n", None, "line 3: .* another delivery at the same time"),
        (HEADER + "01/02/2024,a,b,1\n", None, "line 2, column 'time': .* time_format: day-first"),
        (HEADER + "0,a,b,1\n0,b,a,1\nnan,a,b,1\n", None, "line 4, column 'time'"),
        (HEADER + "0,,b,1\n", None, "line 2, column 'sender': the value is missing"),
        ("time,sender,receiver\n0,a,b\n", None, "no column 'delivery'"),
        (HEADER + "0,a,b,1\n", 11, "only a K7 trace has channels"),
        (K7, 13, "no channel 13; it has 11, 12"),
        (K7.replace("}", ""), None, "line 1: .* JSON"),
    ],
)
def test_refusals(content, channel, message, write):
    with pytest.raises(InputError, match=message):
        read_trace(write(content), channel)


def k7_file(*lines):
    return K7.partition("2018")[0] + "".join(f"2018-01-11T16:{line}\n" for line in lines)


@pytest.mark.parametrize("content", [K7.replace(",100\n", "\n"), K7.replace(",100\n", "\n").replace(",tx_count", "")])
def test_k7_needs_no_count_of_packets(content, write):
    assert rows(read_trace(write(content))) == rows(read_trace(write(K7)))


@pytest.mark.parametrize("channel", [None, 11])
def test_a_k7_row_with_no_channel_counts_for_any(channel, write):
    content = k7_file("00:00,a,b,,-70,1.0,100", "01:00,a,b,,-70,0.5,100")
    assert rows(read_trace(write(content), channel)) == [("ab", 0, 1), ("ab", 60, 0.5)]


@pytest.mark.parametrize("gap", [1, 5, 60])
def test_k7_links_that_are_logged_at_their_own_times_keep_their_values(gap, write):
    times = [f"{k * gap // 60:02}:{k * gap % 60:02}" for k in range(24)]
    path = write(k7_file(*(f"{time},a,{'bcde'[k % 4]},11,-70,1.0,100" for k, time in enumerate(times))))
    assert read_trace(path).delivery.tolist() == [1] * 24


def test_the_key_says_whether_k7_has_bursts(write):
    expected = [("ab", 0, 1), ("ab", 60, 0.75), ("ac", 8, 0.5), ("ac", 120, 0.25)]
    assert rows(read_trace(write(K7), bursts=False)) == expected


def test_k7_rows_with_an_empty_end_serve_the_links_that_have_none(write, read):
    lines = [
        "00:00,a,b,11,-70,1.0,100",
        "00:00,a,,11,-70,0.5,100",
        "00:00,,a,11,-70,0.25,100",
        "00:09,,,11,-70,0.75,100",
    ]
    path = write(k7_file(*lines), "site.k7")
    assert rows(read_trace(path)) == [("ab", 0, 1)]
    found = {link: delivery for link, _, delivery in rows(read_trace(path, graph=read("a,b\nb,c\nc,a\n")))}
    assert found == {"ab": 1, "ac": 0.5, "ba": 0.25, "ca": 0.25, "bc": 0.75, "cb": 0.75}
