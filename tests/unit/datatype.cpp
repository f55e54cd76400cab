// Copy plans and reduction kernels.
#include <gtest/gtest.h>

#include <bit>
#include <numeric>
#include <random>

#include "datatype/buffer.hpp"
#include "datatype/kernels.hpp"

namespace chorus {
namespace {

using Pieces = Datatype::Pieces;
using Bytes = std::vector<std::byte>;

class Datatypes : public testing::Test {
protected:
    Datatypes() { predefine_datatypes(); }

    static Ref<Datatype> committed(Pieces pieces) {
        Ref<Datatype> type = make<Datatype>(std::move(pieces));
        type->commit();
        return type;
    }

    /// How many steps of copying one element takes.
    static int stretches_in(const Datatype& type) {
        int count = 0;
        Buffer(nullptr, 1, type).for_each_stretch([&](auto... /*stretch*/) { ++count; });
        return count;
    }

    /// The place of every byte, straight from the tree.
    static void list_bytes(const Datatype& type, Aint base, std::vector<Aint>& places) {
        for (Aint i = 0; type.basic() != nullptr && i < type.size(); ++i) places.push_back(base + i);
        for (const Datatype::Piece& piece : type.pieces()) {
            for (Count b = 0; b < type.blocks_in(piece); ++b) {
                const Block block = type.block_of(piece, b);
                for (Count i = 0; i < block.length; ++i)
                    list_bytes(*piece.type, base + block.displacement + i * piece.type->extent(), places);
            }
        }
    }

    Ref<Datatype> random_type(int depth) {
        if (depth == 0) return datatype(below(2) == 0 ? Basic::byte : Basic::short_);
        Pieces pieces(depth == 1 && below(4) == 0 ? 12 : 1 + below(2));
        for (Datatype::Piece& piece : pieces)
            piece = {random_type(depth - 1), 1 + below(2), below(12), 1 + below(3), below(12) - 3};
        return committed(std::move(pieces));
    }

    /// Packs and unpacks parts of an array, cut at any byte, and compares that with the tree.
    void expect_right_copies(const Datatype& type, Count count) {
        std::vector<Aint> places;
        for (Count i = 0; i < count; ++i) list_bytes(type, i * type.extent(), places);
        Bytes memory(std::ranges::max(places) + 1);
        for (std::byte& byte : memory) byte = static_cast<std::byte>(1 + below(255));
        for (int round = 0; round < 20; ++round) {
            const Count skip = round == 0 ? 0 : below(std::ssize(places));
            Bytes packed(round == 0 ? places.size() : below(std::ssize(places) - skip + 1));
            Bytes unpacked(memory.size());
            Buffer(memory.data(), count, type).slice(skip, std::ssize(packed)).pack(packed.data());
            Buffer(unpacked.data(), count, type).slice(skip, std::ssize(packed)).unpack(packed.data());
            Bytes expected(memory.size());
            for (Count i = 0; i < std::ssize(packed); ++i) {
                ASSERT_EQ(packed[i], memory[places[skip + i]]) << "byte " << i << " from " << skip;
                expected[places[skip + i]] = packed[i];
            }
            ASSERT_TRUE(unpacked == expected) << "from byte " << skip;
        }
    }

    Count below(Count limit) { return static_cast<Count>(random_() % limit); }

private:
    std::mt19937 random_{1};
};

TEST_F(Datatypes, PlansMergeWhatIsAdjacentOrEvenlySpaced) {
    const Datatype& integer = datatype(Basic::int_);
    EXPECT_TRUE(committed({{integer, 2, 0, 5, 8}, {integer, 1, 40}})->contiguous(1000));
    EXPECT_FALSE(committed({{integer, 1, 4}, {integer, 1, 0}})->contiguous(1));

    Pieces spaced;
    for (Aint i = 0; i < 100; ++i) spaced.push_back({integer, 1, 12 * i});
    const Ref<Datatype> column = committed(spaced);
    EXPECT_EQ(stretches_in(*column), 1);
    EXPECT_EQ(stretches_in(*committed({{column, 1, 0, 7, 1200}})), 1);
    EXPECT_EQ(stretches_in(*committed({{column, 1, 0, 7, 4}})), 7);
}

TEST_F(Datatypes, BufferCanBeCutAtAnyByte) {
    for (int round = 0; round < 300; ++round) {
        const Ref<Datatype> type = random_type(1 + round % 3);
        std::vector<Aint> expected;
        for (int i = 0; i < 2; ++i) list_bytes(*type, i * type->extent(), expected);
        const Buffer whole(nullptr, 2, *type);
        for (Count skip = 0; skip <= whole.size(); skip += 1 + whole.size() / 64) {
            const Buffer part = whole.after(skip).first(below(100));
            std::vector<Aint> visited;
            part.for_each_stretch([&](Aint address, Count bytes, Count repeats, Aint stride) {
                for (Count i = 0; i < bytes * repeats; ++i) visited.push_back(address + i / bytes * stride + i % bytes);
            });
            ASSERT_TRUE(std::ranges::equal(visited, std::span(expected).subspan(skip, part.size())))
                << "round " << round << ", from byte " << skip;
        }
    }
}

TEST_F(Datatypes, PlansStayShallowAndNarrowHoweverATypeGrows) {
    const Datatype& byte = datatype(Basic::byte);
    for (int round = 0; round < 6; ++round) {
        Ref<Datatype> type = committed({{byte}});
        for (int level = 0; level < 600; ++level) {
            Pieces pieces{{type, 1, below(5), level % 250 == 249 ? 2 : 1, 3}};
            for (Count more = 1 + below(round < 3 ? 2 : 12); more > 0; --more) {
                const bool at_start = round % 3 == 2 ? below(2) == 0 : round % 3 == 0;
                pieces.insert(at_start ? pieces.begin() : pieces.end(), {byte, 1 + below(3), below(1000)});
            }
            type = committed(std::move(pieces));
            if (const auto& plan = type->array().inner) {
                ASSERT_LE(plan->depth, std::bit_width(static_cast<std::uint64_t>(type->size())));
                ASSERT_LE(plan->runs.size(), 30U);
            }
        }
        std::vector<Aint> expected;
        list_bytes(*type, 0, expected);
        const Count skip = below(type->size()) * (round % 2);
        std::vector<Aint> visited;
        Buffer(nullptr, 1, *type)
            .after(skip)
            .for_each_stretch([&](Aint address, Count bytes, Count repeats, Aint stride) {
                for (Count i = 0; i < bytes * repeats; ++i) visited.push_back(address + i / bytes * stride + i % bytes);
            });
        ASSERT_TRUE(std::ranges::equal(visited, std::span(expected).subspan(skip))) << "round " << round;
    }
}

TEST_F(Datatypes, ScatteredBlocksAreCopiedFromAList) {
    for (const Count size : {1, 2, 4, 5, 8, 12, 16, 24, 32, 40}) {
        Pieces pieces;
        for (Aint i = 0; i < 200; ++i) {
            const Aint place = 1 + i * 77 % 200 * 4 * size + below(size + 1);
            pieces.push_back({datatype(Basic::byte), size * (1 + below(3)), place});
        }
        const Ref<Datatype> type = committed(std::move(pieces));
        EXPECT_EQ(type->array().inner->listed_size, size <= 32 ? size : 0);
        expect_right_copies(*type, 1 + size % 3);
    }
}

TEST_F(Datatypes, AnIndexedTypeIsTheSameAsAStructOfItsBlocks) {
    const auto visited = [](const Datatype& type) {
        std::vector<Aint> places;
        Buffer(nullptr, 2, type).for_each_stretch([&](Aint address, Count bytes, Count repeats, Aint stride) {
            for (Count i = 0; i < bytes * repeats; ++i) places.push_back(address + i / bytes * stride + i % bytes);
        });
        return places;
    };
    int listed_at_once = 0;
    for (int round = 0; round < 200; ++round) {
        const Ref<Datatype> element = random_type(below(4) / 3);
        const Count unit = 1 + below(3);
        const Count gaps = 1 + below(9);
        std::vector<Block> blocks;
        Pieces pieces;
        for (Aint i = 1 + below(300), place = 100; i > 0; --i) {
            blocks.push_back({place, unit * (round % 2 == 0 ? 1 : below(4))});
            pieces.push_back({element, blocks.back().length, place});
            place += blocks.back().length * element->extent() + below(gaps);
        }
        const Ref<Datatype> indexed = make<Datatype>(
            *element, BlockList(std::ssize(blocks), element->extent(), [&](Count i) { return blocks[i]; }));
        const Ref<Datatype> plain = committed(std::move(pieces));
        indexed->commit();
        if (const auto& plan = indexed->array().inner) listed_at_once += static_cast<int>(plan->runs.empty());
        ASSERT_EQ(indexed->size(), plain->size());
        ASSERT_EQ(indexed->bounds().lower, plain->bounds().lower);
        ASSERT_EQ(indexed->extent(), plain->extent());
        ASSERT_EQ(indexed->true_bounds().upper, plain->true_bounds().upper);
        if (indexed->size() == 0) continue;
        const Ref<Datatype> twice =
            committed({{indexed, 1, 3, 2, indexed->extent() + 5}, {indexed, 1, 3 * indexed->extent()}});
        if (element->basic() != nullptr) expect_right_copies(*twice, 5);
        ASSERT_EQ(visited(*indexed), visited(*plain)) << "round " << round;
    }
    EXPECT_GT(listed_at_once, 30);
}

TEST_F(Datatypes, BlocksTooFarApartAreNotListed) {
    EXPECT_NE(listed_plan(BlockList(200, 4, [](Count i) { return Block{i * i << 10, 1}; }), 4), nullptr);
    EXPECT_EQ(listed_plan(BlockList(200, 4, [](Count i) { return Block{i * i << 20, 1}; }), 4), nullptr);

    Pieces pieces;
    for (Aint i = 0; i < 200; ++i) pieces.push_back({datatype(Basic::int_), 1, i * i << 20});
    EXPECT_EQ(committed(std::move(pieces))->array().inner->listed_size, 0);
}

TEST_F(Datatypes, ArraysOfStructsAreCopiedByMember) {
    for (int round = 0; round < 30; ++round) {
        Pieces members;
        for (Aint i = 0, count = 2 + below(4); i < count; ++i)
            members.push_back({datatype(Basic::byte), 1 + below(round % 2 == 0 ? 33 : 2), 200 * i, 1 + below(3), 40});
        const Ref<Datatype> type = committed(std::move(members));
        expect_right_copies(*type, 1 + below(100));
        expect_right_copies(*committed({{type, 1 + below(50), 0, 2, 60 * type->extent()}}), 2);
    }
}

TEST_F(Datatypes, CopyBetweenTwoGappedLayouts) {
    constexpr Count count = 9000;
    const Datatype& integer = datatype(Basic::int_);
    std::vector<int> from(2 * count);
    std::vector<int> to(3 * count, -1);
    std::iota(from.begin(), from.end(), 0);
    copy(Buffer(from.data(), 1, *committed({{integer, 1, 0, count, 8}})),
         Buffer(to.data(), 1, *committed({{integer, 1, 0, count, 12}})));
    for (int i = 0; i < 3 * count; ++i) ASSERT_EQ(to[i], i % 3 == 0 ? i / 3 * 2 : -1);
}

/// Random bits include NaNs, subnormals and top bits; some zeroes and infinities of both signs are added.
TEST_F(Datatypes, VectorAndBaselineKernelsGiveTheSameBits) {
    constexpr Count size = 4 * KiB;
    std::array operands{Bytes(size + 1), Bytes(size + 1)};
    for (Bytes& operand : operands) {
        constexpr std::uint64_t special[] = {0, 0x8000000080000000, 0x8000000000000000, 0x7ff0000000000000,
                                             0xff8000007f800000};
        for (std::byte& byte : operand) byte = static_cast<std::byte>(below(256));
        for (Count at = 1; at < size; at += 16) store(&operand[at], special[below(5)]);
    }
    int compared = 0;
    for (const BasicType& basic : basic_types()) {
        if (basic.format == Format::long_double) continue;  // Its padding is not part of the value.
        for (const OpKind op : Members<OpKind>::all) {
            const Datatype& type = datatype(basic.id);
            if (op == OpKind::op_null || op == OpKind::replace || op == OpKind::no_op ||
                find_kernel(op, type) == nullptr)
                continue;
            const auto result = [&](InstructionSet instructions) {
                Bytes inout = operands[1];  // Used from its second byte on, so nothing is aligned.
                find_kernel(op, type, instructions)(&operands[0][1], &inout[1], &inout[1], size / basic.size - 1, type);
                return inout;
            };
            EXPECT_TRUE(result(InstructionSet::baseline) == result(InstructionSet::widest_available))
                << name_of(op) << " on " << type.name;
            ++compared;
        }
    }
    EXPECT_GT(compared, 300);
}

}  // namespace
}  // namespace chorus
