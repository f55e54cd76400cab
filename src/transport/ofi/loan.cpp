#include "transport/ofi/loan.hpp"

namespace chorus::ofi {

Loan::Loan(Channel& channel, const Buffer& data) : channel(channel), data(data) {
    remote.key = ++channel.loans_made;
    channel.loans[remote.key] = this;
    ++channel.context.fabric.regions_for_reads;
}

Loan::~Loan() {
    channel.loans.erase(remote.key);
    --channel.context.fabric.regions_for_reads;
}

Push::Push(Loan& loan, const Buffer& data, std::uint64_t tag) : loan_(loan), data_(data), tag_(tag) {
    ++loan.pushes;
    loan.channel.count_needed(1);
}

bool Push::start() {
    Channel& to = loan_.channel;
    return to.try_to([&] { return to.context.fabric.send_tagged(to.address, data_, tag_, *this); });
}

void Push::completed(Count /*size*/, const std::string& failure) {
    Loan& loan = loan_;
    delete this;
    if (!failure.empty()) return loan.channel.lose(failure);
    loan.channel.count_needed(-1);
    if (--loan.pushes == 0) loan.channel.end_reading(loan.ending);
}

Landing::Landing(Channel& source, const Frame& frame, std::span<const std::byte> head, const RemotePayload& rest)
    : source_(source), tag_(tag_for(source.own_proof, pull_for(rest.remote, rest.size))) {
    NetworkUser& user = source.context.user;
    const Frame piece = user.begin_bulk({frame, source.rank, nullptr, std::ssize(head) + rest.size});
    if (!head.empty()) user.deliver({piece, source.rank, head.data(), std::ssize(head)});
    data_ = {piece, source.rank, nullptr, rest.size};
    data_.frame.first += head.size();
    ++source.context.fabric.regions_for_reads;
}

bool Landing::post() {
    ChannelContext& context = source_.context;
    std::byte* place = context.user.place_for(data_);
    if (const Buffer device = context.user.device_place_for(data_); !device.empty() && context.fabric.reaches(device))
        place = device.data();
    staged_ = Scratch(place != nullptr ? 0 : data_.size);
    data_.payload = place != nullptr ? place : staged_.data();
    if (!source_.try_to([&] { return context.fabric.receive_tagged({data_.payload, data_.size}, tag_, *this); }))
        return false;
    if (place != nullptr) ++source_.reads_in_place;
    return true;
}

void Landing::completed(Count /*size*/, const std::string& failure) {
    const std::unique_ptr<Landing> self(this);
    --source_.context.fabric.regions_for_reads;
    if (staged_.size() == 0) --source_.reads_in_place;
    failure.empty() ? source_.landed(data_) : source_.lose(failure);
}

}  // namespace chorus::ofi
