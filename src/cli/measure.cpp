// The ranks' side of `chorus tune`: times each algorithm that can serve, and prints the results from rank 0.
#include <algorithm>
#include <cstdlib>

#include "cli/results.hpp"
#include "cli/workloads.hpp"
#include "coll/select/selection.hpp"
#include "process/parameters.hpp"

namespace chorus::cli {
namespace {

constexpr int least_rounds = 3;
constexpr int most_rounds = 9;

/// A copy of MPI_COMM_WORLD on which one algorithm, or "auto", is forced.
class Forced : Pinned {
public:
    Forced(const AnyCatalog& operation, std::string_view algorithm) {
        MPI_Info hints = MPI_INFO_NULL;
        MPI_Info_create(&hints);
        MPI_Info_set(hints, text("coll_{}", operation.name).c_str(), std::string(algorithm).c_str());
        MPI_Comm_dup_with_info(MPI_COMM_WORLD, hints, &comm);
        MPI_Info_free(&hints);
    }
    ~Forced() { MPI_Comm_free(&comm); }

    [[nodiscard]] Selection& selection() const { return Selection::of(*Object::find<Comm>(MPI_Comm_toint(comm))); }

    MPI_Comm comm = MPI_COMM_NULL;
};

/// One algorithm in one race. All ranks see the same times, so they decide alike how many calls to make.
class Runner {
public:
    Runner(const Race& race, const Algorithm& algorithm, Payload& payload)
        : race_(race), algorithm_(algorithm), payload_(payload), forced_(*race.operation, algorithm.name) {}

    /// Finds how many calls fill a lap. The first call is not counted, because it takes memory and opens connections.
    void warm_up(double lap) {
        time_calls();
        double taken = time_calls();
        while (taken < lap / 8) {
            calls_ *= 4;
            taken = time_calls();
        }
        calls_ = std::max<Count>(1, static_cast<Count>(static_cast<double>(calls_) * lap / taken));
    }

    void run_lap() { laps_.push_back(time_calls()); }

    /// The lower quartile, because whatever else the machine does can only add time.
    Timing timing() {
        std::ranges::sort(laps_);
        return {&algorithm_, laps_[laps_.size() / 4] / static_cast<double>(calls_)};
    }

    double seconds_spent = 0;

private:
    /// The root moves on with each call, or it could run ahead and hide the time that its data takes to arrive.
    double time_calls() {
        MPI_Barrier(MPI_COMM_WORLD);
        const double start = MPI_Wtime();
        for (Count call = 0; call < calls_; ++call)
            race_.workload->call(payload_, static_cast<int>(call % race_.ranks), forced_.comm);
        MPI_Barrier(MPI_COMM_WORLD);
        double taken = MPI_Wtime() - start;
        MPI_Allreduce(MPI_IN_PLACE, &taken, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        seconds_spent += taken;
        return taken;
    }

    const Race& race_;
    const Algorithm& algorithm_;
    Payload& payload_;
    Forced forced_;
    Count calls_ = 1;
    std::vector<double> laps_;
};

/// The algorithms take turns, a lap each, so that a machine whose speed drifts treats them alike.
Result run(const Race& race, double seconds) {
    const AnyCatalog& operation = *race.operation;
    const SelectionKey key{.bytes = operation.sized ? race.bytes : SelectionKey::unknown};
    const Forced automatic(operation, "auto");
    Payload payload(race.count, race.workload->blocks_for(race.ranks));
    std::vector<std::unique_ptr<Runner>> runners;
    for (const Algorithm& algorithm : operation.algorithms()) {
        if (automatic.selection().obstacle(operation, algorithm, key) == nullptr)
            runners.push_back(std::make_unique<Runner>(race, algorithm, payload));
    }
    // Warming up takes about one lap.
    for (const auto& runner : runners)
        runner->warm_up(seconds / static_cast<double>(runners.size() * (most_rounds + 1)));
    const auto time_is_left = [&] {
        double left = seconds;
        for (const auto& runner : runners) left -= runner->seconds_spent;
        return left > 0;
    };
    for (int round = 0; round < least_rounds || (round < most_rounds && time_is_left()); ++round) {
        for (std::size_t turn = 0; turn < runners.size(); ++turn) runners[(round + turn) % runners.size()]->run_lap();
    }
    Result result{race, &automatic.selection().choose(operation, key)};
    for (const auto& runner : runners) result.timings.push_back(runner->timing());
    return result;
}

}  // namespace

void measure(Words words) {
    const TuneOptions options(words);
    parameter("coll_rules").set("", tool_origin);  // It may name the very file that is to be made.
    MPI_Init(nullptr, nullptr);
    const std::vector<Race> races = options.races(process.job->size);
    for (const Race& race : races) {
        const Result result = run(race, static_cast<double>(options.time) / second / static_cast<double>(races.size()));
        if (process.job->rank == 0) print(line_of(result));
    }
    MPI_Finalize();
}

}  // namespace chorus::cli
