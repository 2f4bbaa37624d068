// The submission form: drag and drop, dependent options, and an XHR submit that keeps the selected files.

const form = document.getElementById("submission");
const fastaInput = document.getElementById("fasta");
const fileInput = document.getElementById("file");
const organismSelect = document.getElementById("organism");
const clearFileButton = document.getElementById("clear-file");
const submitStatus = document.getElementById("submit-status");
const submitButton = form.querySelector(".primary");

function showError(fieldName, message) {
  const errorElement = document.getElementById(`error-${fieldName}`);
  errorElement.textContent = message;
  errorElement.hidden = false;
  document.getElementById(fieldName)?.setAttribute("aria-invalid", "true");
  const details = errorElement.closest("details");
  if (details) details.open = true;
  if (/\btranslate\b/.test(message)) document.getElementById("translation").open = true;
  errorElement.focus();
}

function clearErrors() {
  for (const errorElement of form.querySelectorAll(".error")) {
    errorElement.hidden = true;
    errorElement.textContent = "";
  }
  for (const field of form.querySelectorAll("[aria-invalid]")) field.removeAttribute("aria-invalid");
}

// An example's organism applies only while the input is the example, or an edited copy of it.
const exampleLines = location.search ? fastaInput.defaultValue.split("\n").filter(Boolean) : [];
let isExampleOrganism = exampleLines.length > 0;
organismSelect.addEventListener("change", () => (isExampleOrganism = false));
function resetExampleOrganism() {
  const hasExampleText = exampleLines.some((line) => fastaInput.value.includes(line));
  if (!isExampleOrganism || (hasExampleText && !fileInput.files.length)) return;
  if (organismSelect.selectedOptions[0].defaultSelected) organismSelect.selectedIndex = 0;
  isExampleOrganism = false;
  updateMethodOptions();
}
fastaInput.addEventListener("input", resetExampleOrganism);

function handleFileChange() {
  clearErrors();
  clearFileButton.hidden = !fileInput.files.length;
  const hasUnmodifiedExample = exampleLines.length && fastaInput.value === fastaInput.defaultValue;
  if (fileInput.files.length && hasUnmodifiedExample) fastaInput.value = "";
  resetExampleOrganism();
}

// A non-empty message disables the submit button.
function setSubmitStatus(message) {
  submitStatus.textContent = message;
  submitButton.disabled = Boolean(message);
}

// The response is the form with a field error, a generic error page, or a proxy's page.
function showResponseError(request) {
  const responseDocument = request.response;
  const fieldError = responseDocument?.querySelector(".error:not([hidden])");
  const pageMessage = responseDocument?.querySelector("[data-error] p")?.textContent;
  if (fieldError) showError(fieldError.id.replace("error-", ""), fieldError.textContent);
  else showError("submit", pageMessage ?? `The server answered with error ${request.status}. Try again.`);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  clearErrors();
  if (fileInput.files[0]?.size > Number(fileInput.dataset.maxBytes)) {
    showError("file", "This file is over the size limit. Gzip it, or split it into smaller files.");
    return;
  }
  const request = new XMLHttpRequest();
  request.open("POST", form.getAttribute("action"));
  request.responseType = "document";
  request.upload.onprogress = ({ loaded, total }) =>
    setSubmitStatus(loaded < total ? `Sending: ${Math.floor((100 * loaded) / total)}%` : "Checking the input…");
  request.onerror = () => {
    setSubmitStatus("");
    showError("submit", "The input did not reach the server. Check the connection and the file, and try again.");
  };
  request.onload = () => {
    if (request.status === 200) return location.assign(request.responseURL);
    setSubmitStatus("");
    showResponseError(request);
  };
  setSubmitStatus("Sending…");
  request.send(new FormData(form));
});
addEventListener("pageshow", () => {
  setSubmitStatus("");
  clearFileButton.hidden = !fileInput.files.length;
});

fileInput.addEventListener("change", handleFileChange);
clearFileButton.addEventListener("click", () => {
  fileInput.value = "";
  handleFileChange();
  fileInput.focus();
});

const isSequenceFileDrag = (event) => event.dataTransfer.types.includes("Files") && event.target.name !== "with_file";
addEventListener("dragover", (event) => {
  if (!isSequenceFileDrag(event)) return;
  event.preventDefault();
  form.classList.add("dragging");
});
addEventListener("dragleave", () => form.classList.remove("dragging"));
addEventListener("drop", (event) => {
  form.classList.remove("dragging");
  if (!isSequenceFileDrag(event)) return;
  event.preventDefault();
  if (event.dataTransfer.files.length > 1) {
    showError("file", "A job takes one file. Drop one, or join them into one first.");
    return;
  }
  fileInput.files = event.dataTransfer.files;
  handleFileChange();
});

function clearUploadRow(row) {
  for (const field of row.querySelectorAll("select, input")) field.value = "";
  row.querySelector(".hint").textContent = "";
}
form.addEventListener("click", ({ target }) => {
  if (target.matches(".clear-upload")) clearUploadRow(target.closest(".upload"));
});

const addUploadButton = document.getElementById("add-upload");
addUploadButton.hidden = false;
addUploadButton.addEventListener("click", () => {
  const row = form.querySelector(".upload").cloneNode(true);
  clearUploadRow(row);
  addUploadButton.before(row);
  row.querySelector("select").focus();
});
form.addEventListener("change", ({ target }) => {
  if (!target.querySelector("[data-hint]")) return;
  target.closest(".fields").querySelector(".hint").textContent = target.selectedOptions[0].dataset.hint ?? "";
});

// A disabled field is not submitted.
function updateGeneticCodeField() {
  const nucleotideType = form.querySelector("[name=translate]").value;
  form.querySelector("[name=genetic_code]").disabled = !["cds", "transcripts"].includes(nucleotideType);
}
form.addEventListener("change", updateGeneticCodeField);
addEventListener("pageshow", updateGeneticCodeField);

// Only the methods that the selected organism and mode support can be chosen.
const methodsByOrganism = JSON.parse(form.dataset.methods);
function updateMethodOptions() {
  const mode = form.querySelector("[name=mode]");
  const method = form.querySelector("[name=method]");
  const modeTables = organismSelect.value in methodsByOrganism ? [methodsByOrganism[organismSelect.value]] : Object.values(methodsByOrganism);
  for (const option of mode.options) option.disabled = Boolean(option.value) && !modeTables.some((modes) => option.value in modes);
  if (mode.selectedOptions[0].disabled) mode.value = "";
  const methodNames = modeTables.flatMap((modes) => modes[mode.value || Object.keys(modes)[0]] ?? []);
  for (const option of method.options) option.disabled = Boolean(option.value) && !methodNames.includes(option.value);
  if (method.selectedOptions[0].disabled) {
    method.closest("details").open = true;
    method.closest(".fields").querySelector(".hint").textContent = `The method ${method.value} is not available with this organism and mode, so the default is selected.`;
    method.value = "";
  }
}
form.addEventListener("change", updateMethodOptions);
addEventListener("pageshow", updateMethodOptions);
