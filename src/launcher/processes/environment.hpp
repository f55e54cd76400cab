// The variables for a child. Unlike with getenv and setenv, a step costs little however many there are.
#pragma once

#include <map>
#include <optional>

#include "launcher/common/messages.hpp"

namespace chorus::launcher {

class Environment {
public:
    /// Starts as this process's own.
    Environment();

    /// Starts as `base`, without copying it. That must outlive it, and keeps its variables whatever is removed here.
    explicit Environment(const Environment* base) : base_(base) {}

    void set(std::string_view assignment);
    void set(std::string_view name, std::string_view value) { values_[std::string(name)] = value; }

    /// Removes the variables whose names begin so, or with `NAME=` just that one.
    void remove_all(std::string_view prefix);

    [[nodiscard]] std::optional<std::string_view> get(std::string_view name) const;
    [[nodiscard]] Words assignments() const;

    /// Makes it this process's own.
    void install() const;

private:
    const Environment* base_ = nullptr;
    std::map<std::string, std::string, std::less<>> values_;
};

}  // namespace chorus::launcher
