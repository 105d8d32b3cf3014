#include <gmock/gmock.h>
#include <intel-pt.h>

#include "tests/packets/random_walk.h"
#include "tests/support/property.h"
#include "tests/support/tracing.h"
#include "tracer/decode/pt_counter.h"
#include "tracer/decode/pt_history.h"
#include "tracer/encode/packet_writer.h"

namespace branchfuzz::testing {
namespace {

struct Decoded {
    EdgeMap edges;
    std::vector<Branch> branches;
    std::size_t gaps = 0;
};

/// Through libipt if `ordered`, else through our own decoder; `chunk` bytes at a time.
Decoded decode(const ModuleSet& modules, const CodeLayout& layout, ByteView trace, bool ordered,
               std::size_t chunk = SIZE_MAX) {
    Recorder recorder(modules, ordered);
    PtCounter counter(modules);
    PtHistory history(modules, recorder, chunk);
    PtDecoder& decoder = ordered ? static_cast<PtDecoder&>(history) : counter;
    decoder.set_layout(layout);
    for (; !trace.empty(); trace = trace.subspan(std::min(chunk, trace.size()))) {
        decoder.feed(trace.first(std::min(chunk, trace.size())));
    }
    const std::size_t gaps = decoder.finish();
    recorder.on_run_end(0, {}, counter.counts());
    return {recorder.edges, recorder.branches, gaps};
}

EdgeMap true_edges(const RandomWalk& walk) {
    Recorder recorder(walk.modules, true);
    recorder.on_branches(walk.branches);
    recorder.on_run_end(0, {}, {});
    return recorder.edges;
}

bool is_part_of(const EdgeMap& part, const EdgeMap& whole) {
    return std::ranges::all_of(part, [&](const auto& edge) {
        return whole.contains(edge.first) && edge.second <= whole.at(edge.first);
    });
}

RC_GTEST_PROP(Decoders, GiveWhatHappenedHoweverTheStreamIsCut, (std::uint64_t seed)) {
    const RandomWalk walk(seed, 600);
    const auto chunk = any_between<std::size_t>(1, 300);
    const Decoded counted = decode(walk.modules, walk.layout, walk.trace, false, chunk);
    const Decoded ordered = decode(walk.modules, walk.layout, walk.trace, true, chunk);
    RC_ASSERT(differences(true_edges(walk), counted.edges).empty());
    RC_ASSERT(ordered.branches == walk.branches);
    RC_ASSERT(counted.gaps + ordered.gaps == 0U);
}

RC_GTEST_PROP(Decoders, SurviveDamage, (std::uint64_t seed, bool ordered)) {
    const RandomWalk walk(seed, 300);
    const Decoded decoded = decode(walk.modules, walk.layout, damaged(walk.trace), ordered, 64);
    for (const auto& edge : decoded.edges) RC_ASSERT(edge.first.starts_with("walk+"));
}

TEST(Decoders, MakeNoFalseEdgeFromAStreamThatEndsAnywhere) {
    const RandomWalk walk(7, 200);
    const EdgeMap truth = true_edges(walk);
    for (std::size_t size = 0; size < walk.trace.size(); ++size) {
        for (const bool ordered : {false, true}) {
            const ByteView start = ByteView(walk.trace).first(size);
            EXPECT_TRUE(is_part_of(decode(walk.modules, walk.layout, start, ordered).edges, truth))
                << size;
        }
    }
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
            modules_.add({"code", ElfImage::of_code({0x74, 2, 0xff, 0xe0, 0x75, 0xfa, 0xc3})});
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

    void expect(const EdgeMap& edges, std::size_t gaps) {
        for (const bool ordered : {false, true}) {
            const Decoded decoded = decode(modules_, layout_, trace_, ordered);
            EXPECT_EQ(differences(edges, decoded.edges), "") << (ordered ? "libipt" : "ours");
            EXPECT_EQ(decoded.gaps, gaps) << (ordered ? "libipt" : "ours");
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
