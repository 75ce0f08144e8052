// The baker's complaints, for someone who has this page in place of a command line or a C header.

const NO_WEBASSEMBLY = "This browser cannot run the baker. Use a current Chrome, Edge or Firefox, with WebAssembly switched on.";
const NO_MEMORY = "The baker ran out of memory. A browser gives it 4 GB at most. Try a smaller model or smaller sizes, or close other tabs.";

const PAGE_TERMS = {
  "ShoalBakeOptions.constants": "“A fixed value” under “Inputs”",
  "ShoalBakeOptions.detect": "the setting “Detector”",
  "ShoalBakeOptions.samples": "“Typical pictures”",
  "ShoalBakeOptions.shapes": "the sizes under “Inputs”",
  "ShoalBakeOptions.states": "“The last frame's output” under “Inputs”",
  "ShoalPictureOptions.result": "the setting “Show the output as”",
  "fetch it with 'git lfs pull'": "get the model itself with the download button on the page that it came from",
  "or it is truncated or damaged": "or it is truncated or damaged. Download or export it again",
};

// A name keeps its case, as in "mpv needs" and "conv_1 (1x8x8x8) is".
const asSentence = (text) => text.replace(/^(?!mpv)[a-z](?=[a-z]* [^(])/, (first) => first.toUpperCase()).replace(/(?<![.?])$/, ".");

function inPageTerms(message) {
  return Object.entries(PAGE_TERMS).reduce((text, [term, words]) => text.replaceAll(term, words), message);
}

// As in "shoal: --mean needs one number, not 'x'", with a last line that points to --help.
function explainUsage(complaint) {
  const message = complaint.trim().replace(/^shoal: /, "").replace(/\n.*$/, "");
  return message.replace(/^--[a-z-]+/, (flag) => {
    const label = document.querySelector(`[name="${flag}"]`)?.labels[0].querySelector("span");
    return label ? `“${label.textContent}”` : "A setting under “Inputs”";
  });
}

function explain({ failure, complaint }) {
  if (!failure) return asSentence(explainUsage(complaint));
  const { lacksMemory, crash, unreadable, file, message } = failure;
  if (lacksMemory || /allocation|out of memory/i.test(crash ?? "")) return NO_MEMORY;
  if (crash) return `The baker crashed on this model. That is a fault in shoal, and worth reporting with the model (${crash}).`;
  if (unreadable) return `${unreadable} cannot be read. It may be a folder, or have changed since you chose it. Choose the file again.`;
  return file ? `${file}: ${inPageTerms(message)}.` : asSentence(inPageTerms(message));
}
