// One thread's part of a random program: it grows and prunes a tree of communicators, and starts activities on them.
#pragma once

#include <list>

#include "random/step.hpp"

namespace test {

class Program {
public:
    /// Collective over MPI_COMM_WORLD, like the destructor, so one thread makes the programs of all.
    Program(std::uint64_t seed, int thread);
    Program(const Program&) = delete;
    Program& operator=(const Program&) = delete;
    ~Program();

    void run();

private:
    struct Family {
        Siblings siblings;
        std::string origin;  ///< The constructors that led to it.
        bool is_root = false;
    };

    struct Running {
        Running(const ActivityKind& kind, Step step, std::string description);

        Step step;
        std::string description;
        int traits;
        Activity activity;
        int resume_at = 0;
    };

    void add_root(const char* name, MPI_Comm predefined, const std::vector<Group>& groups);
    void construct(Random& random);
    void start_activity(Random& random);
    void free_family(Family& family);

    Family* choose_family(Random& random, bool (*suits)(const Communicator&));
    Step step_on(const Communicator& comm, const Random& random) const;
    std::string describe(const std::string& what) const;
    std::string describe(const std::string& what, const Family& family, const Communicator& comm) const;
    void resume(Running& running);
    void finish_activities(const Communicator& comm, int traits = 0);

    std::uint64_t seed_;
    int thread_;
    Random random_;
    MPI_Session session_ = MPI_SESSION_NULL;
    std::list<Family> families_;
    std::list<Running> running_;
    int step_ = 0;
    int communicators_ = 0;
};

}  // namespace test
