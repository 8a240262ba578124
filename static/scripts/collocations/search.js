// Headword autocompletion, as an ARIA combobox. The `/` key focuses the input.

for (const form of document.querySelectorAll("form[data-headwords]")) {
  const input = form.elements.node;
  const listbox = form.querySelector("[role=listbox]");
  let activeIndex = -1;
  let latestRequestId = 0;

  const showOptions = (options) => {
    listbox.replaceChildren(...options);
    listbox.hidden = !options.length;
    input.ariaExpanded = String(!listbox.hidden);
    setActiveOption(-1);
  };

  const setActiveOption = (index) => {
    activeIndex = index;
    [...listbox.children].forEach((option, optionIndex) => (option.ariaSelected = String(optionIndex === index)));
    if (index < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", listbox.children[index].id);
  };

  const createOption = ({ word, pos, frequency }, index) => {
    const item = Object.assign(document.createElement("li"), { id: `completion-${index}`, role: "option" });
    const detail = `${pos.toLowerCase()} ${frequency.toLocaleString("en")}`;
    item.append(
      Object.assign(document.createElement("bdi"), { textContent: word }),
      Object.assign(document.createElement("small"), { textContent: detail }),
    );
    item.addEventListener("click", () => {
      const parameters = new URLSearchParams(new FormData(form));
      parameters.set("node", word);
      parameters.set("pos", pos);
      location.assign(`${form.action}?${parameters}`);
    });
    return item;
  };

  input.addEventListener("input", async () => {
    const requestId = ++latestRequestId;
    const parameters = new URLSearchParams({ node: input.value, subcorpus: form.elements.subcorpus?.value ?? "" });
    const response = input.value.trim() && (await fetch(`${form.dataset.headwords}?${parameters}`));
    const items = response?.ok ? (await response.json()).items : [];
    if (requestId === latestRequestId) showOptions(items.map(createOption));
  });

  input.addEventListener("keydown", (event) => {
    const optionCount = listbox.children.length;
    if (event.key === "ArrowDown" && optionCount) setActiveOption((activeIndex + 1) % optionCount);
    else if (event.key === "ArrowUp" && optionCount)
      setActiveOption((activeIndex <= 0 ? optionCount : activeIndex) - 1);
    else if (event.key === "Enter" && activeIndex >= 0) listbox.children[activeIndex].click();
    else if (event.key === "Escape") showOptions([]);
    else return;
    event.preventDefault();
  });

  // The input keeps the focus, so that a click reaches the option before the list closes.
  listbox.addEventListener("mousedown", (event) => event.preventDefault());
  input.addEventListener("blur", () => (latestRequestId++, showOptions([])));
  input.addEventListener("focus", () => input.select());
  if (document.activeElement === input) input.select();

  // A view's own controls can change the headword.
  document.addEventListener("htmx:after:swap", ({ detail: { ctx } }) => {
    if (ctx.target?.id !== "view" || document.activeElement === input) return;
    input.value = document.getElementById("view").dataset.word;
  });

  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.closest("input, textarea, select")) return;
    event.preventDefault();
    input.focus();
  });
}
