// Files go up one at a time, so that a batch has no limit and one failure costs one file.
import { send } from "./requests.js";

export function acceptDrops(form) {
  const input = form.querySelector('input[type="file"]');
  let isBusy = false;

  async function take(finding) {
    if (isBusy) return;
    isBusy = true;
    const found = await finding;
    if (found.length) await upload(form, found);
    isBusy = false;
  }

  const takeChosen = () => take([...input.files].map((file) => loose(file)));
  input.addEventListener("change", takeChosen);
  if (input.files.length) takeChosen();
  // Anywhere on the page: a near miss would otherwise open the file in place of the studio.
  addEventListener("dragover", (event) => {
    event.preventDefault();
    form.classList.add("over");
  });
  addEventListener("dragleave", () => form.classList.remove("over"));
  addEventListener("drop", (event) => {
    event.preventDefault();
    form.classList.remove("over");
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const lists = items.map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry ? filesIn(entry) : [loose(item.getAsFile())];
    });
    take(Promise.all(lists).then((all) => all.flat()));
  });
}

function loose(file) {
  return { path: file.name, open: async () => file };
}

// A hidden or locked folder goes up as an empty file, so that the studio can name it.
function unreadable(folder) {
  return { path: folder.fullPath.slice(1), open: async () => new File([], folder.name) };
}

async function filesIn(entry) {
  if (entry.isFile) {
    return [{ path: entry.fullPath.slice(1), open: () => new Promise((ok, fail) => entry.file(ok, fail)) }];
  }
  if (entry.name.startsWith(".")) return [unreadable(entry)];
  const reader = entry.createReader();
  const found = [];
  for (;;) {
    const entries = await new Promise((ok) => reader.readEntries(ok, () => ok(null)));
    if (!entries) return [...found, unreadable(entry)];
    if (!entries.length) return found;
    for (const each of entries) found.push(...(await filesIn(each)));
  }
}

async function upload(form, found) {
  const batch = crypto.randomUUID().replaceAll("-", "");
  const [status, bar] = [form.querySelector('[role="status"]'), form.querySelector("progress")];
  const address = form.action.split("?")[0];
  const askFirst = (event) => event.preventDefault();
  addEventListener("beforeunload", askFirst);
  Object.assign(bar, { hidden: false, max: found.length });
  for (const [index, { path, open }] of found.entries()) {
    bar.value = index;
    status.textContent = `Copying ${index + 1} of ${found.length}: ${path}`;
    try {
      const file = await open();
      if (file.size >= Number(form.dataset.largest)) {
        throw new Error("It is too large to drop. Use Open a folder instead.");
      }
      await send("PUT", `${address}?${new URLSearchParams({ batch, path, modified: file.lastModified })}`, file);
    } catch (error) {
      const value = `${path} was not copied. ${error.message}`;
      form.append(Object.assign(document.createElement("input"), { type: "hidden", name: "failed", value }));
      form.append(Object.assign(document.createElement("input"), { type: "hidden", name: "missing", value: path }));
    }
  }
  removeEventListener("beforeunload", askFirst);
  form.action = `${address}?batch=${batch}`;
  form.submit();
}
