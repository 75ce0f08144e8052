// The form's settings as the command's options. A control that is named for a flag gives its value, unless it is hidden.

const byId = (id) => document.getElementById(id);
const form = byId("settings");

// The mean and the scale that turn colours of 0 to 255 into each.
const COLOUR_VALUES = {
  "": ["", ""],
  unit: ["0", "1/255"],
  signed: ["127.5", "1/127.5"],
  bytes: ["0", "1"],
  imagenet: ["123.675,116.28,103.53", "1/58.395,1/57.12,1/57.375"],
};

let inputGroups = [];

const control = (name) => form.elements.namedItem(name);
const isShown = (node) => !node.closest("[hidden]");

function applyColours() {
  const values = COLOUR_VALUES[control("colours").value];
  if (values) [control("--mean").value, control("--scale").value] = values;
}

control("colours").oninput = applyColours;
control("--mean").oninput = control("--scale").oninput = () => (control("colours").value = "own");

/** Starts afresh for a model, apart from the host. Returns the reasons for what it has set. */
function setUpForm(model) {
  const host = control("--to").value;
  form.reset();
  control("--to").value = host;
  const feeders = guessFeeders(model);
  inputGroups = feeders.map((feeder, i) => inputControls(model, model.inputs[i], feeder));
  byId("inputs").replaceChildren(...inputGroups.map(({ group }) => group));
  const { settings, reasons } = guessSettings(model, feeders);
  for (const [name, value] of Object.entries(settings)) control(name)[typeof value === "boolean" ? "checked" : "value"] = value;
  applyColours();
  return reasons;
}

/** An element's data-when lists what must hold for it to be shown. A "!" before a word reverses it. */
function showWhatApplies() {
  const given = inputGroups.filter((group) => group.isGiven()).map(({ input }) => input);
  const host = control("--to").value;
  const picture = given.length > 0 && (given[0].shape?.length ?? 4) === 4;
  const facts = { [host]: true, picture, single: given.length === 1, detector: picture && host !== "mpv" && control("--detect").value };
  for (const node of document.querySelectorAll("[data-when]"))
    node.hidden = !node.dataset.when.split(" ").every((word) => Boolean(facts[word.replace("!", "")]) !== word.startsWith("!"));
}

/** Maps each flag to its values. With `isForVideo`, a picture's size may stay open. */
function readOptions(isForVideo) {
  const options = {};
  for (const { name, type, checked, value, inputMode } of [...form.elements].filter(isShown)) {
    const isOff = (type === "radio" || type === "checkbox") && !checked;
    // These fields hold one number, and in many countries their keypad has a comma for the point.
    const text = inputMode === "decimal" ? value.replace(",", ".") : value;
    if (name.startsWith("--") && !isOff && text.trim()) options[name] = [type === "checkbox" || text.trim()];
  }
  for (const group of inputGroups) group.read(options, isForVideo);
  return options;
}

/** The same network for WebGL. mpv resizes nothing, and cropping comes nearest to that. */
function readTryOptions() {
  const { "--chain": chain, ...options } = readOptions(false);
  return { ...options, "--to": ["webgl"], ...(control("--to").value === "mpv" && { "--fit": ["crop"] }) };
}
