#include "runtime/job_directory.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "base/encoding.hpp"
#include "os/shared_file.hpp"
#include "runtime/address_batch.hpp"

namespace chorus {
namespace {

/// Locks one byte of a file against other processes. The kernel unlocks it if its holder dies.
class ByteLock : Pinned {
public:
    ByteLock(int file, Count offset)
        : file_(file), range_{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1} {
        while (fcntl(file_, F_SETLKW, &range_) != 0) {
            // The kernel takes all of a process's threads for one, so it may see a deadlock with the program's locks.
            if (errno != EINTR && errno != EDEADLK) fail_system("lock the job's directory");
        }
    }
    ~ByteLock() {
        range_.l_type = F_UNLCK;
        fcntl(file_, F_SETLK, &range_);
    }

private:
    int file_;
    struct flock range_;
};

template <class T>
T value_at(int file, Count offset) {
    T value{};
    if (pread(file, &value, sizeof value, offset) != sizeof value) fail_system("read the job's directory");
    return value;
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

Count JobDirectory::table_bytes(int size) {
    return Count{sizeof(Shared)} + size * Count{sizeof(Place) + 2 * sizeof(Rank) + sizeof(int)};
}

/// A `size` of zero stands for the one in the file.
JobDirectory::JobDirectory(Descriptor file, int size) : file_(std::move(file)) {
    if (size == 0) size = value_at<Head>(*file_, 0).size;
    mapping_ = std::make_unique<Mapping>(*file_, 0, table_bytes(size));
    shared_ = reinterpret_cast<Shared*>(mapping_->data());
    texts_ = {reinterpret_cast<Place*>(shared_ + 1), static_cast<std::size_t>(size)};
    nodes_ = {reinterpret_cast<Rank*>(texts_.data() + size), texts_.size()};
    local_ranks_ = {nodes_.data() + size, texts_.size()};
    dead_ranks_ = {local_ranks_.data() + size, texts_.size()};
}

JobDirectory::JobDirectory(Descriptor file) : JobDirectory(std::move(file), 0) {}

JobDirectory::JobDirectory(const Head& head, std::span<const Rank> members)
    : JobDirectory(create_shared_file("chorus-directory"), head.size) {
    begin(head, members);
}

void JobDirectory::begin_again(const Head& head, std::span<const Rank> members) const {
    clear_shared_file(*file_, 0);
    begin(head, members);
}

void JobDirectory::begin(const Head& head, std::span<const Rank> members) const {
    shared_->head = head;
    shared_->first = members.front();
    shared_->members = static_cast<int>(members.size());
    shared_->end = table_bytes(head.size);
    std::ranges::fill(nodes_, -1);
    add_node(members);
}

std::vector<Rank> JobDirectory::members() const {
    std::vector<Rank> ranks;
    for (Rank rank = shared_->first; std::ssize(ranks) < shared_->members; ++rank) {
        if (nodes_[rank] == shared_->first) ranks.push_back(rank);
    }
    return ranks;
}

void JobDirectory::add_node(std::span<const Rank> members) const {
    for (int local_rank = 0; const Rank member : members) {
        if (member < 0 || member >= head().size || nodes_[member] >= 0)
            fail(Err::other, "the launcher has started rank {} twice, or in a job of another size", member);
        nodes_[member] = members.front();
        local_ranks_[member] = local_rank++;
    }
    const int placed = shared_->placed += static_cast<int>(members.size());
    if (placed < head().size) return;
    const int round = std::ranges::max(nodes_) + 1;
    const auto is_in_turn = [&](Rank rank) { return nodes_[rank] == rank % round; };
    if (std::ranges::all_of(std::views::iota(0, placed), is_in_turn)) shared_->round = round;
    shared_->all_placed.add(1);
}

int JobDirectory::publish(Rank rank, std::string_view address) const {
    write(texts_[rank], address);
    count_published(1);
    return shared_->published_here.add(1);
}

std::string JobDirectory::own_batch() const {
    std::vector<std::string> addresses;
    for (const Rank member : members()) addresses.push_back(read(texts_[member]));
    return batch_of(addresses);
}

void JobDirectory::add_batch(Rank first, std::string_view batch, int added) const {
    if (first == shared_->first) return;
    write(texts_[first], batch);
    count_published(added);
}

void JobDirectory::need_batch(Rank rank, const std::function<std::string(Rank)>& fetch) const {
    const Rank first = nodes_[rank];
    if (first == shared_->first || texts_[first] != 0) return;
    const ByteLock lock(*file_, first);
    if (texts_[first] == 0) write(texts_[first], fetch(first));
}

void JobDirectory::count_published(int added) const {
    if (shared_->published.add(added) == head().size) shared_->all_published.add(1);
}

void JobDirectory::forget_addresses() const {
    for (Place& place : texts_) place = 0;
    shared_->published_here.value = shared_->published.value = shared_->all_published.value = 0;
}

std::string JobDirectory::find(Rank rank) const {
    if (nodes_[rank] == shared_->first) return read(texts_[rank]);
    const std::string batch = read(texts_[nodes_[rank]]);
    return batch.empty() ? "" : address_in_batch(batch, local_ranks_[rank]);
}

std::string JobDirectory::address(Rank rank) const {
    while (true) {
        const int seen = published();
        if (std::string address = find(rank); !address.empty()) return address;
        shared_->published.await(seen + 1);
    }
}

Count JobDirectory::reserve_pages(Count bytes) const {
    return round_up(shared_->end.fetch_add(bytes + page_bytes), page_bytes);
}

void JobDirectory::write(Place& place, std::string_view bytes) const {
    const std::string sized = encoded(std::string(bytes));
    const Count offset = shared_->end.fetch_add(std::ssize(sized));
    check_file_size_limit(offset + std::ssize(sized));
    if (pwrite(*file_, sized.data(), sized.size(), offset) != std::ssize(sized))
        fail_system("write the job's directory");
    place = offset;
}

/// Empty if it is not there yet.
std::string JobDirectory::read(const Place& place) const {
    const Count offset = place;
    if (offset == 0) return {};
    std::string bytes(value_at<EncodedLength>(*file_, offset), '\0');
    if (pread(*file_, bytes.data(), bytes.size(), offset + Count{sizeof(EncodedLength)}) != std::ssize(bytes))
        fail_system("read the job's directory");
    return bytes;
}

}  // namespace chorus
