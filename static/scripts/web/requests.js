// Requests to the server, with the notice that reports their failures and the sign-in prompt.

const notice = document.getElementById("notice");
const signInTemplate = document.getElementById("sign-in-prompt");
let pendingSignIn = null;

function showNotice(message) {
  notice.replaceChildren(Object.assign(document.createElement("p"), { textContent: message }));
}

// `data-outage` marks the notice as transient, and says whether a "read" or a "write" failed.
function reportOutage(isWrite, cause) {
  const hasFailedWrite = isWrite || notice.querySelector("[data-outage=write]");
  showNotice(hasFailedWrite ? `${cause} Nothing was saved.` : cause);
  notice.firstChild.dataset.outage = hasFailedWrite ? "write" : "read";
}

// A failed write stays on screen until a later write succeeds.
function reportRecovery(isWrite) {
  const message = notice.querySelector("[data-outage]");
  if (isWrite || message?.dataset.outage === "read") message?.remove();
  else message?.replaceChildren("The connection is back. Your last change was not saved.");
}

// Shows the sign-in prompt, and resolves when waiting requests should be repeated.
function waitForSignIn() {
  if (!document.getElementById("sign-in-again")) showSignInPrompt();
  return (pendingSignIn ??= Promise.withResolvers()).promise;
}

function resumeRequests() {
  pendingSignIn?.resolve();
  pendingSignIn = null;
}

function showSignInPrompt() {
  const prompt = document.body.appendChild(signInTemplate.content.firstElementChild.cloneNode(true));
  const form = prompt.querySelector("form");
  // While a modal dialog is open, everything but another modal dialog is inert.
  if (document.querySelector(":modal")) prompt.showModal();
  else prompt.open = true;
  // Do not take the focus from a field, or the user's keystrokes would go into the password input.
  if (!document.activeElement.matches("input, textarea")) form.elements.password.focus();
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const options = {
      method: "POST",
      body: new URLSearchParams(new FormData(form)),
      headers: { "hx-request": "true" },
    };
    const response = await fetch(form.action, options).catch(() => null);
    if (response?.ok) return (prompt.remove(), resumeRequests());
    const html = (await response?.text()) ?? "The server cannot be reached.";
    form.querySelector(".failure").textContent = new DOMParser().parseFromString(html, "text/html").body.textContent;
  });
}

// The user may have signed in again in another tab.
window.addEventListener("focus", resumeRequests);

// Like `fetch`, but reports outages, and retries the request after a sign-in if the session has ended.
async function fetchWithSession(url, options = {}) {
  const isWrite = (options.method ?? "GET") !== "GET";
  for (let isRetry = false; ; isRetry = true) {
    const response = await fetch(url, options).catch((error) => {
      if (error.name !== "AbortError") reportOutage(isWrite, "The server cannot be reached.");
      throw error;
    });
    const isSignedOut =
      response.status === 401 || (response.redirected && new URL(response.url).pathname === "/sign-in");
    if (isSignedOut && signInTemplate) {
      await waitForSignIn();
      continue;
    }
    if (response.ok) reportRecovery(isWrite);
    if (isRetry) document.getElementById("sign-in-again")?.remove();
    return response;
  }
}

// Returns the response's JSON. On failure it shows the reason and throws an error with `status`.
async function sendRequest(method, url, body) {
  const isJson = body !== undefined && !(body instanceof FormData);
  const response = await fetchWithSession(url, {
    method,
    body: isJson ? JSON.stringify(body) : body,
    headers: isJson ? { "content-type": "application/json" } : {},
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  // A reverse proxy's error page is not JSON.
  const { detail } = await response
    .json()
    .catch(() => ({ detail: `The server answered with status ${response.status}.` }));
  if (response.status >= 500) reportOutage(method !== "GET", detail);
  else showNotice(detail);
  throw Object.assign(new Error(detail), { status: response.status });
}
