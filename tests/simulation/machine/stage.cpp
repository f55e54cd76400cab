#include "machine/stage.hpp"

#include "engine/progress/wait.hpp"

namespace chorus::simulation {

Stage::Stage(Setup wanted) : Simulation(std::move(wanted)), actions_(size()) {
    start([this](Comm& world) {
        while (!closing_) {
            if (const Program*& action = actions_[world.rank()]) {
                (*action)(world);
                action = nullptr;
            }
            const Call::Unlocked unlocked;
            scheduler.running->pause();
        }
    });
    settle();
}

Stage::~Stage() {
    if (holds_frames()) hold_frames(false);
    closing_ = true;
    for (Rank each = 0; each < size(); ++each) rank(each).main_thread->wake(0);
    finish();
}

void Stage::perform() {
    settle();
    if (std::ranges::count(actions_, nullptr) < size()) fail_with_waiting_ranks("an action hangs");
}

void Stage::on(Rank rank, const Program& action) {
    actions_[rank] = &action;
    this->rank(rank).main_thread->wake(0);
    perform();
}

Nanoseconds Stage::on_all(const Program& action) {
    Nanoseconds began = 0;
    for (Rank each = 0; each < size(); ++each) began = std::max(began, rank(each).now());
    Nanoseconds ended = began;
    const Program timed = [&](Comm& world) {
        action(world);
        ended = std::max(ended, world.worker.platform.now());
        wait_until(world.worker, [&] { return world.worker.endpoints.all_sent(); });
    };
    std::ranges::fill(actions_, &timed);
    for (Rank each = 0; each < size(); ++each) rank(each).main_thread->wake(began);
    perform();
    return ended - began;
}

void Stage::poll(Rank rank) {
    on(rank, [](Comm& world) { world.worker.catch_up(); });
}

std::vector<const Packet*> Stage::held(Rank from, Rank to) {
    std::vector<const Packet*> packets;
    if (const Wire* between = wire(from, to)) {
        for (const Packet& packet : between->packets()) packets.push_back(&packet);
    }
    return packets;
}

void Stage::release(Rank from, Rank to) {
    if (held(from, to).empty()) fail(text("no frame is held from rank {} to rank {}", from, to));
    if (!wire(from, to)->hand_over()) fail(text("the inbox of rank {} is full", to));
    settle();
}

}  // namespace chorus::simulation
