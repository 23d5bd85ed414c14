// Takes the place of llama.cpp's library for images and sound, which is most of llama-server's compile time.
// These are the functions that the server calls with a text model. llama-programs.ts makes the others abort.
#include <cstdlib>

#include "mtmd-helper.h"

mtmd_context_params mtmd_context_params_default() { return {}; }
mtmd_helper_init_opt mtmd_helper_init_opt_default() { return {}; }
void mtmd_helper_log_set(ggml_log_callback, void*) {}
void mtmd_free(mtmd_context*) {}
mtmd_memory_usage mtmd_get_memory_usage(const char*, mtmd_context_params) { abort(); }

mtmd_helper_cap mtmd_helper_get_capabilities(const llama_model*, const mtmd_context*) {
  mtmd_helper_cap capabilities{};
  capabilities.chat = capabilities.text_gen = true;
  return capabilities;
}

// A slot holds an empty request for speech, whatever the model.
mtmd_helper_gen_audio_inp mtmd_helper_gen_audio_inp_default() { return {}; }
void mtmd_helper_gen_audio_reset(mtmd_helper_gen_audio*) {}
