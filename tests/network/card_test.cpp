// Which network card a rank takes, on a machine that hwloc reads from a file.
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

#include "base/text.hpp"
#include "transport/ofi/nearest_card.hpp"

namespace chorus {
namespace {

/// Two sockets of two NUMA domains of one CPU. The domains have one card, one, two and none.
class Cards : public testing::Test {
protected:
    void SetUp() override {
        const auto part = [](const char* type, int index, unsigned set, const std::string& inside) {
            return text(R"(<object type="{0}" os_index="{1}" cpuset="{2:#x}" complete_cpuset="{2:#x}" nodeset="{2:#x}")"
                        R"( complete_nodeset="{2:#x}">{3}</object>)",
                        type, index, set, inside);
        };
        const auto card = [&](int index) {
            return text(R"(<object type="PCIDev" pci_busid="{}" pci_type="0207 [15b3:101b] [15b3:0007] 00"/>)",
                        bus_ids_[index]);
        };
        const auto domain = [&](int index, const std::string& cards) {
            const unsigned set = 1U << index;
            return part("Core", index, set, part("NUMANode", index, set, "") + part("PU", index, set, "") + cards);
        };
        const std::string sockets = part("Package", 0, 0x3, domain(0, card(0)) + domain(1, card(1))) +
                                    part("Package", 1, 0xc, domain(2, card(2) + card(3)) + domain(3, ""));
        std::ofstream(file_) << R"(<topology version="2.0">)" << part("Machine", 0, 0xf, sockets) << "</topology>\n";
        setenv("HWLOC_XMLFILE", file_.c_str(), 1);
    }

    void TearDown() override {
        unsetenv("HWLOC_XMLFILE");
        std::remove(file_.c_str());
    }

    /// What four ranks with the same CPUs take.
    std::vector<std::size_t> taken_on(const std::vector<int>& cpus) {
        std::vector<std::size_t> cards(4);
        for (int rank = 0; rank < 4; ++rank) cards[rank] = nearest_card(bus_ids_, cpus, rank);
        return cards;
    }

private:
    const std::vector<std::string> bus_ids_{pci_bus_id(0, 0x1a, 0, 0), "0000:3b:00.0", "0001:af:00.0", "0001:af:00.1"};
    const std::string file_ = text("{}cards.{}.xml", testing::TempDir(), getpid());
};

using Taken = std::vector<std::size_t>;

TEST_F(Cards, ARankTakesTheCardOfItsDomain) {
    EXPECT_EQ(taken_on({0}), (Taken{0, 0, 0, 0}));
    EXPECT_EQ(taken_on({1}), (Taken{1, 1, 1, 1}));
}

TEST_F(Cards, WithoutOneItStaysOnItsSocket) { EXPECT_EQ(taken_on({3}), (Taken{2, 3, 2, 3})); }

TEST_F(Cards, RanksShareOutThoseThatAreEquallyNear) {
    EXPECT_EQ(taken_on({2}), (Taken{2, 3, 2, 3}));
    EXPECT_EQ(taken_on({0, 1}), (Taken{0, 1, 0, 1}));
    EXPECT_EQ(taken_on({0, 1, 2, 3}), (Taken{0, 1, 2, 3}));
}

}  // namespace
}  // namespace chorus
