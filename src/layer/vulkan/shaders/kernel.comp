#version 450
#extension GL_GOOGLE_include_directive : require
// One line of layer/gpu/kernels/kernels.def. The build defines RUN, EVERY_OP and SCRATCH from it.

#include "prelude.glsl"

void main() { RUN(); }
