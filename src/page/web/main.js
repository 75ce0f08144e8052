// Bakes again whenever a file or a setting changes, so what is shown and saved always matches the form.

const TYPING_PAUSE_MS = 500;

const viewer = createViewer();
const chosen = { file: undefined, others: new Map(), labels: undefined, samples: [] };
let model; // as describeModel gives it, once the chosen file has been read
let baked, work, typing;
let triedWith; // the settings of the viewer's network, which a change of host often leaves as they are

/** One of: empty, busy, done, failed, stopped. */
function setState(state, text = "") {
  const lostFocus = [byId("cancel"), byId("again")].includes(document.activeElement);
  document.body.dataset.state = state;
  byId("progress").textContent = state === "failed" ? "" : text;
  byId("problem").textContent = state === "failed" ? text : "";
  for (const node of document.querySelectorAll("[data-in]")) node.hidden = !node.dataset.in.split(" ").includes(state);
  if (lostFocus) byId("result").focus();
}

function showList(id, lines) {
  byId(id).replaceChildren(...lines.map((line) => element("li", {}, line)));
}

function listSome(items, most) {
  return items.slice(0, most).join(", ") + (items.length > most ? `, and ${items.length - most} more` : "");
}

function showChosenFiles() {
  const size = (bytes) => (bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`);
  byId("model-name").textContent = chosen.file ? `${chosen.file.name}, ${size(chosen.file.size)}` : "Drop a .onnx file here";
  byId("labels-unused").textContent = chosen.labels ? `Only a detector is saved with the names in ${chosen.labels.name}. “Try it” shows them for any output with as many values.` : "";
  for (const [id, files] of [["labels", chosen.labels ? [chosen.labels] : []], ["samples", chosen.samples]]) {
    byId(`${id}-name`).textContent = listSome(files.map(({ name }) => name), 3);
    byId(`${id}-remove`).hidden = !files.length;
  }
}

// The summary's tables keep their columns, and its sentences wrap.
function showSummary(text) {
  const parts = text.match(/(?:.*  .*\n)+|.*\n/g);
  byId("summary").replaceChildren(...parts.map((part) => (part.includes("  ") ? element("pre", { tabIndex: 0 }, part) : element("p", {}, part))));
}

// From the baked network, so these are the values in force, defaults included.
function showFindings({ picture, detector } = {}) {
  const rounded = (value) => String(Number(value.toFixed(2))).replace("-", "−");
  const ends = picture && [0, 255].map((colour) => rounded((colour - picture.mean[0]) * picture.scale[0]));
  const fit = { stretch: "stretched", letterbox: "padded", centre: "padded", crop: "cropped" }[picture?.fit];
  const colours = picture?.channels === 1 ? "grey" : picture?.order.toUpperCase();
  const sizing = control("--to").value === "mpv" ? "" : `, ${fit} to ${picture?.width}×${picture?.height}`;
  byId("picture-found").textContent = picture ? `The model gets ${colours} values from ${ends[0]} to ${ends[1]}${sizing}.` : "";
  byId("labels-found").textContent = !detector ? "" : detector.labels.length ? `It finds: ${listSome(detector.labels, 8)}.` : "Its classes have numbers, but no names.";
}

function withoutNetwork(reason = "Once a model is baked, try it here.") {
  triedWith = undefined;
  showFindings();
  viewer.use(undefined);
  viewer.say(reason);
}

async function openModel(signal) {
  form.hidden = true;
  showList("facts", []);
  const { file } = chosen;
  const refusal = whyNoModel(file);
  if (refusal) throw new Error(refusal);
  if (await isWebPage(file)) throw new Error(`${file.name} is a web page about the model. Open that page again, and use its download button.`);
  model = await describeModel(file, signal);
  const outputs = model.outputs.map(({ name, shape }) => (shape ? `${name} (${shapeText(shape)})` : name));
  const external = model.external.length ? [`Its weights are in ${listSome(model.external, 3)}.`] : [];
  showList("facts", [...setUpForm(model), ...external, `It gives ${listSome(outputs, 3) || "nothing"}.`]);
  form.hidden = false;
}

async function readRequest() {
  const missing = model.external.map(baseName).filter((name) => !chosen.others.has(name));
  if (missing.length) throw new Error(`The model keeps its weights in ${listSome(missing, 3)}. Drop or choose that too.`);
  if (new Set(model.external.map(baseName)).size < model.external.length)
    throw new Error("The model keeps its weights in files of the same name, which a browser cannot tell apart. Export it as one file.");
  return {
    model: model.file,
    external: [...chosen.others, ...model.external.map((path) => [path, chosen.others.get(baseName(path))])],
    labels: chosen.labels && isShown(byId("labels-choose")) ? await readLabels(chosen.labels) : undefined,
    samples: isShown(byId("samples-choose")) ? chosen.samples : [],
    options: readOptions(control("--to").value === "mpv"),
  };
}

async function saveZip(name, files) {
  if (!byId("zipping").hidden) return;
  byId("zipping").hidden = false;
  await zipFiles(files).then((zip) => saveFile(name, zip), (error) => (byId("problem").textContent = error.message));
  byId("zipping").hidden = true;
}

function offerFiles() {
  const single = { unity: ".unitypackage", mpv: ".glsl" }[control("--to").value];
  const path = single && [...baked.files.keys()].find((name) => name.endsWith(single));
  const zipName = `${model.file.name.replace(/\.[^.]*$/, "")}-${control("--to").value}.zip`;
  const { files } = baked;
  Object.assign(byId("save"), { hidden: !path, textContent: `Save ${path}`, onclick: () => saveFile(path, files.get(path)) });
  Object.assign(byId("save-zip"), {
    className: path ? "" : "main",
    textContent: path ? "Save as a zip" : `Save ${zipName}`,
    onclick: () => saveZip(zipName, files),
  });
}

// For a classifier. A list that cannot be read is no reason not to try the network.
async function readClassNames() {
  const list = chosen.labels && (await readLabels(chosen.labels).catch(() => undefined));
  return list ? (await list.text()).split("\n").map((name) => name.trim()).filter(Boolean) : ownClassNames(model);
}

async function prepareTryOut(request, signal) {
  const options = readTryOptions();
  const key = JSON.stringify([options, Boolean(request.labels), request.samples.length]);
  if (triedWith === key) return;
  withoutNetwork("Preparing…");
  const { files } = control("--to").value === "webgl" ? baked : await bakeModel({ ...request, options }, signal);
  const classNames = await readClassNames();
  signal.throwIfAborted();
  const network = modelOfModule(files);
  if (!network.inputs.every((input, i) => (i ? input.picture_sampler || "fed_by" in input : network.picture)))
    return withoutNetwork("This network has an input that is not a picture, so it cannot be tried here.");
  triedWith = key;
  showFindings(network);
  viewer.say("Choose, drop or paste a picture, or start the webcam.");
  viewer.use(runtimeFor(network).createNetwork, classNames);
}

function stopWork() {
  clearTimeout(typing);
  work?.abort();
  work = new AbortController();
  return work.signal;
}

async function bake() {
  const signal = stopWork();
  showChosenFiles();
  if (!chosen.file) return;
  let request;
  try {
    setState("busy", "Baking…");
    if (model?.file !== chosen.file) await openModel(signal);
    showWhatApplies();
    request = await readRequest();
    baked = await bakeModel(request, signal);
  } catch (error) {
    if (signal.aborted) return;
    const blamesLabels = chosen.labels && error.message.startsWith(chosen.labels.name);
    setState("failed", error.message + (blamesLabels ? " To do without this list, press “Remove” beside “Class names”." : ""));
    return withoutNetwork();
  }
  showSummary(baked.summary);
  offerFiles();
  setState("done", "Baked.");
  await prepareTryOut(request, signal).catch((error) => signal.aborted || withoutNetwork(`It cannot be tried here. ${error.message}`));
}

function changeFiles(changes) {
  Object.assign(chosen, changes);
  withoutNetwork();
  bake();
}

function takeFiles(files) {
  const hasModel = model && model.file === chosen.file;
  const expected = hasModel ? model.external.map(baseName) : [];
  const { models, labels, pictures, others } = sortFiles(files, expected);
  // With no .onnx among them, a file may be a model by another name, or weights whose model is yet to come.
  // But a model that is open, with all its settings, is not given up for just any file.
  const strays = others.filter(({ name }) => !expected.includes(name));
  const file = models[0] ?? (hasModel ? strays.find(whyNoModel) : strays[0]);
  const unused = [...models.slice(1), ...labels.slice(1), ...pictures.slice(1), ...(file ? [] : strays)];
  byId("notice").textContent = unused.length
    ? `Not used: ${listSome(unused.map(({ name }) => name), 3)}. The page takes one .onnx model with its weights, one list of names and one picture.`
    : "";

  // Another model's weights may well have the same name.
  if (file && hasModel) Object.assign(chosen, { others: new Map(), labels: undefined, samples: [] });
  for (const other of others) chosen.others.set(other.name, other);
  if (file || labels[0] || others.length > strays.length) changeFiles({ file: file ?? chosen.file, labels: labels[0] ?? chosen.labels });
  viewer.showFile(pictures[0]);
}

// The chooser is emptied, so that a file can be chosen again after it has changed.
function whenChosen(id, action) {
  byId(`${id}-choose`).onclick = () => byId(id).click();
  byId(id).onchange = ({ target }) => {
    const files = [...target.files];
    target.value = "";
    if (files.length) action(files);
  };
}

whenChosen("model", takeFiles);
whenChosen("file", ([picture]) => viewer.showFile(picture));
whenChosen("labels", ([labels]) => changeFiles({ labels }));
whenChosen("samples", (samples) => changeFiles({ samples }));
for (const [id, none] of [["labels", undefined], ["samples", []]]) {
  byId(`${id}-remove`).onclick = () => {
    byId(`${id}-choose`).focus();
    changeFiles({ [id]: none });
  };
}

form.oninput = ({ target }) => {
  if (target.type === "file") return;
  if (target.type !== "text") return bake();
  stopWork();
  setState("busy", "Baking…");
  typing = setTimeout(bake, TYPING_PAUSE_MS);
};
form.onsubmit = (event) => event.preventDefault();

byId("again").onclick = bake;
byId("cancel").onclick = () => {
  stopWork();
  setState("stopped", "Stopped.");
  withoutNetwork();
};

document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = (event) => {
  document.body.classList.remove("dragging");
  event.preventDefault(); // or the browser would leave the page for a link
  if (event.dataTransfer.files.length) takeFiles([...event.dataTransfer.files]);
  else byId("notice").textContent = "That was a link or a piece of text. Download the file, and drop it from its folder.";
};
document.onpaste = ({ clipboardData: { files } }) => files.length && takeFiles([...files]);

setState("empty");
withoutNetwork();
showWhatApplies();
