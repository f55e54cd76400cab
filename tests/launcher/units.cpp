// The launcher's parsers, its placement on machines larger than the one at hand, and the order of its events.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>

#include "base/error.hpp"
#include "launcher/common/words.hpp"
#include "launcher/options/cpu_lists.hpp"
#include "launcher/options/options.hpp"
#include "launcher/placement/binding.hpp"
#include "launcher/processes/child.hpp"
#include "os/control_groups.hpp"
#include "os/event_loop.hpp"

namespace chorus::launcher {
namespace {

template <auto parse = parse_host_file>
std::string refusal_of(std::string_view content) {
    try {
        parse(content, "hosts");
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

TEST(RankFile, IsReadAsPeopleSaveIt) {
    const RankFile file = parse_rank_file(
        "\xEF\xBB\xBF# ranks\r\nRank 2 = +n1\tSlot = 0:1, 3;4\r\n\r\n rank 0=Node slot=1:* # all\r\nrank 1=b slot=2-3",
        "");
    EXPECT_EQ(file.hosts, (Words{"node", "b", "+n1"}));
    const std::vector<CpuList> expected{
        {{{.package = 1}}, true}, {{{2, 3}}, true}, {{{1, 1, 0}, {3, 3, 0}, {4, 4}}, true}};
    EXPECT_EQ(file.cpus, expected);
}

TEST(RankFile, RefusesWhatIsAmbiguousWithItsLine) {
    for (const std::string line : {"rank 0=b slot=1", "rank 1=a slot=1 2", "rank 1=a slot=", "rank 1=a slot=2-1",
                                   "rank 1=a slot=0:1:1", "rank 1=a,b slot=1", "rank 1=-oProxy slot=1",
                                   "rank 1 a slot=1", "rank x=a slot=1", "rank 1=a cpu=1", "rank", "a:2"}) {
        const std::string refusal = refusal_of<parse_rank_file>("rank 0=a slot=0\n" + line);
        EXPECT_TRUE(refusal.starts_with("hosts, line 2: ") && refusal.ends_with(line)) << refusal;
    }
    EXPECT_EQ(refusal_of<parse_rank_file>("rank 1=a slot=0"), "hosts has no line for rank 0");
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
        std::vector<Rank> numbers(ranks);
        std::iota(numbers.begin(), numbers.end(), 0);
        const HostBinding host(arrange(allowed, root), binding, numbers);
        std::string all;
        for (int place = 0; place < ranks; ++place) {
            for (const Cpu& cpu : host.cpus_for(place, threads)) all += text("{:x}", cpu.number());
            all += place + 1 < ranks ? " " : "";
        }
        return all;
    }

    std::string shares_for(int ranks, const std::string& flags) {
        return shares(ranks, parse_options(split_words(flags + " program")).binding);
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
    EXPECT_EQ(shares(3, {.map_by = Level::package, .units_per_rank = 2}), "082a 193b 4c6e");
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
    EXPECT_EQ(shares(2, {.map_by = Level::numa, .units_per_rank = 3}), "082a4c 193b5d");
    EXPECT_EQ(shares(1, {.map_by = Level::numa, .units_per_rank = 5}), "082a4c6e19");
    const Cpus cpus = arrange({0, 2, 8, 10}, root);
    EXPECT_EQ(HostBinding(cpus, {.units_per_rank = 3}, {}).warnings(),
              Words{"each rank is to have 3 cores, but the job may use only 2"});
    EXPECT_EQ(HostBinding(cpus, {.bind_to = Level::hwthread, .units_per_rank = 4}, {}).warnings(), Words{});
}

TEST_F(FourDomains, ThatAreFullArePassedOver) {
    const std::vector<int> allowed{0, 1, 3, 5, 7};
    EXPECT_EQ(shares(7, {.map_by = Level::package, .bind_to = Level::core}, 1, allowed), "0 1 3 5 7 0 1");
    EXPECT_EQ(shares(5, {.bind_to = Level::numa}, 1, allowed), "0 13 57 13 57");
}

TEST_F(FourDomains, GiveWhatOpenMpisFlagsAskFor) {
    EXPECT_EQ(shares_for(3, "-npersocket 2"), "082a4c6e 082a4c6e 193b5d7f");
    EXPECT_EQ(shares_for(5, "--map-by ppr:2:socket --bind-to core"), "08 2a 19 3b 4c");
    EXPECT_EQ(shares_for(4, "--map-by ppr:2:socket:PE=2"), "082a 4c6e 193b 5d7f");
    EXPECT_EQ(shares_for(4, "--map-by ppr:2:socket --bind-to core --rank-by socket"), "08 19 2a 3b");
    EXPECT_EQ(shares_for(5, "--map-by package --bind-to core --rank-by fill"), "08 2a 4c 19 3b");
    EXPECT_EQ(shares_for(2, "--map-by core"), "08 2a");
    EXPECT_EQ(shares_for(3, "--map-by core --bind-to hwthread"), "0 2 4");
    EXPECT_EQ(shares_for(2, "--map-by slot:PE=3 --use-hwthread-cpus"), "082 a4c");
    EXPECT_EQ(shares_for(3, "--cpu-set 1,2,5 --bind-to core"), "2a 4c 3b");
    EXPECT_EQ(shares_for(2, "--cpu-list 1,5"), "2a3b 2a3b");
    EXPECT_EQ(shares_for(2, "--map-by pe-list=5,1"), "2a3b 2a3b");
    EXPECT_EQ(shares_for(3, "--map-by pe-list=5,1:ordered"), "3b 2a 3b");
    write("ranks", "rank 0=a slot=1:0-1\nrank 1=a slot=0:*\nrank 2=a slot=1,4");
    EXPECT_EQ(shares_for(3, text("-rf {}/ranks", root)), "193b 082a4c6e 2a19");
}

TEST_F(FourDomains, GiveWhatHydrasAndCraysFlagsAskFor) {
    EXPECT_EQ(shares_for(3, "-bind-to core:3"), "082a4c 6e193b 085d7f");
    EXPECT_EQ(shares_for(2, "-bind-to numa:2"), "082a4c6e 193b5d7f");
    EXPECT_EQ(shares_for(5, "-bind-to core -map-by core:2"), "08 4c 19 5d 2a");
    EXPECT_EQ(shares_for(3, "-bind-to rr"), "0 1 2");
    EXPECT_EQ(shares_for(2, "-bind-to user:0+2,3-5"), "02 435");
    EXPECT_EQ(shares_for(2, "--depth=3 --cpu-bind depth"), "021 435");
    EXPECT_EQ(shares_for(3, "--cpu-bind=list:0,8:1-2"), "08 21 08");
    EXPECT_EQ(shares_for(2, "--cpu-bind mask:0x101:8000"), "08 f");
}

TEST_F(FourDomains, GiveWhatIntelsVariablesAskFor) {
    EXPECT_EQ(shares_for(4, "-genv I_MPI_PIN_DOMAIN core"), "08 4c 19 5d");
    EXPECT_EQ(shares_for(3, "-genv I_MPI_PIN_DOMAIN core -genv I_MPI_PIN_ORDER scatter"), "08 19 4c");
    EXPECT_EQ(shares_for(4, "-genv I_MPI_PIN_DOMAIN core -genv I_MPI_PIN_ORDER compact"), "08 2a 4c 6e");
    EXPECT_EQ(shares_for(2, "-genv I_MPI_PIN_DOMAIN omp -genv OMP_NUM_THREADS 4"), "082a 193b");
    EXPECT_EQ(shares_for(2, "-genv I_MPI_PIN_DOMAIN [3,c00]"), "01 ab");
    EXPECT_EQ(shares_for(4, "-env I_MPI_PIN_PROCESSOR_LIST 5,1-2"), "5 1 2 5");
    EXPECT_EQ(shares_for(2, "-genv I_MPI_PIN_DOMAIN socket --bind-to core"), "08 2a");
    EXPECT_EQ(shares_for(2, "-genv I_MPI_PIN_DOMAIN core -genv I_MPI_PIN off"), "082a4c6e193b5d7f 082a4c6e193b5d7f");
}

TEST_F(FourDomains, ThatWereCountedOnAnotherHostGetAWarning) {
    const Binding binding{.map_by = Level::numa, .ranks_per_part = 3, .parts_assumed = 1};
    EXPECT_EQ(
        HostBinding(arrange({0, 4}, root), binding, {}).warnings(),
        Words{"the job may use 2 NUMA domains, but the ranks were counted for the 1 of mpiexec's host; add -ppn 6"});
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
