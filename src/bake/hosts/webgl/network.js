// A neural network as WebGL 2 shaders, baked by shoal. This module needs nothing else.
//
//     const network = await createNetwork();
//     const { detections, picture, outputs } = await network.run(image);

const VERTEX_SHADER = `#version 300 es
void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }`;

const pause = () => new Promise((resume) => setTimeout(resume));
const countOf = (shape) => shape.reduce((a, b) => a * b, 1);
const rowsOf = (shape, width) => Math.ceil(countOf(shape) / (4 * width));
const isState = (input) => "fed_by" in input;
const pictureSampler = (input) => (input === MODEL.inputs[0] && MODEL.picture ? "picture" : input.picture_sampler);
const describeInput = (input) => ({ name: input.name, shape: input.shape, takesPicture: Boolean(pictureSampler(input)) });

/** Compiles the shaders and uploads the weights, on the given WebGL 2 context or on one of its own. */
export async function createNetwork(gl) {
  const context = gl ?? new OffscreenCanvas(1, 1).getContext("webgl2");
  if (!context) throw new Error("this browser has no WebGL 2");
  if (!context.getExtension("EXT_color_buffer_float")) throw new Error("this GPU cannot draw floats");
  const network = new Network(context, !gl);
  try {
    await network.compile();
  } catch (error) {
    network.dispose();
    throw error;
  }
  return network;
}

class Network {
  /** The model's inputs and outputs, each as { name, shape }. A state is an input that an output feeds. */
  inputs = MODEL.inputs.filter((input) => !isState(input)).map(describeInput);
  states = MODEL.inputs.filter(isState).map(describeInput);
  outputs = MODEL.outputs.map(({ name, shape, row }) => ({ name, shape, row }));
  takesPicture = Boolean(MODEL.picture);

  #gl;
  #ownsContext;
  #programs = new Map();
  #textures = new Map(); // by the name of their sampler
  #disposers = [];
  #buffer;
  #result;
  #vertices;

  constructor(gl, ownsContext) {
    this.#gl = gl;
    this.#ownsContext = ownsContext;
    const { buffer, weights, result_picture: result } = MODEL;
    const largest = Math.max(buffer.width, buffer.height, weights.width, weights.height);
    const limit = gl.getParameter(gl.MAX_TEXTURE_SIZE);
    if (largest > limit) throw new Error(`this GPU's textures stop at ${limit}, but the network needs ${largest}`);

    this.#resetState();
    const text = atob(MODEL.files[weights.file]);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    this.#upload("weights", weights.width, weights.height, new Float32Array(bytes.buffer));
    this.#upload("buffer_copy", buffer.width, buffer.height, null);
    this.#buffer = this.#target("finished", gl.RGBA32F, buffer);
    if (result) this.#result = this.#target("result", gl.RGBA8, result);
    this.#vertices = this.#create("VertexArray");
    this.reset();
  }

  /** Sets every state to zeros, as it is at first. */
  reset() {
    this.#resetState();
    for (const input of MODEL.inputs.filter(isState)) this.#setTensor(input, new Float32Array(countOf(input.shape)));
  }

  /**
   * Runs the network on a picture (an image, video, canvas, ImageBitmap, ImageData or WebGLTexture), or on
   * { inputName: Float32Array or picture }. Resolves to { outputs }, with `detections` or `picture` where there are any.
   */
  async run(source) {
    const isPicture = this.draw(source);
    const gl = this.#gl;
    const { width } = MODEL.buffer;
    const reads = MODEL.outputs.map(({ row, shape }) => {
      const rows = rowsOf(shape, width);
      return this.#read(this.#buffer, row, width, rows, gl.FLOAT, new Float32Array(4 * width * rows));
    });
    if (this.#result && isPicture) {
      const { width, height } = MODEL.result_picture;
      reads.push(this.#read(this.#result, 0, width, height, gl.UNSIGNED_BYTE, new Uint8ClampedArray(4 * width * height)));
    }
    const arrays = await Promise.all(reads);

    const tensors = MODEL.outputs.map(({ name, shape }, i) => [name, { shape, data: arrays[i].subarray(0, countOf(shape)) }]);
    const result = { outputs: Object.fromEntries(tensors) };
    if (MODEL.detector) result.detections = readDetections(tensors.at(-1)[1], tensors.at(-2)?.[1]);
    if (arrays.length > tensors.length) result.picture = new ImageData(arrays.at(-1), MODEL.result_picture.width);
    return result;
  }

  /**
   * The same with nothing read back. The results stay in `bufferTexture` and `pictureTexture`.
   * `onPass` is given each pass's index once it is drawn, while the buffer is the bound framebuffer.
   */
  draw(source, onPass) {
    const gl = this.#gl;
    if (gl.isContextLost()) throw new Error("the WebGL context was lost");
    this.#resetState();
    gl.bindVertexArray(this.#vertices);
    const arePictures = this.#setInputs(source);
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.#buffer);
    let drawn = [];
    for (const [index, pass] of MODEL.passes.entries()) {
      if (drawn[0] && drawn[0].step !== pass.step) {
        this.#grab(drawn);
        drawn = [];
      }
      this.#drawRows(shaderOf(pass, arePictures), pass.row, MODEL.buffer.width, pass.rows, pass.arguments);
      drawn.push(pass);
      onPass?.(index);
    }
    this.#carryStates();
    if (this.#result && arePictures[0]) {
      gl.bindFramebuffer(gl.FRAMEBUFFER, this.#result);
      this.#drawRows("result", 0, MODEL.result_picture.width, MODEL.result_picture.height, []);
    }
    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    gl.bindVertexArray(null);
    return arePictures[0];
  }

  get bufferTexture() {
    return this.#textures.get("finished");
  }

  /** Row 0 is the top. */
  get pictureTexture() {
    return this.#textures.get("result");
  }

  dispose() {
    for (const dispose of this.#disposers.splice(0)) dispose();
    if (this.#ownsContext) this.#gl.getExtension("WEBGL_lose_context")?.loseContext();
  }

  // Every link is started before any is asked about, so that the browser can work on several at once.
  async compile() {
    const gl = this.#gl;
    const names = new Set(MODEL.passes.map((pass) => shaderOf(pass, MODEL.inputs.map(pictureSampler))));
    const programs = [...names].map((name) => this.#program(name).handle);
    const parallel = gl.getExtension("KHR_parallel_shader_compile");
    while (parallel && !programs.every((p) => gl.getProgramParameter(p, parallel.COMPLETION_STATUS_KHR))) await pause();
    for (const name of names) this.#use(name);
  }

  #create(kind, ...details) {
    const object = this.#gl[`create${kind}`](...details);
    this.#disposers.push(() => this.#gl[`delete${kind}`](object));
    return object;
  }

  // A shared context may have been left in any state, and packed halves survive no blending.
  #resetState() {
    const gl = this.#gl;
    for (const feature of ["BLEND", "CULL_FACE", "DEPTH_TEST", "DITHER", "RASTERIZER_DISCARD", "SCISSOR_TEST"])
      gl.disable(gl[feature]);
    for (const setting of ["FLIP_Y_WEBGL", "PREMULTIPLY_ALPHA_WEBGL", "ROW_LENGTH", "SKIP_ROWS", "SKIP_PIXELS"])
      gl.pixelStorei(gl[`UNPACK_${setting}`], 0);
    for (const setting of ["ROW_LENGTH", "SKIP_ROWS", "SKIP_PIXELS"]) gl.pixelStorei(gl[`PACK_${setting}`], 0);
    gl.bindBuffer(gl.PIXEL_UNPACK_BUFFER, null);
    gl.colorMask(true, true, true, true);
  }

  #bindTexture(name) {
    const gl = this.#gl;
    if (!this.#textures.has(name)) this.#textures.set(name, this.#create("Texture"));
    gl.bindTexture(gl.TEXTURE_2D, this.#textures.get(name));
    for (const filter of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER]) gl.texParameteri(gl.TEXTURE_2D, filter, gl.NEAREST);
  }

  #upload(name, width, height, floats) {
    const gl = this.#gl;
    this.#bindTexture(name);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA32F, width, height, 0, gl.RGBA, gl.FLOAT, floats);
  }

  #target(name, format, { width, height }) {
    const gl = this.#gl;
    this.#bindTexture(name);
    gl.texStorage2D(gl.TEXTURE_2D, 1, format, width, height);
    const framebuffer = this.#create("Framebuffer");
    gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, this.#textures.get(name), 0);
    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    return framebuffer;
  }

  // Returns whether each input is a picture.
  #setInputs(source) {
    const isNamed = Object.getPrototypeOf(source) === Object.prototype;
    const values = new Map(isNamed ? Object.entries(source) : [[MODEL.inputs[0].name, source]]);
    return MODEL.inputs.map((input) => {
      const value = values.get(input.name);
      const isPicture = Boolean(pictureSampler(input) && value) && !ArrayBuffer.isView(value) && !Array.isArray(value);
      if (isPicture) this.#setPicture(pictureSampler(input), value);
      else if (value || !isState(input)) this.#setTensor(input, value);
      return isPicture;
    });
  }

  #setPicture(sampler, picture) {
    const gl = this.#gl;
    if (picture instanceof WebGLTexture) return this.#textures.set(sampler, picture);
    const size = [picture.videoWidth ?? picture.naturalWidth ?? picture.width, picture.videoHeight ?? picture.naturalHeight ?? picture.height];
    if (size.includes(0)) throw new Error("the picture has not loaded");
    const most = gl.getParameter(gl.MAX_TEXTURE_SIZE);
    if (Math.max(...size) > most) throw new Error(`the picture is too large for this GPU, which takes ${most} pixels a side`);
    this.#bindTexture(`own ${sampler}`);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA8, gl.RGBA, gl.UNSIGNED_BYTE, picture);
    this.#textures.set(sampler, this.#textures.get(`own ${sampler}`));
  }

  #setTensor(input, values) {
    const { name, shape, sampler } = input;
    if (values?.length !== countOf(shape)) throw new Error(`input ${name} needs ${countOf(shape)} values`);
    const width = isState(input) ? MODEL.buffer.width : MODEL.input_width;
    const padded = new Float32Array(4 * width * rowsOf(shape, width));
    padded.set(values);
    this.#upload(sampler, width, rowsOf(shape, width), padded);
  }

  #program(name) {
    const gl = this.#gl;
    if (!this.#programs.has(name)) {
      const handle = this.#create("Program");
      for (const [stage, source] of [[gl.VERTEX_SHADER, VERTEX_SHADER], [gl.FRAGMENT_SHADER, MODEL.files[name]]]) {
        const shader = this.#create("Shader", stage);
        gl.shaderSource(shader, source);
        gl.compileShader(shader);
        gl.attachShader(handle, shader);
      }
      gl.linkProgram(handle);
      this.#programs.set(name, { handle });
    }
    return this.#programs.get(name);
  }

  #use(name) {
    const gl = this.#gl;
    const program = this.#program(name);
    const { handle } = program;
    if (!program.samplers) {
      if (!gl.getProgramParameter(handle, gl.LINK_STATUS)) {
        const logs = gl.getAttachedShaders(handle).map((shader) => gl.getShaderInfoLog(shader));
        throw new Error(`${name} did not compile: ${logs.join("")}${gl.getProgramInfoLog(handle)}`);
      }
      const names = ["finished", "buffer_copy", "weights", ...MODEL.inputs.flatMap((input) => [input.sampler, pictureSampler(input) ?? []].flat())];
      program.samplers = names.map((sampler) => [sampler, gl.getUniformLocation(handle, sampler)]).filter(([, at]) => at);
      program.arguments = gl.getUniformLocation(handle, "arguments");
    }
    gl.useProgram(handle);
    return program;
  }

  #drawRows(shader, row, width, rows, values) {
    const gl = this.#gl;
    const program = this.#use(shader);
    program.samplers.forEach(([name, location], unit) => {
      gl.activeTexture(gl.TEXTURE0 + unit);
      gl.bindTexture(gl.TEXTURE_2D, this.#textures.get(name) ?? null);
      gl.bindSampler(unit, null);
      gl.uniform1i(location, unit);
    });
    if (program.arguments) gl.uniform4iv(program.arguments, values);
    gl.viewport(0, row, width, rows);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
  }

  // WebGL refuses to read the texture being drawn into, so passes read a copy. Only new rows need copying.
  #grab(passes) {
    const gl = this.#gl;
    gl.bindTexture(gl.TEXTURE_2D, this.#textures.get("buffer_copy"));
    for (const { row, rows } of passes) gl.copyTexSubImage2D(gl.TEXTURE_2D, 0, 0, row, 0, row, MODEL.buffer.width, rows);
  }

  #carryStates() {
    const gl = this.#gl;
    const { width } = MODEL.buffer;
    for (const { sampler, shape, fed_by } of MODEL.inputs.filter(isState)) {
      const { row } = MODEL.outputs.find(({ name }) => name === fed_by);
      gl.bindTexture(gl.TEXTURE_2D, this.#textures.get(sampler));
      gl.copyTexSubImage2D(gl.TEXTURE_2D, 0, 0, 0, 0, row, width, rowsOf(shape, width));
    }
  }

  // Through a pixel buffer and a fence, so that the page never waits for the GPU.
  async #read(framebuffer, row, width, rows, type, array) {
    const gl = this.#gl;
    const pixels = gl.createBuffer();
    gl.bindFramebuffer(gl.READ_FRAMEBUFFER, framebuffer);
    gl.bindBuffer(gl.PIXEL_PACK_BUFFER, pixels);
    gl.bufferData(gl.PIXEL_PACK_BUFFER, array.byteLength, gl.STREAM_READ);
    gl.readPixels(0, row, width, rows, gl.RGBA, type, 0);
    gl.bindBuffer(gl.PIXEL_PACK_BUFFER, null);
    gl.bindFramebuffer(gl.READ_FRAMEBUFFER, null);
    const fence = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
    gl.flush();
    while (gl.clientWaitSync(fence, 0, 0) === gl.TIMEOUT_EXPIRED) await pause();
    if (gl.isContextLost()) throw new Error("the WebGL context was lost");
    gl.bindBuffer(gl.PIXEL_PACK_BUFFER, pixels);
    gl.getBufferSubData(gl.PIXEL_PACK_BUFFER, 0, array);
    gl.deleteBuffer(pixels);
    gl.deleteSync(fence);
    return array;
  }
}

function shaderOf({ shader, picture_shader, other_picture }, arePictures) {
  const forPicture = other_picture ?? { input: 0, shader: picture_shader };
  return MODEL.shaders[(arePictures[forPicture.input] ? forPicture.shader : undefined) ?? shader];
}

// Positions are fractions of the picture, from its top left corner.
function readDetections({ shape: [count, texels], data }, masks) {
  const { labels, key_points: length, point_scores: hasScores } = MODEL.detector;
  const firstScore = 8 + 4 * Math.ceil(length / 2);
  const rows = Array.from({ length: count }, (_, i) => Array.from(data.subarray(4 * texels * i, 4 * texels * (i + 1))));
  return rows.filter((row) => row[4] > 0).map((row, index) => ({
    box: row.slice(0, 4),
    score: row[4],
    class: row[5],
    label: labels[row[5]] ?? `class ${row[5]}`,
    points: Array.from({ length }, (_, i) => row.slice(8 + 2 * i, 10 + 2 * i)),
    pointScores: Array.from({ length }, (_, i) => (hasScores ? row[firstScore + i] : 1)),
    ...(MODEL.detector.masks && { mask: (width, height) => enlargeMask(masks, index, row, [width, height]) }),
  }));
}

// A byte for each pixel of a picture of that size: 1 within the box where the interpolated logit is positive.
function enlargeMask({ shape: [, down, across], data }, index, row, size) {
  const edges = row.slice(-4);
  const [columns, rows] = [across, down].map((cells, axis) => {
    const [first, end] = [row[axis], row[axis + 2]].map((edge) => Math.ceil(edge * size[axis]));
    return Array.from({ length: end - first }, (_, i) => {
      const share = ((first + i + 0.5) / size[axis] - edges[axis]) / (edges[axis + 2] - edges[axis]);
      const at = Math.min(Math.max(share * cells - 0.5, 0), cells - 1);
      return { pixel: first + i, low: Math.floor(at), high: Math.ceil(at), part: at % 1 };
    });
  });
  const logit = (y, { low, high, part }) => {
    const start = (index * down + y) * across;
    return data[start + low] * (1 - part) + data[start + high] * part;
  };
  const mask = new Uint8Array(size[0] * size[1]);
  for (const y of rows)
    for (const x of columns) mask[y.pixel * size[0] + x.pixel] = logit(y.low, x) * (1 - y.part) + logit(y.high, x) * y.part > 0;
  return mask;
}

const MODEL = {{model}};
