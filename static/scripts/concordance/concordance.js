// A concordance's filter and sample forms, its context dialog, and its distribution charts.

// `data-step="sample {size} {seed}"` appends a `then` parameter, with the form's values, to the URL.
document.addEventListener("submit", (event) => {
  const { step } = event.target.dataset;
  if (!step) return;
  event.preventDefault();
  const url = new URL(location);
  url.searchParams.append(
    "then",
    step.replace(/\{(\w+)\}/g, (_, name) => event.target.elements[name].value),
  );
  url.searchParams.delete("offset");
  location.assign(url);
});

function drawDistributions() {
  for (const figure of document.querySelectorAll("figure.distribution")) {
    const rows = [...figure.querySelectorAll("tbody tr")];
    const getColumnTexts = (column) => rows.map((row) => row.cells[column].textContent);
    const trace = {
      type: "bar",
      // Plot years on a linear axis, so that gaps in the corpus are visible.
      x: getColumnTexts(0).map((name) => (/^\d+s?$/.test(name) ? parseInt(name) : name)),
      y: rows.map((row) => Number(row.dataset.rate)),
      hovertext: rows.map(
        ({ cells: [name, f, tokens] }) => `${name.textContent}: ${f.textContent} in ${tokens.textContent} tokens`,
      ),
      hovertemplate: "%{y:.1f} per million<br>%{hovertext}<extra></extra>",
    };
    const isNumeric = typeof trace.x[0] === "number";
    const axisTicks = rows.length <= 15 && { tickvals: trace.x, ticktext: getColumnTexts(0) };
    const layout = {
      uirevision: figure.dataset.axis,
      xaxis: { title: { text: figure.dataset.axis }, type: isNumeric ? "linear" : "date", ...axisTicks },
      yaxis: { title: { text: "Per million tokens" } },
    };
    drawChart(figure.querySelector(".bars"), [trace], layout).then((chart) => {
      chart.removeAllListeners("plotly_click");
      chart.on("plotly_click", ({ points }) => rows[points[0].pointIndex].querySelector("a").click());
    });
  }
}

drawDistributions();
document.addEventListener("htmx:after:swap", () => {
  drawDistributions();
  const nodeElement = document.querySelector("dialog .tree .node");
  if (nodeElement) {
    const scrollContainer = nodeElement.closest(".scrollable");
    scrollContainer.scrollLeft = nodeElement.getBBox().x - scrollContainer.clientWidth / 2;
  }
});
