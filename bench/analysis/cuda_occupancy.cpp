// Prints the blocks that fit on an SM for 1 to 255 registers, as NVIDIA's header has it. gpu_model.py builds
// it. Arguments: major minor threads shared reserved (of the SM), then the block's threads, shared bytes and
// barriers.
#include <cstdio>
#include <cstdlib>
#include <cuda_occupancy.h>

int main(int count, char **arguments)
{
    if (count != 9)
        return 2;
    cudaOccDeviceProp device;
    device.computeMajor = atoi(arguments[1]);
    device.computeMinor = atoi(arguments[2]);
    device.maxThreadsPerMultiprocessor = atoi(arguments[3]);
    device.sharedMemPerMultiprocessor = atoi(arguments[4]);
    device.reservedSharedMemPerBlock = atoi(arguments[5]);
    device.maxThreadsPerBlock = 1024;
    device.regsPerBlock = device.regsPerMultiprocessor = 65536;
    device.warpSize = 32;
    device.sharedMemPerBlock = 49152;
    device.sharedMemPerBlockOptin = device.sharedMemPerMultiprocessor - device.reservedSharedMemPerBlock;
    device.numSms = 1;
    cudaOccFuncAttributes kernel;
    kernel.maxThreadsPerBlock = 1024;
    kernel.sharedSizeBytes = atoi(arguments[7]);
    kernel.numBlockBarriers = atoi(arguments[8]);
    cudaOccDeviceState state;
    for (kernel.numRegs = 1; kernel.numRegs < 256; kernel.numRegs++) {
        cudaOccResult result;
        if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, atoi(arguments[6]), 0))
            return 1;
        printf("%d\n", result.activeBlocksPerMultiprocessor);
    }
}
