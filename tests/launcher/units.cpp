// The launcher's parsers, its placement on machines larger than the one at hand, and the order of its events.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>

#include "base/error.hpp"
#include "launcher/common/words.hpp"
#include "launcher/options/host_list.hpp"
#include "launcher/placement/binding.hpp"
#include "launcher/processes/child.hpp"
#include "os/control_groups.hpp"
#include "os/event_loop.hpp"

namespace chorus::launcher {
namespace {

std::string refusal_of(std::string_view content) {
    try {
        parse_host_file(content, "hosts");
    } catch (const Error& error) {
        return error.what();
    }
    return "accepted";
}

TEST(HostFile, ReadsBothSyntaxesAsPeopleSaveThem) {
    const HostList expected{{"a", 2}, {"b", 4, 8}, {"me@c", 3}, {"a"}, {"::1"}, {"fe80::2", 5}, {"d", 6, 6}};
    EXPECT_EQ(
        parse_host_file("\xEF\xBB\xBF# nodes\r\nA:2\r\n\r\n\tb\tSlots = 4 max-slots=8 # big\r\nc:3 user=me ifhn=x\r"
                        "a  \n::1\n[fe80::2]:5\nd max_slots=6",
                        "hosts"),
        expected);
}

TEST(HostFile, RefusesWhatIsAmbiguousWithItsLine) {
    for (const std::string line :
         {"a 4", "a b", "a,b", "a:2 slots=3", "a:x", "a:-1", "a:", "a slots=", "a slot=2", "a:2:3",
          "a slots=4 max_slots=2", "-oProxyCommand", "a;b", "$(a)", "a slots=99999999999", "[a"}) {
        const std::string refusal = refusal_of("good\n\n" + line + "\n");
        EXPECT_TRUE(refusal.starts_with("hosts, line 3: ") && refusal.ends_with(line)) << refusal;
    }
    EXPECT_EQ(refusal_of("# nothing\n"), "hosts names no host");
    EXPECT_EQ(refusal_of(std::string("\xFF\xFE"
                                     "a\0",
                                     4)),
              "hosts is not plain text; save it as UTF-8");
}

TEST(HostFile, SurvivesFuzzing) {
    const std::vector<std::string> pieces{"node",        "a",
                                          "7",           "0",
                                          "-",           ":",
                                          "::",          "[",
                                          "]",           "@",
                                          " ",           "\t",
                                          "=",           "#",
                                          "\n",          "\r",
                                          "\r\n",        "\nb",
                                          "\nc:2",       "\\",
                                          "'",           ",",
                                          " slots=",     " max_slots=",
                                          " user=",      "99999999999999999999",
                                          "\xEF\xBB\xBF"};
    std::mt19937 random(1);
    int accepted = 0;
    constexpr int rounds = 20000;
    for (int round = 0; round < rounds; ++round) {
        std::string content;
        for (auto left = random() % 9; left > 0; --left) {
            content +=
                random() % 16 == 0 ? std::string(1, static_cast<char>(random())) : pieces[random() % pieces.size()];
        }
        if (const std::string refusal = refusal_of(content); refusal != "accepted") {
            ASSERT_TRUE(refusal.starts_with("hosts")) << refusal;
            continue;
        }
        ++accepted;
        for (const HostEntry& host : parse_host_file(content, "hosts")) {
            ASSERT_EQ(
                host.name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-:%@ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
                std::string::npos)
                << content;
            ASSERT_NE(host.name.at(0), '-') << content;
            ASSERT_GE(host.slots.value_or(0), 0) << content;
        }
    }
    EXPECT_GT(accepted, rounds / 20);
    EXPECT_LT(accepted, rounds);
}

TEST(Slurm, ExpandsAnAllocation) {
    const HostList expected{{"n08", 4}, {"n09", 4}, {"n10", 4}, {"n7", 2}, {"r1x0", 1}, {"r2x0", 1}, {"Big", 3}};
    EXPECT_EQ(parse_slurm_allocation("n[08-10,7],r[1-2]x[0],Big", "4(x3),2,1(x2),3"), expected);
    for (const char* nodes : {"n[1-", "n[a]", "", "n]", "n[]", "a[0-999999]b[0-999999]c[2-1]"})
        EXPECT_THROW(parse_slurm_allocation(nodes, "1"), Error) << nodes;
}

TEST(Words, SurviveQuoting) {
    for (const std::string word : {"", "a b", "it's", "'", "$(x) \"y\" \\ #z"}) {
        EXPECT_EQ(split_words(quoted_for_shell(word) + " # comment"), Words{word});
    }
}

class Machine : public testing::Test {
protected:
    /// Two packages of four cores, numbered as many servers do: packages alternate, and second threads come last.
    void SetUp() override {
        ASSERT_NE(mkdtemp(root.data()), nullptr);
        for (int cpu = 0; cpu < 16; ++cpu) {
            write(text("cpu/cpu{}/topology/thread_siblings_list", cpu), text("{},{}", cpu % 8, cpu % 8 + 8));
            write(text("cpu/cpu{}/topology/core_siblings_list", cpu),
                  cpu % 2 == 0 ? "0,2,4,6,8,10,12,14" : "1,3,5,7,9,11,13,15");
        }
    }
    void TearDown() override { std::filesystem::remove_all(root); }

    void write(const std::string& name, const std::string& line) {
        const std::filesystem::path path = root + "/" + name;
        std::filesystem::create_directories(path.parent_path());
        std::ofstream(path) << line << '\n';
    }

    std::string shares(int ranks, const Binding& binding = {}, int threads = 1,
                       const std::vector<int>& allowed = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}) {
        std::string all;
        for (int place = 0; place < ranks; ++place) {
            for (const Cpu& cpu : cpus_for_rank(arrange(allowed, root), binding, place, ranks, threads))
                all += text("{:x}", cpu.number());
            all += place + 1 < ranks ? " " : "";
        }
        return all;
    }

    std::string root = testing::TempDir() + "machineXXXXXX";
};

TEST_F(Machine, IsSharedEvenlyInTopologicalOrder) {
    EXPECT_EQ(shares(2), "082a4c6e 193b5d7f");
    EXPECT_EQ(shares(3), "082a 4c6e19 3b5d7f");
    EXPECT_EQ(shares(16), "0 8 2 a 4 c 6 e 1 9 3 b 5 d 7 f");
    EXPECT_EQ(shares(6, {}, 1, {0, 1, 2}), "0 0 2 2 1 1");
}

TEST_F(Machine, LeavesRoomForThreadsUnlessToldToBind) {
    EXPECT_EQ(shares(2, {}, 2, {0, 1, 2, 3}), "02 13");
    EXPECT_EQ(shares(2, {}, 3, {0, 1, 2, 3}), "0213 0213");
    EXPECT_EQ(shares(2, {.bind_to = Level::core}, 3, {0, 1, 2, 3}), "0 2");
}

TEST_F(Machine, MapsAndBindsAsAsked) {
    EXPECT_EQ(shares(3, {.bind_to = Level::core}), "08 2a 4c");
    EXPECT_EQ(shares(3, {.bind_to = Level::hwthread}), "0 8 2");
    EXPECT_EQ(shares(3, {.map_by = Level::package}), "082a4c6e 193b5d7f 082a4c6e");
    EXPECT_EQ(shares(3, {.map_by = Level::package, .bind_to = Level::core}), "08 19 2a");
    EXPECT_EQ(shares(3, {.map_by = Level::package, .cores_per_rank = 2}), "082a 193b 4c6e");
    EXPECT_EQ(shares(2, {.map_by = Level::core, .bind_to = Level::package}), "082a4c6e 082a4c6e");
    EXPECT_EQ(shares(2, {.bind_to = Level::machine}, 1, {0, 1}), "01 01");
    write("node/online", "0-1");
    write("node/node0/cpulist", "0,2");
    write("node/node1/cpulist", "4-6");
    EXPECT_EQ(shares(2, {.bind_to = Level::numa}, 1, {0, 2, 4, 6}), "02 46");
}

class FourDomains : public Machine {
protected:
    void SetUp() override {
        Machine::SetUp();
        write("node/online", "0-3");
        for (int node = 0; const char* cpus : {"0,2,8,10", "4,6,12,14", "1,3,9,11", "5,7,13,15"})
            write(text("node/node{}/cpulist", node++), cpus);
    }
};

TEST_F(FourDomains, AllGetRanksWhenSocketsAreDealt) {
    const Binding binding{.map_by = Level::package, .bind_to = Level::numa};
    EXPECT_EQ(shares(6, binding), "082a 193b 4c6e 5d7f 082a 193b");
}

TEST_F(FourDomains, AreJoinedForARankThatWantsMoreCores) {
    EXPECT_EQ(shares(2, {.map_by = Level::numa, .cores_per_rank = 3}), "082a4c 193b5d");
    EXPECT_EQ(shares(1, {.map_by = Level::numa, .cores_per_rank = 5}), "082a4c6e19");
    const Cpus cpus = arrange({0, 2, 8, 10}, root);
    EXPECT_EQ(shortage_in(cpus, {.cores_per_rank = 3}), "PE asks for 3 cores a rank, but the job may use only 2");
    EXPECT_EQ(shortage_in(cpus, {.bind_to = Level::hwthread, .cores_per_rank = 4}), std::nullopt);
}

TEST_F(FourDomains, ThatAreFullArePassedOver) {
    const std::vector<int> allowed{0, 1, 3, 5, 7};
    EXPECT_EQ(shares(7, {.map_by = Level::package, .bind_to = Level::core}, 1, allowed), "0 1 3 5 7 0 1");
    EXPECT_EQ(shares(5, {.bind_to = Level::numa}, 1, allowed), "0 13 57 13 57");
}

TEST_F(Machine, HasTheLimitsOfAControlGroupWithColonsInItsName) {
    write("proc/self/cgroup", "0::/pods.slice:cri:7/task");
    EXPECT_EQ(memory_limit(root), std::nullopt);
    write("sys/fs/cgroup/pods.slice:cri:7/cpu.max", "200000 100000");
    write("sys/fs/cgroup/pods.slice:cri:7/memory.max", "4096");
    write("sys/fs/cgroup/pods.slice:cri:7/task/memory.max", "max");
    write("sys/fs/cgroup/pods.slice:cri:7/task/memory.events", "oom 7\noom_kill 3\noom_group_kill 0");
    EXPECT_EQ(usable_cpus(16, root), 2);
    EXPECT_EQ(memory_limit(root), 4096);
    EXPECT_EQ(oom_kills(root), 3);
}

TEST_F(Machine, HasTheMemoryLimitOfAControlGroupOfVersion1) {
    write("proc/self/cgroup", "4:memory:/job\n0::/");
    write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712");
    EXPECT_EQ(memory_limit(root), std::nullopt);
    write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "8192");
    write("sys/fs/cgroup/memory/job/memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 2");
    EXPECT_EQ(memory_limit(root), 8192);
    EXPECT_EQ(oom_kills(root), 2);
}

TEST_F(Machine, HasTheTightestQuotaOfItsControlGroups) {
    write("proc/self/cgroup", "3:cpu,cpuacct:/old\n2:cpuset:/other\n0::/outer/inner");
    write("sys/fs/cgroup/outer/inner/cpu.max", "max 100000");
    write("sys/fs/cgroup/cpu/old/cpu.cfs_quota_us", "-1");
    EXPECT_EQ(usable_cpus(16, root), 16);
    write("sys/fs/cgroup/outer/cpu.max", "450000 100000");
    EXPECT_EQ(usable_cpus(16, root), 5);
    EXPECT_EQ(usable_cpus(4, root), 4);
    write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000");
    write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000");
    EXPECT_EQ(usable_cpus(16, root), 2);
}

Watch::Handler noting(std::string& calls, char name) {
    return [&calls, name](std::uint32_t /*events*/) {
        calls += name;
        return true;
    };
}

TEST(Turns, HandleWatchesByAgeAndThenAlarms) {
    EventLoop loop;
    std::string calls;
    Pipe newer = Pipe::from_child();
    Pipe older = Pipe::from_child();
    Alarm alarm;
    loop.set(alarm, now(), [&] { calls += '!'; });
    const Watch first(loop, std::move(older.ours), EPOLLIN, noting(calls, 'a'));
    const Watch last(loop, std::move(newer.ours), EPOLLIN, noting(calls, 'b'));
    ASSERT_TRUE(write_all(*newer.theirs, "x") && write_all(*older.theirs, "x"));
    loop.run_once(true);
    EXPECT_EQ(calls, "ab!");
}

TEST(Turns, PassOverAPausedWatchEvenAfterAHangUp) {
    EventLoop loop;
    std::string calls;
    Watch watch(loop, Pipe::from_child().ours, EPOLLIN, noting(calls, 'a'));
    watch.pause();
    loop.run_once(false);
    EXPECT_EQ(calls, "");
    watch.resume();
    loop.run_once(true);
    EXPECT_EQ(calls, "a");
}

TEST(Turns, FindWhatEpollRefusesAlwaysReady) {
    EventLoop loop;
    std::string calls;
    const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
    {
        Watch watch(loop, *nothing, EPOLLIN, noting(calls, 'a'));
        watch.resume();
        loop.run_once(true);
        loop.run_once(true);
    }
    loop.run_once(false);
    EXPECT_EQ(calls, "aa");
    EXPECT_GE(fcntl(*nothing, F_GETFD), 0) << "a borrowed descriptor stays open";
}

}  // namespace
}  // namespace chorus::launcher
