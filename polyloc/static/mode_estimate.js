// Shows the expected time of the mode "accurate" for the form's input, if it is small or that mode is selected.
const MAX_COUNTED_BYTES = 2_000_000;

const form = document.getElementById("submission");
const modeSelect = document.getElementById("mode");
const notice = document.getElementById("mode-estimate");
const button = notice.querySelector("button");

// Returns 0 unless the input is plain FASTA. A contig has an unknown number of genes.
async function countRecords() {
  const [file] = document.getElementById("file").files;
  if (file?.size > MAX_COUNTED_BYTES || file?.name.endsWith(".gz")) return 0;
  if (form.querySelector("[name=translate]").value === "contigs") return 0;
  const text = file ? await file.text() : document.getElementById("fasta").value;
  return text.match(/^>/gm)?.length ?? 0;
}

function formatDuration(seconds) {
  const [unit, value] = seconds < 90 ? ["second", seconds] : ["minute", seconds / 60];
  return Math.ceil(value).toLocaleString("en", { style: "unit", unit, unitDisplay: "long" });
}

async function updateEstimate() {
  const recordCount = await countRecords();
  const isSelected = modeSelect.value === "accurate";
  notice.hidden = !recordCount || (!isSelected && recordCount > Number(notice.dataset.maxCount));
  button.hidden = isSelected;
  const duration = formatDuration(recordCount * Number(notice.dataset.seconds));
  notice.querySelector("span").textContent = `In accurate mode, this input takes about ${duration}.`;
}

button.addEventListener("click", () => {
  modeSelect.value = "accurate";
  modeSelect.dispatchEvent(new Event("change", { bubbles: true }));
  modeSelect.focus();
});
for (const eventType of ["input", "change", "drop", "pageshow"]) addEventListener(eventType, updateEstimate);
document.getElementById("clear-file").addEventListener("click", updateEstimate);
