#pragma once

#include "llama.h"

namespace ds4 {

// Each context holds one sequence.
constexpr llama_seq_id kSequence = 0;

// See `StateScope` in ds4.d.ts.
enum class StateScope { kWhole, kCheckpoint };

inline llama_state_seq_flags Flags(StateScope scope) {
  return scope == StateScope::kWhole ? LLAMA_STATE_SEQ_FLAGS_NONE : LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY;
}

}  // namespace ds4
