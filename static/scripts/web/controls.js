// Keeps a view's controls equal to a fresh load of its URL.

// The control that the user has typed into since the form was last sent.
let editedControl = null;

document.addEventListener("input", ({ target }) => (editedControl = target));
document.addEventListener("htmx:before:request", ({ target }) => {
  if (target === editedControl?.form) editedControl = null;
});

// Runs in the capture phase, before htmx reads the form.
document.addEventListener(
  "change",
  ({ target }) => {
    const dependentControl = target.form?.elements[target.dataset.clears];
    if (dependentControl) dependentControl.value = "";
  },
  true,
);

// A morph updates attributes, which a control ignores once the user has changed it.
function resetControl(control) {
  if (control.options) {
    control.selectedIndex = Math.max(
      [...control.options].findLastIndex((option) => option.defaultSelected),
      0,
    );
  } else if (control.type === "checkbox" || control.type === "radio") {
    control.checked = control.defaultChecked;
  } else if (control.value !== control.defaultValue) {
    control.value = control.defaultValue;
  }
}

document.addEventListener("htmx:after:swap", ({ detail: { ctx } }) => {
  if (ctx.target?.id !== "view") return;
  for (const control of document.querySelectorAll("#controls :is(input, select)")) {
    if (control !== editedControl) resetControl(control);
  }
});

// A form with `data-omit-empty` leaves its empty fields out of the URL.
document.addEventListener("formdata", ({ target, formData }) => {
  if (!("omitEmpty" in target.dataset)) return;
  const entries = [...formData];
  for (const [name] of entries) formData.delete(name);
  for (const [name, value] of entries) if (value) formData.append(name, value);
});
