"""A table as LaTeX."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

from slicewise.findings import Exhibit, printable

ROWS_PER_PAGE = 40

_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
_MATH = {"−": "-", "≤": r"\leq", "≥": r"\geq", "≈": r"\approx", "≠": r"\neq", "∞": r"\infty"}
_MATH |= {"√": r"\surd", "′": "'", "⁻": "^-", "⫫": r"\perp", "⊥": r"\perp"}
_MATH |= {sign: f"_{digit}" for digit, sign in enumerate("₀₁₂₃₄₅₆₇₈₉")}
_MATH |= {sign: f"^{digit}" for digit, sign in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}


def _greek_command(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return "\\" + (name.capitalize() if letter.isupper() else name.lower())


_ESCAPES = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {'"': r"\textquotedbl{}", "`": r"\textasciigrave{}"}
    | {sign: f"${source}$" for sign, source in _MATH.items()}
    | {letter: f"${_greek_command(letter)}$" for letter in _GREEK}
)


def to_latex(table: Exhibit) -> str:
    r"""All rows of a table as LaTeX, rounded as on display.

    It needs ``\usepackage{booktabs,longtable}`` and ``\usepackage[T1]{fontenc}``.
    """
    whole = replace(table, rows=len(table.frame))
    cells, numeric = whole.cells(_number, _escape), whole.numeric
    columns = "".join("r" if is_number else "l" for is_number in numeric)
    caption = rf"\caption{{{_escape(table.title)}}}"
    head = [r"\toprule", _row(map(_escape, cells.columns)), r"\midrule"]
    body = [_row(texts) for texts in cells.to_numpy()]
    note = [rf"\par\smallskip{{\footnotesize {_escape(table.note)}\par}}"] if table.note else []
    if len(body) > ROWS_PER_PAGE:
        lines = [rf"\begin{{longtable}}{{{columns}}}", _row([caption]), *head, r"\endfirsthead"]
        lines += [*head, r"\endhead", *body, r"\bottomrule", r"\end{longtable}", *note]
    else:
        lines = [r"\begin{table}[htbp]", r"\centering", caption, rf"\begin{{tabular}}{{{columns}}}"]
        lines += [*head, *body, r"\bottomrule", r"\end{tabular}", *note, r"\end{table}"]
    return "\n".join([*lines, ""])


def _escape(text: str) -> str:
    return re.sub(r"([-,'])(?=\1)", r"\1{}", printable(text).translate(_ESCAPES))


def _number(text: str, blanks: str) -> str:
    source = re.sub(r"e([+-]\d+)", lambda match: rf" \times 10^{{{int(match[1])}}}", text)
    source = source.replace(",", "{,}").replace("inf", r"\infty")
    return (f"${source}$" if text else "") + (rf"\hphantom{{{blanks}}}" if blanks else "")


def _row(cells: Iterable[str]) -> str:
    row = " & ".join(cells)
    # A leading bracket or star would be read as an argument of the command before it.
    return ("{}" if row.lstrip().startswith(("[", "*")) else "") + row + r" \\"
