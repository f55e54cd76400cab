// Datatypes, as trees whose leaves are predefined types. A tree may be millions of levels deep and hold one part many
// times, so nothing recurses over one: a datatype sums up its parts when it is made, and parts.hpp serves the rest.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "datatype/basic_types.hpp"
#include "datatype/plan.hpp"
#include "object/attributes.hpp"

namespace chorus {

class Datatype : public Object, public Pooled {
public:
    static constexpr Kind kind = Kind::datatype;

    /// `blocks` blocks, `stride` bytes apart, each of `length` consecutive elements. Every constructor reduces to
    /// these.
    struct Piece {
        Ref<const Datatype> type;
        Count length = 1;
        Aint displacement = 0;
        Count blocks = 1;
        Aint stride = 0;
    };
    using Pieces = PoolVector<Piece>;

    struct Bounds {
        Aint lower = 0;
        Aint upper = 0;
    };

    /// Bounds that were set outright, by resizing or by MPI_LB and MPI_UB. Datatypes that hold this one inherit them.
    struct Markers {
        Markers(std::optional<Aint> lower, std::optional<Aint> upper) : lower(lower), upper(upper) {}
        explicit(false) Markers(Bounds bounds) : Markers(bounds.lower, bounds.upper) {}
        std::optional<Aint> lower;
        std::optional<Aint> upper;
    };

    /// One element of `type`, at `displacement`.
    struct Placed {
        const Datatype* type;
        Aint displacement;
    };

    /// The constructor's arguments, for MPI_Type_get_contents.
    struct Recipe {
        Combiner combiner = Combiner::named;
        PoolVector<int> integers;
        PoolVector<Aint> addresses;
        PoolVector<Count> large_counts;
        PoolVector<Ref<Datatype>> types;
    };

    explicit Datatype(const BasicType& basic);

    /// Fails if a size or bound overflows. `resized` replaces the markers of the pieces.
    explicit Datatype(Pieces pieces, std::optional<Markers> resized = {});

    /// An indexed type. It has one piece, which only counts the elements, and its listed_blocks() place them.
    Datatype(const Datatype& element, BlockList blocks);
    ~Datatype() override;

    // Threads on different sides share datatypes. A predefined one is never destroyed, so it need not be counted.
    void retain() const {
        if (!predefined()) Side::held != nullptr ? retain_from_side() : Object::retain();
    }
    void release() const {
        if (!predefined()) Side::held != nullptr ? release_from_side() : Object::release();
    }

    [[nodiscard]] Count size() const { return size_; }
    [[nodiscard]] Aint extent() const { return bounds_.upper - bounds_.lower; }
    [[nodiscard]] Bounds bounds() const { return bounds_; }
    [[nodiscard]] Bounds true_bounds() const { return true_bounds_; }
    [[nodiscard]] const Markers& markers() const { return markers_; }
    [[nodiscard]] int alignment() const { return alignment_; }
    [[nodiscard]] Count external32_size() const { return external32_size_; }

    /// Those that hold data.
    [[nodiscard]] const Pieces& pieces() const { return pieces_; }
    /// The others, which can only set bounds.
    [[nodiscard]] const Pieces& empty_pieces() const { return empty_pieces_; }

    /// Empty unless it is an indexed type.
    [[nodiscard]] const PoolVector<Block>& listed_blocks() const { return list_.blocks; }

    /// The blocks of one of its pieces, whether they are listed or not.
    [[nodiscard]] Count blocks_in(const Piece& piece) const {
        return list_.blocks.empty() ? piece.blocks : std::ssize(list_.blocks);
    }
    [[nodiscard]] Block block_of(const Piece& piece, Count index) const {
        return list_.blocks.empty() ? Block{piece.displacement + index * piece.stride, piece.length}
                                    : list_.blocks[index];
    }

    /// The same values in the same places, without the levels that only duplicate, move or resize one element.
    [[nodiscard]] Placed unwrapped() const { return unwrapped_; }

    /// The one predefined type, perhaps a pair, that holds all its data; null if it has several, or no data.
    [[nodiscard]] const Datatype* element() const;

    /// Null unless this is a leaf.
    [[nodiscard]] const BasicType* basic() const { return basic_; }

    /// How many predefined values the first `bytes` packed bytes of an array hold; nothing if that ends inside one.
    [[nodiscard]] std::optional<Count> values_in(Count bytes) const;
    /// The packed size of the first `values` predefined values of an array.
    [[nodiscard]] Count size_of_values(Count values) const;

    void commit();
    [[nodiscard]] bool committed() const { return committed_; }

    /// Once committed: whether `count` elements are one stretch of memory, in order, from the true lower bound on.
    [[nodiscard]] bool contiguous(Count count) const { return count <= most_contiguous_; }
    /// Whether it is committed, and any number of elements are one stretch from the buffer's address on.
    [[nodiscard]] bool dense() const { return contiguous(2) && true_bounds_.lower == 0; }
    /// Once committed: an endless array of this type.
    [[nodiscard]] const Run& array() const { return array_; }

    Recipe recipe;
    std::string name;
    Attributes attributes;

private:
    void work_out(std::optional<Markers> resized);
    void sum_up_pieces(std::optional<Markers> resized);
    [[nodiscard]] Bounds origins_of(const Piece& piece) const;
    [[nodiscard]] std::shared_ptr<const Plan> make_plan() const;
    [[nodiscard]] std::optional<Count> convert_prefix(Count amount, Count Datatype::* from, Count Datatype::* to) const;

    bool committed_ = false;
    int alignment_ = 1;
    Count size_ = 0;
    Count most_contiguous_ = 0;
    Bounds true_bounds_;
    Bounds bounds_;
    const BasicType* basic_ = nullptr;
    Count values_ = 0;
    Count external32_size_ = 0;
    Markers markers_{{}, {}};
    const Datatype* element_ = nullptr;
    Placed unwrapped_{this, 0};
    Pieces pieces_;
    Pieces empty_pieces_;
    BlockList list_;
    std::shared_ptr<const Plan> plan_;
    Run array_;
};

/// Makes the predefined datatypes, if that is still to do.
void predefine_datatypes();

inline Datatype& datatype(Basic id) { return *Object::find<Datatype>(static_cast<Number>(id)); }

}  // namespace chorus
