// Our own CPU kernels. They take over some of ggml's operations, and run on its threads and its tensors.
//
// The kernels are written once, in the headers that operations.h includes. avx512.cpp, avx2.cpp and neon.cpp
// each define the vector layer (see vectors.h), and compile those headers for their instruction set.
#pragma once

#include <vector>

#include "thread.h"

namespace ds4 {

// A kernel gives the same bits for any number of threads.
struct Kernel {
  size_t (*scratch_size)(const ggml_tensor& operation, int threads);
  // Every thread of the pool calls this.
  void (*run)(const ggml_tensor& operation, const Thread& thread);
};

struct InstructionSet {
  const char* name;
  // Whether our products were measured to beat those that ggml has for weights which it repacks.
  bool beats_repacking;
  // Returns null for an operation that is left to ggml.
  const Kernel* (*find_kernel)(const ggml_tensor& operation);
};

extern const InstructionSet kAvx512, kAvx2, kNeon;

// The instruction sets that this CPU runs, fastest first.
std::vector<const InstructionSet*> SupportedInstructionSets();

// Has ggml use the kernels of `set`, or only its own if that is null. The CPU plug-in must be loaded, and no
// pass may be running. Throws if the plug-in lacks the hook.
void UseKernels(const InstructionSet* set);

}  // namespace ds4
