// Starts Swagger UI from a file, because the Content-Security-Policy forbids inline scripts.

// Swagger UI nests its deep links in buttons, where screen readers cannot reach them.
const disableDeepLinks = ({ React }) => ({
  components: { DeepLink: ({ text }) => React.createElement("span", null, text) },
});

function addAriaAttributes(root) {
  for (const heading of root.querySelectorAll("h3.opblock-tag, .models > h4")) heading.ariaLevel = 2;
  for (const heading of root.querySelectorAll(".opblock h4")) heading.ariaLevel = 3;
  for (const select of root.querySelectorAll("[data-param-name] select"))
    select.ariaLabel = select.closest("tr").dataset.paramName;
  for (const example of root.querySelectorAll("pre.microlight")) example.tabIndex = 0;
}

const root = document.getElementById("swagger");
new MutationObserver(() => addAriaAttributes(root)).observe(root, { childList: true, subtree: true });
SwaggerUIBundle({
  url: "/openapi.json",
  domNode: root,
  deepLinking: true,
  validatorUrl: null,
  plugins: [disableDeepLinks],
});
