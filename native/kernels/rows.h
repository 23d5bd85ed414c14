// Operations that make each row of their result by itself: norms, and DeepSeek V4's hyper-connections, which
// mix several streams of hidden state. ggml computes these one number at a time.
#pragma once

#include "vectors.h"

namespace ds4 {
namespace {

// Rows are handed out in runs of about this many numbers, since taking a task costs as much as a short row.
constexpr int64_t kNumbersInTask = 16384;

template <void (*kComputeRow)(const ggml_tensor& result, int64_t i1, int64_t i2, int64_t i3)>
void RunRows(const ggml_tensor& result, const Thread& thread) {
  const int64_t rows = ggml_nrows(&result), run = DivideUp(kNumbersInTask, result.ne[0]);
  for (int64_t task = thread.FirstTask(); task * run < rows; task = thread.NextTask()) {
    for (int64_t row = task * run; row < std::min(rows, (task + 1) * run); row++) {
      const int64_t matrix = row / result.ne[1];
      kComputeRow(result, row % result.ne[1], matrix % result.ne[2], matrix / result.ne[2]);
    }
  }
}

size_t NoScratch(const ggml_tensor&, int) { return 0; }

template <auto kComputeRow>
constexpr Kernel kByRow{NoScratch, RunRows<kComputeRow>};

void NormalizeRow(const ggml_tensor& result, int64_t i1, int64_t i2, int64_t i3) {
  const float* from = RowOf<float>(*result.src[0], i1, i2, i3);
  float* to = RowOf<float>(result, i1, i2, i3);
  Floats squares{};
  for (int64_t at = 0; at < result.ne[0]; at += kWidth)
    squares = MulAdd(Load<Floats>(from + at), Load<Floats>(from + at), squares);
  const float scale = 1 / std::sqrt(Sum(squares) / result.ne[0] + Load<float>(result.op_params));
  for (int64_t at = 0; at < result.ne[0]; at += kWidth) Store(to + at, Load<Floats>(from + at) * scale);
}

const Kernel* FindNorm(const ggml_tensor& result) {
  return HasVectorRows(*result.src[0], GGML_TYPE_F32) ? &kByRow<NormalizeRow> : nullptr;
}

// Adds a token's streams at one place to `sum`. Their weights lie `stride` bytes apart.
DS4_INLINE Floats AddStreams(Floats sum, const ggml_tensor& streams, int64_t token, int64_t at,
                             const char* weights, size_t stride) {
  for (int64_t stream = 0; stream < streams.ne[1]; stream++) {
    sum = MulAdd(Load<Floats>(RowOf<float>(streams, stream, token) + at),
                 Splat(Load<float>(weights + stream * stride)), sum);
  }
  return sum;
}

// Before a layer, the streams are mixed into its input.
void MixStreams(const ggml_tensor& result, int64_t token, int64_t, int64_t) {
  const ggml_tensor streams = *result.src[0], weights = *result.src[1];
  const float scale = Load<float>(result.op_params);
  float* to = RowOf<float>(result, token);
  for (int64_t at = 0; at < streams.ne[0]; at += kWidth)
    Store(to + at,
          scale * AddStreams(Floats{}, streams, token, at, RowOf<char>(weights, token), weights.nb[0]));
}

const Kernel* FindMixing(const ggml_tensor& result) {
  const bool is_gated = result.op_params[1] != 0;
  return !is_gated && HasVectorRows(*result.src[0], GGML_TYPE_F32) ? &kByRow<MixStreams> : nullptr;
}

// After a layer, each stream becomes a share of the layer's output plus a mix of the old streams.
void UpdateStream(const ggml_tensor& result, int64_t stream, int64_t token, int64_t) {
  const ggml_tensor streams = *result.src[1], shares = *result.src[2], mixes = *result.src[3];
  const float* output = RowOf<float>(*result.src[0], token);
  const float share = Load<float>(RowOf<char>(shares, token) + stream * shares.nb[0]);
  const char* weights = RowOf<char>(mixes, 0, token) + stream * mixes.nb[0];
  float* to = RowOf<float>(result, stream, token);
  for (int64_t at = 0; at < streams.ne[0]; at += kWidth)
    Store(to + at, AddStreams(Load<Floats>(output + at) * share, streams, token, at, weights, mixes.nb[1]));
}

const Kernel* FindStreamUpdate(const ggml_tensor& result) {
  const bool fits = result.src[3] && HasVectorRows(*result.src[0], GGML_TYPE_F32) &&
                    HasVectorRows(*result.src[1], GGML_TYPE_F32);
  return fits ? &kByRow<UpdateStream> : nullptr;
}

}  // namespace
}  // namespace ds4
