#include "collectives/trial.hpp"

#include <algorithm>
#include <numeric>

namespace test {
namespace {

std::vector<int> processes_of(MPI_Comm comm, int (*get_group)(MPI_Comm, MPI_Group*)) {
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Group world = MPI_GROUP_NULL;
    int members = 0;
    get_group(comm, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_size(group, &members);
    std::vector<int> ranks(members);
    std::vector<int> processes(members);
    std::iota(ranks.begin(), ranks.end(), 0);
    MPI_Group_translate_ranks(group, members, ranks.data(), world, processes.data());
    MPI_Group_free(&group);
    MPI_Group_free(&world);
    return processes;
}

}  // namespace

Team::Team(MPI_Comm comm) : comm(comm), local(processes_of(comm, MPI_Comm_group)) {
    int flag = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_test_inter(comm, &flag);
    inter = flag != 0;
    partners = inter ? processes_of(comm, MPI_Comm_remote_group) : local;
}

void Trial::load() {
    ++round_;
    send.clear();
    receive.clear();
    fill_and_expect();
}

void Trial::check() {
    receive.check();
    send.check();
}

void Trial::run(Form form) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (form != Form::persistent) load();
    call(form, &request);
    if (form == Form::persistent) return run_persistent(request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check();
}

void Trial::run_persistent(MPI_Request request) {
    for (int start = 0; start < 2; ++start) {
        load();
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        check();
    }
    MPI_Request_free(&request);
}

void Trial::free_own_handles() {
    send.free_own_type();
    receive.free_own_type();
    if (own_op != MPI_OP_NULL) MPI_Op_free(&own_op);
}

unsigned Trial::choice(unsigned purpose) const { return hash({plan.seed, purpose, static_cast<unsigned>(rank)}); }

Content Trial::content(int from, int to, int edge) const {
    const unsigned key = hash({plan.seed, round_, 0U + from, 0U + to, 0U + edge});
    return [key](int index) {
        const unsigned value = key + index * 0x9e3779b1;
        return Unit{value | 1, value ^ key << 7, value >> 3 | 1};
    };
}

int Trial::ragged_length(int from, int to, int edge) const {
    const unsigned key = hash({plan.seed, 0U + from, 0U + to, 0U + edge});
    // Long blocks get rarer as ranks get more, which keeps large jobs small.
    if (key % std::max(size / 2, 2) == 0) return plan.length;
    return key / 64 % 3 == 0 ? 0 : static_cast<int>(key / 256 % (std::min(plan.length, 400) + 1));
}

int Trial::root_process() const {
    std::vector<int> processes = team.local;
    if (team.inter) processes.insert(processes.end(), team.partners.begin(), team.partners.end());
    std::ranges::sort(processes);
    return processes[plan.root % processes.size()];
}

int Trial::root() const {
    const auto found = std::ranges::find(team.partners, root_process());
    if (found != team.partners.end()) return static_cast<int>(found - team.partners.begin());
    return root_process() == rank ? MPI_ROOT : MPI_PROC_NULL;
}

const std::vector<Operation>& operations() {
    static const std::vector<Operation> all = [] {
        std::vector<Operation> both = data_operations();
        for (const Operation& reduction : reduction_operations()) both.push_back(reduction);
        return both;
    }();
    return all;
}

const Operation& operation_named(const std::string& name) {
    const auto found = std::ranges::find(operations(), name, &Operation::name);
    CHECK(found != operations().end());
    return *found;
}

std::string describe(const Operation& operation, const Plan& plan) {
    return "in " + operation.name + " with seed " + show(plan.seed) + ", length " + show(plan.length) + ", root " +
           show(plan.root) + (plan.in_place ? ", in place" : "") + ", op kind " + show(static_cast<int>(plan.combine));
}

}  // namespace test
