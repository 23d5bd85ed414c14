#include "tokenizer.h"

#include <cctype>

namespace ds4 {
namespace {

bool ContinuesCharacter(char byte) { return (byte & 0xC0) == 0x80; }

size_t FirstCharacterSize(std::string_view utf8) {
  size_t size = 1;
  while (size < utf8.size() && ContinuesCharacter(utf8[size])) size++;
  return size;
}

// Returns how many leading bytes llama.cpp can safely be given at once. It splits text with a recursive
// regex, whose stack overflows on a run of some 25,000 letters or spaces. Bytes outside ASCII may continue
// any run.
size_t SafeSize(std::string_view utf8) {
  constexpr size_t kLongestRun = 8192;
  size_t run_start = 0;
  int run_kind = 0;
  for (size_t at = 0; at < utf8.size(); at++) {
    const auto byte = static_cast<unsigned char>(utf8[at]);
    const int kind = byte >= 0x80         ? run_kind
                     : std::isalpha(byte) ? 1
                     : std::isdigit(byte) ? 2
                     : std::isspace(byte) ? 3
                                          : 4;
    // In that regex, line breaks after punctuation belong to the same run.
    if (kind != run_kind && !(run_kind == 4 && (byte == '\r' || byte == '\n'))) {
      run_start = at;
      run_kind = kind;
    }
    if (at - run_start >= kLongestRun && !ContinuesCharacter(utf8[at])) return at;
  }
  return utf8.size();
}

}  // namespace

std::vector<llama_token> Tokenizer::Tokenize(const std::vector<TextPart>& parts) const {
  std::vector<llama_token> tokens;
  std::string plain;
  for (const TextPart& part : parts) {
    if (!part.trusted) {
      plain += part.text;
      continue;
    }
    for (const llama_token token : Encode(part.text, /*parse_special=*/true)) {
      if (!IsControl(token)) {
        plain += Piece(token);
        continue;
      }
      AppendPlain(plain, tokens);
      plain.clear();
      tokens.push_back(token);
    }
  }
  AppendPlain(plain, tokens);
  return tokens;
}

TokenTable Tokenizer::Table() const {
  TokenTable table;
  for (llama_token token = 0; token < llama_vocab_n_tokens(vocab_); token++) {
    const std::string piece = Piece(token);
    table.bytes.insert(table.bytes.end(), piece.begin(), piece.end());
    table.ends.push_back(static_cast<int32_t>(table.bytes.size()));
    if (IsControl(token)) table.control.push_back(token);
    if (llama_vocab_is_eog(vocab_, token)) table.end_of_turn.push_back(token);
  }
  return table;
}

std::vector<llama_token> Tokenizer::Encode(std::string_view text, bool parse_special) const {
  std::vector<llama_token> tokens;
  while (!text.empty()) {
    const size_t size = SafeSize(text);
    const size_t before = tokens.size();
    const auto encode = [&](size_t room) {
      tokens.resize(before + room);
      return llama_tokenize(vocab_, text.data(), static_cast<int32_t>(size), tokens.data() + before,
                            static_cast<int32_t>(room), /*add_special=*/false, parse_special);
    };
    const int32_t count = encode(size);
    tokens.resize(before + (count < 0 ? encode(-count) : count));
    text.remove_prefix(size);
  }
  return tokens;
}

// Tokenizes text without any control token. llama.cpp matches user-defined tokens, such as DeepSeek V4's
// markers, even in plain text. Such a match is split after its first character and tokenized again.
void Tokenizer::AppendPlain(std::string_view text, std::vector<llama_token>& tokens) const {
  for (const llama_token token : Encode(text, /*parse_special=*/false)) {
    if (!IsControl(token)) {
      tokens.push_back(token);
      continue;
    }
    const std::string spelling = Piece(token);
    const size_t cut = FirstCharacterSize(spelling);
    AppendPlain(spelling.substr(0, cut), tokens);
    AppendPlain(spelling.substr(cut), tokens);
  }
}

std::string Tokenizer::Piece(llama_token token) const {
  const auto write = [&](std::string& into) {
    return llama_token_to_piece(vocab_, token, into.data(), static_cast<int32_t>(into.size()), /*lstrip=*/0,
                                /*special=*/true);
  };
  std::string piece;
  piece.resize(-write(piece));
  write(piece);
  return piece;
}

// Some vocabularies add single characters, or runs of white space, as user-defined tokens. Those are text.
bool Tokenizer::IsControl(llama_token token) const {
  if (!(llama_vocab_get_attr(vocab_, token) & (LLAMA_TOKEN_ATTR_CONTROL | LLAMA_TOKEN_ATTR_USER_DEFINED))) {
    return false;
  }
  const std::string piece = Piece(token);
  return FirstCharacterSize(piece) < piece.size() && piece.find_first_not_of(" \t\r\n") != std::string::npos;
}

}  // namespace ds4
