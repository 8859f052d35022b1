"""One edge list, saved in the ways that people save tables."""

import gzip

import pytest

from sim.errors import InputError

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


def test_a_long_row_far_down_the_file_is_refused(read):
    with pytest.raises(InputError, match="line 301: 3 cells"):
        read("".join(f"{k},{k + 1}\n" for k in range(300)) + "0,300,9\n")


def test_a_quoted_line_break_is_part_of_a_label_and_counts_as_a_line(read):
    content = 'from,to,weight\n"a\nb",c,1\nc,d,2\n'
    assert read(content).labels == ["a\nb", "c", "d"]
    with pytest.raises(InputError, match="line 5, column 'weight'"):
        read(content + "d,e,heavy\n")


def test_short_rows_are_not_filled_up_to_a_huge_header(read):
    header = "from,to" + "".join(f",c{k}" for k in range(5000))
    with pytest.raises(InputError, match="line 1: 5,002 cells, far more than most rows"):
        read(header + "\n" + "a,b\n" * 5000)
