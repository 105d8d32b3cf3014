/// Grammars in the JSON of AFL++'s Grammar-Mutator, however an editor saved them.
///
/// A key names a rule, and its value is a list of alternatives. Each of those is a list of strings,
/// which are keys or else literal text: a character up to U+00FF is that byte, and a higher one
/// UTF-8. The start is `<start>`, `<START>` or the first rule. The file is UTF-8, or UTF-16 with a
/// byte-order mark, and may have comments. Limit: 16 MiB.
#pragma once

#include <filesystem>

#include "engine/mutate/grammar/grammar.h"

namespace branchfuzz {

struct ParsedGrammar {
    Grammar grammar;
    /// What may be a slip. Each continues a sentence about the file.
    std::vector<std::string> doubts;
};

/// Throws an Error whose text continues a sentence about the file.
ParsedGrammar parse_grammar(ByteView file);

/// Warns of its doubts. Throws an Error that names the file, and the rule if it is one's fault.
Grammar load_grammar(const std::filesystem::path& path);

}  // namespace branchfuzz
