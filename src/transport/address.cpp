#include "transport/address.hpp"

#include <bit>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "process/log.hpp"
#include "process/parameters.hpp"

namespace chorus {

std::string Address::encoded() const { return chorus::encoded(protocol_version) + chorus::encoded(*this); }

Address Address::decode(std::string_view bytes) {
    std::uint32_t version = 0;
    chorus::decode(bytes, version);
    if (version != protocol_version) {
        fail(Err::other, "another process speaks protocol {} and this one {}: they use different releases of Chorus",
             version, protocol_version);
    }
    return decoded<Address>(bytes);
}

std::string Address::label(const Job& own_job) const {
    return text("rank {}{}{}{}", identity.rank, identity.job == own_job.id ? "" : " of another job",
                host.empty() ? "" : " on ", host);
}

std::uint64_t keyed_hash(const Secret& secret, std::span<const std::byte> message) {
    std::array<std::uint64_t, 4> v{secret[0] ^ 0x736f6d6570736575, secret[1] ^ 0x646f72616e646f6d,
                                   secret[0] ^ 0x6c7967656e657261, secret[1] ^ 0x7465646279746573};
    const auto stir = [&](int to, int from, int turn) {
        v[to] += v[from];
        v[from] = std::rotl(v[from], turn) ^ v[to];
    };
    const auto rounds = [&](int count) {
        while (count-- > 0) {
            stir(0, 1, 13);
            stir(2, 3, 16);
            v[0] = std::rotl(v[0], 32);
            stir(2, 1, 17);
            stir(0, 3, 21);
            v[2] = std::rotl(v[2], 32);
        }
    };
    for (std::size_t offset = 0; offset <= message.size(); offset += 8) {
        const std::size_t size = std::min<std::size_t>(8, message.size() - offset);
        std::uint64_t word = size < 8 ? std::uint64_t{message.size()} << 56 : 0;
        for (std::size_t i = 0; i < size; ++i) word |= std::to_integer<std::uint64_t>(message[offset + i]) << 8 * i;
        v[3] ^= word;
        rounds(2);
        v[0] ^= word;
    }
    v[2] ^= 0xff;
    rounds(4);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}

void log_connection(const Job& own_job, const Address& peer, std::string_view how) {
    if (logs("connect")) say(text("connected to {} over {}", peer.label(own_job), how));
}

Nanoseconds time_for_launcher(const Job& job) {
    return job.fault_tolerant ? 2 * parameter("link_timeout").number : 750 * millisecond;
}

}  // namespace chorus
