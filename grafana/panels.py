"""The kinds of panel that our dashboards use, each with a unit, thresholds and a description."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import TypeVar

from grafana_foundation_sdk.builders import (
    bargauge,
    common,
    dashboard,
    prometheus,
    stat,
    table,
    timeseries,
)
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

DATASOURCE = options.DataSourceRef("prometheus", "${datasource}")
_WORD_COLOURS = {"failing": "red", "silent": "orange", "unknown": "yellow", "healthy": "green"}

Panel = TypeVar("Panel", bargauge.Panel, stat.Panel, table.Panel, timeseries.Panel)


@dataclass(frozen=True)
class Scale:
    unit: str
    lowest: str = "blue"
    steps: tuple[tuple[float, str], ...] = ()

    def thresholds(self) -> dashboard.ThresholdsConfig:
        steps = [model.Threshold(*step) for step in ((None, self.lowest), *self.steps)]
        return dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps)


COUNT = Scale("short")
TROUBLES = Scale("short", "green", ((1, "red"),))
RATIO = Scale("percentunit", "green", ((0.05, "orange"), (0.2, "red")))
HOURS = Scale("suffix: h", "green", ((1, "orange"), (24, "red")))
CONTACT_AGE = Scale("dtdurations", "green", ((86400, "orange"), (3 * 86400, "red")))
POLL_AGE = Scale("dtdurations", "green", ((2 * 3600, "orange"), (6 * 3600, "red")))
QUOTA = Scale("short", "red", ((10, "orange"), (50, "green")))


def _query(expr: str, legend: str = "", ref: str = "A") -> prometheus.Dataquery:
    return (
        prometheus.Dataquery().datasource(DATASOURCE).expr(expr).legend_format(legend).ref_id(ref)
    )


def _described(panel: Panel, title: str, description: str, scale: Scale) -> Panel:
    panel.title(title).description(description).datasource(DATASOURCE)
    return panel.unit(scale.unit).thresholds(scale.thresholds())


def _last_value() -> common.ReduceDataOptions:
    return common.ReduceDataOptions().calcs(["lastNotNull"])


def number(title: str, description: str, expr: str, scale: Scale, legend: str = "") -> stat.Panel:
    """Grey where there is no data, so that blindness is never green."""
    no_data = model.DashboardSpecialValueMapOptions(
        model.SpecialValueMatch.NULL_AND_NAN, model.ValueMappingResult("no data", "text")
    )
    return (
        _described(stat.Panel(), title, description, scale)
        .with_target(_query(expr, legend).instant())
        .reduce_options(_last_value())
        .mappings([model.SpecialValueMap(no_data)])
        .graph_mode(options.BigValueGraphMode.NONE)
        .height(4)
    )


def bars(title: str, description: str, expr: str, scale: Scale, label: str) -> bargauge.Panel:
    return (
        _described(bargauge.Panel(), title, description, scale)
        .with_target(_query(f"sort_desc({expr})").instant())
        .display_name(f"${{__field.labels.{label}}}")  # Grafana hides the name of a lone bar
        .reduce_options(_last_value())
        .orientation(options.VizOrientation.HORIZONTAL)
        .min(0)
        .height(8)
    )


def graph(title: str, description: str, expr: str, scale: Scale, legend: str) -> timeseries.Panel:
    return (
        _described(timeseries.Panel(), title, description, scale)
        .with_target(_query(expr, legend).range())
        .legend(
            common.VizLegendOptions().show_legend(True).placement(options.LegendPlacement.BOTTOM)
        )
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC))
        .line_interpolation(options.LineInterpolation.STEP_AFTER)
        .min(0)
        .height(8)
    )


@dataclass(frozen=True)
class Column:
    title: str
    expr: str
    scale: Scale


def listing(
    title: str,
    description: str,
    expr: str,
    labels: Mapping[str, str],
    columns: Sequence[Column] = (),
) -> table.Panel:
    """A row for each series of `expr`: its labels under the given titles, then the columns."""
    panel = _described(table.Panel(), title, description, Scale("none", "text"))
    for ref, query in zip(ascii_uppercase, [expr, *(c.expr for c in columns)], strict=False):
        panel.with_target(_query(query, ref=ref).instant().format(PromQueryFormat.TABLE))
    values = {
        f"Value #{ref}": c.title for ref, c in zip(ascii_uppercase[1:], columns, strict=False)
    }
    titles = {**labels, **values}
    organize = {
        "excludeByName": {"Time": True, "Value": True, "Value #A": True},
        "indexByName": {name: index for index, name in enumerate(titles)},
        "renameByName": titles,
    }
    panel.with_transformation(model.DataTransformerConfig("merge", options={}))
    panel.with_transformation(model.DataTransformerConfig("organize", options=organize))
    for column in columns:
        thresholds = column.scale.thresholds().build()
        _colour(panel, column.title, unit=column.scale.unit, thresholds=thresholds)
    if "status" in labels:
        words = {word: model.ValueMappingResult(color=c) for word, c in _WORD_COLOURS.items()}
        _colour(panel, labels["status"], mappings=[model.ValueMap(words)])
    return panel.span(24)


def _colour(panel: table.Panel, column: str, **properties: object) -> None:
    properties["custom.cellOptions"] = {"type": "color-text"}
    panel.override_by_name(column, [model.DynamicConfigValue(*p) for p in properties.items()])
