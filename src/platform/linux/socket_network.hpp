// Linux's network: sockets, and libfabric where the job has it. This is where the transport is chosen.
#pragma once

#include <future>

#include "platform/linux/event_wait.hpp"
#include "transport/network.hpp"
#include "transport/ofi/ofi_transport.hpp"
#include "transport/tcp/agreement.hpp"
#include "transport/tcp/socket_transport.hpp"

namespace chorus {

class SocketNetwork final : public Network {
public:
    SocketNetwork(const Job& job, NetworkUser& user, ShmTransport& shm);
    ~SocketNetwork() override;

    void open_for_job(Address& own, bool several_nodes) override;
    void begin_agreement(const Address& own) override;
    void await_agreement() override;
    [[nodiscard]] bool has_agreed() const override { return !verdict_.valid(); }
    void open_for_guests(Address& own, Reach reach) override;

    [[nodiscard]] CheckpointObstacle obstacle_to_checkpoint() const override;
    void on_checkpoint_event(CheckpointEvent event) override;
    void reopen_for_job(Address& own) override;

    [[nodiscard]] Route route_to(PeerId id) override;
    Card* card() override;
    [[nodiscard]] std::unique_ptr<Link> connect(PeerId id, ProcessId identity) override;
    void hang_up(ProcessId identity) override { sockets_.hang_up(identity); }
    bool close() override;

    bool poll(bool busy) override;
    void hurry() override { loop_.hurry(); }
    void skim() override { loop_.skim(); }
    [[nodiscard]] bool may_sleep() const override { return loop_.may_sleep(); }
    [[nodiscard]] bool holds_frames() const override { return fabric_ && fabric_->holds_frames(); }

    Nanoseconds longest_sleep() override;
    void sleep(Doorbell& bell, Doorbell::Armed armed, Nanoseconds limit) override { wait_.sleep(bell, armed, limit); }
    int arm_descriptor(Doorbell& bell, Nanoseconds limit) override;
    void raise_descriptor(Doorbell& bell) override { wait_.raise_descriptor(bell); }
    EventLoop& event_loop() override { return loop_; }

private:
    void listen_for_tcp(Address& own);
    std::unique_ptr<OfiTransport> open_ofi(Address& own, OfiTransport::Purpose purpose, bool several_nodes);
    bool agree_on_fabric(const Address& own);
    std::string try_out_fabric(const Address& own);
    void take_verdict();
    static void close_fabric_at_exit();

    const Job& job_;
    NetworkUser& user_;
    const std::string transport_;  ///< The parameter.
    const bool forced_;            ///< It names a network, which even processes that could share memory then use.
    EventLoop loop_;
    EventWait wait_{loop_};
    SocketTransport sockets_;
    std::unique_ptr<OfiTransport> fabric_;  ///< If there is one, it leads to the job's ranks on other nodes.
    bool had_fabric_ = false;               ///< Until the last checkpoint.

    // A thread of its own agrees with the other ranks, so that none waits for what another's program does.
    // These two are that thread's for as long as the verdict is pending.
    std::unique_ptr<OfiTransport> candidate_;  ///< If the job settles on TCP, it stays here until exit.
    std::optional<Agreement> agreement_;
    std::future<bool> verdict_;
};

}  // namespace chorus
