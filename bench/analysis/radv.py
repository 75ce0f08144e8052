"""Compares the analyser's instruction and register counts with those of Mesa's AMD compiler.

python -m bench.analysis.radv SHADERS --sample 60 [--machine steamdeck]

That needs no GPU. SHADERS holds Shadertoy's JSON files, of which those with one pass and no inputs are
compiled as real fragment shaders.
"""

import os
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from bench import runners
from tests.analysis.published import analyze

# Mesa's name for each chip, and the step in which it reports registers.
FAMILIES = {"steamdeck": ("vangogh", 8), "rx6600xt": ("navi23", 8), "tahiti": ("tahiti", 4)}

VERTEX = "#version 450\nvoid main() { gl_Position = vec4(gl_VertexIndex & 1, gl_VertexIndex >> 1, 0, 1); }"
FRAGMENT = """#version 450
layout(push_constant) uniform Host {
    vec4 iMouse, iDate; vec3 iResolution; float iTime, iTimeDelta, iFrameRate, iSampleRate; int iFrame;
};
layout(location = 0) out vec4 host_color;
%s
void main() { host_color = vec4(0); mainImage(host_color, gl_FragCoord.xy); }
"""


def to_spirv(stage: str, source: str) -> bytes | None:
    with tempfile.NamedTemporaryFile() as output:
        command = ["glslangValidator", "-V", "--stdin", "-S", stage, "-o", output.name]
        result = subprocess.run(command, input=source.encode(), capture_output=True, check=False)
        return None if result.returncode else Path(output.name).read_bytes()


class Compiler:
    """One chip for each process, since Mesa reads its name from the environment."""

    def __init__(self, family: str) -> None:
        driver = next(Path("/usr/share/vulkan/icd.d").glob("radeon_icd*.json"))
        os.environ |= {
            "VK_ICD_FILENAMES": str(driver),
            "RADV_FORCE_FAMILY": family,
            "MESA_SHADER_CACHE_DISABLE": "true",
        }
        import vulkan  # only now, since it loads the system's library

        self.vk = vk = vulkan
        application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 2, 0))
        instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
        feature = vk.VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR(pipelineExecutableInfo=True)
        device = vk.VkDeviceCreateInfo(
            pNext=feature,
            pQueueCreateInfos=[vk.VkDeviceQueueCreateInfo(queueCount=1, pQueuePriorities=[1.0])],
            ppEnabledExtensionNames=["VK_KHR_pipeline_executable_properties"],
        )
        self.device = vk.vkCreateDevice(vk.vkEnumeratePhysicalDevices(instance)[0], device, None)
        self.read = vk.vkGetDeviceProcAddr(self.device, "vkGetPipelineExecutableStatisticsKHR")
        self.vertex = to_spirv("vert", VERTEX)
        constants = vk.VkPushConstantRange(vk.VK_SHADER_STAGE_FRAGMENT_BIT, 0, 128)
        self.layout = self.make("PipelineLayout", pPushConstantRanges=[constants])
        target = vk.VkAttachmentDescription(format=vk.VK_FORMAT_R8G8B8A8_UNORM, samples=1, finalLayout=1)
        subpass = vk.VkSubpassDescription(pColorAttachments=[vk.VkAttachmentReference(0, 1)])
        self.render_pass = self.make("RenderPass", pAttachments=[target], pSubpasses=[subpass])

    def make(self, kind: str, **fields: Any) -> Any:
        info = getattr(self.vk, f"Vk{kind}CreateInfo")(**fields)
        return getattr(self.vk, f"vkCreate{kind}")(self.device, info, None)

    def count(self, fragment: bytes) -> dict[str, int]:
        vk = self.vk
        codes = {vk.VK_SHADER_STAGE_VERTEX_BIT: self.vertex or b"", vk.VK_SHADER_STAGE_FRAGMENT_BIT: fragment}
        stages = [
            vk.VkPipelineShaderStageCreateInfo(
                stage=stage, module=self.make("ShaderModule", codeSize=len(code), pCode=code), pName="main"
            )
            for stage, code in codes.items()
        ]
        dynamic = [vk.VK_DYNAMIC_STATE_VIEWPORT, vk.VK_DYNAMIC_STATE_SCISSOR]
        blend = vk.VkPipelineColorBlendAttachmentState(colorWriteMask=15)
        info = vk.VkGraphicsPipelineCreateInfo(
            flags=vk.VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR,
            pStages=stages,
            pVertexInputState=vk.VkPipelineVertexInputStateCreateInfo(),
            pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(topology=3),
            pViewportState=vk.VkPipelineViewportStateCreateInfo(viewportCount=1, scissorCount=1),
            pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(lineWidth=1),
            pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(rasterizationSamples=1),
            pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(pAttachments=[blend]),
            pDynamicState=vk.VkPipelineDynamicStateCreateInfo(pDynamicStates=dynamic),
            layout=self.layout,
            renderPass=self.render_pass,
        )
        pipeline = vk.vkCreateGraphicsPipelines(self.device, None, 1, [info], None)[0]
        figures = self.read(self.device, vk.VkPipelineExecutableInfoKHR(pipeline=pipeline, executableIndex=1))
        return {each.name: each.value.u64 for each in figures}


def summarize(label: str, ratios: list[float]) -> None:
    low, high = np.quantile(ratios, [0.1, 0.9])
    close = statistics.mean(abs(ratio - 1) <= 0.25 for ratio in ratios)
    median = statistics.median(ratios)
    print(f"| {label} | {len(ratios)} | {median:.2f} | {low:.2f} to {high:.2f} | {close:.0%} |")


def main() -> None:
    parser = runners.argument_parser(__doc__, jobs=False)
    runners.add_shader_arguments(parser, size="64x64", timeout=60)
    parser.add_argument("--machine", choices=FAMILIES, default="steamdeck")
    arguments = parser.parse_args()
    family, granule = FAMILIES[arguments.machine]
    compiler = Compiler(family)
    instructions, registers = [], []
    for path in runners.chosen_shaders(arguments, runners.is_one_plain_pass):
        code = to_spirv("frag", FRAGMENT % runners.render_passes(path)[0]["code"])
        if not code:
            continue
        theirs = compiler.count(code)
        options = ["--size", arguments.size, "--tiles", 1, "--device", "interp", "-m", arguments.machine]
        ours = analyze(path, *options, *runners.shader_options(arguments))[arguments.machine]
        instructions.append(ours["instructions"] / theirs["Instructions"])
        registers.append(-(-ours["registers"] // granule) * granule / theirs["VGPRs"])
        print(path.stem, ours["instructions"], theirs["Instructions"], ours["registers"], theirs["VGPRs"])
    print("| Ours over Mesa's | Shaders | Median | Eight in ten | Within 25% |")
    summarize("instructions", instructions)
    summarize("registers", registers)


if __name__ == "__main__":
    main()
