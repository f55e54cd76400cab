// Every algorithm of every operation, forced, in all three forms, against a serial reference. It needs CHORUS_LOG=coll,
// from which it learns what ran. SEED in the environment picks other data, datatypes and lengths.
#include <cstdlib>

#include "collectives/forcing.hpp"
#include "collectives/trial.hpp"

using namespace test;

namespace {

/// In units of 12 bytes. The short ones lie on both sides of a shared area's small cell. The long ones are past the
/// eager limit, and past two segments or large cells.
constexpr std::array short_lengths{0, 1, 20, 21};
constexpr std::array long_lengths{1400, 23000};

bool contains(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

/// One algorithm's trials.
class Sweep {
public:
    Sweep(const Operation& operation, MPI_Comm comm, std::string algorithm)
        : operation_(operation), comm_(comm), algorithm_(std::move(algorithm)) {}

    /// Whether the algorithm serves this communicator.
    bool serves() {
        run({}, Form::persistent);
        int serves = !is_ruled_out();
        standard_error_of([&] { MPI_Bcast(&serves, 1, MPI_INT, 0, MPI_COMM_WORLD); });
        return serves != 0;
    }

    void run_all() {
        for (const int length : short_lengths) {
            for (const Plan& plan : variants(length)) run(plan, forms[next() % forms.size()]);
        }
        for (const Plan& plan : variants(2 + static_cast<int>(next() % 100))) {
            for (const Form form : forms) run(plan, form);
        }
        for (int root = 0; operation_.has(Operation::rooted) && root < size; ++root) {
            const std::vector<Plan> plans = variants(1 + static_cast<int>(next() % 40));
            Plan plan = plans[next() % plans.size()];
            plan.root = root;
            run(plan, Form::blocking);
        }
        for (const int length : long_lengths) {
            // Where every pair of ranks has a block, many ranks make up for length.
            const int most = operation_.has(Operation::all_pairs) ? 8 * long_lengths.back() / (size * size) : length;
            const bool ragged = operation_.name.ends_with('v') || operation_.name.ends_with('w');
            for (const Plan& plan : variants(std::min(length, ragged ? most * (size / 2 + 1) : most))) {
                if (size <= 5 || next() % size < 4) run(plan, forms[next() % forms.size()]);
            }
        }
        CHECK(rank != 0 || times_run_ > 1);
    }

private:
    static unsigned next() {
        static const char* const given = std::getenv("SEED");
        static unsigned state = hash({given != nullptr ? 0U + std::atoi(given) : 0U, 0U + size});
        return hash({++state});
    }

    std::vector<Plan> variants(int length) {
        std::vector<Plan> plans;
        for (const bool in_place : {false, true}) {
            for (const Combine combine : {Combine::predefined, Combine::commutative, Combine::ordered}) {
                if (in_place && !operation_.has(Operation::in_place)) continue;
                if (combine != Combine::predefined && !operation_.has(Operation::reduces)) continue;
                plans.push_back({next(), length, static_cast<int>(next() % size), in_place, combine});
            }
        }
        return plans;
    }

    /// The library chooses when a persistent request is made, with no communication, and says so if the call is unlike
    /// the one before. That choice then holds for the other forms.
    void run(const Plan& plan, Form form) {
        context = describe(operation_, plan) + ", form " + show(static_cast<int>(form)) + ", by " + algorithm_;
        const std::unique_ptr<Trial> trial = operation_.trial(comm_, plan);
        MPI_Request request = MPI_REQUEST_NULL;
        const auto prepare = [&] { trial->call(Form::persistent, &request); };
        rank == 0 ? check_choice(plan, standard_error_of(prepare)) : prepare();
        if (form == Form::persistent) return trial->run_persistent(request);
        MPI_Request_free(&request);
        trial->run(form);
    }

    void check_choice(const Plan& plan, const std::string& said) {
        everything_said_ += said;
        if (!said.empty()) last_said_ = said;
        if (contains(last_said_, "): " + algorithm_ + " from the ") && contains(last_said_, "forced by the info key")) {
            ++times_run_;
            return;
        }
        context += ", having said: " + everything_said_;
        CHECK(contains(last_said_, "coll: " + operation_.name + " on "));
        CHECK((times_run_ == 0 && is_ruled_out()) || (plan.in_place && warned("does not work in place")) ||
              (plan.combine == Combine::ordered && warned("needs a commutative operation")));
    }

    [[nodiscard]] bool is_ruled_out() const { return warned("does not serve") || warned("needs each node's ranks"); }

    [[nodiscard]] bool warned(const std::string& problem) const {
        return contains(everything_said_,
                        "'" + algorithm_ + "' (from the info key coll_" + operation_.name + ") " + problem);
    }

    const Operation& operation_;
    MPI_Comm comm_;
    std::string algorithm_;
    std::string everything_said_;
    std::string last_said_;
    int times_run_ = 0;
};

void sweep(bool memory_is_shared) {
    for (const Operation& operation : operations()) {
        int swept = 0;
        for_each_algorithm(operation.name, [&](MPI_Comm comm, const std::string& algorithm) {
            Sweep sweep(operation, comm, algorithm);
            if (!sweep.serves()) {
                CHECK(algorithm != "shared" || !memory_is_shared);
                CHECK(algorithm != "self" || size > 1);
                return;
            }
            sweep.run_all();
            ++swept;
        });
        CHECK(swept >= 2);
    }
}

}  // namespace

CASE(over_shared_memory) { sweep(true); }
CASE(over_any_transport) { sweep(false); }

/// For CHORUS_COLL_TREE and CHORUS_ALLTOALL_STREAM_FROM, which only this provider heeds.
CASE(shared_only) {
    int swept = 0;
    for (const Operation& operation : operations()) {
        for_each_algorithm(operation.name, [&](MPI_Comm comm, const std::string& algorithm) {
            if (algorithm != "shared") return;
            Sweep(operation, comm, algorithm).run_all();
            ++swept;
        });
    }
    CHECK(swept > 0);
}

/// For a job on several machines, some with more than one rank.
CASE(hierarchical_only) {
    int swept = 0;
    for (const Operation& operation : operations()) {
        for_each_algorithm(operation.name, [&](MPI_Comm comm, const std::string& algorithm) {
            if (algorithm != "hierarchical" && algorithm != "lanes") return;
            Sweep sweep(operation, comm, algorithm);
            if (!sweep.serves()) {
                CHECK(operation.name.ends_with("scan") || operation.name.starts_with("reduce_scatter"));
                return;
            }
            sweep.run_all();
            ++swept;
        });
    }
    CHECK(swept > 0);
}
