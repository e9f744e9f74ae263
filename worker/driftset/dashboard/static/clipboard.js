// Copied rows are pasted into spreadsheets, where a name must stay text.

/** As in a download, an apostrophe keeps `=A1` from running and `007` from becoming 7. */
const asText = (name) => (/^(\p{L}|–?$)/u.test(name) ? name : `'${name}`);

/** A spreadsheet drops the quotes around a cell, and then runs what they held. */
const FORMULA = /(?<=^|\t)(?= *[=+\-@"])/gm;

function textOf(cell) {
  const text = cell.innerText.replace(/\s+/g, " ").trim();
  return cell.matches(".text") ? asText(text) : text;
}

/** The selected rows, if the selection spans cells of one table and nothing else. */
function selectedRows(selection) {
  const table = [...document.querySelectorAll("table")].find(
    (table) => table.contains(selection.anchorNode) && table.contains(selection.focusNode),
  );
  const rows = [...(table?.rows ?? [])]
    .map((row) => [...row.cells].filter((c) => c.offsetParent && selection.containsNode(c, true)))
    .filter((cells) => cells.length);
  return rows.flat().length > 1 && rows.map((cells) => cells.map(textOf).join("\t")).join("\n");
}

// It gives plain text alone, since a spreadsheet would prefer the browser's unguarded HTML.
addEventListener("copy", (event) => {
  const selection = getSelection();
  if (selection.isCollapsed || document.activeElement.matches("input")) return;
  const text = selectedRows(selection) || selection.toString().replace(FORMULA, "'");
  event.clipboardData.setData("text/plain", text);
  event.preventDefault();
});
