// Draws a list's evaluation after each htmx swap. The table below the charts is their legend.

let labelsWithBands;

function buildTraces(series, x, y) {
  return series.flatMap((ranking) => {
    const { curve, label } = ranking;
    if (!curve[x] || !curve[y]) return [];
    const line = getRankingStyle(ranking);
    const bandDefaults = { x: curve[x], mode: "lines", hoverinfo: "skip", line: { width: 0 } };
    const band = labelsWithBands.has(label)
      ? findNonNullRuns(curve[y]).map((indices) => ({
          ...bandDefaults,
          x: [...indices.map((index) => curve[x][index]), ...indices.toReversed().map((index) => curve[x][index])],
          y: [
            ...indices.map((index) => curve[`${y}_low`][index]),
            ...indices.toReversed().map((index) => curve[`${y}_high`][index]),
          ],
          fill: "toself",
          fillcolor: `${line.color}30`,
        }))
      : [];
    const customdata = curve.n.map((n, index) => [n, curve.judged_share[index]]);
    const hovertemplate = `${y} %{y:.3r}<br>%{customdata[0]:,} best, %{customdata[1]:.0%} judged`;
    return [...band, { x: curve[x], y: curve[y], mode: "lines", name: label, line, customdata, hovertemplate }];
  });
}

// Returns the runs of consecutive indices with non-null values, so that no band spans a gap.
function findNonNullRuns(values) {
  const runs = [[]];
  values.forEach((value, index) => (value === null ? runs.push([]) : runs.at(-1).push(index)));
  return runs.filter((run) => run.length);
}

function drawCurves() {
  const { series, baseline } = JSON.parse(document.getElementById("figures").dataset.series);
  const bestRanking = series.reduce((a, b) => (b.judged_average_precision > a.judged_average_precision ? b : a));
  labelsWithBands ??= new Set([bestRanking.label]);
  document.querySelectorAll("#legend tbody tr").forEach((row, index) => {
    const { color, dash, width } = getRankingStyle(series[index]);
    const strokeDasharray = { solid: "none", dash: "8 4", dot: "2 3" }[dash];
    Object.assign(row.querySelector("line").style, { stroke: color, strokeWidth: width + 1, strokeDasharray });
    row.querySelector("input").checked = labelsWithBands.has(series[index].label);
  });
  const line = { color: getThemeColour("quiet"), width: 1, dash: "dot" };
  const label = { text: "baseline", textposition: "middle", yanchor: "top", font: { size: 10 } };
  const shapes =
    baseline === null ? [] : [{ type: "line", xref: "paper", x0: 0, x1: 1, y0: baseline, y1: baseline, line, label }];
  const buildSizeAxis = () => ({ title: { text: "n" }, type: "log", dtick: 1 });
  for (const [id, x, y] of [
    ["precision-recall", "recall", "precision"],
    ["n-best-precision", "n", "precision"],
    ["n-best-recall", "n", "recall"],
  ]) {
    drawChart(document.getElementById(id), buildTraces(series, x, y), {
      showlegend: false,
      shapes: y === "precision" ? shapes : [],
      xaxis: x === "n" ? buildSizeAxis() : buildProportionAxis(x),
      yaxis: buildProportionAxis(y),
    });
  }
}

document.addEventListener("change", ({ target }) => {
  if (!target.matches("#legend input")) return;
  labelsWithBands[target.checked ? "add" : "delete"](target.value);
  drawCurves();
});
document.addEventListener("htmx:after:swap", ({ detail: { ctx } }) => ctx.response?.status === 200 && drawCurves());
drawCurves();
