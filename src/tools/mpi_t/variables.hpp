// The performance variables of the tool information interface.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "engine/observers.hpp"

namespace chorus::tools {

struct PerformanceVariable {
    /// A level is what it is now. The others only grow, while a tool listens.
    enum class Class : std::uint8_t { level, counter, aggregate };

    std::string_view name;
    std::string_view category;
    Class variable_class;
    Count (*read)();
    const char* description;

    [[nodiscard]] bool continuous() const { return variable_class == Class::level; }
};

std::span<const PerformanceVariable> performance_variables();

struct MessageCounts {
    Count messages = 0;
    std::array<Count, 3> bytes{};  ///< By Route.
};

void count_traffic(const EngineEvent& event);

/// One handle's view of a variable: what it has grown by while the handle was started.
class Meter {
public:
    explicit Meter(const PerformanceVariable& variable) : variable(variable), running_(variable.continuous()) {}

    [[nodiscard]] Count read() const { return offset_ + (running_ ? variable.read() : 0); }
    void write(Count value) { offset_ += value - read(); }

    void run(bool running) {
        const Count value = read();
        running_ = running;
        write(value);
    }

    const PerformanceVariable& variable;

private:
    bool running_;
    Count offset_ = 0;
};

}  // namespace chorus::tools
