// Behaviour shared by all pages: the dialog, progress bars,
// and forms and buttons that call the REST API through requests.js.

const dialog = document.getElementById("dialog");

// Fields named `sizes[]` give a list, and `classes[0].name` a list of objects.
// A form with a file input is sent as multipart form data.
function serializeForm(form, submitter) {
  const formData = new FormData(form, submitter);
  if (form.querySelector("input[type=file]")) return formData;
  const body = {};
  for (const [name, value] of formData) {
    const [, listName, index, field] = name.match(/^(\w+)\[(\d*)\]\.?(\w*)$/) ?? [];
    if (field) ((body[listName] ??= [])[index] ??= {})[field] = value;
    else if (listName) (body[listName] ??= []).push(value);
    else body[name] = value;
  }
  return body;
}

// Sends the request in `data-send="POST /api/v1/lists"` of a form or a button, then reloads the page.
// `data-confirm` is a confirmation prompt. `data-redirect="/lists/{id}"` replaces the reload, and
// `data-notice` is shown on the next page; their placeholders are keys of the response's JSON.
async function sendAction(element, body) {
  const { confirm: question, redirect: redirectTemplate } = element.dataset;
  if (element.ariaBusy === "true" || (question && !confirm(question))) return;
  element.ariaBusy = "true";
  try {
    const result = await sendRequest(...element.dataset.send.split(" "), body);
    if (element.dataset.notice) sessionStorage.notice = fillTemplate(element.dataset.notice, result, String);
    if (redirectTemplate) location.assign(fillTemplate(redirectTemplate, result, encodeURIComponent));
    else location.reload();
  } catch {
    element.ariaBusy = "false";
  }
}

function fillTemplate(template, result, escape) {
  return template.replace(/\{(\w+)\}/g, (_, key) => escape(result[key]));
}

if (sessionStorage.notice) showNotice(sessionStorage.notice);
delete sessionStorage.notice;

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.send) return;
  event.preventDefault();
  sendAction(event.target, serializeForm(event.target, event.submitter));
});

document.addEventListener("click", async (event) => {
  if (notice.contains(event.target)) notice.replaceChildren();
  const button = event.target.closest("button[data-send]");
  if (button) sendAction(button, button.dataset.body && JSON.parse(button.dataset.body));
  const link = event.target.closest("a[data-dialog]");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    link.ariaBusy = "true";
    await htmx.ajax("GET", link.href, { target: "#dialog-body", select: "#detail", swap: "innerHTML" });
    link.ariaBusy = null;
  }
});

document.addEventListener("htmx:after:swap", ({ detail: { ctx } }) => {
  if (ctx.target?.id === "dialog-body" && !dialog.open) dialog.showModal();
});
for (const name of ["change", "submit"]) {
  document.addEventListener(name, () => notice.replaceChildren(), true);
}

// Like `fetch`, but polls while the server responds with 202, and shows its progress in `container`.
async function fetchWithProgress(url, options, container) {
  const headers = { ...options.headers, prefer: "respond-async" };
  let progressElement;
  try {
    for (;;) {
      const response = await fetchWithSession(url, { ...options, headers });
      if (!response.headers.has("preference-applied")) return response;
      const { stage, progress } = await response.json();
      progressElement = container.querySelector(".task-progress");
      if (!progressElement)
        container.replaceChildren((progressElement = progressTemplate.content.firstElementChild.cloneNode(true)));
      progressElement.querySelector("span").textContent = stage;
      // The bar is indeterminate until the task reports progress.
      if (progress) progressElement.querySelector("progress").value = progress;
      else progressElement.querySelector("progress").removeAttribute("value");
      await new Promise((resolve) => setTimeout(resolve, 150));
    }
  } finally {
    if (container === notice) progressElement?.remove();
  }
}

const progressTemplate = document.getElementById("progress-template");
const pageProgress = document.getElementById("page-progress");
if (pageProgress)
  fetchWithProgress(location.href, {}, pageProgress).then(
    () => location.reload(),
    () => {},
  );
document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
  ctx.fetch = (url, options) => fetchWithProgress(url, options, notice);
});

// Keep `details` elements open when htmx morphs the view.
htmx.config.morphIgnore.push("open");
