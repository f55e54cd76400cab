#include "boot/job_directory.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "base/error.hpp"
#include "boot/job_page.hpp"

// The file holds a Progress, each rank's machine, and each rank's card after its length.
namespace chorus {
namespace {

constexpr Count card_room = 4 * KiB;
using CardLength = std::uint32_t;

void read_at(int file, Count offset, void* to, Count size) {
    if (pread(file, to, size, offset) != size) fail_system("read the job's directory");
}

void write_at(int file, Count offset, const void* from, Count size) {
    check_file_size_limit(offset + size);
    if (pwrite(file, from, size, offset) != size) fail_system("write the job's directory");
}

}  // namespace

Ticket Ticket::parse(std::string_view spelling) {
    const auto fields = split(spelling, ':');
    const auto field = [&]<class T>(std::size_t i, T& value) {
        const auto number = i < fields.size() ? parse_integer(fields[i]) : std::nullopt;
        if (!number) fail(Err::other, "{} is '{}', which mpiexec did not write", job_variable, spelling);
        value = static_cast<T>(*number);
    };
    Ticket ticket{};
    field(0, ticket.launcher);
    field(1, ticket.memory.number);
    field(2, ticket.memory.inode);
    field(3, ticket.directory.number);
    field(4, ticket.directory.inode);
    field(5, ticket.rank);
    field(6, ticket.local_rank);
    return ticket;
}

std::string Ticket::spelling() const {
    return text("{}:{}:{}:{}:{}:{}:{}", launcher, memory.number, memory.inode, directory.number, directory.inode, rank,
                local_rank);
}

JobDirectory::JobDirectory(const Head& head, std::span<const std::uint64_t> machines)
    : file_(create_shared_file("chorus-directory")), head_(head) {
    write_at(*file_, 0, &head_, sizeof head_);
    write_at(*file_, sizeof(Progress), machines.data(), Count(machines.size_bytes()));
}

JobDirectory::JobDirectory(Descriptor file) : file_(std::move(file)) { read_at(*file_, 0, &head_, sizeof head_); }

std::vector<std::uint64_t> JobDirectory::machines() const {
    std::vector<std::uint64_t> by_rank(head_.size);
    read_at(*file_, sizeof(Progress), by_rank.data(), head_.size * Count{sizeof by_rank[0]});
    return by_rank;
}

void JobDirectory::write_card(Rank rank, std::string_view card) {
    const auto length = static_cast<CardLength>(card.size());
    if (sizeof length + card.size() > card_room) fail(Err::intern, "a card of {} bytes is too long", card.size());
    write_at(*file_, card_offset(rank), &length, sizeof length);
    write_at(*file_, card_offset(rank) + Count{sizeof length}, card.data(), length);
}

std::string JobDirectory::card(Rank rank) const {
    CardLength length = 0;
    read_at(*file_, card_offset(rank), &length, sizeof length);
    std::string card(length, '\0');
    read_at(*file_, card_offset(rank) + Count{sizeof length}, card.data(), length);
    return card;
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

Count JobDirectory::card_offset(Rank rank) const {
    return round_up(Count{sizeof(Progress)} + head_.size * Count{sizeof(std::uint64_t)}, card_room) + rank * card_room;
}

}  // namespace chorus
