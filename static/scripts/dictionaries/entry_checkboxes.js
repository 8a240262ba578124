// Entry checkboxes in sketches and lists. One is checked if the selected dictionary has its collocation.

// The guard is needed because an htmx swap can run this script again.
window.entryCheckboxesReady ??= (() => {
  const DICTIONARIES_URL = "/api/v1/dictionaries";
  const CANDIDATE_FIELDS = [
    "node",
    "pos",
    "collocate",
    "collocate_pos",
    "relation",
    "node_slot",
    "preposition",
    "fused",
  ];
  const getPicker = () => document.getElementById("tick-bar");
  const listCheckboxes = () => [...document.querySelectorAll("input[data-tick]")];
  const getStorageKey = () => `dictionary:${getPicker().dataset.corpus}`;
  const parseCandidate = (checkbox) => Object.fromEntries(new URL(checkbox.dataset.tick, location).searchParams);
  const getDictionaryUrl = () => `${DICTIONARIES_URL}/${encodeURIComponent(getPicker().querySelector("select").value)}`;
  const pendingCheckboxes = new Set();
  let ticks = [];
  let lastChangedCheckbox = null;
  let taskQueue = Promise.resolve();
  const enqueueTask = (task) => (taskQueue = taskQueue.then(task).catch(() => {}));

  // A row with no relation or part of speech matches any value of that field.
  function findTick(checkbox) {
    const candidate = parseCandidate(checkbox);
    const matchesField = (pair, name) =>
      candidate[name] === undefined ||
      candidate[name].toLowerCase() === `${pair[name === "pos" ? "node_pos" : name]}`.toLowerCase();
    const matchesCandidate = ({ pair }) =>
      pair.node === candidate.node &&
      pair.collocate === candidate.collocate &&
      CANDIDATE_FIELDS.every((name) => matchesField(pair, name));
    return (
      ticks.find(matchesCandidate) ??
      ticks.find(
        ({ entry, part }) =>
          checkbox.createdTick?.part === part &&
          checkbox.createdTick.entry === entry &&
          checkbox.createdTick.lines === checkbox.dataset.tick,
      )
    );
  }

  async function loadDictionaryOptions() {
    const { corpus } = getPicker().dataset;
    const [{ items }, { language }] = await Promise.all([
      sendRequest("GET", DICTIONARIES_URL),
      sendRequest("GET", `/api/v1/corpora/${encodeURIComponent(corpus)}`),
    ]);
    const dictionaries = items.filter((dictionary) => dictionary.language === language);
    const defaultDictionary =
      dictionaries.find(({ name }) => name === localStorage.getItem(getStorageKey())) ??
      dictionaries.find((dictionary) => dictionary.corpus === corpus);
    const options = dictionaries.map(({ name }) => new Option(name, name, false, name === defaultDictionary?.name));
    getPicker()
      .querySelector("select")
      .replaceChildren(...(dictionaries.length ? options : [new Option("a new dictionary", "")]));
  }

  async function refreshCheckboxes() {
    if (!getPicker()) return;
    const select = getPicker().querySelector("select");
    if (!select.options.length) await loadDictionaryOptions();
    const nodes = [
      ...new Set(
        listCheckboxes().flatMap((checkbox) =>
          [parseCandidate(checkbox).node, checkbox.createdTick?.pair.node ?? []].flat(),
        ),
      ),
    ];
    ticks = [];
    for (let offset = 0; select.value && offset < nodes.length; offset += 100) {
      const query = new URLSearchParams(nodes.slice(offset, offset + 100).map((node) => ["node", node]));
      query.set("corpus", getPicker().dataset.corpus);
      ticks.push(...(await sendRequest("GET", `${getDictionaryUrl()}/ticks?${query}`)).items);
    }
    for (const checkbox of listCheckboxes())
      if (!pendingCheckboxes.has(checkbox)) checkbox.checked = Boolean(findTick(checkbox));
    const entry = [lastChangedCheckbox, ...listCheckboxes()]
      .filter((checkbox) => checkbox?.isConnected)
      .map(findTick)
      .find(Boolean)?.entry;
    const tickCount = ticks.filter((tick) => tick.entry === entry).length;
    const link = getPicker().querySelector("a");
    link.hidden = !entry;
    if (entry) link.href = `${getDictionaryUrl().replace("/api/v1", "")}/entries/${entry}`;
    link.textContent = `Open the entry (${tickCount})`;
  }

  async function saveTick(checkbox, isChecked) {
    // In a comparison, a row may be from the other corpus.
    const corpus = decodeURIComponent(checkbox.dataset.tick.match(/corpora\/([^/]+)/)[1]);
    if (!getPicker().querySelector("select").value) {
      await sendRequest("POST", DICTIONARIES_URL, { name: corpus, corpus });
      await loadDictionaryOptions();
    }
    const existingTick = findTick(checkbox);
    if (isChecked) {
      const candidateParameters = Object.entries(parseCandidate(checkbox)).filter(([name]) =>
        [...CANDIDATE_FIELDS, "layer", "node_layer", "context", "subcorpus"].includes(name),
      );
      const createdTick = await sendRequest("POST", `${getDictionaryUrl()}/ticks`, {
        ...Object.fromEntries(candidateParameters),
        corpus,
        measure: checkbox.dataset.measure,
      });
      checkbox.createdTick = { ...createdTick, lines: checkbox.dataset.tick };
    } else if (existingTick) {
      await sendRequest(
        "POST",
        `${getDictionaryUrl()}/entries/${existingTick.entry}/parts/${existingTick.part}/untick`,
        { version: existingTick.version },
      );
    }
    // The row's verdict follows, since a tick is a judgement too. A list may show another gold standard.
    if (!location.pathname.startsWith("/corpora/")) return;
    for (const button of checkbox.closest("tr").querySelectorAll(".marks button"))
      button.ariaPressed = String(isChecked && button.matches("[data-accept]"));
  }

  // Stop these events in the capture phase, so that they do not trigger the view's form.
  document.addEventListener(
    "change",
    (event) => {
      const { target } = event;
      if (target.matches("input[data-tick]")) {
        const isChecked = target.checked;
        pendingCheckboxes.add((lastChangedCheckbox = target));
        enqueueTask(() => saveTick(target, isChecked).finally(() => pendingCheckboxes.delete(target)));
      } else if (getPicker()?.contains(target)) localStorage.setItem(getStorageKey(), target.value);
      else return;
      event.stopPropagation();
      enqueueTask(refreshCheckboxes);
    },
    true,
  );
  document.addEventListener("htmx:after:swap", () => enqueueTask(refreshCheckboxes));
  window.addEventListener("pageshow", ({ persisted }) => persisted && enqueueTask(refreshCheckboxes));
  window.addEventListener("beforeunload", (event) => pendingCheckboxes.size && event.preventDefault());
  return enqueueTask(refreshCheckboxes);
})();
