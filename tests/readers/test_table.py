"""One edge list, saved in the ways that people save tables."""

import gzip

import numpy as np
import pytest

from sim.errors import InputError
from sim.readers.tables import body, cells

CLEAN = "source,target,weight\nNA,007,0.5\n007,7,1250.25\n7,São Paulo,-2\n"
LINKS = {("NA", "007"): 0.5, ("007", "7"): 1250.25, ("7", "São Paulo"): -2}
QUOTED = CLEAN.replace("São Paulo", '"São Paulo"')
SAVED = {
    "clean": CLEAN,
    "no header": CLEAN.partition("\n")[2],
    "no last line ending": CLEAN.strip(),
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "cr crlf": CLEAN.replace("\n", "\r\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": QUOTED.replace(",", "  "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas, tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "decimal commas, spaces": QUOTED.replace(",", " ").replace(".", ","),
    "decimal commas, quoted": CLEAN.replace("0.5", '"0,5"').replace("1250.25", '"1250,25"'),
    "spaces after commas": QUOTED.replace(",", ", "),
    "spaces around cells": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "title": "Links of the network\n\n" + CLEAN,
    "title with commas": "Links, 2024\nExported by,me,today\n" + CLEAN,
    "padded title": "Links,,\n,,\n" + CLEAN,
    "title, spaces": "My small network\n" + QUOTED.replace(",", " "),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "comments": "# one\n% two\n" + CLEAN.replace("0.5\n", "0.5\n# three, four\n"),
    "remarks": QUOTED.replace(",", " ").replace("0.5", "0.5 # measured"),
    "capitals": CLEAN.replace("source,target,weight", "Source,TARGET,Weight"),
    "trailing columns": CLEAN.replace("\n", ",,\n"),
    "one trailing comma": CLEAN.replace("0.5", "0.5,"),
    "unicode minus": CLEAN.replace("-", "−"),
    "columns in another order": "weight,target,source\n0.5,007,NA\n1250.25,7,007\n-2,São Paulo,7\n",
    "row numbers": ",a,b,weight\n0,NA,007,0.5\n1,007,7,1250.25\n2,7,São Paulo,-2\n",
    "R": '"a" "b" "weight"\n"1" "NA" "007" 0.5\n"2" "007" "7" 1250.25\n"3" "7" "São Paulo" -2\n',
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(way, read, links):
    graph = read(SAVED[way], directed=True)
    assert graph.labels == ["NA", "007", "7", "São Paulo"]
    assert links(graph) == LINKS


def test_gzip(read, links):
    assert links(read(gzip.compress(CLEAN.encode()), "edges.csv.gz", directed=True)) == LINKS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("# nothing\n,,\n", "no rows"),
        ("source,target\n", "line 1: there are no rows"),
        (CLEAN.encode("latin-1"), "line 4: this is not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("a,b\n".encode("utf-16-le"), "not UTF-8"),
        ("Title\n\n" + CLEAN + "\n# c\nx,y,NaN\n", "line 9, column 'weight': 'NaN' is not a finite number"),
        (CLEAN + "x,y,inf\n", "line 5, column 'weight'"),
        (CLEAN + "x,y,1e999\n", "line 5, column 'weight'"),
        (CLEAN + "x,y\n", "line 5, column 'weight': the value is missing"),
        (CLEAN + ",y,1\n", "line 5, column 'source': the value is missing"),
        (CLEAN + "x,y,1,5\n", "line 5: 4 cells, but line 1 has 3"),
        (CLEAN + '"x,y,1\nv,w,2\n', "line 5: a quote is never closed"),
        ("1,2\n2,3,0.5\n3,4,0.5\n4,5,1\n", "line 2: 3 cells"),
        ("a;b;1.250\nb;c;0,5\n", "line 2, column 3: .* one decimal mark"),
        ('a,b,"1,250"\nb,c,7\n', "line 1, column 3: .* decimals or thousands"),
        ("from,to\nx,#b\n#b,y\n", "line 2, column 'to': .* starts like the file's comment lines"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(content, message, read):
    with pytest.raises(InputError, match=rf"data\.csv.*{message}"):
        read(content)


def test_empty_cells_far_down_the_file(read):
    assert read("".join(f"{k},{k + 1}\n" for k in range(300)) + ",,,,\n0,300,,\n").links == 301


def test_a_damaged_archive_is_refused(read):
    with pytest.raises(InputError, match="cannot be read"):
        read(gzip.compress(CLEAN.encode())[:-12], "edges.csv.gz")


@pytest.mark.parametrize("length", [7, 8, 9, 40, 300])
def test_a_long_label_far_down_the_file_is_kept_whole(length, read, links, monkeypatch):
    monkeypatch.setattr(body, "PIECE_BYTES", 100)
    pairs = [(str(k), str(k + 1)) for k in range(300)] + [("x" * length + "a", "0"), ("x" * length + "b", "é" * length)]
    graph = read("".join(f"{a},{b}\n" for a, b in pairs), directed=True)
    assert graph.labels == list(dict.fromkeys(label for pair in pairs for label in pair))
    assert links(graph) == dict.fromkeys(pairs, 1)


@pytest.mark.parametrize("row", [148, 149, 150, 151, 152])
def test_a_long_row_is_found_where_threads_divide_the_file(row, read, monkeypatch):
    monkeypatch.setattr(body, "PIECE_BYTES", 1000)
    with pytest.raises(InputError, match=f"line {row + 1}: 3 cells"):
        read("".join(f"{k + 100},{k + 101}{',9' * (k == row)}\n" for k in range(300)))


def test_labels_with_one_digest_stay_apart(monkeypatch):
    monkeypatch.setattr(cells, "_MIX", np.uint64(0))
    codes, labels = cells.index_labels(np.array([b"a", b"long label", b"a"], "S16"))
    assert (codes.tolist(), labels) == ([0, 1, 0], ["a", "long label"])
