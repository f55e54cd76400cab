#include "machine/node.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "machine/heap.hpp"

namespace chorus::simulation {

Region::Region(Count size) : size_(size) {
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) fail_system("map a simulated node's memory");
    data_ = static_cast<std::byte*>(memory);
}

Region::~Region() { munmap(data_, size_); }

Count Region::touched_bytes() const {
    const Count page = sysconf(_SC_PAGESIZE);
    std::vector<unsigned char> pages(divide_up(size_, page));
    if (mincore(data_, size_, pages.data()) != 0) fail_system("count the touched pages");
    return page * std::ranges::count_if(pages, [](unsigned char flags) { return (flags & 1) != 0; });
}

class SimulatedNode::Box final : public Mailbox {
public:
    Box(SimulatedNode& node, std::string_view name) : node_(node), name_(name) { node.mailboxes_[name_] = this; }
    ~Box() override { node_.mailboxes_.erase(name_); }

    std::unique_ptr<SharedMemory> collect(std::string_view label) override {
        return std::move(std::exchange(contents, {})[std::string(label)]);
    }

    std::map<std::string, std::unique_ptr<SharedMemory>> contents;

private:
    SimulatedNode& node_;
    std::string name_;
};

class SimulatedNode::Memory final : public SharedMemory {
public:
    using Shared = std::shared_ptr<std::optional<Region>>;  ///< Made by the first rank that maps it.

    Memory(SimulatedNode& node, Shared region) : node_(node), region_(std::move(region)) {}

    void send_to(std::string_view mailbox, std::string_view label) override {
        if (const auto found = node_.mailboxes_.find(mailbox); found != node_.mailboxes_.end())
            found->second->contents[std::string(label)] = std::make_unique<Memory>(node_, region_);
    }

    std::byte* map(Count size, Count alignment) override {
        if (!*region_) region_->emplace(size + alignment);
        return displace(nullptr, round_up(reinterpret_cast<Aint>((*region_)->data()), alignment));
    }

private:
    SimulatedNode& node_;
    Shared region_;
};

SimulatedNode::SimulatedNode(std::uint64_t job, int ranks, bool oversubscribed) {
    auto* page = new (map(0, JobPage::bytes_for(ranks)))
        JobPage{.version = protocol_version, .size = ranks, .id = job, .oversubscribed = oversubscribed};
    page->oversubscribed_kernel = oversubscribed ? 1 : 0;
}

std::byte* SimulatedNode::map(Count offset, Count size) {
    const Uncharged uncharged;
    return parts_.try_emplace(offset, size).first->second.data();
}

std::unique_ptr<SharedMemory> SimulatedNode::create_memory() {
    return std::make_unique<Memory>(*this, std::make_shared<std::optional<Region>>());
}

std::unique_ptr<Mailbox> SimulatedNode::open_mailbox(std::string_view name) {
    return mailboxes_.contains(name) ? nullptr : std::make_unique<Box>(*this, name);
}

Count SimulatedNode::touched_bytes() const {
    Count touched = 0;
    for (const auto& [offset, region] : parts_) touched += region.touched_bytes();
    return touched;
}

}  // namespace chorus::simulation
