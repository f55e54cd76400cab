// A rank's end of the simulated network. It keeps the packets that have arrived until the worker polls.
#pragma once

#include "machine/wire.hpp"
#include "transport/network.hpp"

namespace chorus::simulation {

class SimulatedNetwork final : public Network {
public:
    SimulatedNetwork(SimulatedRank& rank, NetworkUser& user) : rank_(rank), user_(user) {}
    ~SimulatedNetwork() override;

    void accept(std::unique_ptr<Packet> packet);

    void open_for_job(Address& own, bool several_nodes) override;
    void begin_agreement(const Address& /*own*/) override {}
    void await_agreement() override {}
    [[nodiscard]] Route route_to(PeerId /*id*/) override { return Route::tcp; }
    [[nodiscard]] std::unique_ptr<Link> connect(PeerId id, ProcessId identity) override;
    void hang_up(ProcessId /*identity*/) override {}
    bool close() override;
    bool poll(bool busy) override;
    void hurry() override {}
    [[nodiscard]] bool holds_frames() const override { return false; }
    Nanoseconds longest_sleep() override { return arrived_.empty() ? unlimited : 0; }
    void sleep(Doorbell& bell, Doorbell::Armed armed, Nanoseconds limit) override;

    // A simulation has one job, and no descriptors.
    void open_for_guests(Address& /*own*/, Reach /*reach*/) override { refuse("other jobs"); }
    int arm_descriptor(Doorbell& /*bell*/, Nanoseconds /*limit*/) override { refuse("descriptors"); }
    void raise_descriptor(Doorbell& /*bell*/) override { refuse("descriptors"); }
    EventLoop& event_loop() override { refuse("descriptors"); }

private:
    static constexpr Nanoseconds unlimited = 1'000'000 * second;

    [[noreturn]] static void refuse(const char* what);

    SimulatedRank& rank_;
    NetworkUser& user_;
    List<Packet> arrived_;
    SimulatedThread* watcher_ = nullptr;  ///< An arrival wakes only this thread, as with a real network.
};

}  // namespace chorus::simulation
