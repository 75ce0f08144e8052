// Runs a network that is being baked on its sample pictures, in WebGL. The module waits for it, so nothing here may.

let trialContext;

function readSample(file) {
  return createImageBitmap(file, { premultiplyAlpha: "none", colorSpaceConversion: "none" }).catch(() => {
    throw { message: `${file.name} is not a picture that this browser can read` };
  });
}

// A gl folder in the form that the WebGL host gives it.
function modelOfFolder(folder) {
  const textOf = (path) => new TextDecoder().decode(folder.get(path));
  const model = JSON.parse(textOf("manifest.json"));
  const weights = new FileReaderSync().readAsDataURL(new Blob([folder.get(model.weights.file)])).split(",")[1] ?? "";
  const files = Object.fromEntries([[model.weights.file, weights], ...model.shaders.map((path) => [path, textOf(path)])]);
  return { ...model, files, result_picture: undefined };
}

function tryModel(gl, model, samples, measures) {
  const { width } = model.buffer;
  const counts = model.outputs.map(({ shape }) => shape.reduce((a, b) => a * b, 1));
  const outputs = counts.map((count) => new Float32Array(count * samples.length));
  const largest = new Float32Array(model.passes.length);

  function readRows(row, rows) {
    const values = new Float32Array(4 * width * rows);
    gl.readPixels(0, row, width, rows, gl.RGBA, gl.FLOAT, values);
    return values;
  }

  const network = new (runtimeFor(model).Network)(gl, false);
  samples.forEach((sample, round) => {
    network.reset();
    network.draw(sample, (index) => {
      const { row, rows } = model.passes[index];
      if (measures) largest[index] = readRows(row, rows).reduce((most, x) => (Math.abs(x) > most ? Math.abs(x) : most), largest[index]);
      if (index < model.passes.length - 1) return;
      counts.forEach((count, i) => {
        outputs[i].set(readRows(model.outputs[i].row, Math.ceil(count / (4 * width))).subarray(0, count), round * count);
      });
    });
  });
  if (gl.isContextLost()) throw new Error("the WebGL context was lost");
  network.dispose();
  return { largest, outputs };
}

/** Gives each output's values for one sample after another and, if it `measures`, each pass's greatest magnitude. */
function runTrial(folder, samples, measures) {
  const model = modelOfFolder(folder);
  try {
    if (!model.picture) throw new Error("the model takes no picture");
    trialContext ??= new OffscreenCanvas(1, 1).getContext("webgl2");
    if (!trialContext?.getExtension("EXT_color_buffer_float")) throw new Error("this browser cannot draw floats in WebGL 2");
    return tryModel(trialContext, model, samples, measures);
  } catch (error) {
    throw { message: `the typical pictures could not be tried, so bake without them (${error.message})` };
  }
}
