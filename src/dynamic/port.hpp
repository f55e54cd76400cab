// Ports, at which the leader of one group answers that of another.
//
// A caller knocks with the port's secret and its greeting. When the port's owner accepts, it answers with the port's
// id, its own greeting and its address. The caller's address then seals it; until that, the caller may hang up.
#pragma once

#include <deque>
#include <memory>

#include "dynamic/greeting.hpp"
#include "dynamic/line.hpp"
#include "dynamic/own_socket.hpp"
#include "dynamic/port_name.hpp"
#include "engine/needs.hpp"

namespace chorus {

class Port : Pinned {
public:
    explicit Port(Reach reach);

    [[nodiscard]] std::string name() const { return name_.spelled(); }

    /// Waits for a caller that knows the secret. Nothing if the descriptor `interruption` turns readable first.
    /// Fails if `group` does.
    std::optional<Bridge> answer(int interruption, const Health* group = nullptr);

    /// Refuses callers, and fails an answer() that another thread is waiting in.
    void close();

private:
    std::optional<Bridge> answer_first_caller();
    bool admit_one();

    PortName name_;
    std::deque<OwnSocket> listeners_;
    std::deque<Line> callers_;  ///< Those that have yet to knock, oldest first.
    bool answering_ = false;
    bool closed_ = false;
    ExternalWait open_{"has an open port"};
};

/// Fails if the port is not there, if `group` fails, or if there is no answer after `patience`; zero is for ever.
Bridge call_port(const PortName& name, Nanoseconds patience, const Health& group);

// The ports that the program has open.
std::string open_port();
std::shared_ptr<Port> own_port(std::string_view name);
void close_port(std::string_view name);
void close_all_ports();

}  // namespace chorus
