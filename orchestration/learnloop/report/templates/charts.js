// The work list exists only where the report is served.
document.getElementById("to-worklist").hidden = location.protocol === "file:";

// On a phone the findings are read first, and each one's charts open on a tap.
if (innerWidth <= 800) document.querySelectorAll("details").forEach(details => (details.open = false));

async function draw(chart) {
  const figure = JSON.parse(chart.nextElementSibling.textContent);
  const reset = chart.parentElement.querySelector(".reset");
  // Dragging to zoom would trap a finger that means to scroll.
  if (matchMedia("(pointer: coarse)").matches) figure.layout.dragmode = false;
  const plot = () => Plotly.newPlot(chart, structuredClone(figure.data), structuredClone(figure.layout), {
    responsive: true, displayModeBar: false, showTips: false,
  }).then(() => {
    reset.hidden = true;
    chart.on("plotly_relayout", change => {
      if (Object.keys(change).some(key => key.includes(".range"))) reset.hidden = false;
    });
  });
  reset.onclick = plot;
  await plot();
}

// One at a time, so that the top of the page is readable at once.
async function drawOpenCharts() {
  delete document.body.dataset.drawn;
  for (let chart; (chart = document.querySelector("details[open] .chart:not([data-begun])")); ) {
    chart.dataset.begun = "";
    await draw(chart);
    await new Promise(next => setTimeout(next));
  }
  document.body.dataset.drawn = "all";
}

let drawing = drawOpenCharts();
document.addEventListener("toggle", () => (drawing = drawing.then(drawOpenCharts)), true);
