import gzip
import io
import zipfile
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlhouse.config.definition import Definition
from crawlhouse.config.seeds import Seed, parse_seeds, read_seeds
from crawlhouse.errors import UserError

A, B = "https://a.example.org/", "https://b.example.org/docs"


def parse(text, filename="seeds.csv", encoding="utf-8"):
    return parse_seeds(text.format(A=A, B=B).encode(encoding), filename)


def urls(table):
    return [seed.url for seed in table.seeds]


def workbook(**sheets):
    """The smallest xlsx file. Each sheet maps cell references to values."""
    relation = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        listed = "".join(f'<sheet name="{name}" sheetId="{n}" r:id="{name}"/>' for n, name in enumerate(sheets, 1))
        links = "".join(
            f'<Relationship Id="{name}" Type="{relation}/worksheet" Target="worksheets/{name}.xml"/>' for name in sheets
        )
        root = f'<Relationship Id="r" Type="{relation}/officeDocument" Target="xl/workbook.xml"/>'
        archive.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
        archive.writestr("xl/workbook.xml", f'<workbook xmlns:r="{relation}"><sheets>{listed}</sheets></workbook>')
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        for name, cells in sheets.items():
            body = "".join(
                f'<c r="{at}" t="inlineStr"><is><t>{value}</t></is></c>'
                if isinstance(value, str)
                else f'<c r="{at}"><v>{value}</v></c>'
                for at, value in cells.items()
            )
            archive.writestr(
                f"xl/worksheets/{name}.xml", f"<worksheet><sheetData><row>{body}</row></sheetData></worksheet>"
            )
    return file.getvalue()


LAYOUTS = {
    "clean": "url,tag\n{A},x\n{B},y\n",
    "semicolons": "URL;Tag\r\n {A} ;x\r\n;\r\n{B};y\r\n",
    "title": "Sites to watch\n\nName,Website\nOne,{A}\nTwo,{B}\n",
    "title-is-a-column-name": "Websites\nNom,Adresse\nUn,{A}\nDeux,{B}\n",
    "title-with-a-url": "Source,https://example.com/list\nname,url\nOne,{A}\nTwo,{B}\n",
    "list": "# ours\n{A}\n\n{B} # the manual\n{A}\n",
    "list-with-a-title": "Sites, as of May\n{A}\n{B}",
    "bullets": "- {A}\n- <{B}>\n",
    "one-line": "{A}, {B}",
    "no-header": "One,{A}\nTwo,{B}\n",
    "no-header-url-first": "{A},x\n{B},y\n",
    "bare-domains": "file,where,mail\nreport.pdf,A.example.org,me@a.org\nnotes.txt,b.example.org/docs,you@b.org\n",
    "two-url-columns": "referrer,url\nhttps://c.org,{A}\nhttps://d.org,{B}\n",
    "excel-hint": "sep=;\nurl;note\n{A};x,y,z\n{B};\n",
    "markdown": "| name | url |\n|---|---|\n| One | {A} |\n| Two | {B} |\n",
    "stray-quote": 'url,note\n{A},"a 5 inch disk\n{B},fine\n',
    "cell-of-two-lines": 'note,url\n"one\ntwo",{A}\nthree,{B}\n',
    "joined-files": "url,tag\n{A},x\nurl,tag\n{B},y\n",
    "row-numbers": "#,url\n#1,{A}\n#2,{B}\n",
    "fenced": "```csv\nurl,delay\n{A},１．５s\n{B},\n```\n",
    "stray-nul": "url,note\n{A},a\0b\n{B},\n",
    "json-trailing-comma": '{{"url": "{A}",}}\n{{"url": "{B}"}},\n',
    "old-mac": "url\r{A}\r{B}\r",
    "json-lines": '{{"Link": "{A}"}}\n\n{{"link": "{B}", "own": {{"x": 1}}}}\n',
    "json-array": '[\n "{A}",\n "{B}"\n]',
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_tables_as_people_save_them(layout):
    table = parse(LAYOUTS[layout])
    assert (urls(table), table.report()) == ([A, B], "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_encodings(encoding):
    assert parse("url\ttag\n{A}\taño\n", encoding=encoding).seeds == [Seed(A, ("año",))]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("named", [None, "windows-1250"])
def test_unicode_is_read_as_unicode_and_needs_no_note(encoding, named):
    table = parse_seeds(f"url,tags\n{A},Łódź;東京\n".encode(encoding), "seeds.csv", named)
    assert (table.seeds, table.report()) == ([Seed(A, ("Łódź", "東京"))], "")


@pytest.mark.parametrize(
    ("tag", "encoding"),
    [
        *((tag, "windows-1250") for tag in ("Łódź", "Wrocław", "Česko")),
        *((tag, "windows-1252") for tag in ("Español", "Tromsø", "così", "naïve", "Straße", "São Paulo", "10 €")),
        ("Москва", "windows-1251"),
        ("ニュース", "Shift_JIS"),
    ],
)
def test_a_legacy_encoding_is_guessed_and_reported(tag, encoding):
    table = parse("url,tags\n{A}," + tag + "\n", encoding=encoding)
    assert table.seeds == [Seed(A, (tag,))]
    assert f"guessed: {encoding}." in table.report()
    assert "`seeds_encoding`" in table.report()


@pytest.mark.parametrize(
    ("tag", "encoding"), [("東京", "cp932"), ("£5", "cp1252"), ("Plzeň", "cp1250"), ("Rīga", "cp1257")]
)
def test_a_definition_names_an_encoding_that_would_be_guessed_wrongly(tmp_path, tag, encoding):
    (path := tmp_path / "seeds.csv.gz").write_bytes(gzip.compress(f"url,tags\n{A},{tag}\n".encode(encoding)))
    table = read_seeds(Definition(name="a", seeds=str(path), seeds_encoding=encoding))
    assert (table.seeds, table.report()) == ([Seed(A, (tag,))], "")


def test_a_byte_order_mark_wins_even_in_a_damaged_file():
    data = f"url,tags,note\n{A},Łódź,".encode("utf-8-sig") + b"\xff"
    assert parse_seeds(data, "seeds.csv", "windows-1250").seeds == [Seed(A, ("Łódź",))]


@pytest.mark.parametrize("name", ["klingon", "", "a\0", "base64", "rot13", "idna", "unicode_escape", "undefined"])
def test_only_a_text_encoding_can_be_named(name):
    with pytest.raises(ValueError, match="name of a text encoding"):
        Definition(name="a", seeds="a.csv", seeds_encoding=name)


def test_every_setting_with_decimal_commas():
    table = parse(
        "Delay (s);URL;Tags;Priority;Stay on;Max-Depth;maxPages;Enabled\n1,5;{A};x, y;0,25;Site;2,0;10.000;no"
    )
    assert table.seeds == [Seed(A, ("x", "y"), 0.25, "site", 2, 10_000, 1.5, enabled=False)]


@pytest.mark.parametrize("filename", ["seeds.txt", "seeds.csv"])
@pytest.mark.parametrize("header", ["", "url\n"])
def test_a_list_keeps_the_commas_in_its_urls(filename, header):
    assert urls(parse(header + "{A}map/@51.5,-0.1\n{B}\n", filename)) == [A + "map/@51.5,-0.1", B]


def test_a_list_keeps_the_parameters_in_its_paths():
    assert urls(parse("{A}x;v=1\n{B};v=2")) == [A + "x;v=1", B + ";v=2"]


@pytest.mark.parametrize(("text", "lines"), [("htps//a.org\n{A}", [1]), ("one,{A}\ntwo,oops\nsite,soon", [2, 3])])
def test_a_bad_row_is_not_taken_for_a_header(text, lines):
    table = parse(text)
    assert (urls(table), [row.line for row in table.rejected]) == ([A], lines)


def test_repeats_merge():
    table = parse("url,tags,delay,max_depth,enabled\n{A},x,1,,\na.example.org,y,5,2,\n{A},z,9,9,no\n")
    assert table.seeds == [Seed(A, ("x", "y"), max_depth=2, delay=5)]


def test_bad_rows_are_reported_together_and_good_rows_kept():
    bad = ["me@example.org", "42", "3.14", "see the wiki", "ftp://a.org/", "report.pdf", "htp://a.org", "http://"]
    table = parse("\n".join(["url,delay", *bad, "{A},2m", "{B},soon", '{B},"1,500"', ",3", "{B},1,2"]))
    assert table.seeds == [Seed(A, delay=120)]
    assert [row.line for row in table.rejected] == [*range(2, 10), 11, 12, 13, 14]
    assert "line 2: 'me@example.org': is an e-mail address" in table.report()
    assert "delay 'soon' should be a duration" in table.report()
    assert table.report(limit=2).endswith("and 10 more")


@pytest.mark.parametrize(
    "row",
    [
        "https://me:hunter2@a.org/",
        "me:hunter2@a.org",
        "ftp://me:hunter2@a.org",
        "https://me:hunter2/x@a.org",
        "https://me:hunter2,x@a.org",
        "<me:hunter2@a.org>",
        ",me:hunter2@a.org",
    ],
)
def test_a_password_is_refused_and_never_shown(row):
    table = parse("url,note\n{A},\n" + row)
    assert (urls(table), len(table.rejected)) == ([A], 1)
    assert "hunter2" not in repr(table)


def test_a_misspelt_column_is_noted():
    assert "'max_dept' is ignored. Did you mean max_depth?" in parse("url,max_dept\n{A},1").report()


def test_a_broken_json_line_hides_no_other():
    table = parse('{{"url": "{A}", "tags": ["x"]}}\n{{"url": \n{{"url": "{B}", "enabled": false}}', "seeds.jsonl")
    assert table.seeds == [Seed(A, ("x",)), Seed(B, enabled=False)]
    assert [row.line for row in table.rejected] == [2]


def test_a_workbook_with_a_cover_sheet_and_a_title():
    sites = {"B2": "Our sites", "B4": "Page", "C4": "max_depth", "B5": A, "C5": 3, "B6": "soon"}
    table = parse_seeds(workbook(Cover={"A1": "Read me"}, Sites=sites, Old={"A1": B}), "seeds.xlsx")
    assert table.seeds == [Seed(A, max_depth=3)]
    assert [row.line for row in table.rejected] == [6]
    assert "'Old' also has URLs" in table.report()


def test_a_workbook_with_a_far_corner_is_refused():
    with pytest.raises(UserError, match="reaches XFD1048576"):
        parse_seeds(workbook(Sites={"A1": A, "XFD1048576": 1}), "seeds.xlsx")


def test_parquet():
    file = io.BytesIO()
    pq.write_table(pa.table({"page": [A, B], "tags": [["x", "y"], None], "max_pages": [5.0, float("nan")]}), file)
    assert parse_seeds(file.getvalue(), "seeds.parquet").seeds == [Seed(A, ("x", "y"), max_pages=5), Seed(B)]


def test_gzip():
    assert urls(parse_seeds(gzip.compress(A.encode()), "seeds.txt.gz")) == [A]


@pytest.mark.parametrize(
    "data", [b"PK\x03\x04cut", b"PAR1cut", b"\x1f\x8bcut", b"%PDF-1.7", b"<html><a>", bytes(range(256))]
)
def test_a_file_that_is_no_table_is_named(data):
    with pytest.raises(UserError, match=r"seeds\.bin"):
        parse_seeds(data, "seeds.bin")


@given(st.lists(st.sampled_from([A, "b.org", "url", "delay", "1", "sep=", *',;\t|\n\n"#{}[]:@ é'])))
def test_any_text_gives_distinct_seeds_or_a_clear_error(pieces):
    with suppress(UserError):
        found = urls(parse_seeds("".join(pieces).encode(), "seeds.csv"))
        assert len(set(found)) == len(found)
        assert all(url.startswith("https://") for url in found)


def test_a_definitions_own_list():
    table = read_seeds(Definition(name="a", seeds=["a.example.org", "oops", B]))
    assert (urls(table), [row.line for row in table.rejected]) == ([A, B], [2])


def test_a_table_with_no_good_row_is_an_error(tmp_path):
    (tmp_path / "seeds.csv").write_text("url\noops\n")
    with pytest.raises(UserError, match=r"(?s)no URL to start from.*line 2: 'oops'"):
        read_seeds(Definition(name="a", seeds=str(tmp_path / "seeds.csv")))


def test_lines_that_an_older_program_added_to_a_utf8_table_spoil_none():
    data = f"url,tags\n{A},Łódź\n".encode() + f"{B},café\n".encode("cp1252")
    assert [seed.tags for seed in parse_seeds(data, "seeds.csv").seeds] == [("Łódź",), ("café",)]


def test_a_price_in_pounds_is_not_taken_for_polish():
    assert parse("url,tags\n{A},£5\n", encoding="cp1252").seeds[0].tags == ("£5",)
