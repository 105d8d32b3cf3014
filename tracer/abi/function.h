/// Fuzzing one function of a program, and finding the functions that are worth it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "tracer/abi/syscall.h"

namespace branchfuzz::abi {

/// A register's number in the order of their encoding, or this.
constexpr std::uint8_t kNoRegister = 16;

/// Those of the first six arguments.
constexpr std::array<std::uint8_t, 6> kArgumentRegisters{7, 6, 2, 1, 8, 9};

/// Where the function's input ends. Nothing is mapped after it, and no sanitizer claims the place.
constexpr std::uint64_t kFunctionInputEnd = 0x5667'0000'0000;

constexpr std::size_t kLargestLeadIn = 1 << 20;

/// The function's place is a mark (marks.h).
struct FunctionSettings {
    [[nodiscard]] bool has_data() const { return is_on && data != kNoRegister; }

    /// The memory for the input is mapped from here.
    [[nodiscard]] std::uint64_t buffer_start() const {
        return page_floor(kFunctionInputEnd - largest_input - 1);
    }

    /// Where an input of `bytes` starts. Without a size, the buffer's last byte ends a C string.
    [[nodiscard]] std::uint64_t input_start(std::size_t bytes) const {
        return kFunctionInputEnd - bytes - (size == kNoRegister ? 1 : 0);
    }

    /// Points the arguments at an input of `bytes`.
    void pass(std::size_t bytes, std::span<std::uint64_t, 16> registers) const {
        registers[data % registers.size()] = input_start(bytes);
        if (size != kNoRegister) registers[size % registers.size()] = bytes;
    }

    bool is_on;
    /// A run ends at the `until` mark, and not at the function's return.
    bool has_until;
    /// A run ends as soon as the function is entered.
    bool only_reaches;
    std::uint8_t data;
    std::uint8_t size;
    std::uint64_t largest_input;

    /// With `data`: what the input's file holds in every run, to take the program to the function.
    std::uint32_t lead_in_size;
    std::array<std::uint8_t, kLargestLeadIn> lead_in;
};

/// The call of a function in which its arguments had most to do with the input.
struct Sighting {
    struct Argument {
        std::uint64_t value;
        /// It points to `length` bytes that the input has at `offset`.
        std::uint32_t offset;
        std::uint32_t length;
        /// None of those is zero, and the next is.
        bool is_string;
        /// It points to the name of the input's file.
        bool is_path;
    };

    std::uint32_t module;
    std::uint32_t function;
    std::array<Argument, kArgumentRegisters.size()> arguments;
};

/// Filled in at the `surveyed` marks. A mark's `detail` is its sighting's position, from 1.
struct Sightings {
    std::atomic<std::uint32_t> count;
    std::array<Sighting, 4096> all;
};

}  // namespace branchfuzz::abi
