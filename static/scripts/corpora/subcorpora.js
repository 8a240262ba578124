// The subcorpus builder: checkboxes and ranges generate a definition, and selecting one reloads the view.

function selectSubcorpus(subcorpus) {
  const url = new URL(location);
  url.pathname = url.pathname.replace(/(\/corpora\/[^/]+)\/subcorpora$/, "$1/words");
  url.searchParams.delete("offset");
  if (subcorpus) url.searchParams.set("subcorpus", subcorpus);
  else url.searchParams.delete("subcorpus");
  location.assign(url);
}

function* iterFieldConditions(fieldset) {
  const name = fieldset.dataset.field;
  const escapeValue = (input) => input.value.replace(/[\\.+*?()|[\]{}^$"]/g, "\\$&");
  const checkedInputs = [...fieldset.querySelectorAll(":checked")];
  if (checkedInputs.length) yield `${name}="${checkedInputs.map(escapeValue).join("|")}"`;
  for (const input of fieldset.querySelectorAll("input[name]")) {
    if (!input.value) continue;
    yield input.name === "~" ? `${name}=".*${escapeValue(input)}.*"%c` : `${name}${input.name}${input.value}`;
  }
}

// Splits `definition` at each top-level `&`. With a top-level `|`, it is a single condition.
function splitConditions(definition) {
  const stringPattern = /"(?:\\.|[^"\\])*"/g;
  let masked = definition.replace(stringPattern, (text) => "_".repeat(text.length));
  for (let previous; previous !== masked;) {
    previous = masked;
    masked = masked.replace(/\([^()]*\)/g, (text) => "_".repeat(text.length));
  }
  if (masked.includes("|")) return [`(${definition})`];
  return [...masked.matchAll(/[^&]+/g)]
    .map(({ 0: text, index }) => definition.slice(index, index + text.length).trim())
    .filter(Boolean);
}

// Sets the controls that represent `condition`. Returns false if there are none.
function applyCondition(form, condition) {
  const unescapePattern = (pattern) => pattern.replace(/\\(.)/gs, "$1");
  const fieldset = [...form.querySelectorAll("[data-field]")].find(
    ({ dataset: { field } }) => condition.startsWith(field) && /^\s*[<>=]/.test(condition.slice(field.length)),
  );
  const [, operator, operand] = condition.slice(fieldset?.dataset.field.length).match(/^\s*([<>]?=)\s*(.*)$/s) ?? [];
  if (!fieldset || !operator) return false;
  const substring = operand.match(/^"\.\*((?:\\.|[^\\.+*?()|[\]{}^$])*)\.\*"%c$/s)?.[1];
  const input = fieldset.elements[operator === "=" && substring ? "~" : operator];
  if (input) {
    if (input.value) return false;
    input.value = substring ? unescapePattern(substring) : operand;
    return Boolean(input.value);
  }
  if (operator !== "=" || fieldset.querySelector(":checked")) return false;
  const pattern = operand.match(/^"(.*)"$/s)?.[1];
  const values = pattern === undefined ? [operand] : pattern.split(/(?<=(?<!\\)(?:\\\\)*)\|/).map(unescapePattern);
  const checkboxes = [...fieldset.querySelectorAll("[type=checkbox]")].filter((checkbox) =>
    values.includes(checkbox.value),
  );
  if (checkboxes.length !== values.length) return false;
  for (const checkbox of checkboxes) checkbox.checked = true;
  return true;
}

// For each form, the conditions of its definition that no control represents.
const otherConditions = new WeakMap();

function readDefinition(form) {
  for (const input of form.querySelectorAll("[data-field] input")) {
    if (input.type === "checkbox") input.checked = false;
    else input.value = "";
  }
  otherConditions.set(
    form,
    splitConditions(form.elements.definition.value).filter((condition) => !applyCondition(form, condition)),
  );
  for (const fieldset of form.querySelectorAll("[data-field]")) {
    if (!iterFieldConditions(fieldset).next().done) fieldset.closest("details").open = true;
  }
}

function initializeBuilder() {
  const form = document.querySelector("form[data-builder]");
  if (form && !otherConditions.has(form)) readDefinition(form);
}

initializeBuilder();
document.addEventListener("htmx:after:swap", initializeBuilder);

// Enter in the name field saves the subcorpus. Elsewhere it triggers the default button, which only selects.
document.addEventListener("keydown", (event) => {
  const { form, name } = event.target;
  if (event.key !== "Enter" || event.isComposing || name !== "title" || !form?.dataset.builder) return;
  event.preventDefault();
  form.requestSubmit(form.elements.save);
});

document.addEventListener("input", async ({ target }) => {
  const form = target.closest("form[data-builder]");
  if (!form || target.name === "title") return;
  const { definition } = form.elements;
  if (target === definition) readDefinition(form);
  else {
    const conditions = [...form.querySelectorAll("[data-field]")].flatMap((fieldset) => [
      ...iterFieldConditions(fieldset),
    ]);
    definition.value = [...conditions, ...otherConditions.get(form)].join(" & ");
  }
  const subcorpus = definition.value;
  const response = await fetch(`${form.dataset.builder}/metadata?${new URLSearchParams({ subcorpus, limit: 1 })}`);
  const { detail, documents, tokens } = await response.json();
  if (subcorpus !== definition.value) return;
  form.querySelector("[role=status]").textContent =
    detail ?? `Documents: ${documents.toLocaleString("en")}. Tokens: ${tokens.toLocaleString("en")}.`;
});

document.addEventListener("submit", async (event) => {
  const { builder: corpusApiUrl } = event.target.dataset;
  if (!corpusApiUrl) return;
  event.preventDefault();
  const { definition, title } = event.target.elements;
  try {
    if (event.submitter?.name === "save") {
      const savedSubcorpus = await sendRequest("POST", `${corpusApiUrl}/subcorpora`, {
        name: title.value,
        definition: definition.value,
      });
      selectSubcorpus(savedSubcorpus.name);
    } else {
      await sendRequest(
        "GET",
        `${corpusApiUrl}/metadata?${new URLSearchParams({ subcorpus: definition.value, limit: 1 })}`,
      );
      selectSubcorpus(definition.value);
    }
  } catch (error) {
    event.target.querySelector("[role=status]").textContent = error.message;
  }
});

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-subcorpus]");
  if (button) selectSubcorpus(button.dataset.subcorpus);
});
