/// The target reaches nothing of the user's, whichever parts the kernel has.
#include <fcntl.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "tests/defaults/fixture.h"

namespace branchfuzz::testing {
namespace {

using Contained = OnEachKernel;
INSTANTIATE_TEST_SUITE_P(Lacking, Contained, ::testing::Values("nothing", "landlock", "namespaces"),
                         [](const auto& each) { return each.param; });

TEST_P(Contained, ReachesOnlyItsOwnUnixSocketsUnlessAllowed) {
    seed("a", "a");
    const std::string path = folder_ / "socket";
    const Descriptor service(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    sockaddr_un address{AF_UNIX, {}};
    path.copy(+address.sun_path, sizeof address.sun_path - 1);
    ASSERT_EQ(bind(service.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);

    EXPECT_FALSE(succeeds({}, {hazards_, "send", path}));
    char byte = 0;
    EXPECT_EQ(recv(service.get(), &byte, 1, MSG_DONTWAIT), -1);
    EXPECT_TRUE(succeeds({}, {hazards_, "talk"}));
    EXPECT_TRUE(succeeds({"--allow-write", path}, {hazards_, "send", path}));
    EXPECT_TRUE(succeeds({"--allow-network"}, {hazards_, "send", path}));
}

TEST_P(Contained, LeavesNoIpcObjectAndTouchesNoneOfTheUsers) {
    seed("a", "a");
    EXPECT_TRUE(succeeds({"--stdout", "id"}, {hazards_, "segment"}));
    EXPECT_GE(std::stoi(text_of("id")), 0);
    shmid_ds status{};
    EXPECT_FALSE(shmctl(std::stoi(text_of("id")), IPC_STAT, &status) == 0 &&
                 status.shm_segsz == 12347);

    const int users = shmget(IPC_PRIVATE, 4096, 0600);
    EXPECT_FALSE(succeeds({}, {hazards_, "remove", std::to_string(users)}));
    EXPECT_EQ(shmctl(users, IPC_RMID, nullptr), 0);
}

TEST_P(Contained, ChangesTheModeOfNoFileButItsOwn) {
    if (!contains_files()) GTEST_SKIP() << "the kernel has neither Landlock nor namespaces left";
    seed("a", "a");
    const std::string victim = folder_.write("victim", "kept");
    const fs::perms before = fs::status(victim).permissions();
    EXPECT_FALSE(succeeds({}, {hazards_, "chmod", victim}));
    EXPECT_EQ(fs::status(victim).permissions(), before);
    EXPECT_TRUE(succeeds({}, {hazards_, "chmod", "@@"}));
}

TEST_P(Contained, WritesToNoTerminalOfTheUsersUnlessAllowed) {
    if (!contains_files()) GTEST_SKIP() << "the kernel has neither Landlock nor namespaces left";
    seed("a", "a");
    const Descriptor master(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
    ASSERT_EQ(unlockpt(master.get()), 0);
    const std::string terminal = ptsname(master.get());
    const Words writer{"sh", "-c", "cat > " + terminal};
    EXPECT_FALSE(succeeds({}, writer));
    EXPECT_TRUE(succeeds({"--allow-write", terminal}, writer));
}

TEST_P(Contained, HasAnEmptyHomeOfItsOwnInEachRun) {
    seed("a", "1");
    seed("b", "2");
    EXPECT_THAT(cover({"-j1"}, {"sh", "-c",
                                R"sh(cat && test -z "$(ls -A "$HOME")" && touch "$HOME/litter")sh"})
                    .out,
                HasSubstr("2  exited with status 0"));
}

TEST_P(Contained, AndSoIsAHarnessWhenItStartsOrMutates) {
    if (!contains_files()) GTEST_SKIP() << "the kernel has neither Landlock nor namespaces left";
    seed("a", "a");
    const std::string victim = folder_.write("victim", "kept");
    const Finished finished = under(
        {}, on_kernel(fuzz_command({"-E", "300", "--stop-on-crash", "--env", "VICTIM=" + victim,
                                    "--harness", test_program("libnosy_harness.so")},
                                   {})));
    EXPECT_EQ(finished.status, 1) << finished.err;
    EXPECT_EQ(read_text(victim), "kept");
}

TEST_P(Contained, LeavesTheFileOfItsFixedPathAsItWasEvenAfterAKill) {
    seed("a", "crash");
    seed("b", "fine");
    const std::string fixed = folder_.write("fixed", "the user's own");
    fs::permissions(fixed, fs::perms::owner_read | fs::perms::owner_write);
    fs::create_hard_link(fixed, folder_ / "twin");
    Process engine(on_kernel(fuzz_command({"-f", fixed, "-j2"}, {puppet_, fixed})), folder_.path());
    ASSERT_TRUE(eventually([&] { return !saved("crashes").empty() && !saved("queue").empty(); }))
        << engine.errors();
    engine.end(SIGKILL);

    std::error_code missing;
    EXPECT_TRUE(eventually([&] { return fs::equivalent(fixed, folder_ / "twin", missing); }));
    EXPECT_EQ(read_text(fixed), "the user's own");
    EXPECT_EQ(fs::status(fixed).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_P(Contained, LeavesNoFileAtAFixedPathThatHadNoneAndKeepsALinkThere) {
    seed("a", "fine");
    const std::string fixed = folder_ / "fixed";
    EXPECT_TRUE(succeeds({"-f", fixed}, {"grep", "fine", fixed}));
    EXPECT_FALSE(fs::exists(fixed));
    fs::create_symlink(folder_.write("behind", "kept"), fixed);
    EXPECT_TRUE(succeeds({"-f", fixed}, {"grep", "fine", fixed}));
    EXPECT_TRUE(fs::is_symlink(fixed));
    EXPECT_EQ(read_text(fixed), "kept");
}

TEST_F(Defaults, AHarnessThatCannotBeLoadedIsRefusedWithTheLoadersReason) {
    seed("a", "a");
    const std::string library = test_program("libunloadable_harness.so");
    expect_refusal(fuzz({"--harness", library}, {}), "missing_function");
    expect_refusal(verb({"doctor", "--harness", library}), "missing_function");
}

}  // namespace
}  // namespace branchfuzz::testing
