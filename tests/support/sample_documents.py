"""Small documents in every format, which all say the same things."""

import gzip
import io
import lzma
import struct
import zipfile
import zlib
from pathlib import Path

TITLE = "Café report"
SENTENCE = "The harbour opens at dawn"
LINK = "https://example.org/tides"
WRITTEN = "https://example.org/written"

_OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_DC = 'xmlns:dc="http://purl.org/dc/elements/1.1/"'
_CORE = f"""<coreProperties {_DC} xmlns:t="http://purl.org/dc/terms/"><dc:title>{TITLE}</dc:title>
    <t:created>2021-03-04T05:06:07Z</t:created></coreProperties>"""
_ODF = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{space}:1.0"'
    for name, space in {"office": "office", "text": "text", "table": "table", "draw": "drawing", "meta": "meta"}.items()
)


def zipped(parts):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def pdf(pages=1, trailer=""):
    stream = f"BT /F1 12 Tf 72 700 Td ({SENTENCE}) Tj 0 -40 Td (See {WRITTEN}.) Tj ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {pages}/Kids[{'3 0 R ' * pages}]>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R"
        "/Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
        f"/Annots[<</Subtype/Link/Rect[70 695 400 715]/A<</S/URI/URI({LINK})>>>>]>>",
        f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
        f"<</Title({TITLE})/CreationDate(D:20210304060607+01'00')>>",
    ]
    return pdf_of(objects, f"/Info 5 0 R{trailer}")


def pdf_of(objects, trailer=""):
    text, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{content}\nendobj\n"
    ending = f"trailer<</Size {len(objects) + 1}/Root 1 0 R{trailer}>>\nstartxref\n{len(text)}\n%%EOF"
    return (text + table + ending).encode("latin-1")


def _relationships(*targets):
    rows = "".join(
        f'<Relationship Id="r{number}" Type="{_OFFICE}/{kind}" Target="{target}"'
        + (' TargetMode="External"/>' if kind == "hyperlink" else "/>")
        for number, (kind, target) in enumerate(targets)
    )
    return f'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{rows}</Relationships>'


def _package(main, parts):
    return zipped({"_rels/.rels": _relationships(("officeDocument", main)), "docProps/core.xml": _CORE, **parts})


def docx(sentence=SENTENCE):
    document = f"""<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"
        xmlns:r="{_OFFICE}"><w:body><w:p><w:r><w:t>{sentence}</w:t></w:r></w:p>
        <w:p><w:hyperlink r:id="r0"><w:r><w:t>tides</w:t></w:r></w:hyperlink></w:p></w:body></w:document>"""
    links = _relationships(("hyperlink", LINK))
    return _package("word/document.xml", {"word/document.xml": document, "word/_rels/document.xml.rels": links})


def pptx():
    spaces = f"""xmlns:p="http://schemas.openxmlformats.org/presentationml/2006/main" xmlns:r="{_OFFICE}"
        xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" """
    parts = {
        "ppt/presentation.xml": f"""<p:presentation {spaces}><p:sldIdLst><p:sldId id="256" r:id="r0"/></p:sldIdLst>
            </p:presentation>""",
        "ppt/_rels/presentation.xml.rels": _relationships(("slide", "slides/slide1.xml")),
        "ppt/slides/slide1.xml": f"""<p:sld {spaces}><p:cSld><p:spTree><p:sp><p:txBody><a:p><a:r>
            <a:rPr><a:hlinkClick r:id="r0"/></a:rPr><a:t>{SENTENCE}</a:t></a:r></a:p></p:txBody></p:sp></p:spTree>
            </p:cSld></p:sld>""",
        "ppt/slides/_rels/slide1.xml.rels": _relationships(("hyperlink", LINK)),
    }
    return _package("ppt/presentation.xml", parts)


def xlsx(last_cell="B1"):
    spaces = f'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main" xmlns:r="{_OFFICE}"'
    texts = {"A1": SENTENCE, last_cell: LINK}
    cells = "".join(f'<c r="{at}" t="inlineStr"><is><t>{text}</t></is></c>' for at, text in texts.items())
    parts = {
        "xl/workbook.xml": f'<workbook {spaces}><sheets><sheet name="A" sheetId="1" r:id="r0"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": _relationships(("worksheet", "worksheets/sheet1.xml")),
        "xl/worksheets/sheet1.xml": f"<worksheet {spaces}><sheetData><row>{cells}</row></sheetData></worksheet>",
    }
    return _package("xl/workbook.xml", parts)


def odf(kind):
    words = f'<text:p>{SENTENCE} <text:a xlink:href="{LINK}">{LINK}</text:a></text:p>'
    content = {
        "text": words,
        "presentation": f"<draw:page><draw:frame><draw:text-box>{words}</draw:text-box></draw:frame></draw:page>",
        "spreadsheet": f"""<table:table><table:table-row><table:table-cell>{words}</table:table-cell>
            </table:table-row></table:table>""",
    }[kind]
    return zipped(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "content.xml": f"""<office:document-content {_ODF} xmlns:xlink="http://www.w3.org/1999/xlink"><office:body>
                <office:{kind}>{content}</office:{kind}></office:body></office:document-content>""",
            "meta.xml": f"""<office:document-meta {_ODF} {_DC}><office:meta><dc:title>{TITLE}</dc:title>
                <meta:creation-date>2021-03-04T05:06:07</meta:creation-date></office:meta></office:document-meta>""",
        }
    )


def epub(html=f'<p>{SENTENCE} <a href="{LINK}">tides</a></p>'):
    return zipped(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": """<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles>
                <rootfile full-path="book.opf"/></rootfiles></container>""",
            "book.opf": f"""<package xmlns="http://www.idpf.org/2007/opf" {_DC}><metadata><dc:title>{TITLE}</dc:title>
                <dc:date>2021-03-04</dc:date></metadata><manifest>
                <item id="a" href="a.xhtml" media-type="application/xhtml+xml"/></manifest>
                <spine><itemref idref="a"/></spine></package>""",
            "a.xhtml": f'<html xmlns="http://www.w3.org/1999/xhtml"><body>{html}</body></html>',
        }
    )


def rtf():
    info = r"{\info{\title Caf\'e9 report}{\creatim\yr2021\mo3\dy4}}"
    field = rf'{{\field{{\*\fldinst HYPERLINK "{LINK}"}}{{\fldrslt tides}}}}'
    return rf"{{\rtf1\ansi\ansicpg1252{info}{SENTENCE} {field}\par}}".encode()


def postscript(program=f"({SENTENCE}) show 72 600 moveto ({LINK}) show"):
    header = f"%!PS-Adobe-3.0\n%%Title: ({TITLE})\n%%CreationDate: Thu Mar  4 05:06:07 2021\n"
    return f"{header}/Helvetica 12 selectfont 72 700 moveto {program} showpage\n".encode("latin-1")


def flash(signature):
    get_url = b"next.html\0_self\0"
    strings = [LINK.encode(), b"x" * 65, b"http://adobe.com/AS3/2006/builtin"]  # 65 is also the letter A
    constants = b"\x02\x81\x01\0\0\x04" + b"".join(bytes([len(string)]) + string for string in strings)
    tags = {
        12: b"\x83" + struct.pack("<H", len(get_url)) + get_url + b"\x96\x1d\0\0" + WRITTEN.encode() + b"\0",
        82: b"\1\0\0\0main\0\x10\0\x2e\0" + constants,
    }
    movie = b"\0\0\x0c\1\0" + b"".join(struct.pack("<HI", code << 6 | 63, len(tag)) + tag for code, tag in tags.items())
    alone = lzma.compress(movie, lzma.FORMAT_ALONE, preset=0)
    packed = {"FWS": movie, "CWS": zlib.compress(movie), "ZWS": bytes(4) + alone[:5] + alone[13:]}[signature]
    return signature.encode() + b"\x0d" + struct.pack("<I", len(movie) + 8) + packed


def changed(body, part, old, new):
    """A ZIP-based sample with `old` replaced in one part. A part that it lacks starts empty."""
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    assert old in parts.get(part, "")
    return zipped(parts | {part: parts.get(part, "").replace(old, new, 1)})


def saved(name):
    """A file as LibreOffice saves it, in a format that is too intricate to write here."""
    return gzip.decompress((Path(__file__).parents[1] / "parsing/files/documents" / f"{name}.gz").read_bytes())
