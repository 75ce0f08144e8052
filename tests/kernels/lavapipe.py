"""Runs a compute kernel on llvmpipe, through Mesa's Vulkan driver for it: OpenGL has no subgroups there."""

import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tests.kernels.kernels import Array, Job

SUBGROUP_SIZE = 8


@dataclass
class Outcome:
    buffers: dict[int, Array]  # after the first dispatch
    first_ms: float  # from the GLSL to the end of the first dispatch
    dispatch_ms_min: float
    processor_ms_min: float


def find_driver() -> Path | None:
    return next(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"), None)


def compile_glsl(kernel: Path) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "kernel.spv"
        command = [
            "glslangValidator",
            "--target-env",
            "vulkan1.1",
            "-S",
            "comp",
            str(kernel),
            "-o",
            str(output),
        ]
        subprocess.run(command, check=True, capture_output=True)
        return output.read_bytes()


class Device:
    """What it makes lives until `close`."""

    def __init__(self) -> None:
        os.environ |= {"VK_ICD_FILENAMES": str(find_driver()), "MESA_SHADER_CACHE_DISABLE": "true"}
        import vulkan  # only now, since it loads the system's library

        self.vk = vk = vulkan
        application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 2, 0))
        self.instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
        queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=0, queueCount=1, pQueuePriorities=[1.0])
        physical = vk.vkEnumeratePhysicalDevices(self.instance)[0]
        self.device = vk.vkCreateDevice(physical, vk.VkDeviceCreateInfo(pQueueCreateInfos=[queue]), None)
        self.queue = vk.vkGetDeviceQueue(self.device, 0, 0)

    def close(self) -> None:
        self.vk.vkDestroyDevice(self.device, None)
        self.vk.vkDestroyInstance(self.instance, None)

    def make(self, kind: str, **fields: Any) -> Any:
        info = getattr(self.vk, f"Vk{kind}CreateInfo")(**fields)
        return getattr(self.vk, f"vkCreate{kind}")(self.device, info, None)

    def bind(self, descriptors: Any, binding: int, array: Array) -> Array:
        """Returns the buffer's own memory, filled from the array."""
        vk = self.vk
        buffer = self.make("Buffer", size=array.nbytes, usage=vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT)
        size = vk.vkGetBufferMemoryRequirements(self.device, buffer).size
        memory = vk.vkAllocateMemory(self.device, vk.VkMemoryAllocateInfo(allocationSize=size), None)
        vk.vkBindBufferMemory(self.device, buffer, memory, 0)
        mapped = np.frombuffer(vk.vkMapMemory(self.device, memory, 0, array.nbytes, 0), array.dtype)
        mapped[:] = array.ravel()
        write = vk.VkWriteDescriptorSet(
            dstSet=descriptors,
            dstBinding=binding,
            descriptorType=vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
            pBufferInfo=[vk.VkDescriptorBufferInfo(buffer=buffer, range=array.nbytes)],
        )
        vk.vkUpdateDescriptorSets(self.device, 1, [write], 0, None)
        return mapped.reshape(array.shape)

    def pipeline(self, job: Job, layout: Any) -> Any:
        vk, code = self.vk, compile_glsl(job.kernel)
        values = np.array([*job.specialization.values(), 0], np.uint32)
        entries = [vk.VkSpecializationMapEntry(n, 4 * i, 4) for i, n in enumerate(job.specialization)]
        constants = vk.VkSpecializationInfo(
            pMapEntries=entries or None, dataSize=values.nbytes, pData=vk.ffi.from_buffer(values)
        )
        stage = vk.VkPipelineShaderStageCreateInfo(
            stage=vk.VK_SHADER_STAGE_COMPUTE_BIT,
            module=self.make("ShaderModule", codeSize=len(code), pCode=code),
            pName="main",
            pSpecializationInfo=constants,
        )
        info = vk.VkComputePipelineCreateInfo(stage=stage, layout=layout)
        return vk.vkCreateComputePipelines(self.device, None, 1, [info], None)[0]

    def record(self, job: Job) -> tuple[Any, dict[int, Array]]:
        """Returns a submission that dispatches the job, and its buffers."""
        vk = self.vk
        stage, kind = vk.VK_SHADER_STAGE_COMPUTE_BIT, vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER
        bindings = [vk.VkDescriptorSetLayoutBinding(binding, kind, 1, stage) for binding in job.buffers]
        sets = [self.make("DescriptorSetLayout", pBindings=bindings)]
        push = np.array([*job.push.values(), 0], np.uint32)
        ranges = [vk.VkPushConstantRange(stage, 0, push.nbytes)]
        layout = self.make("PipelineLayout", pSetLayouts=sets, pPushConstantRanges=ranges)
        pool = self.make(
            "DescriptorPool", maxSets=1, pPoolSizes=[vk.VkDescriptorPoolSize(kind, len(bindings))]
        )
        request = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=sets)
        descriptors = vk.vkAllocateDescriptorSets(self.device, request)[0]
        buffers = {binding: self.bind(descriptors, binding, array) for binding, array in job.buffers.items()}

        request = vk.VkCommandBufferAllocateInfo(commandPool=self.make("CommandPool"), commandBufferCount=1)
        commands, compute = (
            vk.vkAllocateCommandBuffers(self.device, request)[0],
            vk.VK_PIPELINE_BIND_POINT_COMPUTE,
        )
        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
        vk.vkCmdBindPipeline(commands, compute, self.pipeline(job, layout))
        vk.vkCmdBindDescriptorSets(commands, compute, layout, 0, 1, [descriptors], 0, None)
        vk.vkCmdPushConstants(commands, layout, stage, 0, push.nbytes, vk.ffi.from_buffer(push))
        vk.vkCmdDispatch(commands, *(*job.groups, 1, 1)[:3])
        vk.vkEndCommandBuffer(commands)
        return vk.VkSubmitInfo(pCommandBuffers=[commands]), buffers

    def submit(self, submission: Any) -> tuple[float, float]:
        """Returns the milliseconds that it took, on the clock and over all threads."""
        started, ticks = time.perf_counter(), time.process_time()
        self.vk.vkQueueSubmit(self.queue, 1, [submission], None)
        self.vk.vkQueueWaitIdle(self.queue)
        return 1e3 * (time.perf_counter() - started), 1e3 * (time.process_time() - ticks)


def dispatch(job: Job, repeats: int = 1) -> Outcome:
    """All the job's buffers are storage buffers."""
    device = Device()
    started = time.perf_counter()
    submission, mapped = device.record(job)
    times = [device.submit(submission)]
    first_ms = 1e3 * (time.perf_counter() - started)
    buffers = {binding: array.copy() for binding, array in mapped.items()}
    times += [device.submit(submission) for _ in range(repeats - 1)]
    device.close()
    return Outcome(buffers, first_ms, min(clock for clock, _ in times), min(busy for _, busy in times))
