// The list of recent jobs beside the submission form.
import { clearRecentJobs, loadRecentJobs, refreshUnfinishedJobs } from "./recent_jobs.js";

const COLLAPSED_JOB_COUNT = 12;

const panel = document.getElementById("recent-jobs");
const forgetButton = document.getElementById("forget-jobs");
const undoButton = document.getElementById("restore-jobs");
const expandButton = document.getElementById("expand-jobs");
let isExpanded = false;
let restoreJobs = null;

function createJobItem(job) {
  const item = document.createElement("li");
  const createdText = new Date(job.created).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const details = [job.about, job.state, createdText].filter(Boolean).join(" · ");
  item.append(
    Object.assign(document.createElement("a"), { href: job.url, textContent: job.name }),
    Object.assign(document.createElement("small"), { textContent: details }),
  );
  return item;
}

function renderPanel() {
  const jobs = loadRecentJobs();
  const visibleJobs = isExpanded ? jobs : jobs.slice(0, COLLAPSED_JOB_COUNT);
  panel.querySelector("ul").replaceChildren(...visibleJobs.map(createJobItem));
  expandButton.textContent = `Show all ${jobs.length}`;
  expandButton.hidden = visibleJobs.length === jobs.length;
  forgetButton.hidden = !jobs.length || Boolean(restoreJobs);
  undoButton.hidden = !restoreJobs;
  panel.hidden = !jobs.length && !restoreJobs;
}

forgetButton.addEventListener("click", () => {
  restoreJobs = clearRecentJobs();
  renderPanel();
  undoButton.focus();
});
undoButton.addEventListener("click", () => {
  restoreJobs();
  restoreJobs = null;
  renderPanel();
  forgetButton.focus();
});
expandButton.addEventListener("click", () => {
  isExpanded = true;
  renderPanel();
  panel.querySelectorAll("li a")[COLLAPSED_JOB_COUNT]?.focus();
});
addEventListener("pageshow", async () => {
  renderPanel();
  if (await refreshUnfinishedJobs()) renderPanel();
});
