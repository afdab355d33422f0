"""Lays out the metrics of arms, and their samples, as tables of plain text that any format can print."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from araflow.report import phrases
from araflow.report.model.findings import Findings, ResultsTable, Samples
from araflow.report.model.quantities import Statistics

MOST_COLUMNS = 6
MOST_METRICS = 100

Group = dict[str, Statistics]  # the metrics of one nested object, by the last part of their names


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class MetricTables:
    side_by_side: Table
    """A row for each metric, and a column for each arm."""
    texts: dict[str, str]
    """The metrics that are the same text in every run."""
    nested: dict[str, Table]
    """By arm, the nested metrics that no other arm reports, such as those of an intervention."""
    left_out: list[str]


def in_blocks(table: ResultsTable, characters: int) -> list[ResultsTable]:
    """The same table, cut into as few blocks of columns as keep each within this width."""
    room = characters - max(map(len, table.rows))
    columns = list(zip(*table.rows.values(), strict=True))
    widths = [
        3 + max(len(heading), *(len(f"{cell.mean} ± {cell.spread}".rstrip("± ")) for cell in cells))
        for heading, cells in zip(table.columns, columns, strict=True)
    ]
    starts = [0]
    for at in range(1, len(widths)):
        if sum(widths[starts[-1] : at + 1]) > room:
            starts.append(at)
    return [
        table.model_copy(
            update={
                "columns": table.columns[start:end],
                "rows": {arm: cells[start:end] for arm, cells in table.rows.items()},
            }
        )
        for start, end in pairwise([*starts, len(widths)])
    ]


def metrics_to_show(found: Findings) -> tuple[list[str], list[str]]:
    """The metrics that a table has room for, and the others.

    Those that the claim names are always shown. A nested object too large to show whole, such as a log
    with an entry for each step, is left out. Of the rest, the metrics in the smallest objects come first.
    """
    names = dict.fromkeys(name for metrics in found.arms.values() for name in metrics)
    outermost = {name: name.partition(".")[0] for name in names}
    sizes = Counter(outermost.values())
    others = [
        name for name in names if name not in found.named_metrics and sizes[outermost[name]] <= MOST_METRICS
    ]
    shown = {*found.named_metrics, *sorted(others, key=lambda name: sizes[outermost[name]])[:MOST_METRICS]}
    return [name for name in names if name in shown], [name for name in names if name not in shown]


def metric_tables(found: Findings) -> MetricTables:
    arms, (shown, left_out) = found.arms, metrics_to_show(found)
    rows, texts = [], {}
    nested: dict[str, dict[str, Group]] = {}
    for name in shown:
        owners = [arm for arm in arms if name in arms[arm]]
        values = [value for arm in owners for value in arms[arm][name].values.values()]
        group, dot, leaf = name.rpartition(".")
        if isinstance(values[0], str) and owners[1:] and all(value == values[0] for value in values):
            texts[name] = values[0]
        elif dot and not owners[1:]:
            nested.setdefault(owners[0], {}).setdefault(group, {})[leaf] = arms[owners[0]][name]
        else:
            rows.append([name, *(phrases.mean_and_sd(metrics.get(name)) for metrics in arms.values())])
    heading = "Mean ± sd over seeds" if found.seeds else "Metric"
    side_by_side = Table([heading, *arms], rows)
    tables = {arm: _nested_table(groups) for arm, groups in nested.items()}
    return MetricTables(side_by_side, texts, tables, left_out)


def _by_element(name: str, group: Group) -> list[tuple[str, Group]]:
    """Splits a group of equally long lists, such as an intervention by level, into one for each element."""
    lengths = {len(each.mean) if isinstance(each.mean, list) else 0 for each in group.values()}
    if len(lengths) > 1 or not 0 < max(lengths) <= phrases.MOST_ITEMS or len(group) == 1:
        return [(name, group)]
    return [
        (f"{name}[{at}]", {leaf: each.elements[at] for leaf, each in group.items()})
        for at in range(max(lengths))
    ]


def _nested_table(groups: dict[str, Group]) -> Table:
    """A row for each group and a column for each leaf, if that fills most cells. Else a row for each leaf."""
    groups = dict(row for name, group in groups.items() for row in _by_element(name, group))
    leaves = list(dict.fromkeys(leaf for group in groups.values() for leaf in group))
    if 2 * sum(map(len, groups.values())) > len(leaves) * len(groups) and len(leaves) <= MOST_COLUMNS:
        rows = [
            [name, *(phrases.mean_and_sd(group.get(leaf)) for leaf in leaves)]
            for name, group in groups.items()
        ]
        return Table(["", *leaves], rows)
    rows = [
        [f"{name}.{leaf}", phrases.mean_and_sd(each)]
        for name, group in groups.items()
        for leaf, each in group.items()
    ]
    return Table(["Metric", "Mean ± sd"], rows)


def sample_tables(samples: Samples) -> list[Table]:
    """A table for each sample. A field has one row if all arms agree on it, and else one for each arm."""
    tables = []
    for at in range(max(map(len, samples.values()), default=0)):
        by_arm = {arm: each[at] for arm, each in samples.items() if at < len(each)}
        rows = []
        for field in dict.fromkeys(field for sample in by_arm.values() for field in sample):
            texts = {arm: sample[field] for arm, sample in by_arm.items() if field in sample}
            if len(set(texts.values())) == 1 and len(texts) == len(samples):
                rows.append([field, *set(texts.values())])
            else:
                rows += [[f"{field}: {arm}", text] for arm, text in texts.items()]
        tables.append(Table([f"Sample {at + 1}", ""], rows))
    return tables
