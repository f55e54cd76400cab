// A forked child has a snapshot of the blocks from MPI_Alloc_mem, although the large ones are shared memory.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <span>
#include <thread>

#include "one_sided/windows.hpp"

namespace test {
namespace {

constexpr MPI_Aint megabyte = 1 << 20;

/// The first is copied before the child runs, and the second while it does.
constexpr std::array block_sizes{megabyte, 40 * megabyte};

struct Bytes : std::span<char> {
    Bytes(MPI_Aint length, char value) : span(allocate(length), length) { fill(value); }
    Bytes(const Bytes&) = delete;
    Bytes& operator=(const Bytes&) = delete;
    ~Bytes() { MPI_Free_mem(data()); }

    static char* allocate(MPI_Aint length) {
        char* block = nullptr;
        MPI_Alloc_mem(length, MPI_INFO_NULL, &block);
        return block;
    }

    void fill(char value) const { std::memset(data(), value, size()); }
    [[nodiscard]] bool all(char value) const {
        return back() == value && std::memcmp(data(), data() + 1, size() - 1) == 0;
    }
};

/// Runs `at_once`, and then `later` when its parent asks how that went.
class Child {
public:
    Child(auto at_once, auto later) {
        CHECK_EQ(pipe(leash_.data()), 0);
        pid_ = fork();
        if (pid_ != 0) return;
        at_once();
        char go = 0;
        _exit(read(leash_[0], &go, 1) == 1 && later() ? 0 : 1);
    }
    explicit Child(auto later) : Child([] {}, later) {}

    [[nodiscard]] bool succeeds() const {
        int status = -1;
        CHECK_EQ(write(leash_[1], "", 1), 1);
        CHECK_EQ(waitpid(pid_, &status, 0), pid_);
        for (const int end : leash_) close(end);
        return status == 0;
    }

private:
    std::array<int, 2> leash_{};
    pid_t pid_ = 0;
};

}  // namespace

CASE(neither_sees_the_stores_of_the_other) {
    for (const MPI_Aint length : block_sizes) {
        const Bytes block(length, 1);
        const Child reader([&] { return block.all(1); });
        block.back() = 2;  // The last to be copied.
        const Child writer([&] { block.fill(3); }, [&] { return block.all(3); });
        CHECK_EQ(block.front(), 1);
        block.fill(2);
        CHECK(reader.succeeds() && writer.succeeds());
        CHECK(block.all(2));
    }
}

CASE(a_window_goes_on_without_the_child) {
    for (const MPI_Aint length : block_sizes) {
        const Bytes block(length, 1);
        MPI_Win win = MPI_WIN_NULL;
        MPI_Win_create(block.data(), length, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
        const Child child([&] { return block.all(1); });
        const char two = 2;
        MPI_Win_fence(0, win);
        MPI_Put(&two, 1, MPI_CHAR, (rank + 1) % size, length - 1, 1, MPI_CHAR, win);
        MPI_Win_fence(0, win);
        CHECK_EQ(block.back(), 2);
        CHECK(child.succeeds());
        MPI_Win_free(&win);
    }
}

CASE(a_grandchild_keeps_its_snapshot_when_the_child_has_gone) {
    const Bytes block(block_sizes.back(), 1);
    std::array<int, 2> go{}, seen{};
    CHECK(pipe(go.data()) == 0 && pipe(seen.data()) == 0);
    const Child child(
        [&] {
            char word = 0;
            if (fork() != 0) _exit(0);
            _exit(read(go[0], &word, 1) == 1 && write(seen[1], &block.back(), 1) == 1 ? 0 : 1);
        },
        [] { return true; });
    CHECK(child.succeeds());
    block.back() = 2;
    char last = 0;
    CHECK(write(go[1], "", 1) == 1 && read(seen[0], &last, 1) == 1);
    CHECK_EQ(last, 1);
    for (const int end : {go[0], go[1], seen[0], seen[1]}) close(end);
}

CASE(a_child_may_run_a_program_or_die_at_once) {
    const Bytes block(block_sizes.back(), 1);
    CHECK(Child([] { execlp("true", "true", nullptr); }, [] { return false; }).succeeds());
    CHECK(!Child([] { raise(SIGKILL); }, [] { return true; }).succeeds());
    CHECK(block.all(1));
}

CASE(untouched_pages_stay_so) {
    const MPI_Aint length = 1024 * megabyte;
    char* block = Bytes::allocate(length);
    block[length / 2] = 1;
    const Child child([&] { return block[0] == 0 && block[length / 2] == 1 && block[length - 1] == 0; });
    block[0] = block[length - 1] = 2;
    CHECK(child.succeeds());
    std::vector<unsigned char> resident(length / getpagesize());
    CHECK_EQ(mincore(block, length, resident.data()), 0);
    CHECK(std::ranges::count(resident, 1) < std::ssize(resident) / 10);
    MPI_Free_mem(block);
}

/// The library keeps a few freed blocks for the next allocation, and gives the pages of the others back.
CASE(freeing_and_allocating_are_private_too) {
    MPI_Free_mem(Bytes::allocate(megabyte));
    const Bytes kept(20 * megabyte, 1);
    char* freed_by_parent = Bytes::allocate(20 * megabyte);
    freed_by_parent[0] = 4;
    const Child child([&] {
        MPI_Free_mem(kept.data());
        for (int i = 0; i < 6; ++i) Bytes(megabyte << i % 2, 3).fill(3);
        return freed_by_parent[0] == 4;
    });
    const Bytes reused(megabyte, 2);
    MPI_Free_mem(freed_by_parent);
    CHECK(child.succeeds());
    CHECK(kept.all(1) && reused.all(2));
}

CASE(another_thread_may_fork_while_this_one_stores_and_allocates) {
    const Bytes block(megabyte, 0);
    std::atomic<bool> done = false;
    std::thread forker([&] {
        for (int i = 0; i < 20; ++i) CHECK(Child([&] { block.fill(-1); }, [&] { return block.all(-1); }).succeeds());
        done = true;
    });
    long stores = 0;
    for (; !done; ++stores) {
        ++*reinterpret_cast<long*>(block.data());
        MPI_Free_mem(Bytes::allocate(megabyte << stores % 8));
    }
    forker.join();
    CHECK_EQ(*reinterpret_cast<long*>(block.data()), stores);
}

}  // namespace test
