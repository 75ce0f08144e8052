// Telling what the user's files are for.

const MAX_LABEL_BYTES = 1 << 20;
const OTHER_MODELS = /\.(pth?|ckpt|safetensors|tflite|pb|h5|keras|gguf|mlmodel|ort|engine|sentis)$/i;
const ARCHIVES = /\.(zip|7z|rar|tar|gz|unitypackage)$/i;
const RARER_PICTURES = /\.(hei[cf]|dng|psd|tga|dds|exr)$/i; // which a system may know no type for

// A model names its external data by a path, of which a browser knows only the last part.
const baseName = (path) => path.split(/[/\\]/).at(-1);

/** Gives { models, labels, pictures, others }. `expected` are the names of files that a model is known to need. */
function sortFiles(files, expected) {
  const sorted = { models: [], labels: [], pictures: [], others: [] };
  const kindOf = ({ name, type }) => {
    if (expected.includes(name)) return "others";
    if (/\.onnx$/i.test(name)) return "models";
    if (/\.(txt|names|labels)$/i.test(name)) return "labels";
    return type.startsWith("image/") || RARER_PICTURES.test(name) ? "pictures" : "others";
  };
  for (const file of files) sorted[kindOf(file)].push(file);
  return sorted;
}

/** Why a file is not worth opening as a model, if its name tells. */
function whyNoModel({ name }) {
  if (OTHER_MODELS.test(name)) return `${name} is not in the ONNX format. Export the model to a .onnx file, or look for one where you found it.`;
  if (ARCHIVES.test(name)) return `${name} is an archive. Unpack it, and choose the .onnx file inside.`;
}

/** What “Save link as” gives on GitHub or Hugging Face, under the model's own name. */
async function isWebPage(file) {
  const start = await file.slice(0, 256).text().catch(() => ""); // the baker explains a file that cannot be read
  return /^\s*<(!doctype html|html)/i.test(start);
}

/** As the baker takes them: in UTF-8, with \n line ends. */
async function readLabels(file) {
  if (file.size > MAX_LABEL_BYTES) throw new Error(`${file.name} is too large for a list of names.`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.subarray(0, 2).join()] ?? "utf-8";
  const text = new TextDecoder(encoding).decode(bytes).replace(/[\0\x1a]{1,8}$/, "");
  if (/[\0\ufffd]/.test(text)) throw new Error(`${file.name} is not in UTF-8. In Notepad, choose “Save as”, and UTF-8 as the encoding.`);
  return new File([text.replace(/\r\n?/g, "\n")], file.name);
}

function saveFile(name, contents) {
  const address = URL.createObjectURL(new Blob([contents], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}
