// The console works without this. It adds Ctrl-Enter, and columns that type their own names.
const form = document.getElementById("query");
const editor = form.elements.sql;

document.getElementById("shortcut").hidden = false;
editor.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    form.requestSubmit();
  }
});

editor.setSelectionRange(editor.value.length, editor.value.length);
for (const name of document.querySelectorAll("[data-name]")) {
  const button = Object.assign(document.createElement("button"), { title: "Insert into the query" });
  button.addEventListener("click", () => {
    editor.setRangeText(name.dataset.name, editor.selectionStart, editor.selectionEnd, "end");
    editor.focus();
  });
  name.replaceWith(button);
  button.append(name);
}
