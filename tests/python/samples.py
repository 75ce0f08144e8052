"""Small shaders for the tests of the Python package."""

from pathlib import Path


def image(body, head=""):
    return f"{head}\nvoid mainImage(out vec4 c, vec2 p) {{ {body} }}\n"


def kernel(body):
    head = "#version 450\nlayout(local_size_x = 64) in; layout(binding = 0) buffer B { vec4 v[]; };\n"
    return head + "void main() { vec4 c; " + body + " v[gl_GlobalInvocationID.x] = c; }"


def chain(length, start="vec4(p, p)"):
    return f"c = {start};" + "".join(f"c = sin(c.yzwx * {n}.) + tan(c);\n" for n in range(length))


WAVES = image("c = vec4(sin(p * .3 + iTime), gain * p.x / iResolution.x, .5);", "uniform float gain = 1.;")
FILTER = image("c = texture(iChannel0, p / iResolution.xy * 1.3);")
TRAIL = image("c = texelFetch(iChannel0, ivec2(p), 0) * .9 + sin(p.x + iTime) * .1;", '#iChannel0 "self"')
ENDLESS = image("float x = 0.; while (x < 2. && iTime > 0.) x = sin(x + p.x); c = vec4(x);")
SOUND = WAVES + "vec2 mainSound(int s, float t) { return vec2(sin(2000. * t), cos(900. * t)) * .5; }\n"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
