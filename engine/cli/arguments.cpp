#include "engine/cli/arguments.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "engine/cli/suggestion.h"
#include "tracer/base/error.h"
#include "tracer/base/text.h"

namespace branchfuzz {

OptionParser::OptionParser(const std::string& verb, const std::string& summary,
                           const std::string& example)
    : app_(std::make_unique<CLI::App>(summary, "branchfuzz " + verb)) {
    app_->footer("Example:\n  " + example);
    app_->get_formatter()->column_width(32);
    app_->allow_extras();
}

OptionParser::~OptionParser() = default;

void OptionParser::expect_program() {
    expects_program_ = true;
    app_->footer(
        "The options are followed by -- PROGRAM [ARG...]. In the arguments, @@ becomes the\n"
        "input's path; without it the input is standard input.\n\n" +
        app_->get_footer());
}

void OptionParser::add_operand(const std::string& name, std::string& value,
                               const std::string& help) {
    app_->add_option(name, value, help)->type_name("");
}

void OptionParser::begin_group(const std::string& heading) {
    app_->option_defaults()->group(heading);
}

void OptionParser::add_value(const std::string& names, const std::string& kind, std::string& value,
                             const std::string& help) {
    app_->add_option(names, value, help)->type_name(kind)->take_last();
}

void OptionParser::add_list(const std::string& names, const std::string& kind, Words& values,
                            const std::string& help) {
    app_->add_option(names, help)
        ->type_name(kind)
        ->take_all()
        ->each([&values](const std::string& value) { values.push_back(value); });
}

void OptionParser::add_flag(const std::string& names, bool& value, const std::string& help) {
    app_->add_flag(names, value, help);
}

bool OptionParser::parse(const Words& words) {
    try {
        app_->parse(Words(words.rbegin(), words.rend()));
    } catch (const CLI::CallForHelp&) {
        fmt::print("{}", app_->help());
        return false;
    } catch (const CLI::Error& error) {
        throw Error("{}.\nSee `{} --help`.", printable(error.what()), app_->get_name());
    }
    if (const Words extra = app_->remaining(); !extra.empty()) {
        throw Error("{} is not an option of `{}`.\n{}", shell_words({extra.front()}),
                    app_->get_name(), way_out(extra.front()));
    }
    return true;
}

std::string OptionParser::way_out(const std::string& stray) const {
    if (!stray.starts_with('-') && expects_program_)
        return "If it is the program to run, put -- before it.";
    Words names;
    for (const CLI::Option* option : std::as_const(*app_).get_options()) {
        for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
    }
    return suggestion(stray.substr(0, stray.find('=')), names) + "See --help for those that are.";
}

void check_format(const std::string& format, const Words& known) {
    if (std::ranges::count(known, format) != 0) return;
    throw Error("this verb has no format named '{}'.\n{}Use {}.", printable(format),
                suggestion(format, known), fmt::join(known, " or "));
}

}  // namespace branchfuzz
