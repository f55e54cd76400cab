#include "random/program.hpp"

#include <algorithm>

#include "random/failures.hpp"
#include "random/settings.hpp"

namespace test {
namespace {

constexpr int opening_steps = 5;  ///< These only construct.
constexpr int longest_pause = 6;  ///< In steps.

template <class Row>
Row choose_kind(Random& random, const std::vector<Row>& table) {
    return random.pick(table, [](const Row& row) { return row.weight; });
}

}  // namespace

Program::Running::Running(const ActivityKind& kind, Step step, std::string description)
    : step(std::move(step)), description(std::move(description)), traits(kind.traits), activity(kind.run(this->step)) {}

Program::Program(std::uint64_t seed, int thread) : seed_(seed), thread_(thread), random_(Random(seed).fork(thread)) {
    note_step(thread_, describe("starting"));
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", settings().threads > 1 ? "MPI_THREAD_MULTIPLE" : "MPI_THREAD_SINGLE");
    MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session_);
    MPI_Info_free(&info);

    std::vector<Group> singles;
    for (const int process : numbers_below(size)) singles.push_back({process});
    add_root("world", MPI_COMM_WORLD, {numbers_below(size)});
    add_root("self", MPI_COMM_SELF, singles);
}

Program::~Program() {
    note_step(thread_, describe("ending"));
    while (!families_.empty()) free_family(families_.front());
    MPI_Session_finalize(&session_);
}

/// Collectives on one communicator cannot come from two threads at once, so all but the first have duplicates.
void Program::add_root(const char* name, MPI_Comm predefined, const std::vector<Group>& groups) {
    Family& family = families_.emplace_back(Family{{}, name, true});
    for (const Group& group : groups) {
        Communicator& comm = family.siblings.emplace_back(Communicator{.groups = {group}, .number = ++communicators_});
        if (!comm.has_me()) continue;
        comm.handle = predefined;
        if (thread_ > 0) MPI_Comm_dup(predefined, &comm.handle);
    }
}

void Program::run() {
    for (step_ = 1; step_ <= settings().steps || !running_.empty(); ++step_) {
        for (Running& running : running_)
            if (running.resume_at == step_) resume(running);
        running_.remove_if([](const Running& running) { return running.activity.done(); });
        if (step_ > settings().steps) continue;

        Random random = random_.fork(step_);
        if (step_ <= opening_steps || random.one_in(5)) {
            construct(random);
        } else if (random.below(100) < static_cast<int>(families_.size())) {
            Family& family = *std::next(families_.begin(), random.below(families_.size()));
            if (!family.is_root) free_family(family);
        } else {
            start_activity(random);
        }
    }
    step_ = settings().steps + 1;
    note_step(thread_, describe("waiting for the other threads"));
}

void Program::construct(Random& random) {
    const ConstructorKind kind = choose_kind(random, constructors());
    const Family* parents = choose_family(random, kind.suits);
    if (parents == nullptr || settings().skips(kind.name)) return;

    Family family{{}, parents->origin + " > " + kind.name};
    for (const Communicator& parent : parents->siblings) {
        if (!kind.suits(parent)) continue;
        if ((kind.traits & uses_tags) != 0) finish_activities(parent, uses_tags);
        if (parent.has_me()) note_step(thread_, describe(kind.name, *parents, parent));
        Step step = step_on(parent, random);
        Made made = kind.run(step);
        CHECK_EQ(made.handle != MPI_COMM_NULL, std::ranges::any_of(made.children, &Communicator::has_me));
        for (Communicator& child : made.children) {
            child.number = ++communicators_;
            child.handle = child.has_me() ? made.handle : MPI_COMM_NULL;
            if (child.has_me()) child.check();
            family.siblings.push_back(child);
        }
    }
    if (!family.siblings.empty()) families_.push_back(family);
}

void Program::start_activity(Random& random) {
    const ActivityKind kind = choose_kind(random, activities());
    const Family* family = choose_family(random, kind.suits);
    if (family == nullptr || settings().skips(kind.name)) return;

    for (const Communicator& comm : family->siblings) {
        const bool sits_out = random.fork(comm.number).one_in(16);  // So that siblings' histories come to differ.
        if (!comm.has_me() || !kind.suits(comm) || sits_out) continue;
        if ((kind.traits & uses_tags) != 0) finish_activities(comm, uses_tags);
        resume(running_.emplace_back(kind, step_on(comm, random), describe(kind.name, *family, comm)));
        if (running_.back().activity.done()) running_.pop_back();
    }
}

void Program::free_family(Family& family) {
    for (Communicator& comm : family.siblings) {
        if (!comm.has_me() || comm.handle == MPI_COMM_WORLD || comm.handle == MPI_COMM_SELF) continue;
        finish_activities(comm);
        note_step(thread_, describe("free", family, comm));
        MPI_Comm_free(&comm.handle);
    }
    families_.remove_if([&](const Family& each) { return &each == &family; });
}

/// Prefers siblings to an only child, and either to communicators of one rank, of which a tree soon has many.
Program::Family* Program::choose_family(Random& random, bool (*suits)(const Communicator&)) {
    std::vector<Family*> suitable;
    for (Family& family : families_)
        if (std::ranges::any_of(family.siblings, suits)) suitable.push_back(&family);
    if (suitable.empty()) return nullptr;
    return random.pick(suitable, [](const Family* family) {
        int ranks = 0;
        int siblings = 0;
        for (const Communicator& comm : family->siblings) {
            if (comm.everyone().size() == 1) continue;
            ranks += length_of(comm.everyone());
            ++siblings;
        }
        return 1 + ranks * siblings;
    });
}

Step Program::step_on(const Communicator& comm, const Random& random) const {
    const Random identity = random_.fork(step_).fork(comm.number).fork(0);
    const std::string name = show(seed_) + '.' + show(thread_) + '.' + show(step_);
    return {comm, random, identity.fork(-1 - rank), identity, name, session_};
}

std::string Program::describe(const std::string& what) const {
    return "seed " + show(seed_) + ", thread " + show(thread_) + ", step " + show(step_) + ": " + what;
}

std::string Program::describe(const std::string& what, const Family& family, const Communicator& comm) const {
    std::string members;
    for (const int process : comm.groups[0]) members += ' ' + show(process);
    if (comm.is_inter()) members += " |";
    for (const int process : comm.groups[1]) members += ' ' + show(process);
    return describe(what + " on ranks" + members + " (" + family.origin + ')');
}

void Program::resume(Running& running) {
    note_step(thread_, running.description + (running.resume_at > 0 ? ", resumed at step " + show(step_) : ""));
    if (!running.step.detail.empty()) note_detail(running.step.detail);
    running.activity.resume();
    running.resume_at = step_ + running.step.identity.fork(step_).between(1, longest_pause);
}

/// Runs to their ends those on `comm` that have these traits.
void Program::finish_activities(const Communicator& comm, int traits) {
    for (Running& running : running_) {
        if (&running.step.comm != &comm || (running.traits & traits) != traits) continue;
        while (!running.activity.done()) resume(running);
    }
    running_.remove_if([](const Running& running) { return running.activity.done(); });
}

}  // namespace test
