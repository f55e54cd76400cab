#include "random/traffic.hpp"

#include <algorithm>

namespace test {

Traffic::Traffic(Step& step, bool may_use_any_source, bool may_be_ready)
    : step_(step),
      capacity_(2 * step.any_length(40'000)),
      any_source_(may_use_any_source && step.random.one_in(2)),
      any_tag_(step.random.one_in(3)) {
    const Group everyone = step.comm.everyone();
    for (int left = step.random.between(1, length_of(everyone) * (capacity_ > 5'000 ? 1 : 4)); left > 0; --left) {
        const int from = step.random.pick(everyone);
        messages_.push_back(
            {.from = from,
             .to = step.random.pick(step.comm.peers_of(from)),
             .tag = step.random.below(3),
             .length = capacity_ / 2 * step.random.pick({0, 1, 1, 1, 2, 2}),
             .mode = step.random.pick({standard, synchronous, buffered, may_be_ready ? ready : standard}),
             .label = left});
    }
    for (const Message& message : outgoing())
        if (message.mode == buffered)
            attached_.resize(attached_.size() + message.length * sizeof(Value) + MPI_BSEND_OVERHEAD);
    if (!attached_.empty()) MPI_Comm_attach_buffer(step.comm.handle, attached_.data(), attached_.size());
}

Traffic::~Traffic() {
    CHECK(awaited_.empty());
    if (!attached_.empty()) {
        void* address = nullptr;
        int bytes = 0;
        MPI_Comm_detach_buffer(step_.comm.handle, static_cast<void*>(&address), &bytes);
        CHECK(address == attached_.data());
    }
    if (any_source_) MPI_Barrier(step_.comm.handle);
}

std::vector<Message> Traffic::outgoing() const {
    std::vector<Message> mine = messages_;
    std::erase_if(mine, [](const Message& message) { return message.from != rank; });
    return mine;
}

std::vector<Message> Traffic::incoming() const {
    std::vector<Message> mine = messages_;
    std::erase_if(mine, [](const Message& message) { return message.to != rank; });
    return mine;
}

int Traffic::source(const Message& message) const {
    return any_source_ ? MPI_ANY_SOURCE : rank_in(step_.comm.peers(), message.from);
}

void Traffic::flush() const {
    if (!attached_.empty()) MPI_Comm_flush_buffer(step_.comm.handle);
}

void Traffic::check_arrival(const MPI_Status& status, Buffer& buffer) {
    if (awaited_.empty()) awaited_ = incoming();
    const auto oldest = std::ranges::find_if(awaited_, [&](const Message& message) {
        return rank_in(step_.comm.peers(), message.from) == status.MPI_SOURCE &&
               (any_tag_ || message.tag == status.MPI_TAG);
    });
    CHECK(oldest != awaited_.end());
    CHECK_EQ(status.MPI_TAG, oldest->tag);
    int length = 0;
    MPI_Get_elements(&status, buffer.type(), &length);
    CHECK_EQ(length, oldest->length);
    buffer.check(data(*oldest));
    awaited_.erase(oldest);
}

}  // namespace test
