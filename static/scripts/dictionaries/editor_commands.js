// The entry editor's commands, by button, keyboard and drag and drop. They save through autosave.js.

const PARENT_KINDS = {
  sense: ["entry"],
  section: ["sense"],
  group: ["section", "sense"],
  collocation: ["group", "section", "sense"],
  example: ["collocation"],
};
const getEnclosingPart = (element) => element?.closest("[data-part]");
const getPartId = (part) => part?.dataset.part;
const getPartById = (id) => (id === "entry" ? editor : document.getElementById(`part-${id}`));
const getParentPart = (part) => getEnclosingPart(part.parentElement);
const focusPart = (id) => document.getElementById(`handle-${id}`)?.focus();

function getSibling(part, direction) {
  const other = direction < 0 ? part.previousElementSibling : part.nextElementSibling;
  return other?.dataset.kind === part.dataset.kind ? other : null;
}
const isOnlyChild = (part) => !getSibling(part, -1) && !getSibling(part, 1);

// `findDestination` returns [new parent, next sibling]. It is called when the queued task runs, so
// that rapid key presses accumulate.
function movePart(id, findDestination) {
  const buildRequest = (version) => {
    const [to, before] = (getPartById(id) && findDestination(getPartById(id))) ?? [];
    return to && ["POST", `/parts/${id}/move`, { version, to: getPartId(to), before: getPartId(before) }];
  };
  sendEdit(buildRequest, () => getPartById(id)?.scrollIntoView({ block: "nearest" }));
}

// A group's first or last collocation leaves the group. An only child moves past the adjacent group.
function findAdjacentDestination(part, direction) {
  const other = getSibling(part, direction);
  if (other) return [getParentPart(part), direction < 0 ? other : getSibling(other, 1)];
  if (part.dataset.kind !== "collocation") return null;
  const group = getParentPart(part);
  const skippedGroup = isOnlyChild(part) ? getSibling(group, direction) : group;
  return skippedGroup && [getParentPart(group), direction < 0 ? skippedGroup : getSibling(skippedGroup, 1)];
}

function findRegroupDestination(part) {
  const group = getParentPart(part);
  return isOnlyChild(part) ? [getSibling(group, -1)] : [getParentPart(group), getSibling(group, 1)];
}

function removePart(id, buildRequest) {
  const rows = [...editor.querySelectorAll(".phrase")];
  const index = rows.indexOf(getPartById(id));
  const nextId = index < 0 ? null : getPartId(rows[index + 1] ?? rows[index - 1]);
  // The focus moves before the response, so that a second key press acts on the next line.
  focusPart(nextId);
  sendEdit((version) => getPartById(id) && buildRequest(version));
}

const typeAheadInput = document.getElementById("type-ahead");

// Buffers keystrokes until `rendering` resolves, then appends them to the element from `getField`.
async function bufferKeystrokes(rendering, getField) {
  const previousFocus = document.activeElement;
  typeAheadInput.focus({ preventScroll: true });
  await rendering;
  const [field, text] = [getField(), typeAheadInput.value];
  if (document.activeElement === typeAheadInput) (field ?? previousFocus).focus();
  if (!field || !text) return;
  typeAheadInput.value = "";
  field.setRangeText(text, field.value.length, field.value.length, "end");
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

let isAddingSense = false;
async function addSense() {
  if (isAddingSense) return typeAheadInput.focus({ preventScroll: true });
  isAddingSense = true;
  let senseId;
  const rendering = sendEdit(
    () => ["POST", "/senses", {}],
    ({ senses }) => (senseId = senses.at(-1).id),
  );
  await bufferKeystrokes(rendering, () => document.getElementById(`indicator-${senseId}`));
  isAddingSense = false;
}

// Runs after pending saves and lists the displayed history. The server rejects the restore if there are newer changes.
function confirmRestore(version) {
  const changes = [...editor.querySelectorAll(".history [data-version]")].filter(
    ({ dataset }) => Number(dataset.version) > version,
  );
  const authors = new Intl.ListFormat("en").format(new Set(changes.map(({ dataset }) => dataset.author)));
  const lines = changes
    .slice(0, 8)
    .map((change) => `• ${change.dataset.author}: ${change.querySelector("bdi").textContent}`);
  if (changes.length > lines.length) lines.push(`• and ${changes.length - lines.length} more`);
  return confirm(
    `Restore version ${version}? This reverts later changes by ${authors}:\n\n${lines.join("\n")}\n\n` +
      "The status and the assignee stay as they are. Undo reverses the restore.",
  );
}

const sendCommand = (path, buildBody = () => ({})) => sendEdit((version) => ["POST", path, buildBody(version)]);
const COMMANDS = {
  undo: () => sendCommand("/undo"),
  redo: () => sendCommand("/redo"),
  draft: () => sendCommand("/draft"),
  review: () => sendEdit((version) => ["PATCH", "", { version, automatic: false }]),
  restore: (_, to) =>
    sendEdit((version) => (confirmRestore(Number(to)) ? ["POST", "/restore", { version, to }] : null)),
  sense: addSense,
  dismiss: (_, candidate) => sendCommand("/../../dismissals", () => JSON.parse(candidate)),
  tick: (_, candidate) => sendCommand("/../../ticks", () => JSON.parse(candidate)),
  example: (id, choice) => sendCommand(`/parts/${id}/examples`, () => JSON.parse(choice)),
  keep: (id) => sendEdit((version) => ["PATCH", `/parts/${id}`, { version, kept: true }]),
  withhold: (id) => sendEdit((version) => ["PATCH", `/parts/${id}`, { version, kept: false }]),
  regroup: (id) => movePart(id, findRegroupDestination),
  remove: (id) => removePart(id, (version) => ["DELETE", `/parts/${id}?version=${version}`]),
  reject: (id) => removePart(id, (version) => ["POST", `/parts/${id}/reject`, { version }]),
  details: (id) =>
    bufferKeystrokes(updateViewParameters({ panel: null }), () => document.getElementById(`labels-${id}`)),
};

editor.addEventListener("click", (event) => {
  const { target } = event;
  const button = target.closest("[data-command]");
  const link = target.closest("a[data-view]");
  if (button) COMMANDS[button.dataset.command](getPartId(getEnclosingPart(button)), button.value);
  else if (link) {
    event.preventDefault();
    const { panel, examples } = Object.fromEntries(new URL(link.href).searchParams);
    updateViewParameters({ panel, examples });
  } else if (target.closest(".phrase") && !target.closest("input")) {
    focusPart(getPartId(getEnclosingPart(target)));
  }
});

editor.addEventListener("focusin", ({ target }) => {
  const row = target.closest(".phrase");
  if (!row || target.dataset.command || new URL(location).searchParams.get("part") === getPartId(row)) return;
  editor.querySelector(".phrase[aria-current]")?.removeAttribute("aria-current");
  row.ariaCurrent = "true";
  updateViewParameters({ part: getPartId(row), examples: null });
});

editor.addEventListener("change", ({ target }) => {
  const { id, value } = target;
  if (id === "compared") updateViewParameters({ corpus: value });
  if (id === "to-sense") movePart(getPartId(getEnclosingPart(target)), () => [getPartById(value)]);
});

editor.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  addCollocation(getPartId(getEnclosingPart(form)), form.elements.form.value);
  form.reset();
});

// Returns the command for a keydown event, if any. Unmodified letters apply only on a drag handle.
function resolveKeyCommand({ key, target, altKey, ctrlKey, metaKey, shiftKey, isComposing }) {
  const part = getEnclosingPart(target);
  const [id, kind] = [getPartId(part), part?.dataset.kind];
  const isOnHandle = target.matches(".handle");
  const direction = { ArrowUp: -1, ArrowDown: 1 }[key];
  if (isComposing || target.closest("dialog, #type-ahead")) return null;
  if (ctrlKey || metaKey) {
    const historyCommand = { z: shiftKey ? "redo" : "undo", y: "redo" }[key.toLowerCase()];
    const isTyping = pendingEdits.has(target.id) || (target.form && target.value);
    return !isTyping && COMMANDS[historyCommand];
  }
  if (!editor.contains(target) || target.options) return null;
  if (direction && altKey)
    return PARENT_KINDS[kind] && (() => movePart(id, (currentPart) => findAdjacentDestination(currentPart, direction)));
  if (direction && (isOnHandle || (target.matches("input") && target.closest(".phrase, .section")))) {
    const getFocusTarget = (handle) => (isOnHandle ? handle : handle.nextElementSibling);
    const focusTargets = [...target.closest("#sheet, #side").querySelectorAll(".handle")].map(getFocusTarget);
    return () => focusTargets[focusTargets.indexOf(target) + direction]?.focus();
  }
  if (key === "Escape") return () => focusPart(kind === "example" && isOnHandle ? getPartId(getParentPart(part)) : id);
  if (key === "Enter" && target.matches("input[data-field]")) return () => (target.blur(), focusPart(id));
  if (!isOnHandle || altKey) return null;
  if (key === "Enter") return () => part.querySelector("[data-field]")?.focus();
  if (key === "Delete" || key === "Backspace") return () => COMMANDS.remove(id);
  if (/^[1-9]$/.test(key) && PARENT_KINDS[kind].includes("sense")) {
    return () =>
      movePart(id, (currentPart) => [
        [...editor.querySelectorAll(".sense")].find(
          (sense, index) => index === key - 1 && !sense.contains(currentPart),
        ),
      ]);
  }
  const command = kind === "collocation" && { g: "regroup", x: "reject", d: "details" }[key.toLowerCase()];
  return command && (() => COMMANDS[command](id));
}

document.addEventListener("keydown", (event) => {
  const command = resolveKeyCommand(event);
  if (!command) return;
  event.preventDefault();
  command();
});

// Returns [element to highlight, its `data-drop` value, new parent, next sibling], or null.
function findDropTarget(part, { clientX, clientY }) {
  const { kind } = part.dataset;
  for (
    let hoveredPart = getEnclosingPart(document.elementFromPoint(clientX, clientY));
    hoveredPart;
    hoveredPart = getParentPart(hoveredPart)
  ) {
    if (part.contains(hoveredPart)) return null;
    const { top, height } = hoveredPart.getBoundingClientRect();
    const verticalFraction = (clientY - top) / height;
    const direction = verticalFraction < 0.5 ? -1 : 1;
    const buildAdjacentTarget = (other) => [
      other,
      direction < 0 ? "before" : "after",
      getParentPart(other),
      direction < 0 ? other : getSibling(other, 1),
    ];
    if (kind === "collocation" && hoveredPart.dataset.kind === kind) {
      // The outer edge of a group's first or last line lies between two groups.
      const isBetween = Math.abs(verticalFraction - 0.5) > 0.28 && !getSibling(hoveredPart, direction);
      return isBetween ? buildAdjacentTarget(getParentPart(hoveredPart)) : buildAdjacentTarget(hoveredPart);
    }
    if (hoveredPart.dataset.kind === kind || (kind === "collocation" && hoveredPart.dataset.kind === "group"))
      return buildAdjacentTarget(hoveredPart);
    if (PARENT_KINDS[kind].includes(hoveredPart.dataset.kind) && !hoveredPart.contains(part))
      return [hoveredPart, "into", hoveredPart];
  }
  return null;
}

editor.addEventListener("pointerdown", (pointerEvent) => {
  if (!pointerEvent.target.matches(".handle") || pointerEvent.button) return;
  const part = getEnclosingPart(pointerEvent.target);
  const dragController = new AbortController();
  const addDragListener = (name, listener) =>
    document.addEventListener(name, listener, { signal: dragController.signal });
  let dropTarget = null;
  const setDropTarget = (newTarget) => {
    dropTarget?.[0].removeAttribute("data-drop");
    dropTarget = newTarget;
    dropTarget?.[0].setAttribute("data-drop", dropTarget[1]);
  };
  const endDrag = () => (setDropTarget(null), part.classList.remove("dragged"), dragController.abort());
  addDragListener("pointermove", (event) => {
    part.classList.add("dragged");
    setDropTarget(findDropTarget(part, event));
    scrollBy(0, event.clientY < 90 ? -12 : event.clientY > innerHeight - 40 ? 12 : 0);
  });
  addDragListener("pointerup", () => {
    const [to, before] = dropTarget?.slice(2).map(getPartId) ?? [];
    if (to) movePart(getPartId(part), () => [getPartById(to), getPartById(before)]);
    endDrag();
  });
  addDragListener("pointercancel", endDrag);
  addDragListener("keydown", ({ key }) => key === "Escape" && endDrag());
});

renderSaveStatus();
