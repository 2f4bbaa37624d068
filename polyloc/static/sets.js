// Offers this browser's other finished jobs for a comparison of sets.
import { loadRecentJobs, refreshUnfinishedJobs } from "./recent_jobs.js";

const form = document.getElementById("job-comparison");
const fieldset = form.querySelector("fieldset");
const selectedIds = new URLSearchParams(location.search).getAll("job");

await refreshUnfinishedJobs();
for (const { url, name, about, state = "done" } of loadRecentJobs()) {
  if (state !== "done" || url === form.dataset.currentJobUrl) continue;
  const value = url.split("/").pop();
  const checked = selectedIds.includes(value);
  const text = Object.assign(document.createElement("span"), { textContent: name });
  text.append(Object.assign(document.createElement("small"), { textContent: about }));
  const label = Object.assign(document.createElement("label"), { className: "checkbox-label" });
  label.append(Object.assign(document.createElement("input"), { type: "checkbox", name: "job", value, checked }), text);
  fieldset.append(label);
  fieldset.hidden = false;
}
