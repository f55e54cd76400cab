// A trial: one collective call with seeded arguments, and the result that a serial program would get.
#pragma once

#include <memory>

#include "collectives/side.hpp"

namespace test {

enum class Form { blocking, nonblocking, persistent };
inline constexpr std::array forms{Form::persistent, Form::nonblocking, Form::blocking};

enum class Combine { predefined, commutative, ordered };

/// What all ranks agree on.
struct Plan {
    unsigned seed = 0;
    int length = 1;  ///< Of a block, in units; the longest, where they differ.
    int root = 0;    ///< Counts round all processes, of both groups in an intercommunicator.
    bool in_place = false;
    Combine combine = Combine::predefined;
};

/// A communicator's processes, by their ranks in MPI_COMM_WORLD.
struct Team {
    explicit Team(MPI_Comm comm);

    MPI_Comm comm;
    int rank = 0;
    bool inter = false;
    std::vector<int> local;
    std::vector<int> partners;  ///< The remote group if there is one.
};

class Trial {
public:
    Trial(MPI_Comm comm, const Plan& plan) : team(comm), plan(plan) {}
    Trial(const Trial&) = delete;
    Trial& operator=(const Trial&) = delete;
    virtual ~Trial() { free_own_handles(); }

    /// Fills the buffers, with other data each time.
    void load();
    /// The seed and the rank choose between the usual function and its large-count twin.
    virtual void call(Form form, MPI_Request* request) = 0;
    virtual void check();

    /// Loads, calls, waits and checks; twice, for the persistent form.
    void run(Form form);
    /// The same with a persistent request, which is then freed.
    void run_persistent(MPI_Request request);

    /// Frees the datatypes and the operation that no other trial uses. No more calls can follow.
    void free_own_handles();

protected:
    virtual void fill_and_expect() = 0;

    /// This rank's own pick, which no other needs to know.
    [[nodiscard]] unsigned choice(unsigned purpose) const;
    [[nodiscard]] bool large() const { return choice(0) % 2 == 0; }

    /// What process `from` has for process `to` this time, and how much of it where lengths differ.
    [[nodiscard]] Content content(int from, int to, int edge = 0) const;
    [[nodiscard]] int ragged_length(int from, int to, int edge = 0) const;

    /// The root's rank in MPI_COMM_WORLD, and as this process passes it.
    [[nodiscard]] int root_process() const;
    [[nodiscard]] int root() const;

    const Team team;
    const Plan plan;
    Side send;
    Side receive;
    MPI_Op own_op = MPI_OP_NULL;

private:
    unsigned round_ = 0;
};

struct Operation {
    enum Trait { rooted = 1, in_place = 2, reduces = 4, all_pairs = 8, intra_only = 16 };

    std::string name;  ///< As in the info key coll_<name>.
    int traits;
    std::function<std::unique_ptr<Trial>(MPI_Comm, const Plan&)> trial;

    [[nodiscard]] bool has(Trait trait) const { return (traits & trait) != 0; }
};

/// For an Operation's `trial`.
template <class Kind, auto... options>
std::unique_ptr<Trial> trial_of(MPI_Comm comm, const Plan& plan) {
    return std::make_unique<Kind>(comm, plan, options...);
}

std::vector<Operation> data_operations();
std::vector<Operation> reduction_operations();
/// Both of those.
const std::vector<Operation>& operations();
const Operation& operation_named(const std::string& name);

/// For `context`.
std::string describe(const Operation& operation, const Plan& plan);

}  // namespace test

/// The body of Trial::call: one of a collective's six functions.
#define CALL_IN_FORM(Name, Iname, ...)                                                                   \
    CHECK_EQ(form == Form::blocking ? (large() ? MPI_##Name##_c(__VA_ARGS__) : MPI_##Name(__VA_ARGS__))  \
             : form == Form::nonblocking                                                                 \
                 ? (large() ? MPI_##Iname##_c(__VA_ARGS__, request) : MPI_##Iname(__VA_ARGS__, request)) \
             : large() ? MPI_##Name##_init_c(__VA_ARGS__, MPI_INFO_NULL, request)                        \
                       : MPI_##Name##_init(__VA_ARGS__, MPI_INFO_NULL, request),                         \
             MPI_SUCCESS)

/// A Side's arguments, as the plain, the v and the w functions take them.
#define PLAIN(side) (side).buffer, (side).count, (side).type
#define SPREAD(side) (side).buffer, (side).counts, (side).displacements, (side).type
#define MIXED(side) (side).buffer, (side).counts, (side).displacements, (side).types.data()
