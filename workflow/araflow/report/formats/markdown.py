"""Renders the Markdown templates. Everything that they print is escaped, unless it is marked as markup."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from araflow import wording
from araflow.plan import placeholders
from araflow.report import phrases
from araflow.report.figures import MOST_TASKS_DRAWN, Figure
from araflow.report.formats import task_tables
from araflow.report.formats.tables import Table, in_blocks, metric_tables, sample_tables
from araflow.report.model.claim import Brief, Summary, Unreadable
from araflow.report.model.findings import Cell, ResultsTable
from araflow.report.model.gates import ClauseSummary, GateSummary

TABLE_WIDTH = 120  # characters

_SPECIAL = re.compile(
    r"[\\`*|~$]|\](?=[(\[:])|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|^[#>+=]|^\[(?=[ xX]\])|^-(?![\d.])"
)
_LOCAL_BLOCK = re.compile(r"^<!-- local -->$.*?^<!-- /local -->$", re.MULTILINE | re.DOTALL)


class Markup(str):
    """Markdown that is printed as it is, because its parts are already escaped."""


def escape(value: object) -> str:
    if isinstance(value, Markup):
        return value
    text = _SPECIAL.sub(lambda match: "\\" + match[0], phrases.printable(str(value)).strip())
    text = re.sub(r"^(\d+)([.)] )", r"\1\\\2", text)
    return re.sub(r"<(?![ =])", "&lt;", text).replace("\n", "<br>")


def code(value: object, *, in_table: bool = True) -> Markup:
    text = " ".join(phrases.printable(str(value)).split("\n"))
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    pad = " " if "`" in text else ""
    return Markup(fence + pad + (text.replace("|", "\\|") if in_table else text) + pad + fence)


def row(cells: Iterable[object]) -> Markup:
    return Markup("| " + " | ".join(map(escape, cells)) + " |")


def header(cells: Iterable[object]) -> Markup:
    names = list(cells)
    return Markup(row(names) + "\n" + "|---" * len(names) + "|")


def without_local(markdown: str) -> list[str]:
    """The lines that depend on committed files alone."""
    return [line for line in _LOCAL_BLOCK.sub("", markdown).split("\n") if line]


def table(content: Table) -> Markup:
    return Markup("\n".join([header(content.header), *map(row, content.rows)]))


def results_table(content: ResultsTable) -> Markup:
    def cell(each: Cell) -> Markup:
        mean = f"**{each.mean}**" if each.best else each.mean
        return Markup(f"{mean} ± {each.spread}" if each.spread else mean)

    blocks = (
        [
            row(["Arm", *block.columns]),
            "|---" + "|--:" * len(block.columns) + "|",
            *(row([arm, *map(cell, cells)]) for arm, cells in block.rows.items()),
        ]
        for block in in_blocks(content, TABLE_WIDTH)
    )
    return Markup("\n\n".join([escape(content.caption), *map("\n".join, blocks)]))


def clause_row(name: str, gate: GateSummary, clause: ClauseSummary) -> Markup:
    """Under the headings Gate, Quantity, Must be, By seed, Mean, sd, Interval and Holds in."""
    digits, found, holds = phrases.digits_for(clause), clause.compared, sum(clause.holds.values())
    quantity, needs = code(clause.check), code("true")
    if clause.threshold is not None:
        quantity = code(clause.quantity)
        needs = code(f"{clause.operator} {phrases.number(clause.threshold, digits)}")
    holds_in = f"{holds}/{gate.n}"
    if gate.passed_seeds is None:
        holds_in = "yes" if holds else "no" if clause.holds else phrases.NOTHING
    if gate.combines_seeds:  # its one value goes beside the quantity, and the columns show what it combines
        quantity = Markup(f"{quantity} = {escape(phrases.by_seed(found, digits))}")
        found, digits = clause.left or found, phrases.DIGITS
    elif len(gate.tasks) > 1:
        quantity = Markup(f"{quantity}, {phrases.average(gate)}")
    spread = [
        phrases.number(found.mean, digits),
        phrases.number(found.sd, 2),
        phrases.interval_with_coverage(found, digits),
    ]
    if not (clause.operator or gate.combines_seeds):
        spread = [phrases.NOTHING] * len(spread)
    return row([name, quantity, needs, phrases.by_seed(found, digits), *spread, holds_in])


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        undefined=StrictUndefined,
        finalize=escape,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "code": code,
        "markup": Markup,
        "text": placeholders.text,
        "escaped": lambda v: Markup(escape(v)),
    }
    environment.globals |= {"say": phrases, "wording": wording, "row": row, "header": header}
    environment.globals |= {"table": table, "results_table": results_table, "clause_row": clause_row}
    environment.globals |= {"metric_tables": metric_tables, "sample_tables": sample_tables}
    environment.globals |= {"by_task": task_tables, "tasks_drawn": MOST_TASKS_DRAWN}
    return environment


def load_templates() -> None:
    for name in ("report", "parts", "index"):
        _environment().get_template(f"{name}.md.jinja")


def report_page(summary: Summary, figures: Mapping[str | None, list[Figure]]) -> str:
    """`figures` has those of the verdict under None, and may have those of a rehearsal under its name."""
    return render("report.md", s=summary, figures=figures)


def index_page(claims: list[Brief | Unreadable], reported: Collection[str], suffix: str = ".md") -> str:
    """`reported` names the claims that have a report with this suffix to link to."""
    nodes = {each.claim: f"c{at}" for at, each in enumerate(claims)}
    readable = {each.claim: each for each in claims if isinstance(each, Brief)}
    return render("index.md", claims=claims, readable=readable, reported=reported, nodes=nodes, suffix=suffix)


def render(name: str, **values: Any) -> str:
    text = _environment().get_template(f"{name}.jinja").render(**values)
    return re.sub(r"\n{3,}", "\n\n", text).strip() + "\n"
