// Forms that call the API without reloading the page, since a token or a link is returned only once.
// `data-call` is the method and URL, `data-refresh` selects the element to reload, and `data-notice`
// is the success message. The form is reset afterwards unless it has `data-keep-values`.

const secretBox = document.getElementById("secret");

function showSecret({ token, link, name }) {
  secretBox.hidden = false;
  secretBox.querySelector("b")?.replaceChildren(name);
  const input = secretBox.querySelector("input");
  input.value = token ?? link;
  input.focus();
  input.select();
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  const {
    call: requestLine,
    confirm: question,
    refresh: refreshSelector,
    notice: successMessage,
    keepValues,
  } = form.dataset;
  if (!requestLine) return;
  event.preventDefault();
  if (form.ariaBusy === "true" || (question && !confirm(question))) return;
  form.ariaBusy = "true";
  try {
    const result = await sendRequest(...requestLine.split(" "), serializeForm(form));
    if (refreshSelector)
      await htmx.ajax("GET", location.pathname, {
        target: refreshSelector,
        select: refreshSelector,
        swap: "outerHTML",
      });
    if (result?.token ?? result?.link) showSecret(result);
    if (successMessage) showNotice(successMessage);
    if (keepValues === undefined) form.reset();
  } catch {
    // Reset a rejected role change, so that it does not appear saved.
    if (form.matches(".role")) form.reset();
  }
  form.ariaBusy = "false";
});

secretBox?.querySelector("button").addEventListener("click", () => {
  secretBox.querySelector("input").select();
  // Unlike the clipboard API, this also works on a server without TLS.
  if (document.execCommand("copy")) showNotice("Copied.");
});
