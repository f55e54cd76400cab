// Recursive bisection of a weighted graph. The nodes are divided in two, and so are the vertices, in parts of exactly
// the nodes' sizes. Each division is the best of a few first guesses, each improved by moving single vertices across
// (Fiduccia and Mattheyses, 1982).
#include <array>
#include <queue>

#include "construct/placement.hpp"

namespace chorus {
namespace {

struct Neighbor {
    int vertex;
    Count weight;
};

/// Traffic costs the same in both directions, so an edge is listed at both ends.
using WeightedGraph = std::vector<std::vector<Neighbor>>;

/// Most graphs have each edge in both directions, so this halves the work.
void merge_parallel_edges(std::vector<Neighbor>& neighbors) {
    std::ranges::sort(neighbors, {}, &Neighbor::vertex);
    std::vector<Neighbor> merged;
    for (const auto [vertex, weight] : neighbors) {
        if (merged.empty() || merged.back().vertex != vertex) merged.push_back({vertex, 0});
        merged.back().weight += weight;
    }
    neighbors = std::move(merged);
}

/// Two parts of a graph.
class Bisection {
public:
    /// The first `wanted` vertices make up the low part.
    Bisection(const WeightedGraph& graph, int wanted) : Bisection(graph) {
        for (int vertex = 0; vertex < wanted; ++vertex) move(vertex);
    }

    /// The low part grows from `seed`, each time by the neighbour that adds least to the cut.
    Bisection(const WeightedGraph& graph, int wanted, int seed) : Bisection(graph) {
        Candidates candidates(*this);
        candidates.offer(seed);
        for (int unreached = 0; low_count_ < wanted;) {
            while (!candidates.best(false)) candidates.offer(unreached++);
            candidates.move(*candidates.best(false));
        }
    }

    void improve() {
        for (int pass = 0; pass < most_passes && improve_once();) ++pass;
    }

    [[nodiscard]] Count cut() const { return cut_; }
    [[nodiscard]] bool is_low(int vertex) const { return low_[vertex] != 0; }

private:
    static constexpr int most_passes = 8;

    /// How many moves a pass makes past its best cut, in the hope of a better one.
    static constexpr std::size_t patience = 300;

    /// The vertices that may move next, by part. Each moves once at most.
    class Candidates {
    public:
        explicit Candidates(Bisection& parts) : parts_(parts), moved_(parts.low_.size()) {}

        void offer(int vertex) {
            if (moved_[vertex] == 0) queues_[parts_.low_[vertex]].push({parts_.gains_[vertex], ++offers_, vertex});
        }

        std::optional<int> best(bool low) {
            for (auto& queue = queues_[low ? 1 : 0]; !queue.empty(); queue.pop()) {
                const Offer& top = queue.top();
                if (moved_[top.vertex] == 0 && top.gain == parts_.gains_[top.vertex]) return top.vertex;
            }
            return {};
        }

        void move(int vertex) {
            moved_[vertex] = 1;
            parts_.move(vertex);
            for (const Neighbor& neighbor : (*parts_.graph_)[vertex]) offer(neighbor.vertex);
        }

    private:
        struct Offer {
            Count gain;
            int serial;  ///< Of equal gains the latest wins, which finishes one row of a mesh before it begins another.
            int vertex;
            auto operator<=>(const Offer&) const = default;
        };

        Bisection& parts_;
        std::vector<std::uint8_t> moved_;
        std::array<std::priority_queue<Offer>, 2> queues_;
        int offers_ = 0;
    };

    /// The low part is empty.
    explicit Bisection(const WeightedGraph& graph) : graph_(&graph), low_(graph.size()), gains_(graph.size()) {
        for (int vertex = 0; vertex < std::ssize(graph); ++vertex) {
            for (const Neighbor& neighbor : graph[vertex]) gains_[vertex] -= neighbor.weight;
        }
    }

    void move(int vertex) {
        low_[vertex] ^= 1;
        low_count_ += is_low(vertex) ? 1 : -1;
        cut_ -= gains_[vertex];
        gains_[vertex] = -gains_[vertex];
        for (const auto [other, weight] : (*graph_)[vertex])
            gains_[other] += weight * (low_[other] == low_[vertex] ? -2 : 2);
    }

    /// Swaps the best pairs, even at a loss, and then goes back to the best cut on the way. Says whether that is new.
    bool improve_once() {
        Candidates candidates(*this);
        for (int vertex = 0; vertex < std::ssize(low_); ++vertex) candidates.offer(vertex);
        const Count before = cut_;
        Count least = cut_;
        std::vector<int> moves_since_best;
        while (moves_since_best.size() < patience) {
            const std::optional<int> low = candidates.best(true);
            const std::optional<int> high = candidates.best(false);
            if (!low || !high) break;
            const bool low_first = gains_[*low] >= gains_[*high];
            for (const bool from_low : {low_first, !low_first})
                candidates.move(moves_since_best.emplace_back(candidates.best(from_low).value()));
            if (cut_ >= least) continue;
            least = cut_;
            moves_since_best.clear();
        }
        for (const int vertex : moves_since_best) move(vertex);
        return least < before;
    }

    const WeightedGraph* graph_;
    std::vector<std::uint8_t> low_;
    std::vector<Count> gains_;  ///< By how much the cut would fall if the vertex moved.
    int low_count_ = 0;
    Count cut_ = 0;
};

/// Programs often number their vertices well, so that order is one of the guesses. It comes last, because of equal cuts
/// it leaves the thinner parts.
Bisection bisect(const WeightedGraph& graph, int wanted) {
    std::array guesses{Bisection(graph, wanted, 0), Bisection(graph, wanted, static_cast<int>(graph.size()) - 1),
                       Bisection(graph, wanted)};
    for (Bisection& guess : guesses) guess.improve();
    return std::move(*std::ranges::min_element(guesses, {}, &Bisection::cut));
}

/// Some vertices, and the edges among them.
struct Subgraph {
    std::vector<int> vertices;  ///< Their numbers in the whole graph.
    WeightedGraph graph;
};

std::array<Subgraph, 2> split_graph(Subgraph whole, int wanted) {
    const Bisection parts = bisect(whole.graph, wanted);
    std::array<Subgraph, 2> halves;
    const auto half_of = [&](int vertex) -> Subgraph& { return halves[parts.is_low(vertex) ? 0 : 1]; };
    std::vector<int> renumbered(whole.vertices.size());
    for (int vertex = 0; vertex < std::ssize(renumbered); ++vertex) {
        renumbered[vertex] = static_cast<int>(half_of(vertex).vertices.size());
        half_of(vertex).vertices.push_back(whole.vertices[vertex]);
    }
    for (int vertex = 0; vertex < std::ssize(renumbered); ++vertex) {
        auto& neighbors = half_of(vertex).graph.emplace_back(std::move(whole.graph[vertex]));
        std::erase_if(neighbors, [&](Neighbor other) { return parts.is_low(other.vertex) != parts.is_low(vertex); });
        for (Neighbor& neighbor : neighbors) neighbor.vertex = renumbered[neighbor.vertex];
    }
    return halves;
}

/// Onto the nodes [first, end).
void place_graph(Subgraph part, int first, int end, std::span<const int> starts, Placement& placement) {
    if (end - first == 1) {
        for (const int vertex : part.vertices) placement[vertex] = first;
        return;
    }
    const int middle = std::midpoint(first, end);
    auto [low, high] = split_graph(std::move(part), starts[middle] - starts[first]);
    place_graph(std::move(low), first, middle, starts, placement);
    place_graph(std::move(high), middle, end, starts, placement);
}

Count weight_between_nodes(std::span<const Edge> edges, const Placement& placement) {
    Count weight = 0;
    for (const Edge& edge : edges) weight += placement[edge.source] != placement[edge.destination] ? edge.weight : 0;
    return weight;
}

}  // namespace

std::optional<Placement> better_placement(std::span<const Edge> edges, const Placement& present) {
    Subgraph whole{std::vector<int>(present.size()), WeightedGraph(present.size())};
    std::iota(whole.vertices.begin(), whole.vertices.end(), 0);
    for (const auto [source, destination, weight] : edges) {
        if (source == destination || weight == 0) continue;
        whole.graph[source].push_back({destination, weight});
        whole.graph[destination].push_back({source, weight});
    }
    for (auto& neighbors : whole.graph) merge_parallel_edges(neighbors);

    const std::vector<int> starts = node_starts(present);
    Placement placement(present.size());
    place_graph(std::move(whole), 0, static_cast<int>(starts.size()) - 1, starts, placement);
    if (weight_between_nodes(edges, placement) >= weight_between_nodes(edges, present)) return {};
    return placement;
}

}  // namespace chorus
