// Progressive enhancements for the standalone report: table search and SVG downloads.
"use strict";

const searchControl = document.querySelector("#search");
if (searchControl) {
  searchControl.hidden = false;
  const tableBody = document.querySelector(".proteins tbody");
  const rows = [...tableBody.rows];
  let isReordered = false;
  searchControl.addEventListener("input", (event) => {
    const words = event.target.value.toLowerCase().split(/\s+/).filter(Boolean);
    const exactRows = [];
    for (const row of rows) {
      const header = row.dataset.header.toLowerCase();
      const searchText = `${header} ${row.querySelector(".calls")?.textContent.toLowerCase() ?? ""}`;
      row.hidden = !words.every((word) => searchText.includes(word));
      if (row.hidden) continue;
      const names = [row.querySelector(".gene").textContent.toLowerCase(), ...header.split(" ")[0].split("|")];
      if (words.some((word) => names.includes(word))) exactRows.push(row);
    }
    if (isReordered) for (const row of rows) tableBody.append(row);
    for (const row of exactRows.reverse()) tableBody.prepend(row);
    isReordered = exactRows.length > 0;
  });
}

for (const button of document.querySelectorAll("[data-svg-name]")) {
  button.hidden = false;
  button.addEventListener("click", () => {
    const figure = button.closest("figure, section").querySelector("svg.figure").cloneNode(true);
    if (figure.getAttribute("width") === "100%") figure.setAttribute("width", 860);
    const link = document.createElement("a");
    const svgText = new XMLSerializer().serializeToString(figure);
    link.href = URL.createObjectURL(new Blob([svgText], { type: "image/svg+xml" }));
    const proteinId = button.closest("article")?.querySelector("h2.name").textContent.slice(0, 60);
    link.download = `${proteinId ? `${proteinId}-` : ""}${button.dataset.svgName}.svg`;
    link.click();
  });
}
