// Matrix products with quantized weights: dense (MUL_MAT) and by expert (MUL_MAT_ID).
#pragma once

#include "tiles.h"

namespace ds4 {
namespace {

// A task's rows are read as one stream, whose start cannot be prefetched. So tasks are not smaller than they
// need be.
constexpr int64_t kMostRowsInTask = 256;
// With several tasks for each thread, they finish at nearly the same time.
constexpr int64_t kTasksPerThread = 4;

// A matrix of weights, and the columns to multiply it by.
struct Product {
  const uint8_t* matrix;
  const Column* columns;
  int64_t count;
};

// The sizes of an operation, and its arrays in scratch memory.
struct ProductPlan {
  ProductPlan(const ggml_tensor& operation, const Thread& thread)
      : weights(*operation.src[0]),
        source(*operation.src[1]),
        result(operation),
        steps(source.ne[0] / kStepWeights),
        layout(thread.scratch),
        inputs(layout.Take<Inputs>(ggml_nrows(&source) * steps)),
        columns(layout.Take<Column>(ggml_nrows(&result))),
        products(layout.Take<Product>(std::max(weights.ne[2], source.ne[2] * source.ne[3]))),
        product_count(layout.Take<int64_t>(1)),
        panel(layout.TakeForThread<Weights>(kTileRows * steps, thread.index, thread.count)) {}

  const ggml_tensor &weights, &source, &result;
  const int64_t steps;
  ScratchLayout layout;
  Inputs* const inputs;
  Column* const columns;
  Product* const products;
  int64_t* const product_count;
  Weights* const panel;
};

// This is quick beside the product, so each thread simply takes an equal share.
template <typename Format>
void QuantizeInputs(const ProductPlan& plan, const Thread& thread) {
  const ggml_tensor& source = plan.source;
  const int64_t all = ggml_nrows(&source) * plan.steps, end = all * (thread.index + 1) / thread.count;
  for (int64_t at = all * thread.index / thread.count; at < end;) {
    const int64_t row = at / plan.steps, matrix = row / source.ne[1];
    const float* from =
        RowOf<float>(source, row % source.ne[1], matrix % source.ne[2], matrix / source.ne[2]);
    for (; at < std::min(end, (row + 1) * plan.steps); at++)
      plan.inputs[at] = Quantize<Format>(from + (at - row * plan.steps) * kStepWeights);
  }
}

// There is a product for each matrix of inputs. Several of those may share their weights.
int64_t ListDenseProducts(const ProductPlan& plan) {
  const auto &weights = plan.weights, &source = plan.source;
  const int64_t count = source.ne[1];
  for (int64_t matrix = 0; matrix < source.ne[2] * source.ne[3]; matrix++) {
    const int64_t i2 = matrix % source.ne[2], i3 = matrix / source.ne[2];
    Column* columns = plan.columns + matrix * count;
    for (int64_t i = 0; i < count; i++)
      columns[i] = {plan.inputs + (matrix * count + i) * plan.steps, RowOf<float>(plan.result, i, i2, i3)};
    plan.products[matrix] = {
        RowOf<uint8_t>(weights, 0, i2 * weights.ne[2] / source.ne[2], i3 * weights.ne[3] / source.ne[3]),
        columns, count};
  }
  return source.ne[2] * source.ne[3];
}

// There is a product for each expert that a token has chosen. This is a counting sort of those choices.
int64_t ListExpertProducts(const ProductPlan& plan) {
  const ggml_tensor& choices = *plan.result.src[2];
  const auto for_each_choice = [&](auto visit) {
    for (int64_t token = 0; token < choices.ne[1]; token++) {
      for (int64_t slot = 0; slot < choices.ne[0]; slot++) {
        const int32_t expert = RowOf<int32_t>(choices, token)[slot];
        float* results = RowOf<float>(plan.result, slot, token);
        const int64_t row = token * plan.source.ne[1] + slot % plan.source.ne[1];
        // ggml lets a slot choose no expert.
        if (expert < 0)
          std::fill_n(results, plan.result.ne[0], 0.0f);
        else
          visit(plan.products[expert], Column{plan.inputs + row * plan.steps, results});
      }
    }
  };

  Product* const end = plan.products + plan.weights.ne[2];
  std::fill(plan.products, end, Product{});
  for_each_choice([](Product& product, const Column&) { product.count++; });
  const Column* next = plan.columns;
  for (Product* product = plan.products; product < end; product++) {
    const int64_t count = product->count;
    *product = {RowOf<uint8_t>(plan.weights, 0, product - plan.products), next, 0};
    next += count;
  }
  for_each_choice([&](Product& product, const Column& column) {
    plan.columns[product.columns - plan.columns + product.count++] = column;
  });

  int64_t chosen = 0;
  for (const Product* product = plan.products; product < end; product++) {
    if (product->count > 0) plan.products[chosen++] = *product;
  }
  return chosen;
}

template <typename Format>
void RunProducts(const ggml_tensor& operation, const Thread& thread) {
  const ProductPlan plan(operation, thread);
  QuantizeInputs<Format>(plan, thread);
  if (thread.index == 0)
    *plan.product_count =
        operation.op == GGML_OP_MUL_MAT ? ListDenseProducts(plan) : ListExpertProducts(plan);

  int64_t task = thread.FirstTask();
  const int64_t height = plan.weights.ne[1], products = *plan.product_count;
  const int64_t even_share =
      DivideUp(height * products, kTasksPerThread * thread.count * kTileRows) * kTileRows;
  const int64_t task_rows = std::clamp<int64_t>(even_share, kTileRows, kMostRowsInTask);
  const int64_t tasks_in_product = DivideUp(height, task_rows);
  for (; task < products * tasks_in_product; task = thread.NextTask()) {
    const Product& product = plan.products[task / tasks_in_product];
    const int64_t first = task % tasks_in_product * task_rows;
    const Rows rows{product.matrix, plan.weights.ne[0] / kBlockWeights, first,
                    std::min(first + task_rows, height)};
    Multiply<Format>(rows, product.columns, product.count, plan.panel);
  }
}

size_t ProductScratchSize(const ggml_tensor& operation, int threads) {
  return ProductPlan(operation, {0, threads, nullptr, nullptr}).layout.size();
}

template <typename Format>
constexpr Kernel kProduct{ProductScratchSize, RunProducts<Format>};

const Kernel* FindProduct(const ggml_tensor& operation) {
  const ggml_tensor &weights = *operation.src[0], &source = *operation.src[1];
  // Weights that have `extra` were repacked by ggml, for kernels of its own.
  const bool is_plain = !weights.extra && weights.ne[0] % kBlockWeights == 0 &&
                        weights.nb[1] == ggml_row_size(weights.type, weights.ne[0]);
  if (!is_plain || !HasVectorRows(source, GGML_TYPE_F32)) return nullptr;
  switch (weights.type) {
    case GGML_TYPE_Q8_0:
      return &kProduct<Q8_0>;
    case GGML_TYPE_Q2_K:
      return &kProduct<Q2_K>;
    case GGML_TYPE_Q4_K:
      return &kProduct<Q45_K<4>>;
    case GGML_TYPE_Q5_K:
      return &kProduct<Q45_K<5>>;
    case GGML_TYPE_Q6_K:
      return &kProduct<Q6_K>;
    case GGML_TYPE_IQ4_XS:
      return &kProduct<IQ4_XS>;
    case GGML_TYPE_MXFP4:
      return &kProduct<MXFP4>;
    case GGML_TYPE_IQ2_XXS: {
      // Only AVX-512 looks up the grid within registers. Elsewhere ggml is faster for a single column.
      const bool has_single_columns = ggml_nrows(&operation) <= weights.ne[2];
      return kLanes < 4 && has_single_columns ? nullptr : &kProduct<IQ2_XXS>;
    }
    default:
      return nullptr;
  }
}

}  // namespace
}  // namespace ds4
