#include "transport/tcp/socket_transport.hpp"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/error.hpp"
#include "os/local_socket.hpp"
#include "process/parameters.hpp"
#include "transport/tcp/dial.hpp"
#include "transport/tcp/wire.hpp"

namespace chorus {

/// The link to one peer, which has at most one socket at a time. So frames keep their order when it is closed and made
/// again.
class SocketTransport::Connection final : public Link, Dial::Caller {
public:
    Connection(SocketTransport& transport, PeerId id) : context_(transport.context_), transport_(transport), id_(id) {}

    bool try_send(const Frame& frame, const Buffer& payload) override {
        if (payload.on_device() || !ready()) return false;
        if (open_->inbox) return open_->inbox->try_send(frame, payload);
        const bool sent = payload.size() <= longest_in_burst ? send_short(frame, payload)
                                                             : open_->writer.send(*open_->socket, frame, payload);
        return after_writing(sent);
    }

    ZeroCopy try_send_zero_copy(const Frame& frame, const Buffer& payload) override {
        if (!ready()) return ZeroCopy::refused;
        if (open_->inbox) return Link::try_send_zero_copy(frame, payload);
        const ZeroCopy outcome = open_->writer.send_zero_copy(*open_->socket, frame, payload);
        return after_writing(outcome);
    }

    [[nodiscard]] bool holds_payload() const override { return open_ && open_->writer.holds_payload(); }

    // The reader asks for a place before each read, so it holds none in between.
    bool release_memory() override {
        if (open_) open_->writer.copy_payload();
        return true;
    }

    bool has_room(Count size, Count piece) override {
        if (!open_) return false;
        return open_->inbox ? open_->inbox->has_room(size, piece) : takes_at_once(*open_->socket, size);
    }
    DirectAccess* direct_access() override { return open_ && open_->inbox ? open_->inbox->direct_access() : nullptr; }
    [[nodiscard]] bool dormant() const override { return open_ ? open_->hanging_up : !dial_; }

    void abandon() override {
        abandoned_ = true;
        loss_.cancel();
        open_.reset();
        dial_.reset();
    }

    /// The peer has called us. If both call at once, the call of the lesser process stands.
    void admit(Handshake& handshake) {
        if (abandoned_) return;
        const bool ours_stands = dial_ && dial_->said_hello() && context_.job.identity() < handshake.message.from;
        if (open_ || ours_stands) return handshake.say(HandshakeMessage::Step::crossed, context_.job.secret);
        handshake.say(HandshakeMessage::Step::welcome, context_.job.secret, transport_.shared_memory_.own_place(id_));
        answered(handshake);
    }

    void hang_up() {
        if (!open_ || std::exchange(open_->hanging_up, true)) return;
        open_->inbox.reset();
        wind_down();
    }

    bool close() {
        if (dial_ && !dial_->said_hello()) dial_.reset();
        if (!open_) return !dial_ && !loss_.is_set();
        if (!send_close()) return false;
        // If we exit with input unread, the kernel drops whatever has not been acknowledged.
        int unacknowledged = 0;
        if (open_->local || open_->writer.error() != 0) return true;
        return ioctl(*open_->socket, SIOCOUTQ, &unacknowledged) != 0 || unacknowledged == 0;
    }

    void check_for_cut(const Parameter& timeout) {
        if (open_ && !open_->local && gone_unanswered(*open_->socket, timeout.number)) ended(ETIMEDOUT);
    }

private:
    static constexpr Count longest_in_burst = 4 * KiB;
    static constexpr int shortest_burst = 3;
    static constexpr Nanoseconds time_to_fill_packet = 30 * microsecond;

    struct Open {
        Open(Connection& connection, Handshake& handshake)
            : socket(connection.context_.loop, handshake.socket.release(), EPOLLIN,
                     [&connection](std::uint32_t events) { return connection.handle(events); }),
              local(handshake.local),
              route(local ? "shared memory" : text("tcp ({})", far_end_of(*socket).value_or("closed"))),
              reader(connection.id_, connection.transport_.user_, connection.transport_.spare_buffer_) {}

        Watch socket;
        bool local;
        std::string route;
        FrameReader reader;
        FrameWriter writer;
        std::unique_ptr<Link> inbox;
        int read_error = 0;
        std::uint64_t burst_poll = 0;
        Count burst = 0;                 ///< How many short frames have been sent in that poll of the event loop.
        Nanoseconds acknowledge_at = 0;  ///< Zero if no acknowledgement is owed.
        bool sent_close = false;         ///< It is the last thing that we have sent.
        bool hanging_up = false;
        bool input_ended = false;
    };

    [[nodiscard]] Address address() const { return transport_.user_.address_of(id_); }
    [[nodiscard]] std::string label() const { return address().label(context_.job); }

    bool ready() {
        if (open_) return !open_->hanging_up && !open_->input_ended;
        if (!dial_ && !loss_.is_set() && !abandoned_) {
            dial_ = std::make_unique<Dial>(context_, static_cast<Caller&>(*this), address(),
                                           transport_.shared_memory_.own_place(id_));
        }
        return false;
    }

    void answered(Handshake& handshake) override {
        open_ = std::make_unique<Open>(*this, handshake);
        if (handshake.local)
            open_->inbox = transport_.shared_memory_.visit(id_, *handshake.memory, handshake.message.inbox);
        takes_long_payloads = !handshake.local;
        log_connection(context_.job, address(), open_->route);
        if (!handshake.local && !transport_.next_look_.is_set()) transport_.look_for_cut_links();
        loss_.cancel();
        dial_.reset();
    }

    void unanswered(const std::string& why) override {
        const bool refused = why.find(std::strerror(ECONNREFUSED)) != std::string::npos;
        lose(text("cannot reach {}: {}{}", label(), why, refused ? "; it may have finalized and exited" : ""));
    }

    /// A burst of short frames shares packets. The kernel holds them, not this process, so they leave even if it goes
    /// off to compute: the receiver acknowledges each packet soon after it reads it, which releases the next.
    bool send_short(const Frame& frame, const Buffer& payload) {
        if (std::exchange(open_->burst_poll, context_.loop.polls()) != context_.loop.polls()) open_->burst = 0;
        const bool burst_begins = ++open_->burst == shortest_burst;
        open_->writer.wants_acknowledgement |= burst_begins;
        const bool sent = open_->writer.send(*open_->socket, frame, payload);
        if (burst_begins) {
            gather_short_writes(*open_->socket, true);
            context_.loop.remind(open_->socket);
        }
        return sent;
    }

    template <class Result>
    Result after_writing(Result result) {
        open_->sent_close = false;
        context_.loop.expect_input_on(open_->socket);
        context_.loop.hurry();
        watch();
        return result;
    }

    void watch() {
        open_->socket.wait_for((open_->input_ended ? 0U : EPOLLIN) | (open_->writer.stalled() ? EPOLLOUT : 0U));
    }

    bool handle(std::uint32_t events) {
        if (std::exchange(open_->writer.wants_acknowledgement, false)) gather_short_writes(*open_->socket, false);
        if (events == 0 && open_->acknowledge_at != 0) acknowledge_when_due();
        const bool resuming = open_->writer.stalled() && (events & (EPOLLOUT | EPOLLERR | EPOLLHUP)) != 0;
        if (resuming) {
            open_->writer.resume(*open_->socket);
            watch();
            wind_down();
        }
        return (open_ && !open_->input_ended && (events & ~EPOLLOUT) != 0 && read()) || resuming;
    }

    /// Acknowledging at once would release the sender's next packet with hardly anything in it. The delay does not hold
    /// up a sender that starts to wait, because that one sends what its kernel has gathered.
    void acknowledge_when_due() {
        if (now() < open_->acknowledge_at) return context_.loop.remind(open_->socket);
        acknowledge_now(*open_->socket);
        open_->acknowledge_at = 0;
    }

    bool read() {
        FrameReader& reader = open_->reader;
        Count size = 0;
        int error = 0;
        try {
            const std::span<iovec> space = reader.space();
            msghdr message{.msg_iov = space.data(), .msg_iovlen = space.size()};
            size = up_to_true_end([&] {
                return space.size() == 1 ? recv(*open_->socket, space[0].iov_base, space[0].iov_len, MSG_DONTWAIT)
                                         : recvmsg(*open_->socket, &message, MSG_DONTWAIT);
            });
            error = errno;
            reader.take(std::max<Count>(size, 0));
        } catch (const Error& nonsense) {
            fail(Err::other, "on the connection to {} over {}: {}", label(), open_->route, nonsense.what());
        }
        if (size > 0) {
            if (!open_->local) context_.loop.expect_input_on(open_->socket);
            if (!open_->local && reader.owes_acknowledgement() && open_->acknowledge_at == 0) {
                open_->acknowledge_at = now() + (reader.received_close() ? 0 : time_to_fill_packet);
                acknowledge_when_due();
            }
        } else if (size == 0) {
            ended(open_->read_error != 0 ? open_->read_error : open_->writer.error());
        } else if (error == EAGAIN || error == EINTR) {
            return false;
        } else if (error == EFAULT) {
            fail(Err::buffer, "the buffer for a message from {} is not in writable memory", label());
        } else if (std::exchange(open_->read_error, error) != 0) {  // A Unix socket has its last input after the error.
            ended(error);
        }
        return true;
    }

    void ended(int error) {
        const bool cut = error != 0 && error != ECONNRESET && error != EPIPE;
        if (open_->hanging_up || (open_->reader.received_close() && !cut)) {
            open_->input_ended = true;
            if (cut) return open_.reset();
            watch();
            return wind_down();
        }
        const Parameter& timeout = parameter("link_timeout");
        const std::string why = !cut                 ? "it has ended without finalizing MPI"
                                : error == ETIMEDOUT ? text("no answer within {}={}", timeout.variable(), timeout.value)
                                                     : explain_errno(error);
        lose(text("lost the connection to {} over {}: {}", label(), open_->route, why));
    }

    /// The side that hangs up reads on until the other has finished its frame and closed.
    void wind_down() {
        if (open_->writer.stalled()) return;
        if (open_->input_ended) return open_.reset();
        if (open_->hanging_up && send_close()) shutdown(*open_->socket, SHUT_WR);
    }

    bool send_close() {
        if (!open_->sent_close) open_->sent_close = open_->writer.send_close(*open_->socket);
        watch();
        return open_->sent_close;
    }

    void lose(std::string why) {
        if (transport_.user_.take_for_dead(id_)) return abandon();
        context_.loop.set(loss_, now() + time_for_launcher(context_.job),
                          [why = std::move(why)] { fail(Err::other, "{}", why); });
        open_.reset();
        dial_.reset();
    }

    SocketContext context_;
    SocketTransport& transport_;
    PeerId id_;
    std::unique_ptr<Dial> dial_;
    std::unique_ptr<Open> open_;
    Alarm loss_;
    bool abandoned_ = false;
};

SocketTransport::SocketTransport(SocketContext context, ShmTransport& shared_memory, NetworkUser& user)
    : listener(context, [this](Handshake& handshake) { admit(handshake); }),
      context_(context),
      shared_memory_(shared_memory),
      user_(user) {}

std::unique_ptr<Link> SocketTransport::connect(PeerId id, ProcessId identity) {
    auto connection = std::make_unique<Connection>(*this, id);
    connections_[identity] = connection.get();
    return connection;
}

void SocketTransport::admit(Handshake& handshake) {
    user_.expect(handshake.message.from);
    const auto known = connections_.find(handshake.message.from);
    if (known == connections_.end()) return handshake.say(HandshakeMessage::Step::refused, {});
    known->second->admit(handshake);
}

void SocketTransport::hang_up(ProcessId identity) {
    if (const auto known = connections_.find(identity); known != connections_.end()) known->second->hang_up();
}

bool SocketTransport::close() {
    bool done = true;
    for (const auto& [identity, connection] : connections_) done &= connection->close();
    return done;
}

void SocketTransport::forget_own_job() {
    std::erase_if(connections_, [&](const auto& entry) { return entry.first.job == context_.job.id; });
    listener.close_port();
}

void SocketTransport::look_for_cut_links() {
    const Parameter& timeout = parameter("link_timeout");
    next_look_.routine = true;
    context_.loop.set(next_look_, now() + timeout.number / 8, [this, &timeout] {
        for (const auto& [identity, connection] : connections_) connection->check_for_cut(timeout);
        look_for_cut_links();
    });
}

}  // namespace chorus
