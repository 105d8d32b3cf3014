#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tracer/base/text.h"

namespace CLI {
class App;
}

namespace branchfuzz {

using Words = std::vector<std::string>;

/// One verb's options. CLI11 does the work; this keeps its header out of every verb's file.
class OptionParser {
public:
    OptionParser(const std::string& verb, const std::string& summary, const std::string& example);
    OptionParser(const OptionParser&) = delete;
    OptionParser& operator=(const OptionParser&) = delete;
    ~OptionParser();

    /// The help says that -- PROGRAM follows the options.
    void expect_program();
    /// A word that is no option.
    void add_operand(const std::string& name, std::string& value, const std::string& help);
    /// Options that are added from now on are listed under this heading.
    void begin_group(const std::string& heading);
    /// `names` is such as "-i,--input". If it is given twice, the last one counts.
    void add_value(const std::string& names, const std::string& kind, std::string& value,
                   const std::string& help);
    void add_list(const std::string& names, const std::string& kind, Words& values,
                  const std::string& help);
    void add_flag(const std::string& names, bool& value, const std::string& help);

    /// Returns false if it has printed the help. Throws an Error for a bad option.
    bool parse(const Words& words);

private:
    [[nodiscard]] std::string way_out(const std::string& stray) const;

    std::unique_ptr<CLI::App> app_;
    bool expects_program_ = false;
};

/// A verb's command line, split at `--`.
struct Arguments {
    Words options;
    Words command;
    /// As it was typed, program name included.
    Words whole;
};

/// Throws an Error unless the value of --format is one of `known`.
void check_format(const std::string& format, const Words& known);

}  // namespace branchfuzz
