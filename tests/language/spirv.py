"""What glslangValidator needs to make a SPIR-V file of a Shadertoy shader."""

ENVIRONMENTS = {
    "opengl": ["-G"],
    "vulkan-1.0": ["-V"],
    "vulkan-1.3": ["-V", "--target-env", "vulkan1.1"],
    "vulkan-1.4": ["-V", "--target-env", "vulkan1.1", "--target-env", "spirv1.4"],
    "vulkan-1.6": ["-V", "--target-env", "vulkan1.3"],
    "debug": ["-V", "-g"],
}


def with_main(shadertoy):
    return f"""
        layout(binding = 0) uniform Inputs {{ vec3 iResolution; float iTime; }};
        layout(location = 0) out vec4 result;
        {shadertoy}
        void main() {{ mainImage(result, gl_FragCoord.xy); }}"""
