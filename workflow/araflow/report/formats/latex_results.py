"""The results tables as LaTeX floats."""

from collections.abc import Iterator

from araflow.report.formats.latex_markup import escape, in_math, macro_key, tabular
from araflow.report.formats.tables import in_blocks
from araflow.report.model.claim import Summary
from araflow.report.model.findings import Cell, ResultsTable

TABLE_WIDTH = 76  # characters that fit a line of `article` in the small size
ROWS_ON_A_PAGE = 40


def results_macros(summary: Summary) -> Iterator[tuple[str, str]]:
    """Each table whole, and its two parts for those who write their own `table` environment."""
    for key in dict.fromkeys(table.key for table in summary.tables):
        tables, name = [table for table in summary.tables if table.key == key], macro_key("table", key)
        floats = [text for table in tables for text in _floats(table)]
        floats[0] = floats[0].replace("\n", rf"\label{{tab:{summary.claim}:{key}}}" + "\n", 1)
        yield name, "\n".join(floats)
        yield f"{name}.caption", escape(" ".join(table.caption for table in tables))
        yield (
            f"{name}.tabular",
            _stacked([block for each in tables for block in in_blocks(each, TABLE_WIDTH)]),
        )


def _floats(table: ResultsTable) -> Iterator[str]:
    blocks, on_a_page = in_blocks(table, TABLE_WIDTH), max(1, ROWS_ON_A_PAGE // (len(table.rows) + 3))
    for at in range(0, len(blocks), on_a_page):
        caption = escape(table.caption + (" Continued." if at else ""))
        begin = rf"\begin{{table}}[htbp]\centering\small\caption{{{caption}}}"
        yield "\n".join([begin, r"\medskip", _stacked(blocks[at : at + on_a_page]), r"\end{table}"])


def _stacked(blocks: list[ResultsTable]) -> str:
    tabulars = (
        tabular(
            [
                ["Arm", *map(escape, block.columns)],
                *([escape(arm), *map(_cell, cells)] for arm, cells in block.rows.items()),
            ],
            [],
        )
        for block in blocks
    )
    return "\n\\par\\medskip\n".join(tabulars)


def _cell(cell: Cell) -> str:
    if not cell.mean[-1].isdigit():
        return escape(cell.mean)
    mean = rf"\mathbf{{{in_math(cell.mean)}}}" if cell.best else in_math(cell.mean)
    return rf"${mean} \pm {in_math(cell.spread)}$" if cell.spread else f"${mean}$"
