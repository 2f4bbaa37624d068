// The list of recent jobs, which exists only in this browser's localStorage.
// Each entry is { url, name, about, created, state }; entries stored by earlier releases have no state.
// An entry may be the only link to its job, so the list has no size limit.
const STORAGE_KEY = "polyloc.recent";

export function loadRecentJobs() {
  try {
    return JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? [];
  } catch {
    return [];
  }
}

function saveRecentJobs(jobs) {
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(jobs));
  } catch {
    // The browser denies access to storage, so the list stays empty.
  }
}

export function findRecentJobUrl(urlPrefix) {
  return loadRecentJobs().find((job) => job.url.startsWith(urlPrefix))?.url;
}

export function addRecentJob(newJob) {
  saveRecentJobs([newJob, ...loadRecentJobs().filter((job) => job.url !== newJob.url)]);
}

export function removeRecentJob(url) {
  saveRecentJobs(loadRecentJobs().filter((job) => job.url !== url));
}

function setRecentJobState(url, state) {
  saveRecentJobs(loadRecentJobs().map((job) => (job.url === url ? { ...job, state } : job)));
}

// A job may have finished since this browser last displayed its page. Returns the number of jobs checked.
export async function refreshUnfinishedJobs() {
  const unfinishedJobs = loadRecentJobs().filter((job) => ["queued", "running"].includes(job.state));
  for (const { url } of unfinishedJobs) {
    const response = await fetch(url.replace(/\/jobs\/[^/]+$/, "/api/v1$&")).catch(() => null);
    if (response?.ok) setRecentJobState(url, (await response.json()).state);
    else if (response?.status === 404) setRecentJobState(url, "not found");
  }
  return unfinishedJobs.length;
}

// Returns a function that restores the removed entries.
export function clearRecentJobs() {
  const removedJobs = loadRecentJobs();
  saveRecentJobs([]);
  return () => {
    const newJobs = loadRecentJobs();
    saveRecentJobs([...newJobs, ...removedJobs.filter((job) => !newJobs.some(({ url }) => url === job.url))]);
  };
}
