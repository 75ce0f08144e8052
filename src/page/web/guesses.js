// What a model's declarations suggest for the form. The baker checks whatever it is given, so a guess may be bold.

const MAX_PORTS_SHOWN = 64;

const isFixed = (size) => typeof size === "number";

/** The axes of a picture's height and width, if the shape is a picture's. */
function pictureAxes(shape) {
  const couldBeChannels = (size) => isFixed(size) && size <= 3;
  if (shape?.length !== 4) return undefined;
  return couldBeChannels(shape[1]) ? [2, 3] : couldBeChannels(shape[3]) ? [1, 2] : undefined;
}

const isUltralytics = ({ metadata }) => metadata.get("author") === "Ultralytics";

function guessDetector(model, input) {
  const { outputs, metadata } = model;
  const axes = pictureAxes(input?.shape);
  if (!axes) return undefined;
  if (["cls_8", "obj_8", "bbox_8", "kps_8"].every((name) => outputs.some((output) => output.name === name))) return "yunet";
  if (isUltralytics(model)) return ["detect", "pose", "segment"].includes(metadata.get("task")) ? "yolo" : undefined;

  // Both have a candidate box for each cell of three grids.
  const [height, width] = axes.map((axis) => input.shape[axis]);
  const cells = [8, 16, 32].reduce((sum, stride) => sum + Math.ceil(height / stride) * Math.ceil(width / stride), 0);
  const [, down, across, more] = outputs[0]?.shape ?? [];
  if (more !== undefined) return undefined;
  return down === cells && across >= 6 ? "yolox" : across === cells && down >= 5 ? "yolo" : undefined;
}

/** The width and the height to offer where the model leaves them open. */
function guessPictureSize(model) {
  const [height, width] = model.metadata.get("imgsz")?.match(/\d+/g) ?? [];
  return width ? { width, height } : { width: 256, height: 256 };
}

/** Ultralytics writes them as Python prints a dict: {0: 'tench', 1: "potter's wheel"}. */
function ownClassNames({ metadata }) {
  return [...(metadata.get("names") ?? "").matchAll(/[{ ]\d+: (?:'([^']*)'|"([^"]*)")/g)].map(([, single, double]) => single ?? double);
}

/** The output that an input is probably fed by, as stateN feeds state, hn feeds h0, and r1o feeds r1i. */
function guessFeeder(input, outputs) {
  const stem = (name) => name.toLowerCase().replace(/^(in|out|new|next|prev|past|present)[_. ]|[_. ](in|out|new|next|prev)$/g, "");
  const own = stem(input.name);
  const likely = [own, `${own}n`, own.replace(/0$/, "n"), own.replace(/i$/, "o")];
  return outputs.findIndex(({ name }) => likely.includes(stem(name)));
}

/** For each input, the index of the output that feeds it, or -1. One at least is left for the user to give. */
function guessFeeders({ inputs, outputs }) {
  const feeders = inputs.slice(0, MAX_PORTS_SHOWN).map((input) => guessFeeder(input, outputs.slice(0, MAX_PORTS_SHOWN)));
  return feeders.map((feeder, i) => (i || feeders.includes(-1) ? feeder : -1));
}

/** Gives { settings, reasons }: a value for some of the form's controls, by name, and a sentence for each guess. */
function guessSettings(model, feeders) {
  const [settings, reasons] = [{}, []];
  const first = model.inputs[feeders.indexOf(-1)];
  const detector = guessDetector(model, first);
  const isPicture = pictureAxes(first?.shape);
  if (feeders.some((feeder) => feeder >= 0)) reasons.push("It seems to remember from frame to frame, and “Inputs” is set to match.");
  if (detector) {
    settings["--detect"] = detector;
    reasons.push(`It looks like ${{ yunet: "YuNet, a face detector", yolox: "a YOLOX detector", yolo: "a YOLO detector" }[detector]}.`);
  }

  // These three keys are ONNX's own, and are not case-sensitive.
  const said = (key) => [...model.metadata].find(([name]) => name.toLowerCase() === key)?.[1].toLowerCase();
  const range = { nominalrange_0_255: "bytes", normalized_0_1: "unit", normalized_1_1: "signed" }[said("image.nominalpixelrange")];
  const order = said("image.bitmappixelformat")?.match(/^(rgb|bgr)/)?.[0];
  const isLinear = said("image.colorspacegamma") === "linear";
  if (isPicture && (range || order || isLinear)) {
    Object.assign(settings, { colours: range ?? "", "--order": order ?? "", "--linear": isLinear });
    reasons.push("It says which colour values it expects, and “Picture” is set to match.");
  } else if (isPicture && isUltralytics(model) && model.metadata.get("task") === "classify") {
    settings["--fit"] = "crop";
    reasons.push("It is a YOLO classifier, which looks at the middle of a picture.");
  } else if (isPicture && !detector && model.outputs[0]?.shape?.length === 2 && model.outputs[0].shape[1] === 1000) {
    Object.assign(settings, { colours: "imagenet", "--fit": "crop" });
    reasons.push("It has 1000 classes, so it probably expects ImageNet's colour values.");
  } else if (isPicture && !detector) {
    reasons.push("It does not say which colour values it expects. If its results look wrong, try the others under “Picture”.");
  }
  return { settings, reasons };
}
