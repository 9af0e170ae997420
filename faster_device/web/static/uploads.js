// The web server refuses too large an upload with a bare page of its own, so say it here first.
for (const input of document.querySelectorAll("input[data-largest]")) {
  const largest = Number(input.dataset.largest);
  const check = () => {
    const size = [...input.files].reduce((sum, file) => sum + file.size, 0);
    input.setCustomValidity(size < largest ? "" : `That is over ${largest / 1e6} MB, the limit for an upload.`);
    if (size) input.reportValidity();
  };
  input.addEventListener("change", check);
  check();
}
