// Each job has a worker and a memory of its own, so ending the worker stops it and frees all that it took.

const workerAddress = URL.createObjectURL(new Blob([document.getElementById("worker").text], { type: "text/javascript" }));
let compiledModule;

async function compileModule() {
  try {
    const text = atob(document.getElementById("module").text);
    return await WebAssembly.compile(new Uint8Array(text.length).map((_, i) => text.charCodeAt(i)));
  } catch {
    throw new Error(NO_WEBASSEMBLY);
  }
}

/** Resolves to { output, files }, or rejects with an Error in plain words. `given` maps a name to a Blob. */
async function runJob(job, words, given, { samples = [], signal } = {}) {
  const module = await (compiledModule ??= compileModule());
  signal?.throwIfAborted();
  const worker = new Worker(workerAddress);
  const result = await new Promise((resolve, reject) => {
    signal?.addEventListener("abort", () => reject(signal.reason));
    worker.onmessage = ({ data }) => resolve(data);
    worker.onerror = worker.onmessageerror = ({ message }) => resolve({ failure: { crash: message ?? "the worker ended" } });
    worker.postMessage({ module, job, words, given, samples });
  }).finally(() => worker.terminate());
  if (result.status !== 0) throw new Error(explain(result));
  return result;
}

async function describeModel(file, signal) {
  const { output } = await runJob("describe", [file.name], new Map([[file.name, file]]), { signal });
  const { metadata, external, ...ports } = JSON.parse(output);
  return { file, ...ports, metadata: new Map(metadata), external: [...new Set(external)] };
}

/** `options` maps a flag of the command's to its values. Resolves to { summary, files }. */
async function bakeModel({ model, external, labels, samples, options }, signal) {
  const given = new Map([...external, [model.name, model]]);
  const words = Object.entries(options).flatMap(([flag, values]) => values.map((value) => (value === true ? flag : `${flag}=${value}`)));
  if (labels) given.set(labels.name, labels);
  if (labels) words.push(`--labels=${labels.name}`);
  words.push(...samples.map(({ name }) => `--sample=${name}`), "--output=.", "--", model.name);
  const { output, files } = await runJob("bake", words, given, { samples, signal });
  return { summary: output, files: new Map(files) };
}

/** What a webgl bake has put at the end of network.js, for runtimeFor. */
function modelOfModule(files) {
  const start = "\nconst MODEL = ";
  const text = new TextDecoder().decode(files.get("network.js"));
  return JSON.parse(text.slice(text.lastIndexOf(start) + start.length, text.lastIndexOf(";")));
}

async function zipFiles(files) {
  const given = new Map([...files].map(([path, bytes]) => [path, new Blob([bytes])]));
  const { files: pieces } = await runJob("zip", [...files.keys()], given);
  return new Blob(pieces.map(([, bytes]) => bytes));
}
