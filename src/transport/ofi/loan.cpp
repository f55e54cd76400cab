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
    try {
        if (to.context.fabric.send_tagged(to.address, data_, tag_, *this)) return true;
    } catch (const Error& error) {
        to.lose(error.what());
    }
    to.context.refused = true;
    return false;
}

void Push::completed(Count /*size*/, const std::string& failure) {
    Loan& loan = loan_;
    delete this;
    if (!failure.empty()) return loan.channel.lose(failure);
    loan.channel.count_needed(-1);
    if (--loan.pushes == 0) loan.channel.end_reading(loan.ending);
}

}  // namespace chorus::ofi
