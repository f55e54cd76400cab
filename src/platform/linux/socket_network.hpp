// Linux's network: sockets, and libfabric where the job has it. This is where the transport is chosen.
#pragma once

#include "platform/linux/event_wait.hpp"
#include "transport/network.hpp"
#include "transport/ofi/ofi_transport.hpp"
#include "transport/tcp/socket_transport.hpp"

namespace chorus {

class SocketNetwork final : public Network {
public:
    SocketNetwork(const Job& job, NetworkUser& user, ShmTransport& shm);
    ~SocketNetwork() override;

    void open_for_job(Address& own, bool several_nodes) override;
    void agree_with_job(const Address& own) override;
    void open_for_guests(Address& own, Reach reach) override;

    [[nodiscard]] Route route_to(PeerId id) const override {
        return fabric_ && id < job_.size ? Route::ofi : Route::tcp;
    }
    [[nodiscard]] std::unique_ptr<Link> connect(PeerId id, ProcessId identity) override;
    void hang_up(ProcessId identity) override { sockets_.hang_up(identity); }
    bool close() override;

    bool poll(bool busy) override;
    void hurry() override { loop_.hurry(); }
    [[nodiscard]] bool may_sleep() const override { return loop_.may_sleep(); }
    [[nodiscard]] bool holds_frames() const override { return fabric_ && fabric_->holds_frames(); }

    Nanoseconds longest_sleep() override;
    void sleep(Doorbell& bell, Doorbell::Armed armed, Nanoseconds limit) override { wait_.sleep(bell, armed, limit); }
    int arm_descriptor(Doorbell& bell, Nanoseconds limit) override;
    void raise_descriptor(Doorbell& bell) override { wait_.raise_descriptor(bell); }
    EventLoop& event_loop() override { return loop_; }

private:
    void listen_for_tcp(Address& own);
    void open_ofi(Address& own, bool several_nodes);
    static void close_fabric_at_exit();

    const Job& job_;
    NetworkUser& user_;
    const std::string transport_;  ///< The parameter.
    const bool forced_;            ///< It names a network, which even processes that could share memory then use.
    EventLoop loop_;
    EventWait wait_{loop_};
    SocketTransport sockets_;
    std::unique_ptr<OfiTransport> fabric_;  ///< If there is one, it leads to the job's ranks on other nodes.
};

}  // namespace chorus
