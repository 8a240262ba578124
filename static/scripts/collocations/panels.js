// A masonry layout: each panel spans as many grid rows of ROW_HEIGHT pixels as its height needs.

const ROW_HEIGHT = 4;

const panelObserver = new ResizeObserver((entries) => {
  for (const { target, borderBoxSize } of entries) {
    target.style.gridRowEnd = `span ${Math.ceil(borderBoxSize[0].blockSize / ROW_HEIGHT)}`;
  }
});

function packPanels() {
  panelObserver.disconnect();
  for (const panel of document.querySelectorAll(".panel")) panelObserver.observe(panel);
}

packPanels();
document.addEventListener("htmx:after:swap", packPanels);
