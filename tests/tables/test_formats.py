import csv
import datetime
import io
import json

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from click.testing import CliRunner
from hypothesis import assume, given
from hypothesis import strategies as st

from redraft.cli import cli as commands

CLEAN = 'sku,text\n007,"Café, open"\nA2,"two\nlines; here"\n'
ROWS = [{"sku": "007", "text": "Café, open"}, {"sku": "A2", "text": "two\nlines; here"}]
OPTIONS = ["--draft-column", "text", "--require", "min-chars=1", "--rounds", "0", "--no-store"]


def batch(source, target="out.jsonl", *extra):
    done = CliRunner().invoke(
        commands, ["batch", str(source), "-o", target, *OPTIONS, *extra], catch_exceptions=False
    )
    return done.exit_code, done.stderr


def read(name):
    """With other libraries than redraft's own readers."""
    if name.endswith(".parquet"):
        return pyarrow.parquet.read_table(name).to_pylist()
    if name.endswith(".xlsx"):
        header, *rows = openpyxl.load_workbook(name).active.values
        return [dict(zip(header, row, strict=True)) for row in rows]
    with open(name, encoding="utf-8", newline="") as file:  # noqa: PTH123
        if name.endswith("sv"):
            return list(csv.DictReader(file, delimiter="\t" if name.endswith("tsv") else ","))
        return json.load(file) if name.endswith(".json") else [json.loads(line) for line in file]


def write_rows(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "json", "xlsx", "parquet"])
def test_each_format_is_written_and_read_back(tmp_path, suffix):
    (tmp_path / "in.csv").write_text(CLEAN, encoding="utf-8")
    assert batch("in.csv", f"mid.{suffix}")[0] == batch(f"mid.{suffix}", f"end.{suffix}")[0] == 0
    added = [
        f"redraft_{name}"
        for name in ["text", "status", "score", "changed", "findings", "tokens", "id", "error"]
    ]
    assert list(read(f"mid.{suffix}")[0]) == ["sku", "text", *added]
    for row, original in zip(read(f"end.{suffix}"), ROWS, strict=True):
        assert original.items() <= row.items()
        assert row["redraft_text"] == row["previous_redraft_text"] == original["text"]


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("windows-1252"),
        b'sku;text\r\n007;Caf\xc3\xa9, open\r\nA2;"two\nlines; here"\r\n',
        b'sku\ttext\r007\tCaf\xc3\xa9, open\rA2\t"two\nlines; here"',
        f"Stock list\nMade on 1 May, by hand\n\n{CLEAN}".encode(),
        f"Stock list,\n,\n{CLEAN},\n\n , \n".encode(),
        CLEAN.replace("sku,text", " sku , TEXT ,,").encode(),
        CLEAN.replace("sku,", "sku, ").replace(',"', ', "').encode(),
    ],
    ids=[
        "bom",
        "utf-16",
        "1252",
        "semicolons",
        "tabs-cr",
        "title",
        "blank-rows",
        "header",
        "spaced",
    ],
)
def test_files_as_people_save_them_give_the_same_result(tmp_path, data):
    (tmp_path / "in.csv").write_bytes(data)
    code, said = batch("in.csv")
    rows = read("out.jsonl")
    assert (code, [(row["sku"], row["redraft_text"]) for row in rows]) == (
        0,
        [tuple(r.values()) for r in ROWS],
    )
    assert len(rows[0]) == 10 and ("windows-1252" in said) == (b"\xe9," in data)


@pytest.mark.parametrize("saved_as", ["cp1250", "utf-8", "utf-16"])
def test_another_code_page_can_be_named_and_garbles_no_unicode(tmp_path, saved_as):
    (tmp_path / "in.csv").write_bytes("text\nŁódź".encode(saved_as))
    batch("in.csv", "out.jsonl", "--encoding", "cp1250")
    assert read("out.jsonl")[0]["text"] == "Łódź"


def test_a_workbook_keeps_whole_numbers_and_dates_and_its_sheet_is_found(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for row in (["Stock"], [], ["n", "Text", "day"], [7, "has 7", datetime.date(2026, 5, 1)]):
        (book["data"] if "data" in book else book.create_sheet("data")).append(row)
    book.save("in.xlsx")
    code, said = batch("in.xlsx", "out.xlsx", "--require", "ends-with={{ n }}")
    assert code == 0 and 'sheet "data"' in said
    assert (read("out.xlsx")[0]["n"], read("out.xlsx")[0]["day"]) == (
        7,
        datetime.datetime(2026, 5, 1),
    )


def test_parquet_keeps_its_column_types():
    table = pyarrow.table({"text": ["a"], "tags": [[1, 2]], "small": pyarrow.array([1], "int8")})
    pyarrow.parquet.write_table(table, "in.parquet")
    batch("in.parquet", "out.parquet")
    assert pyarrow.parquet.read_table("out.parquet").select([0, 1, 2]) == table


@pytest.mark.parametrize(
    ("name", "data", "said"),
    [
        ("in.csv", b"id,body\n1,a\n", 'in.csv has no column "text" (it has: id, body)'),
        ("in.csv", b"id;body\n1;a, b, c\n", "(it has: id, body)"),
        ("in.csv", b"id,text\n1,a\n\n2,b,c\n", "line 4 has 3 cells"),
        ("in.csv", b'id,text\n1,a\n2,"open\n3,c\n', "line 3 is malformed"),
        ("in.csv", b"text,text\na,b\n", 'more than one column "text"'),
        ("in.csv", b"", "is empty"),
        ("in.csv", b"PK\x03\x04\0\0", "is not text"),
        ("in.jsonl", b'{"text": "a"}\n\n{"text": \n', "line 3, column"),
        ("in.jsonl", b'{"text": "a"}\n[1]\n', "line 2 must be an object"),
        ("in.jsonl", b"[" * 200_000, "100 levels"),
        ("in.json", b'{"text": "a"}\n{"text": "b"}', "name the file .jsonl"),
        ("in.xlsx", b"text\na\n", "not a readable workbook"),
        ("in.parquet", b"text\na\n", "not a readable Parquet file"),
        ("in.docx", b"", "no table that redraft reads"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_named_before_any_call(tmp_path, name, data, said):
    (tmp_path / name).write_bytes(data)
    code, error = batch(name)
    assert code == 2 and said in error
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_the_input_is_never_overwritten(tmp_path):
    (tmp_path / "in.csv").write_text(CLEAN)
    (tmp_path / "link.csv").symlink_to("in.csv")
    assert batch("in.csv", "link.csv")[0] == batch("in.csv", "none/out.csv")[0] == 2
    assert (tmp_path / "in.csv").read_text() == CLEAN


def test_text_that_looks_like_a_formula_stays_text(tmp_path):
    texts = ["=1+1", "+cmd", "- item", "@sum", " =x", "-1.5", "<r>x</r>"]
    source = write_rows(tmp_path / "in.jsonl", [{"text": text} for text in texts])
    assert "leading '" in batch(source, "out.csv")[1]
    assert [row["redraft_text"] for row in read("out.csv")] == [
        *(f"'{t}" for t in texts[:5]),
        *texts[5:],
    ]
    batch(source, "raw.csv", "--raw")
    batch(source, "out.xlsx")
    for name in ("raw.csv", "out.xlsx"):
        assert [row["redraft_text"] for row in read(name)] == texts
    assert "f" not in {
        cell.data_type for row in openpyxl.load_workbook("out.xlsx").active for cell in row
    }


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_a_long_number_loses_no_digit(tmp_path, suffix):
    batch(write_rows(tmp_path / "in.jsonl", [{"text": "a", "id": 10**20 + 1}]), f"out.{suffix}")
    assert read(f"out.{suffix}")[0]["id"] == str(10**20 + 1)


def test_text_too_long_for_a_cell_is_reported(tmp_path):
    _, said = batch(write_rows(tmp_path / "in.jsonl", [{"text": "a" * 40_000}]), "out.xlsx")
    assert "32,767" in said and read("out.xlsx")[0]["redraft_text"].endswith("[cut]")


cells = st.text(st.sampled_from("a é,;\t\"\n\r\u2028'0"), max_size=6)


@given(
    st.lists(st.tuples(cells, cells), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_any_cells_survive_any_delimiter(tmp_path, pairs, delimiter, encoding):
    rows = [{"note": note, "text": f"x{text}"} for note, text in pairs]
    writer = csv.DictWriter(text := io.StringIO(), ["note", "text"], delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    (tmp_path / "in.csv").write_bytes(text.getvalue().encode(encoding))
    # Only with a tab in a cell can the lines of one row each look like a row, which is refused.
    assume(delimiter != "\t" or not any("\t" in note + text for note, text in pairs))
    assert batch("in.csv")[0] == 0
    assert [{"note": row["note"], "text": row["redraft_text"]} for row in read("out.jsonl")] == rows


def test_an_amount_with_spaces_between_its_thousands_keeps_its_size():
    book = openpyxl.Workbook()
    book.active.append(["text"])
    book.active.append([1234.56])
    book.active["A2"].number_format = r"#\ ##0.00"
    book.save("in.xlsx")
    batch("in.xlsx")
    assert read("out.jsonl")[0]["redraft_text"] == "1234.56"


def test_a_repeated_column_never_takes_the_name_of_another(tmp_path):
    (tmp_path / "in.csv").write_text("text,a (4),a,a\nw,x,y,z\n")
    batch(tmp_path / "in.csv")
    assert list(read("out.jsonl")[0].values())[:4] == ["w", "x", "y", "z"]
