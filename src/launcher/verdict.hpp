// What the ranks' exits mean for the job: its status, whether it must end, and what to tell the user.
#pragma once

#include <optional>

#include "launcher/console.hpp"

namespace chorus::launcher {

class Verdict {
public:
    explicit Verdict(Console& console) : console_(console) {}

    [[nodiscard]] int status() const { return status_.value_or(0); }
    [[nodiscard]] bool must_end() const { return must_end_; }

    void rank_exited(const Exit& exit, std::string_view host);
    void mpi_is_in_use();

    /// Only the first cause is told, since the rest mostly follow from it. An empty one is not told at all.
    void end_job(int status, std::string_view why);

private:
    void check_for_deserter();

    Console& console_;
    std::optional<int> status_;
    bool must_end_ = false;
    bool blames_abort_ = false;
    bool mpi_in_use_ = false;
    std::string deserter_;  ///< A rank that exited without initializing MPI.
};

}  // namespace chorus::launcher
