// Code between DS4_BEGIN_TARGET and DS4_END_TARGET may use instructions that not every CPU has.
#pragma once

// The kernels' library headers are included here, before any target begins. The linker keeps one copy of each
// of their functions for the whole addon, so those must run everywhere.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <type_traits>
#include <utility>

#include "kernels.h"

#define GGML_COMMON_DECL_CPP
#define GGML_COMMON_IMPL_CPP
#include "ggml-common.h"

namespace ds4 {

// IQ2_XXS takes the magnitudes of 8 weights from a grid. Each is 8, 25 or 43, so this copy has two bits for
// it. It is filled as the addon loads, on any CPU.
alignas(kCacheLine) inline const std::array<uint16_t, 256> kCompactIq2Grid = [] {
  std::array<uint16_t, 256> grid{};
  for (size_t entry = 0; entry < grid.size(); entry++) {
    for (int i = 0; i < 8; i++) grid[entry] |= (iq2xxs_grid[entry] >> 8 * i & 0xff) / 16 << 2 * i;
  }
  return grid;
}();

}  // namespace ds4

#define DS4_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define DS4_BEGIN_TARGET(features) \
  DS4_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define DS4_END_TARGET DS4_PRAGMA(clang attribute pop)
#else
#define DS4_BEGIN_TARGET(features) DS4_PRAGMA(GCC push_options) DS4_PRAGMA(GCC target(features))
#define DS4_END_TARGET DS4_PRAGMA(GCC pop_options)
#endif

// Arrays of vectors stay in registers only if the loops over them are unrolled, and the calls inlined.
#define DS4_UNROLL DS4_PRAGMA(GCC unroll 16)
#define DS4_INLINE inline __attribute__((always_inline))
// An inner loop that is a function of its own has all the registers to itself.
#define DS4_NOINLINE __attribute__((noinline))
