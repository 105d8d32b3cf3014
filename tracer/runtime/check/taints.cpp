#include "tracer/runtime/check/taints.h"

#include <algorithm>

namespace branchfuzz::runtime::check {
namespace {

using OperandKind = Operation::Operand::Kind;

constexpr unsigned kGranuleSize = 8;

std::uint64_t bytes_to_bits(std::uint64_t bytes) {
    std::uint64_t bits = 0;
    for (unsigned i = 0; i < 8; ++i) bits |= (bytes >> i & 1) * 0xff << 8 * i;
    return bits;
}

std::uint64_t bits_to_bytes(std::uint64_t bits) {
    std::uint64_t bytes = 0;
    for (unsigned i = 0; i < 8; ++i) bytes |= std::uint64_t{(bits >> 8 * i & 0xff) == 0xff} << i;
    return bytes;
}

Range range_of(const Operation::Operand& operand, Context& context) {
    const Address start = Operation::address_of(operand, context);
    return {start, start + operand.size};
}

bool is_in_heap(Address address) {
    return Heap::part_of(address, 1).size() != 0;
}

}  // namespace

Address expose(Range range) {
    constexpr std::uint64_t kWitnesses = 8;
    range.start = first_uninitialised(range);
    if (range.size() == 0) return range.end;
    if (has_unseen_store(
            Heap::part_of(range.start - kWitnesses, range.size() + (2 * kWitnesses)))) {
        // It is used as a stack, say, so nothing is known of any of it.
        if (const HeapBlock* block = Heap::block_near(range.start)) settle(block->range());
        settle(range);
        return range.end;
    }
    zero_fresh(range);
    return range.start;
}

void Taints::clear() {
    general_ = {};
    tainted_vectors_ = 0;
    undecided = {};
    granules_.clear();
}

bool Taints::empty() const {
    return !undecided && tainted_vectors_ == 0 && granules_.empty() &&
           std::ranges::none_of(general_, &Taint::parts);
}

Taint Taints::bits_of(const Operand& operand, Context& context) {
    const std::uint64_t all = low_bits(8 * operand.size);
    if (operand.kind == OperandKind::general)
        return general_[operand.reg].with(general_[operand.reg].parts >> operand.shift & all);
    if (operand.kind == OperandKind::memory && operand.size <= sizeof all)
        return load(range_of(operand, context), true);
    const Taint bytes = bytes_of(operand, context);
    return bytes.with(bytes_to_bits(bytes.parts));
}

Taint Taints::bytes_of(const Operand& operand, Context& context) {
    if (operand.kind == OperandKind::memory) return load(range_of(operand, context), false);
    if (operand.kind == OperandKind::general) {
        const Taint bits = bits_of(operand, context);
        return bits.with(bits_to_bytes(bits.parts));
    }
    if (operand.kind != OperandKind::vector || (tainted_vectors_ >> operand.reg & 1) == 0)
        return {};
    return vectors_[operand.reg].with(vectors_[operand.reg].parts & low_bits(operand.size));
}

void Taints::set_bits(const Operand& operand, Context& context, Taint taint) {
    const std::uint64_t all = low_bits(8 * operand.size);
    taint.parts &= all;
    if (operand.kind == OperandKind::general) {
        Taint& held = general_[operand.reg];
        const std::uint64_t kept = operand.size >= 4 ? 0 : held.parts & ~(all << operand.shift);
        held = either(taint, held).with(kept | taint.parts << operand.shift);
    } else if (operand.is_memory()) {
        const Range range = range_of(operand, context);
        forget(range);
        for (unsigned i = 0; i < 8 && taint.parts >> 8 * i != 0; ++i)
            set_byte(range.start + i, taint.with(taint.parts >> 8 * i & 0xff));
    } else {
        set_bytes(operand, context, taint.with(bits_to_bytes(taint.parts)));
    }
}

void Taints::set_bytes(const Operand& operand, Context& context, Taint taint) {
    taint.parts &= low_bits(operand.size);
    if (operand.kind == OperandKind::general) {
        set_bits(operand, context, taint.with(bytes_to_bits(taint.parts)));
    } else if (operand.kind == OperandKind::vector) {
        vectors_[operand.reg] = taint;
        tainted_vectors_ =
            (tainted_vectors_ & ~(1U << operand.reg)) | (taint ? 1U << operand.reg : 0);
        if (taint) vector_age_ = 0;
    } else if (operand.is_memory()) {
        const Range range = range_of(operand, context);
        forget(range);
        for (std::uint64_t left = taint.parts; left != 0; left &= left - 1)
            set_byte(range.start + std::countr_zero(left), taint.with(0xff));
    }
}

Taint Taints::load(Range range, bool as_bits) {
    const Range in_heap = Heap::part_of(range.start, range.size());
    if (in_heap.size() == 0 && !first_in(range)) return {};
    // A load that is itself an error gives no other.
    if (in_heap.size() != 0 &&
        (*shade_of(range.start) == Shade::forbidden ||
         (range.start % range.size() != 0 && first_forbidden(in_heap) != range.end)))
        return {};
    expose(in_heap);
    Taint taint;
    for (unsigned i = 0; i < range.size(); ++i) {
        const Taint byte = byte_at(range.start + i);
        const std::uint64_t own =
            as_bits ? byte.parts << 8 * i : std::uint64_t{byte.parts == 0xff} << i;
        taint = either(taint, byte).with(taint.parts | own);
    }
    if (in_heap.size() != 0) taint.origin = range;
    return taint;
}

Taint Taints::byte_at(Address address) const {
    if (is_in_heap(address) && *shade_of(address) != Shade::initialised)
        return {0xff, {address, address + 1}};
    const auto held =
        std::ranges::find(granules_, address / kGranuleSize * kGranuleSize, &Granule::address);
    if (held == granules_.end()) return {};
    return held->taint.with(held->taint.parts >> 8 * (address % kGranuleSize) & 0xff);
}

void Taints::set_byte(Address address, Taint taint) {
    if (is_in_heap(address) && taint.parts == 0xff) {
        if (*shade_of(address) != Shade::forbidden) *shade_of(address) = Shade::undefined;
        return;
    }
    const Address start = address / kGranuleSize * kGranuleSize;
    const std::uint64_t parts = taint.parts << 8 * (address - start);
    if (const auto held = std::ranges::find(granules_, start, &Granule::address);
        held != granules_.end()) {
        held->taint.parts |= parts;
    } else if (taint && !granules_.is_full()) {
        granules_.add({start, taint.with(parts)});
    }
}

Taint Taints::first_in(Range range) const {
    for (const Granule& granule : granules_) {
        const Range part = intersection(range, {granule.address, granule.address + kGranuleSize});
        if (part.start < part.end && (granule.taint.parts >> 8 * (part.start - granule.address) &
                                      low_bits(8 * part.size())) != 0)
            return granule.taint;
    }
    return {};
}

void Taints::forget(Range range) {
    settle(Heap::part_of(range.start, range.size()));
    forget_all_but_shades(range);
}

void Taints::forget_all_but_shades(Range range) {
    granules_.erase_if([&](Granule& granule) {
        const Range part = intersection(range, {granule.address, granule.address + kGranuleSize});
        if (part.start < part.end)
            granule.taint.parts &=
                ~(low_bits(8 * part.size()) << 8 * (part.start - granule.address));
        return !granule.taint;
    });
}

void Taints::copy(Address to, Range from) {
    constexpr std::size_t kMostBytes = 256;
    std::array<Taint, kMostBytes> bytes;
    const std::size_t count = std::min(from.size(), kMostBytes);
    expose(Heap::part_of(from.start, count));
    for (std::size_t i = 0; i < count; ++i) {
        bytes[i] = byte_at(from.start + i);
        if (is_in_heap(from.start)) bytes[i].origin = from;
    }
    forget({to, to + from.size()});
    for (std::size_t i = 0; i < count; ++i) {
        if (bytes[i]) set_byte(to + i, bytes[i]);
    }
}

void Taints::age(Address stack_pointer) {
    constexpr std::uint32_t kOldestVector = 48;
    constexpr Address kRedZoneOfStack = 128;
    constexpr Address kDeepestFrame = 1 << 20;
    if (++vector_age_ > kOldestVector) tainted_vectors_ = 0;
    granules_.erase_if([&](const Granule& granule) {
        return stack_pointer - kRedZoneOfStack - kGranuleSize - granule.address < kDeepestFrame;
    });
}

}  // namespace branchfuzz::runtime::check
