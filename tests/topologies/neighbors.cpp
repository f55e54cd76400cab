// The five neighbourhood collectives, in three forms, on three kinds of topology.
#include <algorithm>

#include "collectives/trial.hpp"

using namespace test;

namespace {

/// One end of an edge. `label` tells apart the edges between two ranks, and is the same at both ends.
struct End {
    int rank;
    int label;
};

/// A topology, and the neighbours that the standard gives this rank in it.
struct Neighborhood {
    MPI_Comm comm = MPI_COMM_NULL;
    std::vector<End> sources;
    std::vector<End> destinations;
};

/// The k-th edge to a rank pairs with the k-th from it.
std::vector<End> in_order(const std::vector<int>& ranks) {
    std::vector<End> ends;
    ends.reserve(ranks.size());
    for (const int other : ranks)
        ends.push_back({other, static_cast<int>(std::ranges::count(ends, other, &End::rank))});
    return ends;
}

/// The sender's block s lands in slot s XOR 1.
Neighborhood grid(std::vector<int> dims, const std::vector<int>& periods) {
    Neighborhood near;
    const int count = static_cast<int>(dims.size());
    MPI_Dims_create(size, count, dims.data());
    MPI_Cart_create(MPI_COMM_WORLD, count, dims.data(), periods.data(), 0, &near.comm);
    for (int slot = 0; slot < 2 * count; ++slot) {
        std::array<int, 2> ends{};
        MPI_Cart_shift(near.comm, slot / 2, 1, &ends[0], &ends[1]);
        near.sources.push_back({ends[slot % 2], slot ^ 1});
        near.destinations.push_back({ends[slot % 2], slot});
    }
    return near;
}

/// A rank's neighbours in a seeded graph with loops and repeated edges, in no order of rank.
std::vector<int> neighbors_of(int node, const std::function<unsigned(int)>& edges_with) {
    std::vector<int> ranks;
    for (unsigned copy = 0; copy < 2; ++copy) {
        for (int step = size; step > 0; --step) {
            if (edges_with((node + step) % size) % 3 > copy) ranks.push_back((node + step) % size);
        }
    }
    return ranks;
}

Neighborhood graph() {
    Neighborhood near;
    std::vector<int> index;
    std::vector<int> edges;
    for (int node = 0; node < size; ++node) {
        const std::vector<int> ranks = neighbors_of(
            node, [&](int other) { return node == 3 || other == 3 ? 0 : 2 + node * other + node + other; });
        edges.insert(edges.end(), ranks.begin(), ranks.end());
        index.push_back(static_cast<int>(edges.size()));
        if (node == rank) near.sources = near.destinations = in_order(ranks);
    }
    MPI_Graph_create(MPI_COMM_WORLD, size, index.data(), edges.data(), 0, &near.comm);
    return near;
}

/// Nothing leaves rank 1, and nothing reaches rank 2.
Neighborhood distributed_graph(bool adjacent) {
    const auto edges = [](unsigned from, unsigned to) { return from == 1 || to == 2 ? 0 : 2 + from * 2 + to * to; };
    std::vector<int> sources = neighbors_of(rank, [&](int other) { return edges(other, rank); });
    std::vector<int> destinations = neighbors_of(rank, [&](int other) { return edges(rank, other); });
    const int in = static_cast<int>(sources.size());
    const int out = static_cast<int>(destinations.size());
    MPI_Comm comm = MPI_COMM_NULL;
    if (adjacent) {
        MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, in, sources.data(), MPI_UNWEIGHTED, out, destinations.data(),
                                       MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &comm);
    } else {
        MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &rank, &out, destinations.data(), MPI_UNWEIGHTED, MPI_INFO_NULL, 0,
                              &comm);
        MPI_Dist_graph_neighbors(comm, in, sources.data(), MPI_UNWEIGHTED, out, destinations.data(), MPI_UNWEIGHTED);
    }
    return {comm, in_order(sources), in_order(destinations)};
}

std::vector<Neighborhood> neighborhoods() {
    return {grid({0, 0}, {0, 0}), grid({0, 1, 0}, {1, 1, 1}), graph(), distributed_graph(true),
            distributed_graph(false)};
}

struct Kind {
    bool gathers;
    Side::Shape shape;
};
constexpr std::array<Kind, 5> kinds{
    {{true, Side::uniform}, {true, Side::spread}, {false, Side::uniform}, {false, Side::spread}, {false, Side::mixed}}};

/// Its arrays are exactly as long as the degrees, and null where those are 0.
class Exchange : public Trial {
public:
    Exchange(const Neighborhood& near, Kind kind, const Plan& plan) : Trial(near.comm, plan), near_(near), kind_(kind) {
        std::vector<int> outgoing;
        std::vector<int> incoming;
        outgoing.reserve(near.destinations.size());
        incoming.reserve(near.sources.size());
        for (const End to : near.destinations) outgoing.push_back(length_of(rank, to.rank, to.label));
        for (const End from : near.sources) incoming.push_back(length_of(from.rank, rank, from.label));
        send = kind.gathers ? Side(Side::uniform, {length_of(rank, 0, 0)}, choice(1))
                            : Side(kind.shape, outgoing, choice(1));
        receive = Side(kind.shape, incoming, choice(2));
    }

    void call(Form form, MPI_Request* request) override {
        if (kind_.gathers && kind_.shape == Side::uniform) {
            CALL_IN_FORM(Neighbor_allgather, Ineighbor_allgather, PLAIN(send), PLAIN(receive), team.comm);
        } else if (kind_.gathers) {
            CALL_IN_FORM(Neighbor_allgatherv, Ineighbor_allgatherv, PLAIN(send), SPREAD(receive), team.comm);
        } else if (kind_.shape == Side::uniform) {
            CALL_IN_FORM(Neighbor_alltoall, Ineighbor_alltoall, PLAIN(send), PLAIN(receive), team.comm);
        } else if (kind_.shape == Side::spread) {
            CALL_IN_FORM(Neighbor_alltoallv, Ineighbor_alltoallv, SPREAD(send), SPREAD(receive), team.comm);
        } else {
            CALL_IN_FORM(Neighbor_alltoallw, Ineighbor_alltoallw, MIXED(send), MIXED(receive), team.comm);
        }
    }

private:
    [[nodiscard]] int length_of(int from, int to, int label) const {
        if (kind_.shape == Side::uniform) return plan.length;
        return kind_.gathers ? ragged_length(from, 0) : ragged_length(from, to, label);
    }

    void fill_and_expect() override {
        if (kind_.gathers) send.fill(0, content(rank, 0));
        for (int block = 0; const End to : near_.destinations) {
            if (!kind_.gathers) send.fill(block++, content(rank, to.rank, to.label));
        }
        for (int block = 0; block < std::ssize(near_.sources); ++block) {
            const End from = near_.sources[block];
            if (from.rank == MPI_PROC_NULL) continue;
            receive.expect(block, kind_.gathers ? content(from.rank, 0) : content(from.rank, rank, from.label));
        }
    }

    Neighborhood near_;
    Kind kind_;
};

}  // namespace

CASE(every_neighborhood_collective_in_every_form) {
    unsigned seed = 0;
    for (Neighborhood& near : neighborhoods()) {
        for (const Kind kind : kinds) {
            for (const int length : {0, 1, 25, 1500}) {
                context = "with seed " + show(++seed);
                for (const Form form : forms) Exchange(near, kind, {.seed = seed, .length = length}).run(form);
            }
        }
        MPI_Comm_free(&near.comm);
    }
}

CASE(pending_exchanges_finish_in_any_order_and_outlive_their_handles) {
    std::vector<std::unique_ptr<Exchange>> exchanges;
    std::vector<MPI_Request> requests;
    for (Neighborhood& near : neighborhoods()) {
        for (unsigned seed = 0; seed < 20; ++seed) {
            const Plan plan{.seed = seed, .length = seed % 3 == 0 ? 1500 : 4};
            Exchange& exchange = *exchanges.emplace_back(std::make_unique<Exchange>(near, kinds[seed % 5], plan));
            exchange.load();
            exchange.call(Form::nonblocking, &requests.emplace_back());
            exchange.free_own_handles();
        }
        MPI_Comm_free(&near.comm);
    }
    for (std::size_t i = 0; i < requests.size(); ++i) {
        const std::size_t next = (rank % 2 == 0 ? i * 7 + rank : requests.size() - 1 - i) % requests.size();
        MPI_Wait(&requests[next], MPI_STATUS_IGNORE);
        exchanges[next]->check();
    }
}

CASE(bad_arguments_to_an_exchange_are_refused) {
    const ErrorsReturn errors;
    Neighborhood ring = grid({0}, {1});
    const std::array good{1, 1};
    const std::array bad{1, -1};
    const std::array places{0, 1};
    const std::array own{rank, rank};
    std::array<int, 2> received{};
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Datatype raw = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(1, MPI_INT, &raw);
    const auto start = [&](const void* data, const int* counts, MPI_Datatype type, MPI_Comm comm, MPI_Request* out) {
        return MPI_Ineighbor_alltoallv(data, counts, places.data(), type, received.data(), good.data(), places.data(),
                                       MPI_INT, comm, out);
    };
    CHECK_ERROR(start(&own, good.data(), MPI_INT, MPI_COMM_WORLD, &request), MPI_ERR_TOPOLOGY, "no topology");
    CHECK_ERROR(start(&own, good.data(), raw, ring.comm, &request), MPI_ERR_TYPE, "sendtype is not committed");
    CHECK_ERROR(start(&own, bad.data(), MPI_INT, ring.comm, &request), MPI_ERR_COUNT, "sendcounts[1] is -1");
    CHECK_ERROR(start(&own, nullptr, MPI_INT, ring.comm, &request), MPI_ERR_ARG, "sendcounts is a null pointer");
    CHECK_ERROR(start(&own, good.data(), MPI_INT, ring.comm, nullptr), MPI_ERR_REQUEST, "request is a null pointer");
    CHECK_ERROR(start(MPI_IN_PLACE, good.data(), MPI_INT, ring.comm, &request), MPI_ERR_BUFFER, "MPI_IN_PLACE");
    CHECK_EQ(start(&own, good.data(), MPI_INT, ring.comm, &request), MPI_SUCCESS);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(received[0] == (rank + size - 1) % size && received[1] == (rank + 1) % size);
    MPI_Type_free(&raw);
    MPI_Comm_free(&ring.comm);
}
