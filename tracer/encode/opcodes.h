/// Opcodes, least significant byte first (Intel SDM, volume 3, "Trace Packets and Data Types").
#pragma once

#include <cstdint>

namespace branchfuzz::encode {

constexpr std::uint8_t kTip = 0x0d;
constexpr std::uint8_t kTipPge = 0x11;
constexpr std::uint8_t kTipPgd = 0x01;
constexpr std::uint8_t kFup = 0x1d;
constexpr std::uint8_t kTscOpcode = 0x19;
constexpr std::uint16_t kLongTntOpcode = 0xa302;
constexpr std::uint16_t kModeExec64 = 0x0199;
constexpr std::uint16_t kModeInTransaction = 0x2199;
constexpr std::uint16_t kModeCommitted = 0x2099;
constexpr std::uint16_t kOverflow = 0xf302;
constexpr std::uint16_t kPsbEnd = 0x2302;
constexpr std::uint16_t kBbp = 0x6302;
constexpr std::uint8_t kBip = 0x04;
constexpr std::uint16_t kBep = 0x3302;
constexpr std::uint16_t kCfe = 0x1302;
constexpr std::uint16_t kEvd = 0x5302;
constexpr std::uint8_t kTrig = 0xd9;
constexpr std::uint64_t kHalfPsb = 0x8202820282028202;

}  // namespace branchfuzz::encode
