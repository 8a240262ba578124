// Uploads with a progress bar, and the corpus management pages.

function uploadFiles(form, submitter) {
  const body = new FormData(form, submitter);
  const corpus = body.get("corpus").trim();
  body.delete("corpus");
  body.delete("files");
  // The files go last, so that the server validates the options before it receives them.
  for (const input of form.querySelectorAll("input[name=files]")) {
    for (const file of input.files) {
      const path = file.webkitRelativePath;
      if (!path.includes("/.")) body.append("files", file, path || file.name);
    }
  }
  const progressBar = form.querySelector("progress");
  const setBusy = (isBusy) => {
    progressBar.parentElement.hidden = !isBusy;
    for (const button of form.querySelectorAll("button")) button.disabled = isBusy;
    window.onbeforeunload = isBusy ? (event) => event.preventDefault() : null;
  };
  // Unlike fetch, XMLHttpRequest reports upload progress.
  const request = new XMLHttpRequest();
  request.open("POST", `/api/v1/corpora/${encodeURIComponent(corpus)}/imports`);
  request.responseType = "json";
  request.upload.onprogress = ({ loaded, total }) => (progressBar.value = loaded / total);
  request.onloadend = () => {
    setBusy(false);
    if (request.status === 202) location.assign(`/jobs/${request.response.id}`);
    else if (request.status === 401) waitForSignIn().then(() => uploadFiles(form, submitter));
    else showNotice(request.response?.detail ?? "The upload broke off, or is too large. Nothing was kept.");
  };
  setBusy(true);
  request.send(body);
}

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-upload]")) return;
  event.preventDefault();
  uploadFiles(event.target, event.submitter);
});

// Only changed values are sent, so that concurrent edits to other fields are not overwritten.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.metadata) return;
  event.preventDefault();
  const changedInputs = [...form.querySelectorAll("[data-field]")].filter(
    (input) => input.value !== input.defaultValue,
  );
  const entries = changedInputs.map((input) => [input.dataset.field, input.value]);
  const { new_field: field, new_value: value } = form.elements;
  if (value.value) entries.push([field.value, value.value]);
  const response = await sendRequest("PATCH", form.dataset.metadata, { metadata: Object.fromEntries(entries) }).catch(
    () => null,
  );
  if (!response) return;
  sessionStorage.notice = "Saved.";
  location.reload();
});

// A held import starts with the form's current options, even if the preview is stale.
document.addEventListener(
  "click",
  ({ target }) => {
    if (target.matches("[data-start]")) {
      target.dataset.body = JSON.stringify(serializeForm(document.getElementById("controls")));
    }
  },
  true,
);

let isEdited = false;

document.addEventListener("input", ({ target }) => {
  isEdited = true;
  if (!target.matches("[data-tick-all]")) return;
  for (const checkbox of target.form.querySelectorAll("tbody input")) checkbox.checked = target.checked;
});

// Reload when a recount finishes, unless that would discard unsaved input.
document.addEventListener("htmx:after:swap", () => {
  if (!isEdited && document.querySelector("[data-kind=recount] [data-state=done]")) location.reload();
});
