#include "transport/ofi/loan.hpp"

namespace chorus::ofi {

Loan::Loan(Channel& channel, const Buffer& data) : data(data), channel_(channel) {
    remote.key = ++channel.loans_made;
    channel.loans[remote.key] = this;
    ++channel.context.fabric.regions_for_reads;
}

Loan::~Loan() {
    channel_.loans.erase(remote.key);
    --channel_.context.fabric.regions_for_reads;
}

bool Push::start() {
    try {
        if (to_.context.fabric.send_tagged(to_.address, data_, tag_, *this)) return true;
    } catch (const Error& error) {
        to_.lose(error.what());
    }
    to_.context.refused = true;
    return false;
}

void Push::completed(Count /*size*/, const std::string& failure) {
    if (!failure.empty()) to_.lose(failure);
    to_.count_needed(-1);
    delete this;
}

}  // namespace chorus::ofi
