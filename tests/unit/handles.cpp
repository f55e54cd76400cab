// The numbers that stand for objects.
#include <gtest/gtest.h>

#include "object/error_handler.hpp"
#include "object/info.hpp"

namespace chorus {
namespace {

TEST(Handles, NumberFindsOnlyItsOwnKind) {
    const Ref<Info> info = make<Info>();
    const Ref<ErrorHandler> handler = make<ErrorHandler>();
    const LentHandle first(*info);
    const LentHandle second(*handler);
    EXPECT_EQ(Object::find<Info>(first.number()), info.get());
    EXPECT_EQ(Object::find<ErrorHandler>(first.number()), nullptr);
    EXPECT_EQ(Object::find<Info>(second.number()), nullptr);
    for (const Number junk : {0U, 1023U, 1024U, 4096U, first.number() + 1000, ~0U})
        EXPECT_EQ(Object::find<Info>(junk), nullptr);
}

TEST(Handles, ObjectOutlivesItsHandleAndKeepsItsNumber) {
    const Ref<Info> info = make<Info>();
    const Number number = LentHandle(*info).number();
    EXPECT_EQ(Object::find<Info>(number), nullptr);
    EXPECT_EQ(Object::find_even_if_freed<Info>(number), info.get());
    EXPECT_EQ(LentHandle(*info).number(), number);
}

TEST(Handles, StaleNumberMissesTheNextFifteenOccupantsOfItsSeat) {
    const Number stale = LentHandle(*make<Info>()).number();
    EXPECT_TRUE(Object::was_issued(stale, Kind::info));
    for (int reuse = 0; reuse < 15; ++reuse) {
        const LentHandle occupant(*make<Info>());
        EXPECT_EQ(Object::find_even_if_freed<Info>(stale), nullptr);
    }
}

}  // namespace
}  // namespace chorus
