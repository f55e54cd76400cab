#include "runtime/job_directory.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "base/error.hpp"
#include "runtime/job_page.hpp"

// The file holds a Progress, each rank's node, and each rank's address after its length.
namespace chorus {
namespace {

constexpr Count address_room = 4 * KiB;
using AddressLength = std::uint32_t;

void read_at(int file, Count offset, void* to, Count size) {
    if (pread(file, to, size, offset) != size) fail_system("read the job's directory");
}

void write_at(int file, Count offset, const void* from, Count size) {
    check_file_size_limit(offset + size);
    if (pwrite(file, from, size, offset) != size) fail_system("write the job's directory");
}

}  // namespace

RankAssignment RankAssignment::parse(std::string_view spelling) {
    const auto fields = split(spelling, ':');
    const auto field = [&]<class T>(std::size_t i, T& value) {
        const auto number = i < fields.size() ? parse_integer(fields[i]) : std::nullopt;
        if (!number) fail(Err::other, "{} is '{}', which mpiexec did not write", job_variable, spelling);
        value = static_cast<T>(*number);
    };
    RankAssignment assigned{};
    field(0, assigned.launcher);
    field(1, assigned.memory.number);
    field(2, assigned.memory.inode);
    field(3, assigned.directory.number);
    field(4, assigned.directory.inode);
    field(5, assigned.rank);
    field(6, assigned.local_rank);
    return assigned;
}

std::string RankAssignment::spelling() const {
    return text("{}:{}:{}:{}:{}:{}:{}", launcher, memory.number, memory.inode, directory.number, directory.inode, rank,
                local_rank);
}

JobDirectory::JobDirectory(const Head& head, std::span<const std::uint64_t> nodes)
    : file_(create_shared_file("chorus-directory")), head_(head) {
    write_at(*file_, 0, &head_, sizeof head_);
    write_at(*file_, sizeof(Progress), nodes.data(), Count(nodes.size_bytes()));
}

JobDirectory::JobDirectory(Descriptor file) : file_(std::move(file)) { read_at(*file_, 0, &head_, sizeof head_); }

std::vector<std::uint64_t> JobDirectory::nodes() const {
    std::vector<std::uint64_t> by_rank(head_.size);
    read_at(*file_, sizeof(Progress), by_rank.data(), head_.size * Count{sizeof by_rank[0]});
    return by_rank;
}

void JobDirectory::write_address(Rank rank, std::string_view address) {
    const auto length = static_cast<AddressLength>(address.size());
    if (sizeof length + address.size() > address_room)
        fail(Err::intern, "an address of {} bytes is too long", address.size());
    write_at(*file_, address_offset(rank), &length, sizeof length);
    write_at(*file_, address_offset(rank) + Count{sizeof length}, address.data(), length);
}

std::string JobDirectory::address(Rank rank) const {
    AddressLength length = 0;
    read_at(*file_, address_offset(rank), &length, sizeof length);
    std::string address(length, '\0');
    read_at(*file_, address_offset(rank) + Count{sizeof length}, address.data(), length);
    return address;
}

void JobDirectory::declare_complete() {
    progress().complete = 1;
    syscall(SYS_futex, &progress().complete, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

void JobDirectory::wait_until_complete() {
    while (progress().complete == 0) syscall(SYS_futex, &progress().complete, FUTEX_WAIT, 0, nullptr, nullptr, 0);
}

JobDirectory::Progress& JobDirectory::progress() {
    if (progress_ == nullptr) progress_ = reinterpret_cast<Progress*>(map_shared(*file_, 0, sizeof(Progress)));
    return *progress_;
}

Count JobDirectory::address_offset(Rank rank) const {
    return round_up(Count{sizeof(Progress)} + head_.size * Count{sizeof(std::uint64_t)}, address_room) +
           rank * address_room;
}

}  // namespace chorus
