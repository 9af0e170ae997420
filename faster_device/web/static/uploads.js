// The web server refuses too large an upload with a bare page of its own, so say it here first.
const OTHER_FIELDS_BYTES = 10_000;

for (const input of document.querySelectorAll("input[data-largest]")) {
  const largest = Number(input.dataset.largest);
  const check = () => {
    const size = [...input.files].reduce((sum, file) => sum + file.size, 0);
    const fits = size + OTHER_FIELDS_BYTES < largest;
    input.setCustomValidity(fits ? "" : `An upload must be under ${largest / 1e6} MB.`);
    if (size) input.reportValidity();
  };
  input.addEventListener("change", check);
  check();
}
