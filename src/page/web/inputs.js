// The part of the form that is made from the model's inputs: their sizes, and where their values come from.

// Strings among the children stay text, whatever they hold.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const labelled = (text, control) => element("label", {}, element("span", {}, text), control);
const shapeText = (shape) => (shape ? shape.map((size) => size || "?").join("×") || "one value" : "no shape declared");

/** A field whose `read` gives its whole number, or undefined when it is empty. */
function sizeField(title, placeholder = "") {
  const input = element("input", { inputMode: "numeric", placeholder });
  function read() {
    const text = input.value.trim();
    if (!/^([1-9]\d{0,8})?$/.test(text)) throw new Error(`“${title}” needs a whole number from 1, not '${text}'.`);
    return text || undefined;
  }
  return { label: labelled(title, input), read };
}

// Each of these three gives { labels, read }, where `read` gives the sizes for --shape, if there is need of any.

function pictureSizes(model, { shape }, axes) {
  const guess = guessPictureSize(model);
  const declared = [shape[axes[1]], shape[axes[0]]];
  const usual = [guess.width, guess.height].map((size, i) => (isFixed(declared[i]) ? declared[i] : size));
  const fields = ["Width", "Height"].map((title, i) => sizeField(title, usual[i]));
  function read(mayStayOpen) {
    const typed = fields.map((field) => field.read());
    if (!typed.some(Boolean) && (mayStayOpen || declared.every(isFixed))) return undefined;
    return typed.map((size, i) => size ?? usual[i]).join("x");
  }
  return { labels: fields.map(({ label }) => label), read };
}

function tensorSizes({ name, shape }) {
  const fields = shape.map((size, axis) => !isFixed(size) && sizeField(`Axis ${axis}${size && ` (${size})`}`, axis ? "" : 1));
  function read(mayStayOpen) {
    const typed = fields.map((field) => field && field.read());
    const sizes = shape.map((size, axis) => (isFixed(size) ? size : (typed[axis] ?? (axis === 0 || mayStayOpen ? 1 : undefined))));
    if (sizes.includes(undefined)) throw new Error(`The model leaves a size of its input '${name}' open. Fill in axis ${sizes.indexOf(undefined)} under “Inputs”.`);
    return typed.some(Boolean) ? sizes.join("x") : undefined;
  }
  return { labels: fields.filter(Boolean).map(({ label }) => label), read };
}

function freeSizes() {
  const input = element("input", { placeholder: "such as 1x3x256x256" });
  return { labels: [labelled("Sizes", input)], read: () => input.value.replace(/\s/g, "").replaceAll("×", "x") };
}

/** Gives { group, isGiven, read }, where `read` adds the input's options. */
function inputControls(model, input, feeder) {
  const axes = pictureAxes(input.shape);
  const sizes = axes ? pictureSizes(model, input, axes) : input.shape ? tensorSizes(input) : freeSizes();
  const feeders = model.outputs.slice(0, MAX_PORTS_SHOWN);
  const source = element("select", { className: "source" }, new Option("Given on each run", "given"), new Option("A fixed value", "fixed"),
    element("optgroup", { label: "The last frame's output" }, ...feeders.map(({ name }, i) => new Option(`The last frame's ${name}`, i))));
  source.value = feeder < 0 ? "given" : feeder;
  const value = element("input", { className: "value", placeholder: "such as 0.25, or 1,2,3" });
  const [sourceLabel, valueLabel] = [labelled("Comes from", source), labelled("Value", value)];
  sourceLabel.hidden = model.inputs.length === 1;
  valueLabel.hidden = true;
  source.oninput = () => (valueLabel.hidden = source.value !== "fixed");

  function read(options, isForVideo) {
    const isState = source.value in feeders;
    const shape = sizes.read(isState || (isForVideo && Boolean(axes)));
    if (shape) (options["--shape"] ??= []).push(`${input.name}=${shape}`);
    if (isState) (options["--state"] ??= []).push(`${feeders[source.value].name}=${input.name}`);
    if (source.value !== "fixed") return;
    if (!value.value.trim()) throw new Error(`Fill in the value of '${input.name}' under “Inputs”.`);
    (options["--constant"] ??= []).push(`${input.name}=${value.value.replace(/\s*,\s*/g, ",").trim()}`);
  }

  const legend = element("legend", {}, element("code", {}, input.name), " ", element("small", {}, shapeText(input.shape)));
  const group = element("fieldset", { className: "input" }, legend, element("div", { className: "fields" }, ...sizes.labels, sourceLabel, valueLabel));
  return { input, group, read, isGiven: () => source.value === "given" };
}
