// The annotation screen. Candidates are prefetched, so the next one appears without waiting for the server.

const PREFETCH_COUNT = 6;
const MAX_CARDS = 50;
const POLL_INTERVAL_MS = 3000;
const { api: apiPrefix, queue: queueId, measures: measureLabelsJson } = document.getElementById("annotation").dataset;
const getElement = (id) => document.getElementById(id);
const createElement = (tag, textContent, className = "") =>
  Object.assign(document.createElement(tag), { textContent, className });
const formatNumber = (number) => number.toLocaleString("en");

const cards = [];
const answers = [];
let displayedCard = null;
let pendingTaskCount = 0;
let loadCallCount = 0;
let isLoaded = false;
let leasedCount = 0;
let pollTimer;
let progressCallCount = 0;
// Requests are sequential, so an undo reaches the server after the answer that it reverts.
let taskQueue = Promise.resolve();

function enqueueTask(task) {
  pendingTaskCount++;
  isLoaded = false;
  taskQueue = taskQueue
    .then(task)
    .then(
      () => (loadCards(), refreshProgress()),
      // `sendRequest` has shown the error. A successful `loadCards` would remove that notice.
      () => {},
    )
    .finally(() => (pendingTaskCount--, renderScreen()));
  renderScreen();
}

function renderSentence({ left, node, right, marks, document: source }) {
  // Mark offsets are in code points, not UTF-16 code units.
  const codePoints = [...(left + node + right)];
  const item = createElement("li", "");
  let offset = 0;
  for (const { start, end, role } of marks) {
    item.append(
      codePoints.slice(offset, start).join(""),
      createElement("mark", codePoints.slice(start, end).join(""), role),
    );
    offset = end;
  }
  const sourceElement = createElement("span", "", "source");
  sourceElement.append(createElement("bdi", source.name));
  item.append(codePoints.slice(offset).join(""), sourceElement);
  return item;
}

function describeEmptyQueue() {
  return leasedCount ? "Other annotators hold the remaining candidates" : "This queue has nothing more for you";
}

function renderScreen() {
  const card = cards[0];
  getElement("recent").replaceChildren(
    ...answers
      .slice(-8)
      .reverse()
      .map(({ card, label, id }) => {
        const item = createElement("li", "");
        item.append(
          createElement("bdi", card.citation, "word"),
          " ",
          createElement("small", id ? label || "skipped" : "saving…"),
        );
        return item;
      }),
  );
  getElement("undo").disabled = !answers.length;
  if (!card) getElement("citation").textContent = isLoaded && !pendingTaskCount ? describeEmptyQueue() : "Loading…";
  if (card === displayedCard) return;
  displayedCard = card;
  if (card) getElement("citation").textContent = card.citation;
  getElement("heading").textContent = [card?.heading, card?.skipped && "skipped earlier"].filter(Boolean).join(" · ");
  getElement("lines").hidden = !card?.lines;
  getElement("lines").href = card?.lines?.slice(apiPrefix.length) ?? "";
  getElement("examples").replaceChildren(...(card?.examples ?? []).map(renderSentence));
  getElement("revealed").textContent = "";
  getElement("evidence").hidden = !card;
  getElement("evidence").search = getElement("evidence").search.replace(/\brow=\d+/, `row=${card?.row ?? 0}`);
}

// At most one request is in flight. Calls made meanwhile are coalesced into one more request.
async function refreshProgress() {
  if (!getElement("progress") || progressCallCount++) return;
  try {
    const {
      found: foundCount,
      expected,
      remaining,
      drawn,
      recent,
      recently_found,
    } = await sendRequest("GET", `${apiPrefix}/queues/${queueId}/progress`);
    const sentences = [
      `${formatNumber(foundCount)} found.`,
      recent && `${recently_found} of the last ${recent} suggestions were true.`,
      expected !== null && `The model expects about ${formatNumber(expected)} more.`,
      drawn &&
        `By the random draws (${formatNumber(drawn)} so far), ${formatNumber(remaining.low)} to ${formatNumber(remaining.high)} remain, at 95% confidence.`,
    ];
    getElement("progress").textContent = sentences.filter(Boolean).join(" ");
  } catch {
    // `sendRequest` has shown the error, and the next answer repeats the request.
  } finally {
    const isStale = progressCallCount > 1;
    progressCallCount = 0;
    if (isStale) refreshProgress();
  }
}

function listHeldRows() {
  return [...cards, ...answers.filter(({ id }) => !id).map(({ card }) => card)].map(({ row }) => row);
}

// Returns the new cards. Cards whose lease was lost are dropped, except the one on screen.
async function requestCards(options) {
  const answerCount = answers.length;
  const { items, judged, left, skipped, leased, lost } = await sendRequest(
    "POST",
    `${apiPrefix}/queues/${queueId}/next`,
    { ...options, have: listHeldRows().slice(0, 200) },
  );
  cards.splice(1, Infinity, ...cards.slice(1).filter(({ row }) => !lost.includes(row)));
  leasedCount = leased;
  const counts = [
    `${formatNumber(left)} to go`,
    skipped && `${formatNumber(skipped)} skipped`,
    leased && `${formatNumber(leased)} with other annotators`,
  ];
  getElement("tally").textContent = `You have judged ${formatNumber(judged)}; ${counts.filter(Boolean).join(", ")}.`;
  getElement("revisit").hidden = !skipped;
  const knownRows = [...listHeldRows(), ...answers.slice(answerCount).map(({ card }) => card.row)];
  return items.filter(({ row }) => !knownRows.includes(row));
}

async function loadCards() {
  if (loadCallCount++) return;
  clearTimeout(pollTimer);
  let hasFailed = false;
  try {
    const newCards = await requestCards({ count: Math.max(0, PREFETCH_COUNT - cards.length) });
    cards.push(...newCards);
    if (newCards.length && cards.length < PREFETCH_COUNT / 2) loadCallCount++;
    isLoaded = !newCards.length && loadCallCount === 1;
  } catch (error) {
    hasFailed = true;
    if (error.status < 500) return;
  } finally {
    if (loadCallCount > 1) queueMicrotask(loadCards);
    loadCallCount = 0;
  }
  renderScreen();
  if (!cards.length && (hasFailed || leasedCount)) pollTimer = setTimeout(loadCards, POLL_INTERVAL_MS);
}

async function revisitSkipped() {
  const skippedCards = await requestCards({ count: Math.max(0, MAX_CARDS - cards.length), skipped: true }).catch(
    () => [],
  );
  cards.push(...skippedCards);
  cards.sort((first, second) => second.skipped - first.skipped);
  renderScreen();
}

function submitAnswer(label) {
  if (!cards.length) return;
  const answer = { card: cards.shift(), label, note: getElement("note").value };
  answers.push(answer);
  getElement("note").value = "";
  enqueueTask(async () => {
    try {
      const body = { row: answer.card.row, label, note: answer.note };
      answer.id = (await sendRequest("POST", `${apiPrefix}/queues/${queueId}/judgements`, body)).id;
      notice.replaceChildren();
    } catch (error) {
      if (answers.includes(answer)) restoreCard(answer);
      throw error;
    }
  });
}

function restoreCard(answer) {
  answers.splice(answers.indexOf(answer), 1);
  cards.splice(0, Infinity, answer.card, ...cards.filter(({ row }) => row !== answer.card.row));
  getElement("note").value = answer.note;
}

// The card is restored before any request is sent, so that the next key press judges it.
function undoAnswer() {
  const answer = answers.at(-1);
  if (!answer) return;
  restoreCard(answer);
  enqueueTask(async () => {
    if (!answer.id) return;
    try {
      await sendRequest("POST", `${apiPrefix}/queues/${queueId}/undo`, { row: answer.card.row, judgement: answer.id });
    } catch (error) {
      // The judgement remains in effect, unless the user has answered the card again.
      if (cards.includes(answer.card)) {
        cards.splice(cards.indexOf(answer.card), 1);
        answers.push(answer);
      }
      throw error;
    }
  });
}

async function revealScores() {
  const card = cards[0];
  if (!card) return;
  const { scores, reason, labels } = await sendRequest("GET", `${apiPrefix}/queues/${queueId}/candidates/${card.row}`);
  const scoreTexts = Object.entries(scores).map(
    ([name, score]) => `${JSON.parse(measureLabelsJson)[name] ?? name} ${+score.toFixed(2)}`,
  );
  const labelTexts = labels.map(([name, label]) => `${name}: ${label}`);
  if (card === displayedCard)
    getElement("revealed").textContent = [reason, ...scoreTexts, ...labelTexts].filter(Boolean).join(" · ");
}

for (const button of document.querySelectorAll("[data-label]"))
  button.onclick = () => submitAnswer(button.dataset.label);
getElement("undo").onclick = undoAnswer;
getElement("revisit").onclick = revisitSkipped;
getElement("reveal").onclick = revealScores;

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input, textarea, select")) {
    // Blurring a form's input would cancel its submission by Enter, as in the sign-in prompt.
    if (!event.target.form && ["Enter", "Escape"].includes(event.key)) event.target.blur();
    return;
  }
  if (getElement("dialog").open) return;
  // Ignore key auto-repeat, which would judge candidates that the user has not read.
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const button = [...document.querySelectorAll("[data-key]:not([hidden])")].find(({ dataset }) => dataset.key === key);
  if (button) button.click();
  else if (key === "n") getElement("note").focus();
  else return;
  event.preventDefault();
});

// Best effort: a lease that is not released here expires on the server.
addEventListener("pagehide", () =>
  fetch(`${apiPrefix}/queues/${queueId}/leases`, { method: "DELETE", keepalive: true }).catch(() => {}),
);
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
addEventListener("beforeunload", (event) => pendingTaskCount && event.preventDefault());
loadCards();
refreshProgress();
