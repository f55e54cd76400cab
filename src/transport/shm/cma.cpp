#include "transport/shm/cma.hpp"

namespace chorus {

void Cma::publish(Platform& platform, Notice& own, const std::uint64_t& cookie) {
    own.pid = platform.allow_cma();
    if (own.pid == 0) return;
    own.cookie_address = reinterpret_cast<Aint>(&cookie);
    own.cookie.store(cookie, std::memory_order_release);
}

bool Cma::works() {
    if (!works_) {
        // In another pid namespace the number could name some other process, so the cookie has to prove it.
        const std::uint64_t expected = peer_.cookie.load(std::memory_order_acquire);
        std::uint64_t found = 0;
        works_ = expected != 0 && own_.cookie != 0 && read({&found, sizeof found}, peer_.cookie_address) &&
                 found == expected;
    }
    return *works_;
}

bool Cma::read(Buffer local, Aint remote) {
    if (&own_ != &peer_) return platform_.read_from(peer_.pid, remote, local.data(), local.size());
    local.unpack(displace(nullptr, remote));
    return true;
}

bool Cma::write(Buffer local, Aint remote) { return platform_.write_to(peer_.pid, remote, local.data(), local.size()); }

}  // namespace chorus
