#pragma once

#include <cstdint>

namespace branchfuzz::encode {

/// What CPUs may write and `soft-pt` has no need of, as a set. The tests of the decoders turn
/// these on.
using PacketForms = std::uint8_t;

constexpr PacketForms kPlainForms = 0;
constexpr PacketForms kCompressedReturns = 1 << 0;
constexpr PacketForms kDeferredTips = 1 << 1;
constexpr PacketForms kLongTnt = 1 << 2;
/// Any compression that can hold an address, and not only the shortest.
constexpr PacketForms kEveryIpForm = 1 << 3;
/// Padding, timing, power and paging packets. Their values mean nothing.
constexpr PacketForms kAsides = 1 << 4;
constexpr PacketForms kTransactions = 1 << 5;
/// PEBS blocks and event tracing, with their FUPs.
constexpr PacketForms kPebsAndEvents = 1 << 6;
constexpr PacketForms kTriggers = 1 << 7;
constexpr PacketForms kAllForms = (1 << 8) - 1;

}  // namespace branchfuzz::encode
