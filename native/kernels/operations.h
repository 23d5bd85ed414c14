// The operations that have a kernel of ours. Each instruction set compiles this once.
#pragma once

#include "attention.h"
#include "products.h"
#include "rows.h"

namespace ds4 {
namespace {

const Kernel* FindKernel(const ggml_tensor& operation) {
  switch (operation.op) {
    case GGML_OP_MUL_MAT:
    case GGML_OP_MUL_MAT_ID:
      return FindProduct(operation);
    case GGML_OP_FLASH_ATTN_EXT:
      return FindAttention(operation);
    case GGML_OP_LIGHTNING_INDEXER:
      return FindIndexer(operation);
    case GGML_OP_RMS_NORM:
      return FindNorm(operation);
    case GGML_OP_DSV4_HC_PRE:
      return FindMixing(operation);
    case GGML_OP_DSV4_HC_POST:
      return FindStreamUpdate(operation);
    default:
      return nullptr;
  }
}

}  // namespace
}  // namespace ds4
