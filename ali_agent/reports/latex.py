"""Tables as LaTeX, for `\\input` in a paper. Every string goes in as text, never as a command."""

import re
from collections.abc import Iterable

from ali_agent.reports.blocks import Table
from ali_agent.text import shorten

_SPELLED = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in '[]*-`"'},  # These start an option, a ligature or a shorthand.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "…": r"\dots{}",
}
_SPECIAL = re.compile(r"""[&%$#_{}\\~^<>|±…\[\]*`"]|-(?=-)""")
_NUMBER = re.compile(r"[-+]?[\d.]|n/a|$")
_LONGEST = 200
_OPENING = r"""% Written by ali-agent. With \usepackage{booktabs,graphicx}, wide tables shrink to fit.
\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}
\ifdefined\resizebox
\providecommand{\fittable}[1]{\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{#1}}
\fi
\providecommand{\fittable}[1]{#1}
"""


def latex(tables: Iterable[Table]) -> str:
    return "\n".join([_OPENING, *map(_table, tables)])


def _table(table: Table) -> str:
    columns = list(zip(*table.rows, strict=False)) or [("",)] * len(table.columns)
    alignment = "".join("r" if all(map(_NUMBER.match, column)) else "l" for column in columns)
    lines = [r"\begin{table}[htbp]", r"\centering\small", rf"\caption{{{_text(table.title)}}}"]
    lines += [rf"\fittable{{\begin{{tabular}}{{{alignment}}}", r"\toprule", _row(table.columns), r"\midrule"]
    grouped = len({row[0] for row in table.rows}) < len(table.rows)
    for previous, row in zip([None, *table.rows], table.rows, strict=False):
        if grouped and previous:  # Rows that share their first cell are a group, which is named once.
            lines += [] if previous[0] == row[0] else [r"\midrule"]
            row = ["", *row[1:]] if previous[0] == row[0] else row
        lines.append(_row(row))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}}", r"\end{table}", ""])


def _row(cells: Iterable[str]) -> str:
    return " & ".join(map(_text, cells)) + r" \\"


def _text(text: str) -> str:
    return _SPECIAL.sub(lambda found: _SPELLED[found[0]], shorten(text, _LONGEST))
