// The accept and reject buttons of a row. Pressing one again withdraws the judgement.
// The guard is needed because an htmx swap can run this script again.
if (!window.areVerdictButtonsBound) {
  window.areVerdictButtonsBound = true;
  const userJudgements = new Map();
  let rejectedCell;
  // Requests are sequential, so that the last response is that of the last click.
  let pendingRequest = Promise.resolve();

  const showVerdict = (cell, { verdict, verdict_label: label, message }) => {
    const row = cell.closest("tr");
    cell.querySelector("[data-accept]").ariaPressed = String(verdict === "accepted");
    cell.querySelector("[data-reject]").ariaPressed = String(verdict === "rejected");
    row.querySelector("[data-verdict]")?.replaceChildren(label ?? "");
    for (const name of ["accepted", "rejected"]) row.querySelector(".cited")?.classList.toggle(name, verdict === name);
    if (message) showNotice(message);
    else notice.replaceChildren();
  };

  const sendJudgement = (cell, accepted, reason) => {
    const { target: judgementsUrl } = document.getElementById("reasons").dataset;
    const body = { ...JSON.parse(cell.dataset.pair), accepted, reason };
    pendingRequest = pendingRequest
      .then(async () => {
        showVerdict(cell, await sendRequest("POST", judgementsUrl, body));
        userJudgements.set(cell.dataset.pair, accepted);
      })
      .catch(() => {});
  };

  // The buttons show the team's verdict, which may differ from the judgement that the user sent.
  const isWithdrawal = (cell, button) => {
    const userJudgement = userJudgements.get(cell.dataset.pair);
    return userJudgement === undefined
      ? button.ariaPressed === "true"
      : userJudgement === button.matches("[data-accept]");
  };

  document.addEventListener("click", ({ target }) => {
    const reasonMenu = document.getElementById("reasons");
    const cell = target.closest("td.marks");
    if (target.matches("#reasons button")) {
      reasonMenu.hidePopover();
      sendJudgement(rejectedCell, false, target.value);
    } else if (!cell || !target.matches("button")) {
      return;
    } else if (isWithdrawal(cell, target)) {
      sendJudgement(cell, null);
    } else if (target.matches("[data-accept]")) {
      sendJudgement(cell, true);
    } else {
      rejectedCell = cell;
      const { right, bottom } = target.getBoundingClientRect();
      reasonMenu.showPopover();
      reasonMenu.style.left = `${Math.max(0, right - reasonMenu.offsetWidth)}px`;
      reasonMenu.style.top = `${Math.min(bottom, innerHeight - reasonMenu.offsetHeight)}px`;
    }
  });
}
