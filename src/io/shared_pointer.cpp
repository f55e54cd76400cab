#include "io/shared_pointer.hpp"

namespace chorus {

SharedPointer::Word* SharedPointer::word_in(Arena::Offset block) const {
    return reinterpret_cast<Word*>(worker_.shm.arena().address(block));
}

SharedPointer::SharedPointer(Team& team, Count position)
    : comm_(*team.comm), worker_(comm_.worker), arbiter_(team, Arbiter::Purpose::shared_pointer) {
    const Arena::Offset block = team.first_does([&] {
        if (team.size() > 1 && team.shares_memory()) block_ = worker_.shm.arena().allocate(sizeof(Word));
        word_ = block_ != 0 ? word_in(block_) : &private_word_;
        word_->position = position;
        word_->owner = team.name;
        if (team.size() > 1 && block_ == 0)
            arbiter_.provide([this](Arbiter::Asker asker, Count etypes) { asker.answer(advance(etypes)); });
        return block_;
    });
    if (block == 0) return;
    word_ = word_in(block);
    if (word_->owner != team.name) fail(Err::intern, "rank 0 has handed over another file's shared pointer");
}

SharedPointer::~SharedPointer() {
    if (block_ != 0) worker_.shm.arena().release(block_, sizeof(Word));
}

Count SharedPointer::advance(Count etypes) {
    if (word_ != nullptr) return word_->position.fetch_add(etypes);
    Arbiter::Question question(arbiter_, etypes);
    wait_until(worker_, [&] { return question.holds() || comm_.failure != 0; }, "the shared file pointer");
    if (!question.answer) throw Error(comm_.failure);
    return *question.answer;
}

}  // namespace chorus
