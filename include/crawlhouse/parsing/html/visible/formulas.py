"""Writes each formula once, as TeX between dollar signs, be it MathML, KaTeX, MathJax or a picture."""

import re

from turbohtml import Document, Element, Node, Text, parse_fragment

from crawlhouse.parsing.html.blocks.markup import VERBATIM
from crawlhouse.parsing.text.strings import one_line

_WRAPPERS = ".katex, .mwe-math-element, mjx-container, .MathJax, .MathJax_CHTML, .MathJax_SVG"
_FORMULAS = f"math, img[alt], .math, .arithmatex, {_WRAPPERS}"
_PICTURE_NAME = re.compile(r"(?<!\S)(?:math|(?:la)?tex|formula(?:Inl|Dsp)|equation_image|(?:ql-img|mwe-math)\S*)(?!\S)")
_PICTURE_SOURCE = re.compile(r"latex\.php|codecogs\.com|mimetex|mathtex|/render/math|/math/render/")
_DELIMITED = re.compile(r"\$\$(.*)\$\$|\\\[(.*)\\\]|\$(.*)\$|\\\((.*)\\\)", re.DOTALL)
_STYLE_WRAPPER = re.compile(r"\{\\(?:display|text)style (.*)\}", re.DOTALL)
_INVISIBLE_OPERATORS = dict.fromkeys(range(0x2061, 0x2065))
# {1} to {3} are the parts, and {0} is the first one again, in braces if it is to take an exponent as a whole.
_TEMPLATES = {
    "mfrac": r"\frac{{{1}}}{{{2}}}",
    "mroot": r"\sqrt[{2}]{{{1}}}",
    "msup": "{0}^{{{2}}}",
    "msub": "{0}_{{{2}}}",
    "msubsup": "{0}_{{{2}}}^{{{3}}}",
    "munderover": "{0}_{{{2}}}^{{{3}}}",
    "mover": r"\overset{{{2}}}{{{1}}}",
    "munder": r"\underset{{{2}}}{{{1}}}",
}
_MAX_DEPTH = 50


def take_from_scripts(tree: Document) -> None:
    """MathJax 2 keeps a formula's source in a script, after the elements that draw it."""
    for script in tree.select("script[type^='math/']"):
        while isinstance(drawn := script.previous_sibling, Element) and "MathJax" in (drawn.attr("class") or ""):
            drawn.extract()
        kind = script.attr("type") or ""
        tex = _tex_of_mathml(parse_fragment(script.text)) if "mml" in kind else script.text
        _write(script, tex.replace("% <![CDATA[", "").replace("%]]>", ""), "display" in kind)


def write_as_tex(root: Element) -> None:
    for prefixed in list(root.iter_elements(("m:math", "mml:math"))):
        prefixed.tag = "math"
    found = root.select(_FORMULAS)
    twins = {node for math in found if math.tag == "math" for node in (math.previous_sibling, math.next_sibling)}
    for element in found:
        if element.tag == "img":
            if _is_picture_of_formula(element):
                _write(element, "" if element in twins else element.attr("alt") or "", False)
        elif element.tag == "math":
            _write(element, _tex_of(element), element.attr("display") == "block")
        elif not element.matches(_WRAPPERS):
            if next(element.iter_elements(), None) is None and _DELIMITED.fullmatch(element.text.strip()):
                _write(element, element.text, False)  # the source, which a script would draw
        elif math := element.find("math"):
            _write(element, _tex_of(math), math.attr("display") == "block")
        elif source := element.select_one("[data-latex]"):
            _write(element, source.attr("data-latex") or "", element.attr("display") == "true")
        else:  # KaTeX's drawing alone, in which a second level marks an index
            for script in element.select(".msupsub"):
                script.tag = "sub" if script.select_one(".vlist-t2") else "sup"


def _is_picture_of_formula(image: Element) -> bool:
    holder = image.closest("div, span")
    names = f"{image.attr('class') or ''} {'math' if holder and holder.has_class('math') else ''}"
    return bool(_PICTURE_NAME.search(names) or _PICTURE_SOURCE.search(image.attr("src") or ""))


def _write(element: Element, tex: str, is_display: bool) -> None:
    tex = one_line(re.sub(r"(?<!\\)%.*\n", "\n", tex))  # on one line, a comment would swallow the rest
    if delimited := _DELIMITED.fullmatch(tex):
        tex, is_display = delimited[delimited.lastindex or 0].strip(), is_display or delimited.lastindex in (1, 2)
    if wrapped := _STYLE_WRAPPER.fullmatch(tex):
        tex = wrapped[1].strip()
    written = (f" $${tex}$$ " if is_display else f"${tex}$") if tex else ""
    if element.tag in ("img", "script", "math"):
        if element.parent:
            element.replace_with(Element(VERBATIM, children=[Text(written)]))
    else:
        element.clear()
        element.append(Element(VERBATIM, children=[Text(written)]))


def _tex_of(math: Element) -> str:
    annotation = math.select_one("annotation[encoding*=tex i]:not([encoding*=text i])")
    return (annotation.text.strip() if annotation else "") or math.attr("alttext") or _tex_of_mathml(math)


def _tex_of_mathml(node: Node, depth: int = 0) -> str:
    if not isinstance(node, Element):
        return node.data.strip() if isinstance(node, Text) else ""
    tag = node.tag.rpartition(":")[2]
    if tag in ("annotation", "annotation-xml", "mphantom"):
        return ""
    if tag in ("mi", "mn", "mo", "mtext", "ms") or depth > _MAX_DEPTH:
        token = re.sub(r"([{}$%#&])", r"\\\1", node.text.translate(_INVISIBLE_OPERATORS))
        is_word = tag == "mtext" or (len(token.strip()) > 1 and token.strip().isalpha())
        return f"\\text{{{token}}}" if is_word else token.strip()
    parts = [_tex_of_mathml(child, depth + 1) for child in node if isinstance(child, Element) or child.text.strip()]
    if tag == "mfrac" and re.fullmatch(r"0\D*", node.attr("linethickness") or ""):
        return "{" + r" \atop ".join(parts) + "}"
    if template := _TEMPLATES.get(tag):
        base, *rest = parts + [""] * 3
        return template.format(base if len(base) == 1 or base.isdecimal() else f"{{{base}}}", base, *rest)
    match tag:
        case "msqrt":
            return f"\\sqrt{{{' '.join(parts)}}}"
        case "mfenced":
            return f"{node.attr('open') or '('}{', '.join(parts)}{node.attr('close') or ')'}"
        case "mtable":
            return r"\begin{matrix} " + r" \\ ".join(parts) + r" \end{matrix}"
        case "mtr":
            return " & ".join(parts)
    return " ".join(filter(None, parts))
