// Figures travel as JSON in the page, so that no page needs an inline script.
for (const element of document.querySelectorAll("[data-figure]")) {
  const { data, layout } = JSON.parse(element.dataset.figure);
  Plotly.newPlot(element, data, layout, { responsive: true, displayModeBar: false });
}
