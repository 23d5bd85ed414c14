// Checks the CPU kernels of each instruction set that runs here, through ggml's own graphs and threads. It
// prints a line for each kernel: "ok" or "failed", the set, the kernel, and its worst error.
//
//   check PLUGIN_FOLDER
#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "../../native/hardware.h"
#include "../../native/kernels/kernels.h"
#include "ggml-cpp.h"

namespace {

using Floats = std::vector<float>;

std::mt19937 random_bits;
int Between(int least, int most) { return least + random_bits() % (most - least + 1); }
float Normal() { return std::normal_distribution<float>()(random_bits); }

// Whether ggml has asked for a kernel of ours, and got one. Without this, a lost hook would pass every check.
std::atomic<bool> was_used;

void UseAndWatch(const ds4::InstructionSet* set) {
  static const ds4::InstructionSet* watched;
  static const ds4::InstructionSet watcher{"", false, [](const ggml_tensor& operation) {
                                             const ds4::Kernel* kernel = watched->find_kernel(operation);
                                             if (kernel) was_used = true;
                                             return kernel;
                                           }};
  watched = set;
  ds4::UseKernels(set ? &watcher : nullptr);
}

// Holds the tensors of one case.
struct Case {
  ggml_context_ptr owner{ggml_init({size_t{16} << 20, nullptr, false})};
  ggml_context* context = owner.get();

  ggml_tensor* Filled(ggml_type type, std::vector<int64_t> shape,
                      const std::function<float()>& value = Normal) {
    ggml_tensor* tensor = ggml_new_tensor(context, type, shape.size(), shape.data());
    Floats values(ggml_nelements(tensor));
    std::generate(values.begin(), values.end(), value);
    if (type == GGML_TYPE_F16)
      ggml_fp32_to_fp16_row(values.data(), static_cast<ggml_fp16_t*>(tensor->data), values.size());
    else
      std::memcpy(tensor->data, values.data(), ggml_nbytes(tensor));
    return tensor;
  }

  Floats Compute(ggml_tensor* result, const ds4::InstructionSet* set, int threads) {
    const ggml_backend_ptr backend(ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, nullptr));
    ds4::CpuFunction<std::remove_pointer_t<ggml_backend_set_n_threads_t>>("ggml_backend_set_n_threads")(
        backend.get(), threads);
    ggml_cgraph* graph = ggml_new_graph(context);
    ggml_build_forward_expand(graph, result);
    auto* values = static_cast<float*>(result->data);
    std::fill_n(values, ggml_nelements(result), NAN);
    UseAndWatch(set);
    ggml_backend_graph_compute(backend.get(), graph);
    return {values, values + ggml_nelements(result)};
  }

  // Returns the largest error as a share of its bound. It is infinite if the number of threads changes a bit.
  double Judge(ggml_tensor* result, const ds4::InstructionSet* set, const Floats& expected,
               const Floats& bounds) {
    // Some shapes are left to ggml, which rounds the inputs in its own way.
    if (!set->find_kernel(*result)) return 0;
    const Floats ours = Compute(result, set, 1);
    if (ours != Compute(result, set, 2)) return INFINITY;
    double worst = 0;
    for (size_t i = 0; i < ours.size(); i++) {
      if (ours[i] != expected[i])
        worst = std::isfinite(ours[i]) ? std::max<double>(worst, std::abs(ours[i] - expected[i]) / bounds[i])
                                       : INFINITY;
    }
    return worst;
  }

  double JudgeAgainst(ggml_tensor* result, const ds4::InstructionSet* set, ggml_tensor* reference,
                      float bound) {
    return Judge(result, set, Compute(reference, nullptr, 1), Floats(ggml_nelements(result), bound));
  }
};

Floats Dequantize(ggml_type type, const void* from, int64_t count) {
  Floats values(count);
  ggml_get_type_traits(type)->to_float(from, values.data(), count);
  return values;
}

// Any bytes are valid weights, unless a scale among them is huge, which a block of zeros would hide. Some
// blocks have nearly all bytes alike, and so the extreme weights that would overflow a sum.
ggml_tensor* RandomWeights(Case& test, ggml_type type, int64_t width, int64_t height, int64_t matrices) {
  ggml_tensor* tensor = ggml_new_tensor_3d(test.context, type, width, height, matrices);
  const size_t size = ggml_type_size(type);
  auto* const start = static_cast<uint8_t*>(tensor->data);
  for (uint8_t* block = start; block < start + ggml_nbytes(tensor); block += size) {
    const int usual = std::vector{-1, -1, -1, 0x00, 0x7f, 0x80, 0xff}[Between(0, 6)];
    for (bool is_valid = false; !is_valid;) {
      for (size_t i = 0; i < size; i++) block[i] = usual < 0 || Between(0, 7) == 0 ? random_bits() : usual;
      const Floats values = Dequantize(type, block, ggml_blck_size(type));
      is_valid =
          std::all_of(values.begin(), values.end(), [](float value) { return std::abs(value) < 1e4f; }) &&
          values != Floats(values.size());
    }
  }
  return tensor;
}

// Every group of 32 inputs is a power of two times integers that reach 127 in each half, or is zero. Those
// quantize exactly, so the product must match the dequantized one to within the rounding of floats.
float ExactInput() {
  static int at = 0, kind = 0;
  static float unit = 0;
  if (at % 32 == 0) {
    kind = Between(0, 5);
    unit = kind == 0 ? 0 : std::ldexp(Between(0, 1) ? 1.0f : -1.0f, Between(-3, 3));
  }
  return unit * (at++ % 16 == 0 || kind == 1 ? 127 : Between(-127, 127));
}

double CheckProduct(const ds4::InstructionSet* set, ggml_type type, int seed) {
  Case test;
  const bool by_expert = seed % 2 == 1, is_exact = seed % 4 < 2;
  const int64_t width = 256 * Between(1, 3), height = seed == 20 ? 700 : Between(1, 75),
                tokens = seed / 2 + 1, matrices = Between(1, 3);
  const auto input = is_exact ? ExactInput : Normal;
  ggml_tensor* weights = RandomWeights(test, type, width, height, matrices);
  ggml_tensor *source, *result, *choices = nullptr;
  if (by_expert) {
    source = test.Filled(GGML_TYPE_F32, {width, Between(0, 1) ? matrices : 1, tokens}, input);
    choices = ggml_new_tensor_2d(test.context, GGML_TYPE_I32, matrices, tokens);
    for (int64_t token = 0; token < tokens; token++) {
      int32_t* chosen = static_cast<int32_t*>(choices->data) + token * matrices;
      for (int slot = 0, first = Between(0, 2); slot < matrices; slot++)
        chosen[slot] = Between(0, 9) == 0 ? -1 : (first + slot) % matrices;
    }
    result = ggml_mul_mat_id(test.context, weights, source, choices);
  } else {
    // The inputs are not contiguous, and may have more matrices than the weights.
    source = ggml_permute(test.context,
                          test.Filled(GGML_TYPE_F32, {width, matrices * Between(1, 2), tokens}, input), 0, 2,
                          1, 3);
    result = ggml_mul_mat(test.context, weights, source);
  }

  const Floats all = Dequantize(type, weights->data, ggml_nelements(weights));
  Floats expected, bounds;
  for (int64_t column = 0; column < ggml_nrows(result); column++) {
    const int64_t i1 = column % result->ne[1], i2 = column / result->ne[1];
    const int64_t matrix =
        choices ? static_cast<int32_t*>(choices->data)[column] : i2 * matrices / source->ne[2];
    const auto* inputs = reinterpret_cast<float*>(static_cast<char*>(source->data) +
                                                  i1 % source->ne[1] * source->nb[1] + i2 * source->nb[2]);
    for (int64_t row = 0; row < height; row++) {
      double sum = 0, magnitude = 0;
      for (int64_t i = 0; matrix >= 0 && i < width; i++) {
        const double weight = all[(matrix * height + row) * width + i];
        sum += weight * inputs[i];
        // Rounding moves a normal input by at most 1/254 of its group's largest, which is below 5.
        magnitude += std::abs(weight) * (is_exact ? 2e-5 * std::abs(inputs[i]) : 0.02);
      }
      expected.push_back(sum);
      bounds.push_back(magnitude + 1e-30);
    }
  }
  return test.Judge(result, set, expected, bounds);
}

ggml_tensor* RandomMask(Case& test, int64_t keys, int64_t tokens) {
  const int masked = Between(0, 10);
  return test.Filled(GGML_TYPE_F16, {keys, tokens},
                     [=] { return Between(0, 9) < masked ? -INFINITY : Normal(); });
}

// With keys in halves, ggml rounds the queries and its sums to halves too. So it gets the keys as floats.
double CheckAttention(const ds4::InstructionSet* set, int seed) {
  Case test;
  const int64_t size = 64 * Between(1, 3), keys = seed % 4 == 0 ? Between(1000, 2200) : Between(1, 150),
                tokens = Between(1, 14), key_heads = Between(1, 2), heads = key_heads * Between(1, 9);
  const float spread = seed % 3 == 0 ? 30 : 1;
  ggml_tensor* query = test.Filled(GGML_TYPE_F32, {size, heads, tokens}, [=] { return spread * Normal(); });
  ggml_tensor* key = test.Filled(GGML_TYPE_F16, {size, key_heads, keys});
  ggml_tensor* value = test.Filled(GGML_TYPE_F16, {64 * Between(1, 2), key_heads, keys});
  ggml_tensor *mask = RandomMask(test, keys, tokens),
              *sinks = seed % 2 ? test.Filled(GGML_TYPE_F32, {heads}) : nullptr;
  const auto attend = [&](ggml_tensor* with_key, ggml_tensor* with_value) {
    const auto by_head = [&](ggml_tensor* tensor) { return ggml_permute(test.context, tensor, 0, 2, 1, 3); };
    ggml_tensor* result = ggml_flash_attn_ext(test.context, by_head(query), by_head(with_key),
                                              by_head(with_value), mask, 0.125f, 0, 0);
    ggml_flash_attn_ext_add_sinks(result, sinks);
    return result;
  };
  ggml_tensor* reference =
      attend(ggml_cast(test.context, key, GGML_TYPE_F32), ggml_cast(test.context, value, GGML_TYPE_F32));
  return test.JudgeAgainst(attend(key, value), set, reference, 1e-5f * spread);
}

double CheckIndexer(const ds4::InstructionSet* set, int) {
  Case test;
  const int64_t size = 16 * Between(1, 8), keys = Between(1, 300), tokens = Between(1, 5),
                heads = 4 * Between(1, 3);
  ggml_tensor* result =
      ggml_lightning_indexer(test.context, test.Filled(GGML_TYPE_F32, {size, heads, tokens}),
                             test.Filled(GGML_TYPE_F16, {size, 1, keys}),
                             test.Filled(GGML_TYPE_F32, {heads, tokens}), RandomMask(test, keys, tokens));
  return test.JudgeAgainst(result, set, result, 1e-4f);
}

double CheckNorm(const ds4::InstructionSet* set, int seed) {
  Case test;
  const float spread = std::vector{0.0f, 1e-6f, 1.0f, 1e12f}[seed % 4];
  ggml_tensor* rows = test.Filled(GGML_TYPE_F32, {16 * Between(1, 300), Between(1, 5), Between(1, 3), 2},
                                  [=] { return spread * Normal(); });
  ggml_tensor* result = ggml_rms_norm(test.context, ggml_permute(test.context, rows, 0, 2, 1, 3), 1e-6f);
  return test.JudgeAgainst(result, set, result, 1e-5f);
}

double CheckHyperConnections(const ds4::InstructionSet* set, int seed) {
  Case test;
  const int64_t size = 16 * Between(1, 300), tokens = Between(1, 9);
  ggml_tensor *streams = test.Filled(GGML_TYPE_F32, {size, 4, tokens}),
              *shares = test.Filled(GGML_TYPE_F32, {4, tokens});
  ggml_tensor* result = seed % 2
                            ? ggml_dsv4_hc_pre(test.context, streams, shares)
                            : ggml_dsv4_hc_post(test.context, test.Filled(GGML_TYPE_F32, {size, tokens}),
                                                streams, shares, test.Filled(GGML_TYPE_F32, {4, 4, tokens}));
  return test.JudgeAgainst(result, set, result, 1e-5f);
}

// Products get as many tokens as half the seed, so this reaches every size of tile.
constexpr int kSeeds = 32;

bool Report(const ds4::InstructionSet* set, const char* name,
            const std::function<double(const ds4::InstructionSet*, int)>& check) {
  double worst = 0;
  was_used = false;
  for (int seed = 0; seed < kSeeds; seed++) {
    random_bits.seed(seed);
    worst = std::max(worst, check(set, seed));
  }
  if (!was_used) worst = INFINITY;
  std::printf("%s\t%s\t%s\t%.2f of the bound\n", worst <= 1 ? "ok" : "failed", set->name, name, worst);
  return worst <= 1;
}

}  // namespace

int main(int, char** arguments) {
  ggml_backend_load_all_from_path(arguments[1]);
  bool is_right = true;
  for (const ds4::InstructionSet* set : ds4::SupportedInstructionSets()) {
    for (const ggml_type type : {GGML_TYPE_Q8_0, GGML_TYPE_Q2_K, GGML_TYPE_Q4_K, GGML_TYPE_Q5_K,
                                 GGML_TYPE_Q6_K, GGML_TYPE_IQ4_XS, GGML_TYPE_MXFP4, GGML_TYPE_IQ2_XXS}) {
      is_right &= Report(set, ggml_type_name(type),
                         [=](auto with, int seed) { return CheckProduct(with, type, seed); });
    }
    is_right &= Report(set, "attention", CheckAttention) & Report(set, "indexer", CheckIndexer);
    is_right &= Report(set, "norm", CheckNorm) & Report(set, "hyper-connections", CheckHyperConnections);
  }
  return is_right ? 0 : 1;
}
