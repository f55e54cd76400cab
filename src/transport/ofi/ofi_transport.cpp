#include "transport/ofi/ofi_transport.hpp"

#include <fcntl.h>

#include <map>

#include "process/pooled.hpp"

namespace chorus {
namespace {

constexpr int posted_receives = 32;

/// So that a peer which does not listen cannot tie up the packets that others need.
constexpr int most_in_flight = 32;

/// How long a rank that is leaving waits for an exchange of closes, whose last packet can always be lost.
constexpr Nanoseconds linger = second;

/// Any process on the fabric can send to us, so every packet shows that its sender knows the job's secret.
std::uint64_t proof_for(const Job& job, Rank from, Rank to) {
    const std::array pair{from, to};
    return keyed_hash(job.secret, std::as_bytes(std::span(pair)));
}

struct RemotePayload {
    Fabric::Remote remote;
    Count size;
};

}  // namespace

struct OfiTransport::Header {
    enum class Type : std::uint8_t {
        frame,
        rts,        ///< A frame of bulk data, which carries a RemotePayload in its stead.
        fin,        ///< That data has been read.
        close,      ///< The sender needs nothing more.
        close_ack,  ///< Everything up to the close has arrived.
    };

    Frame frame;
    std::uint64_t proof;
    std::uint64_t number;
    Rank from;
    Type type;
};

class OfiTransport::Packet : public Fabric::Transfer {
public:
    static constexpr Count capacity = sizeof(Header) + longest_whole_payload;

    explicit Packet(OfiTransport& transport)
        : transport(transport),
          region(transport.fabric_->register_memory(bytes_of_all(bytes), Fabric::Use::messages)) {}
    virtual ~Packet() = default;

    OfiTransport& transport;
    Scratch bytes{capacity};
    std::unique_ptr<Fabric::Region> region;
};

class OfiTransport::Outbound final : public Packet {
public:
    using Packet::Packet;
    void completed(Count size, const std::string& failure) override;
    Channel* channel = nullptr;
};

class OfiTransport::Inbound final : public Packet {
public:
    using Packet::Packet;

    void post() {
        transport.post_or_queue([this] { return transport.fabric_->receive(bytes_of_all(bytes), *region, *this); });
    }

    void completed(Count size, const std::string& failure) override {
        // A failure here names no sender, and may be an overlong message from outside the job.
        if (failure.empty()) transport.arrived({bytes.data(), static_cast<std::size_t>(size)});
        post();
    }
};

/// The link to one rank.
class OfiTransport::Channel final : public Link {
public:
    Channel(OfiTransport& transport, Rank rank)
        : transport(transport),
          rank(rank),
          address(transport.fabric_->add_peer(transport.user_.address_of(rank).fabric_address)),
          own_proof_(proof_for(transport.job_, transport.job_.rank, rank)),
          its_proof_(proof_for(transport.job_, rank, transport.job_.rank)) {
        takes_long_payloads = true;
        log_connection(transport.job_, transport.user_.address_of(rank), text("ofi ({})", transport.fabric_->provider));
    }

    bool try_send(const Frame& frame, const Buffer& payload) override {
        return send(Header::Type::frame, frame, payload);
    }

    ZeroCopy try_send_zero_copy(const Frame& frame, const Buffer& payload) override {
        if (payload.size() <= longest_whole_payload) return Link::try_send_zero_copy(frame, payload);
        if (exposed_) return ZeroCopy::refused;
        exposed_ = transport.fabric_->register_memory(payload, Fabric::Use::read_by_peer);
        transport.post_or_queue([this, frame, remote = RemotePayload{exposed_->remote, payload.size()}] {
            return send(Header::Type::rts, frame, bytes_of(remote));
        });
        return ZeroCopy::under_way;
    }

    [[nodiscard]] bool holds_payload() const override { return exposed_ != nullptr; }
    bool release_memory() override { return exposed_ == nullptr && reads_in_place == 0; }
    [[nodiscard]] bool dormant() const override { return needs_nothing_; }

    void tell(Header::Type type) {
        const auto count = [this, type](int step) {
            if (is_for_closing(type)) {
                unposted_ += step;
            } else {
                count_needed(step);
            }
        };
        count(1);
        transport.post_or_queue([this, type, count] {
            if (!send(type, {}, {})) return false;
            count(-1);
            return true;
        });
    }

    void sent(Header::Type type, const std::string& failure) {
        --in_flight_;
        if (is_for_closing(type)) return;
        count_needed(-1);
        if (!failure.empty() && !needs_nothing_) lose(failure);
    }

    [[nodiscard]] bool is_sender_of(const Header& header) const { return header.proof == its_proof_; }

    /// Puts the packets in order, because completions keep none, even where messages do.
    void arrived(std::uint64_t number, std::span<const std::byte> packet) {
        if (number != received_) {
            early_.try_emplace(number, packet.begin(), packet.end());
            return;
        }
        handle(packet);
        while (!early_.empty() && early_.begin()->first == received_) handle(early_.extract(early_.begin()).mapped());
    }

    bool close() {
        if (closing_since_ == 0) {
            closing_since_ = now();
            if (!needs_nothing_) tell(Header::Type::close);
        }
        if (now() - closing_since_ > linger) return needs_nothing_ || needed_ == 0;
        return needs_nothing_ && in_flight_ + unposted_ + needed_ == 0;
    }

    void lose(const std::string& failure) {
        if (transport.loss_.is_set()) return;
        const std::string why =
            text("lost the connection to {} over ofi ({}): {}", transport.user_.address_of(rank).label(transport.job_),
                 transport.fabric_->provider, failure);
        transport.loop_.set(transport.loss_, now() + time_for_launcher, [why] { fail(Err::other, "{}", why); });
    }

    OfiTransport& transport;
    const Rank rank;
    const Fabric::Index address;
    int reads_in_place = 0;  ///< RMA reads under way into memory that the worker has named.

private:
    static bool is_for_closing(Header::Type type) { return type >= Header::Type::close; }

    void count_needed(int step) {
        needed_ += step;
        transport.unsent_ += step;
        if (step > 0) transport.user_.note_held_frames();
    }

    bool send(Header::Type type, const Frame& frame, const Buffer& payload) {
        if (in_flight_ == most_in_flight) return false;
        Outbound& packet = transport.spare_packet();
        store(packet.bytes.data(), Header{frame, own_proof_, sent_, transport.job_.rank, type});
        payload.pack(packet.bytes.data() + sizeof(Header));
        const Buffer whole(packet.bytes.data(), Count{sizeof(Header)} + payload.size());
        if (!post(whole, packet)) {
            transport.refused_a_send_ = true;
            return false;
        }
        transport.spare_packets_.pop_back();
        packet.channel = this;
        ++sent_;
        ++in_flight_;
        if (is_for_closing(type)) return true;
        count_needed(1);
        needs_nothing_ = false;
        closing_since_ = 0;
        transport.is_closed_ = false;
        return true;
    }

    bool post(const Buffer& whole, Outbound& packet) {
        try {
            return transport.fabric_->send(address, whole, *packet.region, packet);
        } catch (const Error& error) {
            if (!is_for_closing(load<Header>(whole.data()).type)) lose(error.what());
            return false;
        }
    }

    void handle(std::span<const std::byte> packet);

    std::uint64_t own_proof_;
    std::uint64_t its_proof_;
    std::uint64_t sent_ = 0;
    std::uint64_t received_ = 0;
    std::map<std::uint64_t, std::vector<std::byte>> early_;
    std::unique_ptr<Fabric::Region> exposed_;  ///< The payload of the RTS that awaits its FIN.
    int unposted_ = 0;                         ///< Closes and their acknowledgements.
    int in_flight_ = 0;
    int needed_ = 0;              ///< Other packets, in flight or unposted.
    bool needs_nothing_ = false;  ///< It has said so since we last sent it anything.
    Nanoseconds closing_since_ = 0;
};

/// Reads bulk data that a peer has named in an RTS.
class OfiTransport::Fetch final : Fabric::Transfer, public Pooled {
public:
    Fetch(Channel& source, const Frame& frame, const RemotePayload& remote)
        : source_(source),
          transport_(source.transport),
          bulk_{frame, source.rank, nullptr, remote.size},
          remote_(remote.remote) {
        if (remote.size > longest_bulk_payload)
            fail(Err::other, "rank {} has offered {} bytes at once", source.rank, remote.size);
        bulk_.payload = transport_.user_.place_for(bulk_);
        // There is no place if the destination is scattered, or if its operation has been aborted.
        if (bulk_.payload == nullptr) bulk_.payload = (packed_ = Scratch(remote.size)).data();
        unread_ = {bulk_.payload, remote.size};
        region_ = transport_.fabric_->register_memory(unread_, Fabric::Use::read_into);
        if (in_place()) ++source_.reads_in_place;
    }

    void read_on() {
        transport_.post_or_queue(
            [this] { return transport_.fabric_->read(source_.address, remote_, piece(), *region_, *this); });
    }

private:
    [[nodiscard]] bool in_place() const { return packed_.size() == 0; }
    [[nodiscard]] Buffer piece() const { return unread_.first(transport_.fabric_->longest_read); }

    void completed(Count /*size*/, const std::string& failure) override {
        if (!failure.empty()) return source_.lose(failure);
        remote_.address += piece().size();
        unread_ = unread_.after(piece().size());
        if (!unread_.empty()) return read_on();
        region_.reset();
        if (in_place()) --source_.reads_in_place;
        source_.tell(Header::Type::fin);
        transport_.user_.deliver(bulk_);
        delete this;
    }

    Channel& source_;
    OfiTransport& transport_;
    Arrival bulk_;
    Fabric::Remote remote_;
    Buffer unread_;
    Scratch packed_;
    std::unique_ptr<Fabric::Region> region_;
};

void OfiTransport::Channel::handle(std::span<const std::byte> packet) {
    ++received_;
    const auto header = load<Header>(packet.data());
    const std::span payload = packet.subspan(sizeof header);
    switch (header.type) {
        case Header::Type::frame:
            needs_nothing_ = false;
            return transport.user_.deliver({header.frame, rank, payload.data(), std::ssize(payload)});
        case Header::Type::rts:
            if (payload.size() != sizeof(RemotePayload)) break;
            return (new Fetch(*this, header.frame, load<RemotePayload>(payload.data())))->read_on();
        case Header::Type::fin: return exposed_.reset();
        case Header::Type::close: tell(Header::Type::close_ack); [[fallthrough]];
        case Header::Type::close_ack: needs_nothing_ = true; return;
    }
    fail(Err::other, "rank {} has sent a malformed packet", rank);
}

void OfiTransport::Outbound::completed(Count /*size*/, const std::string& failure) {
    transport.spare_packets_.push_back(this);
    channel->sent(load<Header>(bytes.data()).type, failure);
}

OfiTransport::OfiTransport(const Job& job, EventLoop& loop, NetworkUser& user, bool hardware_only, bool other_machines)
    : job_(job),
      loop_(loop),
      fabric_(open_fabric({hardware_only, other_machines, Packet::capacity})),
      user_(user),
      channels_(job_.size) {
    if (fabric_->wait_descriptor >= 0) {
        Descriptor copy(fcntl(fabric_->wait_descriptor, F_DUPFD_CLOEXEC, 0));
        if (!copy) fail_system("wait for libfabric");
        wake_up_.emplace(loop_, std::move(copy), EPOLLIN, [](std::uint32_t /*events*/) { return false; });
    }
    for (int i = 0; i < posted_receives; ++i)
        static_cast<Inbound&>(*packets_.emplace_back(std::make_unique<Inbound>(*this))).post();
}

OfiTransport::~OfiTransport() {
    wake_up_.reset();
    fabric_->stop();
}

void OfiTransport::describe_in(Address& own) const {
    own.fabric = fabric_->provider;
    own.fabric_address = fabric_->own_address;
}

std::unique_ptr<Link> OfiTransport::connect(Rank rank) {
    auto channel = std::make_unique<Channel>(*this, rank);
    channels_[rank] = channel.get();
    return channel;
}

bool OfiTransport::close() {
    bool done = !loss_.is_set();
    for (Channel* channel : channels_) done &= channel == nullptr || channel->close();
    return is_closed_ = done;
}

bool OfiTransport::poll() {
    bool worked = fabric_->poll();
    for (std::size_t waiting = to_retry_.size(); waiting > 0; --waiting) {
        if (to_retry_.front()()) {
            worked = true;
        } else {
            to_retry_.push_back(std::move(to_retry_.front()));
        }
        to_retry_.pop_front();
    }
    return worked;
}

Nanoseconds OfiTransport::longest_sleep() {
    if (!fabric_->prepare_to_sleep()) return 0;
    const bool unannounced = std::exchange(refused_a_send_, false) || !to_retry_.empty() || !wake_up_;
    // Providers also make connections and resend packets only when they are polled.
    return unannounced ? 200 * microsecond : 10 * millisecond;
}

OfiTransport::Outbound& OfiTransport::spare_packet() {
    if (spare_packets_.empty())
        spare_packets_.push_back(&static_cast<Outbound&>(*packets_.emplace_back(std::make_unique<Outbound>(*this))));
    return *spare_packets_.back();
}

void OfiTransport::arrived(std::span<const std::byte> packet) {
    if (packet.size() < sizeof(Header)) return;
    const auto header = load<Header>(packet.data());
    if (header.from < 0 || header.from >= job_.size) return;
    Channel* const& channel = channels_[header.from];
    if (channel == nullptr && header.proof == proof_for(job_, header.from, job_.rank))
        user_.expect({job_.id, header.from});
    if (channel != nullptr && channel->is_sender_of(header)) channel->arrived(header.number, packet);
}

void OfiTransport::post_or_queue(std::function<bool()> post) {
    if (!post()) to_retry_.push_back(std::move(post));
}

}  // namespace chorus
