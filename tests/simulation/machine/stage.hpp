// A simulation whose ranks do only what they are told, and are outside MPI in between.
#pragma once

#include "machine/simulation.hpp"

namespace chorus::simulation {

class Stage : public Simulation {
public:
    /// Starts the ranks, and at the end finalizes them.
    explicit Stage(Setup wanted);
    ~Stage();

    /// Has one rank do something that needs no other rank's program.
    void on(Rank rank, const Program& action);

    /// Has all ranks begin at once, and returns how long the last has taken. Frames must not be held.
    Nanoseconds on_all(const Program& action);

    /// Lets a rank catch up with what has arrived.
    void poll(Rank rank);

    /// The frames that are held between two ranks, in order.
    std::vector<const Packet*> held(Rank from, Rank to);

    /// Lets the first of them arrive. The receiver has yet to poll.
    void release(Rank from, Rank to);

private:
    void perform();

    std::vector<const Program*> actions_;
    bool closing_ = false;
};

}  // namespace chorus::simulation
