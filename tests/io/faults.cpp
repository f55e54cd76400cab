// What the system may do to reads and writes, and how many calls it is asked for.
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <functional>

#include "forms.hpp"
#include "scratch.hpp"

using namespace test;

namespace {

struct Disk {
    bool flaky = false;  ///< Every other call is interrupted, and the rest move three bytes at most.
    int error = 0;       ///< For whatever starts at `bad_from` or beyond; an earlier call stops short there.
    off_t bad_from = 0;
    int reads = 0;
    int writes = 0;
    int syncs = 0;
    int copies = 0;  ///< Into a mapping of the file. `before_copy` may refuse one.
    std::function<bool()> before_copy = [] { return true; };

    long move(long call, int descriptor, const void* memory, size_t bytes, off_t offset) const {
        if (flaky && (reads + writes) % 2 == 1) return errno = EINTR, -1;
        if (error != 0 && offset >= bad_from) return errno = error, -1;
        if (error != 0) bytes = std::min<size_t>(bytes, bad_from - offset);
        return syscall(call, descriptor, memory, flaky ? std::min<size_t>(bytes, 3) : bytes, offset);
    }
} disk;

/// Makes the disk so for its lifetime.
struct DiskIs {
    explicit DiskIs(const Disk& state) { disk = state; }
    ~DiskIs() { disk = {}; }
};

/// Meanwhile, permissions bind even root.
class Unprivileged {
public:
    Unprivileged() {
        CHECK_EQ(syscall(SYS_capget, &header_, before_.data()), 0);
        auto fewer = before_;
        fewer[0].effective = 0;
        CHECK_EQ(syscall(SYS_capset, &header_, fewer.data()), 0);
    }
    ~Unprivileged() { syscall(SYS_capset, &header_, before_.data()); }

private:
    __user_cap_header_struct header_{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, 2> before_{};
};

int sum_over_ranks(int value) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return value;
}

/// What a file of dots holds once each rank has written its letter to its blocks.
std::string lettered(int block, int period, int blocks) {
    std::string content(period * blocks, '.');
    for (int i = 0; i < period * blocks; ++i) {
        if (i % period < block * size) content[i] = static_cast<char>('a' + i % period / block);
    }
    return content;
}

/// Whether the library can be expected to write through a mapping here.
bool is_mapped(const ScratchFile& scratch) {
    struct statfs system{};
    CHECK_EQ(statfs(scratch.folder.c_str(), &system), 0);
    const bool kernel_copies = syscall(SYS_process_vm_readv, getpid(), nullptr, 0UL, nullptr, 0UL, 0UL) == 0;
    return kernel_copies && (system.f_type == EXT4_SUPER_MAGIC || system.f_type == TMPFS_MAGIC ||
                             system.f_type == OVERLAYFS_SUPER_MAGIC);
}

}  // namespace

extern "C" ssize_t pread(int descriptor, void* memory, size_t bytes, off_t offset) {
    // The library also reads peers' addresses so, from a file in memory, which has this seal.
    if (const int seals = fcntl(descriptor, F_GET_SEALS); seals > 0 && (seals & F_SEAL_SHRINK) != 0)
        return syscall(SYS_pread64, descriptor, memory, bytes, offset);
    ++disk.reads;
    return disk.move(SYS_pread64, descriptor, memory, bytes, offset);
}

extern "C" ssize_t pwrite(int descriptor, const void* memory, size_t bytes, off_t offset) {
    ++disk.writes;
    return disk.move(SYS_pwrite64, descriptor, memory, bytes, offset);
}

extern "C" ssize_t process_vm_readv(pid_t process, const iovec* to, unsigned long to_count, const iovec* from,
                                    unsigned long from_count, unsigned long flags) noexcept {
    if (process == getpid()) {
        ++disk.copies;
        if (!disk.before_copy()) return errno = EPERM, -1;
    }
    return syscall(SYS_process_vm_readv, process, to, to_count, from, from_count, flags);
}

extern "C" int fsync(int /*descriptor*/) {
    ++disk.syncs;
    errno = disk.error;
    return disk.error != 0 ? -1 : 0;
}

CASE(short_and_interrupted_calls_are_completed) {
    ScratchFile scratch;
    MPI_File file = scratch.open();
    const int period = 10 * size + 1;
    set_interleaved_view(file, 10, period);
    for (const Form& form : forms()) {
        if (form.pointer != Pointer::none) continue;
        context = form.name;
        scratch.fill(form.writes() ? std::string(period * 5, '.') : lettered(10, period, 5));
        const std::string own(50, static_cast<char>('a' + rank));
        std::string memory = form.writes() ? own : std::string(50, '?');
        const DiskIs flaky({.flaky = true});
        MPI_Status status;
        form.run({file, 0, memory.data(), 50, MPI_CHAR, &status});
        CHECK(sum_over_ranks(disk.reads + disk.writes) >= 2 * 50 * size / 3);
        CHECK_EQ(count_in(status, MPI_CHAR), 50);
        CHECK_EQ(memory, own);
        CHECK_EQ(scratch.content(), lettered(10, period, 5));
    }
}

CASE(a_failure_on_one_rank_reaches_all_and_spares_the_neighbours) {
    struct Failure {
        int number;
        int error_class;
        const char* words;
    };
    constexpr Failure failures[] = {{ENOSPC, MPI_ERR_NO_SPACE, "No space left"},
                                    {EDQUOT, MPI_ERR_QUOTA, "quota"},
                                    {EACCES, MPI_ERR_ACCESS, "Permission denied"},
                                    {EIO, MPI_ERR_IO, "Input/output error"}};
    const int period = 4 * size + 4;
    const std::string complete = lettered(4, period, 100);
    ScratchFile scratch;
    MPI_File file = scratch.open(MPI_MODE_CREATE | MPI_MODE_RDWR,
                                 {{"romio_cb_read", "enable"}, {"cb_buffer_size", "64"}, {"cb_nodes", "99"}});
    scratch.errors_return();
    for (int trial = 0; const Form& form : forms()) {
        if (form.pointer == Pointer::shared || form.pointer == Pointer::ordered) continue;
        for (const char* aggregating : {"true", "false"}) {
            context = form.name + ", aggregating: " + aggregating;
            const Failure& failure = failures[++trial / 3 % 4];
            const bool culprit = rank == trial % size;
            scratch.fill(std::string(complete.size(), '.'));
            MPI_File_set_info(file, make_info({{"collective_buffering", aggregating}}));
            set_interleaved_view(file, 4, period);
            std::string memory(400, static_cast<char>('a' + rank));
            const DiskIs failing({.error = culprit ? failure.number : 0, .bad_from = 301});
            const int code = form.run({file, 0, memory.data(), 400, MPI_CHAR, MPI_STATUS_IGNORE});
            const bool told = culprit || form.collective();
            CHECK_ERROR(code, told ? failure.error_class : MPI_SUCCESS, told ? failure.words : "");
            const std::string content = scratch.content();
            CHECK_EQ(content.size(), complete.size());
            for (std::size_t i = 0; i < content.size(); ++i) CHECK(content[i] == '.' || content[i] == complete[i]);
        }
    }
}

CASE(a_full_disk_fails_ordered_writes_and_sync_on_every_rank) {
    ScratchFile scratch;
    MPI_File file = scratch.open();
    scratch.errors_return();
    MPI_File_write_at(file, rank, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
    const DiskIs full({.error = rank == 0 ? ENOSPC : 0});
    CHECK_ERROR(MPI_File_write_ordered(file, "y", 1, MPI_CHAR, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE, "cannot write");
    CHECK_ERROR(MPI_File_sync(file), MPI_ERR_NO_SPACE, rank == 0 ? "cannot sync" : "on rank 0: cannot sync");
}

CASE(closing_reports_a_split_collective_that_failed_and_was_never_ended) {
    ScratchFile scratch;
    MPI_File file = scratch.open();
    scratch.errors_return();
    const DiskIs full({.error = ENOSPC});
    MPI_File_write_at_all_begin(file, rank, "x", 1, MPI_CHAR);
    CHECK_ERROR(MPI_File_close(&scratch.handle), MPI_ERR_NO_SPACE, "cannot write");
}

CASE(a_failed_access_leaves_no_lock) {
    ScratchFile scratch;
    MPI_File file = scratch.open();
    scratch.errors_return();
    MPI_File_set_atomicity(file, 1);
    const DiskIs full({.error = ENOSPC});
    CHECK_ERROR(MPI_File_write_at_all(file, 0, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE, "cannot write");
    const int other = open(scratch.path.c_str(), O_RDWR);
    CHECK_EQ(lockf(other, F_TEST, 0), 0);
    close(other);
}

CASE(the_kernels_own_limit_is_a_full_disk) {
    ScratchFile scratch;
    MPI_File file = scratch.open();
    scratch.errors_return();
    scratch.fill("kept");
    rlimit before{};
    getrlimit(RLIMIT_FSIZE, &before);
    const rlimit small{10, before.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &small);
    const std::array codes{MPI_File_write_at_all(file, 4 + 8 * rank, "12345678", 8, MPI_CHAR, MPI_STATUS_IGNORE),
                           MPI_File_preallocate(file, 100), MPI_File_set_size(file, 100)};
    setrlimit(RLIMIT_FSIZE, &before);
    std::signal(SIGXFSZ, handler);
    for (const int code : codes) CHECK_ERROR(code, MPI_ERR_NO_SPACE, "File too large");
    CHECK_EQ(scratch.content(), "kept123456");
}

CASE(a_missing_file_or_a_denied_permission_fails_every_rank) {
    const ScratchFile scratch;
    MPI_File file = MPI_FILE_NULL;
    const auto open = [&](const std::string& path, int amode) {
        return MPI_File_open(MPI_COMM_WORLD, path.c_str(), amode, MPI_INFO_NULL, &file);
    };
    CHECK_ERROR(open(scratch.path, MPI_MODE_RDWR), MPI_ERR_NO_SUCH_FILE, scratch.path.c_str());
    CHECK_ERROR(MPI_File_delete(scratch.path.c_str(), MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE, "cannot delete");
    scratch.fill("kept");
    const bool last = rank == size - 1;
    CHECK_ERROR(open(scratch.path + (last ? ".gone" : ""), MPI_MODE_RDWR), MPI_ERR_NO_SUCH_FILE, "data.gone");

    const Unprivileged unprivileged;
    const ScratchFile locked;
    MPI_Info read_only = MPI_INFO_NULL;
    MPI_Info_create(&read_only);
    MPI_Info_set(read_only, "file_perm", "0400");
    const int flags = MPI_MODE_WRONLY | MPI_MODE_CREATE | MPI_MODE_DELETE_ON_CLOSE;
    CHECK_EQ(MPI_File_open(MPI_COMM_WORLD, locked.path.c_str(), flags, read_only, &file), MPI_SUCCESS);
    struct stat facts{};
    stat(locked.path.c_str(), &facts);
    CHECK_EQ(facts.st_mode & 0777, 0400U);
    MPI_File_close(&file);
    MPI_Info_free(&read_only);
    locked.fill("kept");
    CHECK_EQ(chmod(locked.path.c_str(), 0400), 0);
    CHECK_EQ(chmod(locked.folder.c_str(), 0500), 0);
    CHECK_ERROR(open(locked.path, MPI_MODE_WRONLY), MPI_ERR_ACCESS, "Permission denied");
    CHECK_ERROR(open(last ? locked.path : scratch.path, MPI_MODE_WRONLY), MPI_ERR_ACCESS, locked.path.c_str());
    CHECK_ERROR(open(locked.path + ".new", MPI_MODE_WRONLY | MPI_MODE_CREATE), MPI_ERR_ACCESS, "data.new");
    CHECK_ERROR(MPI_File_delete(locked.path.c_str(), MPI_INFO_NULL), MPI_ERR_ACCESS, "cannot delete");
    CHECK(file == MPI_FILE_NULL);

    // The shared pointer needs no right to write anywhere.
    CHECK_EQ(open(locked.path, MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE), MPI_SUCCESS);
    char letter = 0;
    if (last) MPI_File_read_shared(file, &letter, 1, MPI_CHAR, MPI_STATUS_IGNORE);
    CHECK_EQ(letter, last ? 'k' : 0);
    CHECK_ERROR(MPI_File_close(&file), MPI_ERR_ACCESS, "cannot delete");
    CHECK(file == MPI_FILE_NULL);
    CHECK_EQ(locked.content(), "kept");
    CHECK_EQ(chmod(locked.folder.c_str(), 0700), 0);
    MPI_Barrier(MPI_COMM_WORLD);
}

CASE(interleaved_small_blocks_become_few_calls) {
    constexpr int blocks = 20'000;
    ScratchFile scratch;
    MPI_File file = scratch.open();
    set_interleaved_view(file, 8, 8 * size);
    std::string memory(8 * blocks, static_cast<char>('a' + rank));
    const DiskIs counting({});
    MPI_File_write_at_all(file, 0, memory.data(), 8 * blocks, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_read_at_all(file, 0, memory.data(), 8 * blocks, MPI_CHAR, MPI_STATUS_IGNORE);
    CHECK(disk.writes <= 1 && disk.reads <= 1);
    CHECK(sum_over_ranks(disk.writes) > 0);
    disk.reads = 0;
    MPI_File_read_at(file, 0, memory.data(), 8 * blocks, MPI_CHAR, MPI_STATUS_IGNORE);
    CHECK_EQ(disk.reads, 1);
    CHECK(scratch.content() == lettered(8, 8 * size, blocks));
}

CASE(a_write_never_reads_its_holes_and_sync_follows_only_writes) {
    ScratchFile scratch;
    MPI_File file = scratch.open();
    set_interleaved_view(file, 2, 2 * size + 1);
    const DiskIs counting({});
    MPI_File_sync(file);
    CHECK_EQ(disk.syncs, 0);
    MPI_File_write_all(file, "abcdefgh", 8, MPI_CHAR, MPI_STATUS_IGNORE);
    CHECK_EQ(sum_over_ranks(disk.writes), 4);
    MPI_File_write(file, "abcdefgh", 8, MPI_CHAR, MPI_STATUS_IGNORE);
    CHECK_EQ(disk.reads, 0);
    MPI_File_sync(file);
    CHECK_EQ(disk.syncs, 1);
}

CASE(many_blocks_with_holes_become_few_calls_and_spare_what_is_written_between_them) {
    constexpr int blocks = 3000;
    const int period = 8 * size + 1;
    const std::string memory(8 * blocks, static_cast<char>('a' + rank));
    for (const auto write : {MPI_File_write_at_all, MPI_File_write_at}) {
        ScratchFile scratch;
        MPI_File file = scratch.open(MPI_MODE_CREATE | MPI_MODE_WRONLY, {{"romio_cb_write", "enable"}});
        set_interleaved_view(file, 8, period);
        const int other_writer = open(scratch.path.c_str(), O_WRONLY);
        const auto fill_holes = [&] {
            for (int i = 1; i <= blocks; ++i)
                CHECK_EQ(syscall(SYS_pwrite64, other_writer, ".", 1L, i * period - 1L), 1);
            return true;
        };
        const DiskIs shared({.before_copy = [&] { return disk.copies > 1 || fill_holes(); }});
        write(file, 0, memory.data(), 8 * blocks, MPI_CHAR, MPI_STATUS_IGNORE);
        if (is_mapped(scratch)) CHECK(disk.writes < 20 && disk.reads == 0);
        if (sum_over_ranks(disk.copies) == 0) fill_holes();
        CHECK(scratch.content() == lettered(8, period, blocks));
        close(other_writer);
    }
}

CASE(a_mapping_that_is_refused_or_loses_its_file_gives_way_to_ordinary_writes) {
    for (const bool refused : {true, false}) {
        ScratchFile scratch;
        MPI_File file = scratch.open();
        set_interleaved_view(file, 1, 2);
        const DiskIs troubled({.before_copy = [&] { return !refused && truncate(scratch.path.c_str(), 0) == 0; }});
        std::string expected(2 * 1000 - 1, '\0');
        for (std::size_t i = 0; i < expected.size(); i += 2) expected[i] = 'a';
        if (rank == 0) {
            MPI_File_write_at(file, 0, std::string(1000, 'a').data(), 1000, MPI_CHAR, MPI_STATUS_IGNORE);
            if (is_mapped(scratch)) CHECK(disk.copies == 1 && disk.writes > 1000);
        }
        CHECK(scratch.content() == expected);
    }
}
