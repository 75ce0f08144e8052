/* The part of LLVM's llc that src/back/gpu uses, for the wheel: LLVM's text on standard input, and a GPU's
 * assembly on standard output. It is in the library, so that the wheel holds LLVM once. */
#include "llc.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Support.h>
#include <llvm-c/TargetMachine.h>
#include <stdio.h>
#include <string.h>

#define START_TARGET(name)                                                                                 \
    (LLVMInitialize##name##TargetInfo(), LLVMInitialize##name##Target(), LLVMInitialize##name##TargetMC(), \
     LLVMInitialize##name##AsmPrinter())

static int complain(const char *message)
{
    fprintf(stderr, "error: %s\n", message);
    return 1;
}

int shoal_private_llc(int count, const char **words)
{
    START_TARGET(AMDGPU);
    START_TARGET(NVPTX);

    /* Three options are llc's own, and the rest are its libraries'. */
    const char *processor = "", *features = "";
    int kept = 1;
    for (int i = 1; i < count; i++)
        if (strncmp(words[i], "-mcpu=", strlen("-mcpu=")) == 0)
            processor = strchr(words[i], '=') + 1;
        else if (strncmp(words[i], "-mattr=", strlen("-mattr=")) == 0)
            features = strchr(words[i], '=') + 1;
        else if (strcmp(words[i], "-O2") != 0)
            words[kept++] = words[i];
    LLVMParseCommandLineOptions(kept, words, "");

    LLVMMemoryBufferRef text, assembly;
    LLVMModuleRef module;
    LLVMTargetRef target;
    char *message = NULL;
    if (LLVMCreateMemoryBufferWithSTDIN(&text, &message) ||
        LLVMParseIRInContext(LLVMContextCreate(), text, &module, &message) ||
        LLVMVerifyModule(module, LLVMReturnStatusAction, &message) ||
        LLVMGetTargetFromTriple(LLVMGetTarget(module), &target, &message))
        return complain(message);

    LLVMTargetMachineRef machine =
        LLVMCreateTargetMachine(target, LLVMGetTarget(module), processor, features, LLVMCodeGenLevelDefault,
                                LLVMRelocDefault, LLVMCodeModelDefault);
    LLVMSetTargetMachineAsmVerbosity(machine, 1);
    if (LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMAssemblyFile, &message, &assembly))
        return complain(message);
    size_t size = LLVMGetBufferSize(assembly);
    return fwrite(LLVMGetBufferStart(assembly), 1, size, stdout) != size || fflush(stdout) != 0;
}
