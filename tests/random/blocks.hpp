// One side of a collective that moves blocks: a buffer, and all the ways in which MPI's calls describe its parts.
#pragma once

#include "random/buffer.hpp"

namespace test {

/// Names a block's data, for Step::data. A block from `nobody` has a place, but nothing arrives in it.
struct Block {
    int from, label;
};

/// How long blocks are: a shared choice.
struct Lengths {
    Lengths(Step& step, bool vary) : unit(step.any_length(20'000)), vary(vary), choices(step.random.next()) {}

    int of(Block block) const { return vary ? unit * choices.fork(block.from).fork(block.label).below(3) : unit; }

    int unit;
    bool vary;  ///< As the v and w forms allow. Then the blocks also lie in any order.
    Random choices;
};

class Blocks {
public:
    Blocks(Step& step, const Lengths& lengths, std::vector<Block> blocks);

    void fill();
    void fill(int index);
    void check(std::source_location caller = std::source_location::current());

    Value* data() const { return buffer_.data(); }
    MPI_Datatype type() const { return buffer_.type(); }
    int count() const { return buffer_.elements(lengths_.unit); }

    std::vector<int> counts, displacements, byte_displacements;
    std::vector<MPI_Aint> address_displacements;
    std::vector<MPI_Datatype> types;

private:
    Values values(int index) const;

    const Step& step_;
    Lengths lengths_;
    std::vector<Block> blocks_;
    std::vector<int> starts_;
    Buffer buffer_;
};

}  // namespace test

/// Blocks as arguments of the plain, v and w forms of a collective.
#define EVEN(blocks) (blocks).data(), (blocks).count(), (blocks).type()
#define VARIED(blocks) (blocks).data(), (blocks).counts.data(), (blocks).displacements.data(), (blocks).type()
#define TYPED(blocks, displacements) \
    (blocks).data(), (blocks).counts.data(), (blocks).displacements.data(), (blocks).types.data()
