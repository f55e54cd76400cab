#include "transport/ofi/ofi_transport.hpp"

#include <fcntl.h>

#include <map>

#include "base/pool.hpp"

namespace chorus {
namespace {

constexpr int posted_receives = 32;

/// So that a peer which does not listen cannot tie up the packets that others need.
constexpr int most_in_flight = 32;

/// How long a rank that is leaving waits for an exchange of farewells, whose last packet can always be lost.
constexpr Nanoseconds linger = second;

/// Any process on the fabric can send to us, so every packet shows that its sender knows the job's secret.
std::uint64_t proof_for(Rank from, Rank to) {
    const std::array pair{from, to};
    return keyed_hash(job().secret, std::as_bytes(std::span(pair)));
}

struct Lent {
    Fabric::Remote remote;
    Count size;
};

}  // namespace

struct OfiTransport::Header {
    enum class Type : std::uint8_t {
        frame,
        loan,  ///< A frame of bulk data; a Lent.
        loan_returned,
        farewell,  ///< The sender needs nothing more.
        receipt,   ///< Everything up to the farewell has arrived.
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
        : transport(transport), region(transport.fabric_->enroll(bytes_of_all(bytes), Fabric::Use::messages)) {}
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
        transport.insist([this] { return transport.fabric_->receive(bytes_of_all(bytes), *region, *this); });
    }

    void completed(Count size, const std::string& failure) override {
        // A failure here names no sender, and may be a stranger's overlong message.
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
          address(transport.fabric_->add_peer(transport.directory_.card_of(rank).fabric_address)),
          own_proof_(proof_for(job().rank, rank)),
          its_proof_(proof_for(rank, job().rank)) {
        takes_long_payloads = true;
        log_connection(transport.directory_.card_of(rank), text("ofi ({})", transport.fabric_->provider));
    }

    bool try_send(const Frame& frame, const Buffer& payload) override {
        const bool sent = send(Header::Type::frame, frame, payload);
        if (sent) count_on_network(rank, payload.size(), 1);
        return sent;
    }

    Loan try_lend(const Frame& frame, const Buffer& payload) override {
        if (payload.size() <= longest_whole_payload) return Link::try_lend(frame, payload);
        if (borrowed_) return Loan::refused;
        borrowed_ = transport.fabric_->enroll(payload, Fabric::Use::read_by_peer);
        transport.insist([this, frame, lent = Lent{borrowed_->remote, payload.size()}] {
            return send(Header::Type::loan, frame, bytes_of(lent));
        });
        count_on_network(rank, payload.size(), 1);
        return Loan::kept;
    }

    [[nodiscard]] bool borrowing() const override { return borrowed_ != nullptr; }
    [[nodiscard]] bool dormant() const override { return needs_nothing_; }

    void tell(Header::Type type) {
        const auto count = [this, type](int step) { is_courtesy(type) ? void(unposted_ += step) : count_needed(step); };
        count(1);
        transport.insist([this, type, count] {
            if (!send(type, {}, {})) return false;
            count(-1);
            return true;
        });
    }

    void sent(Header::Type type, const std::string& failure) {
        --in_flight_;
        if (is_courtesy(type)) return;
        count_needed(-1);
        if (!failure.empty() && !needs_nothing_) lose(failure);
    }

    [[nodiscard]] bool is_sender_of(const Header& header) const { return header.proof == its_proof_; }

    /// Completions keep no order, even where messages do.
    void arrived(std::uint64_t number, std::span<const std::byte> packet) {
        if (number != received_) return void(early_.try_emplace(number, packet.begin(), packet.end()));
        handle(packet);
        while (!early_.empty() && early_.begin()->first == received_) handle(early_.extract(early_.begin()).mapped());
    }

    bool take_leave() {
        if (leaving_since_ == 0) {
            leaving_since_ = now();
            if (!needs_nothing_) tell(Header::Type::farewell);
        }
        if (now() - leaving_since_ > linger) return needs_nothing_ || needed_ == 0;
        return needs_nothing_ && in_flight_ + unposted_ + needed_ == 0;
    }

    void lose(const std::string& failure) {
        if (transport.loss_.is_set()) return;
        const std::string why = text("lost the connection to {} over ofi ({}): {}",
                                     transport.directory_.card_of(rank).label(), transport.fabric_->provider, failure);
        transport.loss_.set(now() + time_for_launcher, [why] { fail(Err::other, "{}", why); });
    }

    OfiTransport& transport;
    const Rank rank;
    const Fabric::Address address;

private:
    static bool is_courtesy(Header::Type type) { return type >= Header::Type::farewell; }

    void count_needed(int step) {
        needed_ += step;
        transport.unsent_ += step;
        if (step > 0) transport.recipient_.note_held_frames();
    }

    bool send(Header::Type type, const Frame& frame, const Buffer& payload) {
        if (in_flight_ == most_in_flight) return false;
        Outbound& packet = transport.spare_packet();
        store(packet.bytes.data(), Header{frame, own_proof_, sent_, job().rank, type});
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
        if (is_courtesy(type)) return true;
        count_needed(1);
        needs_nothing_ = false;
        leaving_since_ = 0;
        transport.has_left_ = false;
        return true;
    }

    bool post(const Buffer& whole, Outbound& packet) {
        try {
            return transport.fabric_->send(address, whole, *packet.region, packet);
        } catch (const Error& error) {
            if (!is_courtesy(load<Header>(whole.data()).type)) lose(error.what());
            return false;
        }
    }

    void handle(std::span<const std::byte> packet);

    std::uint64_t own_proof_;
    std::uint64_t its_proof_;
    std::uint64_t sent_ = 0;
    std::uint64_t received_ = 0;
    std::map<std::uint64_t, std::vector<std::byte>> early_;
    std::unique_ptr<Fabric::Region> borrowed_;
    int unposted_ = 0;  ///< Farewells and receipts.
    int in_flight_ = 0;
    int needed_ = 0;              ///< Other packets, in flight or unposted.
    bool needs_nothing_ = false;  ///< It has said so since we last sent it anything.
    Nanoseconds leaving_since_ = 0;
};

/// Reads bulk data that a peer has lent.
class OfiTransport::Fetch final : Fabric::Transfer, public Pooled {
public:
    Fetch(Channel& lender, const Frame& frame, const Lent& lent)
        : lender_(lender),
          transport_(lender.transport),
          bulk_{frame, lender.rank, nullptr, lent.size},
          remote_(lent.remote) {
        if (lent.size > longest_bulk_payload)
            fail(Err::other, "rank {} has lent {} bytes at once", lender.rank, lent.size);
        bulk_.payload = transport_.recipient_.place_for(bulk_);
        if (bulk_.payload == nullptr) bulk_.payload = (packed_ = Scratch(lent.size)).data();
        unread_ = {bulk_.payload, lent.size};
        region_ = transport_.fabric_->enroll(unread_, Fabric::Use::read_into);
    }

    void read_on() {
        transport_.insist(
            [this] { return transport_.fabric_->read(lender_.address, remote_, piece(), *region_, *this); });
    }

private:
    [[nodiscard]] Buffer piece() const { return unread_.first(transport_.fabric_->longest_read); }

    void completed(Count /*size*/, const std::string& failure) override {
        if (!failure.empty()) return lender_.lose(failure);
        remote_.address += piece().size();
        unread_ = unread_.after(piece().size());
        if (!unread_.empty()) return read_on();
        region_.reset();
        lender_.tell(Header::Type::loan_returned);
        transport_.recipient_.deliver(bulk_);
        delete this;
    }

    Channel& lender_;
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
            return transport.recipient_.deliver({header.frame, rank, payload.data(), std::ssize(payload)});
        case Header::Type::loan:
            if (payload.size() != sizeof(Lent)) break;
            return (new Fetch(*this, header.frame, load<Lent>(payload.data())))->read_on();
        case Header::Type::loan_returned: return borrowed_.reset();
        case Header::Type::farewell: tell(Header::Type::receipt); [[fallthrough]];
        case Header::Type::receipt: needs_nothing_ = true; return;
    }
    fail(Err::other, "rank {} has sent a malformed packet", rank);
}

void OfiTransport::Outbound::completed(Count /*size*/, const std::string& failure) {
    transport.spare_packets_.push_back(this);
    channel->sent(load<Header>(bytes.data()).type, failure);
}

OfiTransport::OfiTransport(bool hardware_only, bool other_machines, Recipient recipient, Directory directory)
    : fabric_(open_fabric({hardware_only, other_machines, Packet::capacity})),
      recipient_(recipient),
      directory_(directory),
      channels_(job().size) {
    if (fabric_->wait_descriptor >= 0) {
        Descriptor copy(fcntl(fabric_->wait_descriptor, F_DUPFD_CLOEXEC, 0));
        if (!copy) fail_system("wait for libfabric");
        wake_up_.emplace(std::move(copy), EPOLLIN, [](std::uint32_t /*events*/) { return false; });
    }
    for (int i = 0; i < posted_receives; ++i)
        static_cast<Inbound&>(*packets_.emplace_back(std::make_unique<Inbound>(*this))).post();
    Poller::get().device = this;
}

OfiTransport::~OfiTransport() {
    Poller::running->device = nullptr;
    wake_up_.reset();
    fabric_->stop();
}

void OfiTransport::describe_in(Card& own) const {
    own.fabric = fabric_->provider;
    own.fabric_address = fabric_->own_address;
}

std::unique_ptr<Link> OfiTransport::connect(Rank rank) {
    auto channel = std::make_unique<Channel>(*this, rank);
    channels_[rank] = channel.get();
    return channel;
}

bool OfiTransport::take_leave() {
    bool done = !loss_.is_set();
    for (Channel* channel : channels_) done &= channel == nullptr || channel->take_leave();
    return has_left_ = done;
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
    if (header.from < 0 || header.from >= job().size) return;
    Channel* const& channel = channels_[header.from];
    if (channel == nullptr && header.proof == proof_for(header.from, job().rank))
        directory_.expect({job().id, header.from});
    if (channel != nullptr && channel->is_sender_of(header)) channel->arrived(header.number, packet);
}

void OfiTransport::insist(std::function<bool()> post) {
    if (!post()) to_retry_.push_back(std::move(post));
}

}  // namespace chorus
