// Does one job of the module's, away from the page's thread. browser.h declares what passes between the two.

const STDOUT = 1;
const BAD_DESCRIPTOR = 8;

/** Gives { status, output, complaint, failure, files }. `given` maps a name to a Blob. */
function runJob(module, job, words, given, samples) {
  const result = { output: "", complaint: "", files: [] };
  const decoders = { output: new TextDecoder(), complaint: new TextDecoder() };

  // The memory moves as it grows, and addresses past 2 GiB arrive as negative numbers.
  const viewAt = (Kind, address, count) => new Kind(exports.memory.buffer, address >>> 0, count);
  const bytesAt = (address, size) => viewAt(Uint8Array, address, size >>> 0);
  const textAt = (address) => new TextDecoder().decode(bytesAt(address, viewAt(Uint8Array, address).indexOf(0)));

  function store(array) {
    const address = exports.malloc(array.byteLength);
    viewAt(array.constructor, address, array.length).set(array);
    return address;
  }

  const browser = {
    fileSize: (name) => given.get(textAt(name))?.size ?? -1,
    read(name, offset, address, size) {
      const file = given.get(textAt(name));
      try {
        bytesAt(address, size).set(new Uint8Array(new FileReaderSync().readAsArrayBuffer(file.slice(offset, offset + size))));
      } catch (error) {
        throw error instanceof DOMException ? { unreadable: textAt(name) } : error;
      }
    },
    write: (path, address, size) => result.files.push([textAt(path), bytesAt(address, size).slice()]),
    fail: (lacksMemory, file, message) => (result.failure = { lacksMemory, file: textAt(file), message: textAt(message) }),
    runTrial(largest, outputs, count) {
      const trial = runTrial(new Map(result.files.splice(0)), samples, largest !== 0);
      if (largest) viewAt(Float32Array, largest).set(trial.largest);
      viewAt(Uint32Array, outputs, count).forEach((address, i) => viewAt(Float32Array, address).set(trial.outputs[i]));
    },
  };

  const system = {
    fd_write(descriptor, pieces, count, written) {
      const stream = descriptor === STDOUT ? "output" : "complaint";
      let total = 0;
      for (let i = 0; i < count; i++) {
        const [address, size] = viewAt(Uint32Array, pieces + 8 * i, 2);
        result[stream] += decoders[stream].decode(bytesAt(address, size), { stream: true });
        total += size;
      }
      viewAt(Uint32Array, written, 1)[0] = total;
      return 0;
    },
    environ_sizes_get: (count, size) => (viewAt(Uint32Array, count, 1)[0] = viewAt(Uint32Array, size, 1)[0] = 0),
    // In local time, as that is what a zip file holds and the module knows no zones.
    clock_time_get(clock, precision, time) {
      viewAt(BigUint64Array, time, 1)[0] = BigInt(Date.now() - 60_000 * new Date().getTimezoneOffset()) * 1_000_000n;
      return 0;
    },
  };

  const imports = { browser, wasi_snapshot_preview1: new Proxy(system, { get: (_, name) => system[name] ?? (() => BAD_DESCRIPTOR) }) };
  const { exports } = new WebAssembly.Instance(module, imports);
  exports._initialize();
  const addresses = Uint32Array.from(words, (word) => store(new TextEncoder().encode(`${word}\0`)));
  result.status = exports[job](words.length, store(addresses));
  return result;
}

// An Error is a crash. What is foreseen is thrown as a plain object, for words.js.
onmessage = async ({ data: { module, job, words, given, samples } }) => {
  try {
    const result = runJob(module, job, words, given, await Promise.all(samples.map(readSample)));
    postMessage(result, result.files.map(([, bytes]) => bytes.buffer));
  } catch (thrown) {
    postMessage({ failure: thrown instanceof Error ? { crash: `${thrown.name}: ${thrown.message}` } : thrown });
  }
};
