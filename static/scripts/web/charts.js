// Plotly charts in the application's theme. Redrawing an element keeps the user's zoom and legend choices.

// Colour-blind-safe colours. Combined with DASHES, they distinguish 24 series.
const PALETTE = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8a6fd1", "#8c8c8c"];
const DASHES = ["solid", "dash", "dot"];

function getLineStyle(seriesIndex) {
  return {
    color: PALETTE[seriesIndex % PALETTE.length],
    dash: DASHES[Math.floor(seriesIndex / PALETTE.length) % DASHES.length],
  };
}

// A measure has the same colour and dash in every chart. Its strategies differ in line width.
function getRankingStyle({ colour, strategy }) {
  return { ...getLineStyle(colour), width: { plain: 1.8, threshold: 3.2, union: 0.9 }[strategy] };
}

function getThemeColour(propertyName) {
  const probe = document.body.appendChild(document.createElement("span"));
  probe.style.color = `var(--${propertyName})`;
  const colour = getComputedStyle(probe).color;
  probe.remove();
  return colour;
}

// Plotly interprets some HTML in labels, so user-supplied text must be escaped.
function escapeLabel(text) {
  return String(text).replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
}

// An axis of proportions, from 0 to the largest value drawn.
function buildProportionAxis(text) {
  return { title: { text }, rangemode: "tozero", autorange: true, exponentformat: "none" };
}

function drawChart(element, traces, { xaxis, yaxis, ...layout } = {}) {
  const axisDefaults = { gridcolor: getThemeColour("rule"), zerolinecolor: getThemeColour("rule"), automargin: true };
  return Plotly.react(
    element,
    traces,
    {
      uirevision: "kept",
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      colorway: [getThemeColour("accent"), ...PALETTE],
      font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: getThemeColour("quiet") },
      margin: { l: 50, r: 10, t: 24, b: 40 },
      modebar: { bgcolor: "transparent", color: getThemeColour("edge"), activecolor: getThemeColour("accent") },
      xaxis: { ...axisDefaults, ...xaxis },
      yaxis: { ...axisDefaults, ...yaxis },
      ...layout,
    },
    {
      responsive: true,
      displaylogo: false,
      modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
      toImageButtonOptions: { format: "svg", filename: element.id || "chart" },
    },
  );
}
