// Runs and watches the ranks of the host that this process is on: in mpiexec itself, or in its agent.
#pragma once

#include <optional>

#include "launcher/foreign_mpi.hpp"
#include "launcher/host.hpp"
#include "launcher/line_reader.hpp"
#include "launcher/outbox.hpp"
#include "launcher/rank_watch.hpp"

namespace chorus::launcher {

class LocalHost final : public Host {
public:
    enum class InputFrom : std::uint8_t { own_input, orders };

    LocalHost(Listener listener, InputFrom input_from) : listener_(std::move(listener)), input_from_(input_from) {}

    void obey(Order order) override;
    void prepare(Loop& loop) override;
    void child_ended(const Ending& child) override;

private:
    struct Process {
        pid_t pid;                  ///< 0 once it has ended.
        bool reported = false;      ///< Its Exit has been told.
        bool left_early = false;    ///< It ended before an MPI program took its place, which one may still do.
        int looks_since_death = 0;  ///< Of the MPI program that it, a wrapper, has started.
        Count last_letter = 0;
    };

    void carry_out(Plan& plan);
    void carry_out(Signal signal);
    void carry_out(End end);
    void carry_out(const Input& input);
    void carry_out(HoldOutput order) { holding_output_ = order.hold; }
    void carry_out(const Cards& all);
    void carry_out(Question question);
    void carry_out(NameHelpers order);
    void carry_out(Release /*order*/) { released_ = true; }

    void start_rank(int place, int no_input);
    void signal_ranks(Signal signal);
    void look_at_reports();
    void look_for_foreign_mpi();
    void look_behind_wrapper(int place);
    void offer_cards();
    void pass_on_letters(int place);
    void feed_input(Loop& loop);
    void report_exit(int place, int status, int signal);
    [[nodiscard]] bool output_is_open() const;
    void wind_down(Loop& loop);

    Listener listener_;
    InputFrom input_from_;
    std::optional<RankStarter> starter_;
    std::optional<RankWatch> watch_;
    ForeignMpiWatch foreign_mpi_;
    std::vector<Process> processes_;   ///< By place.
    std::vector<LineReader> readers_;  ///< Two for each place.
    int running_ = 0;

    Descriptor input_pipe_;
    Outbox input_;
    bool input_pending_ = false;

    bool holding_output_ = false;
    bool told_of_mpi_ = false;
    bool cards_to_offer_ = false;
    bool quiet_ = false;
    bool released_ = false;
    bool ending_ = false;
    bool done_ = false;
    Nanoseconds next_look_ = 0;
    Nanoseconds deadline_ = 0;  ///< For the processes of a job that is ending; 0 once the ranks have had SIGKILL.
};

}  // namespace chorus::launcher
