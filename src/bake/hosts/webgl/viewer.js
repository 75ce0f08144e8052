// Runs a network on a picture or the webcam, and shows what it makes of them.

const colorOf = (number) => `hsl(${120 + 137 * number} 90% 65%)`;

function drawMask(pen, { mask, class: number }) {
  if (!mask) return;
  const view = pen.canvas;
  const stencil = new ImageData(view.width, view.height);
  mask(view.width, view.height).forEach((isCovered, i) => (stencil.data[4 * i + 3] = 128 * isCovered));
  const layer = new OffscreenCanvas(view.width, view.height).getContext("2d");
  layer.putImageData(stencil, 0, 0);
  Object.assign(layer, { globalCompositeOperation: "source-in", fillStyle: colorOf(number) });
  layer.fillRect(0, 0, view.width, view.height);
  pen.drawImage(layer.canvas, 0, 0);
}

function drawDetection(pen, { box, score, label, points, pointScores, class: number }) {
  const view = pen.canvas;
  const unit = Math.max(view.width, view.height, 400) / 256;
  const toPixels = (value, i) => Math.min(Math.max(value, 0), 1) * (i % 2 ? view.height : view.width);
  const [left, top, right, bottom] = box.map(toPixels);
  const caption = `${label} ${score.toFixed(2)}`;
  pen.strokeStyle = pen.fillStyle = colorOf(number);
  pen.lineWidth = unit;
  pen.font = `${8 * unit}px system-ui, sans-serif`;
  pen.strokeRect(left, top, right - left, bottom - top);
  const visible = points.filter((_, i) => pointScores[i] >= 0.5);
  for (const [x, y] of visible.map((point) => point.map(toPixels))) pen.fillRect(x - unit, y - unit, 2 * unit, 2 * unit);
  const captionTop = top >= 11 * unit ? top - 11 * unit : top;
  pen.fillRect(left - unit / 2, captionTop, pen.measureText(caption).width + 4 * unit, 11 * unit);
  pen.fillStyle = "black";
  pen.fillText(caption, left + 1.5 * unit, captionTop + 8.5 * unit);
}

function describeOutput([name, { shape, data }], classNames) {
  const nameOf = (i) => (classNames.length === data.length ? classNames[i] : `[${i}]`);
  const best = Array.from(data.keys()).sort((a, b) => data[b] - data[a]).slice(0, 3);
  return `${name} (${shape.join("×")}), largest: ${best.map((i) => `${nameOf(i)} ${data[i].toPrecision(3)}`).join(", ")}`;
}

function describe({ detections, picture, outputs }, classNames) {
  if (picture) return [`a picture of ${picture.width}×${picture.height}`];
  if (!detections) return Object.entries(outputs).map((output) => describeOutput(output, classNames));
  return detections.length ? detections.map(({ label, score }) => `${label} ${score.toFixed(2)}`) : ["nothing found"];
}

async function readPicture(blob) {
  const asStored = { premultiplyAlpha: "none", colorSpaceConversion: "none" };
  const bitmap = await createImageBitmap(blob, asStored).catch(() => null);
  if (!bitmap) throw new Error(`${blob.name} is not a picture that this browser can read.`);
  return bitmap;
}

async function openWebcam() {
  if (!navigator.mediaDevices) throw new Error("The webcam needs this page to come from a file, localhost or HTTPS.");
  return navigator.mediaDevices.getUserMedia({ video: true }).catch(({ name, message }) => {
    const reasons = {
      NotAllowedError: "The browser was not allowed to use the webcam.",
      NotFoundError: "No webcam was found.",
      NotReadableError: "The webcam did not start. Another program may be using it.",
    };
    throw new Error(reasons[name] ?? message);
  });
}

/** Takes over the elements that have these ids. */
function createViewer() {
  const [controls, file, webcam, status, view, results] =
    ["controls", "file", "webcam", "status", "view", "results"].map((id) => document.getElementById(id));
  const pen = view.getContext("2d");
  const otherPictures = new Map(); // by the name of their input
  let makeNetwork, classNames, madeBy, network, stream, lastFile;
  let queue = Promise.resolve();

  function say(text, failed = false) {
    status.textContent = text;
    status.classList.toggle("failed", failed);
  }

  function clearResults() {
    view.hidden = true;
    results.replaceChildren();
  }

  const reporting = (action) => (...values) => action(...values).catch((error) => say(error.message, true));

  // So that no network is replaced while it runs.
  const inTurn = (action) => (queue = queue.catch(() => {}).then(action));

  function addPictureControl({ name }) {
    const input = Object.assign(document.createElement("input"), { type: "file", accept: "image/*" });
    input.onchange = reporting(async () => {
      if (!input.files[0]) return;
      otherPictures.set(name, await readPicture(input.files[0]));
      if (!stream) await showFile(lastFile);
    });
    controls.appendChild(Object.assign(document.createElement("label"), { className: "other" })).append(`${name} `, input);
  }

  async function compile() {
    const make = makeNetwork;
    if (madeBy === make) return;
    say("Compiling the shaders…");
    await new Promise((resume) => setTimeout(resume, 20)); // to show that, as compiling may stall the page
    const names = (inputs) => JSON.stringify(inputs?.map(({ name }) => name));
    const earlier = names(network?.inputs);
    network?.dispose();
    madeBy = undefined;
    network = await make();
    if (!network.takesPicture || !network.inputs.every((input) => input.takesPicture))
      throw new Error("This network needs tensors, so call network.js from a script.");
    madeBy = make;
    if (names(network.inputs) === earlier) return;
    otherPictures.clear();
    controls.querySelectorAll(".other").forEach((label) => label.remove());
    network.inputs.slice(1).forEach(addPictureControl);
  }

  // Takes an ImageBitmap, so that the boxes are drawn on the very frame that they were found in.
  async function show(bitmap, isFirstFrame) {
    if (!makeNetwork) return;
    await compile();
    if (isFirstFrame) network.reset();
    const [first, ...others] = network.inputs.map(({ name }) => name);
    const missing = others.find((name) => !otherPictures.has(name));
    if (missing) throw new Error(`Choose a picture for ${missing} too.`);
    const start = performance.now();
    const result = await network.run(Object.fromEntries([[first, bitmap], ...otherPictures]));
    const milliseconds = performance.now() - start;
    if (madeBy !== makeNetwork) return;
    const shown = result.picture ?? bitmap;
    Object.assign(view, { width: shown.width, height: shown.height, hidden: false });
    if (result.picture) pen.putImageData(shown, 0, 0);
    else pen.drawImage(shown, 0, 0);
    result.detections?.forEach((detection) => drawMask(pen, detection));
    result.detections?.forEach((detection) => drawDetection(pen, detection));
    results.replaceChildren(...describe(result, classNames).map((textContent) => Object.assign(document.createElement("li"), { textContent })));
    say(`Ran in ${milliseconds.toFixed(0)} ms.`);
  }

  const showOnce = (bitmap, isFirstFrame) => inTurn(() => show(bitmap, isFirstFrame)).finally(() => bitmap.close());

  function stopWebcam() {
    stream?.getTracks().forEach((track) => track.stop());
    stream = undefined;
    webcam.textContent = "Start the webcam";
    status.ariaLive = "polite";
  }

  const showFile = reporting(async (blob) => {
    if (!blob) return;
    stopWebcam();
    clearResults(); // or they would pass for this picture's, should it fail
    if (makeNetwork) say("Running…");
    const bitmap = await readPicture(blob);
    lastFile = blob;
    await showOnce(bitmap, true);
  });

  webcam.onclick = reporting(async () => {
    if (stream) return stopWebcam();
    const own = await openWebcam();
    stopWebcam();
    stream = own;
    webcam.textContent = "Stop the webcam";
    status.ariaLive = "off"; // or a screen reader would announce every frame
    try {
      const video = Object.assign(document.createElement("video"), { srcObject: own, muted: true, playsInline: true });
      await video.play();
      for (let frame = 0; stream === own && own.active; frame++) {
        await showOnce(await createImageBitmap(video), frame === 0);
        await new Promise(requestAnimationFrame);
      }
    } finally {
      if (stream === own) stopWebcam();
    }
  });

  file.onchange = () => showFile(file.files[0]);

  return {
    showFile,
    say,

    /** `make` gives a network, and is called when one is first needed. Without it the viewer waits for another. */
    use(make, names = []) {
      [makeNetwork, classNames] = [make, names];
      controls.disabled = !make && !stream;
      clearResults();
      if (make && !stream) showFile(lastFile);
    },

    compileNow: reporting(() => inTurn(compile).then(() => say("Ready."))),
  };
}
