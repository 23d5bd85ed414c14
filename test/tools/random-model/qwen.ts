// Small ChatML models: Qwen3, a plain transformer, and Qwen3.5 and Qwen3-Next, which have recurrent layers too.
import {
  type Dimensions,
  f32,
  i32,
  list,
  type Metadata,
  type RandomModel,
  tensor,
  type Tensor,
  text,
  u32,
  under,
} from "./gguf.ts";
import { reducedTokenizerMetadata, TokenKind } from "./tokenizer.ts";
import { F16, F32, ONES, Q8_0, type TensorType } from "./weights.ts";

export interface QwenShape {
  readonly architecture: "qwen3" | "qwen35" | "qwen3next";
  readonly layers: number;
  /** With `HEAD`, this sets the cache's width: 512 bytes for each token, head and layer. */
  readonly heads: number;
  readonly chatTemplate: string;
  /** The default is small, because loading the vocabulary is most of what it takes to start a test's worker. */
  readonly vocabularySize?: number;
}

const WIDTH = 64;
const HEAD = 128;
const RECURRENT = { heads: 2, state: 32, kernel: 4, attentionInterval: 2 };
const EXPERTS = 2;
const MARKERS = ["<think>", "</think>", "<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>"];

/** Recurrent layers need decay rates below zero. */
const MINUS_ONES: TensorType = { ...F32, fill: (bytes, at) => void bytes.writeFloatLE(-0.1, at) };

export function qwen(shape: QwenShape): RandomModel {
  const { vocabularySize = 40_960 } = shape;
  return {
    metadata: {
      "general.architecture": text(shape.architecture),
      ...under(shape.architecture, hyperparameters(shape)),
      ...reducedTokenizerMetadata(vocabularySize, [
        ...["<|im_start|>", "<|im_end|>"].map((text) => ({ text, kind: TokenKind.control })),
        ...MARKERS.map((text) => ({ text, kind: TokenKind.userDefined })),
      ]),
      "tokenizer.chat_template": text(shape.chatTemplate),
    },
    tensors: [
      tensor("token_embd.weight", Q8_0, [WIDTH, vocabularySize], 1),
      tensor("output_norm.weight", ONES, [WIDTH]),
      tensor("output.weight", Q8_0, [WIDTH, vocabularySize], 3 * WIDTH ** -0.5),
      ...Array.from({ length: shape.layers }, (_, layer) => layerTensors(shape, layer)).flat(),
    ],
  };
}

function hyperparameters({ architecture, layers, heads }: QwenShape): Metadata {
  return {
    block_count: u32(layers),
    context_length: u32(32_768),
    embedding_length: u32(WIDTH),
    feed_forward_length: u32(WIDTH),
    "attention.head_count": u32(heads),
    "attention.head_count_kv": u32(heads),
    "attention.key_length": u32(HEAD),
    "attention.value_length": u32(HEAD),
    "attention.layer_norm_rms_epsilon": f32(1e-6),
    ...(architecture === "qwen3next" && { expert_count: u32(EXPERTS), expert_used_count: u32(1) }),
    ...(architecture !== "qwen3" && {
      full_attention_interval: u32(RECURRENT.attentionInterval),
      "rope.dimension_count": u32(64),
      "rope.dimension_sections": list(i32, [11, 11, 10, 0]),
      "ssm.conv_kernel": u32(RECURRENT.kernel),
      "ssm.inner_size": u32(RECURRENT.heads * RECURRENT.state),
      "ssm.state_size": u32(RECURRENT.state),
      "ssm.time_step_rank": u32(RECURRENT.heads),
      "ssm.group_count": u32(RECURRENT.heads),
    }),
  };
}

function layerTensors({ architecture, heads }: QwenShape, layer: number): Tensor[] {
  const part = (name: string, type: TensorType, dimensions: Dimensions) =>
    tensor(`blk.${layer}.${name}`, type, dimensions);
  const isHybrid = architecture !== "qwen3";
  const isNext = architecture === "qwen3next";
  const inner = RECURRENT.heads * RECURRENT.state;
  const recurrence = [
    part("attn_qkv.weight", F16, [WIDTH, 3 * inner]),
    part("attn_gate.weight", F16, [WIDTH, inner]),
    part("ssm_conv1d.weight", F32, [RECURRENT.kernel, 3 * inner]),
    part("ssm_dt.bias", F32, [RECURRENT.heads]),
    part("ssm_a", MINUS_ONES, [RECURRENT.heads]),
    ...(isNext
      ? [part("ssm_ba.weight", F16, [WIDTH, 2 * RECURRENT.heads])]
      : ["beta", "alpha"].map((name) => part(`ssm_${name}.weight`, F16, [WIDTH, RECURRENT.heads]))),
    part("ssm_norm.weight", ONES, [RECURRENT.state]),
    part("ssm_out.weight", F16, [inner, WIDTH]),
  ];
  const attention = [
    part("attn_q.weight", F16, [WIDTH, heads * HEAD * (isHybrid ? 2 : 1)]),
    part("attn_k.weight", F16, [WIDTH, heads * HEAD]),
    part("attn_v.weight", F16, [WIDTH, heads * HEAD]),
    part("attn_output.weight", F16, [heads * HEAD, WIDTH]),
    part("attn_q_norm.weight", ONES, [HEAD]),
    part("attn_k_norm.weight", ONES, [HEAD]),
  ];
  const feedForward = (suffix: string, dimensions: Dimensions) =>
    ["gate", "up", "down"].map((name) => part(`ffn_${name}${suffix}.weight`, F16, dimensions));
  const experts = [
    part("ffn_gate_inp.weight", F32, [WIDTH, EXPERTS]),
    part("ffn_gate_inp_shexp.weight", F32, [WIDTH]),
    ...feedForward("_exps", [WIDTH, WIDTH, EXPERTS]),
    ...feedForward("_shexp", [WIDTH, WIDTH]),
  ];
  return [
    part("attn_norm.weight", ONES, [WIDTH]),
    ...(isHybrid && (layer + 1) % RECURRENT.attentionInterval !== 0 ? recurrence : attention),
    part(isHybrid ? "post_attention_norm.weight" : "ffn_norm.weight", ONES, [WIDTH]),
    ...(isNext ? experts : feedForward("", [WIDTH, WIDTH])),
  ];
}
