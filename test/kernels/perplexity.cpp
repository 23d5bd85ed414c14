// Prints a model's perplexity on a text: first with ggml's kernels, then with those of each instruction set
// that runs here. With a fourth argument, it first writes the model to that file as Q4_K_M, and measures
// that.
//
//   perplexity PLUGIN_FOLDER MODEL TEXT [COPY]
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <string>
#include <thread>

#include "../../native/kernels/kernels.h"
#include "llama-cpp.h"

namespace {

constexpr int kChunk = 512;
constexpr int kChunks = 3;
// The end of each chunk is evaluated as a reply is, since short passes have kernels of their own.
constexpr int kShortPass = 4;
constexpr int kLongPass = kChunk - 16 * kShortPass;

double Surprise(const float* logits, int count, llama_token actual) {
  const float highest = *std::max_element(logits, logits + count);
  double total = 0;
  for (int token = 0; token < count; token++) total += std::exp(logits[token] - highest);
  return std::log(total) + highest - logits[actual];
}

double Perplexity(const char* path, const std::string& text, const ds4::InstructionSet* set) {
  ds4::UseKernels(set);
  const llama_model_ptr model(llama_model_load_from_file(path, llama_model_default_params()));
  llama_context_params params = llama_context_default_params();
  params.n_ctx = kChunk;
  params.n_threads = params.n_threads_batch = std::thread::hardware_concurrency();
  const llama_context_ptr context(llama_init_from_model(model.get(), params));
  const llama_vocab* vocab = llama_model_get_vocab(model.get());
  std::vector<llama_token> tokens(text.size());
  if (llama_tokenize(vocab, text.data(), text.size(), tokens.data(), tokens.size(), false, false) <=
      kChunks * kChunk)
    return NAN;

  std::vector<int8_t> wants_logits(kChunk, 1);
  double surprise = 0;
  for (int at = 0, size; at < kChunks * kChunk; at += size) {
    const bool begins_chunk = at % kChunk == 0;
    if (begins_chunk) llama_memory_clear(llama_get_memory(context.get()), false);
    size = begins_chunk ? kLongPass : kShortPass;
    llama_batch batch = llama_batch_get_one(&tokens[at], size);
    batch.logits = wants_logits.data();
    if (llama_decode(context.get(), batch) != 0) return NAN;
    for (int i = 0; i < size; i++)
      surprise +=
          Surprise(llama_get_logits_ith(context.get(), i), llama_vocab_n_tokens(vocab), tokens[at + i + 1]);
  }
  return std::exp(surprise / (kChunks * kChunk));
}

}  // namespace

int main(int count, char** arguments) {
  ggml_backend_load_all_from_path(arguments[1]);
  const char* path = arguments[2];
  if (count > 4) {
    llama_model_quantize_params params = llama_model_quantize_default_params();
    params.ftype = LLAMA_FTYPE_MOSTLY_Q4_K_M;
    params.allow_requantize = true;
    if (llama_model_quantize(path, arguments[4], &params) != 0) return 1;
    path = arguments[4];
  }
  std::ifstream file(arguments[3]);
  const std::string text(std::istreambuf_iterator<char>(file), {});
  std::printf("ggml\t%.4f\n", Perplexity(path, text, nullptr));
  for (const ds4::InstructionSet* set : ds4::SupportedInstructionSets())
    std::printf("%s\t%.4f\n", set->name, Perplexity(path, text, set));
}
