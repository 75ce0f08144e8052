"""shoal does its host no harm: work stops when told, lack of memory is an error, and forks do not hang."""

import os
import resource
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

from tests.helpers import ROOT, SHOAL
from tests.python.samples import chain, image, kernel
from tests.video.media import wait_for

pytestmark = pytest.mark.unsanitized

# Each script runs in a process of its own, after this.
PRELUDE = """
import ctypes, glob, os, resource, signal, sys, threading, time, shoal

def children():
    return [pid for path in glob.glob("/proc/self/task/*/children") for pid in open(path).read().split()]

def draws(**options):
    source = "void mainImage(out vec4 c, vec2 p) { c = vec4(0, 1, 0, 1); }"
    return shoal.render(source, size=(2, 2), **options).tolist() == [[[0, 1, 0, 1]] * 2] * 2

def outcome(call):
    try:
        call()
    except shoal.ShoalError as error:
        return error.kind
    except MemoryError:
        return "memory"
    return "done"

def in_child(call):
    if not (pid := os.fork()):
        signal.alarm(40)
        print(call(), flush=True)
        os._exit(0)
    assert os.waitpid(pid, 0)[1] == 0
"""


def run(script, *arguments):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=240, check=False)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    return result.stdout


def doubling(depth):
    """A short text that inlines to a great deal."""
    functions = "".join(f"vec4 f{n + 1}(vec4 c) {{ return f{n}(f{n}(c).yzwx); }}\n" for n in range(depth))
    return image(f"c = f{depth}(vec4(p, p));", "vec4 f0(vec4 c) { return sin(c) * c.x; }\n" + functions)


NUMBERS = image("c = vec4(p, p);" + "".join(f"c = c * {n}.5 + {n}.25;\n" for n in range(30000)))

# A fast machine compiles within the limit, and must still time out.
FOR_EVER = "while (c.x != 9.) c.x = sin(c.x);"

# What is slow, the source that makes it so, and the call.
SLOW = {
    "glslang": (NUMBERS, "shoal.render(path, timeout=limit)"),
    "passes": (image(chain(6000)), "shoal.render(path, device='interp', math='precise', timeout=limit)"),
    "compiling": (image(chain(1200) + FOR_EVER), "shoal.render(path, timeout=limit)"),
    "kernel": (kernel(chain(800, "v[gl_GlobalInvocationID.x]")), "shoal.Kernel(path, timeout=limit)"),
    "onnx": (doubling(18), "shoal.export(path, 'onnx', device='interp', max_nodes=1 << 23, timeout=limit)"),
    "isa": (doubling(14), "shoal.export(path, 'isa', machine='rdna3', device='interp', timeout=limit)"),
    "analysis": (image(chain(800)), "shoal.analyze(path, device='interp', timeout=limit)"),
}


@pytest.mark.parametrize("stage", SLOW)
def test_a_second_after_a_time_out_the_process_is_idle(cli, stage):
    source, call = SLOW[stage]
    cli.write("slow.glsl", source)
    run(f"""
        path, limit = "slow.glsl", 0.6
        threads, start = len(os.listdir("/proc/self/task")), time.monotonic()
        assert outcome(lambda: {call}) == "timed_out"
        time.sleep(max(0, start + limit + 1 - time.monotonic()))
        assert time.monotonic() < start + limit + 1.5
        assert (len(os.listdir("/proc/self/task")), children()) == (threads, [])
        assert draws()
        """)


def is_running(pid):
    try:
        return ") Z" not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def children_of(pid):
    try:
        return [
            int(n) for path in Path(f"/proc/{pid}/task").glob("*/children") for n in path.read_text().split()
        ]
    except OSError:
        return []


@pytest.fixture
def compiling(cli):
    """A command, and the child in which it has glslang at work."""
    cli.write("slow.glsl", NUMBERS)
    with subprocess.Popen([SHOAL, "check", "slow.glsl"], stderr=subprocess.PIPE, text=True) as command:
        try:
            yield command, wait_for(lambda: children_of(command.pid), "a child")[0]
        finally:
            command.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_compiler_dies_with_its_parent(compiling, number):
    command, child = compiling
    command.send_signal(number)
    command.wait()
    start = time.monotonic()
    wait_for(lambda: not is_running(child), "the child to end")
    assert time.monotonic() < start + 1


def test_a_compiler_that_the_system_kills_has_run_out_of_memory(compiling):
    command, child = compiling
    os.kill(child, signal.SIGKILL)
    assert "out of memory" in command.communicate()[1]
    assert command.returncode == 1


@pytest.mark.parametrize("handler", ["signal.SIG_IGN", "lambda *_: sys.exit('heard of a child')"])
def test_the_host_may_do_as_it_likes_with_its_children(handler):
    run(
        f"""
        signal.signal(signal.SIGCHLD, {handler})
        os.register_at_fork(before=lambda: sys.exit("ran a fork handler"))
        compiled = shoal.render(sys.argv[1], size=(4, 4))
        assert (compiled == shoal.render(sys.argv[1], size=(4, 4), device="interp")).all()
        """,
        image(chain(30)),
    )


HUNGRY = {
    "cpu": (image(chain(30)), "shoal.render(path, size=(4, 4))"),
    "interp": (image(chain(400)), "shoal.render(path, size=(4, 4), device='interp')"),
    "kernel": (kernel(chain(3, "v[gl_GlobalInvocationID.x]")), "shoal.Kernel(path)"),
    "onnx": (doubling(9), "shoal.export(path, 'onnx', device='interp')"),
    "vsm": (image(chain(10)), "shoal.export(path, 'vsm', device='interp')"),
    "analysis": (image(chain(10)), "shoal.analyze(path, 'rdna3', size=(16, 16), device='interp')"),
    "bake": ("", f"shoal.bake('{ROOT}/examples/upscaler/upscaler.onnx', 'baked', shape=(1, 3, 64, 64))"),
}


@pytest.mark.parametrize("step", [32, pytest.param(3, marks=pytest.mark.slow)])
@pytest.mark.parametrize("job", HUNGRY)
def test_under_any_cap_on_address_space_there_is_a_result_or_an_exception(cli, job, step):
    source, call = HUNGRY[job]
    cli.write("hungry.glsl", source)
    outcomes = run(f"""
        path = "hungry.glsl"
        def under(spare):
            used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + (spare << 20), -1))
            found = outcome(lambda: {call})
            if spare < 150:
                resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
            return found if draws() else "broken"
        for spare in [*range(1, 100, {step}), 1500]:
            in_child(lambda: under(spare))
        """).split()
    assert (outcomes[0], outcomes[-1]) == ("memory", "done")
    assert set(outcomes) == {"memory", "done"}


def test_a_small_shader_draws_under_the_cap_that_a_large_one_has_hit(cli):
    cli.write("large.glsl", doubling(20))
    run("""
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (100 << 20), -1))
        for _ in range(2):
            found = outcome(lambda: shoal.export("large.glsl", "onnx", device="interp", max_nodes=1 << 23))
            assert found == "memory"
            assert draws()
        """)


def test_the_command_reports_lack_of_memory(cli):
    cli.write("large.glsl", doubling(20))
    command = [str(SHOAL), "export", "large.glsl", "--to", "onnx"]
    result = subprocess.run(
        [*command, "--device", "interp", "--max-nodes", str(1 << 23), "-o", "large.onnx"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (330 << 20, 330 << 20)),
        capture_output=True, text=True, check=False,
    )  # fmt: skip
    assert (result.returncode, "out of memory" in result.stderr) == (1, True), result


def test_opengl_raises_after_a_fork_once_the_parent_has_used_it(mesa):
    lines = run("""
        def complaint():
            try:
                draws(device="gl")
            except shoal.ShoalError as error:
                return error.kind, "after a fork" in error.message, draws()
        in_child(lambda: draws(device="gl"))
        assert draws(device="gl")
        in_child(complaint)
        assert draws(device="gl")
        """)
    assert lines == "True\n('system', True, True)\n"


def test_a_child_that_is_forked_while_threads_compile_can_compile():
    lines = run(
        """
        def compile_for_ever(source):
            while not done:
                shoal.render(source, size=(2, 2))
        done = False
        threads = [threading.Thread(target=compile_for_ever, args=(source,)) for source in sys.argv[1:]]
        for thread in threads:
            thread.start()
        for index in range(9):
            time.sleep(0.003 * index)
            in_child(lambda: draws(device=("cpu", "interp", "mncore2")[index % 3]))
        done = True
        """,
        image("c = vec4(p, p);"),
        image(chain(30)),
    )
    assert lines == "True\n" * 9


def test_where_executable_memory_is_forbidden_each_caller_is_pointed_to_the_interpreter(cli, mesa):
    cli.write("a.glsl", image("c = vec4(p, p);"))
    lines = run(
        """
        import subprocess
        os.environ["LIBGL_ALWAYS_SOFTWARE"] = "1"
        PR_SET_MDWE, REFUSE_EXEC_GAIN = 65, 1
        if ctypes.CDLL(None).prctl(PR_SET_MDWE, *map(ctypes.c_ulong, (REFUSE_EXEC_GAIN, 0, 0, 0))):
            sys.exit()
        for call in (draws, lambda: draws(device="gl"), lambda: shoal.Kernel(sys.argv[2])):
            try:
                call()
            except shoal.ShoalError as error:
                print(error.kind, error.message)
        print(subprocess.run([sys.argv[1], "check", "a.glsl"], capture_output=True, text=True).stderr, end="")
        assert draws(device="interp")
        """,
        SHOAL,
        kernel("c = vec4(1);"),
    ).splitlines()
    if not lines:
        pytest.skip("Linux before 6.3 has no PR_SET_MDWE")
    assert all("forbids executable memory" in line for line in lines)
    assert all(line.startswith("system") and 'use device="interp"' in line for line in lines[:3])
    assert "use --device interp" in lines[3]
