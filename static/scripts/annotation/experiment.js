// An experiment's precision-recall curves, overlaid.

(async () => {
  const chart = document.getElementById("curves");
  const form = document.getElementById("overlay");
  const { outcomes, coverage } = (await sendRequest("GET", chart.dataset.apiUrl)).findings;
  const listNames = [...form.elements.source.options].slice(1).map(({ text }) => text.replace("Every measure in ", ""));

  const drawOverlay = () => {
    const { source, recall } = Object.fromEntries(new FormData(form));
    const isBestOfItsList = (outcome, index) =>
      outcomes.findIndex((other) => other.source === outcome.source) === index;
    const selectedOutcomes = outcomes.filter(source ? (outcome) => outcome.source === Number(source) : isBestOfItsList);
    const traces = selectedOutcomes.map((outcome) => ({
      x: outcome.recall.map((fraction) =>
        recall === "whole" ? fraction : fraction / coverage[outcome.source].coverage,
      ),
      y: outcome.precision,
      mode: "lines",
      name: escapeLabel(source ? outcome.label : `${listNames[outcome.source]}: ${outcome.label}`),
      line: source ? getRankingStyle(outcome) : getLineStyle(outcome.source),
    }));
    drawChart(chart, traces, {
      showlegend: true,
      xaxis: buildProportionAxis("recall"),
      yaxis: buildProportionAxis("precision"),
    });
  };
  form.addEventListener("change", drawOverlay);
  drawOverlay();
})();
