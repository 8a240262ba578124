// A dictionary's headword list: adding to it, and changing an entry's status or assignee in place.

const reloadList = () => htmx.ajax("GET", location.href, { target: "#main", select: "#main", swap: "outerMorph" });

function reportAdded({ added, existing, absent, respelled }) {
  const formatTruncatedList = (words) =>
    words.slice(0, 20).join(", ") + (words.length > 20 ? ` and ${words.length - 20} more` : "");
  const changes = Object.entries(respelled).map(([from, to]) => `${from} → ${to}`);
  const lines = [
    `Added ${added.toLocaleString("en")}${existing ? `; ${existing.toLocaleString("en")} already there` : ""}.`,
    absent.length && `Not in the corpus: ${formatTruncatedList(absent)}.`,
    changes.length && `Spelled as in the corpus: ${formatTruncatedList(changes)}.`,
  ];
  showNotice(lines.filter(Boolean).join("\n"));
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.headwordsTo) return;
  event.preventDefault();
  const textarea = form.querySelector("textarea");
  const submittedText = textarea?.value;
  const result = await sendRequest("POST", form.dataset.headwordsTo, serializeForm(form)).catch(() => null);
  if (!result) return;
  // Keep the headwords that were typed while the request was in flight.
  if (textarea?.value === submittedText) form.reset();
  else if (textarea.value.startsWith(submittedText))
    textarea.value = textarea.value.slice(submittedText.length).trimStart();
  await reloadList();
  reportAdded(result);
});

let taskQueue = Promise.resolve();
document.addEventListener("change", ({ target }) => {
  const row = target.closest("[data-entry]");
  const change = { [target.name]: target.value };
  if (!row) return;
  taskQueue = taskQueue.then(async () => {
    await sendRequest("PATCH", row.dataset.entry, { ...change, version: row.dataset.version }).catch(() => {});
    await reloadList();
    for (const option of document.querySelectorAll("[data-entry] option")) option.selected = option.defaultSelected;
  });
});
