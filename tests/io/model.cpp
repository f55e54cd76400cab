// Every form of access under seeded random views and hints, against a file that is a string and views that are lists.
// SEEDS sets how many seeds there are.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <deque>
#include <random>

#include "datatypes/type_map.hpp"
#include "forms.hpp"
#include "scratch.hpp"

using namespace test;

namespace {

/// Every rank draws the same numbers, and so knows what all the others do.
std::mt19937 generator;

int draw(int least, int most) { return least + static_cast<int>(generator() % (most - least + 1)); }

struct Element {
    MPI_Datatype type;
    int size_in_memory;
    int size_in_file;
    const char* datarep;

    [[nodiscard]] bool big_endian() const { return datarep == std::string("external32"); }
};

const Element elements[] = {{MPI_BYTE, 1, 1, "native"},
                            {MPI_UINT16_T, 2, 2, "internal"},
                            {MPI_UINT64_T, 8, 8, "native"},
                            {MPI_UINT16_T, 2, 2, "external32"},
                            {MPI_UNSIGNED_LONG, 8, 4, "external32"}};

/// A filetype, and its type map as it lies in the file.
struct Tile {
    MPI_Datatype type;
    TypeMap map;
};

Tile wrapped(const Tile& inner, int unit) {
    const MPI_Aint extent = inner.map.extent();
    const int count = draw(1, 4);
    const int length = draw(1, 3);
    std::vector<int> lengths;
    std::vector<int> places;
    std::vector<MPI_Aint> offsets;
    for (int i = 0, next = 0; i < count; ++i) {
        lengths.push_back(draw(i == 0 ? 1 : 0, 3));
        places.push_back(next + draw(0, 2));
        offsets.push_back(places.back() * extent);
        next = places.back() + lengths.back();
    }
    const std::vector types(count, inner.type);
    Tile outer{};
    const int constructor = draw(0, 6);
    if (constructor < 2) {
        const int stride = length + draw(0, 3);
        constructor == 0 ? MPI_Type_vector(count, length, stride, inner.type, &outer.type)
                         : MPI_Type_create_hvector(count, length, stride * extent, inner.type, &outer.type);
        for (int i = 0; i < count; ++i) outer.map.add(inner.map, i * stride * extent, length);
    } else if (constructor < 5) {
        constructor == 2   ? MPI_Type_indexed(count, lengths.data(), places.data(), inner.type, &outer.type)
        : constructor == 3 ? MPI_Type_create_hindexed(count, lengths.data(), offsets.data(), inner.type, &outer.type)
                           : MPI_Type_create_struct(count, lengths.data(), offsets.data(), types.data(), &outer.type);
        for (int i = 0; i < count; ++i) outer.map.add(inner.map, offsets[i], lengths[i]);
    } else if (constructor == 5) {
        const int starts[] = {draw(0, 1), draw(0, 2)};
        const int subsizes[] = {count, length};
        const int sizes[] = {starts[0] + count + draw(0, 1), starts[1] + length + draw(0, 2)};
        MPI_Type_create_subarray(2, sizes, subsizes, starts, MPI_ORDER_C, inner.type, &outer.type);
        for (int i = 0; i < count; ++i)
            outer.map.add(inner.map, ((starts[0] + i) * sizes[1] + starts[1]) * extent, length);
        outer.map.lower_marker = 0;
        outer.map.upper_marker = sizes[0] * sizes[1] * extent;
    } else {
        outer.map = inner.map;
        outer.map.lower_marker = 0;
        outer.map.upper_marker = extent + unit * draw(0, 5);
        MPI_Type_create_resized(inner.type, 0, outer.map.extent(), &outer.type);
    }
    return outer;
}

struct View {
    MPI_Offset displacement;
    std::vector<TypeMap::Value> values;
    MPI_Aint extent;

    [[nodiscard]] MPI_Offset offset_of(MPI_Offset position) const {
        const MPI_Offset tile = position / std::ssize(values);
        return displacement + tile * extent + values[position % std::ssize(values)].displacement;
    }
};

class Trial {
public:
    explicit Trial(const Form& form) : form_(form), element_(elements[draw(0, std::size(elements) - 1)]) {}

    void set_views(MPI_File file) {
        const bool all_alike = form_.pointer == Pointer::shared || form_.pointer == Pointer::ordered;
        const std::mt19937 at_start = generator;
        for (int owner = 0; owner < size; ++owner) {
            if (all_alike) generator = at_start;
            std::deque<Type> made;
            Tile tile{element_.type, {.values = {{0, element_.size_in_file}}}};
            for (int depth = draw(0, 3); depth > 0; --depth) {
                tile = wrapped(tile, element_.size_in_file);
                MPI_Type_commit(&tile.type);
                made.emplace_back(tile.type);
            }
            views_.push_back({draw(0, 40) * element_.size_in_file + skew_, tile.map.values, tile.map.extent()});
            if (owner != rank) continue;
            MPI_File_set_view(file, views_.back().displacement, element_.type, tile.type, element_.datarep,
                              MPI_INFO_NULL);
        }
    }

    void run(MPI_File file, std::string& model) {
        MPI_Offset shared = draw(0, 20);
        MPI_File_seek_shared(file, shared, MPI_SEEK_SET);
        const std::string before = model;
        for (int owner = 0; owner < size; ++owner) {
            const int count = draw(0, 5) == 0 ? 0 : draw(1, 150);
            const bool own_position = form_.pointer == Pointer::none || form_.pointer == Pointer::individual;
            const MPI_Offset position = own_position ? draw(0, 30) : std::exchange(shared, shared + count);
            const int spacing = draw(1, 2);
            if (form_.writes()) write_to_model(views_[owner], position, count, model);
            if (owner == rank) access(file, position, count, spacing, before);
            if (form_.pointer == Pointer::shared) MPI_Barrier(MPI_COMM_WORLD);
        }
        CHECK_EQ(shared_position_of(file), shared);
        check_positions(file, std::ssize(model));
    }

private:
    static constexpr char untouched = '?';

    /// What a write stores depends on the place alone, so ranks whose views overlap agree.
    [[nodiscard]] char new_byte(MPI_Offset offset) const {
        return static_cast<char>((offset * 2654435761U >> 9) + salt_);
    }

    void write_to_model(const View& view, MPI_Offset position, int count, std::string& model) const {
        for (int i = 0; i < count; ++i) {
            const MPI_Offset offset = view.offset_of(position + i);
            model.resize(std::max<std::size_t>(model.size(), offset + element_.size_in_file));
            for (int byte = 0; byte < element_.size_in_file; ++byte) model[offset + byte] = new_byte(offset + byte);
        }
    }

    /// The memory after a read from `content`, and how many bytes that stores.
    [[nodiscard]] std::pair<std::string, int> read_from(const std::string& content, MPI_Offset position, int count,
                                                        int spacing) const {
        std::string memory(count * spacing * element_.size_in_memory + 1, untouched);
        int stored = 0;
        for (int i = 0; i < count; ++i) {
            const std::size_t offset = views_[rank].offset_of(position + i);
            std::string value = content.substr(std::min(offset, content.size()), element_.size_in_file);
            if (element_.big_endian()) {
                if (std::ssize(value) < element_.size_in_file) break;
                std::ranges::reverse(value);
                value.resize(element_.size_in_memory);
            }
            stored += static_cast<int>(value.copy(&memory[i * spacing * element_.size_in_memory], value.size()));
        }
        return {memory, stored};
    }

    void access(MPI_File file, MPI_Offset position, int count, int spacing, std::string content) const {
        if (form_.writes()) write_to_model(views_[rank], position, count, content);
        const auto [expected, bytes] = read_from(content, position, count, spacing);
        std::string memory = form_.writes() ? expected : std::string(expected.size(), untouched);
        const Type type = make_type(MPI_Type_create_resized, element_.type, 0, spacing * element_.size_in_memory);
        if (form_.pointer == Pointer::individual) MPI_File_seek(file, position, MPI_SEEK_SET);
        MPI_Status status;
        form_.run({file, position, memory.data(), count, type, &status});
        CHECK_EQ(count_in(status, MPI_BYTE), bytes);
        CHECK(memory == expected);
        CHECK_EQ(position_of(file), form_.pointer == Pointer::individual ? position + count : 0);
    }

    void check_positions(MPI_File file, MPI_Offset file_size) const {
        MPI_Offset end = 0;
        while (views_[rank].offset_of(end) < file_size) ++end;
        MPI_File_seek(file, 0, MPI_SEEK_END);
        CHECK_EQ(position_of(file), end);
        MPI_Offset offset = 0;
        MPI_File_get_byte_offset(file, end, &offset);
        CHECK_EQ(offset, views_[rank].offset_of(end));
    }

    const Form& form_;
    const Element& element_;
    const int salt_ = draw(0, 255);
    const int skew_ = draw(0, 1) * draw(0, 7);
    std::vector<View> views_;
};

Hints random_hints() {
    const char* aggregation = std::array{"automatic", "enable", "enable", "disable"}[draw(0, 3)];
    return {{"cb_buffer_size", std::to_string(draw(0, 2) == 0 ? 1 << 20 : draw(50, 900))},
            {"cb_block_size", std::to_string(draw(1, 64))},
            {"cb_nodes", std::to_string(draw(1, size))},
            {"romio_cb_read", aggregation},
            {"romio_cb_write", aggregation}};
}

}  // namespace

CASE(every_form_matches_the_model) {
    const char* seeds = std::getenv("SEEDS");
    for (int seed = 0; seed < (seeds != nullptr ? std::atoi(seeds) : 6); ++seed) {
        generator.seed(seed * 100 + size);
        ScratchFile scratch;
        MPI_File file = scratch.open();
        for (const Form& form : forms()) {
            context = "with seed " + std::to_string(seed) + " in " + form.name;
            std::string model(draw(0, 3000), '\0');
            for (char& byte : model) byte = static_cast<char>(draw(0, 255));
            scratch.fill(model);
            MPI_File_set_info(file, make_info(random_hints()));
            MPI_File_set_atomicity(file, draw(0, 7) == 0);
            Trial trial(form);
            trial.set_views(file);
            trial.run(file, model);
            CHECK(scratch.content() == model);
        }
    }
}
