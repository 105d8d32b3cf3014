#include <gmock/gmock.h>
#include <intel-pt.h>

#include "tests/packets/decoding.h"
#include "tests/packets/random_walk.h"
#include "tests/support/property.h"
#include "tracer/decode/pt_counter.h"
#include "tracer/decode/pt_splicer.h"
#include "tracer/encode/packet_writer.h"

namespace branchfuzz::testing {
namespace {

constexpr CpuModel kSkylake{6, 94, 3};

Traced traced(const RandomWalk& walk, ByteView trace, DecodeOptions options = {}) {
    return {walk.modules, walk.layout, trace, std::move(options)};
}

encode::PacketForms any_forms() {
    return any_between<unsigned>(0, encode::kAllForms);
}

RC_GTEST_PROP(Decoders, GiveWhatHappenedInEveryFormHoweverTheStreamIsCut, (std::uint64_t seed)) {
    const RandomWalk walk(seed, 600, any_forms());
    const auto chunk = any_between<std::size_t>(1, 300);
    for (const Decoder which : {Decoder::libipt, Decoder::ours, Decoder::parallel}) {
        const Decoded decoded = decode(traced(walk, walk.trace), which, chunk);

        RC_ASSERT(differences(true_edges(walk), decoded.edges) == "");
        RC_ASSERT(which != Decoder::libipt || decoded.branches == walk.branches);
        RC_ASSERT(decoded.gaps.size() + decoded.handed_over == 0U);
    }
}

TEST(Decoders, GiveTheSameForLongChunksWhichTheyDoNotCopy) {
    const RandomWalk walk(11, 40'000, encode::kAllForms);
    ASSERT_GT(walk.trace.size(), 100'000U);
    Bytes broken = walk.trace;
    constexpr std::uint8_t kNoPacket = 0xc9;
    const std::size_t psb = 70'000 + find_psb(ByteView(broken).subspan(70'000));
    broken[psb + kPsbSize] = kNoPacket;
    for (const std::size_t chunk : {std::size_t{17'001}, SIZE_MAX}) {
        for (const Decoder which : {Decoder::libipt, Decoder::ours, Decoder::parallel}) {
            const Decoded decoded = decode(traced(walk, walk.trace), which, chunk);
            EXPECT_EQ(differences(true_edges(walk), decoded.edges), "");
            EXPECT_EQ(decoded.gaps.size() + decoded.handed_over, 0U);
        }
        const std::vector<Gap> gaps = decode(traced(walk, broken), Decoder::ours, chunk).gaps;
        ASSERT_EQ(gaps.size(), 1U);
        EXPECT_NEAR(gaps[0].offset, psb + kPsbSize, 16);
    }
}

RC_GTEST_PROP(Decoders, CountTheSameArrivals, (std::uint64_t seed)) {
    const RandomWalk walk(seed, 400, any_forms());
    const DecodeOptions options{.arrivals = true};
    const EdgeMap expected = decode(traced(walk, walk.bts(), options), Decoder::bts).edges;
    RC_ASSERT(expected.contains("outside walk+0x0"));
    // A run that ends in an interrupt has not arrived at its last instruction.
    Bytes trace = walk.trace;
    append_enable(trace, walk.records.back().from, CpuMode::bits64);
    for (const Decoder which : {Decoder::libipt, Decoder::ours, Decoder::parallel})
        RC_ASSERT(differences(expected, decode(traced(walk, trace, options), which).edges) == "");
}

RC_GTEST_PROP(Decoders, SurviveDamage, (std::uint64_t seed)) {
    const RandomWalk walk(seed, 300, any_forms());
    const auto which = static_cast<Decoder>(any_between(0, 3));
    const Bytes trace =
        damaged(which == Decoder::bts ? Bytes(walk.bts().begin(), walk.bts().end()) : walk.trace);
    const Decoded decoded = decode(traced(walk, trace), which, 64);
    for (const auto& edge : decoded.edges) RC_ASSERT(edge.first.starts_with("walk+"));
    for (const Gap& gap : decoded.gaps) RC_ASSERT(gap.offset <= trace.size());
}

TEST(Decoders, MakeNoFalseEdgeFromAStreamThatEndsAnywhere) {
    for (const encode::PacketForms forms : {encode::kPlainForms, encode::kAllForms}) {
        const RandomWalk walk(7, 200, forms);
        const EdgeMap truth = true_edges(walk);
        for (std::size_t size = 0; size < walk.trace.size(); ++size) {
            const Traced start = traced(walk, ByteView(walk.trace).first(size));
            for (const Decoder which : {Decoder::ours, Decoder::libipt})
                EXPECT_TRUE(is_part_of(decode(start, which).edges, truth)) << size;
        }
    }
}

TEST(PtCounter, LeavesToLibiptWhatItCannotFollowAndGoesOnAtTheNextPsb) {
    const RandomWalk walk(5, 4000);
    Bytes trace = walk.trace;
    constexpr std::uint8_t kNoPacket = 0xc9;
    const std::size_t psb = 500 + find_psb(ByteView(trace).subspan(500));
    trace.insert(trace.begin() + static_cast<long>(psb) + kPsbSize + 11, kNoPacket);

    const Decoded ours = decode(traced(walk, trace), Decoder::ours);
    EXPECT_TRUE(is_part_of(decode(traced(walk, trace), Decoder::libipt).edges, ours.edges));
    EXPECT_TRUE(is_part_of(ours.edges, true_edges(walk)));
    EXPECT_EQ(ours.handed_over, kPsbSize + find_psb(ByteView(trace).subspan(psb + kPsbSize)));
    ASSERT_EQ(ours.gaps.size(), 1U);
    EXPECT_EQ(ours.gaps[0].cause, Gap::Cause::corrupt);
    EXPECT_NEAR(ours.gaps[0].offset, psb + kPsbSize, 16);
}

RC_GTEST_PROP(PtSplicer, MakesPartsThatDecodeAloneWhereverTracingIsOff, (std::uint64_t seed)) {
    const RandomWalk walk(seed, 400, any_forms() & ~encode::kCompressedReturns);
    PtSplicer splicer;
    std::vector<Branch> branches;
    Bytes part;
    const auto end_part = [&] {
        splicer.cut();
        const Decoded decoded = decode(traced(walk, part), Decoder::libipt);
        RC_ASSERT(decoded.gaps.empty());
        branches.insert(branches.end(), decoded.branches.begin(), decoded.branches.end());
        part.clear();
    };
    PtContext context;
    for (ByteView rest = walk.trace; !rest.empty();) {
        const PtPacket packet = context.parse(rest);
        context.take(packet);
        splicer.feed(rest.first(packet.size),
                     [&](ByteView bytes) { part.insert(part.end(), bytes.begin(), bytes.end()); });
        rest = rest.subspan(packet.size);
        if (packet.kind == PtPacket::Kind::tip_disable && rest.size() % 4 == 0) end_part();
    }
    RC_ASSERT(branches == walk.branches);
}

RC_GTEST_PROP(BtsDecoder, RebuildsTheBranchesThatWereNotTaken, (std::uint64_t seed)) {
    const RandomWalk walk(seed, 600);
    const Decoded decoded =
        decode(traced(walk, walk.bts()), Decoder::bts, any_between<std::size_t>(1, 300));
    RC_ASSERT(decoded.branches == walk.branches);
    RC_ASSERT(decoded.gaps.empty());
}

RC_GTEST_PROP(BtsDecoder, MakesNoFalseEdgeWhereRecordsAreMissing, (std::uint64_t seed)) {
    const RandomWalk walk(seed, 300);
    const std::size_t lost = any_between<std::size_t>(1, walk.records.size() - 9);
    Recorder recorder(walk.modules, true);
    BtsDecoder decoder(walk.modules, recorder);
    decoder.set_layout(walk.layout);
    decoder.feed(walk.bts().first(lost * sizeof(BtsRecord)));
    decoder.insert({Event::Kind::gap});
    decoder.feed(walk.bts().subspan((lost + 8) * sizeof(BtsRecord)));
    RC_ASSERT(decoder.finish() == 1U);
    RC_ASSERT(is_part_of(edges_of(walk.modules, recorder.branches), true_edges(walk)));
}

TEST(PtCounter, HoldsItsStepsWhenTheModuleMoves) {
    const RandomWalk walk(3, 2000);
    PtCounter counter(walk.modules);
    for (const bool mapped : {true, false, true}) {
        counter.set_layout(mapped ? walk.layout : CodeLayout{});
        counter.feed(walk.trace);
        EXPECT_EQ(counter.finish() == 0, mapped);
        Recorder recorder(walk.modules, false);
        recorder.on_run_end(0, {}, counter.counts());
        EXPECT_EQ(differences(mapped ? true_edges(walk) : EdgeMap{}, recorder.edges), "");
        counter.clear_counts();
    }
}

/// Streams written by libipt's own encoder, for this code at 0x1000:
///   0: je 4;  2: jmp *%rax;  4: jne 0;  6: ret
class HandMade : public ::testing::Test {
protected:
    HandMade() {
        const ModuleId module =
            modules_.add({"code", CodeImage::of_code({0x74, 2, 0xff, 0xe0, 0x75, 0xfa, 0xc3})});
        layout_.add(RuntimeAddress{0x1000}, 7, {module, 0});
        put({.type = ppt_psb});
        put({.type = ppt_mode, .payload = {.mode = {pt_mol_exec, {.exec = {1, 0}}}}});
        put({.type = ppt_psbend});
        ip(ppt_tip_pge, 0x1000);
    }

    void put(const pt_packet& packet) {
        std::array<std::uint8_t, 32> buffer{};
        pt_config config{.size = sizeof config, .begin = buffer.begin(), .end = buffer.end()};
        pt_encoder* encoder = pt_alloc_encoder(&config);
        const int size = pt_enc_next(encoder, &packet);
        pt_free_encoder(encoder);
        ASSERT_GT(size, 0);
        trace_.insert(trace_.end(), buffer.begin(), buffer.begin() + size);
    }
    void ip(pt_packet_type type, std::uint64_t address) {
        put({.type = type, .payload = {.ip = {pt_ipc_sext_48, address}}});
    }
    void bits(std::uint8_t count, std::uint64_t values, pt_packet_type type = ppt_tnt_8) {
        put({.type = type, .payload = {.tnt = {count, values}}});
    }

    /// For the packets that libipt's encoder does not know.
    void raw(const Bytes& bytes) { trace_.insert(trace_.end(), bytes.begin(), bytes.end()); }

    void expect(const EdgeMap& edges, std::size_t gaps) {
        for (const Decoder which : {Decoder::ours, Decoder::libipt}) {
            SCOPED_TRACE(which == Decoder::ours ? "ours" : "libipt");
            const Decoded decoded = decode({modules_, layout_, trace_, {kSkylake}}, which);
            EXPECT_EQ(differences(edges, decoded.edges), "");
            EXPECT_EQ(decoded.gaps.size(), gaps);
            EXPECT_EQ(decoded.handed_over, 0U);
        }
    }

private:
    ModuleSet modules_;
    CodeLayout layout_;
    Bytes trace_;
};

TEST_F(HandMade, NoEdgeIsMadeAcrossAnOverflow) {
    bits(3, 0b110);
    ip(ppt_tip, 0x1000);
    bits(1, 0b0);
    put({.type = ppt_pad});
    ip(ppt_fup, 0x1002);
    put({.type = ppt_tip_pgd});
    ip(ppt_tip_pge, 0x1002);
    put({.type = ppt_ovf});
    ip(ppt_fup, 0x1004);
    bits(1, 0b0);
    ip(ppt_tip_pgd, 0x5000);
    expect({{"code+0x0 code+0x4", 1},
            {"code+0x4 code+0x0", 1},
            {"code+0x0 code+0x2", 2},
            {"code+0x2 code+0x0", 1},
            {"code+0x4 code+0x6", 1}},
           1);
}

TEST_F(HandMade, BitsWaitForADeferredTip) {
    put({.type = ppt_mtc, .payload = {.mtc = {1}}});
    put({.type = ppt_cbr, .payload = {.cbr = {20}}});
    bits(8, 0b0111'1110, ppt_tnt_64);
    ip(ppt_tip, 0x1000);
    ip(ppt_tip_pgd, 0x5000);
    expect({{"code+0x0 code+0x2", 2},
            {"code+0x2 code+0x0", 1},
            {"code+0x0 code+0x4", 3},
            {"code+0x4 code+0x0", 3},
            {"code+0x2 outside", 1}},
           0);
}

TEST_F(HandMade, DecodingGoesOnAfterCodeThatIsNotMapped) {
    bits(1, 0b0);
    ip(ppt_tip, 0x9000);
    bits(5, 0b10110);
    ip(ppt_tip, 0x1004);
    bits(1, 0b0);
    ip(ppt_tip_pgd, 0x5000);
    expect({{"code+0x0 code+0x2", 1}, {"code+0x2 outside", 1}, {"code+0x4 code+0x6", 1}}, 1);
}

TEST_F(HandMade, AnAbortedTransactionMakesNoEdge) {
    put({.type = ppt_mode, .payload = {.mode = {pt_mol_tsx, {.tsx = {1, 0}}}}});
    ip(ppt_fup, 0x1000);
    bits(1, 0b0);
    put({.type = ppt_mode, .payload = {.mode = {pt_mol_tsx, {.tsx = {0, 1}}}}});
    ip(ppt_fup, 0x1002);
    ip(ppt_tip, 0x1004);
    bits(1, 0b0);
    ip(ppt_tip_pgd, 0x5000);
    expect({{"code+0x0 code+0x2", 1}, {"code+0x4 code+0x6", 1}}, 0);
}

TEST_F(HandMade, AByteIsAPebsItemInsideABlockAndBitsAfterIt) {
    raw({0x02, 0x63, 0x81, 0x04, 1, 2, 3, 4});  // BBP of short items, BIP
    put({.type = ppt_mtc, .payload = {.mtc = {1}}});
    raw({0x0c, 1, 2, 3, 4});                                // BIP
    raw({0x02, 0x63, 0x04, 0x04, 1, 2, 3, 4, 5, 6, 7, 8});  // BBP of long items, BIP
    raw({0x02, 0x33, 0x04});                                // BEP, one bit
    ip(ppt_tip_pgd, 0x5000);
    expect({{"code+0x0 code+0x2", 1}, {"code+0x2 outside", 1}}, 0);
}

TEST_F(HandMade, AnOverflowEndsAPebsBlock) {
    raw({0x02, 0x63, 0x01});
    put({.type = ppt_ovf});
    ip(ppt_fup, 0x1000);
    bits(1, 0b0);
    ip(ppt_tip_pgd, 0x5000);
    expect({{"code+0x0 code+0x2", 1}, {"code+0x2 outside", 1}}, 1);
}

TEST_F(HandMade, AnAddressIsCompressedAgainstThatOfANote) {
    bits(1, 0b0);
    ip(ppt_tip_pgd, 0x7777'0000'5000);
    raw({0xd9, 0xc0, 1, 0, 0});  // TRIG with a FUP
    ip(ppt_fup, 0x2000);
    put({.type = ppt_tip_pge, .payload = {.ip = {pt_ipc_update_16, 0x1004}}});
    bits(1, 0b0);
    ip(ppt_tip_pgd, 0x5000);
    expect({{"code+0x0 code+0x2", 1}, {"code+0x2 outside", 1}, {"code+0x4 code+0x6", 1}}, 0);
}

TEST_F(HandMade, TheInterruptFlagMayChangeAnyNumberOfTimes) {
    const auto toggle = [&] {
        for (int i = 0; i < 20; ++i) {
            raw({0x99, static_cast<std::uint8_t>(i % 2 == 0 ? 5 : 1)});
            ip(ppt_fup, 0x1000);
        }
    };
    for (int turn = 0; turn < 2; ++turn) {
        toggle();
        bits(1, 0b0);
        ip(ppt_tip_pgd, 0x5000);
        toggle();
        ip(ppt_tip_pge, 0x1000);
    }
    expect({{"code+0x0 code+0x2", 2}, {"code+0x2 outside", 2}}, 0);
}

/// The bytes 40 74 01 c3 c3 are `inc; je; ret; ret` in 32-bit mode. In 64-bit mode 40 is a prefix.
TEST(Decoders, ReadCodeInTheModeThatTheTraceGives) {
    ModuleSet modules;
    CodeLayout layout;
    const ModuleId module = modules.add({"code", CodeImage::of_code({0x40, 0x74, 1, 0xc3, 0xc3})});
    layout.add(RuntimeAddress{0x1000}, 5, {module, 0});
    constexpr std::uint8_t kOneTakenBit = 0b110;
    for (const auto& [mode, edge] : {std::pair{CpuMode::bits32, "code+0x1 code+0x4"},
                                     {CpuMode::bits64, "code+0x0 code+0x4"}}) {
        Bytes trace;
        append_empty_psb(trace);
        append_enable(trace, 0x1000, mode);
        trace.insert(trace.end(), {kOneTakenBit, 1 << 5 | kTipDisableOpcode, 0, 0x50});
        for (const Decoder which : {Decoder::ours, Decoder::libipt})
            EXPECT_EQ(decode({modules, layout, trace}, which).edges, (EdgeMap{{edge, 1}}));
    }
}

TEST(PacketWriter, PacksAsHardwareDoes) {
    std::array<std::uint8_t, 256> buffer{};
    std::uint8_t* out = buffer.data();
    encode::PacketWriter writer;
    writer.enable(out, 0x7f00'0001'1000);
    writer.conditionals(out, 7, true);
    writer.transfer(out, 0x7f00'0001'2345);
    writer.disable(out, 0x7f00'0002'0000);
    const Bytes after_psb(buffer.data() + kPsbSize, out);
    EXPECT_EQ(after_psb, (Bytes{0x02, 0x23,                                // PSBEND
                                0x99, 0x01,                                // MODE.Exec
                                0x71, 0x00, 0x10, 0x01, 0x00, 0x00, 0x7f,  // TIP.PGE, 48 bits
                                0x80, 0x0a,                       // a full TNT, and the rest
                                0x2d, 0x45, 0x23,                 // TIP, 16 bits
                                0x41, 0x00, 0x00, 0x02, 0x00}));  // TIP.PGD, 32 bits
}

TEST(PacketWriter, RepeatsThePsb) {
    Bytes buffer(8192);
    std::uint8_t* out = buffer.data();
    encode::PacketWriter writer;
    writer.enable(out, 0x1000);
    while (out < &buffer[5000]) {
        writer.conditionals(out, 6, false);
        writer.synchronise_if_due(out, 0x1000);
    }
    EXPECT_EQ(find_last_psb(buffer), 2 * encode::PacketWriter::kPsbPeriod);
}

}  // namespace
}  // namespace branchfuzz::testing
