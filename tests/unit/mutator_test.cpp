#include <gmock/gmock.h>

#include <set>

#include "engine/fuzz/mutator_shares.h"
#include "engine/fuzz/solved_inputs.h"
#include "engine/fuzz/trimming.h"
#include "engine/mutate/byte_mutator.h"
#include "engine/mutate/record_mutator.h"
#include "engine/mutate/sum_finder.h"
#include "engine/mutate/table_searches.h"
#include "engine/mutate/text_mutator.h"
#include "engine/mutate/unicode_mutator.h"
#include "tests/support/paths.h"
#include "tests/support/property.h"

namespace branchfuzz::testing {
namespace {

const Layout kNoLayout;
constexpr std::uint64_t kSampleTarget = 0x0123456789abcdef;

Bytes bytes_of(std::string_view text) {
    return {text.begin(), text.end()};
}

std::set<std::string> mutants_of(Mutator& mutator, std::string_view parent,
                                 std::string_view donor) {
    std::vector<Mutant> mutants(4000);
    const Parent other{as_bytes(donor), kNoLayout, 1};
    mutator.mutate({as_bytes(parent), kNoLayout}, {&other, 1}, mutants);
    std::set<std::string> texts;
    for (const Mutant& mutant : mutants) texts.emplace(as_text(mutant.data));
    return texts;
}

/// A length, a payload and its CRC-32.
Mutant summed_record() {
    Mutant record{
        bytes_of("\x09"
                 "123456789"
                 "....")};
    record.layout.fields = {{0, {1, false}, {1, 10}},
                            {10, {4, true}, {1, 10}, 1, sum_kinds().data()}};
    record.mend_sums();
    return record;
}

/// How many such records the input is; 0 if it is anything else.
std::size_t count_summed_records(ByteView input) {
    std::size_t count = 0;
    for (; !input.empty(); input = input.subspan(input[0] + 5), ++count) {
        if (input.size() < input[0] + 5U || Encoding{4, true}.load(&input[input[0] + 1]) !=
                                                sum_kinds()[0].of(input.subspan(1, input[0])))
            return 0;
    }
    return count;
}

TEST(Sums, GiveTheirPublishedCheckValues) {
    std::vector<std::uint32_t> values;
    for (const SumKind& kind : sum_kinds()) values.push_back(kind.of(as_bytes("123456789")));
    EXPECT_THAT(values,
                ::testing::ElementsAre(0xcbf43926, 0xe3069283, 0xfc891918, 0x0376e6e7, 0x091e01de,
                                       477, 0xbb3d, 0x4b37, 0x31c3, 0x29b1, 477));
}

TEST(Sums, AreFoundWhereTheyAreComparedAndNotInFiller) {
    const Losses none = [](std::span<const Mutant> variants) {
        return std::vector<double>(variants.size());
    };
    const auto equal = [](std::uint64_t value) {
        return Compares{{{0, 0, 4, false, value, value}}, {}};
    };
    Mutant record{summed_record().data};
    find_sums(record, equal(0xcbf43926), none);
    EXPECT_TRUE(record.layout.fields == std::vector{summed_record().layout.fields[1]});
    Mutant filler{{4, 3, 2, 1, 0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0, 'a'}};
    find_sums(filler, equal(0xffffffff), none);
    EXPECT_TRUE(filler.layout.fields.empty());
}

RC_GTEST_PROP(Mutant, KeepsItsLengthAndSumInStep, ()) {
    Mutant record = summed_record();
    for (int left = any_between(1, 8); left > 0; --left) {
        const std::size_t at = any_between<std::size_t>(2, record.data[0] + 1);
        record.replace(at, any_between<std::size_t>(0, record.data[0] + 1 - at),
                       Bytes(any_between(0, 20), 'x'));
    }
    record.mend_sums();
    RC_ASSERT(count_summed_records(record.data) == 1U);
}

RC_GTEST_PROP(Mutators, KeepEveryFieldInsideAnInputOfAllowedSize, (std::uint64_t seed)) {
    Random random(seed);
    Mutant input{Bytes(8 + random.below(60))};
    for (std::uint8_t& byte : input.data) byte = random.pick(std::string_view("a1 \n\"<>/(),;="));
    for (std::size_t left = random.below(6); left > 0; --left) {
        const std::size_t start = random.below(input.data.size());
        input.layout.fields.push_back({random.below(input.data.size() - 3),
                                       {std::size_t{1} << random.below(3), random.one_in(2)},
                                       {start, start + random.below(input.data.size() - start + 1)},
                                       1 + random.below(3),
                                       random.one_in(3) ? sum_kinds().data() : nullptr});
    }
    Tokens tokens({bytes_of("token")});
    ByteMutator bytes(tokens, 80, seed, ByteMutator::Depth::deep);
    RecordMutator records(80, seed);
    TextMutator text(tokens, 80, seed);
    UnicodeMutator unicode(80, seed);
    const Parent parent{input.data, input.layout};
    for (Mutator* mutator : std::initializer_list<Mutator*>{&bytes, &records, &text, &unicode}) {
        std::vector<Mutant> mutants(8);
        if (!mutator->suits(parent)) continue;
        mutator->mutate(parent, {&parent, 1}, mutants);
        for (const Mutant& mutant : mutants) {
            const Stretch whole{0, mutant.data.size()};
            RC_ASSERT(whole.end - 1 < 80U);
            for (const Field& field : mutant.layout.fields)
                RC_ASSERT(whole.holds(field.place()) && whole.holds(field.described) &&
                          field.described.start <= field.described.end);
        }
    }
}

TEST(ByteMutator, UsesTokensAndDonors) {
    Tokens tokens({bytes_of("TOKEN")});
    ByteMutator mutator(tokens, 24, 1);
    const std::set<std::string> mutants =
        mutants_of(mutator, "the parent input", "..........DONOR");
    EXPECT_GT(mutants.size(), 3000);
    for (const char* piece : {"TOKEN", "DONOR"})
        EXPECT_THAT(mutants, ::testing::Contains(::testing::HasSubstr(piece)));
}

TEST(RecordMutator, MakesOtherNumbersOfValidRecords) {
    Mutant two = summed_record();
    const Mutant one = two;
    two.insert_before({0, one.data.size()}, one.data, one.layout, {0, one.data.size()});
    std::vector<Mutant> mutants(500);
    RecordMutator(1000, 1).mutate({two.data, two.layout}, {}, mutants);
    std::multiset<std::size_t> counts;
    for (const Mutant& mutant : mutants) counts.insert(count_summed_records(mutant.data));
    EXPECT_LT(counts.count(0), 150);
    for (const std::size_t count : {1, 2, 3}) EXPECT_GT(counts.count(count), 10) << count;
}

TEST(TextMutator, ExchangesAndNestsWholePieces) {
    Tokens tokens;
    TextMutator mutator(tokens, 1000, 1);
    EXPECT_THAT(mutants_of(mutator, "f(a, [1]);", "g({b}, 'c');"),
                ::testing::IsSupersetOf(
                    {"f(a, [1]);g({b}, 'c');", "f(a, {b});", "f(a, 'c');", "f(a, (a, [1]));"}));
    EXPECT_THAT(mutants_of(mutator, "<a><b/></a>", R"(<c d="e">f</c>)"),
                ::testing::IsSupersetOf({R"(<a><c d="e">f</c></a>)", "<a><a><b/></a></a>"}));
}

TEST(UnicodeMutator, WritesEachEncodingAndChangesWholeCharacters) {
    using namespace std::string_literals;
    const std::string little = "\xff\xfe<\0a\0b\0c\0/\0>\0"s;
    const std::string big = "\xfe\xff\0<\0a\0b\0c\0/\0>"s;
    UnicodeMutator mutator(1000, 1);
    const std::set<std::string> of_narrow = mutants_of(mutator, "<abc/>", "x");
    EXPECT_THAT(of_narrow, ::testing::IsSupersetOf({little, big}));
    for (const std::string& character : {"\u00e9"s, "\u4e2d"s, "\U0001f600"s, "\x3d\xd8\0\xde"s})
        EXPECT_THAT(of_narrow, ::testing::Contains(::testing::HasSubstr(character)));
    EXPECT_THAT(mutants_of(mutator, little, "x"),
                ::testing::IsSupersetOf({big, "\ufeff<abc/>"s, "\xff\xfe<\0b\0c\0/\0>\0"s}));
    EXPECT_FALSE(mutator.suits({as_bytes("\x89\x01\x02\x03\x04\x05\x06\x07"), kNoLayout}));
}

RC_GTEST_PROP(Trimming, KeepsWhatMattersAndLittleElse, ()) {
    Mutant input{Bytes(any_between<std::size_t>(16, 5000))};
    input.data[any_between<std::size_t>(0, input.data.size() - 1)] = 1;
    Reducer reducer(input, Reducer::one_by_one([](ByteView shorter) {
                        return std::ranges::count(shorter, 1) == 1;
                    }),
                    any_between(1, 20));
    trim_by_blocks(reducer, 3);
    RC_ASSERT(std::ranges::count(input.data, 1) == 1 && input.data.size() < 16U);
}

TEST(MutatorShares, FollowTheFindsAndStarveNone) {
    MutatorShares shares;
    shares.set_names({"good", "idle"});
    Random random(1);
    for (std::size_t batch = 0; batch < 3000; ++batch) {
        const std::size_t chosen = shares.choose(std::array<std::size_t, 2>{0, 1}, random);
        shares.credit(chosen, {64, 64 * kRunEffort, chosen == 0 && batch % 10 == 0 ? 1U : 0U});
    }
    EXPECT_THAT(shares.report().at(1).share, ::testing::AllOf(::testing::Ge(2), ::testing::Le(20)));
}

/// Searches a table for a tag of two bytes, and checks the type that follows it. The first entry is
/// too wide for a tag.
Observed search_for_tag(Bytes input) {
    constexpr std::array<std::pair<std::uint64_t, std::string_view>, 4> kTypes{
        {{0x12345678, "wide"}, {0x6261, "text"}, {0x6463, "list"}, {0x7a79, "date"}}};
    constexpr Encoding kTag{2, false};
    constexpr Encoding kType{4, false};
    const std::uint64_t tag = kTag.load(input.data());
    Compares compares;
    for (std::uint32_t turn = 0; const auto& [entry, type] : kTypes) {
        compares.numbers.push_back({1, turn++, 4, false, tag, entry});
        if (tag != entry) continue;
        compares.numbers.push_back(
            {2, 0, 4, false, kType.load(&input[2]), kType.load(as_bytes(type).data())});
        break;
    }
    return {std::move(input), std::move(compares)};
}

TEST(TableSearches, GiveEachEntryThatFitsTheTypeThatItNeeds) {
    EXPECT_THAT(TableSearches().solve(search_for_tag(bytes_of("yzdate")), 10, search_for_tag),
                ::testing::UnorderedElementsAre(bytes_of("abdate"), bytes_of("abtext"),
                                                bytes_of("cddate"), bytes_of("cdlist")));
}

TEST(TableSearches, MakeNoRunForAKeyThatIsNotInTheInput) {
    const Observed computed{bytes_of("..date"), search_for_tag(bytes_of("yzdate")).compares};
    EXPECT_THAT(TableSearches().solve(computed, 10, search_for_tag), ::testing::IsEmpty());
}

TEST(SolvedInputs, OpenFormat1ForTheSameBuildAlone) {
    const Mutant record = summed_record();
    const std::string sample = read_text(source_path("tests/formats/solved-1"));
    SolvedInputs same;
    same.load(kSampleTarget, "");
    same.add(record.data, record.layout);
    EXPECT_EQ(same.save_if_changed(), sample);
    SolvedInputs resumed;
    SolvedInputs rebuilt;
    resumed.load(kSampleTarget, sample);
    rebuilt.load(1, sample);
    EXPECT_TRUE(resumed.find(record.data) == record.layout);
    EXPECT_FALSE(rebuilt.find(record.data));
}

RC_GTEST_PROP(SolvedInputs, GiveNoFieldOutsideItsInput, ()) {
    const Mutant record = summed_record();
    SolvedInputs solved;
    std::string text = read_text(source_path("tests/formats/solved-1"));
    text[any_between<std::size_t>(0, text.size() - 1)] =
        *rc::gen::elementOf(std::string("0189,- x"));
    solved.load(kSampleTarget, text);
    const Layout layout = solved.find(record.data).value_or(Layout{});
    const Stretch whole{0, record.data.size()};
    for (const Field& field : layout.fields)
        RC_ASSERT(whole.holds(field.place()) && whole.holds(field.described) && field.unit != 0U);
}

}  // namespace
}  // namespace branchfuzz::testing
