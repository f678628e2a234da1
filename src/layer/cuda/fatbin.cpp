// The compiled kernels, as bytes of the library.
asm(".pushsection .rodata\n"
    ".balign 16\n"
    ".globl dunnock_cuda_kernels\n"
    ".hidden dunnock_cuda_kernels\n"
    "dunnock_cuda_kernels:\n"
    ".incbin \"" DUNNOCK_FATBIN
    "\"\n"
    ".popsection");
