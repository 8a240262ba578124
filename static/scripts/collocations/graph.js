// Navigation in the collocation graph: hover or focus highlights edges, and arrow keys move the focus.

const getTargetVertex = (event) => event.target.closest?.("#graph a");

function getAngle(vertex) {
  const { x, y } = vertex.querySelector("text").attributes;
  return Math.atan2(parseFloat(x.value) - 50, 50 - parseFloat(y.value));
}

function listRingVertices(ring) {
  return [...document.querySelectorAll(`#graph a[data-ring="${ring}"]`)].sort((a, b) => getAngle(a) - getAngle(b));
}

function highlightEdges(event) {
  const vertexIndex = getTargetVertex(event)?.dataset.word;
  if (!vertexIndex) return;
  const edgeLabels = [];
  for (const line of document.querySelectorAll("#graph line")) {
    const { source, target, text } = line.dataset;
    if (line.classList.toggle("highlighted", vertexIndex === source || vertexIndex === target)) edgeLabels.push(text);
  }
  document.getElementById("graph-status").textContent = edgeLabels.slice(0, 6).join(" · ");
}

function findNextVertex(vertex, key) {
  const ring = Number(vertex.dataset.ring);
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (step && ring) {
    const vertices = listRingVertices(ring);
    return vertices.at((vertices.indexOf(vertex) + step) % vertices.length);
  }
  const getProximity = (other) => Math.cos(getAngle(other) - getAngle(vertex));
  return listRingVertices(ring + (key === "ArrowDown" ? -1 : 1)).sort((a, b) => getProximity(b) - getProximity(a))[0];
}

document.addEventListener("mouseover", highlightEdges);
document.addEventListener("focusin", highlightEdges);
document.addEventListener("keydown", (event) => {
  if (!event.target.closest("#graph") || event.altKey || event.metaKey || event.ctrlKey) return;
  if (event.key === "Backspace") document.querySelector(".trail a:last-child")?.click();
  if (!event.key.startsWith("Arrow")) return;
  event.preventDefault();
  findNextVertex(getTargetVertex(event) ?? listRingVertices(0)[0], event.key)?.focus();
});
if (location.hash === "#graph") document.getElementById("graph")?.focus({ preventScroll: true });
