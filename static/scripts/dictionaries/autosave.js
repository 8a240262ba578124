// The entry editor's autosave. Requests are sequential, and each carries the version on which its edit
// is based. The editor is then morphed to the server's HTML, and pending input is preserved.

const editor = document.getElementById("editor");
const SAVE_DEBOUNCE_MS = 700;
const POLL_INTERVAL_MS = 4000;

// The edits by field id that are unsaved, or are saved while their field still has the focus.
const pendingEdits = new Map();
let taskQueue = Promise.resolve();
let pendingTaskCount = 0;
let isOffline = false;
// The status text after a command has failed, until the next change is saved.
let commandFailure = null;
const missingBanner = document.getElementById("entry-missing");

const getDisplayedVersion = () => Number(editor.dataset.version);
const listUnsavedEdits = () =>
  [...pendingEdits.values()].filter((fieldEdit) => fieldEdit.value !== fieldEdit.savedValue);
const getStoredValue = (field) =>
  field.options ? (field.querySelector("[selected]")?.value ?? "") : field.defaultValue;

function renderSaveStatus() {
  let statusText = pendingTaskCount || listUnsavedEdits().length ? "Saving…" : (commandFailure ?? "Saved");
  if (listUnsavedEdits().some((fieldEdit) => isOffline || fieldEdit.isRejected)) statusText = "Not saved";
  if (!missingBanner.hidden) statusText = "Not saved: the entry is gone";
  document.getElementById("saving").textContent = statusText;
}

function enqueueTask(task) {
  pendingTaskCount++;
  renderSaveStatus();
  taskQueue = taskQueue
    .then(task)
    .catch(() => {})
    .finally(() => (pendingTaskCount--, renderSaveStatus()));
  return taskQueue;
}

async function refreshEditor() {
  const response = await fetchWithSession(location.href);
  missingBanner.hidden = response.status !== 404;
  if (!response.ok) return;
  const text = await response.text();
  const newFields = [...editor.querySelectorAll(".new-collocation input")].map((input) => [
    input,
    input.id,
    input.closest("[data-part]").dataset.part,
  ]);
  const focusedElement = document.activeElement;
  const id = focusedElement.id;
  await htmx.swap({ text, target: editor, select: "#editor", swap: "outerMorph", sourceElement: editor });
  for (const field of editor.querySelectorAll("[data-field], select")) {
    const value = pendingEdits.get(field.id)?.value ?? getStoredValue(field);
    if (field.value !== value) field.value = value;
  }
  for (const [input, inputId, senseId] of newFields) {
    if (input.isConnected && input.id === inputId) continue;
    // If the sense was removed, saving its pending collocation fails and offers to restore it.
    const replacement = document.getElementById(inputId);
    if (replacement) replacement.value = input.value;
    else addCollocation(senseId, input.value);
    input.value = "";
  }
  if (focusedElement.id !== id) focusedElement.blur();
  if (id && document.activeElement === document.body) document.getElementById(id)?.focus({ preventScroll: true });
}

// Applies `changes` to the URL's query parameters, which select the side panel's content.
function updateViewParameters(changes) {
  const url = new URL(location);
  for (const [name, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  history.replaceState(history.state, "", url);
  // Skip the refresh if a later call has changed the URL again.
  return enqueueTask(() => url.href === location.href && refreshEditor());
}

// A new collocation is stored in `pendingEdits`, so that it survives an outage or a conflict.
let collocationCount = 0;
function addCollocation(senseId, form) {
  if (!form.trim()) return;
  pendingEdits.set(`new-collocation-${collocationCount++}`, {
    part: senseId,
    value: form,
    savedValue: null,
    isNew: true,
  });
  saveAllFields();
}

async function sendField(fieldEdit) {
  const { part, name, value, isNew } = fieldEdit;
  const partUrl = `${editor.dataset.apiUrl}/parts/${part}`;
  if (fieldEdit.needsRestore) {
    fieldEdit.version = (await sendRequest("POST", `${partUrl}/restore`)).version;
    fieldEdit.needsRestore = false;
  }
  if (isNew) return sendRequest("POST", `${editor.dataset.apiUrl}/collocations`, { to: part, form: value });
  return sendRequest("PATCH", partUrl, {
    version: fieldEdit.version,
    [name]: name === "labels" ? value.split(",") : value,
  });
}

async function saveField(id) {
  const fieldEdit = pendingEdits.get(id);
  if (!fieldEdit || fieldEdit.isRejected || fieldEdit.value === fieldEdit.savedValue) return;
  const { value, isConfirmed } = fieldEdit;
  try {
    fieldEdit.version = (await sendField(fieldEdit)).version;
    Object.assign(fieldEdit, { savedValue: value, isConfirmed: false });
    isOffline = false;
    commandFailure = null;
    notice.replaceChildren();
    if (document.activeElement.id !== id || document.activeElement.options) dropSavedEdit(id);
  } catch (error) {
    isOffline = !error.status || error.status >= 500;
    if (isOffline) return;
    fieldEdit.isConfirmed = false;
    if (error.status === 404 && isConfirmed && !fieldEdit.needsRestore) {
      notice.replaceChildren();
      fieldEdit.needsRestore = true;
      return saveField(id);
    }
    fieldEdit.isRejected = true;
    // Without a field to show it in, the text would be invisible.
    await refreshEditor().catch(() => {});
    if (!document.getElementById(id) || (error.status !== 422 && missingBanner.hidden)) showConflict(id, error.message);
    return;
  }
  await refreshEditor();
}

function dropSavedEdit(id) {
  if (pendingEdits.get(id)?.value === pendingEdits.get(id)?.savedValue) pendingEdits.delete(id);
}

// Another user changed the field `id` or removed its part. Both values are kept until the user selects one.
function showConflict(id, message) {
  const card = document.getElementById("conflict").content.firstElementChild.cloneNode(true);
  const [remoteValueElement, localValueElement] = card.querySelectorAll("dd");
  const [field, fieldEdit, version] = [document.getElementById(id), pendingEdits.get(id), getDisplayedVersion()];
  fieldEdit.conflictElement = localValueElement;
  notice.replaceChildren();
  card.querySelector("p").textContent = message;
  remoteValueElement.textContent = field
    ? getStoredValue(field) || "(empty)"
    : "(Not on this page. If it was removed, “Keep mine” brings it back.)";
  if (!field) card.querySelector("[value=theirs]").textContent = "Discard mine";
  card.querySelector("[value=mine]").disabled = !missingBanner.hidden;
  localValueElement.textContent = fieldEdit.value;
  card.addEventListener("click", ({ target }) => {
    if (!target.value) return;
    card.remove();
    if (target.value === "mine")
      Object.assign(fieldEdit, {
        version,
        isRejected: false,
        conflictElement: null,
        savedValue: null,
        isConfirmed: true,
      });
    else pendingEdits.delete(id);
    enqueueTask(() => (pendingEdits.has(id) ? saveField(id) : refreshEditor()));
  });
  document.getElementById("conflicts").append(card);
}

function saveAllFields() {
  for (const [id, fieldEdit] of pendingEdits)
    if (fieldEdit.value !== fieldEdit.savedValue) enqueueTask(() => saveField(id));
}

// `buildRequest(version)` is called when the queued task runs. It returns [method, path relative to the
// entry's URL, body], or nothing to cancel.
function sendEdit(buildRequest, onSuccess) {
  saveAllFields();
  return enqueueTask(async () => {
    const [method, path, body] = buildRequest(getDisplayedVersion()) ?? [];
    if (!method) return;
    notice.replaceChildren();
    const result = await sendRequest(method, editor.dataset.apiUrl + path, body).catch((error) => {
      commandFailure = error.status < 500 ? "Not changed" : "Not saved";
    });
    if (result) commandFailure = null;
    for (const id of pendingEdits.keys()) dropSavedEdit(id);
    await refreshEditor();
    if (result) onSuccess?.(result);
  });
}

editor.addEventListener("input", ({ target: field }) => {
  if (!field.matches("[data-field]")) return;
  const newEdit = {
    part: field.closest("[data-part]").dataset.part,
    name: field.name,
    version: getDisplayedVersion(),
    savedValue: getStoredValue(field),
  };
  const fieldEdit = pendingEdits.get(field.id) ?? pendingEdits.set(field.id, newEdit).get(field.id);
  Object.assign(fieldEdit, { value: field.value, isRejected: Boolean(fieldEdit.conflictElement) });
  if (fieldEdit.conflictElement) fieldEdit.conflictElement.textContent = field.value;
  clearTimeout(fieldEdit.timer);
  // An emptied field is saved only when it loses the focus.
  if (field.options) saveAllFields();
  else if (field.value.trim()) fieldEdit.timer = setTimeout(enqueueTask, SAVE_DEBOUNCE_MS, () => saveField(field.id));
  renderSaveStatus();
});

editor.addEventListener("focusout", ({ target: { id } }) => {
  if (!pendingEdits.has(id)) return;
  enqueueTask(async () => {
    await saveField(id);
    const fieldEdit = pendingEdits.get(id);
    if (document.activeElement.id === id || !fieldEdit) return;
    if (
      fieldEdit.value === fieldEdit.savedValue ||
      (fieldEdit.isRejected && !fieldEdit.conflictElement && !fieldEdit.value.trim())
    ) {
      pendingEdits.delete(id);
      await refreshEditor();
    }
  });
});

setInterval(async () => {
  if (pendingTaskCount || document.hidden || editor.querySelector(".dragged")) return;
  // A poll shows no notice and no sign-in prompt, since the user did not initiate it.
  const response = await fetch(`${editor.dataset.apiUrl}/history`).catch(() => null);
  if (response?.ok || response?.status === 404) missingBanner.hidden = response.ok;
  if (isOffline) return saveAllFields();
  if (!missingBanner.hidden) renderSaveStatus();
  const change = response?.ok && (await response.json()).items[0];
  if (pendingTaskCount || !(change?.version > getDisplayedVersion())) return;
  await enqueueTask(refreshEditor);
  document.getElementById("saving").textContent += ` · ${change.author}: ${change.summary}`;
}, POLL_INTERVAL_MS);

window.addEventListener("beforeunload", (event) => {
  if (!listUnsavedEdits().length) return;
  saveAllFields();
  event.preventDefault();
});

// Delay navigation until pending saves finish, so that an export includes them.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]:not([data-view], [data-dialog])");
  if (!link || !pendingTaskCount || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const { href } = link;
  taskQueue.then(() => location.assign(href));
});
